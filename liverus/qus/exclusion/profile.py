"""The level of plain tissue at each depth, which gain, focus and attenuation shape in an unknown way."""

import numpy as np
from scipy import ndimage

from liverus.qus.exclusion.cells import Flags, Levels, downwards, mean_over

# Shadows and vessels are dark and can be wide, while bright things are small: so start above the median.
START_QUANTILE = 0.7
TISSUE_SPREAD_DB = 3.0
SUSPECT_WEIGHT = 0.03
LAYER_ROWS = 9
LAYER_DB = 3.0
VESSEL_ROWS = 25
VESSEL_DB = 8.0
CLIFF_ROWS = 6
CLIFF_DB = 20.0


def tissue_level(level_db: Levels, suspect: Flags, crowded: Flags) -> Levels:
    """By row. `suspect` cells count only where there are few others.

    In `crowded` rows the tissue may be the minority, so its level is first taken from the rows around them.
    """
    weight = np.where(suspect, np.float32(SUSPECT_WEIGHT), np.float32(1))
    smooth = ndimage.uniform_filter1d(level_db, 5, axis=0)
    profile = _bridged(_quantile(smooth, weight, START_QUANTILE), crowded)
    profile = _bridged(profile, _layers(profile))
    # Mean shift: settle on the middle of the population nearest to the start.
    for _ in range(3):
        near = weight * (np.abs(ndimage.uniform_filter1d(smooth - profile, 3, axis=1)) < TISSUE_SPREAD_DB)
        sums = np.stack([(near * (level_db - profile)).sum(axis=0), near.sum(axis=0)])
        shift, count = mean_over(sums, (1, 3))
        profile = profile + shift / np.maximum(count, 1e-3)
    return profile


def beneath_cliff(profile: Levels, unusable: Flags) -> Flags:
    """The rows after a thick layer of echoes ends across the whole width: gas, bone, a phantom's floor."""
    thick = ndimage.grey_opening(
        _bridged(profile, unusable), VESSEL_ROWS, mode="constant", cval=profile.min()
    )
    cliffs = np.flatnonzero(thick[:-CLIFF_ROWS] - thick[CLIFF_ROWS:] > CLIFF_DB)
    if not len(cliffs):
        return np.zeros(len(profile), bool)
    after = np.arange(len(profile)) > cliffs[0]
    return downwards((after & (profile < thick[cliffs[0]] - CLIFF_DB / 3))[None])[0]


def _quantile(values: Levels, weight: Levels, quantile: float) -> Levels:
    rows = np.arange(values.shape[1])
    order = np.argsort(values, axis=0)
    running = np.cumsum(weight[order, rows], axis=0)
    return values[order[(running < quantile * running[-1]).sum(axis=0), rows], rows]


def _layers(profile: Levels) -> Flags:
    """What spans the whole width, and so shows in no single row: a capsule, a vessel seen lengthwise."""
    median = ndimage.median_filter(profile, LAYER_ROWS, mode="nearest")
    dip = ndimage.grey_closing(median, VESSEL_ROWS, mode="nearest") - median
    return ndimage.maximum_filter1d((np.abs(profile - median) > LAYER_DB) | (dip > VESSEL_DB), 3)


def _bridged(profile: Levels, gaps: Flags) -> Levels:
    """Interpolates across the gaps that have rows on both sides."""
    known = np.flatnonzero(~gaps)
    if not 0 < len(known) < len(gaps):
        return profile
    line = np.interp(np.arange(len(profile)), known, profile[known], np.nan, np.nan)
    return np.where(np.isnan(line), profile, line).astype(np.float32)
