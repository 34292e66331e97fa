"""The liver's capsule as a markups curve. Points are (x, z) in mm from the middle of the probe's face."""

from collections.abc import Callable
from typing import Any

import numpy as np
import slicer

from liverus.slicerkit.nodes import Plane
from liverus.slicerkit.state import Observers, State

MILLIMETRES = Plane()


class CapsuleEditor:
    """`on_points(points, done)`: `done` is false while a point is held."""

    def __init__(self, state: State, on_points: Callable[[np.ndarray, bool], object]) -> None:
        self._state, self._on_points = state, on_points
        self._observers = Observers()
        self._watched: Any = None
        self._points = np.zeros((0, 2))
        self.held = self._moved = False

    @property
    def curve(self) -> Any:
        return self._state.find("Capsule")

    def show(self, points: np.ndarray) -> None:
        if self.held:
            return
        if self.curve is None or self.curve is not self._watched:
            self._attach()
        # A first point is no line yet, so no drawing holds it.
        elif np.array_equal(points, self._points) or max(len(points), len(self._points)) < 2:
            return
        self._points = points
        with self._observers.muted(), slicer.util.NodeModify(self.curve):
            self.curve.RemoveAllControlPoints()
            for point in points:
                self.curve.AddControlPoint(MILLIMETRES.to_ras(*point))

    def release(self) -> None:
        self._observers.clear()
        self._watched, self.held = None, False

    def clear(self) -> None:
        self.release()
        self._state.remove("Capsule")

    def _attach(self) -> None:
        self.release()
        self._watched = curve = self._state.node("Capsule", "vtkMRMLMarkupsCurveNode", "QUS capsule")
        curve.SetCurveTypeToLinear()
        curve.CreateDefaultDisplayNodes()
        display = curve.GetDisplayNode()
        with slicer.util.NodeModify(display):
            display.SetSelectedColor(1.0, 0.55, 0.85)
            display.SetGlyphScale(1.2)
            display.SetLineThickness(0.35)
            display.SetPropertiesLabelVisibility(False)
            display.SetVisibility3D(False)
        self._observers.add(curve, curve.PointStartInteractionEvent, self._take)
        self._observers.add(curve, curve.PointEndInteractionEvent, self._let_go)
        for event in (curve.PointModifiedEvent, curve.PointPositionDefinedEvent, curve.PointRemovedEvent):
            self._observers.add(curve, event, self._follow)

    def _take(self) -> None:
        self.held, self._moved = True, False

    def _follow(self) -> None:
        curve = self._watched
        placed = [
            MILLIMETRES.to_pixel(curve.GetNthControlPointPosition(n))
            for n in range(curve.GetNumberOfControlPoints())
            if curve.GetNthControlPointPositionStatus(n) == curve.PositionDefined
        ]
        before, self._points = self._points, np.reshape(placed, (-1, 2))
        if not np.array_equal(before, self._points) and max(len(before), len(placed)) >= 2:
            self._moved = True
            self._on_points(self._points, not self.held)

    def _let_go(self) -> None:
        moved, self.held = self.held and self._moved, False
        if moved:
            self._on_points(self._points, True)
