"""The stiffness in a region."""

import math
from dataclasses import dataclass

import numpy as np

from liverus.swe.elastogram import Elastogram
from liverus.swe.quantiles import sorted_quantile


@dataclass(frozen=True)
class RegionStatistics:
    """Over the valid pixels only. The SD divides by their number."""

    pixels: int = 0
    mean_kpa: float = math.nan
    sd_kpa: float = math.nan
    min_kpa: float = math.nan
    max_kpa: float = math.nan
    median_kpa: float = math.nan
    iqr_kpa: float = math.nan
    speed_m_s: float = math.nan
    """The mean of c = sqrt(E / (3 rho)) with rho = 1000 kg/m3, converted pixel by pixel."""
    saturated_percent: float = math.nan
    floored_percent: float = math.nan


def statistics(elastogram: Elastogram, mask: np.ndarray) -> RegionStatistics:
    chosen = mask & elastogram.valid
    kpa = np.sort(elastogram.kpa[chosen]).astype(np.float64)
    if not kpa.size:
        return RegionStatistics()
    low, median, high = (sorted_quantile(kpa, share) for share in (0.25, 0.5, 0.75))
    return RegionStatistics(
        pixels=kpa.size,
        mean_kpa=float(kpa.mean()),
        sd_kpa=float(kpa.std()),
        min_kpa=float(kpa[0]),
        max_kpa=float(kpa[-1]),
        median_kpa=median,
        iqr_kpa=high - low,
        speed_m_s=float(np.sqrt(kpa).mean()) / math.sqrt(3),
        saturated_percent=100 * int(np.count_nonzero(chosen & elastogram.saturated)) / kpa.size,
        floored_percent=100 * int(np.count_nonzero(chosen & elastogram.floored)) / kpa.size,
    )
