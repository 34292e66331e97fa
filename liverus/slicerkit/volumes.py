"""Volumes of the scene as files, since measuring reads files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import slicer

from liverus.core.errors import LiverusError, UsageError
from liverus.io.kinds import MAP_KINDS, kind_of
from liverus.slicerkit.logic import ModuleLogic
from liverus.slicerkit.state import is_result
from liverus.slicerkit.view import foreign_in_view

BATCH = "SWEAssist.MeasuredWith"
STUDY_UID = "0020,000D"


class ScreenLogic(ModuleLogic):
    """A logic that also measures the scene's volumes. Unless it `takes_maps`, a grey one is a screen."""

    takes_maps = True

    def volumes(self) -> list[Any]:
        """The scene's volumes, but for label maps and those that show results."""
        return [
            volume
            for volume in self.scene.GetNodesByClass("vtkMRMLScalarVolumeNode")
            if volume.GetImageData() and not volume.GetHideFromEditors()
            if not (volume.IsA("vtkMRMLLabelMapVolumeNode") or is_result(volume))
        ]

    def chosen_volume(self, volume: Any) -> Any:
        """Without a choice, the one in view or else the latest."""
        return volume or foreign_in_view(self.scene) or next(reversed(self.volumes()), None)

    def study_of(self, volume: Any) -> list[Any]:
        """Its DICOM study. Without one, those from its folder that were measured with it, or not yet."""
        wanted = (volume := self.chosen_volume(volume)) and _origin(volume)
        return [one for one in self.volumes() if _origin(one) == wanted]

    def files_of(self, volumes: Sequence[Any] | None, folder: Path) -> list[Path]:
        """Each volume's own files, which say more than its voxels do, or else a lossless copy in `folder`.

        By default the volumes are the study that was just loaded.
        """
        files: list[Path] = []
        volumes, batch = self.study_of(None) if volumes is None else volumes, uuid4().hex
        for number, volume in enumerate(volumes, start=1):
            frames = _frames(volume)
            own = _dicom_files(frames) or _stored_files(volume, self.takes_maps)
            files += own or _written(frames, folder / f"volume{number}", self.takes_maps)
        if not files:
            raise UsageError("The scene has no volume to measure: load images first, or choose files here.")
        for volume in volumes:
            volume.SetAttribute(BATCH, batch)
        return list(dict.fromkeys(files))


def _origin(volume: Any) -> object:
    if uids := (_frames(volume)[0].GetAttribute("DICOM.instanceUIDs") or "").split():
        file = _file_of(uids[0])
        return (file and slicer.dicomDatabase.fileValue(file, STUDY_UID)) or uids[0]
    storage = volume.GetStorageNode()
    file = storage and storage.GetFileName() and storage.GetFullNameFromFileName()
    return file and Path(file).parent, volume.GetAttribute(BATCH)


def _file_of(uid: str) -> str:
    database = getattr(slicer, "dicomDatabase", None)
    return database.fileForInstance(uid) if database else ""


def _frames(volume: Any) -> list[Any]:
    """A volume that shows a sequence stands for all of it."""
    for browser in volume.GetScene().GetNodesByClass("vtkMRMLSequenceBrowserNode"):
        if (sequence := browser.GetSequenceNode(volume)) and sequence.GetNumberOfDataNodes():
            return [sequence.GetNthDataNode(n) for n in range(sequence.GetNumberOfDataNodes())]
    return [volume]


def _dicom_files(frames: Sequence[Any]) -> list[Path]:
    uids = [uid for frame in frames for uid in (frame.GetAttribute("DICOM.instanceUIDs") or "").split()]
    paths = [Path(_file_of(uid)) for uid in dict.fromkeys(uids)]
    return paths if all(path.is_file() for path in paths) else []


def _stored_files(volume: Any, maps: bool) -> list[Path]:
    storage = volume.GetStorageNode()
    if storage is None or not storage.GetFileName() or volume.GetModifiedSinceRead():
        return []
    first = Path(storage.GetFullNameFromFileName())
    try:
        if kind_of(first) in MAP_KINDS:  # a screen that Slicer has saved in such a format is no map
            return [first] if maps and volume.GetImageData().GetNumberOfScalarComponents() == 1 else []
    except LiverusError:
        return []
    return [
        first,
        *(Path(storage.GetFullNameFromNthFileName(n)) for n in range(storage.GetNumberOfFileNames())),
    ]


def _written(frames: Sequence[Any], stem: Path, maps: bool) -> Iterator[Path]:
    stem.parent.mkdir(parents=True, exist_ok=True)
    for number, frame in enumerate((one for one in frames if one.GetImageData()), start=1):
        voxels = slicer.util.arrayFromVolume(frame)
        name = stem.with_name(f"{stem.name}-{number:03d}") if len(frames) > 1 else stem
        if maps and voxels.ndim == 3 and voxels.dtype != np.uint8:
            yield _write_map(voxels, frame.GetSpacing(), name.with_suffix(".nrrd"))
            continue
        colours = voxels[..., :3] if voxels.ndim == 4 else np.repeat(voxels[..., None], 3, axis=3)
        if colours.shape[3] != 3 or not np.array_equal(colours, colours.astype(np.uint8)):
            nor = " nor a map of one value a pixel" if maps else ", as a scanner saves it"
            raise UsageError(f"A volume is no 8-bit picture{nor}.")
        yield _write_screens(colours.astype(np.uint8), frame.GetSpacing(), name.with_suffix(".dcm"))


def _write_map(values: np.ndarray, spacing_mm: Sequence[float], path: Path) -> Path:
    import SimpleITK as sitk

    image = sitk.GetImageFromArray(values)
    image.SetSpacing(spacing_mm)
    sitk.WriteImage(image, str(path))
    return path


def _write_screens(rgb: np.ndarray, spacing_mm: Sequence[float], path: Path) -> Path:
    """DICOM is the one format for screens that also holds frames and a pixel size."""
    import pydicom

    from liverus.io.dicom import CENTIMETRES, SPATIAL_2D

    dataset = pydicom.Dataset()
    dataset.Modality, dataset.SOPClassUID = "US", pydicom.uid.UltrasoundMultiFrameImageStorage
    dataset.set_pixel_data(rgb if len(rgb) > 1 else rgb[0], "RGB", 8)
    if tuple(spacing_mm[:2]) != (1, 1):  # Slicer's spacing when it knows none
        region = pydicom.Dataset()
        region.RegionSpatialFormat, region.RegionDataType = SPATIAL_2D, 1  # tissue
        region.RegionLocationMinX0 = region.RegionLocationMinY0 = 0
        region.RegionLocationMaxX1, region.RegionLocationMaxY1 = rgb.shape[2] - 1, rgb.shape[1] - 1
        region.PhysicalUnitsXDirection = region.PhysicalUnitsYDirection = CENTIMETRES
        region.PhysicalDeltaX, region.PhysicalDeltaY = spacing_mm[0] / 10, spacing_mm[1] / 10
        dataset.SequenceOfUltrasoundRegions = [region]
    dataset.save_as(path, enforce_file_format=True)
    return path
