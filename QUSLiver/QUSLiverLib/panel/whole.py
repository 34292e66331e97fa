"""The panel as a whole. Each section redraws itself from the logic whenever that changes."""

from collections.abc import Callable

import qt
import slicer

from liverus.slicerkit.state import Observers
from liverus.slicerkit.ui import forms
from liverus.slicerkit.ui.activity import Activity
from liverus.slicerkit.ui.classifier import ClassifierSection
from liverus.slicerkit.ui.review import ReviewSection
from liverus.slicerkit.work import Work
from QUSLiverLib.logic import QUSLiverLogic
from QUSLiverLib.panel.loading import LoadSection
from QUSLiverLib.panel.numbers import NumbersSection
from QUSLiverLib.panel.tools import Tools
from QUSLiverLib.panel.verdict import VerdictSection

PAUSE_MS = 80


class Panel:
    def __init__(self, logic: QUSLiverLogic, form: str) -> None:
        self.logic, self.activity, self.reading = logic, Activity(), Activity()
        self.widget, self.ui = forms.load_form(form)
        ui, activity = self.ui, self.activity
        self.review = ReviewSection(logic, activity)
        self.classifier = ClassifierSection(logic, activity, lambda path: logic.use_model(path, activity.run))
        for holder, part in (
            (ui.activityHolder, activity.widget),
            (ui.readingHolder, self.reading.widget),
            (ui.reviewHolder, self.review.widget),
            (ui.decisionsHolder, self.review.decisions),
            (ui.outputHolder, self.review.output),
            (ui.verdictHolder, self.classifier.verdict),
            (ui.learnHolder, self.classifier.widget),
        ):
            holder.layout().addWidget(part)
        self.loading = LoadSection(logic, ui, activity, self.review.may_replace_results)
        self.tools, self.verdict = Tools(logic, ui, activity), VerdictSection(logic, self.classifier)
        self._sections = (self.loading, NumbersSection(logic, ui, activity), self.verdict, self.tools)
        own_keys = {"PgDown": lambda: logic.step(1), "PgUp": lambda: logic.step(-1), "M": self.tools.next_map}
        self.keys = forms.Keys(self.review.keys | {key: activity.guarded(do) for key, do in own_keys.items()})
        self._folder: object = None
        self._waiting: Callable[[], object] = lambda: None
        self.pause = qt.QTimer()
        self.pause.setSingleShot(True)
        self.pause.timeout.connect(activity.guarded(lambda: self._waiting()))
        self._scene = Observers()
        self._scene.add(slicer.mrmlScene, slicer.mrmlScene.StartCloseEvent, self._blank)
        logic.run_edits, logic.run_reads, logic.later = activity.run, self._read, self._later
        logic.listeners.append(self.refresh)
        activity.listeners.append(self.refresh)
        self.refresh()

    @property
    def busy(self) -> bool:
        """Whether anything that is shown is still to change."""
        timers = self.pause.isActive() or self.loading.gathering.isActive()
        return timers or any(one.busy for one in (self.activity, self.reading, self.verdict.activity))

    def load_sample(self) -> None:
        if self.review.may_replace_results():
            self.logic.load_sample(self.activity.run)

    def refresh(self) -> None:
        results = self.logic.results
        if (folder := results and results.folder) != self._folder:
            self._folder = folder
            reviewing = bool(results) and not self.logic.workspace
            self.ui.reviewSection.collapsed, self.ui.loadSection.collapsed = not reviewing, reviewing
        self.ui.readingHolder.visible = self.logic.is_reading
        if not slicer.mrmlScene.IsClosing():
            for section in self._sections:
                section.refresh()

    def enter(self) -> None:
        self.keys.install()
        self.tools.enter()
        self.refresh()

    def exit(self) -> None:
        self.keys.remove()
        self.tools.exit()

    def close(self) -> None:
        self.exit()
        self._scene.clear()
        self.activity.listeners.clear()
        self.logic.listeners.clear()
        self.reading.settle(True)
        self.verdict.activity.settle(True)
        self.logic.later = lambda action: None
        self.pause.stop()
        self.loading.gathering.stop()
        self.classifier.close()
        self.tools.close()

    def _blank(self) -> None:
        self.loading.blank()
        self.logic.outline_editor.clear()  # the subject hierarchy logs an error if the scene removes it
        self.reading.settle(True)
        self.activity.say("")

    def _read(self, work: Work) -> None:
        """Only the scan that is shown now is worth reading."""
        self.reading.cancel()
        self.reading.run(work)

    def _later(self, action: Callable[[], object]) -> None:
        self._waiting = action
        self.pause.start(PAUSE_MS)
