"""DICOM headers, and the frames of ultrasound images one at a time. No private tag is read."""

import io
import math
import zlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pydicom
from PIL import Image, ImageFile
from pydicom import uid
from pydicom.datadict import keyword_dict
from pydicom.dataelem import RawDataElement, convert_raw_data_element
from pydicom.encaps import generate_frames
from pydicom.filereader import read_dataset, read_preamble
from pydicom.pixels import apply_color_lut, convert_color_space, get_decoder, iter_pixels, pixel_array

from liverus import extras
from liverus.core.acquisition import Acquisition
from liverus.core.errors import LiverusError, Skipped
from liverus.core.region import PLAUSIBLE_PIXEL_MM, Rect
from liverus.io.limits import check_size, damaged, parsing
from liverus.io.pictures import eight_bits

PIXEL_DATA_TAG = b"\xe0\x7f\x10\x00"
LOSSY_SYNTAXES = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLSNearLossless, uid.JPEG2000)
JPEG_SYNTAXES = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1)
MAX_DEFLATED_BYTES = 2**28
SIMULATED_MODEL = "SIMULATED"
CAPTURE_MODALITIES = ("US", "OT", "SC", "")
# Ultrasound multi-frame and single images, each also in its retired form, and secondary captures.
SCREEN_CLASSES = {f"1.2.840.10008.5.1.4.1.1.{end}" for end in ("3", "3.1", "6", "6.1", "7", "7.2", "7.4")}
SPATIAL_2D = 1
CENTIMETRES = 3

Spacing = tuple[float, float]


def read_header(path: Path) -> tuple[pydicom.Dataset, int]:
    """All before the pixel data, and where in the file those start; 0 if the file does not show that."""
    with parsing("DICOM file"), path.open("rb") as file:
        _check_inflated_size(file)
        header = pydicom.dcmread(file, force=True, stop_before_pixels=True)
        start = file.tell()
        return header, start if file.read(1) else 0


def shared_header(path: Path) -> tuple[pydicom.Dataset, int]:
    """As `read_header`, for those who change nothing in it: a file's pixels and identity need it in turn."""
    stat = path.stat()
    return _last_header(path, (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))


@lru_cache(maxsize=1)
def _last_header(path: Path, stamp: tuple[int, ...]) -> tuple[pydicom.Dataset, int]:
    return read_header(path)


def value_of(dataset: pydicom.Dataset, keyword: str) -> Any:
    """As `dataset.get`, for text and numbers. Most have the same bytes in every file of a study."""
    element = dataset.get_item(keyword_dict[keyword])
    if not isinstance(element, RawDataElement):
        return None if element is None else element.value
    encodings = dataset.original_character_set
    encodings = [encodings] if isinstance(encodings, str) else encodings
    return _converted(element._replace(value_tell=0), *encodings)


@lru_cache
def _converted(element: RawDataElement, *encodings: str) -> Any:
    return convert_raw_data_element(element, encoding=list(encodings)).value


def frame_count(header: pydicom.Dataset) -> int:
    return int(value_of(header, "NumberOfFrames") or 1)


def is_lossy(header: pydicom.Dataset) -> bool:
    return (
        value_of(header, "LossyImageCompression") == "01"
        or value_of(header.file_meta, "TransferSyntaxUID") in LOSSY_SYNTAXES
        or header.PhotometricInterpretation == "YBR_FULL_422"
    )


def rgb_frames(path: Path, header: pydicom.Dataset, start: int) -> Iterator[np.ndarray]:
    """`header` and `start` are those of `read_header`."""
    check_size(header.Columns, header.Rows, frame_count(header))
    with path.open("rb") as file:
        file.seek(start)
        frames = _decoded(file, header)
        for _ in range(frame_count(header)):
            rgb = next(frames, None)
            if rgb is None or rgb.shape != (header.Rows, header.Columns, 3):
                raise damaged("DICOM file")
            yield rgb


def _decoded(file: BinaryIO, header: pydicom.Dataset) -> Iterator[np.ndarray]:
    syntax = value_of(header.file_meta, "TransferSyntaxUID")
    if str(header.PhotometricInterpretation).startswith("YBR_PARTIAL") or syntax in uid.MPEGTransferSyntaxes:
        raise LiverusError("Video-coded DICOM cannot be read: export it as JPEG or uncompressed.")
    photometric = str(header.PhotometricInterpretation)
    if syntax in JPEG_SYNTAXES and header.BitsAllocated == 8:
        # Several times faster than pydicom, which converts colours in floating point.
        for stream in _codestreams(file, header):
            if stream.mode == "L":
                yield _to_rgb(np.asarray(stream), header)
            elif syntax in LOSSY_SYNTAXES:
                yield _jpeg_rgb(stream, photometric == "RGB")
            else:
                # libjpeg converts no colours without loss, so it is told that they need no converting.
                stream.tile = [stream.tile[0]._replace(args=("RGB", "RGB"))]
                yield convert_color_space(np.asarray(stream), photometric, "RGB")
        return
    if syntax in (uid.JPEG2000, uid.JPEG2000Lossless):
        for stream in _codestreams(file, header):
            stream.close()
    if syntax:
        _check_decoder(syntax)
    file.seek(0)
    whole = not syntax or syntax == uid.DeflatedExplicitVRLittleEndian
    source = _whole_dataset(file) if whole else Path(file.name)
    frames = iter_pixels(source)
    if header.PhotometricInterpretation == "YBR_FULL_422":
        # After one uncompressed frame, pydicom's iterator forgets that the chroma is halved.
        frames = (pixel_array(source, index=index) for index in range(frame_count(header)))
    for pixels in frames:
        yield _to_rgb(pixels, header)


def _codestreams(file: BinaryIO, header: pydicom.Dataset) -> Iterator[ImageFile.ImageFile]:
    """Each frame, not yet decoded. A codestream has a size of its own, which must be the header's."""
    if not file.read(12).startswith(PIXEL_DATA_TAG):
        raise damaged("DICOM file")
    for data in generate_frames(file, number_of_frames=frame_count(header)):
        stream = Image.open(io.BytesIO(data), formats=("JPEG", "JPEG2000"))
        if stream.size != (header.Columns, header.Rows):
            raise damaged("DICOM file")
        yield stream


def _jpeg_rgb(stream: Any, tagged_rgb: bool) -> np.ndarray:
    """Files tagged RGB often hold YBR. A JPEG's own markers and halved chroma tell, or else the values do."""
    halved = len({layer[1:3] for layer in stream.layer}) > 1
    marked = {"jfif", "adobe"} & stream.info.keys() or bytes(layer[0] for layer in stream.layer) == b"RGB"
    if not tagged_rgb or halved or marked:
        return np.asarray(stream)
    stream.draft("YCbCr", stream.size)  # the components as stored
    stored = np.asarray(stream)
    # Most of a screen is grey: three equal values in RGB, and two of 128 in YBR.
    first, second, third = stored[::8, ::8].astype(int).reshape(-1, 3).T
    as_rgb, as_ybr = abs(first - second) + abs(first - third), abs(second - 128) + abs(third - 128)
    return stored if np.median(as_rgb) <= np.median(as_ybr) else np.asarray(stream.convert("RGB"))


def _check_decoder(syntax: uid.UID) -> None:
    try:
        if get_decoder(syntax).is_available:
            return
    except NotImplementedError:
        raise LiverusError("This DICOM compression is not known: export the image uncompressed.") from None
    if syntax in uid.JPEGLSTransferSyntaxes:
        modules = ["jpeg_ls"]
    else:
        modules = ["pylibjpeg", "openjpeg" if syntax in uid.JPEG2000TransferSyntaxes else "libjpeg"]
    for module in modules:
        extras.require(module, f"Reading {syntax.name}")


def _whole_dataset(file: BinaryIO) -> pydicom.Dataset:
    """For files that pydicom cannot read frame by frame: deflated, or without file meta information."""
    dataset = pydicom.dcmread(file, force=True)
    if not dataset.file_meta.get("TransferSyntaxUID"):
        if dataset["PixelData"].is_undefined_length:
            raise LiverusError("The DICOM file does not name its compression: export it again.")
        dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return dataset


def _to_rgb(pixels: np.ndarray, header: pydicom.Dataset) -> np.ndarray:
    bits = int(header.BitsStored)
    if header.PhotometricInterpretation.startswith("MONOCHROME"):
        return eight_bits(
            2**bits - 1 - pixels if header.PhotometricInterpretation[-1] == "1" else pixels, bits
        )
    if header.PhotometricInterpretation == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, header)[..., :3]
        # Some scanners put 8-bit colours into 16-bit entries.
        bits = 16 if pixels.max() > 255 else 8
    if bits > 8:
        pixels = pixels >> (bits - 8)
    pixels = pixels.astype(np.uint8, copy=False)
    # Channels that are stored apart interleave several times faster one at a time.
    return pixels if pixels.flags.c_contiguous else np.dstack(list(np.moveaxis(pixels, -1, 0)))


def _check_inflated_size(file: BinaryIO) -> None:
    """pydicom inflates a deflated file whole, before any header can be looked at."""
    read_preamble(file, force=True)
    meta = read_dataset(file, False, True, stop_when=lambda tag, vr, length: tag.group != 2)
    if value_of(meta, "TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
        while not inflater.eof and (chunk := file.read(2**14)):
            size += len(inflater.decompress(chunk))
            if size > MAX_DEFLATED_BYTES:
                raise LiverusError(
                    f"A deflated DICOM file may hold at most {MAX_DEFLATED_BYTES >> 20} MB: "
                    "export it with another compression."
                )
    file.seek(0)


def check_is_screen(header: pydicom.Dataset) -> None:
    sop_class = value_of(header, "SOPClassUID") or value_of(header.file_meta, "MediaStorageSOPClassUID") or ""
    modality = str(value_of(header, "Modality") or "").upper()
    if sop_class == uid.MediaStorageDirectoryStorage:
        raise Skipped("This is a DICOMDIR index, not an image.")
    if modality not in CAPTURE_MODALITIES:
        named = f" ({modality})" if modality.isalpha() and len(modality) <= 8 else ""
        raise Skipped(f"This DICOM file{named} is not an ultrasound image.")
    if "Rows" not in header:
        if modality and sop_class not in SCREEN_CLASSES:
            raise Skipped("This DICOM file holds no image.")
        raise damaged("DICOM file")


def regions(header: pydicom.Dataset) -> list[tuple[Rect, Spacing | None]]:
    """The 2D regions (PS3.3 C.8.5.5), largest first, so that their order in the file does not matter."""
    found = []
    for item in header.get("SequenceOfUltrasoundRegions") or ():
        corners = [value_of(item, f"RegionLocation{name}") for name in ("MinX0", "MinY0", "MaxX1", "MaxY1")]
        if value_of(item, "RegionSpatialFormat") != SPATIAL_2D or None in corners:
            continue
        # The tags are unsigned, and a region that starts above or left of the image wraps around.
        x0, y0, x1, y1 = (int(value) - 2**32 * (value >= 2**31) for value in corners)
        rect = Rect(x0, y0, x1 - x0 + 1, y1 - y0 + 1).clipped((header.Rows, header.Columns))
        if rect.area:
            found.append((rect, _spacing_mm(item)))
    return sorted(found, key=lambda pair: (-pair[0].area, pair[0].y, pair[0].x, pair[1] or (math.inf,)))


def _spacing_mm(region: pydicom.Dataset) -> Spacing | None:
    if any(value_of(region, f"PhysicalUnits{axis}Direction") != CENTIMETRES for axis in "XY"):
        return None
    width, height = (10 * abs(float(value_of(region, f"PhysicalDelta{axis}") or 0)) for axis in "XY")
    return _plausible(width, height)


def pixel_spacing_mm(header: pydicom.Dataset) -> Spacing | None:
    """(width, height) by the PixelSpacing tag, which converters fill with 1 when they do not know it."""
    try:
        height, width = map(float, header.PixelSpacing)
    except (AttributeError, TypeError, ValueError):
        return None
    return None if width == height == 1 else _plausible(width, height)


def _plausible(width: float, height: float) -> Spacing | None:
    least, most = PLAUSIBLE_PIXEL_MM
    return (width, height) if least <= width <= most and least <= height <= most else None


def acquisition(header: pydicom.Dataset) -> Acquisition:
    maker, model = (_text(header, name) for name in ("Manufacturer", "ManufacturerModelName"))
    # Later values of TransducerData are serial numbers on some scanners.
    probe = _text(header, "TransducerData") or _text(header, "TransducerType")
    return Acquisition(f"{maker} {model}".strip(), probe, simulated=model == SIMULATED_MODEL)


def _text(header: pydicom.Dataset, keyword: str) -> str:
    value = value_of(header, keyword) or ""
    return str(value if isinstance(value, str) else value[0]).strip()
