"""Statistics of the echo envelope. They need no reference.

Everything follows from five sums over the intensity I (the envelope squared, its trend removed):
n, sum I, sum I^2, sum ln I and sum I ln I. They lie along the last axis and add up over lines and frames.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

# About one sample for each speckle cell: closer ones would cost time and add little information.
GRID_HZ = 2.5e6
MIN_SAMPLE_STEP = 8
GRID_LINES = 128
FILTER_STEPS = 4
DEPTH_SIGMA_POINTS = 6.0
LATERAL_SIGMA_POINTS = 5.0
MIN_SAMPLES = 30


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


def sample_envelope(rf: np.ndarray, sampling_hz: float) -> Envelope:
    """The analytic signal's intensity, computed only at the grid's points. `rf` is (line, sample)."""
    step = max(MIN_SAMPLE_STEP, round(sampling_hz / GRID_HZ))
    line_step = max(1, rf.shape[0] // GRID_LINES)
    lines = np.arange(0, rf.shape[0], line_step)
    pieces = rf.shape[1] // step
    rows = max(pieces - FILTER_STEPS + 1, 0)
    signal = np.asarray(rf[::line_step, : pieces * step], np.float32).reshape(-1, step)
    partial = (_analytic_filter(step) @ signal.T).reshape(FILTER_STEPS, 2, len(lines), pieces)
    analytic = np.sum([partial[lag, ..., lag : lag + rows] for lag in range(FILTER_STEPS)], axis=0)
    # Simulators write amplitudes whose squares underflow float32.
    analytic /= np.abs(analytic).max(initial=np.finfo(np.float32).tiny)
    return Envelope(analytic[0] ** 2 + analytic[1] ** 2, lines, (np.arange(rows) + FILTER_STEPS // 2) * step)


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
    """A Hann-windowed band-pass for positive frequencies only, cut into (lag and real/imaginary, step)."""
    taps = FILTER_STEPS * step
    time = np.arange(taps) - taps // 2
    window = np.cos(np.pi * time / taps) ** 2
    width = 0.5 - 4 / taps
    kernel = window * width * np.sinc(width * time) * np.exp(0.5j * np.pi * time)
    kernel -= window * kernel.sum() / window.sum()  # Scanners' DC offset must not pass.
    parts = np.stack([kernel.real, kernel.imag]).reshape(2, FILTER_STEPS, step)
    return parts.transpose(1, 0, 2).reshape(-1, step).astype(np.float32)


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
