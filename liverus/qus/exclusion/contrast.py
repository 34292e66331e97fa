"""Areas that are darker or brighter than the tissue at their depth, by more than speckle explains."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from liverus.qus.exclusion.cells import (
    TINY,
    Cells,
    Flags,
    Levels,
    downwards,
    grown,
    mean_across,
    mean_over,
    middle,
    opened,
    share_inside,
    widened,
)

SPOT = (3, 3)
STREAK = (5, 21)
# An area needs a seed beyond both the first figure in standard deviations and the second in dB. It then
# extends as far as the contrast keeps `FRINGE` of that.
SPOT_SEED = (4.8, 5.5)
STREAK_SEED = (4.2, 3.0)
FRINGE = 0.6
# Living tissue also drifts across the frame, from its own texture and from the wall in front of it. That is
# measured between areas of this size, this share of the width apart, and counts with the speckle's scatter.
TEXTURE, TEXTURE_APART = (5, 9), 1 / 5
# Structures alone feign this much of it.
LEAST_TEXTURE_DB = 1.0
# It raises no seed beyond this, so that a shadow or a vessel is found in any tissue.
HIGHEST_SEED_DB = 11.0
# Beneath a vessel or a target a streak is expected, so a fainter one is believed.
EXPECTED_STREAK_DB = 1.5
# A wire or a calcification, which is too small to lift a spot.
POINT_DB = 12.0
# A fascia or capsule, judged against its own column since it may span the width: standard deviations, dB.
LAYER_SEED = (5.2, 8.0)
LAYER_ROWS = 7
BENEATH = np.repeat([0, 1 / 4], [9, 4])
# A row's scatter beyond this range of the frame's is due to structures, which must not hide themselves.
SD_RANGE = (0.9, 1.3)
LUMEN_DB = -12.0
# Blood spares the echo up to 1 dB/cm/MHz, which is this much there and back through a row, at any frequency.
ENHANCEMENT_DB_ROW = 0.6
DARKEST_DB = -20.0
# An outline that is darker than this lies in a shadow or a vessel, whatever the user took it for.
DARKEST_TISSUE_DB = -10.0
# A contrast lasts if it keeps this size in this share of the rows beneath.
LASTING_DB = 1.5
LASTING_SHARE = 0.75
CROWDED_SHARE, MISLEADING_SHARE = 0.25, 0.08
ONSET_ROWS = 4
# Shadows and vessels are dark and can be wide, while bright things are small: so start above the median.
START_QUANTILE = 0.7
TISSUE_SPREAD_DB = 3.0
SUSPECT_WEIGHT = 0.03
PROFILE_ROWS = 9
LAYER_DB = 3.0
VESSEL_ROWS = 25
VESSEL_DB = 8.0
CLIFF_ROWS = 6
CLIFF_DB = 20.0


@dataclass(frozen=True, eq=False)
class Contrast:
    vessels: Flags
    targets: Flags
    shadows: Flags
    enhancement: Flags


@dataclass(frozen=True, eq=False)
class Spots:
    """Contrasts of cells and of spots against `profile`. `sd_db` is that of a spot of speckle, by row."""

    profile: Levels
    contrast_db: Levels
    spot_db: Levels
    sd_db: Levels
    texture_db: float
    dark: Flags
    bright: Flags
    usable: Flags

    @cached_property
    def lasting_dark(self) -> Flags:
        return _lasts(self.spot_db < -self._lasting_db, self.usable)

    @cached_property
    def lasting_bright(self) -> Flags:
        return _lasts(self.spot_db > self._lasting_db, self.usable)

    @property
    def _lasting_db(self) -> float:
        return min(LASTING_DB + 2 * self.texture_db, FRINGE * HIGHEST_SEED_DB)


def find_contrast(cells: Cells, unusable: Flags, within: Flags | None) -> Contrast:
    level_db = 10 * np.log10(cells.power + np.float32(1e-12) * cells.power.max() + TINY)
    profile = tissue_level(level_db, unusable, np.zeros(unusable.shape[1], bool))
    if within is not None and np.median((level_db - profile)[within]) > DARKEST_TISSUE_DB:
        unusable = unusable | ~within
        profile = _outlined_level(level_db, profile, unusable)
        level_db = np.where(within, level_db, profile)
    spots = _spots(level_db, profile, unusable)
    cliff = beneath_cliff(spots.profile, unusable.mean(axis=0) > 0.5)
    # Structures in a few cells cannot have misled the profile.
    if (spots.dark | spots.bright).mean(axis=0).max() > MISLEADING_SHARE:
        spots = _spots(level_db, _second_profile(level_db, spots, unusable), unusable | cliff)
    dark_streaks, bright_streaks = _streaks(spots, unusable | cliff)
    if not (spots.dark | spots.bright | dark_streaks).any():
        return Contrast(spots.dark, _thin_layers(level_db, spots.sd_db), spots.dark | cliff, bright_streaks)
    shadows = downwards((spots.dark | dark_streaks) & spots.lasting_dark) | dark_streaks | cliff
    vessels = spots.dark & ~widened(shadows)
    enhanced = downwards(vessels) & spots.lasting_bright & ~widened(vessels, 2, 2)
    targets = (spots.bright & ~enhanced) | _thin_layers(level_db, spots.sd_db)
    return Contrast(vessels, targets, shadows, bright_streaks | (spots.bright & enhanced))


def _outlined_level(level_db: Levels, profile: Levels, unusable: Flags) -> Levels:
    """The frame's profile, moved to the usable cells' level. Rows with few of them follow the others."""
    counts = np.count_nonzero(~unusable, axis=0)
    rows = np.flatnonzero(counts >= counts.max() / 2)
    own = tissue_level(level_db[:, rows], unusable[:, rows], np.zeros(len(rows), bool))
    return profile + np.interp(np.arange(len(profile)), rows, own - profile[rows]).astype(np.float32)


def _second_profile(level_db: Levels, first: Spots, unusable: Flags) -> Levels:
    """Corrects for what misleads a row that is judged alone, now that the first look has shown the layout."""
    passing = (first.dark & ~first.lasting_dark) | (first.bright & ~first.lasting_bright)
    crowded = widened(passing.mean(axis=0, keepdims=True) > CROWDED_SHARE, 0, 2)[0]
    lumen = first.dark & ~first.lasting_dark & (first.contrast_db < LUMEN_DB)
    gained_db = ENHANCEMENT_DB_ROW * np.cumsum(lumen, axis=1)
    enhanced = widened(gained_db > TISSUE_SPREAD_DB, 1, 0)
    # Beside wide enhancement plain tissue seems dark, but by no more than the vessel can explain.
    shadow = first.lasting_dark & (first.spot_db < -gained_db.max(axis=0))
    suspect = unusable | enhanced | (shadow & (enhanced.mean(axis=0) > 2 * CROWDED_SHARE))
    return tissue_level(level_db, suspect | _in_wide_shadow(first, suspect), crowded)


def _in_wide_shadow(first: Spots, suspect: Flags) -> Flags:
    """A shadow over most of the width drags the profile down, and the tissue beside it then seems bright."""
    seeming = first.bright & first.lasting_bright & ~suspect
    rows = seeming.mean(axis=0) > 0.08
    if rows.sum() > 2 * ONSET_ROWS:
        onset = int(rows.argmax())
        around = first.profile[max(onset - ONSET_ROWS, 0) : onset + 2 * ONSET_ROWS]
        drop = (np.maximum.accumulate(around) - around).max()
        if drop > np.median(first.contrast_db[seeming]) / 2:
            return rows & ~seeming
    return np.zeros(seeming.shape, bool)


def _spots(level_db: Levels, profile: Levels, unusable: Flags) -> Spots:
    contrast_db = np.maximum(level_db - profile, DARKEST_DB)
    share = share_inside(contrast_db.shape, SPOT)
    spot_db = mean_over(contrast_db, SPOT) / share
    sd_db = _speckle_sd(spot_db, unusable)
    texture_db = _texture_sd(contrast_db, sd_db, unusable)
    score = spot_db / _seed_db(sd_db / np.sqrt(share), texture_db, *SPOT_SEED)
    dark = grown((score < -1) & ~unusable, score < -FRINGE)
    bright = grown(
        ((score > 1) | widened(contrast_db > POINT_DB + 2 * texture_db)) & ~unusable, score > FRINGE
    )
    return Spots(profile, contrast_db, spot_db, sd_db, texture_db, dark, bright, ~unusable)


def _seed_db(speckle_db: np.ndarray, texture_db: float, sds: float, least_db: float | Levels) -> Levels:
    by_speckle = np.maximum(sds * speckle_db, least_db)
    if not texture_db:
        return by_speckle
    return np.maximum(by_speckle, np.minimum(sds * np.hypot(speckle_db, texture_db), HIGHEST_SEED_DB))


def _texture_sd(contrast_db: Levels, spot_sd_db: Levels, unusable: Flags) -> float:
    """Beyond speckle's own. A drift raises every step, and a structure only those across its edges."""
    rows, lag = contrast_db.shape[1] // TEXTURE[1], round(TEXTURE_APART * len(contrast_db))
    if not rows or lag < TEXTURE[0]:
        return 0.0
    spoilt = np.where(unusable | (contrast_db < LUMEN_DB), np.nan, contrast_db)[:, : rows * TEXTURE[1]]
    strips = spoilt.reshape(-1, rows, TEXTURE[1]) @ np.full(TEXTURE[1], 1 / math.prod(TEXTURE), np.float32)
    areas = np.add.reduce([strips[at : len(strips) + 1 - TEXTURE[0] + at] for at in range(TEXTURE[0])])
    steps = np.sort(np.abs(areas[lag:] - areas[:-lag]), axis=None)
    if (count := np.count_nonzero(np.isfinite(steps))) < 30:
        return 0.0
    speckle_db = float(spot_sd_db.mean()) * math.sqrt(SPOT[1] / TEXTURE[1])
    # For a normal variable, a third of the steps are below 0.609 SD.
    variance = (steps[count // 3] / 0.609) ** 2 - speckle_db**2
    return math.sqrt(max(variance - LEAST_TEXTURE_DB**2, 0))


def _thin_layers(level_db: Levels, spot_sd_db: Levels) -> Flags:
    smooth = mean_across(level_db, SPOT[0])
    # A step up in the TGC and the decay after it make a ridge too, but one that is hardly above what follows.
    stands_out = smooth - ndimage.correlate1d(smooth, BENEATH, axis=1, mode="nearest") > LAYER_SEED[1]
    if not stands_out.any():
        return stands_out
    ridge_db = smooth - opened(smooth, LAYER_ROWS)
    score = ridge_db / np.maximum(LAYER_SEED[0] * spot_sd_db * np.sqrt(SPOT[1]), LAYER_SEED[1])
    return widened(grown((score > 1) & stands_out, score > FRINGE))


def _lasts(flags: Flags, usable: Flags) -> Flags:
    flagged, rows = (np.cumsum(counted[:, ::-1], axis=1)[:, ::-1] for counted in (flags & usable, usable))
    share = flagged / np.maximum(rows, 1)
    # Beneath a large vessel there may be few rows, but in those the echo is back.
    ends = (rows == 2 * ONSET_ROWS) & (share <= 1 - LASTING_SHARE)
    return usable & (share >= LASTING_SHARE) & ~widened(ends.any(axis=1, keepdims=True), 1, 0)


def _streaks(spots: Spots, unusable: Flags) -> tuple[Flags, Flags]:
    """Dark and bright areas that are too faint for spots, and run along the beam."""
    found = spots.dark | spots.bright
    plain = (~(widened(found) | unusable)).astype(np.float32)
    share = np.maximum(mean_over(plain, STREAK), 1e-3)
    streak_db = mean_over(spots.contrast_db * plain, STREAK) / share
    # Rows are independent. Columns may not be, so the greater width earns nothing.
    sd_db = spots.sd_db * np.sqrt(SPOT[1] / (STREAK[1] * share))
    least_db = np.where(downwards(found), EXPECTED_STREAK_DB, STREAK_SEED[1])
    score = plain * streak_db / _seed_db(sd_db, spots.texture_db, STREAK_SEED[0], least_db)
    return grown(score < -1, score < -FRINGE), grown(score > 1, score > FRINGE)


def _speckle_sd(spot_db: Levels, unusable: Flags) -> Levels:
    """By row, as speckle widens away from the focus. Steps along the beam show it despite structures."""
    lag = SPOT[1]
    steps = np.abs(spot_db[:, lag:] - spot_db[:, :-lag])
    counted = ~(unusable[:, lag:] | unusable[:, :-lag]) & (spot_db[:, lag:] > DARKEST_DB / 2)
    if not counted.any():
        return np.zeros(spot_db.shape[1], np.float32)
    typical = middle(steps[counted])
    counted &= steps <= 4 * typical
    # For a normal variable, the median step is 0.954 SD and the mean of those counted 1.11 SD.
    sums = (steps * counted).sum(axis=0), counted.sum(axis=0, dtype=np.float32)
    total, count = ndimage.uniform_filter1d(sums, STREAK[1], axis=1)
    sd = np.clip(total / np.maximum(count, 1) / 1.11, *np.multiply(SD_RANGE, typical / 0.954))
    return sd.take(np.arange(spot_db.shape[1]) - lag // 2, mode="clip")


def tissue_level(level_db: Levels, suspect: Flags, crowded: Flags) -> Levels:
    """The level of plain tissue by row, which gain, focus and attenuation shape in an unknown way.

    `suspect` cells count only where there are few others. In `crowded` rows the tissue may be the minority,
    so its level is first taken from the rows around them.
    """
    weight = np.where(suspect, np.float32(SUSPECT_WEIGHT), np.float32(1))
    smooth = mean_across(level_db, 5)
    profile = _bridged(_quantile(smooth, weight, START_QUANTILE), crowded)
    profile = _bridged(profile, _layers(profile))
    # Mean shift: settle on the middle of the population nearest to the start.
    spots = ndimage.uniform_filter1d(smooth, 3)
    for _ in range(3):
        near = weight * (np.abs(spots - ndimage.uniform_filter1d(profile, 3)) < TISSUE_SPREAD_DB)
        sums = (near * (level_db - profile)).sum(axis=0), near.sum(axis=0)
        shift, count = ndimage.uniform_filter1d(sums, 3, mode="constant")
        profile = profile + shift / np.maximum(count, 1e-3)
    return profile


def beneath_cliff(profile: Levels, unusable: Flags) -> Flags:
    """The rows after a thick layer of echoes ends across the whole width: gas, bone, a phantom's floor."""
    if np.ptp(profile) <= CLIFF_DB:
        return np.zeros(len(profile), bool)
    thick = opened(_bridged(profile, unusable), VESSEL_ROWS, mode="constant", cval=profile.min())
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
    median = ndimage.median_filter(profile, PROFILE_ROWS, mode="nearest")
    dip = -opened(-median, VESSEL_ROWS) - median
    return ndimage.maximum_filter1d((np.abs(profile - median) > LAYER_DB) | (dip > VESSEL_DB), 3)


def _bridged(profile: Levels, gaps: Flags) -> Levels:
    """Interpolates across the gaps that have rows on both sides."""
    known = np.flatnonzero(~gaps)
    if not 0 < len(known) < len(gaps):
        return profile
    line = np.interp(np.arange(len(profile)), known, profile[known], np.nan, np.nan)
    return np.where(np.isnan(line), profile, line).astype(np.float32)
