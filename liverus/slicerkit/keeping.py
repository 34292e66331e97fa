"""Tying a module's results to the scene, as it is saved, opened and closed."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import slicer

from liverus.errors import LiverusError
from liverus.slicerkit.messages import sentence
from liverus.slicerkit.state import Observers, State
from liverus.slicerkit.workspace import Workspace


class SceneKeeper:
    """Results measured here live in `workspace` and are saved inside the scene file, be it .mrb or .mrml.

    A folder that was opened for review holds its own edits, so the scene only points to it.
    `listeners` are called after any change. `trouble` says why a scene's results could not be restored.
    """

    module = ""
    # Values of the state that belong to the user rather than to one set of results.
    lasting: tuple[str, ...] = ()

    def __init__(self, scene: Any = None) -> None:
        self.scene = scene or slicer.mrmlScene
        self.state = State(self.scene, self.module)
        self.workspace: Workspace | None = None
        self.listeners: list[Callable[[], object]] = []
        self.trouble = ""
        # A panel replaces this: wait for edits under way, and cancel other work if asked to.
        self.settle: Callable[[bool], object] = lambda cancel: None
        self._scene_observers = Observers()

    def reopen(self, folder: Path) -> None:
        """Read the results and show them."""
        raise NotImplementedError

    def forget(self) -> None:
        """Drop all that was read or derived from the results, and the observers of their nodes."""
        raise NotImplementedError

    def attach(self) -> None:
        """Follow the scene, and take up what it holds. The last step of a subclass's constructor."""
        for event, handler in (
            (self.scene.StartSaveEvent, self._pack),
            (self.scene.EndSaveEvent, lambda: self.state.set(Saved=None)),
            (self.scene.StartImportEvent, lambda: self.settle(True)),
            (self.scene.EndImportEvent, self._restore),
            (self.scene.StartCloseEvent, self._close),
            (self.scene.EndCloseEvent, self.changed),
        ):
            self._scene_observers.add(self.scene, event, handler)
        self._restore()

    def detach(self) -> None:
        """Leave the results in the scene for the next logic, and no observer."""
        self._pack()
        self._scene_observers.clear()
        self.listeners.clear()
        self._close()

    def getParameterNode(self) -> Any:
        return self.state.parameter_node

    def changed(self) -> None:
        for listener in self.listeners:
            listener()

    def start_afresh(self, workspace: Workspace | None, opened: Path | None = None) -> None:
        self._release()
        self.workspace = workspace
        names = self.state.parameter_node.GetParameterNames()
        self.state.set(**{name: None for name in names if name not in self.lasting})
        self.state.set(Opened=opened and str(opened))

    def _close(self) -> None:
        self.settle(True)
        self._release()

    def _release(self) -> None:
        try:
            self.forget()
        finally:
            if self.workspace:
                self.workspace.remove()
            self.workspace, self.trouble = None, ""

    def _pack(self) -> None:
        self.settle(False)
        if self.workspace:
            self.state.set(Saved={"packed": self.workspace.pack()})
        elif opened := self.state.get("Opened"):
            beside = opened
            with suppress(ValueError):  # on another drive
                beside = os.path.relpath(opened, self.scene.GetRootDirectory() or os.curdir)
            self.state.set(Saved={"beside": beside})

    def _restore(self) -> None:
        saved = self.state.get("Saved")
        if not saved:
            return
        try:
            self._release()
            if "packed" in saved:
                self.workspace = Workspace.unpack(saved["packed"])
            self.reopen(self.workspace.results if self.workspace else self._opened_folder(saved["beside"]))
            self.state.set(Saved=None)
        except (LiverusError, OSError) as error:
            self._release()
            self.trouble = sentence(error)
            self.changed()

    def _opened_folder(self, beside: str) -> Path:
        """Where it was, or else where it was from the scene file, if the two were moved together."""
        for folder in (Path(self.state.get("Opened")), Path(self.scene.GetRootDirectory()) / beside):
            if folder.is_dir():
                self.state.set(Opened=os.path.normpath(folder))
                return folder
        raise LiverusError("The results folder of this scene is not where it was: open it under Review.")
