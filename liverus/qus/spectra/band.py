"""The analysis band: choosing it from the data, and checking one that is given."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from liverus.core.errors import LiverusError, Rejected
from liverus.qus.geometry import Geometry
from liverus.qus.scan import Frame
from liverus.qus.spectra.grid import Grid, sample_range

# The band ends where the echo has fallen by the first of these that leaves it wide enough.
EDGES_DB = (6.0, 10.0, 15.0)
WIDE_ENOUGH = 0.35
# As a share of the centre: a gate resolves a fifteenth, and a slope needs more than that.
NARROWEST = 0.15
MIN_PEAK_DB = 10.0
LINE_DB = 6.0
SMOOTHING_BINS = 15


def choose_band(
    frames: Sequence[Frame],
    geometry: Geometry,
    depth_mm: tuple[float, float],
    certified_mhz: tuple[float, float] | None,
    whose: str,
) -> tuple[float, float]:
    """The -6 dB band of the echoes between two depths, within what the certificate covers."""
    start, stop = sample_range(geometry, depth_mm)
    mhz, db = _fine_spectrum(np.concatenate([frame.rf[:, start:stop] for frame in frames]), geometry)
    db = _without_lines(db)
    possible = (mhz > 0.04 * mhz[-1]) & (mhz < 0.95 * mhz[-1])
    mhz, db = mhz[possible], db[possible]
    # Weighting by frequency keeps slow drift, however strong, from passing for the echo.
    peak = int(np.argmax(db + 10 * np.log10(mhz))) if len(db) else 0
    if len(db) < SMOOTHING_BINS or db[peak] - db.min() < MIN_PEAK_DB:
        raise Rejected(
            f"The {whose} has no echoes above the noise from {depth_mm[0]:.0f} to {depth_mm[1]:.0f} mm, "
            "or too few samples there to choose a band; choose another depth."
        )
    top_db = db[np.abs(mhz / mhz[peak] - 1) < 0.3].max()
    for edge_db in EDGES_DB:
        outside = np.flatnonzero((db < top_db - edge_db) | (np.abs(np.log(mhz / mhz[peak])) > 1))
        low = mhz[outside[outside < peak].max(initial=-1) + 1]
        high = mhz[outside[outside > peak].min(initial=len(db)) - 1]
        if _share(low, high) >= WIDE_ENOUGH:
            break
    low, high = round(float(low), 1), round(float(high), 1)
    if certified_mhz is None:
        return low, high
    covered = max(low, certified_mhz[0]), min(high, certified_mhz[1])
    if _share(*covered) < NARROWEST:
        raise LiverusError(
            f"The certificate gives backscatter from {certified_mhz[0]:g} to {certified_mhz[1]:g} MHz, but "
            f"the echoes lie between {low:g} and {high:g} MHz; use a certificate that covers them."
        )
    return covered


def check_band(band_mhz: tuple[float, float], geometry: Geometry) -> None:
    low, high = band_mhz
    nyquist_mhz = geometry.sampling_hz / 2e6
    if high >= nyquist_mhz:
        raise LiverusError(
            f"The band reaches {high:g} MHz, at or above the Nyquist frequency of {nyquist_mhz:g} MHz; "
            "choose a lower band."
        )
    if _share(low, high) < NARROWEST:
        raise LiverusError(
            f"The band of {low:g} to {high:g} MHz is too narrow to fit a line to; "
            f"make it at least {NARROWEST * (low + high) / 2:.2g} MHz wide."
        )


def interference_db(frames: Sequence[NDArray[np.float32]], grid: Grid) -> NDArray[np.float64]:
    """(gate, frequency): what steady narrow lines add to `Tiles.db`, before the scan's amplitude unit.

    Stretches of several blocks resolve such lines from the echo around them.
    """
    lines = np.concatenate(frames)
    lines = lines[:: -(-len(lines) // 128)]
    length = min(5 * grid.gate_samples, lines.shape[1])
    starts = np.clip(grid.gate_centres[::4].astype(int) - length // 2, 0, lines.shape[1] - length)
    leaked = []
    for start in starts:
        mhz, db = _fine_spectrum(lines[:, start : start + length], grid.geometry)
        echo_db = _without_lines(db)
        narrow = db > echo_db + LINE_DB
        offset = (grid.wide_mhz[:, None] - mhz[narrow]) * grid.gate_us
        hann = np.sinc(offset) + (np.sinc(offset - 1) + np.sinc(offset + 1)) / 2
        power = 10 ** (db[narrow] / 10) - 10 ** (echo_db[narrow] / 10)
        leaked.append(hann**2 @ power * grid.gate_samples / length / 1.5)
    nearest = np.minimum((np.arange(grid.gates) + 2) // 4, len(starts) - 1)
    return 10 * np.log10(np.array(leaked)[nearest] + 1e-300)


def typical_db(power: NDArray[np.floating]) -> NDArray[np.float64]:
    """The mean of exponentially distributed power along the last axis, from its median."""
    middle = power.shape[-1] // 2
    median = np.partition(power, middle, axis=-1)[..., middle].astype(np.float64)
    return 10 * np.log10(median / np.log(2) + np.finfo(np.float32).tiny)


def _share(low: float, high: float) -> float:
    return 2 * (high - low) / (high + low)


def _fine_spectrum(lines: NDArray[np.float32], geometry: Geometry) -> tuple[NDArray, NDArray]:
    length = lines.shape[1]
    window = np.hanning(length + 2)[1:-1].astype(np.float32)
    spectra = fft.rfft((lines - lines.mean(axis=1, keepdims=True)) * (window / np.linalg.norm(window)))
    return fft.rfftfreq(length, 1e6 / geometry.sampling_hz), typical_db(np.abs(spectra.T) ** 2)


def _without_lines(db: NDArray[np.float64]) -> NDArray[np.float64]:
    """A running median, which follows slopes exactly and ignores what is under half its width."""
    return ndimage.median_filter(db, SMOOTHING_BINS, mode="nearest")
