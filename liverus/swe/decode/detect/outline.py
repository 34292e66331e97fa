"""The box's outline: two straight sides, with a top and bottom that are straight or arcs.

Here `along` runs with the side and `across` over it: (y, x) for left and right, (x, y) for top and bottom.
"""

from dataclasses import dataclass

import numpy as np

from liverus.core.region import Rect
from liverus.swe.decode.filters import sweep

SAMPLES = 40  # Places along a side at which it is looked for.
DRAWN = 0.45  # The share of a side along which a line must show.
_DOTS = np.array([-2, -1, 0, 2])  # Looking at these neighbours closes the gaps of a dotted line.
_COLOUR_NOISE = 12  # Levels of colour that JPEG leaves on grey.
_HARSH_SPECKLE = 28  # Levels of SD, from which single grains outshine their neighbours as a line does.
_SNUG = 0.75  # The share of the colour's edge that lies on one curve.
_OVERLAP = 3  # Pixels by which colour may spill over a line's middle.


def _at(curve: np.ndarray, along: np.ndarray | float) -> np.ndarray:
    """A line or a parabola, without the overhead of `numpy.polyval`."""
    *bend, slope, level = curve.tolist()
    return np.asarray((sum(bend) * along + slope) * along + level)


@dataclass(frozen=True, eq=False)
class BoxSide:
    """`curve` is the polynomial from along to across. `contact` is the share of it that colour reaches.

    `crispness` is the share of the colour's edge near the side that lies right on it.
    """

    curve: np.ndarray
    drawn: bool
    contact: float
    crispness: float = 0.0

    def at(self, along: np.ndarray | float) -> np.ndarray:
        return _at(self.curve, along)


@dataclass(frozen=True, eq=False)
class LineEvidence:
    """Evidence of thin bright lines in a picture and, `twin` (along, across) away from there, its twin.

    The lines run down the picture, which is contiguous, or across it if `turned`.
    `speckle` is the SD, in levels, of the difference between pixels of tissue that are `reach` apart.
    """

    rgb: np.ndarray
    turned: bool
    twin: tuple[int, int] | None
    reach: int
    speckle: float

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rgb.shape[1::-1] if self.turned else self.rgb.shape[:2]

    @property
    def harsh(self) -> bool:
        return self.speckle > _HARSH_SPECKLE

    def strength(self, along: np.ndarray, starts: np.ndarray, count: int) -> np.ndarray:
        """(along, count): by how many levels the pixels from `starts` on outshine both their neighbours."""
        near, far = self.reach, self.reach + 2
        width = count + 2 * far
        down, right = np.array([(0, 0), self.twin] if self.twin else [(0, 0)]).T[:, :, None, None, None]
        rows, columns = (along + _DOTS[:, None])[..., None] + down, starts[:, None] + (np.arange(width) - far)
        steps = self.rgb.strides[1::-1] if self.turned else self.rgb.strides[:2]
        # No line goes on beyond the picture, so rows out there all read its first pixel.
        rows = np.where((rows >= 0) & (rows < self.shape[0]), rows * steps[0], -self.rgb.size)
        flat, levels = rows + (columns + right).clip(0, self.shape[1] - 1) * steps[1], self.rgb.ravel()
        colour = np.array([levels[channel:].take(flat, mode="clip") for channel in range(3)], np.int16)
        # JPEG leaves a coloured line wider and little brighter than tissue, but speckle has no colour.
        vivid = colour.max(axis=0) - colour.min(axis=0)

        def ridge(plane: np.ndarray, by: int) -> np.ndarray:
            # Laid out flat, each neighbour is one contiguous slice. What wraps round lies in the margins.
            line, excess = plane.ravel(), np.zeros_like(plane)
            excess.ravel()[by:-by] = line[by:-by] - np.maximum(line[: -2 * by], line[2 * by :])
            return excess.reshape(-1, along.size, width).max(axis=0)[:, far:-far]

        bright = ridge(colour, near)
        if self.harsh:
            # Single grains then outshine their neighbours as a line does, but a mean along the line does not.
            bright = np.maximum(0.7 * bright, 1.6 * ridge(colour[:, :, :3].mean(axis=2), near))
        return np.maximum(bright, (ridge(vivid, far) - _COLOUR_NOISE) * (self.speckle / 8))

    def clarity(self, strength: np.ndarray) -> np.ndarray:
        """0 for ordinary speckle, rising to 1 for what speckle seldom reaches."""
        return (strength / self.speckle - 1.5).clip(0, 1)

    def shown(self, along: np.ndarray, across: np.ndarray) -> np.ndarray:
        """From 0 to 1 at each place, in an array of any shape: how clearly a line runs through it."""
        strength = self.strength(along.ravel(), np.rint(across).astype(int).ravel() - 1, 3).max(axis=1)
        return self.clarity(strength).reshape(along.shape) * ((along >= 0) & (along < self.shape[0]))


def fit_side(
    lines: LineEvidence,
    along: np.ndarray,
    edge: np.ndarray,
    curves: np.ndarray,
    outward: int,
    reach: int,
    bonus: np.ndarray | None = None,
    origin: float = 0.0,
) -> BoxSide:
    """The best of `curves` (polynomials, one a row), shifted across by up to `reach` beyond the colour.

    `edge` is the outermost coloured pixel at each of `along`, or NaN. `outward` is +1 or -1. `bonus` is added
    to the score of the shifts that lie 0, 1, 2... pixels outward of `origin`.
    """
    shapes = curves @ np.vander(along, curves.shape[1]).T
    known = ~np.isnan(edge)
    heights = np.sort(outward * (edge[known] - shapes[:, known]), axis=1)
    enclosing = heights[:, -1 - heights.shape[1] // 12]
    touching = np.abs(heights - enclosing[:, None] + 0.5) <= 1.25
    snuggest = int((touching.sum(axis=1) - 0.01 * (enclosing - heights.mean(axis=1))).argmax())
    if touching[snuggest].mean() > _SNUG:  # The line then runs nearly as the colour's edge does.
        alike = np.flatnonzero(np.ptp(shapes - shapes[snuggest], axis=1) < 8)
        curves, shapes, enclosing = curves[alike], shapes[alike], enclosing[alike]
        snuggest = int(np.searchsorted(alike, snuggest))

    innermost = outward * (enclosing[snuggest] - _OVERLAP) + shapes[snuggest]
    first = int(min(innermost.min(), (innermost + outward * (reach + _OVERLAP)).min())) - 6
    last = first + int(np.ptp(innermost)) + reach + _OVERLAP + 14
    base, bins = np.rint(enclosing) - _OVERLAP, reach + _OVERLAP + 1
    # Only the pixels that some curve can reach are looked at, which on a slanting side are few.
    starts = shapes + (outward * base[:, None] - bins * (outward < 0))
    low = np.maximum(starts.min(axis=0).astype(int) - 5, first)
    count = min(int((starts.max(axis=0) - low).max()) + bins + 6, last - first)
    low = np.minimum(low, last - count)
    strength = lines.strength(along, low, count)
    clarity = lines.clarity(strength)
    clarity[:, 1:] = np.maximum(clarity[:, 1:], clarity[:, :-1])
    rows, columns = np.divmod(np.flatnonzero(clarity > 0), count)
    across = columns + (low[rows] - 0.5)
    shifts = np.floor(outward * (across - shapes[:, rows]) - (base[:, None] - 0.5)).astype(int)
    cells = shifts.clip(-1, bins) + 1 + (bins + 2) * np.arange(len(curves))[:, None]
    votes = np.bincount(cells.ravel(), np.tile(clarity[rows, columns], len(curves)), (bins + 2) * len(curves))
    support = votes.reshape(len(curves), -1)[:, 1:-1] / along.size
    score = support - 0.1 * np.arange(bins) / max(bins, 100)
    if bonus is not None:
        score += bonus.take((base[:, None] + np.arange(bins) - outward * origin).astype(int), mode="clip")
    best, shift = divmod(int(np.where(support > DRAWN, score, -np.inf).argmax()), bins)

    drawn = bool(support[best, shift] > DRAWN)
    if drawn:
        curve = _shifted(curves[best], outward * (base[best] + shift))
        near = np.abs(np.arange(count) + (low - _at(curve, along))[:, None]) <= 2
        weights = np.where(near & (sweep(clarity, 1, 1, np.maximum) > 0), strength.clip(0), 0.0) ** 2
        with np.errstate(invalid="ignore"):
            curve = _refined(curve, along, low + weights @ np.arange(count) / weights.sum(axis=1))
    else:
        curve = _shifted(curves[snuggest], outward * enclosing[snuggest])
        curve = _shifted(_refined(curve, along, edge), outward * 0.5)
    inset = outward * (_at(curve, along) - edge)
    contact = np.mean(inset < (2 + 2 * lines.reach if drawn else 2))
    # A true side cuts the colour off, so its edge piles up there. Lost signal ends here and there.
    near = np.sort(inset[inset < 3])
    off = np.abs(inset - (near[near.size // 2] if near.size else 0)) / (lines.reach / 2)
    on, beside = np.count_nonzero(off < 1.1), np.count_nonzero((off > 1.5) & (off < 6))
    return BoxSide(curve, drawn, float(contact), crispness=int(on) / max(int(on + beside), 1))


def _shifted(curve: np.ndarray, shift: float) -> np.ndarray:
    moved = curve.copy()
    moved[-1] += shift
    return moved


def _refined(curve: np.ndarray, along: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Least squares on the points near the curve; only its place, unless they span most of it."""
    fitted = b""
    for tolerance in (1.8, 1.0):
        misses = across - _at(curve, along)
        near = np.abs(misses) <= tolerance
        if near.tobytes() == fitted:
            break
        on, fitted = along[near], near.tobytes()
        if on.size > max(0.4 * along.size, 5) and on[-1] - on[0] > 0.7 * (along[-1] - along[0]):
            design = np.vander(on.astype(float), curve.size)
            curve = curve + np.linalg.solve(design.T @ design, design.T @ misses[near])
        elif near.any():
            curve = _shifted(curve, misses[near].mean())
    return curve


@dataclass(frozen=True, eq=False)
class Outline:
    left: BoxSide
    right: BoxSide
    top: BoxSide
    bottom: BoxSide

    @property
    def sides(self) -> tuple[BoxSide, BoxSide, BoxSide, BoxSide]:
        return self.left, self.right, self.top, self.bottom

    @property
    def drawn(self) -> bool:
        return all(side.drawn for side in self.sides)

    def corners(self, around: Rect) -> np.ndarray:
        """[left or right, top or bottom, x or y]."""
        corners = np.empty((2, 2, 2))
        for i, side in enumerate((self.left, self.right)):
            for j, end in enumerate((self.top, self.bottom)):
                (slope, start), (bend, tilt, level) = side.curve.tolist(), end.curve.tolist()
                y = around.y + around.height / 2
                for _ in range(4):
                    x = slope * y + start
                    y = min(max((bend * x + tilt) * x + level, -1e4), 1e5)
                corners[i, j] = slope * y + start, y
        return corners

    def bounds(self, around: Rect) -> Rect:
        corners = self.corners(around)
        top, bottom = (
            end.at(np.linspace(corners[0, j, 0], corners[1, j, 0], 9)) for j, end in enumerate(self.sides[2:])
        )
        x, y = int(corners[..., 0].min()), int(top.min())
        return Rect(x, y, int(corners[..., 0].max()) + 2 - x, int(bottom.max()) + 2 - y)

    def masks(self, rect: Rect, line_reach: float) -> tuple[np.ndarray, np.ndarray]:
        """The inside of the box, and the part of it that the drawn line covers."""
        y, x = np.arange(rect.y, rect.bottom)[:, None], np.arange(rect.x, rect.right)
        insets = np.array([-0.5, line_reach])[:, None, None]
        inside = np.ones((2, *rect.shape), bool)
        for side, along, across in zip(self.sides, (y, y, x, x), (x, -x, y, -y), strict=True):
            inwards = -1 if side in (self.right, self.bottom) else 1
            # Short whole numbers compare several times faster.
            limit = np.floor(inwards * side.at(along) + insets * side.drawn).clip(-(2**15), 2**15 - 1)
            inside &= across.astype(np.int16) > limit.astype(np.int16)
        return inside[0], inside[0] & ~inside[1]


def line_reach(shape: tuple[int, ...]) -> int:
    """More than half the width of the lines that scanners draw on a screen of this size."""
    return max(round(max(shape[:2]) / 520), 2)
