"""What `numpy.quantile` gives, which takes several times as long as sorting once."""

import math

import numpy as np


def quantiles(values: np.ndarray, *shares: float) -> list[float]:
    # Levels sort by radix.
    ordered = np.sort(values, axis=None, kind="stable" if values.dtype == np.uint8 else None)
    return [sorted_quantile(ordered, share) for share in shares]


def median(values: np.ndarray) -> float:
    return quantiles(values, 0.5)[0]


def sorted_quantile(ordered: np.ndarray, share: float) -> float:
    place = share * (ordered.size - 1)
    below, above = ordered[math.floor(place)], ordered[math.ceil(place)]
    return float(below + (place % 1) * (above - below))
