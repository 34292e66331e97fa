"""Recognising one acquisition that appears twice: in the frames of a cine, or in two files."""

import base64
from functools import lru_cache

import numpy as np

from liverus.core.region import Rect
from liverus.io.screens import Screen
from liverus.swe.cells import cell_sums
from liverus.swe.elastogram import Elastogram

CELL = 8

COLOURED_LEVELS = 16
# Annotations come and go in fewer cells than this percentile sees.
PERCENTILE = 75
NOISE_LEVELS = {False: 0.75, True: 2.0}
SHARE_OF_TEXTURE = 0.35

SIGNATURE_CELLS = 12
LEAST_SHARED_CELLS = 24
SAME_SPECKLE_SHARE = 0.85
SAME_LEVEL = 0.007
SAME_PATTERN = 0.03
# Each cell is 16 bits: two for its speckle, the rest for log(1 + kPa) in these steps, or 0 for no value.
LOG_STEP = 0.0005


class CineRepeats:
    """The elastograms seen so far in one cine, by which its repeats are told before any decoding.

    The B-mode under the overlay moves on with every frame, but adds only grey. So frames are compared by
    what is left without grey, averaged over cells against JPEG noise.
    """

    def __init__(self) -> None:
        self._seen: list[tuple[tuple[int, int], Rect, np.ndarray, float]] = []

    def add(self, screen: Screen, box: Rect) -> None:
        chroma = _chroma(screen, box)
        coloured = _coloured(chroma)
        steps = np.abs(chroma[..., 2:] - chroma[..., :-2]).max(axis=0)[coloured[:, 2:] & coloured[:, :-2]]
        texture = float(np.percentile(steps, PERCENTILE)) if steps.size else 0.0
        tolerance = max(NOISE_LEVELS[screen.lossy], SHARE_OF_TEXTURE * texture)
        self._seen.append((screen.size, box, chroma, tolerance))

    def has(self, screen: Screen) -> bool:
        chromas: dict[Rect, np.ndarray] = {}
        for size, box, earlier, tolerance in reversed(self._seen):
            if size != screen.size:
                continue
            if box not in chromas:
                chromas[box] = _chroma(screen, box)
            change = np.abs(chromas[box] - earlier).max(axis=0)[_coloured(chromas[box]) | _coloured(earlier)]
            if 100 * np.count_nonzero(change <= tolerance) >= PERCENTILE * change.size:
                return True
        return False


def _chroma(screen: Screen, rect: Rect) -> np.ndarray:
    """(2, row, column) over the cells of `rect`, in 8-bit levels."""
    red, green, blue = (cell_sums(screen.rgb[rect.slices][..., channel], CELL) for channel in range(3))
    return np.stack([red - green, blue - green]) / CELL**2


def _coloured(chroma: np.ndarray) -> np.ndarray:
    return np.abs(chroma).max(axis=0) > COLOURED_LEVELS


def frame_signature(elastogram: Elastogram) -> str:
    """About 400 characters of the speckle and stiffness in mid-box, on a grid that is fixed to the screen.

    A frozen frame that was saved before and after measuring, or in two formats, keeps both.
    """
    rect, side = elastogram.rect, CELL * SIGNATURE_CELLS
    column = max((rect.x + rect.right - side) // (2 * CELL), 0)
    row = max((rect.y + rect.bottom - side) // (2 * CELL), 0)
    grid = Rect(column * CELL, row * CELL, side, side)
    shared = grid.intersection(rect)
    source, target = shared.shifted(-rect.x, -rect.y).slices, shared.shifted(-grid.x, -grid.y).slices
    kpa, grey = np.zeros((2, side, side), np.float32)
    valid = np.zeros((side, side), bool)
    valid[target] = elastogram.valid[source]
    kpa[target] = np.where(valid[target], elastogram.kpa[source], 0)
    grey[target] = elastogram.picture[source] @ np.array([0.299, 0.587, 0.114], np.float32)
    level = np.log1p(cell_sums(kpa, CELL) / CELL**2) / LOG_STEP * (cell_sums(valid, CELL) == CELL**2)
    quarters = cell_sums(grey, CELL // 2).reshape(SIGNATURE_CELLS, 2, SIGNATURE_CELLS, 2)
    down = (quarters[:, 0] - quarters[:, 1]).sum(axis=2) > 1
    across = (quarters[..., 0] - quarters[..., 1]).sum(axis=1) > 1
    cells = 4 * level.round() + 2 * down + across
    return base64.b64encode(np.append([column, row], cells).astype("<u2").tobytes()).decode()


def same_frame(one: str, other: str) -> bool:
    """Whether two signatures show one acquisition."""
    (first_grid, first), (second_grid, second) = _unpacked(one), _unpacked(other)
    shared = first_grid.intersection(second_grid)
    first = first[shared.shifted(-first_grid.x, -first_grid.y).slices]
    second = second[shared.shifted(-second_grid.x, -second_grid.y).slices]
    measured = np.minimum(first, second) >= 4
    first, second = first[measured], second[measured]
    if first.size < LEAST_SHARED_CELLS or _speckle_share(first ^ second) > 1 - SAME_SPECKLE_SHARE:
        return False
    if not 0.25 < _speckle_share(first) < 0.75:  # A flat picture has no speckle to recognise it by.
        return False
    change = LOG_STEP * (first // 4 - second // 4)
    return bool(abs(np.median(change)) <= SAME_LEVEL and np.median(np.abs(change)) <= SAME_PATTERN)


def _speckle_share(cells: np.ndarray) -> float:
    """Of the speckle's bits that are set."""
    return int(np.count_nonzero(cells & 1) + np.count_nonzero(cells & 2)) / (2 * cells.size)


@lru_cache(maxsize=64)
def _unpacked(text: str) -> tuple[Rect, np.ndarray]:
    numbers = np.frombuffer(base64.b64decode(text), "<u2").astype(int)
    grid = Rect(int(numbers[0]), int(numbers[1]), SIGNATURE_CELLS, SIGNATURE_CELLS)
    return grid, numbers[2:].reshape(grid.shape)
