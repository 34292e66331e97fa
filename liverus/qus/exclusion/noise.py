"""Depths at which the echo has sunk into the noise. Each is judged by itself, so gain and TGC cancel."""

import numpy as np
from numpy.typing import NDArray

from liverus.qus.exclusion.cells import BINS, TINY, Cells, Flags, downwards, spectra

SEGMENT_ROWS = 4
MIN_SNR_DB = 10.0
# A receive filter gives noise a peak of its own. Unlike speckle, it differs from one line to the next.
MAX_FILTERED_NOISE_DB = 16.0
NOISE_CORRELATION = 0.25
ECHO_CORRELATION = 0.6


def noisy_rows(rf: NDArray[np.float32], cells: Cells) -> Flags:
    rows = cells.power.shape[1]
    segment_rows = min(SEGMENT_ROWS, rows)
    power = spectra(rf, segment_rows * cells.samples, 24)[:, 1:]
    level_db = 10 * np.log10(power + TINY)
    band = level_db[:, segment_rows * BINS[0] - 1 : segment_rows * BINS[-1]]
    if band.size == 0:
        return np.ones(rows, bool)
    floor_db = np.sort(level_db, axis=1)[:, level_db.shape[1] // 8]
    centres = segment_rows * (np.arange(len(power)) + 0.5) - 0.5
    snr_db = np.interp(np.arange(rows), centres, band.mean(axis=1) - floor_db)
    return (snr_db < MIN_SNR_DB) | ((snr_db < MAX_FILTERED_NOISE_DB) & _decorrelated(cells))


def _decorrelated(cells: Cells) -> Flags:
    """The rows beneath the last one whose neighbouring lines are alike. None if lines never overlap."""
    left, right = cells.echoes[:-1:2], cells.echoes[1::2]
    shared = np.abs((left * right.conj()).sum(axis=0).sum(axis=1))
    total = cells.power.mean(axis=0) * len(left)
    correlation = shared / (total + TINY)
    if correlation.max() < ECHO_CORRELATION:
        return np.zeros(len(total), bool)
    return ~downwards((correlation > NOISE_CORRELATION)[None, ::-1])[0, ::-1]
