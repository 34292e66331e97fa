"""The Segment Editor's effects, without its panel."""

from typing import Any

import slicer

from liverus.slicerkit.state import Observers


class Brush:
    def __init__(self, module: str) -> None:
        self._module = module
        self.editor: Any = None
        self._observers = Observers()

    def start(self, effect: str, segmentation: Any, segment_id: str, volume: Any) -> None:
        """`effect` is "Paint", "Erase" or "Draw". Other segments are left as they are."""
        scene = slicer.mrmlScene
        if self.editor is None:
            self.editor = slicer.qMRMLSegmentEditorWidget()
            self.editor.setMRMLScene(scene)
            self.editor.autoShowSourceVolumeNode = False
            self._observers.add(scene, scene.StartCloseEvent, self.stop)
        settings = scene.GetSingletonNode(self._module, "vtkMRMLSegmentEditorNode")
        if settings is None:
            settings = slicer.vtkMRMLSegmentEditorNode()
            settings.SetSingletonTag(self._module)
            settings.SaveWithSceneOff()
            settings = scene.AddNode(settings)
        settings.SetOverwriteMode(settings.OverwriteNone)
        self.editor.setMRMLSegmentEditorNode(settings)
        self.editor.setSegmentationNode(segmentation)
        self.editor.setSourceVolumeNode(volume)
        self.editor.setCurrentSegmentID(segment_id)
        self.editor.setActiveEffectByName(effect)

    def stop(self) -> None:
        if self.editor is not None and self.editor.mrmlSegmentEditorNode():
            self.editor.setActiveEffect(None)
            self.editor.removeViewObservations()
            self.editor.setSourceVolumeNode(None)
            self.editor.setSegmentationNode(None)
            self.editor.setMRMLSegmentEditorNode(None)

    def close(self) -> None:
        self.stop()
        self._observers.clear()
        if self.editor is not None:
            self.editor.setMRMLScene(None)
            self.editor = None
