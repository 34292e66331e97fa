"""Opens each scene that the headless script saved, and excludes what it shows."""

import sys
from pathlib import Path

import slicer

for module, folder in zip(("SWEAssist", "QUSLiver"), sys.argv[1:], strict=True):
    for scene in sorted(Path(folder).glob("*.mrb")):
        slicer.mrmlScene.Clear()
        slicer.util.loadScene(str(scene))
        assert slicer.app.layoutManager().sliceWidget("Red").sliceLogic().GetBackgroundLayer().GetVolumeNode()
        slicer.util.selectModule(module)
        slicer.util.getModuleWidget(module).logic.exclude()
