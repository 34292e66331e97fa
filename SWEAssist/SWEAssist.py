"""The SWEAssist module. Slicer imports this file as it starts, so all that is heavy is imported on use."""

import importlib
from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)


class SWEAssist(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("SWEAssist")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Quantification")]
        parent.dependencies = ["Markups", "Segmentations", "SegmentEditor", "Volumes"]
        parent.contributors = ["The SWEAssist contributors"]
        parent.helpText = _(
            "Measures liver stiffness on shear wave elastography screens: load an exam, say once what its "
            "colour scale means, check each region, and read the median. Sample Data has a simulated exam. "
            "A research tool, not a medical device."
        )
        parent.acknowledgementText = _("The method follows the SWE-Assist paper.")
        slicer.app.connect("startupCompleted()", self._register_sample)

    def _register_sample(self) -> None:
        if hasattr(slicer.modules, "sampledata"):
            importlib.import_module("SampleData").SampleDataLogic.registerCustomSampleDataSource(
                category="SWEAssist",
                sampleName="SimulatedSWEExam",
                uris=[],
                fileNames=[],
                nodeNames=[],
                thumbnailFileName=self.resourcePath("Icons/SimulatedSWEExam.png"),
                customDownloader=_load_sample,
            )


def _load_sample(source: object) -> None:
    slicer.util.selectModule("SWEAssist")
    slicer.util.getModuleWidget("SWEAssist").panel.load_sample()


class SWEAssistWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from SWEAssistLib.logic import SWEAssistLogic
        from SWEAssistLib.panel.whole import Panel

        super().setup()
        self.logic = SWEAssistLogic()
        self.panel = Panel(self.logic, self.resourcePath("UI/SWEAssist.ui"))
        self.layout.addWidget(self.panel.widget)

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        self.panel.close()
        self.logic.detach()


class SWEAssistTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def runTest(self) -> None:
        self.setUp()
        self.test_simulated_exam()

    def test_simulated_exam(self) -> None:
        """The known stiffness is found, and an edit survives saving, closing and exporting."""
        import csv
        import tempfile
        from pathlib import Path

        from SWEAssistLib import sample

        logic = slicer.util.getModuleLogic("SWEAssist")
        logic.load_sample()
        (question,) = logic.questions()
        logic.answer(question, sample.SCALE, remember=False)
        self.assertAlmostEqual(logic.exam().summary.median_kpa, sample.KPA, delta=0.1 * sample.KPA)
        used = logic.exam().summary.images_used
        logic.show(logic.exam().used[0])
        logic.exclude()
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            self.assertTrue(slicer.util.saveScene(str(folder / "exam.mrb")))
            slicer.mrmlScene.Clear()
            self.assertEqual(logic.records, [])
            slicer.util.loadScene(str(folder / "exam.mrb"))
            logic.export(folder / "results")
            (exam,) = csv.DictReader((folder / "results" / "exams.csv").read_text("utf-8-sig").splitlines())
        self.assertEqual(int(exam["images_used"]), used - 1)
        self.delayDisplay("Test passed")
