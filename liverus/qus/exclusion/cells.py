"""The coarse grid on which a frame is judged. Its arrays are (column, row), like a frame's (line, sample)."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from liverus.qus.geometry import Geometry

Flags = NDArray[np.bool_]
Levels = NDArray[np.float32]

CELL_WAVELENGTHS = 2
# An echo goes there and back, so a cell holds this many periods. Its neighbouring bins make up the band.
CENTRE_BIN = 2 * CELL_WAVELENGTHS
BINS = np.array([CENTRE_BIN - 1, CENTRE_BIN, CENTRE_BIN + 1])
MIN_CELL_SAMPLES = 10
# No probe resolves more across its width, so finer columns would only cost time.
MAX_COLUMNS = 128
TINY = np.finfo(np.float32).tiny
NEIGHBOURS = np.ones((3, 3), bool)


@dataclass(frozen=True, eq=False)
class Cells:
    """Cells two wavelengths of the echo deep and about as wide, so that all rules scale with the probe.

    `echoes` are the Fourier coefficients of the band as (bin, line, row). `power` is their mean in each cell.
    """

    lines: int
    samples: int
    echoes: NDArray[np.complex64]
    power: Levels
    frame_shape: tuple[int, int]

    @classmethod
    def of(cls, rf: NDArray[np.float32], geometry: Geometry) -> "Cells":
        samples = min(max(round(CENTRE_BIN / centre_frequency(rf)), MIN_CELL_SAMPLES), geometry.samples)
        middle_mm = max((geometry.first_depth_mm + geometry.last_depth_mm) / 2, geometry.sample_spacing_mm)
        lines = round(samples * geometry.sample_spacing_mm / geometry.line_spacing_at(middle_mm))
        lines = min(max(lines, math.ceil(geometry.lines / MAX_COLUMNS)), max(geometry.lines // 8, 1))
        rows, columns = geometry.samples // samples, geometry.lines // lines
        parts = rf[:, : rows * samples].reshape(-1, rows, samples) @ _waves(samples)
        squares = np.square(parts[: columns * lines]).reshape(columns, lines, -1).sum(axis=1)
        power = squares.reshape(columns, rows, -1) @ np.full(2 * len(BINS), 1 / lines, np.float32)
        return cls(lines, samples, parts.view(np.complex64).transpose(2, 0, 1), power, geometry.shape)

    def holding(self, marked: Flags) -> Flags:
        """The cells that hold a marked sample."""
        line, sample = np.divmod(np.flatnonzero(marked), self.frame_shape[1])
        flags = np.zeros(self.power.shape, bool)
        columns, rows = self.power.shape
        flags[np.minimum(line // self.lines, columns - 1), np.minimum(sample // self.samples, rows - 1)] = (
            True
        )
        return flags

    def expand(self, values: NDArray[Any]) -> NDArray[Any]:
        """To (line, sample). The last column and row also stand for the remainder of the frame."""
        for axis, size in ((1, self.samples), (0, self.lines)):
            repeats = np.full(values.shape[axis], size)
            repeats[-1] += self.frame_shape[axis] - repeats.sum()
            values = np.repeat(values, repeats, axis)
        return values


@lru_cache(maxsize=16)
def _waves(samples: int) -> Levels:
    """(sample, bin and its real or imaginary part)."""
    waves = np.exp(-2j * np.pi / samples * np.outer(np.arange(samples), BINS)) / samples
    return waves.astype(np.complex64).view(np.float32)


@lru_cache(maxsize=16)
def _hann(length: int) -> Levels:
    return np.hanning(length).astype(np.float32)


def spectra(rf: NDArray[np.float32], length: int, lines: int) -> NDArray[np.float32]:
    """Hann power spectra of consecutive segments as (segment, bin), averaged over a spread of lines."""
    some = rf[:: max(len(rf) // lines, 1), : rf.shape[1] // length * length]
    parts = fft.rfft(some.reshape(len(some), -1, length) * _hann(length)).view(np.float32)
    squares = np.einsum("lsb,lsb->sb", parts, parts)
    return (squares[:, ::2] + squares[:, 1::2]) / len(some)


def centre_frequency(rf: NDArray[np.float32]) -> float:
    """In cycles a sample. Every depth with an echo has one vote, so a loud near field cannot decide."""
    length = min(256, rf.shape[1])
    first = 3  # The bins below hold offset and drift.
    power = spectra(rf, length, 12)[:, first:].astype(np.float64)
    if not power.any():
        return 0.25
    above_floor = np.maximum(power - 4 * np.sort(power)[:, power.shape[1] // 4, None], 0)
    votes = (above_floor / (power.sum(axis=1, keepdims=True) + 1e-300)).sum(axis=0)
    votes = np.where(votes >= votes.max() / 4, votes, 0) + 1e-12
    return float(first + np.arange(len(votes)) @ votes / votes.sum()) / length


def middle(values: NDArray[Any]) -> float:
    """The median, near enough, at a fifth of numpy's cost on so few values."""
    return float(np.partition(values, values.size // 2, axis=None)[values.size // 2])


def mean_across(values: Levels, columns: int, mode: str = "reflect") -> Levels:
    """ndimage's uniform filter over the columns. They are so few that a matrix product is quicker."""
    return _uniform_filter(len(values), columns, mode) @ values


@lru_cache(maxsize=32)
def _uniform_filter(length: int, size: int, mode: str) -> Levels:
    return ndimage.uniform_filter1d(np.eye(length, dtype=np.float32), size, axis=0, mode=mode)


def mean_over(values: Levels, window: tuple[int, int]) -> Levels:
    """The sum over a window of cells, divided by its full size also where it passes the frame's edge."""
    return ndimage.uniform_filter1d(mean_across(values, window[0], "constant"), window[1], mode="constant")


@lru_cache(maxsize=16)
def share_inside(shape: tuple[int, ...], window: tuple[int, int]) -> Levels:
    """How much of the window about each cell lies within the frame."""
    return mean_over(np.ones(shape, np.float32), window)


def opened(values: Levels, rows: int, **edges: Any) -> Levels:
    """Without the peaks that are thinner than an odd number of `rows`. `grey_opening` is slow to set up."""
    return ndimage.maximum_filter1d(ndimage.minimum_filter1d(values, rows, **edges), rows, **edges)


def three_rows(values: NDArray[Any]) -> NDArray[Any]:
    """Summed directly: a running sum would carry the rounding of a loud row into the faint ones."""
    sums = values.copy(order="K")
    sums[:, 1:] += values[:, :-1]
    sums[:, :-1] += values[:, 1:]
    return sums


def widened(flags: Flags, columns: int = 1, rows: int = 1) -> Flags:
    if flags.any():
        for _ in range(columns):
            flags = three_rows(flags.T).T
        for _ in range(rows):
            flags = three_rows(flags)
    return flags


def grown(seeds: Flags, into: Flags) -> Flags:
    """The connected areas of `into` and `seeds` that hold a seed."""
    if not seeds.any() or not (into & ~seeds).any():
        return seeds
    areas, count = ndimage.label(into | seeds, NEIGHBOURS)
    seeded = np.zeros(count + 1, bool)
    seeded[areas[seeds]] = True
    return seeded.take(areas)


def downwards(flags: Flags) -> Flags:
    """The flagged cells and all beneath them."""
    return np.logical_or.accumulate(flags, axis=1)
