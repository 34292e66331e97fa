"""One B-mode frame, with what on it is not tissue."""

import hashlib
import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from liverus.bmode.fan import Fan, find_fan
from liverus.core.acquisition import Acquisition
from liverus.core.errors import LiverusError
from liverus.core.region import Rect
from liverus.io.screens import Screen

# JPEG and a tinted grey map leave a few levels of colour. Overlays have far more.
COLOUR_LEVELS = 20
# Print and calipers are nearly white, and brighter than any speckle is against its surroundings.
MARK_LEVEL, MARK_CONTRAST = 200, 110
MARK_REACH_PX = 3
# A region's side: about the thickness of the cortex, and without a pixel size this share of the fan's depth.
REGION_MM, REGION_SHARE = 10.0, 1 / 16
LEAST_REGION_PX = 4


@dataclass(frozen=True, eq=False)
class BModeImage:
    """`grey` is uint8 (row, column) over the whole screen. `coloured` marks overlays, if there are any."""

    grey: np.ndarray
    fan: Fan
    coloured: np.ndarray | None = None
    pixel_mm: float | None = None
    frame: int = 0
    acquisition: Acquisition = field(default_factory=Acquisition)

    @classmethod
    def of(cls, screen: Screen, pixel_mm: float | None = None) -> "BModeImage":
        """The file's own pixel size outranks `pixel_mm`."""
        red, green, blue = np.moveaxis(screen.rgb, -1, 0)
        plain = np.array_equal(red, green) and np.array_equal(red, blue)
        grey = np.ascontiguousarray(red if plain else Image.fromarray(screen.rgb).convert("L"))
        fan = find_fan(grey, screen.regions[0] if screen.regions else None)
        width, height = screen.spacing_mm_at(fan.rect) or (pixel_mm, pixel_mm)
        if width and height and abs(width / height - 1) > 0.05:
            raise LiverusError("The pixels are not square, so depths would be wrong: export the original.")
        coloured = None if plain else _coloured(screen.rgb, grey, fan.rect)
        return cls(grey, fan, coloured, height, screen.frame, screen.acquisition)

    @cached_property
    def inside(self) -> np.ndarray:
        return self.fan.mask(self.grey.shape)

    @cached_property
    def marks(self) -> np.ndarray:
        """Burnt-in print, calipers and traces: thin, and so dark on both sides in some direction."""
        height, width = self.grey.shape
        rows, columns = np.divmod(np.flatnonzero((self.grey >= MARK_LEVEL) & self.inside), width)
        reach = MARK_REACH_PX * max(round(height / 500), 1)
        up, down = np.maximum(rows - reach, 0), np.minimum(rows + reach, height - 1)
        left, right = np.maximum(columns - reach, 0), np.minimum(columns + reach, width - 1)
        across = np.maximum(self.grey[rows, left], self.grey[rows, right])
        along = np.maximum(self.grey[up, columns], self.grey[down, columns])
        marks = np.zeros(self.grey.shape, bool)
        marks[rows, columns] = np.minimum(across, along) < self.grey[rows, columns] - MARK_CONTRAST
        return marks

    @property
    def region_px(self) -> int:
        side = REGION_MM / self.pixel_mm if self.pixel_mm else REGION_SHARE * self.fan.length_px
        return max(round(side), LEAST_REGION_PX)

    def means(self, x: np.ndarray, y: np.ndarray, side: int) -> np.ndarray:
        """The mean grey of the squares about these points; NaN where one holds anything but tissue."""
        height, width = self.grey.shape
        left, top = (np.floor(centre - side / 2 + 0.5).astype(int) for centre in (x, y))
        fits = (left >= 0) & (top >= 0) & (left + side <= width) & (top + side <= height)
        left, top = left * fits, top * fits
        right, bottom, sums = np.minimum(left + side, width), np.minimum(top + side, height), self._sums
        total = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        return np.where(fits & (total <= 255 * side**2), total / side**2, np.nan)

    @cached_property
    def _sums(self) -> np.ndarray:
        """Running sums of the grey, in which a pixel that is not tissue outweighs any square of tissue."""
        spoilt = ~self.inside | self.marks
        sums = np.zeros(np.add(self.grey.shape, 1), np.int64)
        sums[1:, 1:] = self.grey
        sums[1:, 1:][spoilt if self.coloured is None else spoilt | self.coloured] = 2**32
        return sums.cumsum(axis=0, out=sums).cumsum(axis=1, out=sums)

    def fingerprint(self) -> str:
        """Of the fan's pixels and its place, so that neither the container nor a name band counts."""
        return hashlib.sha256(repr(self.fan.rect).encode() + self._cropped.tobytes()).hexdigest()[:32]

    @cached_property
    def _cropped(self) -> np.ndarray:
        """A name may be printed anywhere around the fan."""
        return self.grey[self.fan.rect.slices] * self.inside[self.fan.rect.slices]

    @cached_property
    def _packed(self) -> np.ndarray:
        """Speckle never repeats, so a search for repeats would only take time."""
        packer = zlib.compressobj(strategy=zlib.Z_RLE)
        steps = np.diff(self._cropped, prepend=np.uint8(0))
        return np.frombuffer(packer.compress(steps.tobytes()) + packer.flush(), np.uint8)

    def to_arrays(self) -> dict[str, np.ndarray]:
        facts = asdict(self.fan), self.grey.shape, self.pixel_mm, self.frame, asdict(self.acquisition)
        arrays = {"grey": self._packed, "facts": np.array(json.dumps(facts))}
        if self.coloured is not None:
            arrays["coloured"] = (self.coloured & self.inside)[self.fan.rect.slices]
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "BModeImage":
        """Black around the fan."""
        fan, shape, pixel_mm, frame, acquisition = json.loads(str(arrays["facts"]))
        rect = Rect(**fan.pop("rect"))
        geometry: dict[str, Any] = {name: tuple(pair) for name, pair in fan.items() if pair}
        around = (rect.y, shape[0] - rect.bottom), (rect.x, shape[1] - rect.right)
        steps = np.frombuffer(zlib.decompress(arrays["grey"].tobytes()), np.uint8).reshape(rect.shape)
        grey = np.pad(steps.cumsum(axis=1, dtype=np.uint8), around)
        coloured = np.pad(arrays["coloured"], around) if "coloured" in arrays else None
        return cls(grey, Fan(rect, **geometry), coloured, pixel_mm, frame, Acquisition(**acquisition))


def _coloured(rgb: np.ndarray, grey: np.ndarray, rect: Rect) -> np.ndarray:
    """A tinted grey map has one colour for each grey, and an overlay departs from it."""
    coloured, levels = np.zeros(grey.shape, bool), grey[rect.slices]
    for channel in (0, 2):
        chroma = rgb[rect.slices][..., channel].astype(np.int16) - levels
        some, theirs = levels[::6, ::6], chroma[::6, ::6]
        lit = some > COLOUR_LEVELS
        tint = float(np.median(theirs[lit] / some[lit])) if lit.any() else 0.0
        # A tint fades towards white, so anything from none to all of it is no overlay.
        full = (tint * np.arange(256)).astype(np.int16)[levels] if abs(tint) > 0.02 else 0
        coloured[rect.slices] |= (chroma > np.maximum(full, 0) + COLOUR_LEVELS) | (
            chroma < np.minimum(full, 0) - COLOUR_LEVELS
        )
    return coloured
