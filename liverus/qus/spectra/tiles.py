"""From RF to the spectrum of each tile, by matrix products that compute only the grid's frequencies."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from liverus.qus.exclusion import find_exclusions
from liverus.qus.scan import Frame, RFScan
from liverus.qus.settings import RoiMode
from liverus.qus.spectra.grid import CELLS_PER_BLOCK, Grid, sliding, tiles_of

DB_PER_NEPER = 10 / np.log(10)
TINY = np.finfo(np.float32).tiny


@dataclass(frozen=True, eq=False)
class Tiles:
    """Arrays lead with (frame, column, gate), but for `reasons`: (frame, strip, step) of `Exclusion` codes.

    `db` ends with the grid's wide range of frequencies, and is scaled so that white noise reads as its
    variance. `level_db` is its mean in the band, and `clipped` the share of clipped samples.
    """

    db: NDArray[np.float32]
    level_db: NDArray[np.float32]
    clipped: NDArray[np.float32]
    reasons: NDArray[np.uint8]

    @classmethod
    def join(cls, parts: Sequence["Tiles"]) -> "Tiles":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


class Transform:
    """From the `gate_spectra` of a scan's frames to its tiles."""

    def __init__(self, scan: RFScan, grid: Grid, roi: RoiMode) -> None:
        self._scan, self._grid, self._roi = scan, grid, roi

    def tiles(self, frame: Frame, spectra: NDArray[np.float32], gates: slice = slice(None)) -> Tiles:
        """Only the `gates` have `spectra`."""
        grid = self._grid
        db = np.zeros((grid.columns, grid.gates, len(grid.wide_mhz)), np.float32)
        db[:, gates] = 10 * np.log10(self._power(spectra) / (CELLS_PER_BLOCK * grid.strip_lines) + TINY)
        db += np.float32(20 * np.log10(self._scan.amplitude_unit))

        clipped = np.zeros((grid.columns, grid.gates), np.float32)
        if frame.clipped is not None:
            per_tile = CELLS_PER_BLOCK * grid.strip_lines * grid.gate_samples
            clipped += tiles_of(grid.cells(frame.clipped, np.add), np.add) / per_tile
        reasons = np.zeros((grid.strips, grid.steps), np.uint8)
        if self._roi is RoiMode.AUTO:
            reasons = grid.cells(find_exclusions(frame, grid.geometry), np.maximum)
        level_db = np.einsum("cgf->cg", db[..., grid.band]) / len(grid.mhz)
        return Tiles(db[None], level_db[None], clipped[None], reasons[None])

    def likeness(self, spectra: NDArray[np.float32], lag: int) -> NDArray[np.float32]:
        """(column, gate, frequency): Fisher's z of the correlation between lines that lie `lag` apart."""
        left, right, pairs = spectra[:-lag], spectra[lag:], np.zeros_like(spectra)
        powers = []
        for combine in (np.add, np.subtract):
            combine(left, right, out=pairs[lag // 2 : lag // 2 - lag])  # at the line between the two
            powers.append(self._power(pairs) + TINY)
        return np.log(np.divide(*powers)) / 2

    def _power(self, spectra: NDArray[np.float32]) -> NDArray[np.float32]:
        """(column, gate, frequency), summed over each column's lines."""
        strips = spectra.reshape(self._grid.strips, self._grid.strip_lines, *spectra.shape[1:])
        squares = np.einsum("sl...,sl...->s...", strips, strips)
        return sliding(squares[:, 0] + squares[:, 1], CELLS_PER_BLOCK, 0)


def gate_spectra(rf: NDArray[np.float32], grid: Grid, gates: slice = slice(None)) -> NDArray[np.float32]:
    """(line, real or imaginary, gate, wide frequency), with the phase of each gate's middle.

    About that middle cosines are even and sines odd, so folding the gate there halves the products.
    """
    steps = rf[grid.area].reshape(-1, grid.steps, grid.step_samples)
    near, far = steps[:, :-1][:, gates].copy(), steps[:, 1:][:, gates, ::-1].copy()
    spectra = np.empty((len(near), 2, near.shape[1], len(grid.wide_mhz)), np.float32)
    even = near + far
    odd = np.subtract(near, far, out=near)
    for part, folded in enumerate((even, odd)):
        np.matmul(folded.swapaxes(0, 1), _half_filters(grid)[part], out=spectra[:, part].swapaxes(0, 1))
    return spectra


@lru_cache(maxsize=2)
def _half_filters(grid: Grid) -> NDArray[np.float32]:
    """(cosine or sine, sample, frequency): a Hann window times each wave, made blind to a constant offset."""
    position = (np.arange(grid.step_samples) + 0.5) / grid.gate_samples - 0.5
    window = np.cos(np.pi * position) ** 2
    phase = 2 * np.pi * np.outer(position, grid.wide_mhz * grid.gate_us)
    waves = np.stack([np.cos(phase) - window @ np.cos(phase) / window.sum(), -np.sin(phase)])
    return (waves * window[:, None] / np.sqrt(2 * window @ window)).astype(np.float32)


def spread_over(frames: Sequence[int], most: int) -> list[int]:
    """Up to `most` of the frames, from the middles of equal parts."""
    count = min(most, len(frames))
    return [frames[(2 * part + 1) * len(frames) // (2 * count)] for part in range(count)]
