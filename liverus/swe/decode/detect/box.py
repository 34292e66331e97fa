"""The box as masks: traced from the colour outwards, or taken from the file's regions or a polygon."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import numpy as np
from PIL import Image, ImageDraw

from liverus.core.errors import LiverusError
from liverus.core.region import Rect
from liverus.io.screens import Screen
from liverus.swe.decode import reasons
from liverus.swe.decode.colour import FAINTEST_COLOUR, Tint, planes
from liverus.swe.decode.detect.outline import (
    DRAWN,
    SAMPLES,
    BoxSide,
    LineEvidence,
    Outline,
    fit_side,
    line_reach,
)
from liverus.swe.decode.detect.panels import Patch
from liverus.swe.decode.detect.twin import Shift
from liverus.swe.decode.filters import framed, grow, sample_indices, solid

Point = tuple[float, float]
_T = TypeVar("_T")
_STEEPEST = 0.85  # A side's slope: 40 degrees from the vertical.
_BENDS = np.array([1, 0, 0.9, 1.1, 0.8, 1.25, 0.65, 1.5, 0.5])  # 1 is at right angles to both sides.
_NEAR = 6  # Pixels between the colour and the line of a full box.
_TOUCHED, _FOLLOWED, _HUGGED = 0.1, 0.8, 0.95  # Shares of a side that colour reaches.
_CRISP = (0.7, 0.85)  # The least crispness of a true side that colour reaches in part, and mostly.
_SMOOTHEST = 8.0  # Levels of SD. On smoother tissue JPEG's ringing would pass for lines.
_MARGIN = 12  # Pixels of tissue kept around the box.
_SMALLEST_BOX = 20  # Pixels. A narrower one holds no ROI.


def find_outline(rgb: np.ndarray, patch: Rect, areas: np.ndarray, twin: Shift | None, reach: int) -> Outline:
    """`areas` is the colour in `patch`, and `reach` is as `line_reach`."""
    colour = Rect.around(areas).shifted(patch.x, patch.y)
    dx, dy = (round(twin[0]), round(twin[1])) if twin else (0, 0)
    across, down = _speckle(rgb, patch, reach)
    search = _Search(
        LineEvidence(rgb, False, (dy, dx) if twin else None, reach, across),
        LineEvidence(rgb, True, (dx, dy) if twin else None, reach, down),
        framed(areas),
        patch,
    )
    near = search.fit(colour.y, colour.bottom, [_NEAR] * 4)
    # Poor fill leaves the drawn line far from the colour. The twin's own line is farther still.
    far = [max(*patch.shape, max(rgb.shape[:2]) // 4)] * 2
    if twin:
        axis = int(abs(dy) > abs(dx))
        far[axis] = min(far[axis], max((abs((dx, dy)[axis]) - patch.shape[1 - axis]) * 2 // 3, _NEAR))
    # Next to colour, harsh speckle can pass for a line.
    touched = _HUGGED if search.level.harsh or search.upright.harsh else _TOUCHED
    reaches = [
        _NEAR
        if side.drawn and side.contact > touched and not search.overrun(near)[index]
        else far[index // 2]
        for index, side in enumerate(near.sides)
    ]
    while max(reaches) > _NEAR:
        wide = search.fit(colour.y, colour.bottom, reaches)
        ends = wide.corners(patch)[..., 1]
        top, bottom = min(int(ends[:, 0].max()), colour.y), max(int(ends[:, 1].min()), colour.bottom)
        if wide.left.drawn and wide.right.drawn and bottom - top > 1.15 * colour.height:
            wide = search.fit(top, bottom, reaches)
        loose = next((i for i in range(4) if reaches[i] > _NEAR and search.is_loose(wide, i)), None)
        if loose is None:
            near = wide
            break
        reaches[loose] = _NEAR
    # A side that the lines beside it run past is not the box's, and the true one was not found.
    sides = zip(near.sides, search.overrun(near), strict=True)
    return Outline(*(BoxSide(side.curve, False, 0) if past == 2 else side for side, past in sides))


def _speckle(rgb: np.ndarray, patch: Rect, reach: int) -> tuple[float, float]:
    """The SD of differences across and down in the tissue around the patch."""
    area = patch.grown(24).clipped(rgb.shape)
    green = rgb[area.slices][..., 1].copy()
    outside = green > 3
    outside[patch.shifted(-area.x, -area.y).slices] = False
    outside[-reach:] = outside[:, -reach:] = False
    places = sample_indices(outside, 600)
    levels = green.take(places + np.array([[0], [reach], [reach * area.width]])).astype(np.int16)
    steps = np.sort(np.abs(levels[1:] - levels[0]), kind="stable")
    across, down = steps[:, places.size * 68 // 100].tolist() if places.size else (0, 0)
    return max(across, _SMOOTHEST), max(down, _SMOOTHEST)


@dataclass(frozen=True, eq=False)
class _Search:
    upright: LineEvidence
    level: LineEvidence
    areas: np.ndarray
    patch: Rect
    known: dict[tuple[Any, ...], Any] = field(default_factory=dict)

    def fit(self, top: int, bottom: int, reaches: list[int]) -> Outline:
        """The sides between two rows, then the ends between the sides, each within its reach."""
        left = self._once(self._side, top, bottom, -1, reaches[0])
        right = self._once(self._side, top, bottom, 1, reaches[1])
        upper = self._once(self._end, left, right, top, -1, reaches[2])
        return Outline(left, right, upper, self._once(self._end, left, right, bottom, 1, reaches[3]))

    def _once(self, find: Callable[..., _T], *where: Any) -> _T:
        """A wider search for one side leaves the others as they were."""
        if where not in self.known:
            self.known[where] = find(*where)
        return cast(_T, self.known[where])

    def _side(self, top: int, bottom: int, outward: int, reach: int) -> BoxSide:
        rows = _samples(top, bottom - 1)
        count = min(int(_STEEPEST * (bottom - top) / 2), 90)
        slopes = np.linspace(-_STEEPEST, _STEEPEST, 2 * count + 1)
        curves = slopes[np.abs(slopes).argsort(kind="stable"), None] * (1, -rows.sum() / rows.size)
        return fit_side(self.upright, rows, self._edge(rows, outward, True), curves, outward, reach)

    def _end(self, left: BoxSide, right: BoxSide, row: int, outward: int, reach: int) -> BoxSide:
        start = float(left.at(row))
        width = max(float(right.at(row)) - start, 8)
        middle, columns = start + width / 2, _samples(start, start + width)
        tilt, bend = -(left.curve[0] + right.curve[0]) / 2, (left.curve[0] - right.curve[0]) / (2 * width)
        curves = _BENDS[:, None] * np.array([bend, tilt - 2 * bend * middle, (bend * middle - tilt) * middle])
        bonus = None
        if reach > _NEAR:
            # Bright layers of tissue look like a top or bottom too, but only the true one ends the sides.
            beyond = row + outward * np.arange(0, reach, 3)
            shown = self.upright.shown(
                np.array([beyond] * 2), np.array([left.at(beyond), right.at(beyond)])
            ).mean(axis=0)
            bonus = np.repeat(np.cumsum(shown - DRAWN) * 6 / width, 3)
        edge = self._edge(columns, outward, False)
        return fit_side(self.level, columns, edge, curves, outward, reach, bonus, row)

    def _edge(self, along: np.ndarray, outward: int, upright: bool) -> np.ndarray:
        """The outermost coloured pixel in each of these rows or columns."""
        top, left = self.patch.y - 1, self.patch.x - 1  # Of the areas' blank frame.
        areas, start, origin = (self.areas, top, left) if upright else (self.areas.T, left, top)
        lines = areas[np.minimum(np.maximum(along - start, 0), len(areas) - 1)]
        if not lines.any():
            lines[len(lines) // 2] = areas.any(axis=0)
        depths = lines[:, ::-outward].argmax(axis=1)
        return np.where(
            depths, origin + depths if outward < 0 else origin + areas.shape[1] - 1 - depths, np.nan
        )

    def _at_corners(self, outline: Outline, outwards: range) -> list[int]:
        """For each side, how many of its neighbours show a line at these distances outwards from it."""
        corners, counts = np.rint(outline.corners(self.patch)).astype(int), []
        steps = np.array(outwards) * [[-1], [1]]
        for lines, sides, starts in (
            (self.level, outline.sides[2:], corners[..., 0].T),
            (self.upright, outline.sides[:2], corners[..., 1]),
        ):
            along = starts[..., None] + steps
            across = np.array([side.at(places) for side, places in zip(sides, along, strict=True)])
            counts += (lines.shown(along, across).sum(axis=2) / len(outwards) > DRAWN).sum(axis=0).tolist()
        return counts

    def overrun(self, outline: Outline) -> list[int]:
        """For each side, how many of its neighbours run on past it."""
        return self._once(self._at_corners, outline, range(8, 34, 2))

    def is_loose(self, outline: Outline, index: int) -> bool:
        """Whether a line, away from the colour, does not join the others: a ruler or a layer of tissue."""
        side, lines = outline.sides[index], self.upright if index < 2 else self.level
        if not side.drawn or side.contact > _TOUCHED:
            return False
        corners = outline.corners(self.patch)
        along = _samples(*(corners[index, :, 1] if index < 2 else corners[:, index - 2, 0]))
        shown = lines.shown(along, side.at(along)).mean() > DRAWN
        return not shown or self._once(self._at_corners, outline, range(-4, -20, -2))[index] < 2


def _samples(first: float, last: float) -> np.ndarray:
    """Whole numbers between two corners, clear of both."""
    inset = 0.04 * (last - first)
    count = int(min(max(last - first - 2 * inset, 1), SAMPLES - 1))
    return np.rint(first + inset + np.arange(count + 1) * ((last - first - 2 * inset) / count)).astype(int)


@dataclass(frozen=True, eq=False)
class Box:
    """`inside` and `line`, its drawn outline, cover `rect`.

    `certainty` is 1 if the outline is drawn or given; else the share of its worst side that colour reaches.
    """

    rect: Rect
    inside: np.ndarray
    line: np.ndarray
    certainty: float

    @property
    def bounds(self) -> Rect:
        return Rect.around(self.inside).shifted(self.rect.x, self.rect.y)

    def polygon(self) -> list[list[int]]:
        """Points (x, y) along the top and back along the bottom."""
        columns = np.flatnonzero(self.inside.any(axis=0))
        columns = columns[np.linspace(0, columns.size - 1, 32).astype(int)]
        cut = self.inside[:, columns]
        top, bottom = cut.argmax(axis=0), len(cut) - 1 - cut[::-1].argmax(axis=0)
        x, y = np.r_[columns, columns[::-1]] + self.rect.x, np.r_[top, bottom[::-1]] + self.rect.y
        return np.column_stack([x, y]).tolist()


def box_from_polygon(corners: tuple[Point, ...], shape: tuple[int, ...]) -> Box:
    (x, y), (right, bottom) = (
        np.floor([np.min(corners, axis=0), np.max(corners, axis=0)]).astype(int).tolist()
    )
    rect = Rect(x, y, right + 1 - x, bottom + 1 - y).grown(_MARGIN).clipped(shape)
    canvas = Image.new("1", (rect.width, rect.height))
    ImageDraw.Draw(canvas).polygon([(x - rect.x, y - rect.y) for x, y in corners], fill=1)
    inside = np.array(canvas, dtype=np.uint8).reshape(rect.shape) > 0
    if min(Rect.around(inside).shape) < _SMALLEST_BOX // 2:
        raise LiverusError(reasons.BOX_OUTSIDE)
    return Box(rect, inside, np.zeros_like(inside), 1.0)


def find_box(
    screen: Screen, patch: Patch, patches: list[Patch], tint: Tint, twin: Shift | None, slack: int
) -> Box | None:
    """`slack` is how far colour may reach beyond a patch's rectangle. None for a mere speck."""
    rgb = screen.rgb
    outline, reach = _trace(rgb, patch.rect, slack, tint, twin)
    closed = outline and (_is_closed(outline) or _certainty(outline, patch.rect, rgb.shape) > _HUGGED)
    if not closed and (whole := _with_outliers(patch, patches, twin)) is not patch:
        patch, (outline, reach) = whole, _trace(rgb, whole.rect, slack, tint, twin)
    if outline is None:
        return None
    certainty = _certainty(outline, patch.rect, rgb.shape)
    if not outline.drawn and (region := _box_region(screen.regions, patch.rect, slack)):
        outline, certainty = _stretched(outline, region, patch.rect), 1.0
    rect = outline.bounds(patch.rect).grown(_MARGIN).clipped(rgb.shape)
    inside, line = outline.masks(rect, reach / 2 + 0.5)
    if min(Rect.around(inside).shape) < _SMALLEST_BOX:
        return None
    return Box(rect, inside, line, certainty)


def _trace(
    rgb: np.ndarray, colour: Rect, slack: int, tint: Tint, twin: Shift | None
) -> tuple[Outline | None, int]:
    """The outline and its line's reach, which is wider in an enlarged crop than its size suggests."""
    around, reach = colour.grown(slack).clipped(rgb.shape), line_reach(rgb.shape)
    amplitude = tint.colourfulness(planes(rgb, around))
    areas = solid((amplitude > FAINTEST_COLOUR) & (amplitude > 0.4 * grow(amplitude, 2)), 1)
    if min(Rect.around(areas).shape) < 8:
        return None, reach
    outline = find_outline(rgb, around, areas, twin, reach)
    if _certainty(outline, colour, rgb.shape) < _FOLLOWED:
        for wider in (2 * reach, 4 * reach):
            wide = find_outline(rgb, around, areas, twin, wider)
            if sum(side.drawn for side in wide.sides) < 2:
                break
            if _is_closed(wide):
                return wide, wider
    return outline, reach


def _certainty(outline: Outline, colour: Rect, shape: tuple[int, ...]) -> float:
    """The picture's own edge counts as a line: a crop may hold only the inside of the box."""
    x, y = colour.x + colour.width / 2, colour.y + colour.height / 2
    edges = zip(outline.sides, (y, y, x, x), (0, shape[1] - 1, 0, shape[0] - 1), strict=True)
    undrawn = [side for side, middle, edge in edges if not side.drawn and abs(side.at(middle) - edge) > 1.5]
    if sum(side.drawn for side in outline.sides) < 2:
        # With no line to go by, a ragged edge, or a straight one below an arc, is only the signal's end.
        top, bottom = (abs(side.curve[0]) * colour.width**2 / 4 for side in outline.sides[2:])
        ragged = any(side.crispness < _CRISP[side.contact > 0.7] for side in undrawn)
        if ragged or (top > 2 and bottom < top / 4 and outline.bottom in undrawn):
            return 0.0
    return min((side.contact for side in undrawn), default=1.0)


def _is_closed(outline: Outline) -> bool:
    """Drawn all round, or but for one side that colour follows, as along a bright layer of tissue."""
    missing = [side for side in outline.sides if not side.drawn]
    return len(missing) < 2 and all(side.contact > _FOLLOWED for side in missing)


def _with_outliers(patch: Patch, patches: list[Patch], twin: Shift | None) -> Patch:
    """With no line to go by, the islands of colour nearby belong to the box too."""
    for other in patches:
        if other is not patch and patch.is_within(max(patch.rect.shape) * 2 // 3, other):
            joined = patch.joined(other)
            if twin is None or joined.rect.width < abs(twin[0]) or joined.rect.height < abs(twin[1]):
                patch = joined
    return patch


def _box_region(regions: tuple[Rect, ...], colour: Rect, slack: int) -> Rect | None:
    """A region that holds the colour and itself lies in a much larger one, the panel."""
    holding = [region for region in regions if region.grown(slack).intersection(colour) == colour]
    return holding[-1] if len(holding) > 1 and holding[-1].area < 0.6 * holding[0].area else None


def _stretched(outline: Outline, region: Rect, colour: Rect) -> Outline:
    """Move each side that is not drawn out to the region, which is the box's bounding rectangle."""
    rows, columns = np.array([region.y, region.bottom - 1]), np.arange(region.x, region.right)
    limits = region.x - 0.5, region.right - 0.5, region.y - 0.5, region.bottom - 0.5
    bounds = outline.bounds(colour)
    reached = bounds.x, bounds.right - 1, bounds.y, bounds.bottom - 1
    sides = []
    for side, along, limit, edge in zip(
        outline.sides, (rows, rows, columns, columns), limits, reached, strict=True
    ):
        if not side.drawn and abs(limit - edge) > 3:
            curve = side.curve * (side.contact > 0.3)
            across = np.polyval(curve, along)
            curve[-1] += limit - (across.min() if limit < edge else across.max())
            side = BoxSide(curve, False, side.contact)
        sides.append(side)
    return Outline(*sides)
