"""Print in the elastography box itself: the numbers of circles, a table that overlaps it, or a typed name."""

import numpy as np

from liverus.core.region import Rect
from liverus.swe.decode import Decoded
from liverus.swe.decode.detect.outline import line_reach
from liverus.swe.decode.filters import framed, grow, shrink
from liverus.swe.printed.words import Word, words_in

LEAST_PRINT_PIXELS = 25  # Burnt into a box, beside its outline and circles.
SHORTEST_NAME = 2.0  # Heights of the print. A circle's number is shorter.
LEAST_INK = 0.35  # Of a word's place. Pieces of lines that pass for a word have less.
LEAST_OWN_INK = 0.35  # The share of a word's ink that lies off the outline and the circles.


def print_in_box(rgb: np.ndarray, decoded: Decoded) -> tuple[list[Word], list[Rect]]:
    """The words in and at the box, and the places in it of those that may be names. Most boxes hold none."""
    rect = decoded.rect
    inner = shrink(framed(decoded.box), line_reach(rgb.shape) + 2)[1:-1, 1:-1]
    rows, columns = np.divmod(np.flatnonzero(decoded.annotations & inner), rect.width)
    marks = _off_circles(columns + rect.x + 1j * (rows + rect.y), decoded, 4)
    if marks.size < LEAST_PRINT_PIXELS:
        return [], []
    block = rect.grown(len(rgb) // 10).clipped(rgb.shape)
    hidden = np.zeros(block.shape, bool)
    hidden[rect.shifted(-block.x, -block.y).slices] = decoded.box & ~grow(decoded.annotations, 1)
    for circle in decoded.circles:
        hidden |= circle.ring(block, 1.5)
    words = [w for w in words_in(rgb, block, hidden) if w.rect.grown(w.height).intersection(rect).area]
    names = []
    for word in words:
        (x, y), part = word.centre, word.rect.intersection(rect)
        inked = (abs(marks.real - x) < word.rect.width / 2) & (abs(marks.imag - y) < word.height / 2)
        if word.rect.width >= SHORTEST_NAME * word.height and inked.sum() > LEAST_INK * part.area:
            names.append(word.rect.grown(3).intersection(rect).shifted(-rect.x, -rect.y))
    outline = grow(decoded.box, 2) & ~inner
    return [word for word in words if not _is_drawing(word, outline, decoded)], names


def _off_circles(points: np.ndarray, decoded: Decoded, reach: float) -> np.ndarray:
    for circle in decoded.circles:
        points = points[np.abs(np.abs(points - complex(circle.x, circle.y)) - circle.radius) > reach]
    return points


def _is_drawing(word: Word, outline: np.ndarray, decoded: Decoded) -> bool:
    """Pieces of the outline and of circles can line up like glyphs, and be read as a number."""
    rect, (rows, columns) = decoded.rect, np.nonzero(word.strokes > word.strokes.max() / 2)
    x, y = columns + word.rect.x - 1, rows + word.rect.y - 1
    on = outline[(y - rect.y).clip(0, rect.height - 1), (x - rect.x).clip(0, rect.width - 1)]
    return _off_circles((x + 1j * y)[~on], decoded, 2.5).size < LEAST_OWN_INK * rows.size
