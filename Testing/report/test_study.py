import os
import re
import shutil
import subprocess

import pytest

from support.study import SCALE, liverus, table, write_image


def page_of(reported, subject):
    (path,) = (reported / "report" / "subjects").glob(f"*{subject}-*.html")
    return path


def test_a_liver_report_gives_the_change_since_the_last_visit(reported):
    page = page_of(reported, "P1").read_text(encoding="utf-8")
    *_, before, after = (float(row["median_kpa"]) for row in table(reported / "swe" / "exams.csv"))
    assert f"{after - before:+.1f} kPa" in page
    scans = table(reported / "qus" / "scans.csv")
    *_, before, first, second = (float(row["attenuation_db_cm_mhz"]) for row in scans)
    assert f"{(first + second) / 2 - before:+.2f} dB/cm/MHz" in page and "Mean of 2 scans" in page
    assert "since 2023-03-01" in page and "Jürgen" not in page


def test_the_cohort_page_states_the_real_settings_and_links_safely(reported):
    page = (reported / "report" / "report.html").read_text(encoding="utf-8")
    assert "fill-in below 65%" in page and "Between 3 and 6 MHz" in page and "Simulated data" in page
    deepest = max(float(row["depth_bottom_mm"]) for row in table(reported / "qus" / "scans.csv"))
    assert f"to {deepest:.0f} mm, in blocks" in page
    assert "<i>P2" not in page
    links = [reported / "report" / link for link in re.findall(r'href="(.+?)"', page)]
    assert sorted(links) == sorted((reported / "report" / "subjects").iterdir())


def test_the_same_images_twice_are_refused(reported, tmp_path):
    again = shutil.copytree(reported / "swe", tmp_path / "again")
    assert liverus("report", reported / "swe", again, "--out", tmp_path / "out") == 2


def test_two_sites_patients_with_one_id_are_not_joined(reported, tmp_path, capsys):
    write_image(tmp_path / "IM", "P1", seed=99, tags={"PatientName": "Other^Person"})
    liverus("swe", "measure", tmp_path / "IM", *SCALE, "--out", tmp_path / "site")
    assert liverus("report", reported / "swe", tmp_path / "site", "--out", tmp_path / "out") == 2
    assert "P1 has another name" in capsys.readouterr().err


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_the_fullest_report_prints_on_one_page(reported, tmp_path):
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--no-first-run",
    ]
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    printing = [
        f"--user-data-dir={tmp_path}",
        f"--print-to-pdf={tmp_path / 'page.pdf'}",
        page_of(reported, "P1").as_uri(),
    ]
    subprocess.run(
        ["chromium", "--headless", "--disable-gpu", *quiet, *as_root, *printing],
        check=True,
        capture_output=True,
    )
    assert len(re.findall(rb"/Type /Page\b", (tmp_path / "page.pdf").read_bytes())) == 1
