"""Faint vessels and shadows that stay in place, which several frames show and a single one does not."""

import numpy as np
from numpy.typing import NDArray

from liverus.qus.exclusion.cells import grown
from liverus.qus.exclusion.contrast import FRINGE
from liverus.qus.grid import CELLS_PER_BLOCK

# A patch needs a seed beyond both the first figure in standard deviations and the second in dB.
PATCH = (4.6, 1.5)
MIN_COLUMNS = 2 * CELLS_PER_BLOCK
MIN_FRAMES = 3
MIN_PAIRS = 20


def find_patches(echo_db: NDArray[np.float64], kept: NDArray[np.bool_]) -> NDArray[np.int8]:
    """(column, gate): -1 where tiles are dark for their depth in most frames, 1 where bright, else 0.

    The arguments are (frame, column, gate). Only tiles that are mostly `kept` set the tissue's level.
    """
    tissue = kept.mean(axis=0) > 0.5
    columns = tissue.sum(axis=0)
    level = np.median(echo_db, axis=0)
    ranked = np.sort(np.where(tissue, level, np.inf), axis=0)
    contrast = np.where(columns >= MIN_COLUMNS, level - ranked[columns // 2, np.arange(len(columns))], 0)
    # Tiles two gates apart share no samples. Their steps count texture too, and frames that repeat.
    judged = tissue & (columns >= MIN_COLUMNS)
    steps = np.abs(contrast[:, 2:] - contrast[:, :-2])[judged[:, 2:] & judged[:, :-2]]
    if len(echo_db) < MIN_FRAMES or len(steps) < MIN_PAIRS:
        return np.zeros(level.shape, np.int8)
    score = contrast / max(PATCH[0] * np.median(steps) / 0.954, PATCH[1])
    return grown(score > 1, score > FRINGE).astype(np.int8) - grown(score < -1, score < -FRINGE)
