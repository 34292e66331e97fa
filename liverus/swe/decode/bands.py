"""Bars drawn in a few flat bands, as in pictures that were reduced to 256 colours."""

import numpy as np

_WIDE_BAND = 0.04  # Of the bar.
_CLEAR_STEP = 25  # Levels.


def band_middles(line: np.ndarray) -> np.ndarray | None:
    """For each pixel of `line`, which is (3, along), the middle of its band. None for a smooth bar."""
    steps = np.abs(np.diff(line, axis=1)).max(axis=0)
    edges = np.concatenate([[0], np.flatnonzero(steps) + 1, [line.shape[1]]])
    widths = np.diff(edges)
    wide = widths >= max(_WIDE_BAND * line.shape[1], 4)
    if widths[wide].sum() < 0.25 * line.shape[1] or np.count_nonzero(steps > _CLEAR_STEP) < 4:
        return None
    return np.repeat((edges[:-1] + edges[1:] - 1) / 2, widths)


def without_bands(line: np.ndarray) -> np.ndarray:
    """The ramp through the middles of the bands."""
    middles = band_middles(line)
    if middles is None:
        return line
    return np.array([np.interp(np.arange(middles.size), middles, channel) for channel in line])
