"""A file's hashes and DICOM identity."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from liverus.core.errors import LiverusError
from liverus.io.kinds import is_dicom
from liverus.io.limits import parsing
from liverus.io.volumes import data_files
from liverus.study.inputs.identity import Identity, identity_of

KEY_DIGITS = 20


def sha256_of(paths: Sequence[Path], skip_bytes: int = 0) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as stream:
            stream.seek(skip_bytes)
            hashlib.file_digest(stream, lambda: digest)
    return digest.hexdigest()


class FileHashes:
    """Hashes each mask or reference once, however many sources use it."""

    def __init__(self) -> None:
        self._known: dict[Path, str] = {}

    def of(self, path: Path) -> str:
        if path not in self._known:
            self._known[path] = sha256_of([path, *data_files(path)]) if path.is_file() else ""
        return self._known[path]


def stamp_of(paths: Sequence[Path]) -> str:
    """Changes whenever a file may have, without reading it."""
    stats = [path.stat() for path in paths]
    return " ".join(f"{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}" for stat in stats)


def read_identity(path: Path) -> tuple[Identity, int]:
    """The identity in a DICOM header and the header's length; nobody's and 0 for any other file."""
    try:
        if is_dicom(path):
            from liverus.io.dicom import shared_header, value_of  # pydicom is slow to import

            header, header_bytes = shared_header(path)
            with parsing("DICOM file"):
                return identity_of(lambda keyword: value_of(header, keyword)), header_bytes
    except LiverusError:
        pass  # The reader has already reported the damage.
    return Identity(), 0
