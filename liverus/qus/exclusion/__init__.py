"""The automatic ROI: what in a frame is not plain tissue, and why."""

import numpy as np
from numpy.typing import NDArray

from liverus.qus.exclusion.cells import Cells, Flags, downwards, grown, widened
from liverus.qus.exclusion.codes import Exclusion
from liverus.qus.exclusion.coherence import coherent
from liverus.qus.exclusion.contrast import Contrast, find_contrast
from liverus.qus.exclusion.noise import noisy_rows
from liverus.qus.geometry import Geometry
from liverus.qus.scan import Frame

__all__ = ["Exclusion", "find_exclusions"]

# The transmit pulse and the lens ring for at least this many rows, whether or not it shows.
RING_DOWN_ROWS = 2
# A column is shadowed from where it stays this much darker, in this share of the rows that remain.
SHADOW_DB = -1.5
SHADOW_SHARE = 0.75


def find_exclusions(frame: Frame, geometry: Geometry) -> NDArray[np.uint8]:
    """The `Exclusion` of every (line, sample), in cells about two wavelengths on a side."""
    cells = Cells.of(frame.rf, geometry)
    shape = cells.power.shape
    noise = np.broadcast_to(noisy_rows(frame.rf, cells), shape)
    clipped = np.zeros(shape, bool) if frame.clipped is None else cells.holding(frame.clipped)
    reverberation = coherent(cells) & ~noise
    ring_down = _ring_down(reverberation, cells, geometry)
    contrast = find_contrast(cells, noise | reverberation | ring_down)
    shadow = _shadow(contrast, noise)
    vessel = contrast.dark_spots & ~shadow
    wall = widened(vessel, 2, 2)

    codes = np.zeros(shape, np.uint8)
    # Margins first; where reasons overlap, the later one is shown.
    for flags, code in (
        (widened(contrast.bright_streaks, 1, 0), Exclusion.ENHANCEMENT),
        (widened(contrast.bright_spots), Exclusion.BRIGHT_TARGET),
        (wall, Exclusion.VESSEL_WALL),
        (widened(shadow), Exclusion.SHADOW),
        (vessel, Exclusion.VESSEL),
        (reverberation, Exclusion.REVERBERATION),
        (noise, Exclusion.NOISE),
        (ring_down, Exclusion.RING_DOWN),
        (clipped, Exclusion.CLIPPED),
    ):
        codes[flags] = code
    return cells.expand(codes)


def _ring_down(reverberation: Flags, cells: Cells, geometry: Geometry) -> Flags:
    """The first rows, and those after them that reverberate over most of the width."""
    columns, rows = reverberation.shape
    from_face = np.arange(rows) + geometry.first_depth_mm / (cells.samples * geometry.sample_spacing_mm)
    at_face = from_face < RING_DOWN_ROWS
    ringing = grown(at_face[None], reverberation.mean(axis=0, keepdims=True) > 0.75)
    return np.broadcast_to(ringing, (columns, rows))


def _shadow(contrast: Contrast, noise: Flags) -> Flags:
    """Dark areas beneath which the echo never recovers, continued to the bottom, and dark streaks."""
    dark = contrast.dark_spots | contrast.dark_streaks
    if not dark.any():
        return dark
    dim = (dark | (contrast.contrast_db < SHADOW_DB)) & ~noise
    dim_below, all_below = (np.cumsum(flags[:, ::-1], axis=1)[:, ::-1] for flags in (dim, ~noise))
    return downwards(dark & ~noise & (dim_below >= SHADOW_SHARE * all_below)) | contrast.dark_streaks
