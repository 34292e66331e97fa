"""What a user can correct before a screen is decoded, and what decoding gives."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from liverus.core.errors import UsageError
from liverus.core.region import Rect
from liverus.swe.decode.blend.overlay import LOWEST_OPACITY
from liverus.swe.decode.detect.bar import Bar
from liverus.swe.decode.detect.box import Box, Point
from liverus.swe.decode.palette import Palette
from liverus.swe.decode.scanners import ScannerProfile, SecondPanel
from liverus.swe.legend import Legend
from liverus.swe.shapes import FARTHEST_PIXEL, Circle

NO_TWIN = "none"


@dataclass(frozen=True)
class Corrections:
    """Screen pixels, (x, y). None leaves a thing to detection.

    The colour bar is given as `bar`, or as `bar_ends`: its first and last pixel, in either order. `box` holds
    the corners of a polygon. `twin` is the shift from the box to the same place in the plain B-mode panel,
    or "none". `circle` is the operator's.
    """

    bar: Rect | None = None
    bar_ends: tuple[Point, Point] | None = None
    box: tuple[Point, ...] | None = None
    twin: Point | str | None = None
    opacity: float | None = None
    circle: Circle | None = None

    def __post_init__(self) -> None:
        if self.bar is not None and self.bar_ends is not None:
            raise UsageError("Give the colour bar as a rectangle or by its ends, not both.")
        if self.bar_ends is not None and _count_points(self.bar_ends) != 2:
            raise UsageError("The colour bar's ends must be two points (x, y).")
        if self.box is not None and _count_points(self.box) < 3:
            raise UsageError("The box must be a polygon of at least three points (x, y).")
        if self.twin not in (None, NO_TWIN) and _count_points((self.twin,)) != 1:
            raise UsageError(f'The twin must be a shift (x, y) or "{NO_TWIN}".')
        if self.opacity is not None and not (
            isinstance(self.opacity, int | float) and LOWEST_OPACITY <= self.opacity <= 1
        ):
            raise UsageError(f"The opacity must be a number from {LOWEST_OPACITY} to 1.")

    @property
    def bar_rect(self) -> Rect | None:
        if self.bar_ends is None:
            return self.bar
        (x0, y0), (x1, y1) = self.bar_ends
        if abs(y1 - y0) >= abs(x1 - x0):
            return Rect(round((x0 + x1) / 2) - 1, round(min(y0, y1)), 3, abs(round(y1) - round(y0)) + 1)
        return Rect(round(min(x0, x1)), round((y0 + y1) / 2) - 1, abs(round(x1) - round(x0)) + 1, 3)


def _count_points(value: object) -> int:
    """0 unless `value` is a sequence of points."""
    try:
        points = np.array(value, dtype=float)
    except (TypeError, ValueError):
        return 0
    return len(points) if points.shape[1:] == (2,) and (abs(points) < FARTHEST_PIXEL).all() else 0


@dataclass(frozen=True, eq=False)
class Layout:
    """Where things lie on a screen. `twin` is the shift (x, y) from the box to the second panel.

    `labels` are the lines of print in the legend, whose top left corner lies at `legend_at`.
    """

    bar: Bar | None = None
    legend: Legend | None = None
    twin: tuple[float, float] | None = None
    other_bars: tuple[Rect, ...] = ()
    labels: tuple[Rect, ...] = ()
    legend_at: tuple[int, int] = (0, 0)

    def legend_without(self, words: Iterable[Rect]) -> Legend | None:
        """The legend less the print in these parts of the screen."""
        x, y = self.legend_at
        return self.legend and self.legend.without(word.shifted(-x, -y) for word in words)


@dataclass
class Findings:
    """What has been found so far. A refusal carries it as plain values, in `reason.facts["found"]`."""

    bar: Rect | None = None
    other_bars: tuple[Rect, ...] = ()
    patch: Rect | None = None
    box: Box | None = None
    twin: Point | None = None
    circles: tuple[Circle, ...] = ()

    def facts(self) -> dict[str, Any]:
        def plain(rect: Rect | None) -> list[int] | None:
            return [int(value) for value in vars(rect).values()] if rect else None

        facts = {
            "bar": plain(self.bar),
            "other_bars": [plain(bar) for bar in self.other_bars],
            "box": plain(self.box.bounds if self.box else self.patch),
            "outline": self.box and self.box.polygon(),
            "twin": self.twin and list(self.twin),
            "circles": [list(vars(circle).values()) for circle in self.circles],
        }
        return {name: value for name, value in facts.items() if value}


@dataclass(frozen=True, eq=False)
class Decoded:
    """The arrays are (row, column) and cover `rect` of the screen.

    `position` is 0 at the bar's bottom or left end, 1 at the other, and NaN where there is no valid colour.
    `box` is the inside of the true outline, `annotations` what is burnt into it, `saturated` the colours of
    either end of the bar, and `bmode` the grey under the overlay, if known. `circles` are all the burnt-in
    circles, of which `operator_circle` is the one nearest the middle of the box. `reliability` is the
    scanner's own map, from 0 to 1. `uncertainty` is how far the box's typical position may be off.
    """

    rect: Rect
    position: np.ndarray
    box: np.ndarray
    annotations: np.ndarray
    saturated: np.ndarray
    bmode: np.ndarray | None
    operator_circle: Circle | None
    opacity: float
    layout: Layout
    legend: Legend | None
    palette: Palette
    notes: tuple[str, ...] = ()
    circles: tuple[Circle, ...] = ()
    scanner: ScannerProfile | None = None
    second_panel: SecondPanel = SecondPanel.NONE
    reliability: np.ndarray | None = None
    uncertainty: float = 0.0
