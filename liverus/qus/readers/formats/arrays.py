"""Loose arrays: `.npy`, `.npz`, MATLAB files of any version, and HDF5. They say nothing about their axes.

Arrays are listed from the headers, and their values read only on demand.
"""

import functools
import math
import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from liverus.core.errors import LiverusError, Skipped
from liverus.extras import require
from liverus.io.kinds import read_head
from liverus.io.limits import MAX_LOADED_BYTES, check_loadable, parsing
from liverus.qus.scan.hints import ScanHints, about, incomplete
from liverus.qus.scan.recording import Index, Recording, array_recording

Reader = Callable[[Index], NDArray[Any]]

HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
MATLAB_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
MATLAB_COMPRESSED, MATLAB_COMPLEX = 15, 0x800
# Classes of array. Bytes (9) hold pictures and masks.
MATLAB_CELL, MATLAB_STRUCT, MATLAB_NUMERIC = 1, 2, (6, 7, 8, 10, 11, 12, 13, 14)
MIN_SIDE = 8
MIN_VALUES = 1024
SLAB_BYTES = 2**24
WHAT = "array file"
# Only data from before beamforming is named so, or needs the transmit delays to be of any use.
CHANNEL_NAME = re.compile(
    r"chann?(el)?_?(data|rf)|rf_?chan|rcv_?data|element_?data|^channels?$", re.IGNORECASE
)
TRANSMIT_DELAYS = re.compile(r"tx_?delay", re.IGNORECASE)


@dataclass(frozen=True)
class Variable:
    """`shape` is as the program that wrote the file shows it."""

    name: str
    shape: tuple[int, ...]
    complex: bool
    read: Reader


def recognises(path: Path, head: bytes) -> bool:
    return _container(head) is not None


def read(path: Path, hints: ScanHints) -> Recording:
    with parsing(WHAT):
        format = str(_container(read_head(path)))
        variables = LISTERS[format](path)
    variable = _choose(variables, hints.variable)
    if not hints.beamformed:
        _refuse_channel_data(variable, variables)
    if hints.axes is None:
        shape = [size for size in variable.shape if size != 1]
        sides = " x ".join(map(str, shape))
        known = {"format": format, "shape": sides} | replace(hints, variable=None).to_json()
        order = "--axes samples,lines" + ",frames" * (len(shape) == 3)
        advice = f"its array is {sides}, and {order} would say that a line has {shape[0]} samples"
        raise incomplete(["--axes", *hints.missing(variable.complex)], known, advice)
    return array_recording(format, variable.shape, parsing(WHAT)(variable.read), hints.axes)


def contents(path: Path) -> dict[str, Any]:
    with parsing(WHAT):
        variables = LISTERS[str(_container(read_head(path)))](path)
    names = [variable.name for variable in variables if variable.name and _could_be_rf(variable.shape)]
    return {"arrays": names} if names else {}


def _choose(variables: list[Variable], wanted: str | None) -> Variable:
    frames = [v for v in variables if _could_be_rf(v.shape)]
    # A variable may be named after the patient, and refusals are kept in the results.
    listed = "'liverus qus info' lists them"
    if not frames:
        raise Skipped("The file holds no numeric array of two or three axes, so no RF data.")
    if wanted is not None and frames[0].name:
        frames = [v for v in frames if wanted.strip("/") in (v.name, v.name.replace(".", "/"))]
        if not frames:
            raise LiverusError(about("variable", f"names none of the arrays ({listed})"))
    if len(frames) > 1:
        raise incomplete(["--variable"], {}, f"it holds {len(frames)} arrays; {listed}")
    return frames[0]


def _could_be_rf(shape: tuple[int, ...]) -> bool:
    sides = sorted(size for size in shape if size != 1)
    return len(sides) in (2, 3) and sides[-2] >= MIN_SIDE and math.prod(sides) >= MIN_VALUES


def _refuse_channel_data(chosen: Variable, variables: list[Variable]) -> None:
    delays = [v for v in variables if TRANSMIT_DELAYS.search(v.name)]
    one_line_an_element = any(max(v.shape, default=0) in chosen.shape for v in delays)
    if one_line_an_element or CHANNEL_NAME.search(chosen.name):
        raise Skipped(
            "This is channel data, not beamformed RF, going by its name or the transmit delays beside it; "
            "beamform it and save the result by itself."
        )


def _container(head: bytes) -> str | None:
    if head.startswith(b"\x93NUMPY"):
        return "NumPy .npy"
    first_name = head[30 : 30 + int.from_bytes(head[26:28], "little")]
    if head.startswith(b"PK\x03\x04") and first_name.endswith(b".npy"):
        return "NumPy .npz"
    if head.startswith(b"MATLAB 7.3"):
        return "MATLAB 7.3"
    if any(head[offset:].startswith(HDF5_MAGIC) for offset in (0, 512, 1024, 2048)):
        return "HDF5"
    return "MATLAB" if head[124:128] in (b"\x00\x01IM", b"\x01\x00MI") or _is_matlab_4(head) else None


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


def _in_slabs(read: Reader, shape: tuple[int, ...], chunk: tuple[int, ...], item_bytes: int) -> Reader:
    """Frames that share a `chunk` of the file cost as much to read as one, so the latest slab is kept."""

    @functools.lru_cache(maxsize=1)
    def slab(bounds: tuple[tuple[int, int], ...]) -> NDArray[Any]:
        return read(tuple(slice(*ends) for ends in bounds))

    def read_frame(index: Index) -> NDArray[Any]:
        sides = (side for side, at in zip(shape, index, strict=True) if isinstance(at, slice))
        most = max(SLAB_BYTES // (math.prod(sides) * item_bytes), 1)
        bounds, within = [], []
        for at, side, depth in zip(index, shape, np.minimum(chunk, most).tolist(), strict=True):
            start = 0 if isinstance(at, slice) else at - at % depth
            bounds.append((0, side) if isinstance(at, slice) else (start, start + depth))
            within.append(at if isinstance(at, slice) else at - start)
        return slab(tuple(bounds))[tuple(within)]

    return read_frame


def _npy(path: Path) -> list[Variable]:
    # Mapped anew each time, so that pages already read do not pile up.
    def read(index: Index) -> NDArray[Any]:
        return np.array(np.load(path, mmap_mode="r")[index])

    array = np.load(path, mmap_mode="r")
    chunk = tuple(
        side if step == array.itemsize else 1 for side, step in zip(array.shape, array.strides, strict=True)
    )
    variable = Variable(
        "", array.shape, array.dtype.kind == "c", _in_slabs(read, array.shape, chunk, array.itemsize)
    )
    return [variable] if _numeric(array.dtype) else []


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


def _part_of(whole: Callable[[], NDArray[Any]]) -> Reader:
    return lambda index: whole()[index]


def _matlab(path: Path) -> list[Variable]:
    check_loadable(path.stat().st_size)
    if order := {b"IM": "<", b"MI": ">"}.get(read_head(path)[126:128]):
        arrays = dict(_matlab_5(memoryview(path.read_bytes())[128:], order))
    else:
        from scipy.io import loadmat

        arrays = loadmat(path)
    return [
        Variable(name, array.shape, array.dtype.kind == "c", array.__getitem__)
        for name, array in arrays.items()
        if array.dtype.kind in "iufc"
    ]


def _matlab_5(data: memoryview, order: str, names: Iterable[str] = ()) -> Iterator[tuple[str, NDArray[Any]]]:
    """Also those in a struct or a cell of one element. scipy crashes the process on a damaged tag."""
    names = iter(names)
    while data:
        kind, matrix, data = _element(data, order)
        if kind == MATLAB_COMPRESSED:
            check_loadable(struct.unpack(order + "4xI", zlib.decompressobj().decompress(matrix[:4096], 8))[0])
            stream = zlib.decompressobj()
            matrix = _element(memoryview(stream.decompress(matrix, MAX_LOADED_BYTES + 16)), order)[1]
            if not stream.eof:
                raise EOFError
        name = next(names, "")
        if not matrix:
            continue
        _, flags, matrix = _element(matrix, order)
        _, sides, matrix = _element(matrix, order)
        _, own_name, matrix = _element(matrix, order)
        bits, name = struct.unpack_from(order + "I", flags)[0], name or str(own_name, "latin-1")
        if bits & 0xFF in MATLAB_NUMERIC:
            kind, real, matrix = _element(matrix, order)
            values = np.frombuffer(real, order + MATLAB_TYPES[kind])
            if bits & MATLAB_COMPLEX:
                kind, imaginary, _ = _element(matrix, order)
                values = values + 1j * np.frombuffer(imaginary, order + MATLAB_TYPES[kind])
            yield name, values.reshape(np.frombuffer(sides, order + "i4"), order="F")
        elif bits & 0xFF == MATLAB_CELL and (np.frombuffer(sides, order + "i4") == 1).all():
            yield from _matlab_5(matrix, order, [name])
        elif bits & 0xFF == MATLAB_STRUCT and (np.frombuffer(sides, order + "i4") == 1).all():
            _, width, matrix = _element(matrix, order)
            _, text, matrix = _element(matrix, order)
            fields = np.frombuffer(text, f"S{struct.unpack(order + 'i', width)[0]}") if text else ()
            yield from _matlab_5(matrix, order, [f"{name}.{field.decode('latin-1')}" for field in fields])


def _element(data: memoryview, order: str) -> tuple[int, memoryview, memoryview]:
    """Its type, its content, and what follows it. Up to four bytes are packed into the tag itself."""
    kind, size = struct.unpack_from(order + "II", data)
    if kind >> 16:
        return kind & 0xFFFF, data[4 : 4 + (kind >> 16)], data[8:]
    if 8 + size > len(data):
        raise EOFError
    return kind, data[8 : 8 + size], data[8 + size + (kind != MATLAB_COMPRESSED) * (-size % 8) :]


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
            order = -1 if matlab else 1
            shape, chunk = item.shape[::order], (item.chunks or (1,) * item.ndim)[::order]
            frames = _in_slabs(functools.partial(read, name), shape, chunk, item.dtype.itemsize)
            variables.append(Variable(name, shape, paired or item.dtype.kind == "c", frames))

    with h5py.File(path, "r") as file:
        file.visititems(visit)
    return variables


LISTERS: dict[str, Callable[[Path], list[Variable]]] = {
    "NumPy .npy": _npy,
    "NumPy .npz": _npz,
    "MATLAB": _matlab,
    "MATLAB 7.3": functools.partial(_hdf5, matlab=True),
    "HDF5": _hdf5,
}
