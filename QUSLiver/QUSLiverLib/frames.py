"""A scan's B-mode frames as a sequence, indexed by frame number."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import slicer
import vtk

from liverus.slicerkit.nodes import Plane, fill_picture, image_data
from liverus.slicerkit.state import OWNER, Observers, State

ROLES = ("Browser", "Frames", "BMode")
SCAN = "QUSLiver.Scan"


class Frames:
    """`scan` is any text that tells one scan's pictures from another's, also in a saved scene."""

    def __init__(self, state: State, on_frame: Callable[[], object]) -> None:
        self._state, self._on_frame = state, on_frame
        self._observers = Observers()
        self._latest: int | None = None
        self._scan = ""

    @property
    def volume(self) -> Any:
        return self._state.find("BMode")

    @property
    def browser(self) -> Any:
        return self._state.find("Browser")

    @property
    def numbers(self) -> list[int]:
        sequence = self._state.find("Frames")
        if not (sequence and self.browser and self.volume and sequence.GetNumberOfDataNodes()):
            return []
        if sequence.GetNthDataNode(0) is None:  # an .mrml file that was saved without its data
            return []
        return [int(sequence.GetNthIndexValue(n)) for n in range(sequence.GetNumberOfDataNodes())]

    @property
    def current(self) -> int | None:
        numbers = self.numbers
        return (
            numbers[min(max(self.browser.GetSelectedItemNumber(), 0), len(numbers) - 1)] if numbers else None
        )

    def make_volume(self) -> Any:
        return self._state.node("BMode", "vtkMRMLScalarVolumeNode", "QUS B-mode")

    def turn_to(self, scan: str) -> None:
        """Drop the frames, unless they are this scan's."""
        self.release()
        sequence = self._state.find("Frames")
        if sequence and not (self.numbers and sequence.GetAttribute(SCAN) == scan):
            self._state.remove("Browser", "Frames")
            self._state.remove_unreferenced()  # the volume that Slicer makes for one that was deleted
        self._scan = scan
        self._watch()

    def add(self, pictures: Mapping[int, np.ndarray], plane: Plane) -> None:
        if not pictures:
            return
        shown = self.current
        sequence = self._state.node("Frames", "vtkMRMLSequenceNode", "QUS frames")
        with self._observers.muted():
            with slicer.util.NodeModify(sequence):
                sequence.SetAttribute(SCAN, self._scan)
                sequence.SetIndexName("frame")
                sequence.SetIndexUnit("")
                for number, picture in pictures.items():
                    frame = slicer.vtkMRMLScalarVolumeNode()
                    frame.SetAttribute(OWNER, self._state.module)
                    frame.SetIJKToRASMatrix(plane.matrix())
                    frame.SetAndObserveImageData(image_data(picture))
                    sequence.SetDataNodeAtValue(frame, str(number))
            if shown is None:
                shown = next(iter(pictures))
                fill_picture(self.make_volume(), pictures[shown], plane)
                browser = self._state.node("Browser", "vtkMRMLSequenceBrowserNode", "QUS frame browser")
                browser.AddProxyNode(self.volume, sequence, False)
                browser.SetRecording(sequence, False)
            self.select(shown)
        self._watch()

    def select(self, frame: int) -> None:
        self.browser.SetSelectedItemNumber(self.numbers.index(frame))

    def release(self) -> None:
        self._observers.clear()

    def clear(self) -> None:
        self.release()
        self._state.remove(*ROLES)

    def _watch(self) -> None:
        self.release()
        self._latest = self.current
        if self.browser:
            self._observers.add(self.browser, vtk.vtkCommand.ModifiedEvent, self._browsed)

    def _browsed(self) -> None:
        if self.current not in (self._latest, None):
            self._latest = self.current
            self._on_frame()
