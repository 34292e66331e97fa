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
    rows = values[::side].astype(np.float32)
    for start in range(1, side):
        part = values[start::side]
        rows[: len(part)] += part
    sums = rows[:, ::side].copy()
    for start in range(1, side):
        part = rows[:, start::side]
        sums[:, : part.shape[1]] += part
    return sums


def to_pixels(cells: np.ndarray, side: int, shape: tuple[int, ...]) -> np.ndarray:
    return cells.repeat(side, axis=1).repeat(side, axis=0)[: shape[0], : shape[1]]


def disc_sums(layers: np.ndarray, radius: float) -> np.ndarray:
    """For (layer, row, column), the sum within `radius` cells of each cell, with nothing beyond the edges."""
    reach = int(radius)
    count, height, width = layers.shape
    running = np.zeros((count, height + 2 * reach, width + 2 * reach + 1), np.float32)
    running[:, reach : reach + height, reach + 1 : reach + 1 + width] = layers
    np.cumsum(running, axis=2, out=running)
    sums = np.zeros(layers.shape, np.float32)
    chords: dict[int, np.ndarray] = {}
    for dy in range(-reach, reach + 1):
        half = int(math.sqrt(radius**2 - dy**2))
        if half not in chords:
            chords[half] = (
                running[..., reach + half + 1 :][..., :width] - running[..., reach - half :][..., :width]
            )
        sums += chords[half][:, reach + dy : reach + dy + height]
    return sums


def grown(mask: np.ndarray, radius: float) -> np.ndarray:
    return disc_sums(mask[None], radius)[0] > 0 if mask.any() else mask


def local_mean(sums: np.ndarray, counts: np.ndarray, radius: float) -> np.ndarray:
    total, count = disc_sums(np.stack([sums, counts]), radius)
    return total / np.maximum(count, 1)
