"""Colour arithmetic, the tint of B-mode, and a coarse overview of the screen's colour.

Colours are planes: their first axis is red, green, blue, in levels of 0 to 255.

Chroma is the part of a colour orthogonal to grey, which blending with B-mode only scales. It is held as a
complex number, so that its angle is the hue and its magnitude the amplitude.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from liverus.core.region import Rect
from liverus.swe.decode.filters import in_bands, sample_indices

FAINTEST_COLOUR = 18.0  # Levels of chroma: under half the amplitude of dark blue at the lowest usual opacity.
_TINT_LEVELS = np.arange(8, 256, 16)  # The middles of the bands of luma in which the tint is measured.
_TINT_TOLERANCE = 9.0  # Levels of chroma by which JPEG and rounding scatter plain B-mode.
_FEWEST_TINT_SAMPLES = 20  # Pixels, for a steady median.
_SPECKLE_STEPS = (1.5, 60)  # Levels between neighbours: flat graphics have less, and print has more.
_NEARLY_GREY = 0.04  # Chroma over luma.
_LONGEST_SIDE = 380  # Cells of the overview, which leaves the narrowest bars at least one.


def planes(rgb: np.ndarray, rect: Rect | None = None) -> np.ndarray:
    """(3, row, column) from (row, column, 3). Where `rect` leaves the picture, the edge is repeated."""
    if rect is None:
        return np.ascontiguousarray(rgb.transpose(2, 0, 1))
    if rect.clipped(rgb.shape) == rect:
        return planes(rgb[rect.slices])
    rows = np.arange(rect.y, rect.bottom).clip(0, rgb.shape[0] - 1)
    return planes(rgb[rows][:, np.arange(rect.x, rect.right).clip(0, rgb.shape[1] - 1)])


def luma(colour: np.ndarray) -> np.ndarray:
    """JPEG's brightness, which it stores at full resolution."""
    return colour[0] * np.float32(0.299) + colour[1] * np.float32(0.587) + colour[2] * np.float32(0.114)


def chroma(colour: np.ndarray) -> np.ndarray:
    red, green, blue = colour.astype(np.int16 if colour.dtype == np.uint8 else np.float32, copy=False)
    result = np.empty(red.shape, np.complex64)
    np.multiply(2 * red - green - blue, np.float32(6**-0.5), out=result.real)
    np.multiply(green - blue, np.float32(2**-0.5), out=result.imag)
    return result


def from_chroma(level: np.ndarray, chromas: np.ndarray) -> np.ndarray:
    """The colour with this luma and chroma."""
    chromas = np.broadcast_to(chromas, level.shape)
    red, rest = chromas.real * 2 * 6**-0.5, chromas.imag * 2**-0.5
    colour = np.array([red, rest - red / 2, -rest - red / 2])
    return colour + level - luma(colour)


@dataclass(frozen=True, eq=False)
class Tint:
    """The chroma of plain B-mode for each of the 256 levels of luma."""

    table: np.ndarray

    @cached_property
    def is_grey(self) -> bool:
        return not self.table.any()

    def at(self, level: np.ndarray) -> np.ndarray:
        if self.is_grey:
            return np.zeros((), np.complex64)
        return self.table.take(level.astype(np.intp), mode="clip")

    def colourfulness(self, colour: np.ndarray) -> np.ndarray:
        """How far each colour is from plain B-mode of its brightness, and from the grey of print."""
        # The amplitude's square is 2/3 of this sum, which for levels fits 16 bits even if its terms overflow.
        red, green, blue = colour.astype(np.uint16 if colour.dtype == np.uint8 else np.float32, copy=False)
        squares = (red - green) * (red - blue) + np.square(green - blue)
        from_grey = np.sqrt(squares.astype(np.float32) / 1.5)
        if self.is_grey:
            return from_grey
        return np.minimum(from_grey, in_bands(lambda band: np.abs(self.chroma_over(band)), colour))

    def chroma_over(self, colour: np.ndarray) -> np.ndarray:
        """The chroma, less that of plain B-mode."""
        return chroma(colour) if self.is_grey else chroma(colour) - self.at(luma(colour))


GREY = Tint(np.zeros(256, np.complex64))


def find_tint(colour: np.ndarray) -> Tint:
    """Start at the commonest colour of speckle and follow it to darker and brighter levels."""
    level = luma(colour)
    step = np.abs(level[1:] - level[:-1])
    grainy = (step > _SPECKLE_STEPS[0]) & (step < _SPECKLE_STEPS[1]) & (level[:-1] > 16)
    speckle = sample_indices(grainy, 4000)
    if speckle.size < _FEWEST_TINT_SAMPLES:
        return GREY
    level, hues = level.take(speckle), chroma(colour.reshape(3, -1).take(speckle, axis=1))
    amplitude = np.abs(hues)
    if np.count_nonzero(amplitude == 0) > 0.9 * np.count_nonzero(amplitude < FAINTEST_COLOUR):
        return GREY
    ratio = _commonest(hues / level)
    # A tint keeps its ratio from dark tissue to bright. An overlay that fills the picture does not.
    alike = level[np.abs(hues - ratio * level) < 0.06 * level + 2]
    if ratio and (alike.size < 0.4 * level.size or np.percentile(alike, 95) < 1.8 * np.percentile(alike, 5)):
        ratio = 0j
    band = (level // 16).astype(int)
    start = int(np.bincount(band[np.abs(hues - ratio * level) < _TINT_TOLERANCE], minlength=1).argmax())
    found = np.zeros(_TINT_LEVELS.size, complex)
    for bands in (range(start, -1, -1), range(start, found.size)):
        slope = ratio
        for index in bands:
            near = hues[band == index]
            found[index] = slope * _TINT_LEVELS[index]
            near = near[np.abs(near - found[index]) < _TINT_TOLERANCE]
            if near.size >= _FEWEST_TINT_SAMPLES:
                middle = near.size // 2
                found[index] = complex(np.sort(near.real)[middle], np.sort(near.imag)[middle])
                slope = found[index] / _TINT_LEVELS[index]
    return Tint(np.interp(np.arange(256), [0, *_TINT_LEVELS], [0, *found]).astype(np.complex64))


def _commonest(ratios: np.ndarray) -> complex:
    """The mode of chroma over luma, or 0 if plain grey is common too: a large box is not the background."""
    cells = np.round(ratios[np.abs(ratios) < 1] * 16)
    if not cells.size or np.mean(np.abs(ratios) < _NEARLY_GREY) > 0.3:
        return 0j
    values, counts = np.unique(cells, return_counts=True)
    return complex(values[counts.argmax()]) / 16


@dataclass(frozen=True, eq=False)
class Overview:
    """Every `stride`-th pixel. `amplitude` is the colourfulness."""

    stride: int
    colour: np.ndarray
    amplitude: np.ndarray
    tint: Tint

    def to_screen(self, cells: Rect) -> Rect:
        """From the first to the last of the pixels that were sampled."""
        width, height = ((count - 1) * self.stride + 1 for count in (cells.width, cells.height))
        return Rect(cells.x * self.stride, cells.y * self.stride, width, height)

    def cells(self, rect: Rect) -> tuple[slice, slice]:
        top, bottom, left, right = (
            max(-(-edge // self.stride), 0) for edge in (rect.y, rect.bottom, rect.x, rect.right)
        )
        return slice(top, bottom), slice(left, right)


def make_overview(rgb: np.ndarray) -> Overview:
    stride = max(round(max(rgb.shape[:2]) / _LONGEST_SIDE), 1)
    colour = planes(rgb[::stride, ::stride])
    tint = find_tint(colour[:, :, ::3].copy())
    return Overview(stride, colour, tint.colourfulness(colour), tint)
