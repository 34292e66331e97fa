"""One stiffness from the accepted images of an exam."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from liverus.swe.reading import ADVISED_IMAGES, LEAST_IMAGES, MOST_IQR_OVER_MEDIAN, reading


@dataclass(frozen=True)
class ExamSummary:
    """`at_least`: saturated images could raise the median. `spread_unknown`: they could widen the IQR."""

    images_used: int = 0
    median_kpa: float = math.nan
    lower_quartile_kpa: float = math.nan
    upper_quartile_kpa: float = math.nan
    at_least: bool = False
    spread_unknown: bool = False

    @property
    def iqr_kpa(self) -> float:
        return self.upper_quartile_kpa - self.lower_quartile_kpa

    @property
    def iqr_over_median(self) -> float:
        return self.iqr_kpa / self.median_kpa if self.median_kpa else math.nan

    @property
    def reliable(self) -> bool:
        narrow = round(self.iqr_over_median, 9) <= MOST_IQR_OVER_MEDIAN
        return self.images_used >= LEAST_IMAGES and narrow and not self.spread_unknown

    @property
    def caveat(self) -> str:
        """Why the exam is not reliable, or what would make it better."""
        if self.images_used < LEAST_IMAGES:
            return f"A reliable exam needs {LEAST_IMAGES} accepted images, and this has {self.images_used}."
        if self.spread_unknown:
            return "Saturated images hide the spread, so reliability cannot be judged."
        if not self.reliable:
            return f"IQR/median is {self.iqr_over_median:.3g}, above the limit of {MOST_IQR_OVER_MEDIAN:.2f}."
        return f"{ADVISED_IMAGES} or more images are advised." if self.images_used < ADVISED_IMAGES else ""

    def values(self) -> dict[str, Any]:
        """The columns of exams.csv, with None for no value."""
        numbers = {"median_kpa": self.median_kpa, "iqr_over_median": self.iqr_over_median}
        return {
            "images_used": self.images_used,
            **{name: None if math.isnan(number) else number for name, number in numbers.items()},
            "reliable": self.reliable,
            "at_least": self.at_least,
            "iqr_kpa": self.iqr_kpa if self.images_used else None,
            "reading": reading(self).label,
            "notes": self.caveat,
        }


def summarise(means_kpa: Sequence[float], lower_bounds: Sequence[bool] | None = None) -> ExamSummary:
    """Quartiles are numpy's default: linear interpolation between the ordered values."""
    means = np.array(means_kpa, dtype=float)
    bounds = np.zeros(means.shape, bool) if lower_bounds is None else np.array(lower_bounds, dtype=bool)
    means, bounds = means[np.isfinite(means)], bounds[np.isfinite(means)]
    if not means.size:
        return ExamSummary()
    quartiles = np.percentile(means, (25, 50, 75))
    # A quartile is open if it moves when the bounds are replaced by a value above all others.
    open_ended = np.percentile(np.where(bounds, 2 * means.max() + 1, means), (25, 50, 75)) > quartiles
    low, median, high = quartiles.tolist()
    return ExamSummary(means.size, median, low, high, bool(open_ended[1]), bool(open_ended.any()))
