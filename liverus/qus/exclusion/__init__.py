"""The automatic ROI: what in a frame is not plain tissue, and why."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from liverus.qus.exclusion.cells import Cells, Flags, grown, widened
from liverus.qus.exclusion.coherence import find_coherence, noisy_rows
from liverus.qus.exclusion.contrast import find_contrast
from liverus.qus.geometry import Geometry
from liverus.qus.scan import Frame

# The transmit pulse and the lens ring for at least this many rows, whether or not it shows.
RING_DOWN_ROWS = 2
# A bright wall and the dark lumen can cancel in one spot, so the wall is left out whether or not it shows.
WALL_CELLS = 2


class Exclusion(IntEnum):
    KEPT = 0
    VESSEL = 1
    VESSEL_WALL = 2
    BRIGHT_TARGET = 3
    SHADOW = 4
    ENHANCEMENT = 5
    REVERBERATION = 6
    RING_DOWN = 7
    CLIPPED = 8
    NOISE = 9

    @property
    def label(self) -> str:
        """For legends."""
        return LABELS[self]


LABELS = {
    Exclusion.KEPT: "kept",
    Exclusion.VESSEL: "vessel or dark area",
    Exclusion.VESSEL_WALL: "vessel wall",
    Exclusion.BRIGHT_TARGET: "bright target",
    Exclusion.SHADOW: "shadow or dim lines",
    Exclusion.ENHANCEMENT: "enhancement",
    Exclusion.REVERBERATION: "reverberation",
    Exclusion.RING_DOWN: "ring-down",
    Exclusion.CLIPPED: "clipped",
    Exclusion.NOISE: "noise",
}


def find_exclusions(frame: Frame, geometry: Geometry, outline: Flags | None = None) -> NDArray[np.uint8]:
    """The `Exclusion` of every (line, sample), in cells about two wavelengths on a side.

    Contrasts are judged against the tissue in the `outline`, if there is one, and only within it.
    """
    cells = Cells.of(frame.rf, geometry)
    shape = cells.power.shape
    noise = noisy_rows(frame.rf, cells)
    clipped = np.zeros(shape, bool) if frame.clipped is None else cells.holding(frame.clipped)
    coherence = find_coherence(cells)
    reverberation = coherence.reverberation & ~noise
    ring_down = _ring_down(coherence.ringing, cells, geometry)
    within = None if outline is None else cells.holding(outline)
    contrast = find_contrast(cells, noise | reverberation | ring_down, within)
    near_vessel = widened(contrast.vessels, WALL_CELLS, WALL_CELLS)

    codes = np.zeros(shape, np.uint8)
    # Where reasons overlap, the later one is shown.
    for flags, code in (
        (contrast.enhancement, Exclusion.ENHANCEMENT),
        (contrast.targets, Exclusion.BRIGHT_TARGET),
        (near_vessel | (contrast.targets & widened(near_vessel)), Exclusion.VESSEL_WALL),
        (widened(contrast.shadows), Exclusion.SHADOW),
        (contrast.vessels, Exclusion.VESSEL),
        (reverberation | (contrast.targets & widened(reverberation)), Exclusion.REVERBERATION),
        (noise, Exclusion.NOISE),
        (ring_down, Exclusion.RING_DOWN),
        (clipped, Exclusion.CLIPPED),
    ):
        np.copyto(codes, np.uint8(code), where=flags)
    return cells.expand(codes)


def _ring_down(ringing: Flags, cells: Cells, geometry: Geometry) -> Flags:
    """The rows at the probe face, and those that go on ringing after them."""
    from_face = np.arange(len(ringing)) + geometry.first_depth_mm / (
        cells.samples * geometry.sample_spacing_mm
    )
    return grown(from_face[None] < RING_DOWN_ROWS, ringing[None])
