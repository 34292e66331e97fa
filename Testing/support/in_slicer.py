"""What scripts use to act as a user in the real application. They find it through LIVERUS_TESTING."""

import json
import sys
import time
import traceback
from pathlib import Path

import qt
import slicer
import vtk


def play(scenarios):
    """Call each with the folder that the script was given, in an empty scene, and record how it ended."""
    folder, outcomes, unhandled = Path(sys.argv[1]), {}, []
    sys.excepthook = lambda *error: unhandled.append("".join(traceback.format_exception(*error)))
    for scenario in scenarios:
        if sys.argv[2:] and scenario.__name__ not in sys.argv[2:]:
            continue
        try:
            scenario(folder)
        except Exception:
            unhandled.append(traceback.format_exc())
        slicer.mrmlScene.Clear()
        outcomes[scenario.__name__] = "\n".join(unhandled)
        unhandled.clear()
    (folder / "outcomes.json").write_text(json.dumps(outcomes, indent=1), "utf-8")


def wait_until(condition, seconds=300):
    """Idle in Qt's event loop, as the application does between a user's actions."""
    deadline = time.monotonic() + seconds
    while True:
        loop = qt.QEventLoop()
        qt.QTimer.singleShot(30, loop.quit)
        loop.exec_()
        if condition():
            return
        assert time.monotonic() < deadline, "waited in vain"


def click(button, *paths):
    """Click, and choose `paths` in the file dialog that opens."""
    assert button.enabled, f"{button.objectName} is disabled"
    left = list(paths)

    def answer():
        dialog = slicer.app.activeModalWidget()
        if dialog and dialog.inherits("QFileDialog") and left:
            dialog.setDirectory(str(left[0].parent))
            names = [f'"{path.name}"' for path in left] if len(left) > 1 else [left[0].name]
            slicer.util.findChild(dialog, "fileNameEdit").text = " ".join(names)
            left.clear()
            dialog.accept()
            if dialog.visible:
                left.append("not accepted")
                dialog.reject()

    timer = qt.QTimer()
    timer.timeout.connect(answer)
    timer.start(50)
    button.click()
    timer.stop()
    assert not left, "no file dialog took the path"


def mouse(event, ras):
    widget = slicer.app.layoutManager().sliceWidget("Red")
    to_view = vtk.vtkMatrix4x4()
    vtk.vtkMatrix4x4.Invert(widget.mrmlSliceNode().GetXYToRAS(), to_view)
    x, y = (round(value) for value in to_view.MultiplyPoint((*ras, 1))[:2])
    interactor = widget.sliceView().interactorStyle().GetInteractor()
    interactor.SetEventPosition(x, y)
    getattr(interactor, event)()
    slicer.app.processEvents()


def drag(*points, release=True):
    """Press the left button at the first RAS point of the red view, and move through the others."""
    slicer.util.forceRenderAllViews()
    mouse("MouseMoveEvent", points[0])
    mouse("LeftButtonPressEvent", points[0])
    for point in points[1:]:
        mouse("MouseMoveEvent", point)
    if release:
        let_go(points[-1])


def let_go(point):
    mouse("LeftButtonReleaseEvent", point)


def press(key):
    """Send a key to the widget that has the focus, by way of the window's shortcuts."""
    window = slicer.util.mainWindow()
    slicer.app.setActiveWindow(window)
    code = {"PgDown": qt.Qt.Key_PageDown, "PgUp": qt.Qt.Key_PageUp}.get(key) or getattr(qt.Qt, f"Key_{key}")
    for kind in (qt.QEvent.KeyPress, qt.QEvent.KeyRelease):
        event = qt.QKeyEvent(kind, code, qt.Qt.NoModifier, key.lower() if len(key) == 1 else "")
        slicer.app.sendEvent(slicer.app.focusWidget() or window, event)
