import csv
import shutil
import subprocess

import numpy as np
import pydicom
import pytest

from liverus.simulate.swe.cohort import write_cohort
from liverus.simulate.swe.dicom import write_dicom
from liverus.simulate.swe.screen import simulate_screen
from liverus.simulate.swe.spec import ScreenSpec

TINY = (320, 240)


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_truth_is_what_was_asked_for():
    full = simulate_screen(ScreenSpec(12, cv=0.2))
    assert (np.nanmean(full.kpa), np.nanstd(full.kpa)) == pytest.approx((12, 2.4), rel=0.04)
    assert full.box.sum() * full.pixel_mm**2 == pytest.approx(40 * 32, rel=0.01)
    assert simulate_screen(ScreenSpec(fill_in=0.6, vessel=True)).fill_in_percent == pytest.approx(60, abs=0.1)


def test_the_overlay_is_jet_blended_with_the_twin():
    screen = simulate_screen(ScreenSpec(20, cv=0.3, opacity=0.4))
    y, x = np.nonzero(screen.on_screen(screen.box))
    t = np.minimum(screen.kpa[screen.box] / 40, 1)[:, None]
    jet = 255 * np.clip(1.5 - np.abs(4 * t - (3, 2, 1)), 0, 1)
    assert np.abs(screen.rgb[y, x] - 0.4 * jet - 0.6 * screen.rgb[y + screen.panels.height, x]).max() < 1


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="dicom3tools is not installed")
@pytest.mark.parametrize(("compression", "frames"), [("jpeg", 1), ("rle", 2), ("none", 1)])
def test_dciodvfy_finds_no_error(tmp_path, compression, frames):
    screens = [simulate_screen(ScreenSpec(size=TINY))] * frames
    path = write_dicom(tmp_path / "a.dcm", screens, compression=compression)
    report = subprocess.run(["dciodvfy", path], capture_output=True, text=True).stderr
    assert report.startswith("US")
    assert "Error" not in report


def test_a_cohort_is_balanced_and_repeatable(tmp_path):
    first, second = (write_cohort(tmp_path / name, 6, 3, images=2, size=TINY) for name in "ab")
    files = [row["file"] for row in rows(first.truth)]
    assert all((first.scans / file).read_bytes() == (second.scans / file).read_bytes() for file in files)
    headers = [pydicom.dcmread(first.scans / file) for file in files]
    counts = [
        len({header[key].value for header in headers}) for key in ("SOPInstanceUID", "StudyInstanceUID")
    ]
    assert counts == [12, 6]
    assert sum(int(row["fibrosis_stage"]) >= 2 for row in rows(first.labels)) == 3


@pytest.mark.parametrize(("signal", "least", "most"), [("stiffness", 1.8, 3), ("texture", 0.8, 1.25)])
def test_what_the_stage_drives(tmp_path, signal, least, most):
    cohort = write_cohort(tmp_path, 24, 0, images=1, signal=signal, size=TINY)
    advanced = np.array([int(row["fibrosis_stage"]) >= 2 for row in rows(cohort.labels)])
    kpa = np.array([float(row["image_kpa"]) for row in rows(cohort.truth)])
    assert least < kpa[advanced].mean() / kpa[~advanced].mean() < most
