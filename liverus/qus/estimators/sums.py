"""Running sums for the echo's regression on depth, so that frames need not be kept.

The *echo* of a tile is its spectrum less the system's: BSC [dB] - 2 A, with A the loss down to it. Along an
unbroken *run* of tiles in one column it falls by twice the attenuation. Each run has a level of its own at
each frequency, so neither a change across the frame nor the enhancement behind a vessel enters the slope.
"""

import numpy as np
from numpy.typing import NDArray

from liverus.qus.estimators.fits import Floats, Spread, Trend, reach_of
from liverus.qus.spectra.grid import Grid


class SpectralSums:
    """x is a tile's echo and w its depth in cm, each less the mean of its run.

    `count` and `w` are summed by (column, gate), and `x` by (column, gate, frequency) of the grid's wide
    range. The trends are those of the frequencies whose indices are `band`.
    """

    def __init__(self, grid: Grid, band: NDArray[np.intp], wall_cm: Floats) -> None:
        self.grid, self.band, self._wall_cm = grid, band, wall_cm
        self.depths_cm = grid.gate_depths_mm / 10
        self.count, self.w = np.zeros((2, grid.columns, grid.gates))
        self.x = np.zeros((grid.columns, grid.gates, len(grid.wide_mhz)))
        self.ww, self._wx = np.zeros(grid.gates), np.zeros(self.x.shape[1:])
        self._to_run_means = np.zeros((grid.columns, grid.gates, grid.gates))
        self._by_frame: list[tuple[Floats, ...]] = []

    def add(self, echo_db: NDArray[np.float32], valid: NDArray[np.bool_]) -> None:
        """Take in (frame, column, gate, frequency) echoes, of which the `valid` tiles count."""
        # The echoes are many, so they are only ever summed, and their runs' means taken from the sums.
        # The weights are whole or half numbers, since their rounding in float32 would not average out.
        runs, gates, step_cm = _runs(valid).astype(float), np.arange(self.grid.gates), self.grid.step_mm / 10
        lengths = np.maximum(runs.sum(axis=3, keepdims=True), 1)
        offsets = runs * (gates - (runs @ gates)[..., None] / lengths)
        run_db = runs.astype(np.float32) @ echo_db / lengths
        weights = np.stack([valid, offsets.sum(axis=2)], axis=2, dtype=np.float32)
        w = step_cm * offsets.sum(axis=2)
        over_frames = weights.transpose(1, 3, 2, 0) @ echo_db.transpose(1, 2, 0, 3)
        count, ww = valid.sum(axis=1), (w * w).sum(axis=1)
        self.count += valid.sum(axis=0)
        self.w += w.sum(axis=0)
        self.x += over_frames[:, :, 0] - _over_runs(runs, run_db)
        self.ww += ww.sum(axis=0)
        self._wx += step_cm * (over_frames[:, :, 1] - _over_runs(offsets, run_db)).sum(axis=0)
        self._to_run_means += _over_runs(runs, runs / lengths)
        echo, wx = (weights @ echo_db).sum(axis=1, dtype=float)[..., self.band].swapaxes(0, 1)
        depth, wall = count @ self.depths_cm, valid.sum(axis=2) @ self._wall_cm
        self._by_frame.append((step_cm * wx, ww.sum(axis=1), echo, depth, wall, count.sum(axis=1)))

    def centring(self) -> Floats:
        """(column, gate, gate): the matrix that turns a profile in depth into the `x` that it would give."""
        return self.count[..., None] * np.eye(self.grid.gates) - self._to_run_means

    def trend(self) -> Trend:
        return _trend(*(each.sum(axis=0) for each in self._frames()))

    def frame_trends(self) -> Trend:
        """For the frames that have a valid tile."""
        sums = self._frames()
        return _trend(*(each[sums[-1] > 0] for each in sums))

    def spread(self) -> Spread:
        """The trend as each depth's residual would move it.

        Different depths hold different speckle, whatever lines, frames and the reference share at one depth.
        So depths are the clusters of a sandwich estimator, with residuals corrected for their leverage.
        """
        trend, used = self.trend(), self.count.any(axis=0)
        count, w, ww = self.count.sum(axis=0)[used], self.w.sum(axis=0)[used], self.ww[used]
        slope = -2 * trend.attenuation_db_cm
        scale = (np.einsum("cgg->g", self.centring())[used] / count - ww / ww.sum())[:, None] ** -0.5
        x = (self.x.sum(axis=0)[used][:, self.band] - np.outer(w, slope)) * scale
        wx = (self._wx[used][:, self.band] - np.outer(ww, slope)) * scale
        return Spread(trend, -wx / ww.sum() / 2, x / count.sum(), reach_of(self.depths_cm[used], np.sqrt(ww)))

    def _frames(self) -> list[Floats]:
        return [np.concatenate(each) for each in zip(*self._by_frame, strict=True)]


def _runs(valid: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """(frame, column, run, gate): the tiles of each run."""
    number = np.cumsum(np.diff(valid, prepend=False) & valid, axis=2, dtype=np.int16) * valid
    return number[:, :, None] == np.arange(1, number.max(initial=1) + 1, dtype=np.int16)[:, None]


def _over_runs(left: NDArray, right: NDArray) -> Floats:
    """Of two (frame, column, run, ...) arrays: their outer product, summed over each column's runs."""
    left, right = (each.swapaxes(0, 1).reshape(each.shape[1], -1, each.shape[3]) for each in (left, right))
    return left.swapaxes(1, 2) @ right


def _trend(wx: Floats, ww: Floats, echo: Floats, depth: Floats, wall: Floats, count: Floats) -> Trend:
    return Trend(-wx / ww[..., None] / 2, echo / count[..., None], depth / count, wall / count)
