"""A coarse grid over an elastogram. Regions are placed on it, so the work does not grow with resolution."""

import math

import numpy as np

ROI_MM = 10.0
ROI_SHARE_OF_BOX = 0.3


def pixels_per_mm(pixel_mm: float | None, box: np.ndarray) -> float:
    """Without a pixel size, lengths follow the box: a liver's is about 33 mm on a side."""
    if pixel_mm:
        return 1 / pixel_mm
    return ROI_SHARE_OF_BOX * math.sqrt(max(int(np.count_nonzero(box)), 1)) / ROI_MM


def cell_sums(values: np.ndarray, side: int) -> np.ndarray:
    """Sums over squares of `side` pixels, as float32. The last row and column of cells may be partial."""
    height, width = values.shape
    rows, columns = math.ceil(height / side), math.ceil(width / side)
    padded, ones = np.zeros((rows, side, columns * side), np.float32), np.ones(side, np.float32)
    padded.reshape(rows * side, columns * side)[:height, :width] = values
    return ((ones @ padded).reshape(-1, side) @ ones).reshape(rows, columns)


def to_pixels(cells: np.ndarray, side: int, shape: tuple[int, ...]) -> np.ndarray:
    return cells.repeat(side, axis=1).repeat(side, axis=0)[: shape[0], : shape[1]]


def disc_sums(layers: np.ndarray, radius: float) -> np.ndarray:
    """For (layer, row, column), the sum within `radius` cells of each cell, with nothing beyond the edges."""
    reach = int(radius)
    count, height, width = layers.shape
    # Padded and laid out flat, so that each step along or down is one contiguous slice.
    padded = np.zeros((count, height + 2 * reach, width + 2 * reach), np.float32)
    padded[:, reach : reach + height, reach : reach + width] = layers
    flat, row = padded.ravel(), padded.shape[2]
    chord, half = flat[reach : flat.size - reach].copy(), 0
    sums = np.zeros(flat.size, np.float32)
    used = sums[: flat.size - 2 * reach * (row + 1)]
    for dy in range(reach, -1, -1):
        while half < int(math.sqrt(radius**2 - dy**2)):
            half += 1
            chord += flat[reach - half :][: chord.size] + flat[reach + half :][: chord.size]
        for start in {reach - dy, reach + dy}:
            used += chord[start * row :][: used.size]
    return sums.reshape(padded.shape)[:, :height, :width].copy()


def grown(mask: np.ndarray, radius: float) -> np.ndarray:
    return disc_sums(mask[None], radius)[0] > 0 if mask.any() else mask


def local_mean(sums: np.ndarray, counts: np.ndarray, radius: float) -> np.ndarray:
    total, count = disc_sums(np.array([sums, counts]), radius)
    return total / np.maximum(count, 1)
