"""Nakagami m and homodyned K over an ROI and its frames, with their intervals."""

import math

import numpy as np
from numpy.typing import NDArray

from liverus.qus.envelope import Envelope, nakagami_m, sample_envelope, x_and_u
from liverus.qus.grid import CELLS_PER_BLOCK, Grid
from liverus.qus.homodyned import PROFILE_LIMIT, homodyned_k
from liverus.qus.intervals import Estimate, student_t
from liverus.qus.scan import Frame

MOMENTS = 5
MIN_HOMODYNED_SAMPLES = 1000


def envelope_on(grid: Grid, frame: Frame) -> Envelope:
    """Its lines and samples count from the grid's corner."""
    return sample_envelope(frame.rf[grid.area], grid.geometry.sampling_hz)


def detrended(grid: Grid, envelope: Envelope, cells: NDArray[np.bool_]) -> NDArray[np.float32]:
    keep = cells[envelope.lines // grid.strip_lines][:, envelope.samples // grid.step_samples]
    return envelope.detrended(keep)


def terms(level: NDArray[np.float32]) -> NDArray[np.float32]:
    """The envelope's five moments at each point, along a new first axis."""
    inside = level > 0
    log = np.log(level + ~inside)
    return np.stack([inside, level, level * level, log, level * log])


class SpeckleSums:
    """The moments by step of depth. As for the spectra, depths are independent where frames may not be."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._moments = np.zeros((grid.steps, MOMENTS))

    def add(self, envelope: Envelope, cells: NDArray[np.bool_]) -> None:
        by_sample = terms(detrended(self._grid, envelope, cells)).sum(axis=1)
        np.add.at(self._moments, envelope.samples // self._grid.step_samples, by_sample.T)

    def estimates(self) -> dict[str, Estimate]:
        """Intervals come from a jackknife that leaves out one stretch of depth at a time."""
        names = ("nakagami_m", "homodyned_alpha", "homodyned_k")
        clusters = self._moments[self._moments[:, 0] > 0]
        if len(clusters) >= 3 * CELLS_PER_BLOCK:
            clusters = np.add.reduceat(clusters, np.arange(0, len(clusters) - 1, 2))
        count, total = len(clusters), clusters.sum(axis=0)
        if count < 2:
            return dict.fromkeys(names, Estimate())
        sums = np.vstack([total, total - clusters])
        statistics = np.stack([1 / nakagami_m(sums), *x_and_u(sums)])
        if not np.isfinite(statistics).all():
            return dict.fromkeys(names, Estimate())
        centre, others = statistics[:, 0], statistics[:, 1:]
        shifts = (others - others.mean(axis=1, keepdims=True)) * math.sqrt(1 - 1 / count)
        shifts *= student_t(count - 1)
        m, factor = 1 / float(centre[0]), math.exp(np.linalg.norm(shifts[0]) / centre[0])
        homodyned = Estimate(), Estimate()
        if total[0] >= MIN_HOMODYNED_SAMPLES:
            fit = homodyned_k(centre[1], centre[2], shifts[1:] @ shifts[1:].T / PROFILE_LIMIT)
            homodyned = Estimate(fit.alpha, *fit.alpha_range), Estimate(fit.k, *fit.k_range)
        return dict(zip(names, (Estimate(m, m / factor, m * factor), *homodyned), strict=True))
