"""Parts of large binary files, read without loading them: plain, deflated, packed by lzop, or in a tar.

No file stays open between reads, since that would lock it on Windows.
"""

import bisect
import itertools
import math
import struct
import tarfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from liverus.core.errors import LiverusError
from liverus.extras import require
from liverus.io.limits import damaged, parsing

CHUNK_BYTES = 2**18
RESUME_POINTS = 32
MAX_MEMBERS = 1000
LZOP_MAGIC = b"\x89LZO\x00\r\n\x1a\n"
MAX_LZOP_BLOCK_BYTES = 2**22
MAX_LZOP_BLOCKS = 200_000
# Flags of an lzop header.
PLAIN_CHECKSUMS = {0x1: zlib.adler32, 0x100: zlib.crc32}
PACKED_CHECKSUMS, RARE_OPTIONS = 0x202, 0x840


def read_block(path: Path, offset: int, dtype: DTypeLike, shape: tuple[int, ...]) -> NDArray[Any]:
    block = np.fromfile(path, dtype, math.prod(shape), offset=offset)
    if block.size < math.prod(shape):
        raise damaged("file")
    return block.reshape(shape)


def inflate(path: Path, offset: int) -> Iterator[bytes]:
    """A gzip or zlib stream in blocks. Its checksum is tested only after the last of them."""
    stream = zlib.decompressobj(32 + zlib.MAX_WBITS)
    while not stream.eof:
        block, offset = _inflated(path, stream, offset, CHUNK_BYTES)
        yield block


def inflated_blocks(path: Path, offset: int, block_bytes: int, blocks: int) -> Callable[[int], bytes]:
    """Such blocks in any order. A stream cannot seek, so its state is kept at some of those passed."""
    every = max(math.ceil(blocks / RESUME_POINTS), 1)
    states = {0: (zlib.decompressobj(32 + zlib.MAX_WBITS), offset)}

    def read(index: int) -> bytes:
        nonlocal states
        first, (stream, start) = max(state for state in states.items() if state[0] <= index)
        for at in range(first, index + 1):
            stream = stream.copy()
            block, start = _inflated(path, stream, start, block_bytes)
            regular = {place: state for place, state in states.items() if place % every == 0}
            states = regular | {at + 1: (stream, start)}
        return block

    return read


def _inflated(path: Path, stream: Any, offset: int, count: int) -> tuple[bytes, int]:
    """The stream's next bytes, and the offset at which it goes on."""
    block = bytearray()
    while len(block) < count and not stream.eof:
        packed = np.fromfile(path, "u1", CHUNK_BYTES, offset=offset).tobytes()
        fresh = stream.decompress(packed, count - len(block))
        if not (packed or fresh):
            raise EOFError
        block += fresh
        offset += len(packed) - len(stream.unconsumed_tail)
    return bytes(block), offset


class Content(NamedTuple):
    """`read(start, count)` gives bytes."""

    size: int
    read: Callable[[int, int], bytes]


@dataclass(frozen=True)
class Member:
    """A file by itself or inside a tar."""

    path: Path
    offset: int
    size: int

    def read(self, start: int, count: int) -> bytes:
        return read_block(self.path, self.offset + start, "u1", (min(count, self.size - start),)).tobytes()

    def unpacked(self) -> Content:
        return _lzop(self) if self.read(0, len(LZOP_MAGIC)) == LZOP_MAGIC else Content(self.size, self.read)


def tar_members(path: Path) -> dict[str, Member]:
    """By name in lower case. The archive is read in place, never extracted."""
    with parsing("tar archive"), tarfile.open(path, "r:") as archive:
        entries = list(itertools.islice(archive, MAX_MEMBERS + 1))
        if len(entries) > MAX_MEMBERS:
            raise LiverusError(f"The archive holds more than the limit of {MAX_MEMBERS} files: split it.")
        # tarfile stops silently at a damaged entry. A whole archive ends in zeros.
        if read_block(path, archive.offset, "u1", (tarfile.BLOCKSIZE,)).any():
            raise EOFError
    return {
        entry.name.lower(): Member(path, entry.offset_data, entry.size)
        for entry in entries
        # macOS adds a "._" twin of each file.
        if entry.isfile() and not entry.issparse() and not entry.name.rpartition("/")[2].startswith("._")
    }


def _lzop(member: Member) -> Content:
    """Libraries unpack LZO blocks, but none with wheels reads lzop's frame around them."""
    starts, blocks = [0], []
    with parsing("lzop file"), member.path.open("rb") as file:
        file.seek(member.offset + len(LZOP_MAGIC))
        version, method, flags, name_length = _take(file, "H4xBxI12xB")
        if version < 0x0940 or method not in (1, 2, 3) or flags & RARE_OPTIONS:
            raise LiverusError("The lzop file is damaged or uses a rare option; unpack it with lzop first.")
        file.seek(name_length + 4, 1)
        checks = [check for flag, check in PLAIN_CHECKSUMS.items() if flags & flag]
        while size := _take(file, "I")[0]:
            packed_size, *checksums = _take(file, f"{1 + len(checks)}I")
            file.seek(4 * (flags & PACKED_CHECKSUMS).bit_count() * (packed_size < size), 1)
            blocks.append((file.tell() - member.offset, packed_size, size, checksums))
            starts.append(starts[-1] + size)
            sane = 0 < packed_size <= size <= MAX_LZOP_BLOCK_BYTES and len(blocks) <= MAX_LZOP_BLOCKS
            if not sane or file.seek(packed_size, 1) > member.offset + member.size:
                raise EOFError

    def unpack(offset: int, packed_size: int, size: int, checksums: list[int]) -> bytes:
        data = member.read(offset, packed_size)
        with parsing("lzop file"):
            if packed_size < size:
                data = require("lzallright", "Reading lzop files").LZOCompressor.decompress(data, size)
            if len(data) != size or [check(data) for check in checks] != checksums:
                raise ValueError
        return data

    def read(start: int, count: int) -> bytes:
        first, last = bisect.bisect_right(starts, start) - 1, bisect.bisect_left(starts, start + count)
        return b"".join(itertools.starmap(unpack, blocks[first:last]))[start - starts[first] :][:count]

    return Content(starts[-1], read)


def _take(file: BinaryIO, layout: str) -> tuple[int, ...]:
    return struct.unpack(">" + layout, file.read(struct.calcsize(">" + layout)))
