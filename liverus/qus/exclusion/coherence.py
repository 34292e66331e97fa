"""What is no echo of tissue: ring-down and reverberation, which stay alike over far more lines than a
speckle spans, and noise, which does not even span two."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from liverus.qus.exclusion.cells import (
    BINS,
    TINY,
    Cells,
    Flags,
    Levels,
    downwards,
    grown,
    mean_across,
    middle,
    share_inside,
    spectra,
    three_rows,
)

# Lines are compared at the first of these distances, in columns, over which speckle has lost its likeness.
LAGS = (2, 4, 6)
SPECKLE_LIKENESS = 0.48
MAX_SPECKLE_LIKENESS = 0.65
# Strong echoes, which may be tilted or curved. The threshold lies this far from speckle's likeness towards 1.
STRONG_SEED, STRONG_FRINGE = 0.75, 0.45
# What lies between two bounces this close is no more tissue than they are.
GAP_ROWS = 9
# Faint level lines, short or across the frame: the columns, and the power that such a line must add.
FAINT_LINES = ((11, 2.0), (61, 1.4))
# Chance gives a Rayleigh-distributed correlation, which passes this many medians once in 100,000 times.
FAINT_MEDIANS = 4.1
FAINT_RANGE = (0.3, 0.75)
RINGING = 0.3
SEGMENT_ROWS = 4
MIN_SNR_DB = 10.0
# A receive filter gives noise a peak of its own. Unlike speckle, it differs from one line to the next.
MAX_FILTERED_NOISE_DB = 16.0
NOISE_CORRELATION = 0.25
ECHO_CORRELATION = 0.6


@dataclass(frozen=True, eq=False)
class Coherence:
    """`ringing` rows share an echo across the whole width."""

    reverberation: Flags
    ringing: Flags


def find_coherence(cells: Cells) -> Coherence:
    columns, rows = cells.power.shape
    flags = np.zeros((columns, rows), bool)
    if columns < 2 * LAGS[-1]:
        return Coherence(flags, flags[0])
    echoes = np.ascontiguousarray(cells.echoes[:, cells.lines // 2 :: cells.lines][:, :columns])
    power = (np.abs(echoes) ** 2).sum(axis=0)
    for lag in LAGS:
        likeness = _likeness(_shared(echoes, lag), power, lag)
        if middle(likeness[::2, ::2]) < SPECKLE_LIKENESS:
            break
    if (strong := _both_ends(_strong(likeness), lag)).any():
        strong = ndimage.grey_closing(strong, (1, GAP_ROWS), mode="constant")

    far = min(2 * lag, LAGS[-1])
    total = (power[:-far] + power[far:]) / 2 + TINY
    alike = _shared(echoes, far) * (1 / total)
    flags = strong | _both_ends(_faint(alike, total), far)
    return Coherence(flags, (np.abs(alike.mean(axis=0)) > RINGING) | (flags.mean(axis=0) > 0.75))


def _shared(echoes: NDArray[np.complex64], lag: int) -> NDArray[np.complex64]:
    return (echoes[:, :-lag] * echoes[:, lag:].conj()).sum(axis=0)


def _both_ends(pairs: Flags, lag: int) -> Flags:
    flags = np.zeros((len(pairs) + lag, pairs.shape[1]), bool)
    flags[:-lag] = pairs
    flags[lag:] |= pairs
    return flags


def _likeness(shared: NDArray[np.complex64], power: Levels, lag: int) -> Levels:
    """A tilt turns the phase between two lines, so only each pair's magnitude is averaged."""
    amplitude = np.sqrt(three_rows(power))
    pairs = np.abs(three_rows(shared)) / (amplitude[:-lag] * amplitude[lag:] + TINY)
    return mean_across(pairs, 3)


def _strong(likeness: Levels) -> Flags:
    # Speckle widens with depth, so each row has its own level.
    speckle = ndimage.median_filter(np.sort(likeness, axis=0)[len(likeness) // 2], 21, mode="reflect")
    speckle = np.minimum(speckle, MAX_SPECKLE_LIKENESS)
    score = (likeness - speckle) / (1 - speckle)
    return grown(score > STRONG_SEED, score > STRONG_FRINGE)


def _faint(alike: NDArray[np.complex64], total: Levels) -> Flags:
    """Each cell has one vote, so that neither a loud neighbour nor the gain decides for a window."""
    found = np.zeros(alike.shape, bool)
    local = mean_across(total, FAINT_LINES[0][0], "constant")
    excess = 2 * local / (ndimage.correlate1d(local, (1, 0, 0, 0, 1), mode="mirror") + TINY)
    for columns, least_excess in FAINT_LINES:
        share = share_inside((len(alike), 1), (columns, 1))
        mean = mean_across(alike.view(np.float32), columns, "constant").view(np.complex64)
        correlation = np.abs(mean) / np.sqrt(share * share.max())
        if (lines := (correlation > FAINT_RANGE[0]) & (excess > least_excess)).any():
            found |= lines & (correlation > min(FAINT_MEDIANS * middle(correlation[::2]), FAINT_RANGE[1]))
    return found


def noisy_rows(rf: NDArray[np.float32], cells: Cells) -> Flags:
    """Each depth is judged by itself, so gain and TGC cancel."""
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
    noisy, doubtful = snr_db < MIN_SNR_DB, snr_db < MAX_FILTERED_NOISE_DB
    return noisy | (doubtful & _decorrelated(cells)) if (doubtful & ~noisy).any() else noisy


def _decorrelated(cells: Cells) -> Flags:
    """The rows beneath the last one whose neighbouring lines are alike. None if lines never overlap."""
    left, right = cells.echoes[:, :-1:2], cells.echoes[:, 1::2]
    shared = np.abs((left * right.conj()).sum(axis=1).sum(axis=0))
    total = cells.power.mean(axis=0) * left.shape[1]
    correlation = shared / (total + TINY)
    if correlation.max() < ECHO_CORRELATION:
        return np.zeros(len(total), bool)
    return ~downwards((correlation > NOISE_CORRELATION)[None, ::-1])[0, ::-1]
