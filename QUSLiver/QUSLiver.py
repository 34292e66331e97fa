"""The QUSLiver module. Slicer imports this file as it starts, so all that is heavy is imported on use."""

import importlib
from pathlib import Path
from typing import Any

import slicer
import vtk
from QUSLiverLib import dropped, layout
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)


class QUSLiver(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("QUSLiver")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Quantification")]
        parent.dependencies = ["Markups", "Plots", "Segmentations", "SegmentEditor", "Sequences", "Volumes"]
        parent.contributors = ["The SWEAssist contributors"]
        parent.helpText = _(
            "Measures attenuation, backscatter and scatterer size in ultrasound RF data: load a scan, choose "
            "the reference phantom's scan and certificate, state the abdominal wall and check the region. "
            "Sample Data has a simulated liver. A research tool, not a medical device."
        )
        parent.acknowledgementText = _("The method is the reference phantom technique.")
        slicer.app.connect("startupCompleted()", self._register)

    def _register(self) -> None:
        layout.register_layout()
        if hasattr(slicer.modules, "sampledata"):
            importlib.import_module("SampleData").SampleDataLogic.registerCustomSampleDataSource(
                category="SWEAssist",
                sampleName="SimulatedLiverRF",
                uris=[],
                fileNames=[],
                thumbnailFileName=self.resourcePath("Icons/SimulatedLiverRF.png"),
                customDownloader=lambda source: _opened_widget().panel.load_sample(),
            )


def _opened_widget() -> Any:
    if slicer.util.mainWindow():
        slicer.util.selectModule("QUSLiver")
    return slicer.util.getModuleWidget("QUSLiver")


class QUSLiverWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from QUSLiverLib.logic import QUSLiverLogic
        from QUSLiverLib.panel.whole import Panel

        super().setup()
        self.logic = QUSLiverLogic()
        self.panel = Panel(self.logic, self.resourcePath("UI/QUSLiver.ui"))
        self.layout.addWidget(self.panel.widget)

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        self.panel.close()
        self.logic.detach()


class QUSLiverFileReader:
    """Drag and drop, and Add Data. The B-mode volume that it returns is filled once the file is measured."""

    def __init__(self, parent: Any) -> None:
        self.parent = parent

    def description(self) -> str:
        return _("Ultrasound RF")

    def fileType(self) -> str:
        return "UltrasoundRF"

    def extensions(self) -> list[str]:
        return [f"{self.description()} ({dropped.PATTERNS})"]

    def canLoadFileConfidence(self, path: str) -> float:
        return dropped.confidence(Path(path))

    def load(self, properties: dict[str, Any]) -> bool:
        from liverus.slicerkit.messages import sentence

        self.parent.loadedNodes = []
        try:
            widget = _opened_widget()
            widget.panel.loading.take_dropped(Path(properties["fileName"]))
        except Exception as error:  # Slicer would show only "load failed"
            self.parent.userMessages().AddMessage(vtk.vtkCommand.ErrorEvent, sentence(error))
            return False
        self.parent.loadedNodes = [widget.logic.frames.make_volume().GetID()]
        return True


class QUSLiverTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def runTest(self) -> None:
        self.setUp()
        self.test_simulated_liver()

    def test_simulated_liver(self) -> None:
        """The known tissue is found, and an outline survives saving, closing and exporting."""
        import csv
        import tempfile

        import numpy as np
        from QUSLiverLib.sample import FRAMES, LIVER

        widget = slicer.util.getModuleWidget("QUSLiver")
        logic = widget.logic
        logic.load_sample()
        values = logic.current.values
        self.assertAlmostEqual(values["attenuation_db_cm_mhz"], LIVER.db_cm_mhz, delta=0.05)
        centre_mhz = (values["band_low_mhz"] + values["band_high_mhz"]) / 2
        self.assertAlmostEqual(values["bsc_db"], LIVER.bsc_db(centre_mhz), delta=1.0)
        self.assertEqual(len(logic.frames.numbers), FRAMES)
        outline = np.zeros(logic.opened.scan.geometry.shape, bool)
        outline[20:110, 700:2000] = True
        logic.set_outline(outline)
        blocks = logic.current.values["blocks"]
        self.assertTrue(0 < blocks < values["blocks"])
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            self.assertTrue(slicer.util.saveScene(str(folder / "liver.mrb")))
            slicer.mrmlScene.Clear()
            self.assertEqual(logic.records, [])
            slicer.util.loadScene(str(folder / "liver.mrb"))
            logic.export(folder / "results")
            (scan,) = csv.DictReader((folder / "results" / "scans.csv").read_text("utf-8-sig").splitlines())
        self.assertEqual(int(scan["blocks"]), blocks)
        self.delayDisplay("Test passed")
