"""Finding colour bars, and telling a stiffness bar from those of Doppler and of reliability maps."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from liverus.core.region import Rect
from liverus.swe.decode.colour import FAINTEST_COLOUR, Overview, chroma, planes
from liverus.swe.decode.filters import sweep
from liverus.swe.decode.pieces import Pieces

SHORTEST_BAR = 24  # Pixels.
_VIVID = 45.0  # Levels of chroma. Bars are drawn opaque, so most of their length exceeds this.
_DIM = 0.6 * _VIVID  # The darkest part of a stiffness bar, and the gap in a Doppler bar, lie on either side.
_GREEN = np.radians(130)
_LEAST_HUE_SPAN = np.radians(150)  # Red to green, as on reliability maps, is 120 degrees.
_MOST_TURNING = 1.35  # All changes of hue over their span: a rainbow never turns back, but for noise.
_LARGEST_JUMP = 0.3  # Of the span of hues. Doppler bars jump from blue to red.
_LEAST_CHANGE = 60  # Levels from end to end. Banners and buttons have less.
_MOST_CHANGE_ACROSS = 9  # Mean levels, which JPEG's ringing stays under.
_WIDEST_TICK = 2  # Pixels. A wider gap in the colour ends a strip.
_FEWEST_COLOURS = 16  # A smooth bar has more, however short.
_WIDE_BAND = 0.04  # Of the bar: the flat bands of a picture reduced to 256 colours.
_CLEAR_STEP = 25  # Levels between two such bands.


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


@dataclass(frozen=True, eq=False)
class BarStrip:
    """The vivid part of a bar. `colours` is (3, length), from the top or left."""

    rect: Rect
    colours: np.ndarray

    @cached_property
    def shows_stiffness(self) -> bool:
        """A rainbow: one sweep through many hues. Doppler bars skip green, turn back or darken at zero."""
        chromas = chroma(without_bands(self.colours))
        trim = max(chromas.size // 12, 2)
        if np.abs(chromas[trim:-trim]).min() < _DIM:
            return False
        hues = np.unwrap(np.angle(chromas[np.abs(chromas) > _DIM]))
        jump = np.abs(np.diff(hues[:: hues.size // 70 + 1])).max()
        hues = hues[np.linspace(1, hues.size - 2, 24).astype(int)]
        span, turns = abs(hues[-1] - hues[0]), np.abs(np.diff(hues))
        through_green = (np.cos(hues - _GREEN) > 0.8).any()
        return bool(
            through_green
            and span > _LEAST_HUE_SPAN
            and turns.sum() < _MOST_TURNING * span
            and min(turns.max(), jump) < _LARGEST_JUMP * span
        )

    @property
    def is_coarse_rainbow(self) -> bool:
        """What is left of a rainbow in a picture reduced to 256 colours: a few bands, one of them green."""
        hues = np.angle(chroma(np.unique(self.colours, axis=1)))
        return bool(hues.size < _FEWEST_COLOURS and (np.cos(hues - _GREEN) > 0.77).any())


def is_upright(rect: Rect) -> bool:
    return rect.height >= rect.width


def is_continued(bar: Rect, strips: list[BarStrip]) -> bool:
    """Whether another strip takes up where the bar stops, as when print covers a part of it."""
    gap = max(bar.shape) // 6
    line = (
        Rect(bar.x, bar.y - gap, bar.width, bar.height + 2 * gap)
        if is_upright(bar)
        else Rect(bar.x - gap, bar.y, bar.width + 2 * gap, bar.height)
    )
    return any(
        strip.rect.intersection(line).area and 2 * strip.rect.intersection(bar).area < strip.rect.area
        for strip in strips
    )


def lengthwise(rgb: np.ndarray, rect: Rect, upright: bool) -> np.ndarray:
    """(3, along, across)."""
    colour = planes(rgb, rect)
    return colour if upright else colour.swapaxes(1, 2)


def middle_line(colour: np.ndarray) -> np.ndarray:
    """(3, along) from (3, along, across), away from the long edges, where JPEG mixes in the surroundings."""
    edge = colour.shape[2] // 3
    ordered = np.sort(colour[:, :, edge : colour.shape[2] - edge].astype(np.float32))
    return (ordered[..., ordered.shape[2] // 2] + ordered[..., (ordered.shape[2] - 1) // 2]) / 2


def find_strips(rgb: np.ndarray, overview: Overview) -> list[BarStrip]:
    """Long vivid rectangles whose colour changes along them but not across, longest first."""
    vivid = overview.amplitude > _VIVID
    reach = max(SHORTEST_BAR // (2 * overview.stride) - 1, 2)
    strips = []
    for axis in (0, 1):
        # Bridge tick marks, then drop the labels that touch the bar.
        long = sweep(sweep(vivid, 1, axis, np.maximum), reach + 1, axis, np.minimum)
        pieces = Pieces(sweep(long, reach, axis, np.maximum), diagonal=False)
        for (x, y, right, bottom), area in zip(pieces.bounds.tolist(), pieces.areas.tolist(), strict=True):
            cells = Rect(x, y, right - x, bottom - y)
            length, width = cells.shape[axis], cells.shape[1 - axis]
            # JPEG spills a bar's colour into some of the cells on each side.
            if length < 2 * width or area < 0.6 * length * max(width - 2, 1):
                continue
            found = _strips_in(rgb, overview.to_screen(cells), axis == 0, overview.stride)
            strips += [
                strip
                for strip in found
                if (strip.shows_stiffness and max(strip.rect.shape) > 2 * SHORTEST_BAR)
                or _stands_free(strip.rect, overview)
            ]
    return sorted(strips, key=lambda strip: -max(strip.rect.shape))


def _stands_free(strip: Rect, overview: Overview) -> bool:
    """A streak of the map has more of the map on one side at least."""
    gap, (height, width) = 3 + min(strip.shape) // 4, strip.shape
    shifts = [
        (side * (width + gap), 0) if is_upright(strip) else (0, side * (height + gap)) for side in (-1, 1)
    ]
    sides = (overview.amplitude[overview.cells(strip.shifted(*shift))] > FAINTEST_COLOUR for shift in shifts)
    return all(np.count_nonzero(side) <= 0.4 * side.size for side in sides)


def _strips_in(rgb: np.ndarray, rough: Rect, upright: bool, stride: int) -> list[BarStrip]:
    if max(rough.shape) < SHORTEST_BAR - 2 * stride:
        return []
    margin = stride + 2
    wide = (
        Rect(rough.x - margin, rough.y, rough.width + 2 * margin, rough.height)
        if upright
        else Rect(rough.x, rough.y - margin, rough.width, rough.height + 2 * margin)
    ).clipped(rgb.shape)
    return _strips_of(rgb[wide.slices].tobytes(), wide, upright)


@lru_cache(maxsize=128)
def _strips_of(pixels: bytes, wide: Rect, upright: bool) -> list[BarStrip]:
    """One scanner's screens share their bars."""
    rgb = np.frombuffer(pixels, np.uint8).reshape(*wide.shape, 3)
    colour = lengthwise(rgb, wide.shifted(-wide.x, -wide.y), upright)
    amplitude = np.abs(chroma(colour))
    vividness = amplitude.mean(axis=0)
    first, last = np.flatnonzero(vividness >= 0.6 * vividness.max())[[0, -1]].tolist()
    if not _has_straight_edges(amplitude, first, last):
        return []
    colour = colour[:, :, first : last + 1]
    width, line = colour.shape[2], middle_line(colour)
    # Gaps part a bar from coloured labels at its ends, and the two halves of a Doppler bar.
    lit, apart = np.flatnonzero(np.abs(chroma(line)) > _DIM).tolist(), _WIDEST_TICK + 2
    starts = [place for before, place in pairwise([-apart, *lit]) if place - before >= apart]
    stops = [place + 1 for place, after in pairwise([*lit, line.shape[1] + apart]) if after - place >= apart]
    strips = []
    for run in map(slice, starts, stops):
        length = run.stop - run.start
        if width >= 3 and length >= max(2 * width, 12) and _is_ramp(colour[:, run], line[:, run]):
            rect = (
                Rect(wide.x + first, wide.y + run.start, width, length)
                if upright
                else Rect(wide.x + run.start, wide.y + first, length, width)
            )
            strips.append(BarStrip(rect, line[:, run]))
    return strips


def _has_straight_edges(amplitude: np.ndarray, first: int, last: int) -> bool:
    """A streak of the map swells and narrows; a bar is vivid from `first` to `last` all along."""
    middle = amplitude[:, (first + last) // 2, None]
    vivid = (amplitude > 0.5 * middle)[middle[:, 0] > _VIVID]
    if last - first < 2 or len(vivid) < 0.5 * len(amplitude):
        return False
    blur = 1 + (last - first) // 16
    if vivid[:, first + blur : last + 1 - blur].sum(axis=0).min() / len(vivid) <= 0.85:
        return False
    # JPEG spills the vivid colours' chroma beside the pale green too.
    spilt = (amplitude > 0.5 * np.maximum(middle, middle.mean())).mean(axis=0)
    return bool(np.concatenate([spilt[: max(first - blur, 0)], spilt[last + 1 + blur :], [0]]).max() < 0.2)


def _is_ramp(colour: np.ndarray, line: np.ndarray) -> bool:
    length, width = colour.shape[1:]
    across = np.abs(colour[:, :, width // 4 : width - width // 4] - line[:, :, None]).mean()
    change = np.ptp(np.sort(line)[:, [length // 12, -1 - length // 12]], axis=1).max()
    if change < _LEAST_CHANGE or across > _MOST_CHANGE_ACROSS:
        return False
    return bool(np.abs(np.diff(without_bands(line), 2, axis=1)).mean() <= 6 + 200 / length)
