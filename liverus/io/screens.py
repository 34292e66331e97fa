"""Pictures as the scanner showed them, from DICOM or picture files."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from liverus.core.acquisition import Acquisition
from liverus.core.errors import Skipped
from liverus.core.region import Rect
from liverus.io.kinds import Kind, kind_of
from liverus.io.limits import parsed
from liverus.io.pictures import NO_COLOUR, picture_pages


@dataclass(frozen=True, eq=False)
class Screen:
    """`rgb` is contiguous uint8 (row, column, 3), and may be read-only. `frame` counts from 0.

    `regions` are the file's 2D ultrasound regions, cut to the picture, largest first, and `spacings_mm` the
    (width, height) of a pixel in each. `pixel_mm` is set if all of them have the same square pixels,
    or if none has a size and the file's PixelSpacing is square.
    """

    rgb: np.ndarray
    frame: int = 0
    pixel_mm: float | None = None
    regions: tuple[Rect, ...] = ()
    acquisition: Acquisition = field(default_factory=Acquisition)
    lossy: bool = False
    spacings_mm: tuple[tuple[float, float] | None, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "rgb", np.ascontiguousarray(self.rgb))

    @property
    def size(self) -> tuple[int, int]:
        """(width, height)."""
        return self.rgb.shape[1], self.rgb.shape[0]

    def spacing_mm_at(self, box: Rect) -> tuple[float, float] | None:
        """A pixel's (width, height) in the largest region that holds most of `box`.

        That is the panel: a region for the box alone may be calibrated to a map of another resolution.
        """
        for region, spacing in zip(self.regions, self.spacings_mm, strict=False):
            if spacing and 2 * region.intersection(box).area > box.area:
                return spacing
        return (self.pixel_mm, self.pixel_mm) if self.pixel_mm else None


def read_screens(path: Path | str, grey: bool = False) -> Iterator[Screen]:
    """Every frame of a DICOM file or picture, one at a time. Only with `grey` may it lack colour."""
    kind = kind_of(path := Path(path))
    if kind == Kind.DICOM:
        yield from parsed("DICOM file", _dicom_screens(path, grey))
    elif kind == Kind.PICTURE:
        for frame, (rgb, lossy) in enumerate(parsed("picture", picture_pages(path, grey))):
            yield Screen(rgb, frame, lossy=lossy)
    else:
        raise Skipped("This is an array of values, not a scanner's screen.")


def _dicom_screens(path: Path, grey: bool) -> Iterator[Screen]:
    from liverus.io import dicom  # pydicom is slow to import

    header, start = dicom.shared_header(path)
    dicom.check_is_screen(header)
    if not grey and header.PhotometricInterpretation.startswith("MONOCHROME"):
        raise Skipped(NO_COLOUR)
    found = dicom.regions(header)
    regions, spacings = tuple(rect for rect, _ in found), tuple(spacing for _, spacing in found)
    stated = spacings if any(spacings) else (dicom.pixel_spacing_mm(header),)
    sides = [side for spacing in stated if spacing for side in spacing]
    pixel_mm = sides[0] if sides and max(sides) < 1.01 * min(sides) else None
    acquisition, lossy = dicom.acquisition(header), dicom.is_lossy(header)
    for frame, rgb in enumerate(dicom.rgb_frames(path, header, start)):
        yield Screen(rgb, frame, pixel_mm, regions, acquisition, lossy, spacings)
