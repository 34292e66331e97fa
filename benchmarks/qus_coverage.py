"""How often the 95% intervals hold the truth. Every simulated scan has a new tissue and a new reference."""

import argparse
from dataclasses import replace

import numpy as np

from benchmarks.qus_scans import certificate_of, simulated, truth_of
from liverus.qus.measure import measure_scan
from liverus.qus.reference import prepare_reference
from liverus.qus.settings import QusSettings, RoiMode
from liverus.simulate.qus.scanner import LINEAR
from liverus.simulate.qus.tissue import PHANTOM, Tissue

SMALL = replace(LINEAR, lines=96, samples=1650)
TISSUES = (Tissue(0.4, 100.0, 30.0), Tissue(0.7, 130.0, 27.0), Tissue(1.0, 160.0, 25.0))
# Name: frames, their correlation, the reference's frames, depth in mm.
CASES = {
    "moving": (4, 0.0, 2, (5.0, 30.0)),
    "still": (4, 1.0, 2, (5.0, 30.0)),
    "single": (1, 0.0, 1, (5.0, 30.0)),
    "shallow": (2, 0.7, 2, (15.0, 25.0)),
    "long": (20, 0.0, 10, (5.0, 30.0)),
}


def coverage(case: str, scans: int, roi: RoiMode) -> dict[str, tuple[float, float]]:
    """For each estimate, the percentage covered and the mean error in half intervals. No value is a miss."""
    frames, correlation, reference_frames, depth_mm = CASES[case]
    settings, results = QusSettings(depth_mm, (3.0, 6.0), roi), []
    # The simulator sets up each medium once, so go through one tissue at a time.
    for seed in range(scans):
        tissue = TISSUES[seed * len(TISSUES) // scans]
        phantom = simulated(PHANTOM, SMALL, reference_frames, 10_000 + seed, correlation)
        reference = prepare_reference([phantom], certificate_of(), settings)
        found = measure_scan(
            simulated(tissue, SMALL, frames, seed, correlation), reference, settings
        ).estimates
        truth = truth_of(tissue, 4.5)
        results.append(
            [
                (each.low <= true <= each.high, 2 * (each.value - true) / (each.high - each.low))
                for each, true in ((found[name], truth[name]) for name in truth)
            ]
        )
    return {
        name: (100 * covered, error)
        for name, (covered, error) in zip(truth, np.nanmean(results, 0), strict=True)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--scans", type=int, default=200)
    parser.add_argument("--roi", type=RoiMode, default=RoiMode.AUTO)
    arguments = parser.parse_args()
    print(f"Percent of {arguments.scans} simulated scans covered (mean error in half intervals)")
    for case in arguments.cases:
        print(case)
        for name, (percent, error) in coverage(case, arguments.scans, arguments.roi).items():
            print(f"  {name:30}{percent:6.1f}  ({error:+.2f})", flush=True)


if __name__ == "__main__":
    main()
