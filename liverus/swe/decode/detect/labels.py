"""Cutting the bar's printed labels out of a screen, and nothing else: no header, no read-outs, no B-mode."""

from dataclasses import dataclass
from functools import lru_cache
from math import floor

import numpy as np

from liverus.core.region import Rect
from liverus.swe.cells import to_pixels
from liverus.swe.decode.colour import luma, planes
from liverus.swe.decode.detect.bar import Bar
from liverus.swe.decode.detect.strips import is_upright
from liverus.swe.decode.filters import framed, grow, local_mean, sweep, without_thin
from liverus.swe.decode.pieces import Pieces
from liverus.swe.legend import MARGIN, Legend
from liverus.swe.quantiles import median, quantiles

_FAINTEST_TEXT = 60  # Levels above its background. Speckle beside a bar stays under it.
_ABOVE_BLACK = 12  # Levels by which tissue outshines the screen's background.
_STRIDE = 3  # Pixels between the samples in which tissue is looked for.
_TISSUE_REACH = 4  # Strides. Print never lights most of a square that reaches this far.
_SMALLEST_TEXT = 5  # Pixels of height. Anything lower is a speck or a tick.
_USUAL_TEXT = 12  # Pixels of height. Smaller print stands no closer to the bar than this does.
_LONGEST_LABEL = 8.5  # Text heights, as of "+10.0 m/s".
_LONGEST_UNIT = 4.5  # Text heights, as of a number or a unit alone.
_LONGEST_TICK = 3.6  # Text heights, as of "0.75".
_MOST_AT_AN_END = 3  # Lines: a number, its unit, and the tick next to them.
_FARTHEST = 2.6  # Text heights between a bar and its label.


@dataclass(frozen=True, eq=False)
class TextMasks:
    """Masks of the `strokes`, of the `faint` pixels at their edges, and of the `tissue`."""

    strokes: np.ndarray
    faint: np.ndarray
    tissue: np.ndarray


def find_text(level: np.ndarray, bars: Rect, screen_size: int) -> TextMasks:
    """`level` holds the lumas around `bars`."""
    ridges = (
        level - without_thin(framed(level), max(screen_size // 400, max(bars.shape) // 70, 2))[1:-1, 1:-1]
    )
    ridges[bars.grown(1).clipped(ridges.shape).slices] = 0
    reach = screen_size // 30 + 10
    near = bars.grown(reach).clipped(ridges.shape).slices
    tissue = _tissue(level, bars)
    clear = ~tissue | _above_speckle(level, tissue, bars.grown(2 * reach).clipped(ridges.shape))
    strength = ridges[near] * clear[near]
    strongest = strength.max()
    if strongest < _FAINTEST_TEXT:
        return TextMasks(np.zeros_like(clear), np.zeros_like(clear), tissue)
    thin = strength >= 0.6 * strongest
    (white,), ground = quantiles(level[near][thin], 0.75), median(level[near])
    # On a clean background, labels may be far dimmer than other print nearby.
    contrast = min(white - ground, max(2.2 * _FAINTEST_TEXT, 9 * quantiles(strength, 0.75)[0]))
    strokes = clear & (level > floor(ground + 0.5 * contrast)) & (ridges > floor(0.35 * contrast))
    return TextMasks(strokes, ridges > floor(0.2 * contrast), tissue)


def _tissue(level: np.ndarray, bars: Rect) -> np.ndarray:
    """Wide lit areas."""
    lit = level > floor(quantiles(level[::3, ::3], 0.05)[0]) + _ABOVE_BLACK
    lit[bars.grown(2).clipped(lit.shape).slices] = False
    coarse = lit[::_STRIDE, ::_STRIDE]
    core = coarse & (local_mean(coarse.astype(np.float32), _TISSUE_REACH) > 0.75)
    if not core.any():
        return np.zeros_like(lit)
    pieces = Pieces(lit)
    numbers = pieces.painted(np.arange(pieces.areas.size, dtype=np.int32))[::_STRIDE, ::_STRIDE]
    joined = pieces.painted(np.bincount(numbers[core], minlength=pieces.areas.size) > 0)
    return grow(joined & to_pixels(grow(core, 2 * _TISSUE_REACH), _STRIDE, lit.shape), 1)


def _above_speckle(level: np.ndarray, tissue: np.ndarray, near: Rect) -> np.ndarray:
    above, speckle = np.zeros_like(tissue), level[near.slices][tissue[near.slices]]
    if speckle.size:
        middle, high, top = quantiles(speckle, 0.5, 0.85, 0.99)
        above[near.slices] = level[near.slices] > min(middle + 4.5 * (high - middle) + 12, max(top, 200))
    return above


def _label_zone(bar: Rect, shape: tuple[int, ...]) -> Rect:
    """Wide enough to see where a line of text near the bar ends."""
    across = max(shape[:2]) // 7 + 40
    return Rect(bar.x - across, bar.y - across // 2, bar.width + 2 * across, bar.height + across).clipped(
        shape
    )


def read_legend(rgb: np.ndarray, bar: Bar) -> tuple[Legend, tuple[Rect, ...], tuple[int, int]]:
    """The legend, and where on the screen its labels and its top left corner lie."""
    zone = _label_zone(bar.rect, rgb.shape)
    return _legend_in(rgb[zone.slices].tobytes(), zone, bar, max(rgb.shape[:2]))


@lru_cache(maxsize=4)
def _legend_in(
    pixels: bytes, zone: Rect, bar: Bar, screen_size: int
) -> tuple[Legend, tuple[Rect, ...], tuple[int, int]]:
    """One scanner's screens share their legend."""
    level = luma(planes(np.frombuffer(pixels, np.uint8).reshape(*zone.shape, 3))).astype(np.uint8)
    own = bar.rect.shifted(-zone.x, -zone.y)
    bars = _with_grey_bar(level, own)
    text = find_text(level, bars, screen_size)
    kept = np.zeros(level.shape, bool)
    labels = dict.fromkeys(_labels(_lines_of_text(text.strokes), bars, is_upright(own)))
    for label in labels:
        # A little wider, for signs and for glyphs that compression has broken up, but not onto the tissue.
        margin = label.height * 3 // 4
        room = Rect(label.x - margin, label.y, label.width + 2 * margin, label.height).clipped(level.shape)
        kept[room.slices] |= ~text.tissue[room.slices] | text.tissue[label.slices].any()
    kept = grow(kept, 1) & grow(text.strokes & kept, 1) & text.faint
    kept[own.slices] = True
    used = Rect.around(kept)
    picture, place = np.dstack([level[used.slices] * kept[used.slices]] * 3), own.shifted(-used.x, -used.y)
    colours = bar.palette.colours
    along = np.linspace(0, colours.shape[1] - 1, max(own.shape)).round().astype(int)
    picture[place.slices] = colours.T[along[::-1], None] if is_upright(own) else colours.T[along]
    legend = Legend(np.pad(picture, ((MARGIN, MARGIN), (MARGIN, MARGIN), (0, 0))))
    corner = zone.x + used.x - MARGIN, zone.y + used.y - MARGIN
    return legend, tuple(label.shifted(zone.x, zone.y) for label in labels), corner


def _with_grey_bar(level: np.ndarray, bar: Rect) -> Rect:
    """The bar with any frame and grey bar beside it: bright lines that run smoothly along it."""
    upright = is_upright(bar)
    lines = level[bar.y : bar.bottom].T if upright else level[:, bar.x : bar.right]
    start, stop = (bar.x, bar.right) if upright else (bar.y, bar.bottom)
    steps = np.abs(np.diff(lines.astype(np.int16), axis=1))
    smooth = (np.mean(lines > 40, axis=1) > 0.45) & (steps.mean(axis=1) < 1.5 + 400 / lines.shape[1])
    smooth[smooth] = [quantiles(line, 0.9)[0] > 110 for line in lines[smooth]]
    smooth[start:stop] = True
    joined = (~sweep(smooth, 3, 0, np.maximum)).cumsum()
    first, last = np.flatnonzero(smooth & (joined == joined[start]))[[0, -1]].tolist()
    widest = 3 * max(stop - start, 12)
    first, last = (start if start - first > widest else first), (stop - 1 if last - stop > widest else last)
    if upright:
        return Rect(first, bar.y, last + 1 - first, bar.height)
    return Rect(bar.x, first, bar.width, last + 1 - first)


def _lines_of_text(strokes: np.ndarray) -> list[Rect]:
    """Glyphs on the same rows, joined across gaps up to a wide space."""
    glyphs = [
        Rect(x, y, right - x, bottom - y)
        for x, y, right, bottom in Pieces(strokes).bounds.tolist()
        if _SMALLEST_TEXT <= bottom - y < strokes.shape[0] / 4
    ]
    lines: list[Rect] = []
    for glyph in sorted(glyphs, key=lambda glyph: glyph.x):
        for index, line in enumerate(lines):
            shared = min(line.bottom, glyph.bottom) - max(line.y, glyph.y)
            height = max(line.height, glyph.height)
            if shared > 0.6 * min(line.height, glyph.height) and glyph.x - line.right <= 1.1 * height:
                lines[index] = line.union(glyph)
                break
        else:
            lines.append(glyph)
    return [line for line in lines if line.width > 2]


def _size(line: Rect) -> int:
    return max(line.height, _USUAL_TEXT)


def _labels(lines: list[Rect], bar: Rect, upright: bool) -> list[Rect]:
    """Only print that stands as a label does, since a name can be typed anywhere.

    That is the line nearest each end, a short one that goes with it, and ticks in a row along the bar.
    """
    lines = [line for line in lines if line.width <= _LONGEST_LABEL * line.height]
    short = [line for line in lines if line.width <= _LONGEST_UNIT * line.height]
    ends = (
        [Rect(bar.x, y, bar.width, 0) for y in (bar.y, bar.bottom)]
        if upright
        else [Rect(x, bar.y, 0, bar.height) for x in (bar.right, bar.x)]
    )
    narrow = [line for line in short if line.width <= _LONGEST_TICK * line.height]
    beside = [line for line in narrow if max(line.gaps(bar)) <= 1.5 * _size(line)]
    ticks = [line for line in beside if sum(_in_a_row(line, other, upright) for other in beside) > 2]
    labels = []
    for end in ends:
        # Ticks settle the low end, which may then have no label of its own.
        if ticks and end is ends[1]:
            lines = short = [line for line in short if line.gaps(end)[0] <= line.height * (line in narrow)]
        near = [line for line in lines if line.gaps(end)[1] <= 1.7 * _size(line)]
        near = [line for line in near if line.gaps(end)[0] <= _FARTHEST * _size(line) * (1 + (line in short))]
        near.sort(key=lambda line: (np.hypot(*line.gaps(end)), line.y, line.x))
        stacked = [
            line
            for line in short
            for anchor in [*near[:1], end]
            if line.gaps(anchor)[0] <= line.height
            and line.gaps(anchor)[1] <= (1.3 if anchor.area else 2.6) * line.height
            and line.gaps(bar)[0] <= _FARTHEST * line.height
        ]
        # The nearest line may be the unit alone, with the number on another side of the end.
        numbers = [
            line for line in near[1:] if line in short and line.gaps(end)[0] <= _FARTHEST * _size(line)
        ]
        labels += list(dict.fromkeys([*near[:1], *stacked, *numbers]))[:_MOST_AT_AN_END]
    return labels + ticks


def _in_a_row(one: Rect, other: Rect, upright: bool) -> bool:
    """Of one size, and flush with each other at either edge."""
    edges = (one.x - other.x, one.right - other.right) if upright else (one.y - other.y,)
    return bool(
        abs(one.height - other.height) <= 2 + one.height // 8 and min(np.abs(edges)) <= 2 + one.height // 6
    )
