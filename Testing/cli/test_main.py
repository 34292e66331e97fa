import re
import subprocess
import sys

import pytest

from support.study import liverus, table


def test_help_imports_no_numpy():
    code = "import sys; from liverus.cli import main; main(['--help']); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("swe", "required"),
        ("swe measure nowhere --out o", "no file or folder"),
        ("swe measure . --out o --scale 0:40", "unit"),
        ("swe measure . --out o --scale 0.5:10m/s", "--linear-in"),
        ("swe measure . --out o --jobs 0", "jobs"),
        ("qus measure . --out o --reference x", "--phantom"),
        ("qus measure . --out o --band 6:3", "band"),
        ("report . --out o", "not a results folder"),
        ("simulate swe --out o --subjects 0", "subjects"),
    ],
)
def test_wrong_usage_says_why_and_writes_nothing(arguments, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "x").touch()
    assert liverus(*arguments.split()) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "o").exists()


def test_the_demo_prints_measured_beside_true_values(tmp_path, capsys):
    assert liverus("demo", "--out", tmp_path) == 0
    pairs = re.findall(r"(-?[\d.]+) +(-?[\d.]+)$", capsys.readouterr().out, re.MULTILINE)
    assert len(pairs) == 6
    assert [float(measured) for measured, _ in pairs] == pytest.approx(
        [float(true) for _, true in pairs], rel=0.05
    )
    assert (tmp_path / "swe" / "report.html").exists() and (tmp_path / "qus" / "report.html").exists()


def test_a_simulated_cohort_is_labelled_and_marked(tmp_path):
    assert liverus("simulate", "swe", "--out", tmp_path / "c", "--subjects", 2, "--images", 1) == 0
    assert liverus("simulate", "swe", "--out", tmp_path / "c", "--subjects", 1, "--images", 1) == 2
    liverus("swe", "measure", tmp_path / "c" / "scans", "--scale", "0:40kPa", "--out", tmp_path / "r")
    labelled = [(row["subject"], "true") for row in table(tmp_path / "c" / "labels.csv")]
    assert [(row["subject"], row["simulated"]) for row in table(tmp_path / "r" / "images.csv")] == labelled


def test_real_b_mode_and_doppler_are_skipped(real_data, tmp_path):
    assert (
        liverus("swe", "measure", real_data / "swe" / "not-swe", "--scale", "0:40kPa", "--out", tmp_path) == 0
    )
    assert [row["status"] for row in table(tmp_path / "images.csv")] == ["skipped"] * 4
