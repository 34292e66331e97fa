"""Finding colour bars, and telling a stiffness bar from those of Doppler and of reliability maps."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from liverus.swe.decode.colour import chroma, planes
from liverus.swe.decode.masks import sweep
from liverus.swe.decode.overview import Overview
from liverus.swe.shapes import Rect

_VIVID = 45.0
SHORTEST_BAR = 24
_LEAST_HUE_SPAN = np.radians(150)  # Red to green, as on reliability maps, is 120 degrees.


@dataclass(frozen=True, eq=False)
class Strip:
    """The vivid part of a bar. `colours` is (3, length), from the top or left."""

    rect: Rect
    colours: np.ndarray

    @property
    def shows_stiffness(self) -> bool:
        """A rainbow: one sweep through many hues. Doppler bars jump, turn back or go dark at zero flow."""
        chromas = chroma(self.colours)
        trim = max(chromas.size // 12, 2)
        if np.abs(chromas[trim:-trim]).min() < 0.6 * _VIVID:
            return False
        hues = np.unwrap(np.angle(chromas[np.abs(chromas) > 0.6 * _VIVID]))
        hues = hues[np.linspace(1, hues.size - 2, 24).astype(int)]
        span, turns = abs(hues[-1] - hues[0]), np.abs(np.diff(hues))
        return bool(span > _LEAST_HUE_SPAN and turns.sum() < 1.35 * span and turns.max() < 0.3 * span)


def is_upright(rect: Rect) -> bool:
    return rect.height >= rect.width


def lengthwise(rgb: np.ndarray, rect: Rect, upright: bool) -> np.ndarray:
    """(3, along, across)."""
    colour = planes(rgb, rect)
    return colour if upright else colour.swapaxes(1, 2)


def middle_line(colour: np.ndarray) -> np.ndarray:
    """(3, along) from (3, along, across), away from the long edges, where JPEG mixes in the surroundings."""
    edge = colour.shape[2] // 3
    return np.median(colour[:, :, edge : colour.shape[2] - edge], axis=2)


def find_strips(rgb: np.ndarray, overview: Overview) -> list[Strip]:
    """Long vivid rectangles whose colour changes along them but not across, longest first."""
    vivid = overview.amplitude > _VIVID
    reach = max(SHORTEST_BAR // (2 * overview.stride) - 1, 2)
    strips = []
    for axis in (0, 1):
        # Bridge tick marks, then drop the labels that touch the bar.
        long = sweep(sweep(vivid, 1, axis, np.maximum), reach + 1, axis, np.minimum)
        long = sweep(long, reach, axis, np.maximum)
        used = Rect.around(long)
        if not used.area:
            continue
        labels, _ = ndimage.label(long[used.slices])
        for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
            cells = labels[rows, columns] == label
            if cells.shape[axis] < 2 * cells.shape[1 - axis] or cells.mean() < 0.6:
                continue
            rect = overview.to_screen(rows, columns).shifted(
                used.x * overview.stride, used.y * overview.stride
            )
            if strip := _as_strip(rgb, rect, axis == 0, overview.stride):
                strips.append(strip)
    return sorted(strips, key=lambda strip: -max(strip.rect.shape))


def _as_strip(rgb: np.ndarray, rough: Rect, upright: bool, stride: int) -> Strip | None:
    if max(rough.shape) < SHORTEST_BAR - 2 * stride:
        return None
    wide = (
        Rect(rough.x - stride, rough.y, rough.width + 2 * stride, rough.height)
        if upright
        else Rect(rough.x, rough.y - stride, rough.width, rough.height + 2 * stride)
    ).clipped(rgb.shape)
    colour = lengthwise(rgb, wide, upright)
    vividness = np.abs(chroma(colour)).mean(axis=0)
    first, last = np.flatnonzero(vividness > 0.6 * vividness.max())[[0, -1]].tolist()
    colour = colour[:, :, first : last + 1]
    length, width = colour.shape[1:]
    if width < 3 or length < 2 * width or length < 12:
        return None
    line = middle_line(colour)
    edge = width // 4
    across = np.abs(colour[:, :, edge : width - edge] - line[:, :, None]).mean()
    rough_along = np.abs(np.diff(line, 2, axis=1)).mean()
    change = np.ptp(np.percentile(line, [8, 92], axis=1), axis=0).max()
    if change < 60 or across > 9 or rough_along > 6 + 200 / length:
        return None
    if upright:
        return Strip(Rect(wide.x + first, wide.y, width, length), line)
    return Strip(Rect(wide.x, wide.y + first, length, width), line)
