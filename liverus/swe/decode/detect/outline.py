"""The box's outline: two straight sides, with a top and bottom that are straight or arcs.

Here `along` runs with the side and `across` over it: (y, x) for left and right, (x, y) for top and bottom.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from liverus.core.region import Rect

SAMPLES = 40  # Places along a side at which it is looked for.
DRAWN = 0.45  # The share of a side along which a line must show.
_DOTS = np.array([-2, -1, 0, 2])  # Looking at these neighbours closes the gaps of a dotted line.
_COLOUR_NOISE = 12.0  # Levels of colour that JPEG leaves on grey.
_HARSH_SPECKLE = 28  # Levels of SD, from which single grains outshine their neighbours as a line does.
_SNUG = 0.75  # The share of the colour's edge that lies on one curve.
_OVERLAP = 3  # Pixels by which colour may spill over a line's middle.


@dataclass(frozen=True, eq=False)
class BoxSide:
    """`curve` is the polynomial from along to across. `contact` is the share of it that colour reaches.

    `crispness` is the share of the colour's edge near an undrawn side that lies right on it.
    """

    curve: np.ndarray
    drawn: bool
    contact: float
    crispness: float = 0.0

    def at(self, along: np.ndarray | float) -> np.ndarray:
        *bend, slope, level = self.curve.tolist()
        return np.asarray((bend[0] * along + slope if bend else slope) * along + level)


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

    @cached_property
    def _offsets(self) -> tuple[np.ndarray, np.ndarray]:
        """In bytes: of each row from -1 on, and of each column."""
        down, right = self.rgb.strides[1::-1] if self.turned else self.rgb.strides[:2]
        rows = np.arange(-down, (self.shape[0] + 1) * down, down)
        rows[0] = rows[-1] = -self.rgb.size  # No line goes on beyond the picture: all is its first pixel.
        return rows, np.arange(0, self.shape[1] * right, right)

    def strength(self, along: np.ndarray, starts: np.ndarray, count: int) -> np.ndarray:
        """(count, along): by how many levels the pixels from `starts` on outshine both their neighbours."""
        near, far = self.reach, self.reach + 2
        down, right = np.array([(0, 0), self.twin] if self.twin else [(0, 0)]).T[:, :, None, None, None]
        rows, columns = down + _DOTS[:, None, None] + along, right + np.arange(-far, count + far)[:, None]
        to_row, to_column = self._offsets
        flat = to_row.take(rows + 1, mode="clip") + to_column.take(columns + starts, mode="clip")
        colour = np.array([self.rgb.ravel()[channel:].take(flat, mode="clip") for channel in range(3)])
        # JPEG leaves a coloured line wider and little brighter than tissue, but speckle has no colour.
        vivid = colour.max(axis=0) - colour.min(axis=0)

        def ridge(values: np.ndarray, by: int) -> np.ndarray:
            views = values.reshape(-1, count + 2 * far, along.size)
            higher = np.maximum(views[:, far - by : far - by + count], views[:, far + by : far + by + count])
            return (np.maximum(views[:, far:-far], higher) - higher).max(axis=0)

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
        strength = self.strength(along.ravel(), np.rint(across).astype(int).ravel() - 1, 3).max(axis=0)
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
    powers = np.array([along * along, along, along**0][-curves.shape[1] :], float)
    shapes, known = curves @ powers, np.count_nonzero(~np.isnan(edge))
    heights = np.sort(outward * (edge - shapes))[:, :known]  # NaN sorts last.
    enclosing = heights[:, -1 - known // 12]
    touching = (np.abs(heights - (enclosing - 0.5)[:, None]) <= 1.25).sum(axis=1)
    snuggest = int((touching - 0.01 * (enclosing - heights.sum(axis=1) / known)).argmax())
    snug, height = curves[snuggest], float(enclosing[snuggest])
    innermost = (outward * (height - _OVERLAP) + shapes[snuggest]).tolist()
    if touching[snuggest] / known > _SNUG:  # The line then runs nearly as the colour's edge does.
        apart = (shapes - shapes[snuggest]).T.copy()
        alike = apart.max(axis=0) - apart.min(axis=0) < 8
        curves, shapes, enclosing = curves[alike], shapes[alike], enclosing[alike]

    base, bins = np.rint(enclosing) - _OVERLAP, reach + _OVERLAP + 1
    first = int(min(innermost) + min(outward * (bins - 1), 0)) - 6
    last = first + int(max(innermost) - min(innermost)) + bins + 13
    # Only the pixels that some curve can reach are looked at, which on a slanting side are few.
    starts = shapes + (base if outward > 0 else -base - bins)[:, None]
    low = np.maximum(starts.min(axis=0).astype(int) - 5, first)
    count = min(int((starts - low).max()) + bins + 6, last - first)
    low = np.minimum(low, last - count)
    strength, across = lines.strength(along, low, count), np.arange(count)[:, None] + low
    clarity = lines.clarity(strength)
    clarity[1:] = np.maximum(clarity[1:], clarity[:-1])
    lit = clarity > 0
    places, steps = np.divmod(lit.T.ravel().nonzero()[0], count)
    # Each lit pixel votes for one shift of each curve. The first and last cells catch what is out of reach.
    shifts = outward * (across[steps, places] - 0.5 - shapes.take(places, axis=1)) - (base - 1.5)[:, None]
    cells = shifts.clip(0, bins + 1).astype(int) + (bins + 2) * np.arange(len(curves))[:, None]
    weights = clarity[None, steps, places].repeat(len(curves), axis=0)
    votes = np.bincount(cells.ravel(), weights.ravel(), (bins + 2) * len(curves))
    support = votes.reshape(len(curves), -1)[:, 1:-1] / along.size
    if support.max() > DRAWN:
        score = support - 0.1 * np.arange(bins) / max(bins, 100)
        if bonus is not None:
            score += bonus.take((base[:, None] + np.arange(bins) - outward * origin).astype(int), mode="clip")
        best, shift = divmod(int(np.where(support > DRAWN, score, -np.inf).argmax()), bins)
        curve = _shifted(curves[best], outward * (base[best] + shift))
        lit[1:] |= lit[:-1]
        lit[:-1] |= lit[1:]
        weights = (strength * (lit & (np.abs(across - curve @ powers) <= 2))) ** 2
        with np.errstate(invalid="ignore"):
            curve = _refined(curve, powers, (weights * across).sum(axis=0) / weights.sum(axis=0))
        touched = np.count_nonzero(outward * (curve @ powers - edge) < 2 + 2 * lines.reach)
        return BoxSide(curve, True, int(touched) / along.size)
    curve = _shifted(_refined(_shifted(snug, outward * height), powers, edge), outward * 0.5)
    inset = outward * (curve @ powers - edge)
    # A true side cuts the colour off, so its edge piles up there. Lost signal ends here and there.
    near = np.sort(inset[inset < 3])
    off = np.abs(inset - (near[near.size // 2] if near.size else 0)) / (lines.reach / 2)
    on, beside = np.count_nonzero(off < 1.1), np.count_nonzero((off > 1.5) & (off < 6))
    return BoxSide(curve, False, float(np.mean(inset < 2)), crispness=int(on) / max(int(on + beside), 1))


def _shifted(curve: np.ndarray, shift: float) -> np.ndarray:
    moved = curve.copy()
    moved[-1] += shift
    return moved


def _refined(curve: np.ndarray, powers: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Least squares on the points near `curve @ powers`; only its place, unless they span most of it."""
    along, fitted = powers[-2], b""
    for tolerance in (1.8, 1.0):
        misses = across - curve @ powers
        near = np.abs(misses) <= tolerance
        if near.tobytes() == fitted:
            break
        on, fitted = along[near], near.tobytes()
        if on.size > max(0.4 * along.size, 5) and on[-1] - on[0] > 0.7 * (along[-1] - along[0]):
            design = powers.compress(near, axis=1)
            curve = curve + lapack.dgesv(design @ design.T, design @ misses[near])[2]
        elif on.size:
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
