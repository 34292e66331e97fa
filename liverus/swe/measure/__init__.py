"""From an elastogram to its quality, regions and stiffness."""

import math
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from liverus.core.errors import LiverusError, Reason, Status
from liverus.core.region import Rect
from liverus.io.masks import read_mask
from liverus.swe.cells import pixels_per_mm, to_pixels
from liverus.swe.elastogram import Elastogram
from liverus.swe.measure.gates import (
    BOUND_FROM_PERCENT,
    LEAST_ROI_PIXELS,
    LEAST_VALID_PERCENT,
    off_the_print,
    poorly_filled,
    unreliable,
    unusable_roi,
)
from liverus.swe.measure.roi import AutomaticRoi, place_roi
from liverus.swe.measure.statistics import RegionStatistics, statistics
from liverus.swe.measure.tissue import TissueGrid, survey_tissue
from liverus.swe.measure.window import SIDE, WindowRule, place_window
from liverus.swe.settings import SweSettings
from liverus.swe.shapes import Circle

# Of the automatic ROI's area: 16 mm2 by default, a few of the map's own resolution cells.
LEAST_DRAWN_SHARE = 0.2
MOST_ARTEFACT_SHARE = 0.1
DEEPEST_MM = 70.0  # QIBA's profile: the push is too weak below.


class RoiFlag(StrEnum):
    ON_ARTEFACT = "on a vessel or artefact"
    TOO_DEEP = f"deeper than {DEEPEST_MM / 10:g} cm"


@dataclass(frozen=True, eq=False)
class ImageMeasurement:
    """`roi_mask` has the elastogram's shape, holes included; `roi_circle` and `window` are on the screen."""

    refusal: Reason
    """Why the image is rejected. It is false for an accepted one."""
    fill_in_percent: float
    box: RegionStatistics
    roi: RegionStatistics
    roi_source: str
    """One of auto, circle and mask."""
    roi_mask: np.ndarray
    roi_circle: Circle | None
    roi_valid_percent: float
    roi_compromised: bool
    """No circle of the wanted size was clear and typical, so the automatic ROI is the best that fits."""
    operator: RegionStatistics
    window: Rect | None
    window_branch: WindowRule | None
    window_kpa: np.ndarray | None
    roi_area_mm2: float | None
    roi_depth_mm: float | None
    """Of the ROI's centre, on the screen's ruler."""
    reliability: float | None
    """The mean of the scanner's reliability map in the ROI."""
    printed_difference_percent: float
    flags: tuple[RoiFlag, ...]
    elastogram: Elastogram
    notes: tuple[str, ...]

    @property
    def status(self) -> Status:
        return Status.REJECTED if self.refusal else Status.OK

    @property
    def reason(self) -> str:
        return str(self.refusal)

    @property
    def mean_kpa(self) -> float:
        return self.roi.mean_kpa

    @property
    def lower_bound(self) -> bool:
        return self.roi.saturated_percent >= BOUND_FROM_PERCENT

    def values(self) -> dict[str, Any]:
        """The columns of images.csv, with None for no value. Rejected images have theirs too."""
        circle, window, image = self.roi_circle, self.window, self.elastogram
        pixel_mm = image.pixel_mm
        window_kpa = np.full(1, np.nan) if self.window_kpa is None else self.window_kpa.astype(np.float64)
        columns = {
            "fill_in_percent": self.fill_in_percent,
            "saturated_percent": self.box.saturated_percent,
            "mean_kpa": self.roi.mean_kpa,
            "sd_kpa": self.roi.sd_kpa,
            "min_kpa": self.roi.min_kpa,
            "max_kpa": self.roi.max_kpa,
            "window_mean_kpa": float(window_kpa.mean()),
            "window_sd_kpa": float(window_kpa.std()),
            "operator_mean_kpa": self.operator.mean_kpa,
            "lower_bound": self.lower_bound,
            "median_kpa": self.roi.median_kpa,
            "speed_m_s": self.roi.speed_m_s,
            "roi": self.roi_source,
            "roi_x": circle and circle.x,
            "roi_y": circle and circle.y,
            "roi_radius_px": circle and circle.radius,
            "roi_diameter_mm": 2 * circle.radius * pixel_mm if circle and pixel_mm else None,
            "roi_area_mm2": self.roi_area_mm2,
            "roi_depth_mm": self.roi_depth_mm,
            "roi_pixels": self.roi.pixels,
            "roi_valid_percent": self.roi_valid_percent,
            "roi_saturated_percent": self.roi.saturated_percent,
            "roi_compromised": self.roi_compromised,
            "window_x": window and window.x,
            "window_y": window and window.y,
            "window_branch": self.window_branch and str(self.window_branch),
            "box_mean_kpa": self.box.mean_kpa,
            "box_sd_kpa": self.box.sd_kpa,
            "box_median_kpa": self.box.median_kpa,
            "box_iqr_kpa": self.box.iqr_kpa,
            "stiffness_source": "decoded",
            **image.printed.values(),
            "printed_difference_percent": self.printed_difference_percent,
            "reliability": self.reliability,
            "uncertainty_kpa": image.uncertainty_kpa,
            "pixel_mm": pixel_mm,
            "pixel_source": image.pixel_source,
            "scale": image.scale,
            "scale_source": image.scale_source,
            "scanner": image.scanner,
            "advised_images": image.advised_images,
            "opacity": image.opacity,
            "flags": "; ".join(self.flags),
            "notes": " ".join(self.notes),
        }
        return {
            name: None if isinstance(value, float) and math.isnan(value) else value
            for name, value in columns.items()
        }


@dataclass(frozen=True)
class _Survey:
    """All that no setting and no ROI changes."""

    fill_in_percent: float
    box: RegionStatistics
    operator: RegionStatistics
    tissue: TissueGrid | None


# Kept while its elastogram lives, so that moving the ROI only sums the new pixels.
_surveys: WeakKeyDictionary[Elastogram, _Survey] = WeakKeyDictionary()


def measure(
    elastogram: Elastogram, settings: SweSettings, roi: Circle | np.ndarray | None = None
) -> ImageMeasurement:
    """`roi` replaces that of `settings`. A mask has the shape of the screen or of the elastogram."""
    if elastogram not in _surveys:
        _surveys[elastogram] = _survey(elastogram)
    survey = _surveys[elastogram]
    chosen = settings.roi if roi is None else roi
    region = read_mask(chosen) if isinstance(chosen, Path) else chosen
    source = "auto" if region is None else "circle" if isinstance(region, Circle) else "mask"
    placement = window = None
    radius = settings.roi_diameter_mm / 2 * pixels_per_mm(elastogram.pixel_mm, elastogram.box)
    if region is None and survey.tissue:
        placement = place_roi(survey.tissue, elastogram.rect, radius)
        region = placement.circle
    mask, valid_percent = _pixels_of(region, elastogram)
    in_roi, drawn = statistics(elastogram, mask), source != "auto"
    used, pixel_mm = mask & elastogram.valid, elastogram.pixel_mm
    area_mm2 = pixel_mm and in_roi.pixels * pixel_mm**2 * max(
        elastogram.pixel_aspect, 1 / elastogram.pixel_aspect
    )
    least_pixels = max(drawn * LEAST_DRAWN_SHARE * math.pi * radius**2, LEAST_ROI_PIXELS)
    refusal = unusable_roi(in_roi, valid_percent, least_pixels, area_mm2, drawn)
    if refusal:
        in_roi, used = RegionStatistics(), np.zeros_like(used)
    if survey.tissue:
        window = place_window(
            elastogram, survey.tissue, survey.box.mean_kpa, survey.box.median_kpa, mask if drawn else None
        )
    corner = (-elastogram.rect.x, -elastogram.rect.y)
    compromises = _compromises(placement, pixel_mm) if placement else []
    depth_mm, reliability = _depth_mm(elastogram, used), _reliability(elastogram, used)
    flags = {
        RoiFlag.ON_ARTEFACT: survey.tissue and _on_artefact(survey.tissue, used),
        RoiFlag.TOO_DEEP: depth_mm and depth_mm > DEEPEST_MM,
    }
    raised = tuple(flag for flag, applies in flags.items() if applies)
    difference = math.nan
    if elastogram.printed.in_circle:
        difference = elastogram.printed.difference_percent(
            survey.operator.mean_kpa, survey.operator.speed_m_s
        )
    size = f" of {area_mm2:.0f} mm2" if area_mm2 else ""
    return ImageMeasurement(
        refusal=poorly_filled(survey.fill_in_percent, settings.min_fill_in)
        or off_the_print(difference, survey.operator, elastogram)
        or refusal
        or unreliable(reliability, elastogram.least_reliability),
        fill_in_percent=survey.fill_in_percent,
        box=survey.box,
        roi=in_roi,
        roi_source=source,
        roi_mask=mask,
        roi_circle=region if isinstance(region, Circle) else None,
        roi_valid_percent=valid_percent,
        roi_compromised=bool(compromises),
        operator=survey.operator,
        window=window.rect if window else None,
        window_branch=window.branch if window else None,
        window_kpa=elastogram.kpa[window.rect.shifted(*corner).slices].copy() if window else None,
        roi_area_mm2=area_mm2,
        roi_depth_mm=depth_mm,
        reliability=reliability,
        printed_difference_percent=difference,
        flags=raised,
        elastogram=elastogram,
        notes=(
            *(f"The ROI{size} lies {flag}." for flag in raised),
            *elastogram.notes,
            *compromises,
            *_notes(elastogram, in_roi, bool(window)),
        ),
    )


@cache
def value_columns() -> tuple[str, ...]:
    """The keys of `ImageMeasurement.values`, for rows and tables that have no measurement."""
    nothing = np.full((1, 1), np.nan, np.float32)
    empty = Elastogram(Rect(0, 0, 1, 1), nothing, np.array(True), np.zeros((1, 1, 3), np.uint8), (1, 1))
    return tuple(measure(empty, SweSettings()).values())


def _depth_mm(elastogram: Elastogram, used: np.ndarray) -> float | None:
    if elastogram.surface_y is None or not elastogram.pixel_mm or not used.any():
        return None
    row = elastogram.rect.y + (np.flatnonzero(used) // used.shape[1]).mean()
    return float(row - elastogram.surface_y) * elastogram.pixel_mm * max(elastogram.pixel_aspect, 1)


def _reliability(elastogram: Elastogram, used: np.ndarray) -> float | None:
    known = np.empty(0) if elastogram.reliability is None else elastogram.reliability[used]
    return float(np.nanmean(known)) if np.isfinite(known).any() else None


def _on_artefact(tissue: TissueGrid, used: np.ndarray) -> bool:
    touched = np.count_nonzero(used & to_pixels(tissue.artefacts, tissue.side, used.shape))
    return bool(touched > MOST_ARTEFACT_SHARE * np.count_nonzero(used))


def _survey(elastogram: Elastogram) -> _Survey:
    box = statistics(elastogram, elastogram.box)
    if not box.pixels:
        return _Survey(0.0, box, RegionStatistics(), None)
    fill_in = 100 * box.pixels / int(np.count_nonzero(elastogram.box & ~elastogram.annotations))
    mask, valid_percent = _pixels_of(elastogram.operator_circle, elastogram)
    operator = statistics(elastogram, mask) if valid_percent >= LEAST_VALID_PERCENT else RegionStatistics()
    return _Survey(fill_in, box, operator, survey_tissue(elastogram))


def _pixels_of(region: Circle | np.ndarray | None, elastogram: Elastogram) -> tuple[np.ndarray, float]:
    """The region over the elastogram, and the percentage of all of it, less annotations, that is valid."""
    rect = elastogram.rect
    width, height = elastogram.screen_size
    if region is None:
        return np.zeros(rect.shape, bool), math.nan
    if isinstance(region, Circle):
        mask = region.mask(rect)
        clipped = mask[[0, -1]].any() or mask[:, [0, -1]].any()
        area = max(region.area * clipped, np.count_nonzero(mask))
    elif region.shape in ((height, width), rect.shape):
        mask = (region[rect.slices] if region.shape == (height, width) else region) != 0
        area = np.count_nonzero(region)
    else:
        size = " x ".join(str(length) for length in reversed(region.shape))
        raise LiverusError(
            f"The mask is {size} pixels but the image {width} x {height}: draw it on this image."
        )
    area -= np.count_nonzero(mask & elastogram.annotations)
    return mask, float(100 * np.count_nonzero(mask & elastogram.valid) / max(area, 1))


def _compromises(placement: AutomaticRoi, pixel_mm: float | None) -> list[str]:
    diameter = 2 * placement.circle.radius
    size = f"{diameter * pixel_mm:.1f} mm" if pixel_mm else f"{diameter:.0f} pixels"
    notes = {
        f"No full-size circle fits in clear tissue, so the ROI is {size} across.": placement.full_size,
        "The best ROI that fits still touches holes, artefacts or the edge of the box.": placement.clear,
        "The best ROI that fits is not typical of the box.": placement.representative,
    }
    return [note for note, met in notes.items() if not met]


def _notes(elastogram: Elastogram, roi: RegionStatistics, has_window: bool) -> list[str]:
    notes = []
    if not elastogram.pixel_mm:
        notes.append("The pixel size is unknown, so sizes are in pixels.")
    if roi.saturated_percent >= BOUND_FROM_PERCENT:
        notes.append(f"{roi.saturated_percent:.0f}% of the ROI is saturated, so its mean is a lower bound.")
    if roi.floored_percent >= BOUND_FROM_PERCENT:
        notes.append(f"{roi.floored_percent:.0f}% of the ROI is at the soft end of the scale.")
    if not has_window:
        notes.append(f"No {SIDE} x {SIDE} window is wholly valid, unsaturated and free of artefacts.")
    return notes
