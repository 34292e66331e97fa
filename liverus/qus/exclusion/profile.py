"""The level of plain tissue at each depth, which gain, focus and attenuation shape in an unknown way."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from liverus.qus.exclusion.cells import Flags, Levels, mean_over

# Shadows and vessels are dark and can be wide, while bright things are small: so start above the median.
START_QUANTILE = 0.7
TISSUE_SPREAD_DB = 3.0
SUSPECT_WEIGHT = 0.05
LAYER_ROWS = 9
LAYER_DB = 3.0
VESSEL_ROWS = 25
VESSEL_DB = 8.0


def tissue_level(level_db: Levels, suspect: Flags) -> Levels:
    """By row. Cells that are `suspect` count only where there are few others."""
    weight = np.where(suspect, np.float32(SUSPECT_WEIGHT), np.float32(1))
    smooth = ndimage.uniform_filter1d(level_db, 5, axis=0)
    profile = _without_layers(_quantile(smooth, weight, START_QUANTILE))
    # Mean shift: settle on the middle of the population nearest to the start.
    for _ in range(3):
        near = weight * (np.abs(ndimage.uniform_filter1d(smooth - profile, 3, axis=1)) < TISSUE_SPREAD_DB)
        sums = np.stack([(near * (level_db - profile)).sum(axis=0), near.sum(axis=0)])
        shift, count = mean_over(sums, (1, 3))
        profile = profile + shift / np.maximum(count, 1e-3)
    return profile


def _quantile(values: Levels, weight: Levels, quantile: float) -> Levels:
    rows = np.arange(values.shape[1])
    order = np.argsort(values, axis=0)
    running = np.cumsum(weight[order, rows], axis=0)
    return values[order[(running < quantile * running[-1]).sum(axis=0), rows], rows]


def _without_layers(profile: Levels) -> Levels:
    """Bridges what spans the whole width, and so shows in no single row: a capsule, a long vessel."""
    median = ndimage.median_filter(profile, LAYER_ROWS, mode="nearest")
    dip = ndimage.grey_closing(median, VESSEL_ROWS, mode="nearest") - median
    layer = ndimage.maximum_filter1d((np.abs(profile - median) > LAYER_DB) | (dip > VESSEL_DB), 3)
    return _bridged(profile, layer) if layer.any() and not layer.all() else profile


def _bridged(profile: Levels, gaps: Flags) -> NDArray[np.float32]:
    return np.interp(np.arange(len(profile)), np.flatnonzero(~gaps), profile[~gaps]).astype(np.float32)
