"""Areas that are darker or brighter than the tissue at their depth, by more than speckle explains."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from liverus.qus.exclusion.cells import Cells, Flags, Levels, downwards, grown, mean_over, widened
from liverus.qus.exclusion.profile import tissue_level

SPOT = (3, 3)
STREAK = (5, 21)
# An area needs a seed beyond both the first figure in standard deviations and the second in dB. It then
# extends as far as the contrast keeps `FRINGE` of that.
SPOT_SEED = (4.8, 5.0)
STREAK_SEED = (4.2, 1.5)
FRINGE = 0.55
# A wire or a calcification, which is too small to lift a spot.
POINT_DB = 12.0
DARKEST_DB = -20.0


@dataclass(frozen=True, eq=False)
class Contrast:
    """Spots are vessels and targets. Streaks are fainter, and run along the beam."""

    dark_spots: Flags
    bright_spots: Flags
    dark_streaks: Flags
    bright_streaks: Flags
    contrast_db: Levels


def find_contrast(cells: Cells, unusable: Flags) -> Contrast:
    level_db = 10 * np.log10(cells.power + np.float32(1e-12) * cells.power.max() + np.finfo(np.float32).tiny)
    first = _against(level_db - tissue_level(level_db, unusable), unusable)
    # What lies beneath a vessel or a target is enhanced or shadowed, and should not set the tissue's level.
    found = first.dark_spots | first.bright_spots
    if not found.any():
        return first
    return _against(level_db - tissue_level(level_db, unusable | downwards(found)), unusable)


def _against(contrast_db: Levels, unusable: Flags) -> Contrast:
    contrast_db = np.maximum(contrast_db, DARKEST_DB)
    everywhere = np.ones(contrast_db.shape, np.float32)
    share = mean_over(everywhere, SPOT)
    spot_db = mean_over(contrast_db, SPOT) / share
    spot_sd = _speckle_sd(spot_db, unusable)
    spots = spot_db / np.maximum(SPOT_SEED[0] * spot_sd / np.sqrt(share), SPOT_SEED[1])
    dark = grown((spots < -1) & ~unusable, spots < -FRINGE)
    bright = grown(((spots > 1) | (contrast_db > POINT_DB)) & ~unusable, spots > FRINGE)

    plain = everywhere * ~(widened(dark | bright) | unusable)
    share = np.maximum(mean_over(plain, STREAK), 1e-3)
    streak_db = mean_over(contrast_db * plain, STREAK) / share
    # Rows are independent. Columns may not be, so the greater width earns nothing.
    streak_sd = spot_sd * np.sqrt(SPOT[1] / (STREAK[1] * share))
    streaks = plain * streak_db / np.maximum(STREAK_SEED[0] * streak_sd, STREAK_SEED[1])
    return Contrast(
        dark,
        bright,
        grown(streaks < -1, streaks < -FRINGE),
        grown(streaks > 1, streaks > FRINGE),
        contrast_db,
    )


def _speckle_sd(spot_db: Levels, unusable: Flags) -> Levels:
    """By row, as speckle widens away from the focus. Steps along the beam show it despite structures."""
    lag = SPOT[1]
    steps = np.abs(spot_db[:, lag:] - spot_db[:, :-lag])
    counted = ~(unusable[:, lag:] | unusable[:, :-lag]) & (spot_db[:, lag:] > DARKEST_DB / 2)
    if not counted.any():
        return np.zeros(spot_db.shape[1], np.float32)
    typical = np.median(steps[counted])
    counted &= steps <= 4 * typical
    # For a normal variable, the median step is 0.954 SD and the mean of those counted 1.11 SD.
    sums = np.stack([(steps * counted).sum(axis=0), counted.sum(axis=0, dtype=np.float32)])
    total, count = ndimage.uniform_filter1d(sums, STREAK[1], axis=1)
    sd = np.maximum(total / np.maximum(count, 1) / 1.11, 0.9 * typical / 0.954)
    return np.pad(sd, (lag // 2, lag - lag // 2), mode="edge")
