"""From stored values to real RF: clipping, DC offset, gain, I/Q and extreme amplitudes."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from liverus.core.errors import LiverusError
from liverus.qus.geometry import Geometry
from liverus.qus.scan.recording import Recording

# Echoes reach their highest value once or twice. A receiver's limit is reached again and again.
CLIPPED_REPEATS = 8
# Below this many levels, rounding alone makes the highest value repeat.
CLIPPED_MIN_COUNTS = 100
# Within this range of peaks, fourth powers of faint echoes and their sums stay inside float32.
SAFE_PEAKS = (1e-2, 1e6)
# The baseline is all below the first frequency and nothing above the second. No imaging probe echoes there.
BASELINE_MHZ = (0.4, 0.8)
# It counts with this share of the power over a quarter of the depth. From this rate on, noise has far less.
SWING_SHARE, MIN_SWING_SAMPLING_HZ = 0.5, 8e6
# I/Q is interpolated from this many samples to each side, in pieces of this length.
IQ_REACH, IQ_PIECE = 24, 32


@dataclass(frozen=True, eq=False)
class Frame:
    """Real RF as (line, sample), free of DC offset and of the gain that the file records.

    `clipped` marks the samples that hit the receiver's limit, and is None if none did.
    """

    rf: NDArray[np.float32]
    clipped: NDArray[np.bool_] | None = None


@dataclass(frozen=True, eq=False)
class FrameReader:
    recording: Recording
    geometry: Geometry
    demodulation_hz: float
    amplitude_unit: float
    baseline_swings: bool

    def __call__(self, index: int, lines: NDArray[np.intp] | slice = slice(None)) -> Frame:
        stored = self.recording.stored(index)[lines]
        within_line = tuple(range(1, stored.ndim))
        lows, highs = stored.min(axis=within_line), stored.max(axis=within_line)
        low, high = lows.min(), highs.max()
        if not (np.isfinite(low) and np.isfinite(high)):
            raise LiverusError(f"Frame {index} holds values that are not finite numbers (NaN or infinity).")
        if max(float(high), -float(low)) > 1e3 * SAFE_PEAKS[1] * self.amplitude_unit:
            raise LiverusError(f"Frame {index} holds values far beyond the first frame's; it is damaged.")
        clipped = find_clipped(stored, lows, highs)
        if self.amplitude_unit != 1:
            stored = stored / np.float64(self.amplitude_unit)
        values = stored.astype(np.float32, order="C")
        if self.recording.iq:
            rf = remodulate(values, self.geometry, self.demodulation_hz)
            if clipped is not None:
                clipped = np.repeat(clipped.any(axis=2), rf.shape[1] // stored.shape[1], axis=1)
        else:
            rf = values
            swings, samples = self.baseline_swings, rf.shape[1]
            rf -= (
                baseline(rf, self.geometry.sampling_hz)
                if swings
                else (rf @ np.ones(samples, "f4") / samples)[:, None]
            )
        if self.recording.gain_db is not None:
            rf *= (10 ** (-self.recording.gain_db(index, self.geometry.depths_mm()) / 20)).astype(np.float32)
        return Frame(rf, clipped)


def find_clipped(stored: NDArray[Any], lows: NDArray[Any], highs: NDArray[Any]) -> NDArray[np.bool_] | None:
    """Samples at the limit of their integer type, or at a lower limit of the receiver.

    `lows` and `highs` are each line's extremes, so that only a few lines need searching.
    """
    low, high, whole = lows.min(), highs.max(), stored.dtype.kind in "iu"
    if low == high or (whole and int(high) - int(low) < 2 * CLIPPED_MIN_COUNTS):
        return None
    limits = (np.iinfo(stored.dtype).min, np.iinfo(stored.dtype).max) if whole else ()
    reached = [
        stored == extreme
        for extreme, by_line in ((low, lows), (high, highs))
        if extreme in limits or np.count_nonzero(stored[by_line == extreme] == extreme) >= CLIPPED_REPEATS
    ]
    return np.logical_or.reduce(reached) if reached else None


def baseline(rf: NDArray[np.float32], sampling_hz: float) -> NDArray[np.float32]:
    """What is too slow to be an echo. The cosine transform mirrors each line, so its ends make no step."""
    from scipy import fft

    mhz = np.arange(rf.shape[1]) / (2 * rf.shape[1]) * sampling_hz / 1e6
    slow = np.sin(np.pi / 2 * np.interp(mhz, BASELINE_MHZ, (1, 0))) ** 2
    return fft.idct(fft.dct(rf) * slow.astype(np.float32))


def baseline_swings(stored: NDArray[Any], sampling_hz: float) -> bool:
    """Most scanners have only an offset, and their lines' means are much quicker to remove."""
    if sampling_hz < MIN_SWING_SAMPLING_HZ:
        return False
    some = stored[:: max(len(stored) // 8, 1)] / (_peak(stored) or 1.0)
    some = np.nan_to_num(some - some.mean(axis=1, keepdims=True)).astype(np.float32)
    slow, whole = (np.array_split((part**2).sum(axis=0), 16) for part in (baseline(some, sampling_hz), some))
    return sum(part.sum() > SWING_SHARE * total.sum() for part, total in zip(slow, whole, strict=True)) >= 4


def amplitude_unit(first: NDArray[Any]) -> float:
    """1, or the power of two that brings the frame's peak near 1000. Dividing by it loses no digits."""
    peak = _peak(first)
    if not 1e-290 < peak < 1e290 or SAFE_PEAKS[0] <= peak <= SAFE_PEAKS[1]:
        return 1.0
    return 2.0 ** round(math.log2(peak / 1000))


def _peak(stored: NDArray[Any]) -> float:
    return max(float(stored.max()), -float(stored.min()))


def upsampling(sampling_hz: float, demodulation_hz: float) -> int:
    """The factor at which the I/Q band, moved back up by `demodulation_hz`, lies below Nyquist."""
    return math.ceil(2 * demodulation_hz / sampling_hz + 1 - 1e-9)


def remodulate(iq: NDArray[np.float32], geometry: Geometry, demodulation_hz: float) -> NDArray[np.float32]:
    """rf(t) = Re((I + iQ) exp(2 pi i f t)), after band-limited interpolation to the geometry's rate.

    A negative f stands for data stored as I - iQ.
    """
    if demodulation_hz == 0:
        return iq[..., 0] - iq[..., 0].mean(axis=1, keepdims=True)
    lines, samples, _ = iq.shape
    parts = iq.transpose(2, 0, 1).reshape(2 * lines, samples)
    padded = np.pad(parts, ((0, 0), (IQ_REACH, IQ_REACH + -samples % IQ_PIECE)))
    pieces = sliding_window_view(padded, IQ_PIECE + 2 * IQ_REACH, axis=1)[:, ::IQ_PIECE]
    fine = pieces.swapaxes(0, 1) @ _interpolation(geometry.samples // samples)
    i, q = fine.swapaxes(0, 1).reshape(2, lines, -1)[..., : geometry.samples]
    phase = 2 * np.pi * demodulation_hz / geometry.sampling_hz * np.arange(geometry.samples)
    return i * np.cos(phase).astype(np.float32) - q * np.sin(phase).astype(np.float32)


@lru_cache(maxsize=1)
def _interpolation(factor: int) -> NDArray[np.float32]:
    """From a piece and its margins to the piece's finer samples. scipy.signal is slow to import and to run.

    A long filter stays flat over most of the I/Q band. Unlike a Fourier method, it does not wrap the loud
    near field round to the faint far field.
    """
    length = 2 * IQ_REACH * factor + 1
    taps = np.sinc(np.linspace(-IQ_REACH, IQ_REACH, length)) * np.kaiser(length, 7.0)
    tap = factor * np.arange(IQ_PIECE + 2 * IQ_REACH)[:, None] - np.arange(IQ_PIECE * factor)
    return np.interp(tap, np.arange(length), factor * taps / taps.sum(), 0, 0).astype(np.float32)
