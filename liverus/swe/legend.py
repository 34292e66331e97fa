"""A colour bar with its printed labels. A scale belongs to one legend, so legends are compared as pixels."""

import hashlib
import io
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from liverus.core.errors import LiverusError
from liverus.core.region import Rect

MARGIN = 3  # Pixels of black all round.
_LARGEST_SIDE = 4096  # Pixels.
_STROKE = 0.55  # Of the text's brightness. Dimmer pixels are the blurred edges of strokes.
_SLACK = 2  # Pixels by which the labels may lie differently against the bar.
_SAME_COLOURS = 20.0  # Mean levels, which a colour profile stays under.
_SAME_TEXT = 0.36  # Of the text's brightness, over two neighbouring pixels.


@dataclass(frozen=True, eq=False)
class Legend:
    """`pixels` is uint8 (row, column, 3): the bar in colour and its labels in grey, on black."""

    pixels: np.ndarray

    @cached_property
    def id(self) -> str:
        """Names these exact pixels. Legends that match may have different ids."""
        return hashlib.sha256(repr(self.pixels.shape).encode() + self.pixels.tobytes()).hexdigest()[:8]

    @property
    def has_labels(self) -> bool:
        green = self.pixels[..., 1]
        return bool(np.count_nonzero(green) > np.count_nonzero(green[self._bar.slices]))

    def matches(self, other: "Legend") -> bool:
        """The same colours and the same print, but for compression noise and a small shift."""
        if self.id == other.id:
            return True
        if abs(max(self._bar.shape) - max(other._bar.shape)) > 4 * _SLACK:
            return False
        if np.abs(self._colours - other._colours).mean() > _SAME_COLOURS:
            return False
        return _text_difference(self, other) < _SAME_TEXT

    def without(self, words: Iterable[Rect]) -> "Legend":
        """With the print in these rectangles wiped, and cut to what is left."""
        pixels = self.pixels.copy()
        for word in words:
            pixels[word.grown(1).clipped(pixels.shape).slices] = 0
        pixels[self._bar.slices] = self.pixels[self._bar.slices]
        margin = ((MARGIN, MARGIN), (MARGIN, MARGIN), (0, 0))
        used = Rect.around(pixels[..., 0] | pixels[..., 1] | pixels[..., 2])
        return Legend(np.pad(pixels[used.slices], margin))

    def to_png(self) -> bytes:
        buffer = io.BytesIO()
        Image.fromarray(self.pixels).save(buffer, "PNG")
        return buffer.getvalue()

    @classmethod
    def from_png(cls, data: bytes) -> "Legend":
        try:
            with Image.open(io.BytesIO(data), formats=["PNG"]) as picture:
                if max(picture.size) > _LARGEST_SIDE:
                    raise LiverusError("A recorded legend is larger than any screen's: record it again.")
                return cls(np.array(picture.convert("RGB")))
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            raise LiverusError("A recorded legend is damaged: record it again.") from None

    @cached_property
    def _bar(self) -> Rect:
        red, green, blue = np.moveaxis(self.pixels, -1, 0)
        bar = Rect.around((red != green) | (green != blue))
        return bar if bar.area else Rect(0, 0, 1, 1)

    @cached_property
    def _colours(self) -> np.ndarray:
        bar = self.pixels[self._bar.slices]
        line = bar[:, 0] if self._bar.height >= self._bar.width else bar[0]
        return line[np.linspace(0, len(line) - 1, 32).round().astype(int)].astype(float)

    @cached_property
    def _text(self) -> np.ndarray:
        """The labels, from 0 to about 1."""
        level = self.pixels[..., 1].astype(np.float32)
        level[self._bar.slices] = 0
        return level / np.percentile(level[level > 0], 92) if level.any() else level


def _text_difference(one: Legend, other: Legend) -> float:
    """The largest local difference in print, at the shift where the two agree best."""
    anchors = [(bar.y + bar.height // 2, bar.x + bar.width // 2) for bar in (one._bar, other._bar)]
    before = np.max(anchors, axis=0) + _SLACK
    after = np.max(np.subtract([one._text.shape, other._text.shape], anchors), axis=0) + _SLACK
    first, second = (
        np.pad(legend._text, np.column_stack([before - anchor, after + anchor - legend._text.shape]))
        for legend, anchor in zip((one, other), anchors, strict=True)
    )
    shifts = [(dy, dx) for dy in range(-_SLACK, _SLACK + 1) for dx in range(-_SLACK, _SLACK + 1)]
    second = max((np.roll(second, shift, (0, 1)) for shift in shifts), key=lambda text: np.vdot(text, first))
    # Only a stroke that one has and the other lacks counts, not what lies dimly behind or beside strokes.
    difference = np.where(np.maximum(first, second) > _STROKE, np.abs(first - second), 0)
    down, across = difference[1:] + difference[:-1], difference[:, 1:] + difference[:, :-1]
    return float(max(down.max(), across.max()) / 2)
