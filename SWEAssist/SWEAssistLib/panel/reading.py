"""The classification: the exam's median, whether it can be relied on, and what it suggests."""

from typing import Any

from slicer.i18n import tr as _

from liverus.slicerkit.ui import forms
from liverus.slicerkit.ui.classifier import ClassifierSection
from liverus.study.exams import Exam
from liverus.swe.reading import reading
from SWEAssistLib.logic import SWEAssistLogic


class ReadingSection:
    def __init__(self, logic: SWEAssistLogic, ui: Any, classifier: ClassifierSection) -> None:
        self.logic, self.ui, self.classifier = logic, ui, classifier

    def refresh(self) -> None:
        ui, rows, exam = self.ui, self.logic.rows(), self.logic.exam()
        ui.readingSection.visible = ui.outputHolder.visible = bool(rows)
        median = reliability = ""
        if exam is None or not exam.used:
            loose = any(row.values and not row.subject for row in rows)
            text = (
                _("These files form no exam until they have a subject.")
                if loose
                else _("No image is in use.")
            )
        else:
            summary, read = exam.summary, reading(exam.summary)
            wording = _("Median at least {kpa:.1f} kPa") if summary.at_least else _("Median {kpa:.1f} kPa")
            median = wording.format(kpa=summary.median_kpa)
            reliability = _(
                "{verdict}: IQR/median {ratio:.2f}, {used} of {count} images used. {caveat}"
            ).format(
                verdict=_("Reliable") if summary.reliable else _("Not reliable"),
                ratio=summary.iqr_over_median,
                used=summary.images_used,
                count=len(exam.records),
                caveat=summary.caveat,
            )
            forms.tint(ui.reliabilityLabel, "good" if summary.reliable else "warning")
            text = f"{read.text.removesuffix(summary.caveat).strip()} {read.cutoff_text}"
        forms.set_text(ui.medianLabel, median)
        forms.set_text(ui.reliabilityLabel, reliability.strip())
        forms.set_text(ui.readingLabel, text.strip())
        self._show_model(exam)

    def _show_model(self, exam: Exam | None) -> None:
        model = self.logic.model
        if model is None or exam is None:
            return self.classifier.show(model)
        prediction = exam.prediction(model)
        said = (record.values.get("model_flags" if prediction else "model_refusal") for record in exam.used)
        notes = list(dict.fromkeys(filter(None, said)))
        if prediction and not exam.summary.reliable:
            notes.append(_("The exam is not reliable, so neither is this."))
        if not self.logic.model_is_in_tables:
            notes.append(_("This model is applied here only, not in the tables."))
        self.classifier.show(model, prediction, notes)
