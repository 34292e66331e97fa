"""Speed as ratios measured side by side in one run: `make bench`."""

import sys
import tempfile
from pathlib import Path

from benchmarks import itk_peer, qus_speed, study_scale, study_speed, swe_speed
from benchmarks.timing import command, liverus, quickest, show


def main() -> None:
    for part in (qus_speed, swe_speed, study_speed, study_scale):
        with tempfile.TemporaryDirectory() as scratch:
            part.run(Path(scratch))
    ours, numpy = (
        quickest(lambda: liverus("--help")),
        quickest(lambda: command(sys.executable, "-c", "import numpy")),
    )
    show("liverus --help", ours.seconds, "import numpy", numpy.seconds, 2)
    print(itk_peer.report(itk_peer.compare()))


if __name__ == "__main__":
    main()
