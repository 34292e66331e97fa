"""NRRD, NIfTI and MetaImage files, for ready-made maps and masks."""

import math
from pathlib import Path

import numpy as np

from liverus.errors import LiverusError
from liverus.swe.readers.kinds import Kind
from liverus.swe.readers.limits import MAX_PIXELS, check_size, parsing
from liverus.swe.settings import PLAUSIBLE_PIXEL_MM

IMAGE_IO = {Kind.NRRD: "NrrdImageIO", Kind.NIFTI: "NiftiImageIO", Kind.METAIMAGE: "MetaImageIO"}


def read_array(path: Path, kind: Kind) -> tuple[np.ndarray, tuple[float, float] | None]:
    """Values as (frame, row, column) in stored order, and a pixel's (width, height) in mm if it is known."""
    import SimpleITK as sitk

    with parsing("file"):
        reader = sitk.ImageFileReader()
        reader.SetImageIO(IMAGE_IO[kind])
        reader.SetFileName(str(path))
        reader.ReadImageInformation()
        axes = [axis for axis, length in enumerate(reader.GetSize()) if length != 1]
        if reader.GetNumberOfComponents() != 1 or not 2 <= len(axes) <= 3:
            raise LiverusError("The file is not a 2D image, or a series of them, with one value a pixel.")
        size = [reader.GetSize()[axis] for axis in axes]
        check_size(*size)
        if math.prod(size) > MAX_PIXELS:
            raise LiverusError(f"A series of maps may hold at most {MAX_PIXELS / 1e6:.1f} million pixels.")
        values = sitk.GetArrayFromImage(reader.Execute()).reshape(-1, size[1], size[0])
        width, height = (reader.GetSpacing()[axis] for axis in axes[:2])
    least, most = PLAUSIBLE_PIXEL_MM
    # Writers store 1 when nobody told them the spacing.
    known = (width, height) != (1, 1) and least <= min(width, height) <= max(width, height) <= most
    return values, (width, height) if known else None
