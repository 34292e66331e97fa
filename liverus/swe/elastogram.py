"""A map of stiffness, cut to the box and free of the file that it came from."""

import hashlib
import io
import json
import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image

from liverus.core.acquisition import Acquisition
from liverus.core.errors import LiverusError
from liverus.core.region import Rect
from liverus.swe.printed.values import PrintedValues
from liverus.swe.shapes import Circle

FORMAT = 2
_MASKS = ("box", "annotations", "saturated", "floored", "vessels")
_NO_RELIABILITY = 255
# Eight bits of mantissa are within 0.2%, far finer than any bar's colours, and a fraction to store.
_DROPPED_BITS = 15
_DROPPED = np.uint32(2**_DROPPED_BITS - 1)


@dataclass(frozen=True, eq=False)
class Elastogram:
    """Every array is (row, column) over `rect`, a part of the screen, and is not changed once it is here.

    `kpa` is Young's modulus as float32, NaN where there is no measurement. `box` is the true outline and
    includes `annotations`. `saturated` pixels are at the stiff end of the scale, so their values are lower
    bounds; `floored` ones are at the soft end. `vessels` are echo-free in the B-mode. Masks default to empty.
    """

    rect: Rect
    kpa: np.ndarray
    box: np.ndarray
    picture: np.ndarray
    screen_size: tuple[int, int]
    annotations: np.ndarray = field(default_factory=lambda: np.array(False))
    saturated: np.ndarray = field(default_factory=lambda: np.array(False))
    floored: np.ndarray = field(default_factory=lambda: np.array(False))
    vessels: np.ndarray = field(default_factory=lambda: np.array(False))
    reliability: np.ndarray | None = None
    """The scanner's own map, from 0 to 1 in hundredths."""
    least_reliability: float = 0.4
    """As Samsung advises."""
    pixel_mm: float | None = None
    pixel_aspect: float = 1.0
    """A pixel's height over its width. `pixel_mm` is the shorter of the two."""
    pixel_source: str = ""
    surface_y: float | None = None
    """The screen row of the ruler's zero."""
    operator_circle: Circle | None = None
    printed: PrintedValues = field(default_factory=PrintedValues)
    frame: int = 0
    acquisition: Acquisition = field(default_factory=Acquisition)
    scanner: str = ""
    advised_images: int | None = None
    scale: str = ""
    scale_source: str = ""
    range_kpa: tuple[float, float] | None = None
    colours: str = ""
    """Those of the bar from soft to stiff, as hexadecimal RGB."""
    opacity: float | None = None
    uncertainty_kpa: float | None = None
    pixels_hash: str = ""
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.kpa.shape == self.picture.shape[:2] == self.rect.shape:
            raise ValueError("The arrays of an elastogram must have the shape of its rectangle.")
        for name in _MASKS:
            if getattr(self, name).shape != self.rect.shape:
                object.__setattr__(self, name, np.full(self.rect.shape, getattr(self, name), bool))

    @cached_property
    def valid(self) -> np.ndarray:
        return np.isfinite(self.kpa) & self.box & ~self.annotations

    def fingerprint(self) -> str:
        """Equal for copies of one elastogram, whatever their files' names, tags and lossless formats."""
        if self.pixels_hash:
            return self.pixels_hash
        values = np.where(self.valid, self.kpa, 0).astype("<f4")
        return hashlib.sha256(repr(values.shape).encode() + values.tobytes()).hexdigest()[:32]

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Plain arrays for `numpy.savez`. All is exact but `picture`, which is only shown: it is a JPEG."""
        flags = np.zeros(self.rect.shape, np.uint8)
        for bit, name in enumerate(_MASKS):
            flags += getattr(self, name).view(np.uint8) * (1 << bit)
        planes = [flags]
        if self.reliability is not None:
            planes.append(np.nan_to_num(100 * self.reliability, nan=_NO_RELIABILITY).round().astype(np.uint8))
        # Neighbours differ little, so their differences compress well.
        bits = np.ascontiguousarray(self.kpa, "<f4").view("<u4").ravel()
        shift = 0 if (bits & _DROPPED).any() else _DROPPED_BITS
        steps = np.diff(bits >> shift, prepend=np.uint32(0)) + np.uint32(128)
        planes += list(steps.view(np.uint8).reshape(-1, 4).T)
        packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
        packed = b"".join(packer.compress(plane.tobytes()) + packer.flush(zlib.Z_BLOCK) for plane in planes)
        picture = io.BytesIO()
        Image.fromarray(self.picture).save(picture, "JPEG", quality=45, optimize=True)
        about = {name: getattr(self, name) for name in self.__dataclass_fields__}
        about = {name: value for name, value in about.items() if not isinstance(value, np.ndarray)}
        text = json.dumps({"format": FORMAT, "shift": shift, **about}, default=vars, separators=(",", ":"))
        parts = {
            "planes": packed + packer.flush(),
            "picture_jpeg": picture.getvalue(),
            "about_json": text.encode(),
        }
        return {name: np.frombuffer(part, np.uint8) for name, part in parts.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Elastogram":
        about = json.loads(arrays["about_json"].tobytes())
        version = about.pop("format")
        if version > FORMAT:
            raise LiverusError("This elastogram was stored by a later version of liverus: update liverus.")
        about = {name: tuple(value) if isinstance(value, list) else value for name, value in about.items()}
        kinds = {
            "rect": Rect,
            "operator_circle": Circle,
            "acquisition": Acquisition,
            "printed": PrintedValues,
        }
        about |= {name: kind(**about[name]) for name, kind in kinds.items() if about.get(name)}
        if version == 1:
            kpa, flags = arrays["kpa"], arrays["flags"]
        else:
            shape = about["rect"].shape
            planes = np.frombuffer(zlib.decompress(arrays["planes"].tobytes()), np.uint8).reshape(-1, *shape)
            steps = np.moveaxis(planes[-4:], 0, -1).copy().view("<u4").ravel() - np.uint32(128)
            kpa = (steps.cumsum(dtype="<u4") << about.pop("shift")).view("<f4").reshape(shape)
            flags = planes[0]
            if len(planes) > 5:
                percent = np.where(planes[1] == _NO_RELIABILITY, np.nan, planes[1]).astype(np.float32)
                about["reliability"] = percent / 100
        about |= {name: flags & (1 << bit) > 0 for bit, name in enumerate(_MASKS)}
        picture = np.asarray(Image.open(io.BytesIO(arrays["picture_jpeg"].tobytes()), formats=("JPEG",)))
        return cls(kpa=kpa.astype(np.float32), picture=picture, **about)


def rounded_kpa(kpa: np.ndarray) -> np.ndarray:
    return ((kpa.astype(np.float32).view(np.uint32) + _DROPPED // 2) & ~_DROPPED).view(np.float32)


class PixelSize(NamedTuple):
    """A pixel's shorter side, its height over its width, their origin, and what the user should know."""

    mm: float | None
    aspect: float = 1.0
    source: str = ""
    notes: tuple[str, ...] = ()


def pixel_size(
    file_mm: tuple[float, float] | None, given_mm: float | None, ruler_mm: float | None = None
) -> PixelSize:
    if given_mm:
        if file_mm and not math.isclose(min(file_mm), given_mm, rel_tol=0.02):
            note = f"The given pixel size replaces the file's {min(file_mm):.3g} mm."
            return PixelSize(given_mm, 1.0, "given", (note,))
        return PixelSize(given_mm, 1.0, "given")
    if not file_mm:
        return PixelSize(ruler_mm, 1.0, "ruler" if ruler_mm else "")
    width, height = file_mm
    note = f"Pixels are {width:.3g} x {height:.3g} mm, so a circle's diameter is that of its shorter axis."
    square = math.isclose(width, height, rel_tol=0.01)
    return PixelSize(min(file_mm), height / width, "dicom", () if square else (note,))
