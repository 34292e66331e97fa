"""A bar's colours, and the way back from a colour to its position."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from liverus.swe.decode.colour import chroma, luma
from liverus.swe.decode.filters import in_bands, sweep

Anchors = tuple[tuple[float, ...], ...]
ENTRIES = 129  # Of a palette. Jet's corners then fall on entries.
POSITIONS = np.linspace(0, 1, ENTRIES)
_CELL = 5.0  # Levels of chroma to a cell of the look-up table.
_HALF_TABLE = 52  # Cells, which reach beyond the most vivid colour.


# Rows of (position, red, green, blue). The makers' own palettes are in their scanner profiles.
COLORMAPS: dict[str, Anchors] = {
    "jet": (
        (0, 0, 0, 127.5), (0.125, 0, 0, 255), (0.375, 0, 255, 255), (0.625, 255, 255, 0), (0.875, 255, 0, 0),
        (1, 127.5, 0, 0),
    ),
    "matplotlib-jet": (
        (0, 0, 0, 127.5), (0.11, 0, 0, 255), (0.125, 0, 0, 255), (0.34, 0, 219, 255), (0.35, 0, 230, 247),
        (0.375, 21, 255, 226), (0.64, 239, 255, 8), (0.66, 255, 236, 0), (0.89, 255, 19, 0),
        (0.91, 232, 0, 0), (1, 127.5, 0, 0),
    ),
    "hues": ((0, 0, 0, 255), (0.25, 0, 255, 255), (0.5, 0, 255, 0), (0.75, 255, 255, 0), (1, 255, 0, 0)),
}  # fmt: skip
_DEGREES = np.radians(np.arange(-180, 180.1, 0.25))


def hue_index(chromas: np.ndarray) -> np.ndarray:
    """The place of each colour's hue in a `HueTable`."""
    return (np.angle(chromas) * np.float32(720 / np.pi) + np.float32(720.5)).astype(np.intp)


@dataclass(frozen=True, eq=False)
class HueTable:
    """For each hue: the bar's `amplitude` there, and its luma over that amplitude.

    Where the bar runs towards or away from grey, one hue stands for all amplitudes from `least` to `most`.
    `clearance` is the degrees to the nearest such part, and 0 for a hue that the bar lacks.
    """

    amplitude: np.ndarray
    luma_ratio: np.ndarray
    clearance: np.ndarray
    least: np.ndarray
    most: np.ndarray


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
        # A short step beside long ones would send a colour sliding far past its place.
        lengths = np.abs(steps).clip(0.5)
        return (steps.conj() / (lengths * sweep(lengths, 2, 0, np.maximum))).astype(np.complex64)

    @cached_property
    def _steps(self) -> np.ndarray:
        return np.diff(self.chromas, append=self.chromas[-1:])

    @cached_property
    def _flats(self) -> list[tuple[int, int]]:
        """Inner runs of entries with one colour, as matplotlib's jet has. Their middle is the best guess."""
        edges = np.flatnonzero(np.diff(np.abs(self._steps[:-1]) < 1, prepend=False, append=False))
        return [
            (first, last) for first, last in edges.reshape(-1, 2).tolist() if 0 < first < last < ENTRIES - 1
        ]

    def nearest_entry(self, chromas: np.ndarray) -> np.ndarray:
        across, up = (
            (part * (1 / _CELL) + (_HALF_TABLE + 0.5)).clip(0, 2 * _HALF_TABLE).astype(np.int32)
            for part in (chromas.real, chromas.imag)
        )
        return self._nearest_entry.take(across * (2 * _HALF_TABLE + 1) + up)

    def locate(self, chromas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The position of the bar's nearest chroma, and the distance to it in levels."""
        position, distance = in_bands(self._locate, chromas.reshape(-1, 1)).reshape(2, *chromas.shape)
        return position, distance

    def _locate(self, chromas: np.ndarray) -> np.ndarray:
        entry = self.nearest_entry(chromas)
        off = chromas - self.chromas.take(entry)
        back, on = ((off * self._inverse_steps[after:].take(entry)).real.copy() for after in (0, 1))
        onwards = on > -back
        slide = on.clip(0, 3) * onwards + back.clip(-3, 0) * ~onwards
        place = (entry.astype(np.float32) + slide).clip(0, ENTRIES - 1)
        whole = np.floor(place)
        entry = whole.astype(np.intp)
        nearest = self.chromas.take(entry) + (place - whole) * self._steps.take(entry)
        for first, last in self._flats:
            place[(place > first - 0.5) & (place < last + 0.5)] = (first + last) / 2
        return np.array([place * (1 / (ENTRIES - 1)), np.abs(chromas - nearest)])

    @cached_property
    def hues(self) -> HueTable:
        hues, amplitudes = np.angle(self.chromas), np.abs(self.chromas)
        coarse = _DEGREES[::4].astype(np.float32)
        apart = np.abs((coarse[:, None] - hues + np.pi) % (2 * np.pi) - np.pi)
        steps = self.chromas[4:] / np.where(self.chromas[:-4] == 0, 1, self.chromas[:-4])
        radial = np.pad(np.abs(np.abs(steps) - 1) > 1.5 * np.abs(np.angle(steps)), 2, mode="edge")
        clearance = np.degrees(apart[:, radial].min(axis=1, initial=np.pi))
        nearest = apart.min(axis=1, keepdims=True)
        clearance[nearest[:, 0] > np.radians(3)] = 0
        near = apart < nearest + np.radians(10)
        least, most = np.where(near, amplitudes, np.inf).min(axis=1), (near * amplitudes).max(axis=1)
        exact = (
            np.interp(_DEGREES, hues, values, period=2 * np.pi)
            for values in (amplitudes.clip(1), luma(self.colours) / amplitudes.clip(1))
        )
        rough = (np.interp(_DEGREES, coarse, values) for values in (clearance, least.clip(1), most.clip(1)))
        return HueTable(*(values.astype(np.float32) for values in (*exact, *rough)))

    @cached_property
    def slopes(self) -> np.ndarray:
        """At each entry, the levels of chroma by which the bar changes over its whole length at that rate."""
        steps = np.abs(self.chromas[6:] - self.chromas[:-6]) * (ENTRIES - 1) / 6
        return np.pad(steps, 3, mode="edge")

    def at(self, positions: np.ndarray) -> np.ndarray:
        """The chromas there."""
        return np.interp(positions, POSITIONS, self.chromas)

    @property
    def inverted(self) -> bool:
        return bool(self.chromas[-1].real <= self.chromas[0].real)

    def redness(self, positions: np.ndarray) -> np.ndarray:
        """Positions counted from the blue end."""
        return 1 - positions if self.inverted else positions

    def between(self, first: float, last: float) -> "Palette":
        """The part from one position to another, as a whole palette."""
        places = first + POSITIONS * (last - first)
        return Palette(np.array([np.interp(places, POSITIONS, channel) for channel in self.colours]))


@lru_cache(maxsize=64)
def palette_through(anchors: Anchors, flipped: bool = False) -> Palette:
    """`anchors` are rows of (position, red, green, blue)."""
    places, *channels = np.transpose(anchors)
    along = 1 - POSITIONS if flipped else POSITIONS
    return Palette(np.array([np.interp(along, places, channel) for channel in channels]))
