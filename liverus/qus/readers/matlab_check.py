"""Checks the nesting of a MATLAB 5 file before scipy reads it, since a damaged tag crashes its process."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

from liverus.qus.readers.recording import check_loadable

HEADER_BYTES = 128
MATRIX, COMPRESSED = 14, 15
VALUE_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
# Classes of array: those that hold other arrays, and how many blocks of values the others have.
CELL, STRUCT, OBJECT, FUNCTION, OPAQUE = 1, 2, 3, 16, 17
VALUE_BLOCKS = {4: 1, 5: 3} | dict.fromkeys(range(6, 16), 1)
COMPLEX_FLAG = 0x800
# Flags, dimensions and name.
LEADING_BLOCKS = 3


def check_matlab(path: Path) -> None:
    """Raises ValueError on damage. Version 4 files have no tags, and pass."""
    with path.open("rb") as file:
        order = {b"IM": "<", b"MI": ">"}.get(file.read(HEADER_BYTES)[126:])
        while order and (tag := file.read(8)):
            kind, size = struct.unpack(order + "II", tag)
            check_loadable(size)
            if file.tell() + size > path.stat().st_size:
                raise ValueError
            content = file.read(size)
            if kind == COMPRESSED:
                stream = zlib.decompressobj()
                kind, size = struct.unpack(order + "II", stream.decompress(content, 8))
                check_loadable(size)
                content = stream.decompress(stream.unconsumed_tail, size + 8)
                if not stream.eof:
                    raise ValueError
            if kind != MATRIX:
                raise ValueError
            _check_matrix(memoryview(content)[:size], order)


def _check_matrix(content: memoryview, order: str) -> None:
    blocks = list(_blocks(content, order))
    if not blocks:
        return
    flags = struct.unpack_from(order + "II", blocks[0][1])[0]
    if flags & 0xFF not in (CELL, STRUCT, OBJECT, FUNCTION, OPAQUE):
        expected = LEADING_BLOCKS + VALUE_BLOCKS.get(flags & 0xFF, -1) + bool(flags & COMPLEX_FLAG)
        if len(blocks) != expected or any(kind == MATRIX for kind, _ in blocks):
            raise ValueError
    for kind, block in blocks:
        if kind == MATRIX:
            _check_matrix(block, order)
        elif kind not in VALUE_TYPES:
            raise ValueError


def _blocks(content: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    """Each has a tag of type and size. Up to four bytes of data are packed into the tag itself."""
    start = 0
    while start < len(content):
        kind, size = struct.unpack_from(order + "II", content, start)
        if kind >> 16:
            yield kind & 0xFFFF, content[start + 4 : start + 8]
            size = 0
        elif start + 8 + size > len(content):
            raise ValueError
        else:
            yield kind, content[start + 8 : start + 8 + size]
        start += 8 + size + -size % 8
