"""Each numbered folder holds what a release stored, from a simulated screen. None is ever written again."""

import shutil
from pathlib import Path

import pytest

from liverus.report.measurements import write_report
from liverus.study.results import Results
from liverus.study.review import Review
from support.study import liverus, table

RELEASED = sorted(Path(__file__).parent.glob("[0-9]*"))


@pytest.fixture(params=RELEASED, ids=lambda folder: f"format {folder.name}")
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


def test_results_open_with_their_edits_and_can_be_edited_further(stored):
    (row,), results = table(stored / "results" / "images.csv"), Results.open(stored / "results")
    (record,) = results.records()
    assert record.values["review"] == "accepted"
    assert record.values["mean_kpa"] == pytest.approx(float(row["mean_kpa"]), rel=1e-5)
    review = Review(results, "test")
    review.redraw(record, review.shape(record))
    assert results.records()[0].values["mean_kpa"] == pytest.approx(record.values["mean_kpa"])
    write_report(results)


def test_a_profile_still_knows_its_legend(stored):
    profile = ("--profile", stored / "results" / "profile.toml")
    assert liverus("swe", "measure", stored / "screen.dcm", *profile, "--out", stored / "again") == 0
    assert float(table(stored / "again" / "images.csv")[0]["mean_kpa"]) == pytest.approx(9, rel=0.05)
