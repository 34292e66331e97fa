"""A bar's colours, and the way back from a colour to its position."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from liverus.errors import UsageError
from liverus.swe.decode.colour import chroma, luma

ENTRIES = 129
POSITIONS = np.linspace(0, 1, ENTRIES)
_CELL = 5.0  # Levels of chroma to a cell of the look-up table.
_HALF_TABLE = 52
_SAFE_HUE_MARGIN = 9.0  # Degrees: more than noise turns a hue.

# For red, green and blue: positions, and the values there.
_KNOTS = {
    "jet": (
        ((0.375, 0.625, 0.875, 1), (0, 1, 1, 0.5)),
        ((0.125, 0.375, 0.625, 0.875), (0, 1, 1, 0)),
        ((0, 0.125, 0.375, 0.625), (0.5, 1, 1, 0)),
    ),
    "matplotlib-jet": (
        ((0.35, 0.66, 0.89, 1), (0, 1, 1, 0.5)),
        ((0.125, 0.375, 0.64, 0.91), (0, 1, 1, 0)),
        ((0, 0.11, 0.34, 0.65), (0.5, 1, 1, 0)),
    ),
    "rainbow": (
        ((0.5, 0.7, 0.9, 1), (0, 1, 1, 0.5)),
        ((0.1, 0.3, 0.7, 0.9), (0, 1, 1, 0)),
        ((0, 0.1, 0.3, 0.5), (0.5, 1, 1, 0)),
    ),
}
COLORMAPS = tuple(_KNOTS)


def colormap_at(name: str, positions: np.ndarray) -> np.ndarray:
    return 255 * np.array([np.interp(positions, *knots) for knots in _KNOTS[name]])


@dataclass(frozen=True, eq=False)
class Palette:
    """`colours` is (3, ENTRIES), at POSITIONS."""

    colours: np.ndarray

    @cached_property
    def chromas(self) -> np.ndarray:
        return chroma(self.colours)

    @cached_property
    def _nearest_entry(self) -> np.ndarray:
        axis = np.arange(-_HALF_TABLE, _HALF_TABLE + 1, dtype=np.float32)[:, None] * np.float32(_CELL)
        across, up = (axis - self.chromas.real) ** 2, (axis - self.chromas.imag) ** 2
        return (across[:, None] + up).argmin(axis=2).ravel()

    @cached_property
    def _inverse_steps(self) -> np.ndarray:
        """For the segment before each entry, and one more for that after the last."""
        steps = np.pad(self._steps[:-1], 1, mode="edge")
        return (steps.conj() / np.maximum(np.abs(steps) ** 2, 0.25)).astype(np.complex64)

    @cached_property
    def _steps(self) -> np.ndarray:
        return np.diff(self.chromas, append=self.chromas[-1:])

    def locate(self, chromas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The position of the bar's nearest chroma, and the distance to it in levels."""
        across, up = (
            (part * (1 / _CELL) + (_HALF_TABLE + 0.5)).clip(0, 2 * _HALF_TABLE).astype(np.int32)
            for part in (chromas.real, chromas.imag)
        )
        entry = self._nearest_entry.take(across * (2 * _HALF_TABLE + 1) + up)
        off = chromas - self.chromas.take(entry)
        back, on = (
            (off * self._inverse_steps.take(entry)).real,
            (off * self._inverse_steps[1:].take(entry)).real,
        )
        slide = np.where(on > -back, on.clip(0, 3), back.clip(-3, 0))
        place = (entry.astype(np.float32) + slide).clip(0, ENTRIES - 1)
        whole = np.floor(place)
        entry = whole.astype(np.intp)
        nearest = self.chromas.take(entry) + (place - whole) * self._steps.take(entry)
        return place * (1 / (ENTRIES - 1)), np.abs(chromas - nearest)

    @cached_property
    def _by_hue(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each degree: the nearest entry, the amplitude, and how far the nearest one-hue part is."""
        hues, amplitudes = np.angle(self.chromas), np.abs(self.chromas)
        degrees = np.radians(np.arange(-180, 181))
        apart = np.abs((degrees[:, None] - hues + np.pi) % (2 * np.pi) - np.pi)
        entries = apart.argmin(axis=1)
        # Where the bar runs towards or away from grey, one hue stands for many amplitudes.
        steps = self.chromas[4:] / np.where(self.chromas[:-4] == 0, 1, self.chromas[:-4])
        radial = np.pad(np.abs(np.abs(steps) - 1) > 1.5 * np.abs(np.angle(steps)), 2, mode="edge")
        clearance = np.degrees(apart[:, radial].min(axis=1, initial=np.pi))
        clearance[apart.min(axis=1) > np.radians(3)] = 0
        return entries, np.interp(degrees, hues, amplitudes, period=2 * np.pi), clearance

    @cached_property
    def darkest_channels(self) -> np.ndarray:
        """For each entry. Where two are dark, the one that stays so nearby, so that noise does not choose."""
        padded = np.pad(self.colours, ((0, 0), (20, 20)), mode="edge")
        return (self.colours + 0.1 * (padded[:, 40:] + padded[:, :-40])).argmin(axis=0)

    def luma_at(self, positions: np.ndarray) -> np.ndarray:
        return luma(self.colours).astype(np.float32).take((positions * (ENTRIES - 1) + 0.5).astype(np.intp))

    def by_hue(self, chromas: np.ndarray, margin: float = _SAFE_HUE_MARGIN) -> tuple[np.ndarray, np.ndarray]:
        """The entry nearest in hue, and the bar's amplitude there: NaN if that hue does not settle it."""
        entries, amplitudes, clearance = self._by_hue
        degree = np.rint(np.degrees(np.angle(chromas)) + 180).astype(np.intp)
        return entries[degree], np.where(clearance[degree] >= margin, amplitudes[degree], np.nan)


@lru_cache
def named_palette(name: str, flipped: bool = False) -> Palette:
    if name not in COLORMAPS:
        raise UsageError(f"The colormap must be one of: {', '.join(COLORMAPS)}.")
    return Palette(colormap_at(name, 1 - POSITIONS if flipped else POSITIONS))
