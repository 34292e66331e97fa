"""The files that hold named arrays. Each lists them from its headers, and reads values only on demand."""

import functools
import math
import struct
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from liverus.extras import require
from liverus.qus.readers.matlab_check import check_matlab
from liverus.qus.readers.recording import check_loadable

Index = tuple[int | slice, ...]

HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
MATLAB_BYTES = {"double": 8, "single": 4, "int8": 1, "int16": 2, "uint16": 2, "int32": 4, "int64": 8}
MAX_STRUCT_DEPTH = 4


@dataclass(frozen=True)
class Variable:
    """`shape` is as the program that wrote the file shows it."""

    name: str
    shape: tuple[int, ...]
    complex: bool
    read: Callable[[Index], NDArray[Any]]


class Container(NamedTuple):
    name: str
    variables: Callable[[Path], list[Variable]]


def container_of(path: Path, head: bytes) -> Container | None:
    if head.startswith(b"\x93NUMPY"):
        return Container("NumPy .npy", _npy)
    if head.startswith(b"PK\x03\x04") and head[30 : 30 + int.from_bytes(head[26:28], "little")].endswith(
        b".npy"
    ):
        return Container("NumPy .npz", _npz)
    if head.startswith(b"MATLAB 7.3"):
        return Container("MATLAB 7.3", functools.partial(_hdf5, matlab=True))
    if any(head[offset:].startswith(HDF5_MAGIC) for offset in (0, 512, 1024, 2048)):
        return Container("HDF5", _hdf5)
    if head[124:128] in (b"\x00\x01IM", b"\x01\x00MI") or _is_matlab_4(head):
        return Container("MATLAB", _matlab)
    return None


def _is_matlab_4(head: bytes) -> bool:
    """It has no magic number: a type code, rows, columns, a flag, and the length of the name that follows."""
    if len(head) < 128:
        return False
    code, rows, columns, imaginary, length = struct.unpack_from("<5i", head)
    sane = code in (0, 1, 10, 20, 30, 40, 50, 51) and min(rows, columns) > 0 and imaginary in (0, 1)
    return sane and 1 < length <= 64 and head[20 : 19 + length].isascii() and head[20:21].isalpha()


def _numeric(dtype: np.dtype[Any]) -> bool:
    """Bytes hold pictures and masks."""
    return dtype.kind in "ifc" or (dtype.kind == "u" and dtype.itemsize > 1)


def _npy(path: Path) -> list[Variable]:
    # Mapped anew for each frame, so that pages already read do not pile up.
    def read(index: Index) -> NDArray[Any]:
        return np.array(np.load(path, mmap_mode="r")[index])

    array = np.load(path, mmap_mode="r")
    return [Variable("", array.shape, array.dtype.kind == "c", read)] if _numeric(array.dtype) else []


def _npz(path: Path) -> list[Variable]:
    @functools.cache
    def load(name: str, size: int) -> NDArray[Any]:
        check_loadable(size)
        with zipfile.ZipFile(path) as archive, archive.open(name) as member:
            return np.lib.format.read_array(member)

    variables = []
    with zipfile.ZipFile(path) as archive:
        for name in (name for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(name) as member:
                first = np.lib.format.read_magic(member) == (1, 0)
                header = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
                shape, _, dtype = header(member)
            if _numeric(dtype):
                whole = functools.partial(load, name, math.prod(shape) * dtype.itemsize)
                variables.append(
                    Variable(name.removesuffix(".npy"), shape, dtype.kind == "c", _part_of(whole))
                )
    return variables


def _part_of(whole: Callable[[], NDArray[Any]]) -> Callable[[Index], NDArray[Any]]:
    return lambda index: whole()[index]


def _matlab(path: Path) -> list[Variable]:
    from scipy.io import loadmat, whosmat

    @functools.cache
    def load(name: str, size: int = 0) -> NDArray[Any]:
        check_loadable(size)
        with path.open("rb") as file:
            return loadmat(file, variable_names=[name])[name]

    check_matlab(path)
    with path.open("rb") as file:
        listed = whosmat(file)
    variables = []
    for name, shape, kind in listed:
        if kind in MATLAB_BYTES:
            whole = functools.partial(load, name, math.prod(shape) * MATLAB_BYTES[kind])
            variables.append(Variable(name, tuple(shape), False, _part_of(whole)))
        elif kind in ("struct", "cell") and math.prod(shape) == 1:
            variables += _members(name, load(name), MAX_STRUCT_DEPTH)
    return variables


def _members(name: str, value: Any, depth: int) -> Iterator[Variable]:
    """The arrays inside a struct, or inside a cell of one element."""
    if not isinstance(value, np.ndarray):
        return
    if value.dtype.kind in "iufc":
        yield Variable(name, value.shape, value.dtype.kind == "c", value.__getitem__)
    elif value.size == 1 and depth and value.dtype.names:
        for field in value.dtype.names:
            yield from _members(f"{name}.{field}", value[field].item(), depth - 1)
    elif value.size == 1 and depth and value.dtype.hasobject:
        yield from _members(name, value.item(), depth - 1)


def _hdf5(path: Path, matlab: bool = False) -> list[Variable]:
    """MATLAB stores its axes in reverse order, and complex numbers as records."""
    h5py = require("h5py", "Reading HDF5 and MATLAB 7.3 files")

    def read(name: str, index: Index) -> NDArray[Any]:
        with h5py.File(path, "r") as file:
            check_loadable(math.prod(file[name].chunks or ()) * file[name].dtype.itemsize)
            values = file[name][index[::-1]].T if matlab else file[name][index]
        return values["real"] + 1j * values["imag"] if values.dtype.names else values

    variables = []

    def visit(name: str, item: Any) -> None:
        # External and virtual data sets would read other files on this computer.
        if not isinstance(item, h5py.Dataset) or not item.shape or item.external or item.is_virtual:
            return
        paired = item.dtype.names == ("real", "imag")
        if paired or _numeric(item.dtype):
            shape = item.shape[::-1] if matlab else item.shape
            variables.append(
                Variable(name, shape, paired or item.dtype.kind == "c", functools.partial(read, name))
            )

    with h5py.File(path, "r") as file:
        file.visititems(visit)
    return variables
