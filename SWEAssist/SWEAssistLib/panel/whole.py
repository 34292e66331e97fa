"""The panel as a whole. Each section redraws itself from the logic whenever that changes."""

import slicer

from liverus.slicerkit.ui import forms
from liverus.slicerkit.ui.activity import Activity
from liverus.slicerkit.ui.classifier import ClassifierSection
from liverus.slicerkit.ui.review import ReviewSection
from liverus.slicerkit.work import Work
from SWEAssistLib.logic import SWEAssistLogic
from SWEAssistLib.panel.images import ImagesSection
from SWEAssistLib.panel.loading import LoadSection
from SWEAssistLib.panel.pointing import PointingSection
from SWEAssistLib.panel.reading import ReadingSection
from SWEAssistLib.panel.scale import ScaleSection
from SWEAssistLib.panel.tools import Tools


class Panel:
    def __init__(self, logic: SWEAssistLogic, form: str) -> None:
        self.logic, self.activity, self._reading = logic, Activity(), Activity()
        self.widget, self.ui = forms.load_form(form)
        ui, activity = self.ui, self.activity
        self.review = ReviewSection(logic, activity)
        self.classifier = ClassifierSection(logic, activity, lambda path: logic.use_model(path, activity.run))
        for holder, part in (
            (ui.activityHolder, activity.widget),
            (ui.reviewHolder, self.review.widget),
            (ui.decisionsHolder, self.review.decisions),
            (ui.outputHolder, self.review.output),
            (ui.verdictHolder, self.classifier.verdict),
            (ui.learnHolder, self.classifier.widget),
        ):
            holder.layout().addWidget(part)
        self.loading = LoadSection(logic, ui, activity, self.review.may_replace_results)
        self.tools = Tools(logic, ui, activity)
        self.pointing = PointingSection(logic, ui, activity)
        self._sections = (
            self.loading,
            ScaleSection(logic, ui, activity),
            ImagesSection(logic, ui, activity),
            ReadingSection(logic, ui, self.classifier),
            self.tools,
            self.pointing,
        )
        own_keys = {
            "PgDown": lambda: logic.step(1),
            "PgUp": lambda: logic.step(-1),
            "M": lambda: ui.mapCheck.click(),
            "Z": lambda: ui.zoomCheck.click(),
        }
        self.keys = forms.Keys(self.review.keys | {key: activity.guarded(do) for key, do in own_keys.items()})
        self._folder: object = None
        logic.run_edits, logic.run_reads = activity.run, self._read
        logic.listeners.append(self.refresh)
        activity.listeners.append(self.refresh)
        self.refresh()

    def load_sample(self) -> None:
        if self.review.may_replace_results():
            self.logic.load_sample(self.activity.run)

    def refresh(self) -> None:
        results = self.logic.results
        if (folder := results and results.folder) != self._folder:
            self._folder = folder
            reviewing = bool(results) and not self.logic.workspace
            self.ui.reviewSection.collapsed, self.ui.loadSection.collapsed = not reviewing, reviewing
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
        self.pointing.stop()

    def close(self) -> None:
        self.exit()
        self.activity.listeners.clear()
        self._reading.settle(True)
        self.classifier.close()
        self.tools.close()
        self.loading.close()

    def _read(self, work: Work) -> None:
        """Only the image that is shown now is worth reading."""
        self._reading.cancel()
        self._reading.run(work)
