"""The 16 x 16 window of the SWE-Assist paper, which feeds the classifiers.

The paper lets any window compete, and does not say whose mean is below 8 kPa. We take the box's, which does
not depend on the window. Holes, saturation and artefacts are left out, as flat patches have the lowest SD of
all. Ties go to the middle of the box.
"""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from liverus.core.region import Rect
from liverus.swe.cells import to_pixels
from liverus.swe.elastogram import Elastogram
from liverus.swe.measure.tissue import TissueGrid

SIDE = 16
LOWEST_SD_BELOW_KPA = 8.0
# Differences smaller than these are rounding, and count as ties.
TIE_KPA = 1e-6
TIE_VARIANCE_KPA2 = 1e-10


class WindowRule(StrEnum):
    LOWEST_SD = "lowest-sd"
    OPERATOR_CIRCLE = "operator-circle"
    NEAREST_MEDIAN = "nearest-median"


@dataclass(frozen=True)
class ClassifierWindow:
    rect: Rect
    branch: WindowRule


def place_window(
    elastogram: Elastogram,
    tissue: TissueGrid,
    box_mean_kpa: float,
    box_median_kpa: float,
    drawn_roi: np.ndarray | None = None,
) -> ClassifierWindow | None:
    """None if no window is wholly valid, unsaturated and free of artefacts.

    Who draws an ROI says where the tissue is. The window then lies in it, or on its middle if it is too
    small.
    """
    rect = elastogram.rect
    if min(rect.shape) < SIDE:
        return None
    unusable = ~elastogram.valid | elastogram.saturated | elastogram.floored
    if elastogram.reliability is not None:
        unusable |= elastogram.reliability < elastogram.least_reliability
    soft = box_mean_kpa < LOWEST_SD_BELOW_KPA
    circle = elastogram.operator_circle
    usable = ~_window_sums(unusable)  # By the window's top left pixel.
    if drawn_roi is not None:
        covered = _window_sums(drawn_roi.astype(np.int16)) * usable
        most = int(covered.max())
        if 2 * most < min(SIDE**2, int(np.count_nonzero(drawn_roi))) or not most:
            return None
        usable = covered == most

    def free_of(cells: np.ndarray) -> np.ndarray:
        return usable & ~_window_sums(to_pixels(cells, tissue.side, rect.shape)) if cells.any() else usable

    if circle and not soft:
        corners = Rect(rect.x, rect.y, rect.width - SIDE + 1, rect.height - SIDE + 1)
        centre = (circle.x - rect.x - (SIDE - 1) / 2, circle.y - rect.y - (SIDE - 1) / 2)
        allowed = free_of(tissue.artefacts) & circle.mask(corners.shifted(SIDE // 2, SIDE // 2))
        if allowed.any():
            return ClassifierWindow(_nearest(allowed, centre, rect), WindowRule.OPERATOR_CIRCLE)

    # Any number of windows have a mean near the median, so that rule can afford to keep off holes as well.
    margins = [tissue.near_artefacts | tissue.near_holes] * (not soft) + [tissue.near_artefacts]
    choices = (free_of(cells) for cells in (*margins, tissue.artefacts))
    free = next((choice for choice in choices if choice.any()), None if drawn_roi is None else usable)
    if free is None:
        return None
    departure = np.subtract(elastogram.kpa, box_median_kpa, dtype=np.float64)
    departure[unusable] = 0
    mean = _window_sums(departure) / SIDE**2
    score = _window_sums(departure**2) / SIDE**2 - mean**2 if soft else np.abs(mean)
    score[~free] = np.inf
    best = score <= score.min() + (TIE_VARIANCE_KPA2 if soft else TIE_KPA)
    box = Rect.around(elastogram.box)
    centre = (box.x + (box.width - SIDE) / 2, box.y + (box.height - SIDE) / 2)
    return ClassifierWindow(
        _nearest(best, centre, rect), WindowRule.LOWEST_SD if soft else WindowRule.NEAREST_MEDIAN
    )


def _window_sums(values: np.ndarray) -> np.ndarray:
    """The sum over each window (for a mask, whether any pixel is set), by doubling its side four times.

    As fast as a summed-area table, and equal windows get equal sums wherever they lie.
    """
    (height, width), sums = values.shape, values.ravel()  # Laid out flat, every shift is contiguous.
    for step in (1, 2, 4, 8):
        sums = sums[step * width :] + sums[: -step * width]
        sums = sums[step:] + sums[:-step]
    shape, strides = (height - SIDE + 1, width - SIDE + 1), (width * sums.itemsize, sums.itemsize)
    return np.ndarray(shape, sums.dtype, sums, strides=strides).copy()


def _nearest(corners: np.ndarray, target: tuple[float, float], rect: Rect) -> Rect:
    rows, columns = np.divmod(np.flatnonzero(corners), corners.shape[1])
    best = np.argmin((columns - target[0]) ** 2 + (rows - target[1]) ** 2)
    return Rect(rect.x + int(columns[best]), rect.y + int(rows[best]), SIDE, SIDE)
