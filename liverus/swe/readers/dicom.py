"""Ultrasound DICOM: which files are screens, and what their standard tags say. No private tag is read."""

import math
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import pydicom
from pydicom import uid
from pydicom.filereader import read_dataset, read_preamble

from liverus.acquisition import Acquisition
from liverus.errors import LiverusError, Skipped
from liverus.swe.readers.dicom_pixels import frame_count, is_lossy, rgb_frames
from liverus.swe.readers.limits import MAX_BYTES_AT_ONCE, check_size, damaged, parsed
from liverus.swe.screen import Screen
from liverus.swe.settings import PLAUSIBLE_PIXEL_MM
from liverus.swe.shapes import Rect

SIMULATED_MODEL = "SIMULATED"
CAPTURE_MODALITIES = ("US", "OT", "SC", "")
# Ultrasound multi-frame and single images, each also in its retired form, and secondary captures.
SCREEN_CLASSES = {f"1.2.840.10008.5.1.4.1.1.{end}" for end in ("3", "3.1", "6", "6.1", "7", "7.2", "7.4")}
SPATIAL_2D = 1
CENTIMETRES = 3

Spacing = tuple[float, float]


def read_dicom(path: Path) -> Iterator[Screen]:
    return parsed("DICOM file", _screens(path))


def _screens(path: Path) -> Iterator[Screen]:
    with path.open("rb") as file:
        _check_inflated_size(file)
        header = pydicom.dcmread(file, force=True, stop_before_pixels=True)
        _check_is_screen(header)
        check_size(header.Columns, header.Rows, frame_count(header))
        found = _regions(header)
        regions, spacings = tuple(rect for rect, _ in found), tuple(spacing for _, spacing in found)
        sides = [side for spacing in spacings if spacing for side in spacing]
        pixel_mm = sides[0] if sides and max(sides) < 1.01 * min(sides) else None
        acquisition = _acquisition(header)
        for frame, rgb in enumerate(rgb_frames(file, header)):
            yield Screen(rgb, frame, pixel_mm, regions, acquisition, is_lossy(header), spacings)


def _check_inflated_size(file: BinaryIO) -> None:
    """pydicom inflates a deflated file whole, before any header can be looked at."""
    read_preamble(file, force=True)
    meta = read_dataset(file, False, True, stop_when=lambda tag, vr, length: tag.group != 2)
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while not inflater.eof and (chunk := file.read(2**14)):
            size += len(inflater.decompress(chunk))
            if size > MAX_BYTES_AT_ONCE:
                raise LiverusError(
                    f"A deflated DICOM file may hold at most {MAX_BYTES_AT_ONCE >> 20} MB: "
                    "export it with another compression."
                )
    file.seek(0)


def _check_is_screen(header: pydicom.Dataset) -> None:
    sop_class = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID") or ""
    modality = str(header.get("Modality") or "").upper()
    if sop_class == uid.MediaStorageDirectoryStorage:
        raise Skipped("This is a DICOMDIR index, not an image.")
    if modality not in CAPTURE_MODALITIES:
        named = f" ({modality})" if modality.isalpha() and len(modality) <= 8 else ""
        raise Skipped(f"This DICOM file{named} is not an ultrasound image.")
    if "Rows" not in header:
        if modality and sop_class not in SCREEN_CLASSES:
            raise Skipped("This DICOM file holds no image.")
        raise damaged("DICOM file")
    if header.PhotometricInterpretation in ("MONOCHROME1", "MONOCHROME2"):
        raise Skipped("The image has no colour, so it is not an elastogram.")


def _regions(header: pydicom.Dataset) -> list[tuple[Rect, Spacing | None]]:
    """The 2D regions (PS3.3 C.8.5.5), largest first, so that their order in the file does not matter."""
    found = []
    for item in header.get("SequenceOfUltrasoundRegions") or ():
        corners = [item.get(f"RegionLocation{name}") for name in ("MinX0", "MinY0", "MaxX1", "MaxY1")]
        if item.get("RegionSpatialFormat") != SPATIAL_2D or None in corners:
            continue
        # The tags are unsigned, and a region that starts above or left of the image wraps around.
        x0, y0, x1, y1 = (int(value) - 2**32 * (value >= 2**31) for value in corners)
        rect = Rect(x0, y0, x1 - x0 + 1, y1 - y0 + 1).clipped((header.Rows, header.Columns))
        if rect.area:
            found.append((rect, _spacing_mm(item)))
    return sorted(found, key=lambda pair: (-pair[0].area, pair[0].y, pair[0].x, pair[1] or (math.inf,)))


def _spacing_mm(region: pydicom.Dataset) -> Spacing | None:
    if any(region.get(f"PhysicalUnits{axis}Direction") != CENTIMETRES for axis in "XY"):
        return None
    width, height = (10 * abs(float(region.get(f"PhysicalDelta{axis}") or 0)) for axis in "XY")
    least, most = PLAUSIBLE_PIXEL_MM
    return (width, height) if least <= width <= most and least <= height <= most else None


def _acquisition(header: pydicom.Dataset) -> Acquisition:
    maker, model = (_text(header, name) for name in ("Manufacturer", "ManufacturerModelName"))
    # Later values of TransducerData are serial numbers on some scanners.
    probe = _text(header, "TransducerData") or _text(header, "TransducerType")
    return Acquisition(f"{maker} {model}".strip(), probe, simulated=model == SIMULATED_MODEL)


def _text(header: pydicom.Dataset, keyword: str) -> str:
    value = header.get(keyword) or ""
    return str(value if isinstance(value, str) else value[0]).strip()
