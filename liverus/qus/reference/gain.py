"""What is known of the gain of a scan against its reference's: from the files, the user or the noise."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from liverus.core.errors import LiverusError, Reason
from liverus.qus.reference.comparability import Setup
from liverus.qus.settings import Basis
from liverus.qus.spectra.noise import PLATEAU_PARTS, ROUNDING_DB, NoiseSurvey

Floats = NDArray[np.float64]

CLEAR_DIFFERENCE_DB = 2.0
MIN_DEPTHS = 2
# A floor that is the same at all depths may have entered after the gain, and so shows nothing of it.
AMPLIFIED_DB = 3.0
# This much of the lowest floor anywhere in the two files may still be such noise.
UNAMPLIFIED_SHARE = 0.5
# The share of the ROI's depths at which the floors must show.
SEEN_SHARE = 0.8
# Stretches of the spectrum count as floor while the two scans' sum lies this near its lowest.
NEAR_LOWEST_DB = 1.0
SAME_SETTINGS = "--same-settings", "“Same gain, TGC and power”"


@dataclass(frozen=True, eq=False)
class GainDifference:
    """`db` is the scan's gain less the reference's, by gate. `doubt_db` is how far that may be off."""

    basis: Basis
    db: Floats
    doubt_db: Floats


def compare_gain(
    setups: tuple[Setup, Setup],
    surveys: tuple[NoiseSurvey, NoiseSurvey],
    depths_mm: Floats,
    roi_mm: tuple[float, float],
    declared: bool,
) -> GainDifference:
    """The pairs are the scan's and the reference's. Refuses a declaration that the files contradict."""
    none = np.zeros(len(depths_mm))
    if all(setup.gain_known for setup in setups):
        return GainDifference(Basis.RECORDED, none, none)
    undone = any(setup.gain_known for setup in setups)
    automatic = any(setup.auto_gain and not setup.gain_known for setup in setups)
    if declared:
        if automatic:
            raise contradicted("The scanner set the gain by itself and did not record it")
        if undone:
            raise contradicted("Only one of the scan and the reference records its gain")
        if difference := unlike_floors(*surveys, roi_mm):
            raise contradicted("The scan and the reference differ in their noise floors", f" ({difference})")
        return GainDifference(Basis.DECLARED, none, none)
    depths, floors = surveys[0].depths_mm, _floors_db(*surveys)
    inside, seen = (depths >= roi_mm[0]) & (depths <= roi_mm[1]), np.isfinite(floors[0])
    shown = (inside & seen).sum() >= max(SEEN_SHARE * inside.sum(), MIN_DEPTHS)
    if undone or automatic or not shown or np.ptp(floors[:, inside & seen], axis=1).max() < AMPLIFIED_DB:
        return GainDifference(Basis.GAIN_FREE, none, none)
    power = 10 ** (floors[:, seen] / 10)
    if all(survey.whole_numbers for survey in surveys):
        power -= 10 ** (ROUNDING_DB / 10)
    likely, possible = (
        np.interp(depths_mm, depths[seen], 10 * np.log10(ours / theirs))
        for ours, theirs in (power, power - UNAMPLIFIED_SHARE * power.min())
    )
    return GainDifference(Basis.NOISE, likely, possible - likely)


def contradicted(gist: str, detail: str = "") -> LiverusError:
    remedy = "{}, or scan the phantom again with the scan's settings"
    return LiverusError(
        Reason(
            "other_gain",
            f"{gist}{detail}, so their gain or TGC is not the same",
            remedy.format(f"leave out {SAME_SETTINGS[0]}"),
            remedy.format(f"untick {SAME_SETTINGS[1]}"),
            gist,
        )
    )


def unlike_floors(ours: NoiseSurvey, theirs: NoiseSurvey, depth_mm: tuple[float, float]) -> str:
    """How two noise floors differ between two depths, or nothing if they do not clearly differ."""
    difference = np.subtract(*_floors_db(ours, theirs))
    known = np.isfinite(difference)
    inside = known & (ours.depths_mm >= depth_mm[0]) & (ours.depths_mm <= depth_mm[1])
    used = inside if inside.sum() >= MIN_DEPTHS else known
    if used.sum() < MIN_DEPTHS:
        return ""
    depths, difference = ours.depths_mm[used], difference[used]
    # The median of three lets a single odd depth pass, but not a ramp or a step.
    levels = np.median(sliding_window_view(difference, min(3, len(difference))), axis=1)
    if max(np.abs(levels).max(), np.ptp(levels)) <= CLEAR_DIFFERENCE_DB:
        return ""
    extremes = sorted({levels.argmin(), levels.argmax()})
    return " and ".join(f"{levels[at]:+.1f} dB at {depths[at + 1]:.0f} mm" for at in extremes)


@lru_cache(maxsize=1)  # Moving an outline asks again.
def _floors_db(ours: NoiseSurvey, theirs: NoiseSurvey) -> Floats:
    """(scan, depth of `ours`), on the lowest stretches that are amplified noise in both; else NaN."""
    theirs = theirs.at(ours.depths_mm)
    levels = np.array([_amplified_noise_db(survey) for survey in (ours, theirs)])
    both = levels.sum(axis=0)
    lowest, known = both.argmin(axis=1), np.isfinite(both).any(axis=1)
    near = both <= both.min(axis=1, keepdims=True) + NEAR_LOWEST_DB
    floors = np.where(known, np.mean(levels, axis=2, where=near), np.nan)
    difference, parts = (floors[0] - floors[1])[known], (ours.stretches() - theirs.stretches())[known]
    # A gain is the same at all frequencies. A difference that grows in step with frequency is attenuation.
    # Its slope is read wherever the louder floor is flat: where both are, it is small by selection.
    flat = np.isfinite(np.where(difference[:, None] > 0, *levels[:, known]))
    slopes = np.where(flat, parts[..., -1] - parts[..., 0], np.nan) / (PLATEAU_PARTS - 1)
    growth = np.nanmedian(slopes, axis=1) * (lowest[known] + 1.5 + PLATEAU_PARTS // 2)
    if growth @ difference > 0.5 * difference @ difference > 0:
        floors[:, np.abs(floors[0] - floors[1]) >= CLEAR_DIFFERENCE_DB / 2] = np.nan
    return floors


def _amplified_noise_db(survey: NoiseSurvey) -> Floats:
    """`plateaus_db` without what says nothing of the gain: rounding, and distortion that follows the echo."""
    plateaus = survey.plateaus_db()
    floor = plateaus.min(axis=1)
    seen = np.isfinite(floor)
    if seen.sum() > 2 and np.std(survey.peak_db[seen] - floor[seen]) < 0.5 * np.std(floor[seen]):
        plateaus[:] = np.inf
    if survey.whole_numbers:
        plateaus[floor < ROUNDING_DB + 6] = np.inf
    return plateaus
