"""Square filters by shifted slices, which on small windows are many times quicker than scipy.ndimage."""

from collections.abc import Callable
from typing import Literal

import numpy as np

_CACHED_PIXELS = 20_000
# By the kind of array: masks, levels, sums and differences of levels, and any numbers.
_EXTREMES = {"b": (False, True), "u": (0, 255), "i": (-(2**15), 2**15 - 1), "f": (-np.inf, np.inf)}


def _windows(values: np.ndarray, reach: int, axes: tuple[int, ...], combine: np.ufunc) -> np.ndarray:
    """In a padded copy laid out flat, a shift along any axis is one contiguous slice."""
    if not values.size:
        return values.copy()
    shape, inner = list(values.shape), [slice(None)] * values.ndim
    for axis in axes:
        shape[axis], inner[axis] = shape[axis] + 2 * reach, slice(reach, reach + shape[axis])
    nothing = 0 if combine is np.add else _EXTREMES[values.dtype.kind][combine is np.minimum]
    padded = np.full(shape, nothing, values.dtype)
    padded[tuple(inner)] = values
    flat, side = padded.ravel(), 2 * reach + 1
    for axis in axes:
        step, single, covered = padded.strides[axis] // padded.itemsize, flat, 1
        while covered < side:
            # Windows of a maximum or minimum may overlap, so they can double.
            by = 1 if combine is np.add else min(covered, side - covered)
            later = single[covered * step :] if combine is np.add else flat[by * step :]
            flat, covered = combine(flat[: later.size], later), covered + by
    return np.ndarray(values.shape, values.dtype, flat, strides=padded.strides).copy()


def sweep(values: np.ndarray, reach: int, axis: int, combine: np.ufunc) -> np.ndarray:
    """Combine each value with those up to `reach` away along one axis. Beyond the edge there are none."""
    return _windows(values, reach, (axis,), combine)


def _square(values: np.ndarray, reach: int, combine: np.ufunc) -> np.ndarray:
    return _windows(values, reach, (-1, -2), combine)


def grow(values: np.ndarray, reach: int) -> np.ndarray:
    return _square(values, reach, np.maximum)


def shrink(values: np.ndarray, reach: int) -> np.ndarray:
    return _square(values, reach, np.minimum)


def without_thin(values: np.ndarray, reach: int) -> np.ndarray:
    """Remove what is true, or bright, and at most twice `reach` wide."""
    return grow(shrink(values, reach), reach)


def framed(values: np.ndarray, fill: int = 0) -> np.ndarray:
    """With one more pixel all round, at a fraction of the cost of `numpy.pad`."""
    result = np.full((values.shape[0] + 2, values.shape[1] + 2), fill, values.dtype)
    result[1:-1, 1:-1] = values
    return result


def solid(mask: np.ndarray, reach: int) -> np.ndarray:
    """The mask without lines and print, but with areas that are only peppered with holes."""
    dense = local_sum(mask.astype(np.uint8), reach + 1) > 0.55 * (2 * reach + 3) ** 2
    return without_thin(mask, reach) | (mask & grow(shrink(dense, 1), 2))


def local_sum(values: np.ndarray, reach: int) -> np.ndarray:
    return _square(values, reach, np.add)


def local_mean(values: np.ndarray, reach: int) -> np.ndarray:
    rows, columns = (sweep(np.ones(size, np.float32), reach, 0, np.add) for size in values.shape[-2:])
    return local_sum(values, reach) * np.outer(1 / rows, 1 / columns)


def median_3x3(picture: np.ndarray) -> np.ndarray:
    """Of (row, column, channel), with the edge repeated."""

    def ordered(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> tuple[np.ndarray, ...]:
        low, high = np.minimum(a, b), np.maximum(a, b)
        return np.minimum(low, c), np.maximum(low, np.minimum(high, c)), np.maximum(high, c)

    padded = np.pad(picture, ((1, 1), (1, 1), (0, 0)), "edge")
    # With the window's columns and then its rows in order, the median lies on a diagonal.
    ranks = ordered(padded[:-2], padded[1:-1], padded[2:])
    return ordered(*(ordered(r[:, :-2], r[:, 1:-1], r[:, 2:])[2 - i] for i, r in enumerate(ranks)))[1]


def in_bands(function: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> np.ndarray:
    """A function of single pixels, applied to a few rows at a time, so that its arrays stay in the cache."""
    rows = _CACHED_PIXELS // max(values.shape[-1], 1) + 1
    if values.ndim < 2 or values.shape[-2] <= 2 * rows or values.shape[-2] == 3:
        return function(values)
    bands = [function(values[..., top : top + rows, :]) for top in range(0, values.shape[-2], rows)]
    return np.concatenate(bands, axis=-2)


def quantile(values: np.ndarray, share: float) -> np.ndarray:
    """Along the last axis. Sorting is several times quicker than `numpy.quantile` on so few."""
    kind: Literal["stable"] | None = "stable" if values.itemsize <= 2 else None  # A radix sort, for levels.
    return np.sort(values, kind=kind)[..., int(share * (values.shape[-1] - 0.5))]


def sample_indices(mask: np.ndarray, most: int) -> np.ndarray:
    """Flat indices of at most `most` of the true pixels, evenly spread."""
    indices = mask.ravel().nonzero()[0]
    return indices[:: indices.size // most + 1]
