"""Where bright print stands on a screen. Each distinct piece is looked at, and recognised, once."""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from liverus.core.region import Rect
from liverus.swe.decode.filters import framed, grow, quantile, sweep, without_thin
from liverus.swe.decode.pieces import Pieces
from liverus.swe.printed import ocr

NUMBER = r"(?:0|[1-9]\d{0,3})(?:[.,]\d{1,3})?"
# Green stands for brightness: white, yellow, green, cyan and orange print all have it.
GREEN = 1
CELL = 8  # Pixels, so that a cell of a mask is one 64-bit number.
SHARP_EDGE = 52  # Levels across a stroke's side. Speckle is wider than it is high, and seldom has them.
FAINTEST_PRINT = 72  # Levels above its background.
SMALLEST_GLYPH = 5  # Pixels of height.
MOST_CLUTTER = 0.08  # Of a word's brightness, just above or below it. Speckle has more.
GLYPH_EDGE = 0.5  # Of a word's brightness, in most of its rows. A streak of tissue is not worth recognising.
SAME_STROKES = 0.25  # Of a word's brightness. Compression changes a pixel less, and another digit more.
FAINTEST_STROKE = 0.33  # Of a word's brightness: a thin stroke that falls between two pixels.
THINNEST_GLYPHS = 0.3  # The share of ink in glyphs that touch. A drawn line has less.
LARGEST_REMEMBERED = 200_000  # Pixels. A larger block holds tissue, and never comes again.
LEAST_SURE = 0.5  # The model's probability of a word's least sure character.


@dataclass(frozen=True, eq=False)
class Word:
    """Glyphs on one line, up to a wide space. `strokes` is their brightness over the background."""

    rect: Rect
    strokes: np.ndarray

    @cached_property
    def reading(self) -> tuple[str, float]:
        """The text, and how sure it is from 0 to 1."""
        levels = self.strokes.astype(np.int16)
        apart = max(self.height // 8, 2)
        edges = np.abs(levels[1:-1, apart:] - levels[1:-1, :-apart]).max(axis=1, initial=0)
        if quantile(edges, 0.25) < GLYPH_EDGE * levels.max():
            return "", 0.0
        seen = _seen(levels.shape)
        for earlier, reading in seen:
            if np.abs(earlier - levels).max() < SAME_STROKES * levels.max():
                return reading
        seen.appendleft((levels, ocr.recognise(self.strokes)))
        return seen[0][1]

    @property
    def text(self) -> str:
        """Empty where the recogniser is unsure."""
        text, sure = self.reading
        return text if sure >= LEAST_SURE else ""

    @cached_property
    def compact(self) -> str:
        """In lower case, without spaces and without a tick mark that was read as a dash."""
        text = re.sub(r"\s", "", self.text).strip("-_").lower()
        return "0" if text == "o" else text

    @property
    def height(self) -> int:
        return self.rect.height

    @cached_property
    def centre(self) -> tuple[float, float]:
        return self.rect.x + (self.rect.width - 1) / 2, self.rect.y + (self.rect.height - 1) / 2


@lru_cache(maxsize=512)
def _seen(shape: tuple[int, ...]) -> deque[tuple[np.ndarray, tuple[str, float]]]:
    return deque(maxlen=24)


def to_number(text: str) -> float:
    return float(text.replace(",", "."))


def find_words(rgb: np.ndarray, ignored: Iterable[Rect] = ()) -> list[Word]:
    """All words but those in the `ignored` places, whose pixels change with every screen."""
    words = {word.rect: word for block in _blocks(rgb, ignored) for word in words_in(rgb, block)}
    return list(words.values())


def words_in(rgb: np.ndarray, block: Rect, hidden: np.ndarray | None = None) -> tuple[Word, ...]:
    """The words that lie wholly in `block`.

    `hidden` marks pixels of the block that are known to be no print.
    """
    block = block.clipped(rgb.shape)
    green = rgb[block.slices][..., GREEN]
    if hidden is None and block.area <= LARGEST_REMEMBERED:
        return _remembered(green.tobytes(), block, rgb.shape[:2])
    return _words(green, block, rgb.shape[:2], hidden)


@lru_cache(maxsize=128)
def _remembered(green: bytes, block: Rect, screen: tuple[int, int]) -> tuple[Word, ...]:
    return _words(np.frombuffer(green, np.uint8).reshape(block.shape), block, screen)


def _blocks(rgb: np.ndarray, ignored: Iterable[Rect]) -> list[Rect]:
    """Where a sample of the rows has upright strokes: a sharp rise and a fall, in three rows running."""
    stride, step = max(2, round(len(rgb) / 400)), max(2, round(len(rgb) / 600))
    width = (rgb.shape[1] - step) // CELL * CELL
    if width <= 0 or len(rgb) < 4 * stride:
        return []
    halves = (np.ascontiguousarray(rgb[::stride, :, GREEN]) >> 1).view(np.int8)
    change = halves[:, step : step + width] - halves[:, :width]
    rises, falls = (
        (mask.view(np.uint64) != 0) for mask in (change > SHARP_EDGE // 2, change < -SHARP_EDGE // 2)
    )
    both = sweep(rises, 1, 1, np.maximum) & sweep(falls, 1, 1, np.maximum)
    strokes = np.zeros((len(both) + 1, both.shape[1]), bool)
    strokes[1:-2] = both[:-2] & both[1:-1] & both[2:]
    for rect in ignored:
        top, left = max(rect.y // stride, 0), max(rect.x // CELL, 0)
        strokes[top : max(rect.bottom // stride + 1, 0), left : max(rect.right // CELL + 1, 0)] = False
    blocks = Pieces(sweep(sweep(strokes, 4, 0, np.maximum)[::2], step, 1, np.maximum), diagonal=False)
    tall = 2 * stride
    return [
        Rect(x * CELL, y * tall, (right - x + 1) * CELL, (bottom - y) * tall).grown(tall)
        for x, y, right, bottom in blocks.bounds.tolist()
    ]


def _words(
    green: np.ndarray, block: Rect, screen: tuple[int, int], hidden: np.ndarray | None = None
) -> tuple[Word, ...]:
    reach, tallest = max(4, round(screen[0] / 160)), max(screen[0] // 20, 30)
    # Framed in its background, so that a stroke at the picture's edge is thin too.
    sample = np.sort(green[::5, ::5], axis=None, kind="stable")
    levels = framed(green, sample[len(sample) // 3] if sample.size else 0)
    ridges = (levels - without_thin(levels, reach))[1:-1, 1:-1]
    if hidden is not None:
        ridges[hidden] = 0
    # From further along the line, so that a dim frame does not join the word beside it.
    peaks = sweep(sweep(ridges, reach, 0, np.maximum), 5 * reach // 2, 1, np.maximum)
    strokes = (ridges > peaks >> 1) & (peaks >= FAINTEST_PRINT)
    marks = Pieces(strokes).bounds.tolist()
    if any(right - x > 2 * tallest or bottom - y > tallest for x, y, right, bottom in marks):
        rules = grow(_runs(strokes, tallest, 0) | _runs(strokes, 2 * tallest, 1), 1)
        ridges[rules] = 0
        marks = Pieces(strokes & ~rules).bounds.tolist()
    words = []
    # A mark that the block cuts is part of something else, unless the picture ends there too.
    left, top = int(block.x > 0), int(block.y > 0)
    width, height = block.width - (block.right < screen[1]), block.height - (block.bottom < screen[0])
    whole = [
        m
        for m in marks
        if m[0] >= left and m[2] <= width and top <= m[1] and m[3] <= min(height, m[1] + tallest)
    ]
    lines: list[Rect] = []
    for line in sorted(_lines([m for m in whole if not _runs_on(ridges, *m)]), key=lambda line: -line.area):
        level = (other for other in lines if line.y - other.height < other.y < line.y + line.height)
        if _stands_clear(ridges, line) and not any(2 * line.intersection(o).area > line.area for o in level):
            word = _whole_word(ridges, line)
            lines.append(word if word == line or _stands_clear(ridges, word) else line)
    for line in lines:
        rect, room = line.shifted(block.x, block.y), 2 * line.height // 3
        margin = Rect(rect.x - room, rect.y, rect.width + 2 * room, rect.height).clipped(screen)
        if line.width > 2 and margin.intersection(block) == margin:
            words.append(Word(rect, ridges[line.grown(1).clipped(block.shape).slices].copy()))
    return tuple(words)


def _runs(strokes: np.ndarray, length: int, axis: int) -> np.ndarray:
    """The straight lines of a table's frame or of a box, which may touch the print."""
    middles = sweep(framed(strokes), length // 2, axis, np.minimum)
    return sweep(middles, length // 2, axis, np.maximum)[1:-1, 1:-1]


def _runs_on(ridges: np.ndarray, x: int, y: int, right: int, bottom: int) -> bool:
    """Whether an upright stroke is only the brightest part of a dim line."""
    if 4 * (right - x) > bottom - y or bottom - y < SMALLEST_GLYPH:
        return False
    levels = ridges[max(y - 3, 0) : bottom + 3, x:right].max(axis=1).tolist()
    above, below = min(levels[:3]) * (y > 2), min(levels[-3:]) * (bottom + 2 < len(ridges))
    return bool(2 * max(above, below) > max(levels))


def _lines(marks: list[tuple[int, int, int, int]]) -> list[Rect]:
    """Glyphs of like height on the same rows."""
    lines: list[list[int]] = []
    open_lines: list[list[int]] = []
    for x, y, right, bottom in sorted(marks):
        if bottom - y < SMALLEST_GLYPH or right - x > 8 * (bottom - y):
            continue
        open_lines = [line for line in open_lines if x - line[2] <= line[3] - line[1]]
        for line in open_lines:
            if 2 * (min(line[3], bottom) - max(line[1], y)) > max(line[3] - line[1], bottom - y):
                line[1:] = min(line[1], y), max(line[2], right), max(line[3], bottom)
                break
        else:
            lines.append([x, y, right, bottom])
            open_lines.append(lines[-1])
    return [Rect(x, y, right - x, bottom - y) for x, y, right, bottom in lines if bottom - y > SMALLEST_GLYPH]


def _whole_word(ridges: np.ndarray, line: Rect) -> Rect:
    """With the points, signs and faint glyphs beside it: 14.5 without its 1 would still be a number."""
    faintest = FAINTEST_STROKE * ridges[line.slices].max()
    ink = ridges[line.y : line.bottom] > faintest
    # What runs on above and below is a frame or a bar.
    ink &= (ridges[max(line.y - 2, 0)] <= faintest / 2) | (
        ridges[min(line.bottom + 1, len(ridges) - 1)] <= faintest / 2
    )
    used = np.zeros(ink.shape[1] + 2, bool)
    used[1:-1], used[line.x + 1 : line.right + 1] = ink.any(axis=0), True
    edges = (used[1:] != used[:-1]).nonzero()[0].reshape(-1, 2).tolist()
    own = next(index for index, (start, stop) in enumerate(edges) if start <= line.x < stop)
    left, right = edges[own]
    for side in (edges[:own][::-1], edges[own + 1 :]):
        near = left, right
        for start, stop in side:
            if max(start - near[1], near[0] - stop) > line.height:
                break
            near = min(near[0], start), max(near[1], stop)
            # A tick mark or a point may lie within a word, but ends none.
            piece = ink[:, start:stop]
            if stop - start > line.height and piece.mean() < THINNEST_GLYPHS:
                break
            if 2 * np.count_nonzero(piece.any(axis=1)) >= line.height:
                left, right = min(left, start), max(right, stop)
    return Rect(left, line.y, right - left, line.height)


def _stands_clear(ridges: np.ndarray, line: Rect) -> bool:
    columns = slice(line.x, line.right)
    beside = ridges[max(line.y - 3, 0) : max(line.y - 1, 0), columns], ridges[line.bottom + 1 :][:2, columns]
    clutter = min((rows.sum() / rows.size for rows in beside if rows.size), default=0)
    brightest = int(ridges[line.slices].max())
    return brightest >= FAINTEST_PRINT and clutter < MOST_CLUTTER * brightest
