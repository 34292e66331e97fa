"""What a stiffness suggests, without a model. Every clinical limit that the program uses stands here.

The bands are the Society of Radiologists in Ultrasound's 2020 "rule of four" (doi 10.1148/radiol.2020192437),
taken second-hand. They are not METAVIR stages, and no conformance to any guideline is claimed.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from liverus.swe.exam import ExamSummary

MOST_IQR_OVER_MEDIAN = 0.30
LEAST_IMAGES = 3
ADVISED_IMAGES = 5

RULE = "SRU 2020 rule of four"
_DISEASE = "compensated advanced chronic liver disease"


@dataclass(frozen=True)
class Band:
    low_kpa: float
    high_kpa: float
    includes_high: bool
    label: str
    meaning: str


BANDS = (
    Band(0, 5, True, "normal", "very likely normal"),
    Band(5, 9, False, "rules out cACLD", f"rules out {_DISEASE}, if there are no other signs of it"),
    Band(9, 13, True, "suggests cACLD", f"suggests {_DISEASE}"),
    Band(13, 17, True, "highly suggests cACLD", f"highly suggests {_DISEASE}"),
    Band(17, math.inf, True, "suggests CSPH", "suggests clinically significant portal hypertension"),
)

F2_CUTOFF_KPA = 7.29
F2_CUTOFF = (
    f"the SWE-Assist paper's {F2_CUTOFF_KPA} kPa cut-off for F2 or more on the SuperSonic Aixplorer "
    "(sensitivity about 91-95% at a specificity of about 50%)"
)


@dataclass(frozen=True)
class Reading:
    """`band` is None where none may be named, and `text` then says why."""

    band: Band | None
    text: str
    cutoff_text: str = ""

    @property
    def label(self) -> str:
        return self.band.label if self.band else ""


def band_of(kpa: float) -> Band:
    return next(b for b in BANDS if kpa < b.high_kpa or (b.includes_high and kpa == b.high_kpa))


def reading(summary: "ExamSummary") -> Reading:
    """No band for an unreliable exam, or for a lower bound that leaves several open."""
    kpa = summary.median_kpa
    if not summary.images_used:
        return Reading(None, "No reading: no image was accepted.")
    band = band_of(kpa)
    value = f"{'At least ' * summary.at_least}{_shown(kpa)} kPa"
    # Saturation hides the spread, but not that nearly every image is in the highest band.
    beyond_doubt = summary.images_used >= LEAST_IMAGES and band_of(summary.lower_quartile_kpa) is BANDS[-1]
    if not summary.reliable and not (summary.spread_unknown and beyond_doubt):
        return Reading(None, f"{value}, with no reading. {summary.caveat}")
    if summary.at_least and band is not BANDS[-1]:
        return Reading(None, f"{value}, with no reading: repeat the exam with a wider colour scale.")
    side = "At or above" if kpa >= F2_CUTOFF_KPA else "Below"
    return Reading(band, f"{value}: {band.meaning} ({RULE}).", f"{side} {F2_CUTOFF}.")


def _shown(kpa: float) -> str:
    """With as few decimals as keep it in its band: 8.97 must not read "9.0"."""
    decimals = next((n for n in (1, 2) if band_of(round(kpa, n)) is band_of(kpa)), 3)
    return f"{kpa:.{decimals}f}"
