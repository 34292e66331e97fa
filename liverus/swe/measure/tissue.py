"""Which parts of a box are ordinary tissue, and how stiff that tissue typically is."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from liverus.swe.cells import cell_sums, grown, local_mean, pixels_per_mm, to_pixels
from liverus.swe.elastogram import Elastogram
from liverus.swe.quantiles import median, sorted_quantile

CELL_MM = 0.75
SMOOTHING_CELLS = 1.5
MARGIN_CELLS = 2.9
# An artefact departs from the box's median by this many robust SDs, and by at least this factor.
ARTEFACT_SDS = 3.0
ARTEFACT_FACTOR = 1.2
LARGE_ARTEFACT_SHARE = 0.1  # Of the box. A vessel's is smaller.
CORE_FACTOR, FLANK_SDS = 2.0, 2.0
MAD_TO_SD = 1.4826
# Saturation in less of the box than this is a hot spot; in more, it is the tissue.
HOT_SPOT_SHARE = 0.45
HOT_SPOT_SDS = 2.0
# A saturated spot of this radius may hide an artefact, so regions keep off it where they can.
WIDE_SPOT_CELLS = 2.5
LEAST_KPA = 1e-3
TRIMMED_SHARE = 0.1
SKEW_ALLOWANCE = 0.015
PASSES = 3
# Blood is nearly echo-free: below this share of the box's median grey level.
VESSEL_BRIGHTNESS = 0.4
DARKEST_TISSUE = 15


@dataclass(frozen=True, eq=False)
class TissueGrid:
    """Arrays are (row, column) over cells of `side` pixels. Sums are of kPa over typical kPa, less 1."""

    side: int
    box_pixels: np.ndarray
    hole_pixels: np.ndarray
    valid_pixels: np.ndarray
    sums: np.ndarray
    squares: np.ndarray
    artefacts: np.ndarray
    """Stiffness out of keeping with the box, hot spots, vessels, and what the scanner marks unreliable."""
    near_artefacts: np.ndarray
    near_holes: np.ndarray


def survey_tissue(elastogram: Elastogram) -> TissueGrid:
    """`elastogram` has at least one valid pixel."""
    side = _cell_side(elastogram.pixel_mm, elastogram.box)
    valid = elastogram.valid
    kpa = np.where(valid, elastogram.kpa, 0)
    counts, sums = cell_sums(valid, side), cell_sums(kpa, side)
    holes = cell_sums(elastogram.box & ~elastogram.annotations & ~valid, side)
    measured = counts > 0
    smooth = np.maximum(local_mean(sums, counts, SMOOTHING_CELLS), LEAST_KPA)
    log_kpa = np.log(smooth)
    near_holes = grown(holes > 0.75 * side**2, MARGIN_CELLS)

    saturated = cell_sums(elastogram.saturated & valid, side)
    hot, unreliable = np.zeros((2, *measured.shape), bool)
    if elastogram.reliability is not None:
        unreliable = 4 * cell_sums(elastogram.reliability < elastogram.least_reliability, side) > side**2
    if 0 < saturated.sum() < HOT_SPOT_SHARE * counts.sum():
        hot = measured & (local_mean(saturated, counts, SMOOTHING_CELLS) > 0.9)
    trusted = measured & ~hot & ~unreliable
    distance, spread = _distances(log_kpa, trusted if trusted.any() else measured & ~hot)
    if saturated.sum() >= HOT_SPOT_SHARE * counts.sum():
        # Saturation has flattened the stiff half of the tissue, so only the soft half shows its spread.
        low, middle = np.percentile(log_kpa[measured], [16, 50])
        spread = max(spread, float(middle - low))
    artefacts = measured & (distance > _artefact_distance(spread))
    # Saturation can cut an artefact down to less than an outlier. It still stands out, or borders a hole.
    artefacts |= hot & (near_holes | (distance > HOT_SPOT_SDS * spread))
    artefacts |= _large_artefact(log_kpa, measured)
    artefacts |= unreliable | (2 * cell_sums(elastogram.vessels, side) > side**2)
    near_artefacts = grown(artefacts, MARGIN_CELLS)
    ordinary = measured & ~near_artefacts
    typical = _trimmed_mean(smooth[ordinary if 3 * ordinary.sum() > measured.sum() else measured])

    departure = (kpa / np.float32(typical) - 1) * valid
    return TissueGrid(
        side=side,
        box_pixels=cell_sums(elastogram.box, side),
        hole_pixels=holes,
        valid_pixels=counts,
        sums=sums / typical - counts,
        squares=cell_sums(departure**2, side),
        artefacts=artefacts,
        near_artefacts=near_artefacts
        | grown(hot & ~grown(~hot, WIDE_SPOT_CELLS), WIDE_SPOT_CELLS + MARGIN_CELLS),
        near_holes=near_holes,
    )


def _large_artefact(log_kpa: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """A large stiff artefact widens the spread that should reveal it, and fades into the tissue.

    So its core is told by a plain factor, and its flanks by the spread of the tissue's soft half.
    """
    core = measured & (log_kpa > median(log_kpa[measured]) + math.log(CORE_FACTOR))
    if np.count_nonzero(core) < LARGE_ARTEFACT_SHARE * np.count_nonzero(measured):
        return np.zeros_like(core)
    low, middle = np.percentile(log_kpa[measured & ~core], [16, 50])
    stiff = measured & (log_kpa > middle + max(FLANK_SDS * (middle - low), math.log(ARTEFACT_FACTOR)))
    return ndimage.binary_propagation(core, mask=stiff | core)


def find_vessels(bmode: np.ndarray, inside: np.ndarray, pixel_mm: float | None) -> np.ndarray:
    """The echo-free pixels of `inside`, judged over about 2 mm so that dark speckle is not among them."""
    side = _cell_side(pixel_mm, inside)
    counts = cell_sums(inside, side)
    grey = local_mean(cell_sums(bmode * inside, side), counts, SMOOTHING_CELLS)
    typical = median(grey[counts > 0]) if counts.any() else 0
    if typical < DARKEST_TISSUE:
        return np.zeros_like(inside)
    return to_pixels(grey < VESSEL_BRIGHTNESS * typical, side, inside.shape) & inside


def _cell_side(pixel_mm: float | None, box: np.ndarray) -> int:
    return max(1, min(round(CELL_MM * pixels_per_mm(pixel_mm, box)), min(box.shape) // 8))


def _distances(log_kpa: np.ndarray, measured: np.ndarray) -> tuple[np.ndarray, float]:
    """Each cell's distance from the tissue's median, and the tissue's robust SD.

    A large artefact inflates both, so they are estimated again without what was found so far.
    """
    kept = np.sort(log_kpa[measured])
    for _ in range(PASSES):
        centre = sorted_quantile(kept, 0.5)
        apart = np.abs(kept - centre)
        spread = MAD_TO_SD * median(apart)
        kept = kept[apart <= _artefact_distance(spread)]
    # Logarithms stretch the soft tail of evenly spread tissue, so that side is judged by the wave's speed.
    return np.maximum(log_kpa - centre, 2 - 2 * np.exp((log_kpa - centre) / 2)), spread


def _artefact_distance(spread: float) -> float:
    return max(ARTEFACT_SDS * spread, math.log(ARTEFACT_FACTOR))


def _trimmed_mean(kpa: np.ndarray) -> float:
    """The mean, as far as skewed stiffness explains it. Beyond that it follows the flanks of artefacts."""
    cut = int(TRIMMED_SHARE * kpa.size)
    trimmed = float(np.sort(kpa)[cut : kpa.size - cut].mean())
    return float(np.clip(kpa.mean(), trimmed, trimmed * (1 + SKEW_ALLOWANCE)))
