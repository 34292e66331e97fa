"""Shapes in screen pixels: x to the right, y down, and whole numbers at the centres of pixels."""

import math
from dataclasses import dataclass

import numpy as np

from liverus.errors import UsageError

FARTHEST_PIXEL = 1e6


@dataclass(frozen=True)
class Rect:
    """The pixels from (x, y) up to, but not including, (right, bottom)."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def around(cls, mask: np.ndarray) -> "Rect":
        """The smallest rectangle that holds every true pixel; empty if there is none."""
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        if not rows.size:
            return cls(0, 0, 0, 0)
        x, y = int(columns[0]), int(rows[0])
        return cls(x, y, int(columns[-1]) + 1 - x, int(rows[-1]) + 1 - y)

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y, self.bottom), slice(self.x, self.right)

    def shifted(self, dx: int, dy: int) -> "Rect":
        return Rect(self.x + dx, self.y + dy, self.width, self.height)

    def grown(self, margin: int) -> "Rect":
        return Rect(self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin)

    def intersection(self, other: "Rect") -> "Rect":
        x, y = max(self.x, other.x), max(self.y, other.y)
        right, bottom = min(self.right, other.right), min(self.bottom, other.bottom)
        return Rect(x, y, max(right - x, 0), max(bottom - y, 0))

    def clipped(self, shape: tuple[int, ...]) -> "Rect":
        """The part that lies on an array of this shape."""
        return self.intersection(Rect(0, 0, shape[1], shape[0]))


@dataclass(frozen=True)
class Circle:
    x: float
    y: float
    radius: float

    def __post_init__(self) -> None:
        if (
            not all(abs(value) < FARTHEST_PIXEL for value in (self.x, self.y, self.radius))
            or self.radius <= 0
        ):
            raise UsageError("A circle needs a centre and a radius above zero, in screen pixels.")

    @classmethod
    def parse(cls, text: str) -> "Circle":
        """Read "X,Y,RADIUS", with or without "circle:" before it."""
        try:
            x, y, radius = (float(part) for part in text.strip().lower().removeprefix("circle:").split(","))
        except ValueError:
            raise UsageError("Write a circle as circle:X,Y,RADIUS, such as circle:640,410.5,20.") from None
        return cls(x, y, radius)

    @property
    def area(self) -> float:
        return math.pi * self.radius**2

    def mask(self, rect: Rect) -> np.ndarray:
        """The pixels of `rect` whose centres lie in or on the circle."""
        dy = np.arange(rect.y, rect.bottom)[:, None] - self.y
        dx = np.arange(rect.x, rect.right) - self.x
        return dx**2 <= self.radius**2 - dy**2
