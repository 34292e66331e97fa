"""B-mode and scan conversion, for looking only: every estimate is made on the beam lines."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy import fft, ndimage

from liverus.qus.geometry import Geometry
from liverus.qus.scan import Frame

LONGER_SIDE_PIXELS = 640
WHITE_PERCENTILE = 99.8
HATCH_PERIOD_PIXELS, HATCH_PIXELS = 8, 2

Points = tuple[NDArray[np.float64], NDArray[np.float64]]


def envelope(rf: NDArray[np.float32]) -> NDArray[np.float32]:
    """The magnitude of the analytic signal along each line."""
    samples = rf.shape[-1]
    # The padding keeps the loud near field from wrapping round to the far field.
    length = fft.next_fast_len(samples + samples // 4)
    return 2 * np.abs(fft.ifft(fft.rfft(rf, length), length)[..., :samples])


def bmode(frame: Frame, dynamic_range_db: float = 55.0) -> NDArray[np.uint8]:
    """The log-compressed envelope as grey (line, sample). As on a scanner, a ramp evens out the depths."""
    magnitude = envelope(frame.rf)
    peak = float(magnitude.max())
    if peak == 0:
        return np.zeros(magnitude.shape, np.uint8)
    level = 20 * np.log10(magnitude / peak + 1e-7)
    depth = np.arange(level.shape[1], dtype=np.float32)
    level -= (
        min(float(np.polyfit(depth, np.median(level[:: max(len(level) // 32, 1)], axis=0), 1)[0]), 0.0)
        * depth
    )
    white = float(np.percentile(level[::2, ::4], WHITE_PERCENTILE))
    return (255 * np.clip(1 + (level - white) / dynamic_range_db, 0, 1)).astype(np.uint8)


def hatched(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Diagonal stripes within a (row, column) mask: a way to mark an area that no map's colour resembles."""
    stripes = np.arange(sum(mask.shape) - 1) % HATCH_PERIOD_PIXELS < HATCH_PIXELS
    return mask & sliding_window_view(stripes, mask.shape[1])


def interpolator(points: Points, shape: tuple[int, ...]) -> Callable[[NDArray[Any]], NDArray[np.float32]]:
    """Reads arrays of one `shape` bilinearly at fractional indices. Beyond their edges, those edges hold."""
    first, second = (np.clip(at, 0, length - 1) for at, length in zip(points, shape, strict=True))
    line, sample, stride = np.floor(first), np.floor(second), shape[1] + 1
    across, along = (first - line).astype(np.float32), (second - sample).astype(np.float32)
    corner = (line * stride + sample).astype(np.intp)

    def interpolate(values: NDArray[Any]) -> NDArray[np.float32]:
        flat = np.pad(values, (0, 1), mode="edge").astype(np.float32, copy=False).ravel()
        slope = np.diff(flat)
        near, far = (flat[at:].take(corner) + slope[at:].take(corner) * along for at in (0, stride))
        return near + (far - near) * across

    return interpolate


class ScanConverter:
    """Maps between beam space (line, sample) and the display: (row, column) of square pixels, probe on top.

    `origin_mm` is the (x, z) of the centre of pixel (0, 0), in the coordinates of `Geometry.to_mm`.
    """

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        line_edges = np.arange(geometry.lines + 1)[:, None] - 0.5
        x, z = geometry.to_mm(line_edges, [-0.5, geometry.samples - 0.5])
        width, height = float(np.ptp(x)), float(np.ptp(z))
        self.pixel_mm = max(width, height) / LONGER_SIDE_PIXELS
        rows, columns = (max(2, math.ceil(side / self.pixel_mm - 1e-6)) for side in (height, width))
        self.shape = (rows, columns)
        self.origin_mm = (-(columns - 1) / 2 * self.pixel_mm, float(z.min()) + self.pixel_mm / 2)

    def to_pixel(self, line: ArrayLike, sample: ArrayLike) -> Points:
        """Fractional (row, column)."""
        x, z = self.geometry.to_mm(line, sample)
        return (z - self.origin_mm[1]) / self.pixel_mm, (x - self.origin_mm[0]) / self.pixel_mm

    def from_pixel(self, row: ArrayLike, column: ArrayLike) -> Points:
        """Fractional (line, sample), which may lie outside the frame."""
        x = self.origin_mm[0] + self.pixel_mm * np.asarray(column, np.float64)
        return self.geometry.to_index(x, self.origin_mm[1] + self.pixel_mm * np.asarray(row, np.float64))

    @cached_property
    def inside(self) -> NDArray[np.bool_]:
        """The pixels that the scan covers."""
        line, sample = self.sources
        lines, samples = self.geometry.shape
        return (line > -0.5) & (line < lines - 0.5) & (sample > -0.5) & (sample < samples - 0.5)

    def to_display(self, beam: NDArray[Any]) -> NDArray[Any]:
        """Floats are interpolated, with NaN outside. Masks and codes take the nearest value, or 0."""
        _check_shape(beam, self.geometry.shape)
        if beam.dtype.kind == "f":
            return np.where(self.inside, self._interpolate(beam), np.float32("nan"))
        return beam.take(self._nearest_samples) * self.inside

    def picture(self, frame: Frame) -> NDArray[np.uint8]:
        """The scan-converted B-mode, black outside."""
        return self._interpolate(bmode(frame)).astype(np.uint8) * self.inside

    def to_beam(self, display_mask: NDArray[Any]) -> NDArray[np.bool_]:
        """The samples whose nearest pixel is set."""
        _check_shape(display_mask, self.shape)
        return (display_mask != 0).ravel()[self._nearest_pixels]

    @cached_property
    def sources(self) -> Points:
        """The fractional (line, sample) of each pixel."""
        return self.from_pixel(np.arange(self.shape[0])[:, None], np.arange(self.shape[1]))

    @cached_property
    def _interpolate(self) -> Callable[[NDArray[Any]], NDArray[np.float32]]:
        return interpolator(self.sources, self.geometry.shape)

    @cached_property
    def _nearest_samples(self) -> NDArray[np.intp]:
        return _nearest(self.sources, self.geometry.shape)

    @cached_property
    def _nearest_pixels(self) -> NDArray[np.intp]:
        lines, samples = self.geometry.shape
        nearest = _nearest(self.to_pixel(np.arange(lines)[:, None], np.arange(samples)), self.shape)
        # A sample on the rim may be nearest to a pixel outside the scan, which nobody draws on.
        covered = ndimage.distance_transform_edt(~self.inside, return_distances=False, return_indices=True)
        return np.ravel_multi_index(tuple(covered), self.shape).ravel()[nearest]


def _nearest(points: Points, shape: tuple[int, int]) -> NDArray[np.intp]:
    return np.ravel_multi_index(tuple(np.rint(axis).astype(np.intp) for axis in points), shape, mode="clip")


def _check_shape(array: NDArray[Any], shape: tuple[int, int]) -> None:
    if array.shape != shape:
        raise ValueError(f"Expected an array of shape {shape}, not {array.shape}.")
