"""Guidance while scanning: frames go in, and advice and an exam come out. Nothing here knows their source."""

from dataclasses import dataclass, field, replace

import numpy as np

from liverus.core.errors import Reason, Status
from liverus.io.screens import Screen
from liverus.swe.api import screen_of
from liverus.swe.duplicates import CineRepeats
from liverus.swe.elastogram import Elastogram
from liverus.swe.exam import ExamSummary, summarise_rows
from liverus.swe.legend import Legend
from liverus.swe.measure import DEEPEST_MM, ImageMeasurement, RoiFlag, measure
from liverus.swe.profile import Profile
from liverus.swe.readers import Loaded, load_screen
from liverus.swe.settings import SweSettings

# Between one elastogram's ROI and the next. Twice this would reach the limit of IQR/median.
UNSTEADY_CHANGE = 0.15

NO_ELASTOGRAM = "No elastogram yet: switch shear wave elastography on."
POORLY_FILLED = "Poorly filled: improve the contact, or find another rib space."
TOO_DEEP = f"Too deep: move the box to less than {DEEPEST_MM / 10:g} cm."
ON_ARTEFACT = "No clear tissue: move the box away from vessels and artefacts."
SATURATED = "Saturated: widen the colour scale."
UNSTEADY = "Unsteady: hold the probe and the breath still."
GOOD = "Good."
RELIABLE = "The exam is reliable."


@dataclass(frozen=True)
class Guidance:
    """`advice` is one line. A `good` elastogram may be kept, and `kept` says that this one has been."""

    advice: str
    good: bool = False
    measurement: ImageMeasurement | None = None
    kept: bool = False
    refusal: Reason = field(default_factory=Reason)
    """Why the frame has no elastogram. One that needs a scale comes with its `legend`."""
    legend: Legend | None = None

    @property
    def elastogram(self) -> Elastogram | None:
        return self.measurement.elastogram if self.measurement else None


@dataclass(frozen=True, eq=False)
class KeptFrame:
    rgb: np.ndarray
    measurement: ImageMeasurement


class LiveGuide:
    """Feed it the newest frame whenever it is free, and drop those that came meanwhile."""

    def __init__(
        self,
        settings: SweSettings | None = None,
        profile: Profile | None = None,
        keep_automatically: bool = True,
    ) -> None:
        self.settings, self.profile = settings or SweSettings(), profile or Profile()
        self.keep_automatically = keep_automatically
        self.kept: list[KeptFrame] = []
        self.summary = ExamSummary()
        self.guidance = Guidance(NO_ELASTOGRAM)
        self._kept, self._shown = CineRepeats(), CineRepeats()
        self._loaded = Loaded(0)

    def feed(self, rgb: np.ndarray) -> Guidance:
        """`rgb` is uint8 (row, column, RGB).

        An elastogram lasts many frames, and is measured on its first.
        """
        # A grabber's noise is like that of compression.
        screen = replace(screen_of(rgb), lossy=True)
        if self._shown.has(screen):
            return self.guidance
        screen = replace(screen, rgb=screen.rgb.copy())  # The source may reuse its buffer.
        self._loaded = load_screen(screen, self.settings, self.profile, self._loaded.twin)
        self._shown = CineRepeats()
        if self._loaded.elastogram and self._loaded.box:
            self._shown.add(screen, self._loaded.box)
        self.guidance = self._judged(screen)
        if self.keep_automatically:
            self.keep()
        return self.guidance

    def keep(self) -> bool:
        """Add the elastogram on show to the exam, if it is good and not yet in it."""
        screen, box, measurement = self._loaded.screen, self._loaded.box, self.guidance.measurement
        if not (self.guidance.good and screen and box and measurement) or self.guidance.kept:
            return False
        self._kept.add(screen, box)
        self.kept.append(KeptFrame(screen.rgb, measurement))
        self.summary = summarise_rows([frame.measurement.values() for frame in self.kept])
        self.guidance = replace(self.guidance, advice=self._progress(), kept=True)
        return True

    def _judged(self, screen: Screen) -> Guidance:
        if error := self._loaded.error:
            known = {"empty_box": POORLY_FILLED, "bmode": NO_ELASTOGRAM, "no_box": NO_ELASTOGRAM}
            advice = known.get(error.reason.code, error.reason.for_panel)
            return Guidance(advice, refusal=error.reason, legend=self._loaded.legend)
        assert self._loaded.elastogram
        now, before = measure(self._loaded.elastogram, self.settings), self.guidance.measurement
        change = abs(now.mean_kpa / before.mean_kpa - 1) if before and before.status is Status.OK else 0
        faults = {
            TOO_DEEP: RoiFlag.TOO_DEEP in now.flags,
            POORLY_FILLED: now.refusal.code in ("low_fill_in", "empty_box"),
            now.refusal.for_panel: bool(now.refusal),
            ON_ARTEFACT: RoiFlag.ON_ARTEFACT in now.flags,
            SATURATED: now.lower_bound,
            # The first elastogram after a poor one has nothing to agree with.
            UNSTEADY: change > UNSTEADY_CHANGE or bool(before and before.refusal),
        }
        if advice := next((advice for advice, applies in faults.items() if applies), ""):
            return Guidance(advice, measurement=now)
        kept = self._kept.has(screen)
        return Guidance(self._progress() if kept else GOOD, True, now, kept)

    def _progress(self) -> str:
        summary = self.summary
        state = f"{RELIABLE} {summary.caveat}" if summary.reliable else summary.caveat
        return f"Kept {len(self.kept)}. {state}".strip()
