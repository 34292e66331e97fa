"""Speed of screens, as ratios measured side by side. `make bench` includes it."""

import io
import sys
import tempfile
from dataclasses import replace
from itertools import count
from pathlib import Path

import pydicom
from PIL import Image

from benchmarks.timing import IMPORTS, Run, command, in_turn, liverus, quickest, show, timed
from liverus import measure_stiffness, read_elastogram
from liverus.simulate.swe.cohort import write_cohort
from liverus.simulate.swe.print import PrintStyle
from liverus.simulate.swe.stream import simulate_stream
from liverus.swe.live import LiveGuide

SUBJECTS, IMAGES = 15, 10


def run(folder: Path) -> None:
    same = write_cohort(folder / "same", SUBJECTS, 1, IMAGES).scans
    changing = write_cohort(folder / "changing", SUBJECTS, 2, IMAGES, style=PrintStyle(table="rows")).scans
    paths, turns = sorted(same.rglob("*.dcm")), count()
    jpegs = [next(pydicom.encaps.generate_frames(pydicom.dcmread(path).PixelData)) for path in paths[:30]]

    def decode_all() -> None:
        for jpeg in jpegs:  # None is kept, or fresh memory would double the floor.
            Image.open(io.BytesIO(jpeg)).load()

    (pillow,) = in_turn(decode_all, rounds=3)

    def measure(path: Path, *options: str) -> Run:
        return liverus("swe", "measure", path, *options, "--jobs", 1, "--out", folder / f"out{next(turns)}")

    imports = quickest(lambda: command(sys.executable, "-c", IMPORTS))
    unread = quickest(lambda: measure(paths[0], "--scale", "0:40kPa", "--ignore-print"))
    first = quickest(lambda: measure(paths[0]))
    show("The first screen, print unread", unread.seconds, "the imports", imports.seconds, 3)
    show("The first screen, print read", first.seconds, "two seconds", 2, 1)
    further, renewed = ((measure(one).seconds - first.seconds) / (len(paths) - 1) for one in (same, changing))
    show("Each further screen", further, "pillow's decoding", pillow / len(jpegs), 3)
    show("The same with new printed values", renewed, "100 ms", 0.1, 1)

    image = read_elastogram(paths[0])
    circle = measure_stiffness(image).roi_circle
    called, moved = in_turn(
        lambda: measure_stiffness(read_elastogram(paths[next(turns) % len(paths)])),
        lambda: measure_stiffness(image, roi=replace(circle, x=circle.x + next(turns) / 10)),
    )
    show("A further screen from Python", called, "pillow's decoding", pillow / len(jpegs), 3)
    show("Moving the ROI", moved, "measuring the screen", called, 0.1)

    guide, frames = LiveGuide(), list(simulate_stream(size=(1400, 1050)))
    guide.feed(frames[0])
    slowest = max(timed(lambda frame=frame: guide.feed(frame)) for frame in frames[1:])
    show("The slowest live frame", slowest, "100 ms", 0.1, 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run(Path(scratch))
