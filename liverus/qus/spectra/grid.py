"""How a frame is cut into blocks.

A *cell* is a quarter of a block each way: a *strip* of lines by one step of samples. A *gate* is two steps
long, and a *tile* is one gate of four strips. The tiles of a *column* share their lines; three that follow
each other span a block, whose near and far halves are the first and the third. All steps are one cell, which
gives the blocks their 75% overlap.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from liverus.core.errors import Rejected
from liverus.qus.geometry import Geometry, ProbeKind

BLOCK_WAVELENGTHS = 15
CELLS_PER_BLOCK = 4
GATES_PER_BLOCK = 3
# Neighbouring frequencies are this share of a gate's resolution apart; closer ones would add nothing.
FREQUENCY_STEP = 0.75
MIN_FREQUENCIES = 9
RING_DOWN_MM = 5.0
# The gain-free estimate looks this far, in shares of the band's centre. Higher up lies the second harmonic.
WIDE_RANGE = (0.36, 1.9)


def default_depth_mm(geometry: Geometry, wall_mm: float | None = None) -> tuple[float, float]:
    """The paper's 5 to 30 mm on a linear probe; on others, liver that lies beneath most people's wall."""
    if geometry.kind is ProbeKind.LINEAR:
        top = max(RING_DOWN_MM, wall_mm or 0.0, geometry.first_depth_mm)
        return top, top + 25.0
    clear_of_wall = min(40.0, geometry.last_depth_mm / 2) if wall_mm is None else max(20.0, wall_mm)
    top = max(clear_of_wall, geometry.first_depth_mm)
    return top, max(100.0, top + 50.0)


def sample_range(geometry: Geometry, depth_mm: tuple[float, float]) -> tuple[int, int]:
    """(start, stop) of the samples between two depths."""
    start, stop = np.searchsorted(geometry.depths_mm(), depth_mm)
    if start == stop:
        raise Rejected(
            f"The depth of {depth_mm[0]:g} to {depth_mm[1]:g} mm lies outside the scan, which runs from "
            f"{geometry.first_depth_mm:.0f} to {geometry.last_depth_mm:.0f} mm; choose another depth."
        )
    return int(start), int(stop)


@dataclass(frozen=True)
class Grid:
    geometry: Geometry
    band_mhz: tuple[float, float]
    first_line: int
    strip_lines: int
    strips: int
    first_sample: int
    step_samples: int
    steps: int

    @classmethod
    def over(
        cls, geometry: Geometry, band_mhz: tuple[float, float], depth_mm: tuple[float, float] | None
    ) -> "Grid":
        """The grid between two depths, or over the whole frame."""
        start, stop = sample_range(geometry, depth_mm) if depth_mm else (0, geometry.samples)
        block_mm = BLOCK_WAVELENGTHS * geometry.sound_speed_m_s / 1e3 / np.mean(band_mhz)
        top, bottom = depth_mm or default_depth_mm(geometry)
        spacing_mm = geometry.line_spacing_at((top + min(bottom, geometry.last_depth_mm)) / 2)
        strip = max(1, round(block_mm / CELLS_PER_BLOCK / abs(spacing_mm)))
        step = round(block_mm / CELLS_PER_BLOCK / geometry.sample_spacing_mm)
        strips, steps = geometry.lines // strip, (stop - start) // step
        if min(strips, steps) < CELLS_PER_BLOCK:
            raise smaller_than_a_block(block_mm)
        return cls(geometry, band_mhz, geometry.lines % strip // 2, strip, strips, start, step, steps)

    @property
    def gates(self) -> int:
        return self.steps - 1

    @property
    def columns(self) -> int:
        return self.strips - CELLS_PER_BLOCK + 1

    @property
    def gate_samples(self) -> int:
        return 2 * self.step_samples

    @property
    def gate_us(self) -> float:
        return 1e6 * self.gate_samples / self.geometry.sampling_hz

    @property
    def step_mm(self) -> float:
        return self.step_samples * self.geometry.sample_spacing_mm

    @property
    def block_mm(self) -> float:
        return CELLS_PER_BLOCK * self.step_mm

    @property
    def centre_mhz(self) -> float:
        return sum(self.band_mhz) / 2

    @cached_property
    def mhz(self) -> NDArray[np.float64]:
        low, high = self.band_mhz
        count = 2 * round((high - low) * self.gate_us / FREQUENCY_STEP / 2) + 1
        return np.linspace(low, high, max(MIN_FREQUENCIES, count))

    @cached_property
    def wide_mhz(self) -> NDArray[np.float64]:
        """The band's frequencies, continued in both directions."""
        (low, high), step = self.band_mhz, self.mhz[1] - self.mhz[0]
        bottom, top = np.multiply(WIDE_RANGE, self.centre_mhz)
        top = min(top, self.geometry.sampling_hz / 2e6 - 2 / self.gate_us)
        below, above = np.arange(low - step, bottom, -step), np.arange(high + step, top, step)
        return np.concatenate([below[::-1], self.mhz, above])

    @cached_property
    def band(self) -> slice:
        """Where `mhz` lies in `wide_mhz`."""
        start = int(np.searchsorted(self.wide_mhz, self.mhz[0]))
        return slice(start, start + len(self.mhz))

    def within(self, geometry: Geometry, line_shift: float) -> tuple["Grid", slice, slice]:
        """The same cells as far as another window holds them, and which columns and gates those are.

        `line_shift` is the line of that window at which this grid's window begins.
        """
        shift = (self.geometry.first_depth_mm - geometry.first_depth_mm) / geometry.sample_spacing_mm
        line, sample = self.first_line + round(line_shift), self.first_sample + round(shift)
        strip, step = max(-(line // self.strip_lines), 0), max(-(sample // self.step_samples), 0)
        moved = replace(
            self,
            geometry=geometry,
            first_line=line + strip * self.strip_lines,
            strips=min(self.strips, (geometry.lines - line) // self.strip_lines) - strip,
            first_sample=sample + step * self.step_samples,
            steps=min(self.steps, (geometry.samples - sample) // self.step_samples) - step,
        )
        if min(moved.strips, moved.steps) < CELLS_PER_BLOCK:
            raise Rejected(
                "The windows of lines and depths that the files store overlap by less than one block; "
                "scan the phantom with a window that holds the scan's."
            )
        return moved, slice(strip, strip + moved.columns), slice(step, step + moved.gates)

    @property
    def area(self) -> tuple[slice, slice]:
        """The lines and samples that the cells cover."""
        return (
            slice(self.first_line, self.first_line + self.strips * self.strip_lines),
            slice(self.first_sample, self.first_sample + self.steps * self.step_samples),
        )

    @property
    def gate_centres(self) -> NDArray[np.float64]:
        """In samples."""
        return self.first_sample - 0.5 + self.step_samples * np.arange(1.0, self.steps)

    @property
    def gate_depths_mm(self) -> NDArray[np.float64]:
        return self.geometry.first_depth_mm + self.gate_centres * self.geometry.sample_spacing_mm

    @property
    def column_centres(self) -> NDArray[np.float64]:
        """In lines."""
        return self.first_line - 0.5 + self.strip_lines * (np.arange(self.columns) + CELLS_PER_BLOCK / 2)

    def depth_mm_at(self, step: Any) -> Any:
        """Where one step begins, or each of an array."""
        start_mm = self.geometry.first_depth_mm + self.first_sample * self.geometry.sample_spacing_mm
        return start_mm + step * self.step_mm

    def cells(self, samples: NDArray, how: np.ufunc) -> NDArray:
        """Reduce a (line, sample) array to (strip, step)."""
        strips = how.reduce(samples[self.area].reshape(self.strips, self.strip_lines, -1), axis=1)
        return how.reduceat(strips, self.step_samples * np.arange(self.steps), axis=1)

    def paint(self, cells: NDArray) -> NDArray:
        """Spread (strip, step) values over (line, sample), with zeros around the grid."""
        samples = np.zeros(self.geometry.shape, cells.dtype)
        samples[self.area] = cells.repeat(self.step_samples, axis=1).repeat(self.strip_lines, axis=0)
        return samples


def smaller_than_a_block(block_mm: float) -> Rejected:
    return Rejected(
        f"The ROI is smaller than one block of {block_mm:.1f} x {block_mm:.1f} mm; "
        "enlarge the outline or the depth range."
    )


def span(flags: NDArray[np.bool_]) -> slice:
    """From the first flag to the last."""
    places = np.flatnonzero(flags).tolist()
    return slice(places[0], places[-1] + 1) if places else slice(0, 0)


def sliding(values: NDArray, length: int, axis: int, how: np.ufunc = np.add) -> NDArray:
    """Combine each `length` neighbours along an axis, which becomes `length - 1` shorter."""
    along = values.swapaxes(axis, 0)
    count = len(along) - length + 1
    combined = along[:count]
    for shift in range(1, length):
        combined = how(combined, along[shift : shift + count])
    return combined.swapaxes(0, axis)


def spreading(flags: NDArray[np.bool_], length: int, axis: int) -> NDArray[np.bool_]:
    """The inverse of `sliding` for flags: mark every member of each flagged group."""
    shape = list(flags.shape)
    shape[axis] += length - 1
    spread = np.zeros(shape, bool)
    spread.swapaxes(axis, 0)[: flags.shape[axis]] = flags.swapaxes(axis, 0)
    # The margin stops each row from running into the next, so all can be shifted at once.
    flat, stride = spread.ravel(), spread.strides[axis]
    for _ in range(length - 1):
        flat[stride:] = flat[stride:] | flat[: flat.size - stride]
    return spread


def tiles_of(cells: NDArray, how: np.ufunc) -> NDArray:
    """(..., strip, step) to (..., column, gate)."""
    return sliding(sliding(cells, CELLS_PER_BLOCK, -2, how), 2, -1, how)


def blocks_of(tiles: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """(..., column, gate) to (..., column, row): the blocks whose tiles are all flagged."""
    return sliding(tiles, GATES_PER_BLOCK, -1, np.logical_and)


def cells_under(blocks: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """(..., column, row) to (..., strip, step)."""
    return spreading(spreading(blocks, CELLS_PER_BLOCK, -2), CELLS_PER_BLOCK, -1)
