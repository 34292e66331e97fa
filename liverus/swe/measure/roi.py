"""The automatic measurement ROI: a circle of tissue that is typical of the box."""

from dataclasses import dataclass

import numpy as np

from liverus.core.region import Rect
from liverus.swe.cells import disc_sums
from liverus.swe.measure.tissue import TissueGrid
from liverus.swe.shapes import Circle

# A circle's cost is the relative distance of its mean from the typical stiffness, plus these. So a cost of
# 0.01 is worth a mean that is 1% off. SMALLER pairs a share of the diameter with its cost.
SMALLER = ((1.0, 0.0), (0.8, 0.15), (0.6, 0.25), (0.4, 0.45), (0.2, 0.9))
CLOSE_ENOUGH = 0.015
PER_EXCESS_OFFSET = 3.0
TOUCHING_ARTEFACT = 0.7
TOUCHING_ITS_MARGIN = 0.04
LEAVING_BOX = 1.0
PER_SHARE_OF_HOLES = 1.5
PER_SHARE_NEAR_HOLES = 0.2
PER_SHARE_NEAR_ARTEFACTS = 0.3
PER_RELATIVE_SD = 0.1
PER_BOX_LENGTH_OFF_CENTRE = 0.01

CLEAR_HOLE_SHARE = 0.05
REPRESENTATIVE_WITHIN = 0.05


@dataclass(frozen=True)
class AutomaticRoi:
    circle: Circle
    cost: float
    full_size: bool
    clear: bool
    representative: bool


def place_roi(tissue: TissueGrid, rect: Rect, radius: float) -> AutomaticRoi:
    """The cheapest circle of `radius` pixels, or a smaller one where that is much better."""
    layers = np.array(
        [
            tissue.valid_pixels,
            tissue.sums,
            tissue.squares,
            tissue.hole_pixels,
            tissue.near_holes,
            tissue.near_artefacts,
        ]
    )
    # A circle wider than the box cannot fit, and would cost time and memory to try.
    largest = min(radius, max(min(rect.shape) / 2 - tissue.side, 1.0))
    best = _cheapest(tissue, layers, rect, largest, 0.0, largest == radius)
    for factor, surcharge in SMALLER[1:]:
        if best.cost <= surcharge or factor * largest < 2:
            break
        smaller = _cheapest(tissue, layers, rect, factor * largest, surcharge, False)
        best = min(best, smaller, key=lambda placement: placement.cost)
    return best


def _cheapest(
    tissue: TissueGrid, layers: np.ndarray, rect: Rect, radius: float, surcharge: float, full_size: bool
) -> AutomaticRoi:
    side = tissue.side
    cells = radius / side
    valid, sums, squares, holes, near_holes, near_artefacts = disc_sums(layers, cells)
    # Every cell that the circle can touch has its centre within this reach.
    reach = cells + 0.71
    whole_cells, artefacts = disc_sums(np.array([tissue.box_pixels == side**2, tissue.artefacts]), reach)
    area = _cells_within(cells)
    outside = 1 - whole_cells / _cells_within(reach)
    hole_share = holes / (area * side**2)
    offset = sums / np.maximum(valid, 1)
    spread = np.sqrt(np.maximum(squares / np.maximum(valid, 1) - offset**2, 0))
    cost = (
        np.abs(offset)
        + PER_EXCESS_OFFSET * np.maximum(np.abs(offset) - CLOSE_ENOUGH, 0)
        + TOUCHING_ARTEFACT * ((artefacts > 0) + artefacts / area)
        + TOUCHING_ITS_MARGIN * (near_artefacts > 0)
        + LEAVING_BOX * ((outside > 0) + 5 * outside)
        + PER_SHARE_OF_HOLES * hole_share
        + (PER_SHARE_NEAR_HOLES * near_holes + PER_SHARE_NEAR_ARTEFACTS * near_artefacts) / area
        + PER_RELATIVE_SD * spread
        + PER_BOX_LENGTH_OFF_CENTRE * _off_centre(valid.shape)
    )
    cost[tissue.valid_pixels == 0] = np.inf
    at = np.unravel_index(np.argmin(cost), cost.shape)
    y, x = (int(index) * side + (side - 1) / 2 for index in at)
    return AutomaticRoi(
        Circle(rect.x + x, rect.y + y, radius),
        float(cost[at]) + surcharge,
        full_size,
        clear=bool(artefacts[at] == 0 and outside[at] == 0 and hole_share[at] <= CLEAR_HOLE_SHARE),
        representative=bool(abs(offset[at]) <= REPRESENTATIVE_WITHIN),
    )


def _cells_within(radius: float) -> int:
    return sum(2 * int((radius**2 - dy**2) ** 0.5) + 1 for dy in range(-int(radius), int(radius) + 1))


def _off_centre(shape: tuple[int, ...]) -> np.ndarray:
    rows, columns = ((np.arange(size) / max(size - 1, 1) - 0.5).astype(np.float32) for size in shape)
    return np.sqrt(rows[:, None] ** 2 + columns**2)
