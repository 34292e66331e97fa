"""A real MRML scene from slicer-core, set up as far as the modules' logic needs."""

import pytest


def new_scene(cache):
    slicer = pytest.importorskip("slicer", reason="slicer-core is not installed")
    scene = slicer.vtkMRMLScene()
    manager, files = slicer.vtkDataIOManager(), slicer.vtkCacheManager()
    files.SetRemoteCacheDirectory(str(cache))
    manager.SetCacheManager(files)
    scene.SetDataIOManager(manager)
    scene.SetCacheManager(files)
    application = slicer.vtkSlicerApplicationLogic()
    application.SetMRMLScene(scene)
    logics = [application]
    for name in ("Color", "Volumes", "Markups", "SegmentationsModule", "Sequences", "Tables", "Plots"):
        logic = getattr(slicer, f"vtkSlicer{name}Logic")()
        logic.SetMRMLApplicationLogic(application)
        logic.SetMRMLScene(scene)
        logics.append(logic)
    scene.logics = logics
    slicer.mrmlScene = scene
    return scene


def save_scene(scene, path):
    if path.suffix == ".mrb":
        assert scene.WriteToMRB(str(path))
    else:
        scene.SetURL(str(path))
        assert scene.Commit()


def load_scene(scene, path):
    if path.suffix == ".mrb":
        assert scene.ReadFromMRB(str(path), True)
    else:
        scene.SetURL(str(path))
        scene.SetRootDirectory(str(path.parent))
        scene.Connect()
