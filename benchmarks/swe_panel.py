"""How quickly SWEAssist's numbers follow the ROI, on real MRML from slicer-core and without rendering."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from liverus.simulate.swe.cohort import write_cohort
from liverus.swe.scale import Scale
from liverus.swe.settings import SweSettings

MOVES = 40


def main() -> None:
    sys.path += [str(Path(__file__).parents[1] / name) for name in ("SWEAssist", "Testing")]
    from SWEAssistLib.logic import SWEAssistLogic

    from support.mrml import new_scene

    with tempfile.TemporaryDirectory() as folder:
        logic = SWEAssistLogic(new_scene(Path(folder) / "cache"))
        logic.listeners.append(lambda: (exam := logic.exam()) and exam.summary)
        cohort = write_cohort(Path(folder), subjects=1, seed=0, images=10, poor_share=0)
        started = time.perf_counter()
        logic.load([cohort.scans], SweSettings(Scale.parse(cohort.scale)))
        first = time.perf_counter() - started
        handles, values, seconds = logic.canvas.handles.node, logic.records[0].values, []
        handles.InvokeEvent(handles.PointStartInteractionEvent)
        for move in range(1, MOVES + 1):
            started = time.perf_counter()
            position = logic.canvas.plane.to_ras(values["roi_x"] + move / 2, values["roi_y"])
            handles.SetNthControlPointPosition(0, position)
            seconds.append(time.perf_counter() - started)
        assert logic.rows()[0].values["roi_x"] != values["roi_x"]
        logic.detach()
    print(f"First measurement of ten 1400 x 1050 screens: {first:.2f} s")
    print(f"Moving the ROI: median {1000 * np.median(seconds):.1f} ms, slowest {1000 * max(seconds):.0f} ms")


if __name__ == "__main__":
    main()
