"""What is burnt into the box: text, callipers, lines, and the operator's circles."""

import numpy as np

from liverus.core.region import Rect
from liverus.swe.decode.detect.box import Box
from liverus.swe.decode.filters import grow, quantile, shrink, without_thin
from liverus.swe.decode.pieces import Pieces
from liverus.swe.shapes import Circle

_CLEAR_LINE = 60  # Levels. Speckle under an overlay, and fringes between two colours, stay below.
_FAINTEST_LINE = 24  # Levels, of a dotted circle after JPEG.
_DARKEST_WHITE = 110  # Levels, of thin white print after rescaling.
_SMALLEST_RADIUS = 7.0  # Pixels. Below this it is a letter.
_TRIALS = 1500  # Enough to hit three points of a circle that holds a fifth of the line pixels.
_FEWEST_POINTS = 12  # Of a circle.
_MOST_CIRCLES = 6  # Bounds the work.


def _line_strength(colour: np.ndarray, reach: int) -> np.ndarray:
    """By how many levels each pixel outshines its two neighbours, in some channel and direction.

    Neighbours that differ count against it: the fringe between blue and red is green, but no line.
    """
    strength = np.zeros(colour.shape[1:], np.int16)
    for axis in (1, 2):
        turned, target = colour.swapaxes(1, axis), strength.swapaxes(0, axis - 1)[reach:-reach]
        before, after = turned[:, : -2 * reach], turned[:, 2 * reach :]
        higher = np.maximum(before, after)
        ridge = (np.maximum(turned[:, reach:-reach], higher) - higher).max(axis=0)
        unlike = (higher - np.minimum(before, after)).max(axis=0)
        np.maximum(target, ridge.astype(np.int16) - (unlike >> 1), out=target)
    return strength


def _find_marks(
    colour: np.ndarray, ridges: np.ndarray, strength: np.ndarray, plain: np.ndarray, reach: int
) -> np.ndarray:
    """Thin things that are whiter than the tissue in `plain` ever gets, or are clear lines of any colour."""
    whiteness = colour.min(axis=0)
    tissue = whiteness[::2, ::2][plain[::2, ::2]].astype(np.int16)
    middle, high = (int(quantile(tissue, share)) for share in (0.5, 0.85)) if tissue.size else (0, 0)
    bare = max(middle + 4.5 * (high - middle), _DARKEST_WHITE)
    # The overlay dims bright speckle, but holes do not.
    dimmed = min(max(middle + 3.5 * (high - middle), _DARKEST_WHITE), 200)
    bright = (whiteness > int(min(bare, 255))) | ((whiteness > int(dimmed)) & ~without_thin(plain, reach))
    white = bright & (ridges > _CLEAR_LINE)
    # In a hole the speckle is not dimmed, and can pass for a line; it is grey, though, and darker.
    tinted = colour.max(axis=0) - whiteness > 30
    lines = (strength > _CLEAR_LINE) & (tinted | bright)
    return grow(white | _without_specks(lines, 4 * reach), 1)


def _without_specks(lines: np.ndarray, shortest: int) -> np.ndarray:
    """A coloured speck is the map's own noise."""
    pieces = Pieces(lines)
    left, top, right, bottom = pieces.bounds.T
    return pieces.painted(np.maximum(right - left, bottom - top) >= shortest)


# A fixed draw, so that a screen always gives the same circles.
_PICKS = np.random.default_rng(0).random((3, _TRIALS))
# Points come row by row. Every other trial takes them from a band of rows, which favours small circles.
_PICKS[1:, ::2] = (_PICKS[0, ::2] + 0.3 * _PICKS[1:, ::2]) % 1
_COARSE_TURN = np.exp(2j * np.pi * np.arange(16) / 16).astype(np.complex64)


def _find_circles(strength: np.ndarray, inside: np.ndarray, rect: Rect) -> list[Circle]:
    """Try circles through three line pixels each, and keep those that line pixels follow all the way round.

    `strength` (see `_line_strength`) and `inside`, the filled part of the box, cover `rect`.
    """
    sample = strength[::2, ::2][inside[::2, ::2]]
    if not sample.size:
        return []
    faintest = max(_FAINTEST_LINE, 2.5 * float(quantile(sample.astype(np.int16), 0.8)))
    # JPEG rings around a bright line, and the ringing hides it at the lower threshold.
    return _circles_of(inside & (strength > faintest), inside, rect) or _circles_of(
        inside & (strength > 2 * faintest), inside, rect
    )


def _circles_of(lines: np.ndarray, inside: np.ndarray, rect: Rect) -> list[Circle]:
    circles: list[Circle] = []
    left = lines.copy()
    while len(circles) < _MOST_CIRCLES:
        rows, columns = np.divmod(np.flatnonzero(left), left.shape[1])
        points = (columns + 1j * rows).astype(np.complex64)
        if points.size < _FEWEST_POINTS:
            break
        near = grow(left, 1)
        # Most circles are the only line in their box, and the first few trials find them.
        found = _best_circle(points, _PICKS[:, :60], lines, near, inside, 1) or _best_circle(
            points, _PICKS, lines, near, inside, 6
        )
        if found is None:
            break
        centre, radius = found
        on = np.abs(np.abs(points - centre) - radius) < 3
        left[rows[on], columns[on]] = False
        circles.append(
            Circle(round(rect.x + centre.real, 2), round(rect.y + centre.imag, 2), round(radius, 2))
        )
    largest = max((circle.radius for circle in circles), default=0)
    # Beside a large circle, a tiny one is its handle or its label.
    return [circle for circle in circles if circle.radius > min(0.35 * largest, 2 * _SMALLEST_RADIUS)]


def _at(mask: np.ndarray, points: np.ndarray) -> np.ndarray:
    places = (points.imag + 0.5).astype(np.intp), (points.real + 0.5).astype(np.intp)
    return mask.take(np.ravel_multi_index(places, mask.shape, "clip"))


def _best_circle(
    points: np.ndarray,
    picks: np.ndarray,
    lines: np.ndarray,
    near_lines: np.ndarray,
    inside: np.ndarray,
    tried: int,
) -> tuple[complex, float] | None:
    first, second, third = points[(picks * points.size).astype(int)]
    b, c = second - first, third - first
    twice_area = (b.conj() * c).imag
    twice_area[twice_area == 0] = 1e-3
    to_centre = 1j * (b * np.abs(c) ** 2 - c * np.abs(b) ** 2) / (2 * twice_area)
    radii = np.abs(to_centre)
    likely = (radii >= _SMALLEST_RADIUS) & (radii < 0.6 * min(lines.shape))
    centres, radii = (first + to_centre)[likely], radii[likely]
    hits = _at(near_lines, centres[:, None] + radii[:, None] * _COARSE_TURN).sum(axis=1)
    for index in np.argsort(-hits, kind="stable")[:tried]:
        if hits[index] < _COARSE_TURN.size // 2:
            break
        centre, radius = complex(centres[index]), float(radii[index])
        for tolerance in (3.0, 2.0, 2.0):
            centre, radius = _fitted(points[np.abs(np.abs(points - centre) - radius) < tolerance], centre)
        if radius >= _SMALLEST_RADIUS and _goes_round(centre, radius, lines, inside):
            return centre, radius
    return None


def _fitted(points: np.ndarray, near: complex) -> tuple[complex, float]:
    """Kasa's linear least-squares circle."""
    if points.size < 8:
        return near, 0.0
    offsets = (points - near).astype(complex)
    middle = complex(offsets.sum()) / points.size
    offsets -= middle
    squares = offsets * offsets.conj()
    # About their middle, spread * centre + stretch * conj(centre) = skew. Points in a line have no solution.
    spread, stretch, skew = map(complex, (squares.sum(), offsets @ offsets, offsets @ squares))
    centre = (spread * skew - stretch * skew.conjugate()) / max(abs(spread) ** 2 - abs(stretch) ** 2, 1e-6)
    return near + middle + centre, (abs(centre) ** 2 + spread.real / points.size) ** 0.5


def _goes_round(centre: complex, radius: float, lines: np.ndarray, inside: np.ndarray) -> bool:
    """Line pixels lie in most arcs, each long enough to hold a dot, and in few of the arcs beside them."""
    arcs = int(min(max(2 * np.pi * radius / 8, 10), 36))
    steps = int(2 * np.pi * radius / arcs) + 1
    turn = np.exp(2j * np.pi * np.arange(arcs * steps) / (arcs * steps)).reshape(arcs, steps)
    seen = _at(inside, centre + radius * turn).all(axis=1)
    if 2 * np.count_nonzero(seen) < arcs:
        return False

    radii = radius + np.array([[0], [-4], [4]]) + (-0.5, 0.5)
    hits = _at(lines, centre + radii[..., None, None] * turn[seen]).max(axis=1)
    on, within, beyond = (np.count_nonzero(ring) / ring.size for ring in hits)
    clutter = max(within, beyond)
    # Noisy colour is full of specks, through which some small circle can always be drawn.
    small = radius < 2 * _SMALLEST_RADIUS
    if on > 0.8:
        return bool(clutter < (0.15 if small else 0.35))
    if small:
        return False
    empty = ~hits[0].any(axis=1)
    dotted = empty.mean() <= (0.15 if arcs >= 16 else 0) and on > max(0.2, 8 * clutter)
    # Long dashes leave whole arcs empty, but never three in a row.
    gapped = (empty & np.roll(empty, 1) & np.roll(empty, 2)).any()
    return bool(dotted or (arcs >= 16 and not gapped and on > max(0.4, 5 * clutter)))


def find_annotations(
    colour: np.ndarray, coloured: np.ndarray, box: Box, reach: int, given: Circle | None
) -> tuple[np.ndarray, list[Circle]]:
    """All that is burnt into the box, and the circles among it, from the middle outwards."""
    strength = _line_strength(colour, reach)
    # Speckle in holes is not dimmed, and would drown a dashed circle.
    filled = shrink(box.inside & ~box.line, 1) & ~without_thin(~coloured, reach + 2)
    whiteness = colour.min(axis=0)
    ridges = whiteness - without_thin(whiteness, reach + 1)
    circles = _find_circles(strength, filled, box.rect)
    if not circles and np.count_nonzero((ridges > _FAINTEST_LINE) & filled) > _FEWEST_POINTS:
        # Rescaling spreads white dashes too wide to pass for lines, but they still stand out in the darkest
        # channel. So does jet's pale green, which is no brighter than its neighbours, though.
        total = colour.sum(axis=0, dtype=np.int16)
        circles = _find_circles(np.minimum(ridges, total - without_thin(total, reach + 1)), filled, box.rect)
    # JPEG rings around a small round hole.
    circles = [
        c for c in circles if c.radius > 2 * _SMALLEST_RADIUS or coloured[c.mask(box.rect)].mean() > 0.6
    ]
    middle = complex(box.rect.x + box.rect.width / 2, box.rect.y + box.rect.height / 2)
    circles.sort(key=lambda circle: abs(complex(circle.x, circle.y) - middle))
    annotations = box.line | _find_marks(colour, ridges, strength, ~coloured & ~box.line, reach)
    for circle in circles:
        annotations |= circle.ring(box.rect, reach / 2 + 1)
    return annotations & box.inside, [given] if given else circles
