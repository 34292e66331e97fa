"""From screen to automatic ROI: against simulated truth, and against the stiffness reported for real livers.

Run as `python -m benchmarks.swe_regions`. The real livers need LIVERUS_REAL_DATA.
"""

import csv
import itertools
import os
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from liverus.errors import LiverusError
from liverus.simulate.swe.screen import simulate_screen
from liverus.simulate.swe.spec import ScreenSpec
from liverus.swe.decode import decode
from liverus.swe.load import load, to_elastogram
from liverus.swe.measure import measure
from liverus.swe.scale import Scale
from liverus.swe.screen import Screen
from liverus.swe.settings import SweSettings

SCALE = Scale(0, 40)


def simulated(jpeg_quality: int | None) -> None:
    grid = itertools.product((3, 4.5, 7, 10, 15, 24, 35), (0.4, 0.5, 0.75, 1), ("below", "left", "none"))
    rows, refused = [], 0
    for seed, (kpa, opacity, twin) in enumerate(grid):
        fill_in = np.random.default_rng(seed).uniform(0.72, 1)
        spec = ScreenSpec(
            kpa,
            fill_in=fill_in,
            vessel=True,
            twin=twin,
            opacity=opacity,
            jpeg_quality=jpeg_quality,
            seed=seed,
        )
        truth = simulate_screen(spec)
        screen = Screen(truth.rgb, pixel_mm=truth.pixel_mm, lossy=bool(jpeg_quality))
        try:
            elastogram = to_elastogram(screen, decode(screen), SCALE)
        except LiverusError:
            refused += 1
            continue
        result = measure(elastogram, SweSettings())
        artefact = truth.on_screen(truth.artefact)
        rows.append(
            (
                100 * abs(result.mean_kpa / truth.tissue_kpa - 1),
                abs(result.fill_in_percent - truth.fill_in_percent),
                (artefact[elastogram.rect.slices] & result.roi_mask).any(),
                bool(result.window and artefact[result.window.slices].any()),
            )
        )
    error, fill_error, roi_hits, window_hits = np.array(rows).T
    print(
        f"Simulated, {f'JPEG {jpeg_quality}' if jpeg_quality else 'lossless'}: {len(rows)} measured, "
        f"{refused} refused; ROI error median {np.median(error):.1f}%, worst {error.max():.1f}%, "
        f"{(error > 3).sum()} above 3%; fill-in worst {fill_error.max():.1f} points; "
        f"on the artefact: ROI {roi_hits.sum():.0f}, window {window_hits.sum():.0f}"
    )


def real(folder: Path, pixel_mm: float | None) -> None:
    settings = SweSettings(SCALE, "jet", pixel_mm, min_fill_in=0)
    rows = list(csv.DictReader((folder / "supersonic-liver.csv").read_text("utf-8").splitlines()))
    pairs = [
        (measure(loaded.elastogram, settings).mean_kpa, float(row["reported_kpa"]))
        for row in rows
        for loaded in load(folder / "supersonic-liver" / row["file"], settings)
        if loaded.elastogram
    ]
    measured, reported = np.array(pairs).T
    print(
        f"Real, pixel size {pixel_mm}: {len(pairs)} of {len(rows)} measured; "
        f"Spearman {spearmanr(measured, reported).statistic:.3f}; "
        f"median error {np.median(abs(measured - reported)):.2f} kPa, "
        f"signed {np.median(measured - reported):+.2f}; "
        f"{np.mean(abs(measured / reported - 1) <= 0.2):.0%} within 20%"
    )


if __name__ == "__main__":
    for quality in (None, 90, 75):
        simulated(quality)
    if data := os.environ.get("LIVERUS_REAL_DATA"):
        for size in (0.25, None):
            real(Path(data) / "swe", size)
