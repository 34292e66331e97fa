"""Circles in screen pixels: x to the right, y down, and whole numbers at the centres of pixels."""

import math
from dataclasses import dataclass

import numpy as np

from liverus.core.errors import UsageError
from liverus.core.region import Rect

FARTHEST_PIXEL = 1e6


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
        near = Rect(round(self.x), round(self.y), 1, 1).grown(int(self.radius) + 1).intersection(rect)
        dy = np.arange(near.y, near.bottom)[:, None] - self.y
        dx = np.arange(near.x, near.right) - self.x
        mask = np.zeros(rect.shape, bool)
        mask[near.shifted(-rect.x, -rect.y).slices] = dx**2 <= self.radius**2 - dy**2
        return mask

    def ring(self, rect: Rect, reach: float) -> np.ndarray:
        """The pixels of `rect` within `reach` of the circle's line."""
        inner, outer = (Circle(self.x, self.y, max(self.radius + by, 0.1)) for by in (-reach, reach))
        return outer.mask(rect) & ~inner.mask(rect)
