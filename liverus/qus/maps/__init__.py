"""Parametric maps of one frame, on the grid of its scan-converted B-mode.

A map shows only the measurement's `shown_frame`: when the probe moves, a pixel is other tissue in each frame.
Maps are for looking. The table's numbers come from the unregularised blocks of all frames.
"""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from scipy import ndimage

from liverus.core import __version__
from liverus.core.quantity import Quantity
from liverus.io.files import replacing
from liverus.qus.display import ScanConverter, interpolator
from liverus.qus.estimators.blocks import BlockGrid
from liverus.qus.estimators.fits import scatterers
from liverus.qus.maps.regularise import regularise
from liverus.qus.quantities import ATTENUATION, BSC, EAC, ESD, NAKAGAMI_M
from liverus.qus.spectra.grid import cells_under

FORMAT_VERSION = 1
# NRRD headers are ASCII.
ASCII = str.maketrans("\N{MICRO SIGN}\N{SUPERSCRIPT THREE}", "u3")
# Far below any map's noise. Saved values keep this many binary digits, which lets the files compress.
SAVED_BITS = 12
# A block's attenuation is a difference in depth, so its errors cancel between rows. Other quantities' do not.
STRONG = 2.5
# One bright speckle lowers m in every block that holds it, so even its logarithm has a long tail.
STRONGEST = 3.5
# A regularised logarithm that varies by less than this is flat.
FLAT = 0.02


@dataclass(frozen=True)
class MapKind:
    """`range` is coloured alike in every scan, so that maps compare and noise looks like no structure."""

    quantity: Quantity
    range: tuple[float, float]

    @property
    def label(self) -> str:
        return self.quantity.label

    @property
    def unit(self) -> str:
        return self.quantity.unit


MAP_KINDS = {
    kind.quantity.column: kind
    for kind in (
        MapKind(ATTENUATION, (0.0, 1.5)),
        MapKind(BSC, (-50.0, -10.0)),
        MapKind(ESD, (0.0, 400.0)),
        MapKind(EAC, (0.0, 50.0)),
        MapKind(NAKAGAMI_M, (0.0, 1.5)),
    )
}


class Mappable(Protocol):
    """A scan's measurement, as far as its maps need it."""

    @property
    def blocks(self) -> BlockGrid: ...


def parametric_maps(measurement: Mappable, converter: ScanConverter | None = None) -> dict[str, np.ndarray]:
    """(row, column) pictures named as in MAP_KINDS, NaN outside the ROI. Unmeasured ones are absent.

    The attenuation's also covers the shadows and lesions that the automatic ROI leaves out.
    """
    blocks = measurement.blocks
    converter = converter or ScanConverter(blocks.geometry)
    roi = _painter(blocks, blocks.valid, converter)
    pictures = {}
    for name, values in block_maps(blocks).items():
        covered = blocks.valid | np.isfinite(values)
        paint = roi if np.array_equal(covered, blocks.valid) else _painter(blocks, covered, converter)
        pictures[name] = paint(values)
    return pictures


def _painter(
    blocks: BlockGrid, covered: np.ndarray, converter: ScanConverter
) -> Callable[[np.ndarray], np.ndarray]:
    """Interpolates the `covered` blocks' values onto the display."""
    grid = blocks.grid
    inside = converter.to_display(grid.paint(cells_under(covered)))
    line, sample = (source[inside] for source in converter.sources)
    places = (line - blocks.line[0]) / grid.strip_lines, (sample - blocks.sample[0]) / grid.step_samples
    interpolate = interpolator(places, covered.shape)
    # The area reaches half a block past the outermost centres.
    nearest = ndimage.distance_transform_edt(~covered, return_distances=False, return_indices=True)

    def paint(values: np.ndarray) -> np.ndarray:
        picture = np.full(converter.shape, np.nan, np.float32)
        picture[inside] = interpolate(values[tuple(nearest)])
        return picture

    return paint


def block_maps(blocks: BlockGrid) -> dict[str, np.ndarray]:
    """The maps before scan conversion, as (column, row)."""
    log_m = np.log(blocks.nakagami_m)
    attenuation, slope, smooth_log_m, smooth_log_u = regularise(
        (raw_attenuation(blocks), blocks.form_slope, log_m, np.log(-blocks.envelope_u)),
        _weights(blocks),
        strength=(1, STRONG, STRONGEST, STRONGEST),
        reject_ridges=(True, False, False, False),
    )
    # The form factor's slope is regularised before the square root, where noise would leave holes.
    k = 2 * np.pi * blocks.mhz * 1e4 / blocks.geometry.sound_speed_m_s
    esd_um, eac_db = scatterers(slope, blocks.form_intercept + (blocks.form_slope - slope) * np.mean(k**2))
    # Two bright speckles side by side can make a patch of m. They hardly move U, so U must confirm it.
    if _varies(smooth_log_m) and not _varies(smooth_log_u):
        smooth_log_m = np.where(np.isfinite(log_m), np.nanmean(log_m), np.nan)
    maps = {
        ATTENUATION: attenuation,
        BSC: blocks.bsc_db,
        ESD: esd_um,
        EAC: eac_db,
        NAKAGAMI_M: np.exp(smooth_log_m),
    }
    return {quantity.column: values for quantity, values in maps.items() if np.isfinite(values).any()}


def raw_attenuation(blocks: BlockGrid) -> np.ndarray:
    """Each block's line through the origin, in dB/cm/MHz."""
    if blocks.attenuation_db_cm is None:
        return np.full(blocks.valid.shape, np.nan)
    return blocks.attenuation_db_cm @ blocks.mhz / (blocks.mhz @ blocks.mhz)


def save_maps(
    folder: Path, maps: Mapping[str, np.ndarray], converter: ScanConverter, frame: int
) -> list[Path]:
    """Write NAME.nrrd for each picture, B-mode included, in mm from the middle of the probe's face."""
    folder.mkdir(parents=True, exist_ok=True)
    files = map_files(maps, converter, frame)
    for name, content in files.items():
        with replacing(folder / name) as draft:
            draft.write_bytes(content)
    return [folder / name for name in files]


def map_files(maps: Mapping[str, np.ndarray], converter: ScanConverter, frame: int) -> dict[str, bytes]:
    """What `save_maps` writes, by file name. SimpleITK would take longer to import than this takes to run."""
    files, step = {}, converter.pixel_mm
    for name, picture in maps.items():
        values = _shortened(picture).astype("<f4") if picture.dtype.kind == "f" else picture.astype(np.uint8)
        header = f"""NRRD0004
type: {"float" if picture.dtype.kind == "f" else "uchar"}
dimension: 2
space dimension: 2
sizes: {picture.shape[1]} {picture.shape[0]}
space directions: ({step},0) (0,{step})
kinds: domain domain
endian: little
encoding: gzip
space origin: ({converter.origin_mm[0]},{converter.origin_mm[1]})
liverus_format:={FORMAT_VERSION}
liverus_frame:={frame}
liverus_quantity:={name}
liverus_unit:={MAP_KINDS[name].unit.translate(ASCII) if name in MAP_KINDS else ""}
liverus_version:={__version__}

"""
        files[f"{name}.nrrd"] = header.encode() + _gzip(values)
    return files


def _weights(blocks: BlockGrid) -> np.ndarray:
    """Near a sector's apex the blocks are narrow: each is noisier, and more of them share their speckle."""
    spacing_mm = blocks.geometry.line_spacing_at(blocks.depth_mm)
    middle_mm = np.average(spacing_mm, weights=blocks.valid.sum(axis=0) + 1e-9)
    return np.minimum(spacing_mm / middle_mm, 1) ** 2


def _varies(values: np.ndarray) -> bool:
    known = values[np.isfinite(values)]
    return known.size > 0 and bool(np.ptp(known) > FLAT)


def _shortened(picture: np.ndarray) -> np.ndarray:
    mantissa, exponent = np.frexp(picture)
    return np.ldexp(np.rint(mantissa * 2**SAVED_BITS), exponent - SAVED_BITS)


def _gzip(values: np.ndarray) -> bytes:
    """Bytes of speckle repeat only in runs, so looking for longer patterns would be wasted."""
    strategy = zlib.Z_RLE if values.itemsize == 1 else zlib.Z_DEFAULT_STRATEGY
    packer = zlib.compressobj(1, wbits=16 + zlib.MAX_WBITS, strategy=strategy)
    return packer.compress(values.tobytes()) + packer.flush()
