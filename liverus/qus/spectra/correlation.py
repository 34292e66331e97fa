"""How alike neighbouring lines are, by depth.

They share much of their speckle but none of their noise. The beam sets how much, so at one depth and
frequency the scan and the reference correlate alike until one of them sinks into the noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from liverus.qus.spectra.grid import Grid, sliding
from liverus.qus.spectra.tiles import gate_spectra

Flags = NDArray[np.bool_]
# Lines that correlate less than this are too far apart to tell anything.
OVERLAPPING = 0.35
# The share of the correlation that is left at a signal-to-noise ratio of 9.5 dB.
LEFT = 0.9
# An aberrating wall lowers the correlation at every depth, but hardly below this share.
ABERRATED = 0.5
GATES_AVERAGED = 5
# This noise cannot be subtracted, so keep a block away, over which a liver's echo falls by about 4 dB.
MARGIN_GATES = 4


@dataclass(frozen=True, eq=False)
class LineCorrelation:
    """Between neighbouring lines, by gate, in the band's `low` and `high` thirds."""

    low: NDArray[np.float64]
    high: NDArray[np.float64]
    pairs: int

    @classmethod
    def of(cls, frames: Sequence[NDArray[np.float32]], grid: Grid) -> "LineCorrelation":
        shared, power = np.zeros((2, grid.gates, len(grid.mhz)), complex)
        for rf in frames:
            real, imaginary = gate_spectra(rf, grid)[..., grid.band].transpose(1, 2, 3, 0)
            spectra = (real + 1j * imaginary).astype(complex, order="C")
            left, right = spectra[..., :-1], spectra[..., 1:]
            shared += np.vecdot(left, right)
            power += (np.vecdot(left, left) + np.vecdot(right, right)) / 2
        by_gate = np.pad(np.abs(shared / (power + 1e-300)), ((GATES_AVERAGED // 2,), (0,)), mode="symmetric")
        smooth, third = sliding(by_gate, GATES_AVERAGED, 0) / GATES_AVERAGED, by_gate.shape[1] // 3
        return cls(smooth[:, :third].mean(axis=1), smooth[:, -third:].mean(axis=1), left.shape[-1])

    def at(self, gates: slice) -> "LineCorrelation":
        return LineCorrelation(self.low[gates], self.high[gates], self.pairs)

    @property
    def lag(self) -> int:
        """The distance in lines at which about half the correlation is left, if the beam is Gaussian."""
        typical = np.clip(np.median(self.low + self.high) / 2, 0.1, 0.99)
        return int(np.clip(np.rint(np.sqrt(np.log(0.55) / np.log(typical))), 1, self.pairs // 4 + 1))

    @property
    def variance(self) -> NDArray[np.float64]:
        """Of `high`, generously: frames may repeat each other, and so do lines that correlate."""
        return np.abs(1 - self.high**2) / (GATES_AVERAGED * self.pairs)

    def fallen_below(self, other: "LineCorrelation", above_floor: Flags) -> Flags:
        """The gates in noise that the floor, by which only those `above_floor` are used, does not explain.

        Noise does not go away again, so it begins where most gates beneath have lost correlation too.
        """
        telling = other.high > OVERLAPPING
        if not telling.any():
            return telling
        low = np.quantile(self.low[telling] / (other.low[telling] + 1e-9), 0.75)
        high = np.max(self.high[telling] / other.high[telling])
        expected = other.high * np.clip(min(low, high), ABERRATED, 1)
        clear = expected - self.high > 2 * np.sqrt(self.variance + other.variance)
        fallen = telling & clear & (self.high < LEFT * expected)
        fallen_below, telling_below = (np.cumsum(flags[::-1])[::-1] for flags in (fallen, telling))
        onsets = np.flatnonzero(fallen & (fallen_below >= 0.75 * telling_below))
        if not len(onsets) or not above_floor[onsets[0] : onsets[0] + MARGIN_GATES].all():
            return np.zeros_like(fallen)
        return np.arange(len(fallen)) >= onsets[0] - MARGIN_GATES
