"""What becomes of the blended colours on their way into a file: the export, a viewer, a screenshot."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from liverus.swe.decode.colour import Tint, chroma, from_chroma, luma
from liverus.swe.decode.palette import Anchors

FINE = 4  # Steps to a level in the tables, since means of pixels lie between levels.
_LEVELS = np.arange(255 * FINE + 1) / FINE
# Linear sRGB to linear Display P3: the same white and curve, and wider primaries.
_TO_P3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]], np.float32)
_FROM_P3 = np.linalg.inv(_TO_P3)
_LIGHT = np.where(_LEVELS < 10.3, _LEVELS / 3294.6, ((_LEVELS / 255 + 0.055) / 1.055) ** 2.4).astype(
    np.float32
)


def fine_index(colour: np.ndarray) -> np.ndarray:
    return (colour * np.float32(FINE) + 0.5).clip(0, 255 * FINE).astype(np.intp)


def _mixed(colour: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    light = np.tensordot(matrix, _LIGHT.take(fine_index(colour)), 1).clip(0)
    return np.where(light < 0.0031308, 3294.6 * light, 269.025 * light ** np.float32(1 / 2.4) - 14.025)


def with_saturation(colour: np.ndarray, factor: np.ndarray | float) -> np.ndarray:
    level = luma(colour)
    return level + (colour - level) * factor


@lru_cache(maxsize=512)
def _undoing(tone: Anchors, gamma: float, gain: float, black: float) -> np.ndarray:
    levels = 255 * ((_LEVELS - black).clip(0) / (255 * gain)) ** (1 / gamma)
    if tone:
        levels = np.interp(levels, *np.transpose(tone)[::-1]) + (levels - 255).clip(0)
    return levels.astype(np.float32)


@dataclass(frozen=True)
class Display:
    """In this order: the scanner's `tone` curve, conversion to Display P3, and then a viewer's
    black + gain x 255 (level / 255) ^ gamma, and its saturation. Colours are planes.
    """

    tone: Anchors = ()
    p3: bool = False
    gamma: float = 1.0
    gain: float = 1.0
    black: float = 0.0
    saturation: float = 1.0

    @cached_property
    def altered(self) -> bool:
        """Whether anything but the scanner has changed the colours."""
        return self != Display(self.tone)

    @property
    def mixes_channels(self) -> bool:
        return self.p3 or self.saturation != 1

    def apply(self, colour: np.ndarray) -> np.ndarray:
        colour = np.interp(colour, *np.transpose(self.tone)) if self.tone else colour
        colour = _mixed(colour, _TO_P3) if self.p3 else colour
        colour = (self.black + self.gain * 255 * (colour / 255) ** self.gamma).clip(0, 255)
        return with_saturation(colour, self.saturation).clip(0, 255)

    @property
    def table(self) -> np.ndarray:
        """Undoes all that treats the channels alike, at `fine_index`."""
        return _undoing(self.tone, self.gamma, self.gain, self.black)

    def undo(self, colour: np.ndarray) -> np.ndarray:
        if self == Display():
            return colour
        if self.saturation != 1:
            colour = with_saturation(colour, 1 / self.saturation)
        if self.p3:  # It nearly commutes with a viewer's curve.
            colour = _mixed(colour, _FROM_P3)
        if colour.dtype == np.uint8:
            return self.table[::FINE].take(colour)
        return self.table.take(fine_index(colour))

    def undo_tint(self, tint: Tint) -> Tint:
        if self == Display() or tint.is_grey:
            return tint
        levels = np.arange(256)
        colours = self.undo(from_chroma(levels, tint.table))
        return Tint(np.interp(levels, np.sort(luma(colours)), chroma(colours)).astype(np.complex64))
