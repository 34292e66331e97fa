"""Speed of the commands that have no target, from start to report. `make bench` includes it."""

import tempfile
from pathlib import Path

from benchmarks.timing import liverus
from liverus.simulate import bmode
from liverus.simulate.swe.cohort import write_cohort

SUBJECTS, IMAGES = 30, 5


def run(folder: Path) -> None:
    exams, results, cines = (
        write_cohort(folder / "swe", SUBJECTS, 3, IMAGES),
        folder / "out",
        folder / "cines",
    )
    bmode.write_cohort(cines, SUBJECTS, frames=IMAGES)
    liverus("swe", "measure", exams.scans, "--out", results)
    commands = {
        "bmode measure": (cines / "scans", "--regions", cines / "regions.csv", "--jobs", 1),
        "report": (results,),
        "report --dicom": (results,),
        "agree": (results, "--value", "mean_kpa", "--against", "operator_mean_kpa"),
    }
    for number, (name, arguments) in enumerate(commands.items()):
        done = liverus(*name.split(), *arguments, "--out", folder / f"out{number}")
        print(f"{name}, {SUBJECTS * IMAGES} images: {done.seconds:.1f} s, peak {done.peak_mb:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run(Path(scratch))
