"""NRRD, NIfTI and MetaImage files, whether they hold RF, maps or masks.

ITK fills a truncated NIfTI file with zeros and ignores the checksums of compressed data, so both are
checked here.
"""

import math
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from liverus.core.errors import LiverusError
from liverus.core.region import PLAUSIBLE_PIXEL_MM
from liverus.io.binary import inflate, inflated_blocks, read_block
from liverus.io.kinds import Kind, kind_in, kind_of, read_head
from liverus.io.limits import MAX_PIXELS, check_loadable, check_size, damaged, parsing

IMAGE_IO = {Kind.NRRD: "NrrdImageIO", Kind.NIFTI: "NiftiImageIO", Kind.METAIMAGE: "MetaImageIO"}
MAX_HEADER_BYTES = 2**26
GZIP = b"\x1f\x8b"
LAST_LINE = re.compile(rb"ElementDataFile\s*=")
DATA_FILE = re.compile(rb"^(?:ElementDataFile\s*=|data ?file:)[ \t]*(.*?)[ \t\r]*$", re.MULTILINE)
COMPRESSED = re.compile(rb"^(CompressedData\s*=\s*[Tt1]|encoding: *gz)", re.MULTILINE)
BIG_ENDIAN = re.compile(rb"ByteOrderMSB\s*=\s*[Tt1]")
FOREIGN = re.compile(rb"^(BinaryData\s*=\s*[Ff0]|HeaderSize\s*=\s*[^0\s])", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Volume:
    """`shape` is in numpy's order, slowest axis first, and `spacing` in ITK's, fastest first."""

    path: Path
    kind: Kind
    shape: tuple[int, ...]
    spacing: tuple[float, ...]
    components: int
    dtype: np.dtype[Any]
    metadata: dict[str, str]

    @property
    def size_bytes(self) -> int:
        return math.prod(self.shape) * self.components * self.dtype.itemsize

    def whole(self) -> NDArray[Any]:
        import SimpleITK as sitk

        check_loadable(self.size_bytes)
        if self.kind == Kind.METAIMAGE:
            return self._meta_blocks(self.shape)(0)
        with _reader(self.path, self.kind) as reader:
            if self.kind == Kind.NIFTI:
                start, bits = (int(float(self.metadata[key])) for key in ("vox_offset", "bitpix"))
                packed = read_head(self.path).startswith(GZIP)
                _check_length(self.path, 0, start + math.prod(self.shape) * bits // 8, packed)
            else:
                header, data, offset = _header(self.path, self.kind)
                if COMPRESSED.search(header) or data != self.path:
                    _check_length(data, offset, self.size_bytes, bool(COMPRESSED.search(header)))
            return sitk.GetArrayFromImage(reader.Execute())

    def planes(self) -> Callable[[int], NDArray[Any]]:
        """A reader of the planes of the last two axes. MetaImage is read a plane at a time."""
        if self.kind == Kind.METAIMAGE:
            return self._meta_blocks(self.shape[-2:])
        return self.whole().reshape(-1, *self.shape[-2:]).__getitem__

    def _meta_blocks(self, shape: tuple[int, ...]) -> Callable[[int], NDArray[Any]]:
        """ITK would parse a long Plus header, and inflate the data from their start, for each frame."""
        header, data, offset = _header(self.path, self.kind)
        if FOREIGN.search(header):
            raise LiverusError("The MetaImage file holds text or foreign data: save it as an ordinary .mha.")
        dtype = self.dtype.newbyteorder(">" if BIG_ENDIAN.search(header) else "<")
        block_bytes, packed = math.prod(shape) * dtype.itemsize, bool(COMPRESSED.search(header))
        _check_length(data, offset, self.size_bytes, packed, spare_bytes=2)
        if not packed:
            return lambda index: read_block(data, offset + index * block_bytes, dtype, shape)
        blocks = inflated_blocks(data, offset, block_bytes, self.size_bytes // max(block_bytes, 1))

        def read(index: int) -> NDArray[Any]:
            with parsing("file"):
                return np.frombuffer(blocks(index), dtype).reshape(shape)

        return read


def open_volume(path: Path) -> Volume:
    """Reads the header only."""
    import SimpleITK as sitk

    kind = kind_of(path)
    with _reader(path, kind) as reader:
        reader.ReadImageInformation()
        dtype = sitk.GetArrayViewFromImage(sitk.Image([1, 1], reader.GetPixelID())).dtype
        keys = [key for key in reader.GetMetaDataKeys() if key.isascii() and not key.startswith("Seq_")]
        metadata = {key: reader.GetMetaData(key).strip() for key in keys}
        shape = reader.GetSize()[::-1]
        return Volume(path, kind, shape, reader.GetSpacing(), reader.GetNumberOfComponents(), dtype, metadata)


def read_array(path: Path) -> tuple[np.ndarray, tuple[float, float] | None]:
    """Values as (frame, row, column) in stored order, and a pixel's (width, height) in mm if it is known."""
    volume = open_volume(path)
    axes = [axis for axis in zip(volume.shape[::-1], volume.spacing, strict=True) if axis[0] != 1]
    if volume.components != 1 or not 2 <= len(axes) <= 3:
        raise LiverusError("The file is not a 2D image, or a series of them, with one value a pixel.")
    size, (width, height, *_) = zip(*axes, strict=True)
    check_size(*size)
    if math.prod(size) > MAX_PIXELS:
        raise LiverusError(f"A series of maps is limited to {MAX_PIXELS / 1e6:.1f} million pixels in all.")
    least, most = PLAUSIBLE_PIXEL_MM
    # Writers store 1 when nobody told them the spacing.
    known = (width, height) != (1, 1) and least <= min(width, height) <= max(width, height) <= most
    return volume.whole().reshape(-1, size[1], size[0]), (width, height) if known else None


def data_files(path: Path) -> list[Path]:
    """The file that a detached header (.mhd, .nhdr) points to, if it is there. None for any other file."""
    kind = kind_in(read_head(path)) if path.suffix.lower() in (".mhd", ".nhdr") else None
    data = _header(path, kind)[1] if kind in (Kind.NRRD, Kind.METAIMAGE) else path
    return [data] if data != path and data.is_file() else []


@contextmanager
def _reader(path: Path, kind: Kind) -> Iterator[Any]:
    import SimpleITK as sitk

    with parsing("file"), tempfile.TemporaryDirectory() as folder:
        if kind == Kind.NIFTI:
            # From a copy, because ITK goes by the name, and takes the values of x.nii.gz from an x.nii.
            check_loadable(path.stat().st_size)
            name = "copy.nii.gz" if read_head(path).startswith(GZIP) else "copy.nii"
            path = shutil.copyfile(path, Path(folder) / name)
        reader = sitk.ImageFileReader()
        reader.SetImageIO(IMAGE_IO[kind])
        reader.SetFileName(str(path))
        yield reader


def _header(path: Path, kind: Kind | None) -> tuple[bytes, Path, int]:
    """The text of an NRRD or MetaImage header, the file that holds the data, and their offset in it."""
    header = bytearray()
    with path.open("rb") as file:
        while len(header) < MAX_HEADER_BYTES and (line := file.readline(2**16)):
            header += line
            if not line.strip() if kind == Kind.NRRD else LAST_LINE.match(line):
                break
    named = DATA_FILE.search(header)
    if not named or named[1].upper() == b"LOCAL":
        return bytes(header), path, len(header)
    # Only the name counts: a header must not lead elsewhere, and a path from another computer would fail.
    return bytes(header), path.parent / PureWindowsPath(os.fsdecode(named[1]).replace("\0", "")).name, 0


def _check_length(path: Path, offset: int, needed: int, packed: bool, spare_bytes: int = 2**20) -> None:
    if not path.is_file():
        raise LiverusError("The header names a data file that is not beside it: copy both.")
    length = 0 if packed else path.stat().st_size - offset
    with parsing("file"):
        for block in inflate(path, offset) if packed else ():
            length += len(block)
            if length > needed + spare_bytes:
                break
    if not 0 <= length - needed <= spare_bytes:
        raise damaged("file")
