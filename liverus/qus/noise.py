"""The receiver's noise floor by depth, read where the probe gives no echo."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from liverus.qus.scan import Frame, RFScan

GATE_S = 6.4e-6
MAX_LINES = 256
# The spectrum up to Nyquist is read in this many parts; a floor is this many in a row, flat within FLAT_DB.
PARTS = 32
PLATEAU_PARTS = 5
FLAT_DB = 2.0
# What lies further below the peak may be the window's own leakage.
DYNAMIC_RANGE_DB = 80.0
MAX_CLIPPED_LINES = 0.1
ROUNDING_DB = 10 * np.log10(1 / 12)
BLACKMAN_HARRIS = (0.35875, -0.48829, 0.14128, -0.01168)


@dataclass(frozen=True, eq=False)
class NoiseSurvey:
    """The whole spectrum in coarse parts: `db` is (depth, part), on the scale of `Tiles.db`.

    At `clipped` depths, clipping spreads the echo over all frequencies and hides the floor.
    `whole_numbers` says that the samples are integers, whose rounding makes a floor that no gain moves.
    """

    depths_mm: NDArray[np.float64]
    mhz: NDArray[np.float64]
    db: NDArray[np.float64]
    clipped: NDArray[np.bool_]
    whole_numbers: bool

    @property
    def peak_db(self) -> NDArray[np.float64]:
        return self.db[:, 1:].max(axis=1)

    def stretches(self) -> NDArray[np.float64]:
        """(depth, stretch, part): each run of neighbouring parts, without those at 0 Hz and Nyquist."""
        return sliding_window_view(self.db[:, 1:-1], PLATEAU_PARTS, axis=1)

    def plateaus_db(self) -> NDArray[np.float64]:
        """(depth, stretch): the level of each stretch that may be noise, and infinity for the others."""
        stretches = self.stretches()
        level = stretches.mean(axis=2)
        flat = np.ptp(stretches, axis=2) < FLAT_DB
        # The top of a wide echo spectrum is flat too, but then lower ground lies to both sides.
        lowest_before = np.minimum.accumulate(stretches.min(axis=2), axis=1)
        lowest_after = np.minimum.accumulate(stretches.min(axis=2)[:, ::-1], axis=1)[:, ::-1]
        crest = level > np.maximum(lowest_before, lowest_after) + 2 * FLAT_DB
        in_range = level > self.peak_db[:, None] - DYNAMIC_RANGE_DB
        return np.where(flat & ~crest & in_range & ~self.clipped[:, None], level, np.inf)

    def floor_at(self, depths_mm: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """The floor in dB, and whether it was seen. If not, it is a bound: the spectrum's lowest point."""
        plateau = self.plateaus_db().min(axis=1)
        seen = np.isfinite(plateau)
        floor = np.where(seen, plateau, self.db[:, 1:].min(axis=1))
        return np.interp(depths_mm, self.depths_mm, floor), np.interp(depths_mm, self.depths_mm, seen) > 0.5


def survey_noise(scan: RFScan, frames: Sequence[Frame]) -> NoiseSurvey:
    """Medians over lines and within each part ignore bright targets, glitches and narrow interference."""
    geometry = scan.geometry
    length = 2 * PARTS * int(np.clip(round(GATE_S * geometry.sampling_hz / (2 * PARTS)), 2, 16))
    lines = np.concatenate([frame.rf for frame in frames])
    lines = lines[:: -(-len(lines) // MAX_LINES)]
    lines = np.pad(lines, ((0, 0), (0, max(0, length - geometry.samples))))
    phase = 2 * np.pi * (np.arange(length) + 0.5) / length
    window = sum(weight * np.cos(order * phase) for order, weight in enumerate(BLACKMAN_HARRIS))
    gates = sliding_window_view(lines, length, axis=1)[:, :: length // 2]
    gates = gates - gates.mean(axis=2, keepdims=True)
    spectra = fft.rfft(gates * (window / np.linalg.norm(window)).astype(np.float32))[..., :-1]
    power = np.abs(spectra).transpose(1, 2, 0).reshape(gates.shape[1], PARTS, -1) ** 2
    clipped = np.zeros(len(power))
    for frame in frames:
        if frame.clipped is not None and geometry.samples >= length:
            hits = sliding_window_view(frame.clipped, length, axis=1)[:, :: length // 2].any(axis=2)
            clipped += hits.mean(axis=0) / len(frames)
    steps = np.diff(lines[len(lines) // 2])
    return NoiseSurvey(
        depths_mm=geometry.first_depth_mm
        + geometry.sample_spacing_mm * length / 2 * np.arange(1.0, len(power) + 1),
        mhz=(np.arange(PARTS) + 0.5) * geometry.sampling_hz / 2e6 / PARTS,
        db=typical_db(power) + 20 * np.log10(scan.amplitude_unit),
        clipped=clipped > MAX_CLIPPED_LINES,
        whole_numbers=bool(np.abs(steps - np.rint(steps)).max() < 0.01) and scan.amplitude_unit == 1,
    )


def typical_db(power: NDArray[np.floating]) -> NDArray[np.float64]:
    """The mean of exponentially distributed power along the last axis, from its median."""
    middle = power.shape[-1] // 2
    median = np.partition(power, middle, axis=-1)[..., middle].astype(np.float64)
    return 10 * np.log10(median / np.log(2) + np.finfo(np.float32).tiny)
