"""The noise by depth, which depths and frequencies stand clear of it, and the corrections that they need."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.polynomial import polyvander
from numpy.typing import NDArray
from scipy import fft

from liverus.core.errors import Rejected
from liverus.qus.scan import Frame, RFScan
from liverus.qus.spectra.band import interference_db, typical_db
from liverus.qus.spectra.correlation import LineCorrelation
from liverus.qus.spectra.grid import Grid
from liverus.qus.spectra.tiles import DB_PER_NEPER, TINY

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
# Every frequency of a depth, and the mean level of a tile, must stand this far above the floor.
DEPTH_MARGIN_DB = 8.0
TILE_MARGIN_DB = 5.0
# Beyond the band more is asked, since the log of a few lines' mean power feels even faint noise.
OUTER_MARGIN_DB = 15.0
# Further below the spectrum's peak, a short gate shows its own leakage.
LEAKAGE_DB = 45.0
INTERFERENCE_MARGIN_DB = 13.0
MAX_CLIPPED = 0.01
# The SD, in a gate's resolutions, over which a spectrum's slope and curvature are read.
SMOOTHING_BINS = 2.0
BLACKMAN_HARRIS = (0.35875, -0.48829, 0.14128, -0.01168)


@dataclass(frozen=True, eq=False)
class NoiseSurvey:
    """The whole spectrum in coarse parts: `db` is (depth, part), on the scale of `Tiles.db`.

    At `clipped` depths, clipping spreads the echo over all frequencies and hides the floor.
    `whole_numbers` says that the samples are integers, whose rounding makes a floor that no gain moves.
    `fine_db` is (depth, frequency) from 0 Hz towards Nyquist, for looking at.
    """

    depths_mm: NDArray[np.float64]
    mhz: NDArray[np.float64]
    db: NDArray[np.float64]
    clipped: NDArray[np.bool_]
    whole_numbers: bool
    fine_mhz: NDArray[np.float64]
    fine_db: NDArray[np.float64]

    @property
    def peak_db(self) -> NDArray[np.float64]:
        return self.db[:, 1:].max(axis=1)

    @property
    def low_floor_db(self) -> NDArray[np.float64]:
        """The lowest point beneath the echo's frequency, where drift and hum may stand above the floor."""
        below = np.arange(PARTS) <= 1 + self.db[:, 1:].argmax(axis=1, keepdims=True)
        return np.where(below, self.db, np.inf).min(axis=1)

    def at(self, depths_mm: NDArray[np.float64]) -> "NoiseSurvey":
        """The survey at other depths. Those beyond its own count as clipped, which hides the floor."""
        blend = np.array([np.interp(depths_mm, self.depths_mm, one) for one in np.eye(len(self.db))]).T
        beyond = (depths_mm < self.depths_mm[0] - 1) | (depths_mm > self.depths_mm[-1] + 1)
        clipped = beyond | (blend @ self.clipped > 0.01)
        return replace(
            self, depths_mm=depths_mm, db=blend @ self.db, clipped=clipped, fine_db=blend @ self.fine_db
        )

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
    fine = power.reshape(len(power), length // 2, -1).mean(axis=2)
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
        fine_mhz=fft.rfftfreq(length, 1e6 / geometry.sampling_hz)[:-1],
        fine_db=10 * np.log10(fine + TINY) + 20 * np.log10(scan.amplitude_unit),
    )


@dataclass(frozen=True, eq=False)
class Background:
    """What is not echo, by gate; `interference_db` is (gate, frequency)."""

    survey: NoiseSurvey
    floor_db: NDArray[np.float64]
    floor_seen: NDArray[np.bool_]
    low_floor_db: NDArray[np.float64]
    leakage_db: NDArray[np.float64]
    interference_db: NDArray[np.float64]
    correlation: LineCorrelation

    @classmethod
    def of(cls, scan: RFScan, grid: Grid, frames: Sequence[Frame]) -> "Background":
        rf = [frame.rf for frame in frames]
        survey, depths = survey_noise(scan, frames), grid.gate_depths_mm
        return cls(
            survey,
            *survey.floor_at(depths),
            np.interp(depths, survey.depths_mm, survey.low_floor_db),
            np.interp(depths, survey.depths_mm, survey.peak_db) - LEAKAGE_DB,
            interference_db(rf, grid) + 20 * np.log10(scan.amplitude_unit),
            LineCorrelation.of(rf, grid),
        )

    def audible(self, level_db: NDArray[np.float32]) -> NDArray[np.bool_]:
        """For tiles, (..., gate)."""
        return level_db > self.floor_db + TILE_MARGIN_DB


@dataclass(frozen=True, eq=False)
class DepthQuality:
    """`usable` is by gate and `clean` by frequency of the band. The others are (gate, wide frequency).

    A spectrum plus `correction_db` is the echo's own. `below_peak_db` is infinite where it cannot be trusted.
    """

    usable: NDArray[np.bool_]
    clean: NDArray[np.bool_]
    correction_db: NDArray[np.float64]
    below_peak_db: NDArray[np.float64]

    def at(self, gates: slice) -> "DepthQuality":
        return DepthQuality(
            self.usable[gates], self.clean, self.correction_db[gates], self.below_peak_db[gates]
        )


def assess(db: NDArray[np.float64], background: Background, grid: Grid, wanted: NDArray) -> DepthQuality:
    """Judge a scan's mean (gate, wide frequency) spectra. Interference counts only at the `wanted` gates."""
    floor, band = background.floor_db[:, None], grid.band
    audible = db > np.maximum(floor + DEPTH_MARGIN_DB, background.leakage_db[:, None])
    usable = np.logical_and.reduce(audible[:, band], axis=1)
    disturbed = background.interference_db > db - INTERFERENCE_MARGIN_DB
    # A steady line shows at many depths; the ripple of a reverberation or a pair of targets does not.
    clean = disturbed[usable & wanted].sum(axis=0) <= (usable & wanted).sum() / 3
    require_frequencies(clean[band])
    noise_share = 10 ** (np.minimum(floor - db, -DEPTH_MARGIN_DB) / 10) * background.floor_seen[:, None]
    denoising = 10 * np.log10(1 - noise_share)
    smooth_db, smearing_db = _smoothed(db + denoising, grid, audible & clean)

    # Outside the band nothing else vouches for the echo, so it counts only up to the first sign of noise.
    # The smoothed spectrum decides, or points would be chosen for their own speckle.
    clear = audible & (smooth_db > floor + OUTER_MARGIN_DB)
    clear[:, : band.start] &= smooth_db[:, : band.start] > background.low_floor_db[:, None] + DEPTH_MARGIN_DB
    for outwards in (clear[:, band.stop :], clear[:, : band.start][:, ::-1]):
        outwards[:] = np.logical_and.accumulate(outwards, axis=1)
    peak_db = np.max(db, axis=1, keepdims=True, where=clean, initial=-np.inf)
    below_peak_db = np.where(clear & clean & ~disturbed, peak_db - smooth_db, np.inf)
    below_peak_db[:, band] = np.where(clean[band], 0, np.inf)
    return DepthQuality(usable, clean[band], denoising - smearing_db, below_peak_db)


def require_frequencies(clean: NDArray[np.bool_]) -> None:
    if clean.mean() < 0.5:
        raise Rejected("Narrow interference lines cover most of the band; choose a band that avoids them.")


def _smoothed(db: NDArray[np.float64], grid: Grid, sound: NDArray[np.bool_]) -> tuple[NDArray, NDArray]:
    """A spectrum S smoothed, and what the gate's finite resolution adds to it where it slopes or curves.

    To second order it adds (v / 2) ((ln S)'' + (ln S)'^2) to ln S, where v = 1 / (3 T^2) is the
    variance in frequency of a Hann window of duration T. S is a parabola through the `sound` points nearby.
    """
    offset = np.subtract.outer(grid.wide_mhz, grid.wide_mhz) * grid.gate_us
    kernels = np.exp(-0.5 * (offset / SMOOTHING_BINS) ** 2) * np.moveaxis(polyvander(offset, 4), -1, 0)
    weight = sound + 1e-3
    moments, targets = np.moveaxis(weight @ kernels, 0, -1), (weight * db / DB_PER_NEPER) @ kernels[:3]
    fit = np.linalg.solve(sliding_window_view(moments, 3, axis=-1), np.moveaxis(targets, 0, -1)[..., None])
    return DB_PER_NEPER * fit[..., 0, 0], DB_PER_NEPER * (2 * fit[..., 2, 0] + fit[..., 1, 0] ** 2) / 6


def in_the_noise(grid: Grid, whose: str) -> Rejected:
    low, high = grid.band_mhz
    return Rejected(
        f"The band of {low:g} to {high:g} MHz lies in the noise of the {whose} in this ROI; "
        "choose a band nearer the echoes' peak, or a shallower ROI."
    )


def require_unclipped(share_by_gate: NDArray[np.float64], grid: Grid, whose: str) -> None:
    worst = int(share_by_gate.argmax())
    if share_by_gate[worst] > MAX_CLIPPED:
        raise Rejected(
            f"The {whose} is clipped: {share_by_gate[worst]:.0%} of the samples at "
            f"{grid.gate_depths_mm[worst]:.0f} mm hit the receiver's limit; lower the gain, or use the "
            "automatic ROI, which leaves them out."
        )
