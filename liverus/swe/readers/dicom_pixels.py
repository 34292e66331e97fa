"""The frames of a DICOM image as 8-bit RGB, one at a time, so that memory does not grow with a cine."""

import io
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

import numpy as np
import pydicom
from PIL import Image
from pydicom import uid
from pydicom.encaps import generate_frames
from pydicom.pixels import apply_color_lut, get_decoder, iter_pixels, pixel_array

from liverus import extras
from liverus.errors import LiverusError
from liverus.swe.readers.limits import damaged

PIXEL_DATA_TAG = b"\xe0\x7f\x10\x00"
LOSSY_SYNTAXES = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLSNearLossless, uid.JPEG2000)
PILLOW_SYNTAXES = (uid.JPEGBaseline8Bit, uid.JPEG2000, uid.JPEG2000Lossless)


def frame_count(header: pydicom.Dataset) -> int:
    return int(header.get("NumberOfFrames") or 1)


def is_lossy(header: pydicom.Dataset) -> bool:
    return (
        header.get("LossyImageCompression") == "01"
        or header.file_meta.get("TransferSyntaxUID") in LOSSY_SYNTAXES
        or header.PhotometricInterpretation == "YBR_FULL_422"
    )


def rgb_frames(file: BinaryIO, header: pydicom.Dataset) -> Iterator[np.ndarray]:
    """`file` stands where reading `header` stopped: at the pixel data."""
    count = 0
    for rgb in islice(_decoded(file, header), frame_count(header)):
        if rgb.shape != (header.Rows, header.Columns, 3):
            raise damaged("DICOM file")
        count += 1
        yield rgb
    if count < frame_count(header):
        raise damaged("DICOM file")


def _decoded(file: BinaryIO, header: pydicom.Dataset) -> Iterator[np.ndarray]:
    syntax = header.file_meta.get("TransferSyntaxUID")
    if str(header.PhotometricInterpretation).startswith("YBR_PARTIAL") or syntax in uid.MPEGTransferSyntaxes:
        raise LiverusError("Video-coded DICOM cannot be read: export it as JPEG or uncompressed.")
    if syntax in PILLOW_SYNTAXES:
        streams = _codestreams(file, header)
        if syntax == uid.JPEGBaseline8Bit and header.PhotometricInterpretation.startswith("YBR"):
            # Several times faster than pydicom, which converts the colours in floating point.
            yield from (np.asarray(stream) for stream in streams)
            return
        for stream in streams:
            stream.close()
    if syntax:
        _check_decoder(syntax)
    file.seek(0)
    whole = not syntax or syntax == uid.DeflatedExplicitVRLittleEndian
    source = _whole_dataset(file) if whole else file
    frames = iter_pixels(source)
    if header.PhotometricInterpretation == "YBR_FULL_422":
        # After one uncompressed frame, pydicom's iterator forgets that the chroma is halved.
        frames = (pixel_array(source, index=index) for index in range(frame_count(header)))
    for pixels in frames:
        yield _to_rgb(pixels, header)


def _codestreams(file: BinaryIO, header: pydicom.Dataset) -> Iterator[Image.Image]:
    """Each frame, not yet decoded. A codestream has a size of its own, which must be the header's."""
    if not file.read(12).startswith(PIXEL_DATA_TAG):
        raise damaged("DICOM file")
    for data in generate_frames(file, number_of_frames=frame_count(header)):
        stream = Image.open(io.BytesIO(data), formats=("JPEG", "JPEG2000"))
        if stream.size != (header.Columns, header.Rows):
            raise damaged("DICOM file")
        yield stream


def _check_decoder(syntax: uid.UID) -> None:
    try:
        if get_decoder(syntax).is_available:
            return
    except NotImplementedError:
        raise LiverusError("This DICOM compression is not known: export the image uncompressed.") from None
    for module in ("pylibjpeg", "openjpeg" if syntax in uid.JPEG2000TransferSyntaxes else "libjpeg"):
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
    if header.PhotometricInterpretation == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, header)[..., :3]
        # Some scanners put 8-bit colours into 16-bit entries.
        bits = 16 if pixels.max() > 255 else 8
    if bits > 8:
        pixels = pixels >> (bits - 8)
    return np.ascontiguousarray(pixels, dtype=np.uint8)
