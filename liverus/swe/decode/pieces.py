"""Connected pieces, found from a mask's runs. On sparse masks that is much quicker than ndimage.label."""

import numpy as np


class Pieces:
    """A mask's connected pieces in reading order: their `areas`, and `bounds` (left, top, right, bottom)."""

    def __init__(self, mask: np.ndarray, diagonal: bool = True) -> None:
        height, width = self._shape = len(mask), mask.shape[1] + 1  # A blank column ends each row's runs.
        flat = np.zeros(height * width + 1, bool)
        flat[1:].reshape(height, width)[:, :-1] = mask
        self._edges = np.concatenate([[0], (flat[1:] != flat[:-1]).nonzero()[0], [height * width]])
        starts, stops = self._edges[1:-1].reshape(-1, 2).T.copy()
        # Of two runs that touch, one is the first in its row to touch the other.
        rows = np.array([[-width], [width]])
        others = stops.searchsorted(starts + (rows - diagonal), "right")
        touch = (others < starts.size) & (starts.take(others, mode="clip") < stops + (rows + diagonal))
        roots, pairs = np.arange(starts.size), np.array([touch.nonzero()[1], others[touch]])
        while (pairs[0] != pairs[1]).any():  # Until each run points at the first of its piece.
            np.minimum.at(roots, np.maximum(*pairs), np.minimum(*pairs))
            for _ in range(roots.size.bit_length()):
                roots = roots[roots]
            pairs = roots[pairs]
        firsts = (roots == np.arange(roots.size)).nonzero()[0]
        self._owners, (y, x) = firsts.searchsorted(roots), np.divmod(starts, width)
        left, top, right, bottom = x[firsts], y[firsts], x[firsts], y[firsts]
        np.minimum.at(left, self._owners, x)
        np.maximum.at(right, self._owners, stops % width)
        np.maximum.at(bottom, self._owners, y)
        self.bounds = np.array([left, top, right, bottom + 1]).T
        self.areas = np.bincount(self._owners, stops - starts)

    def painted(self, values: np.ndarray) -> np.ndarray:
        """Each piece filled with its value, on zeros."""
        runs = np.zeros(self._edges.size - 1, values.dtype)
        runs[1::2] = values[self._owners]
        return runs.repeat(self._edges[1:] - self._edges[:-1]).reshape(self._shape)[:, :-1]
