"""Statistics of the echo envelope, which need no reference: Nakagami m and homodyned K.

Everything follows from five sums over the intensity I (the envelope squared, its trend removed):
n, sum I, sum I^2, sum ln I and sum I ln I. They lie along the last axis and add up over lines and frames.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.special import stdtrit

from liverus.qus.estimators.fits import IntervalEstimate
from liverus.qus.estimators.homodyned import PROFILE_LIMIT, homodyned_k
from liverus.qus.scan import Frame
from liverus.qus.spectra.grid import CELLS_PER_BLOCK, Grid, span
from liverus.qus.spectra.tiles import TINY

# About one sample for each speckle cell: closer ones would cost time and add little information.
GRID_HZ = 2.5e6
MIN_SAMPLE_STEP = 8
GRID_LINES = 128
FILTER_STEPS = 4
DEPTH_SIGMA_POINTS = 6.0
LATERAL_SIGMA_POINTS = 5.0
MIN_SAMPLES = 30
MOMENTS = 5
MIN_HOMODYNED_SAMPLES = 1000
# The degrees of freedom, 2 tr(S) - tr(S^2), that a Gaussian smoother S takes for each sigma of length.
FREEDOM_PER_SIGMA = 0.516
MAX_TREND_CORRECTION = 0.1


@dataclass(frozen=True)
class Envelope:
    """`intensity` (arbitrary units) is sampled at the frame's `lines` x `samples`."""

    intensity: np.ndarray
    lines: np.ndarray
    samples: np.ndarray

    def detrended(self, keep: np.ndarray) -> np.ndarray:
        """Intensity over its smooth trend where `keep`, a mask of its points, is set; else 0.

        The trend is a profile in depth times one across lines: an array's outer lines are several dB dimmer,
        which would pass for sparse scattering.
        """
        level = self.intensity * keep
        if np.count_nonzero(level.any(axis=0)) < 2:
            return np.zeros_like(level)
        level *= _inverse_trend(level, DEPTH_SIGMA_POINTS, steep=True)
        level *= _inverse_trend(level.T, LATERAL_SIGMA_POINTS, steep=False)[:, None]
        return level


def sample_envelope(rf: np.ndarray, sampling_hz: float, wanted: slice = slice(None)) -> Envelope:
    """The analytic signal's intensity at a grid's points, and 0 far from each line's `wanted` samples."""
    step = max(MIN_SAMPLE_STEP, round(sampling_hz / GRID_HZ))
    line_step = max(1, rf.shape[0] // GRID_LINES)
    lines = np.arange(0, rf.shape[0], line_step)
    pieces = rf.shape[1] // step
    rows = max(pieces - FILTER_STEPS + 1, 0)
    start, stop, _ = wanted.indices(rf.shape[1])
    first, last = min(max(start // step - FILTER_STEPS, 0), rows), min(stop // step, rows)
    intensity = np.zeros((len(lines), rows), np.float32)
    if first < last:
        windows = sliding_window_view(rf[::line_step], FILTER_STEPS * step, axis=1)[:, ::step]
        analytic = windows[:, first:last].swapaxes(0, 1) @ _analytic_filter(step)
        # Simulators write amplitudes whose squares underflow float32. A power of two changes no digit.
        scale = 2.0 ** -math.frexp(np.abs(analytic).max(initial=TINY))[1]
        intensity[:, first:last] = np.add(*np.square(scale * analytic).T)
    return Envelope(intensity, lines, (np.arange(rows) + FILTER_STEPS // 2) * step)


def nakagami_m(moments: np.ndarray) -> np.ndarray:
    """m = mean(I)^2 / var(I): 1 for Rayleigh speckle, less for sparse scatterers, more for coherent ones."""
    mean, square, _, _ = _means(moments)
    variance = square - mean**2
    return mean**2 / np.where(variance > 0, variance, np.nan)


def x_and_u(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """X = mean(I ln I) / mean(I) - mean(ln I) and U = mean(ln I) - ln mean(I). Rayleigh: 1 and -0.5772."""
    mean, _, log, weighted_log = _means(moments)
    return weighted_log / mean - log, log - np.log(mean)


def _means(moments: np.ndarray) -> np.ndarray:
    count = moments[..., :1]
    return np.moveaxis(moments[..., 1:] / np.where(count >= MIN_SAMPLES, count, np.nan), -1, 0)


@cache
def _analytic_filter(step: int) -> np.ndarray:
    """A Hann-windowed band-pass for positive frequencies only, as (tap, real or imaginary)."""
    taps = FILTER_STEPS * step
    time = np.arange(taps) - taps // 2
    window = np.cos(np.pi * time / taps) ** 2
    width = 0.5 - 4 / taps
    kernel = window * width * np.sinc(width * time) * np.exp(0.5j * np.pi * time)
    kernel -= window * kernel.sum() / window.sum()  # Scanners' DC offset must not pass.
    return np.stack([kernel.real, kernel.imag], axis=1, dtype=np.float32)


def _inverse_trend(level: np.ndarray, sigma: float, steep: bool) -> np.ndarray:
    """One over the smoothed mean of each column's non-zero values.

    Smoothing misjudges the ends of a `steep` trend, so there an exponential is taken out first and what the
    first smoothing leaves is smoothed again.
    """
    counts = np.count_nonzero(level, axis=0)
    used = np.flatnonzero(counts)
    counts, sums = counts[used], level.sum(axis=0)[used].astype(float)
    smoothing = _smoothing(level.shape[1], sigma)[used][:, used]
    trend = np.ones(len(used))
    if steep:
        offset = used - counts @ used / counts.sum()
        trend = np.exp(offset * (counts * offset @ np.log(sums / counts)) / (counts @ offset**2))
    for _ in range(2 if steep else 1):
        trend *= smoothing @ (sums / trend) / (smoothing @ counts)
    inverse = np.zeros(level.shape[1], np.float32)
    inverse[used] = 1 / trend
    return inverse


@cache
def _smoothing(points: int, sigma: float) -> np.ndarray:
    distance = np.subtract.outer(np.arange(points), np.arange(points)) / sigma
    return np.exp(-0.5 * distance**2) * (np.abs(distance) < 4)


def envelope_on(grid: Grid, frame: Frame, gates: slice) -> Envelope:
    """Its lines and samples count from the grid's corner."""
    first, stop, _ = gates.indices(grid.gates)
    wanted = slice(first * grid.step_samples, (stop + 1) * grid.step_samples)
    return sample_envelope(frame.rf[grid.area], grid.geometry.sampling_hz, wanted)


def detrended(grid: Grid, envelopes: Sequence[Envelope], cells: NDArray[np.bool_]) -> Envelope:
    """Intensity over its trend as (frame, line, sample), and 0 outside the (frame, strip, step) `cells`.

    The frames share one trend, and each has its own level: a trend for each would absorb some speckle.
    Only the box around the cells is returned.
    """
    first, anywhere = envelopes[0], np.logical_or.reduce(cells)
    strips, steps = first.lines // grid.strip_lines, first.samples // grid.step_samples
    lines, samples = span(anywhere.any(axis=1)[strips]), span(anywhere.any(axis=0)[steps])
    keep = cells.take(steps[samples], axis=2).astype(np.float32)
    points = np.maximum(keep.sum(axis=2).take(strips[lines], axis=1).sum(axis=1), 1)[:, None, None]
    level = keep.take(strips[lines], axis=1)
    for frame, envelope in zip(level, envelopes, strict=True):
        frame *= envelope.intensity[lines, samples]
    level /= level.sum(axis=(1, 2), keepdims=True) / points + TINY
    mean = level.sum(axis=0) / np.maximum(keep.sum(axis=0), 1)[strips[lines]]
    box = Envelope(mean, first.lines[lines], first.samples[samples])
    level *= box.detrended(mean > 0) / (mean + TINY)
    level /= level.sum(axis=(1, 2), keepdims=True) / points + TINY
    return replace(box, intensity=level)


def terms(level: NDArray[np.float32]) -> Iterator[NDArray[np.float32]]:
    """The envelope's five moments at each point. Each overwrites the one before, so sum it first."""
    term = (level > 0).astype(np.float32)
    yield term
    yield level
    yield np.square(level, out=term)
    yield np.log(np.add(level, level == 0, out=term), out=term)
    yield np.multiply(level, term, out=term)


class SpeckleSums:
    """The moments by step of depth. As for the spectra, depths are independent where frames may not be."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._moments = np.zeros((grid.steps, MOMENTS))
        self._trend_freedom = 0.0

    def add(self, envelopes: Sequence[Envelope], cells: NDArray[np.bool_]) -> None:
        box = detrended(self._grid, envelopes, cells)
        ones = np.ones(len(box.lines), np.float32)
        by_sample = [(ones @ term).sum(axis=0) for term in terms(box.intensity)]
        np.add.at(self._moments, box.samples // self._grid.step_samples, np.transpose(by_sample))
        inside = box.intensity.sum(axis=0) > 0
        widths = (
            inside.any(axis=1).sum() / LATERAL_SIGMA_POINTS + inside.any(axis=0).sum() / DEPTH_SIGMA_POINTS
        )
        self._trend_freedom = max(self._trend_freedom, FREEDOM_PER_SIGMA * widths)

    def estimates(self) -> dict[str, IntervalEstimate]:
        """Intervals come from a jackknife that leaves out one stretch of depth at a time."""
        names = ("nakagami_m", "homodyned_alpha", "homodyned_k")
        clusters = self._moments[self._moments[:, 0] > 0]
        if len(clusters) >= 3 * CELLS_PER_BLOCK:
            clusters = np.add.reduceat(clusters, np.arange(0, len(clusters) - 1, 2))
        count, total = len(clusters), clusters.sum(axis=0)
        if count < 2:
            return dict.fromkeys(names, IntervalEstimate())
        sums = np.vstack([total, total - clusters])
        statistics = np.stack([1 / nakagami_m(sums), *x_and_u(sums)])
        if not np.isfinite(statistics).all():
            return dict.fromkeys(names, IntervalEstimate())
        centre, others = statistics[:, 0], statistics[:, 1:]
        shifts = (others - others.mean(axis=1, keepdims=True)) * math.sqrt(1 - 1 / count)
        error = float(np.linalg.norm(shifts[0]) / centre[0])
        reach = float(stdtrit(count - 1, 0.975))
        # Among N independent samples m has a relative variance of 4 / N, and each degree of freedom of the
        # trend raises it by 2 / N. It also lowers X by 1 / N and raises U by 1 / (2 N).
        absorbed = min(self._trend_freedom * error**2 / 2, MAX_TREND_CORRECTION)
        m = 1 / float(centre[0]) / (1 + absorbed)
        factor = math.exp(reach * error)
        homodyned = IntervalEstimate(), IntervalEstimate()
        if total[0] >= MIN_HOMODYNED_SAMPLES:
            x, u = centre[1] * (1 + absorbed / 2), centre[2] - absorbed / 4
            # Hotelling's limit for one of two statistics whose covariance is itself an estimate.
            spare = max(count - 2, 1)
            limit = stdtrit(spare, 0.975) ** 2 * (count - 1) / spare
            fit = homodyned_k(x, u, shifts[1:] @ shifts[1:].T * limit / PROFILE_LIMIT)
            homodyned = IntervalEstimate(fit.alpha, *fit.alpha_range), IntervalEstimate(fit.k, *fit.k_range)
        return dict(zip(names, (IntervalEstimate(m, m / factor, m * factor), *homodyned), strict=True))
