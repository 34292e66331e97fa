"""Stretches of RF from inside the ROI, as the input of the 1D CNN."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from liverus.qus.measure.measurement import ScanMeasurement
from liverus.qus.scan import RFScan
from liverus.qus.spectra.grid import CELLS_PER_BLOCK, cells_under, sliding
from liverus.qus.spectra.tiles import spread_over

LINE_SAMPLES = 363
MAX_LINES = 2048
MAX_FRAMES = 50
LINES_PER_BLOCK = 8
# Where along a line the typical spectrum is given. At 40 MHz they lie 2.3 mm apart.
DEPTHS_PER_LINE = 4
# A lean liver, roughly. Any fixed tissue would do, but this one leaves the least trend with depth.
TYPICAL_DB_CM_MHZ = 0.6
TYPICAL_BSC_DB_AT_1_MHZ = -50.0
TYPICAL_BSC_EXPONENT = 3.0


@dataclass(frozen=True, eq=False)
class RoiLines:
    """`rf` is (line, 363) in the file's amplitudes. `block` numbers the blocks through the whole scan.

    `depth_mm` is that of each block's middle.
    `typical_db` is (block, depth, frequency): the spectrum that this scanner would get from a typical liver,
    along the block's lines and at `cycles` a sample. It is empty unless the reference shows the scan's level.
    """

    rf: NDArray[np.float32]
    frame: NDArray[np.int32]
    block: NDArray[np.int32]
    depth_mm: NDArray[np.float32]
    typical_db: NDArray[np.float32]
    cycles: NDArray[np.float64]


def roi_lines(scan: RFScan, measurement: ScanMeasurement, max_lines: int = MAX_LINES) -> RoiLines:
    """An even, repeatable sample of lines that lie wholly in what was measured; none if it is too shallow.

    A block here is as wide as the spectra's, but 363 samples deep. Neighbouring lines repeat each other, so
    each block gives at most eight.
    """
    grid = measurement.grid
    width = CELLS_PER_BLOCK * grid.strip_lines
    offsets = np.array(spread_over(range(width), min(LINES_PER_BLOCK, max_lines)))
    steps, most_blocks = -(-LINE_SAMPLES // grid.step_samples), max_lines // len(offsets)
    fits = np.zeros((0, 0, 0), bool)  # (frame, strip, step): where a block's corner may lie
    if steps <= grid.steps:
        across = sliding(cells_under(measurement.valid), CELLS_PER_BLOCK, 1, np.logical_and)
        fits = sliding(across, steps, 2, np.logical_and)
    frames = spread_over(np.flatnonzero(fits.any(axis=(1, 2))).tolist(), min(MAX_FRAMES, most_blocks))
    stretches, frame_of_block = [], []
    places: list[tuple[int, int]] = []
    for place, at in enumerate(frames):
        index, fitting = int(measurement.frame_indices[at]), np.argwhere(fits[at])
        # Seeded by the frame's place, so that frames show different blocks and every run the same ones.
        chosen = np.random.default_rng(place).permutation(len(fitting))[: most_blocks // len(frames)]
        strips, starts = fitting[np.sort(chosen)].T
        lines = grid.first_line + strips[:, None] * grid.strip_lines + offsets
        blocks = scan.lines(index, lines.ravel()).reshape(*lines.shape, -1)
        for rf, start in zip(blocks, grid.first_sample + starts * grid.step_samples, strict=True):
            stretches.append(rf[:, start : start + LINE_SAMPLES])
            frame_of_block.append(index)
        places += zip(strips, starts, strict=True)
    placed = np.array(places, np.intp).reshape(-1, 2)
    middles = grid.first_sample + placed[:, 1] * grid.step_samples + LINE_SAMPLES // 2
    return RoiLines(
        rf=np.array(stretches, np.float32).reshape(-1, LINE_SAMPLES) * np.float32(scan.amplitude_unit),
        frame=np.array(frame_of_block, np.int32).repeat(len(offsets)),
        block=np.arange(len(stretches), dtype=np.int32).repeat(len(offsets)),
        depth_mm=grid.geometry.depths_mm()[middles].astype(np.float32),
        typical_db=_typical_db(measurement, placed, steps),
        cycles=grid.mhz * 1e6 / grid.geometry.sampling_hz,
    )


def _typical_db(measurement: ScanMeasurement, corners: NDArray[np.intp], steps: int) -> NDArray[np.float32]:
    """For blocks of `steps` cells with these (strip, step) corners, from the gates within each."""
    grid = measurement.grid
    if measurement.system_db is None:
        return np.zeros((0, DEPTHS_PER_LINE, len(grid.mhz)), np.float32)
    loss_db = 2 * TYPICAL_DB_CM_MHZ * np.outer(grid.gate_depths_mm / 10, grid.mhz)
    bsc_db = TYPICAL_BSC_DB_AT_1_MHZ + 10 * TYPICAL_BSC_EXPONENT * np.log10(grid.mhz)
    typical_db = measurement.system_db + bsc_db - loss_db
    gates = np.arange(max(steps - 1, 1))
    at = np.linspace(0, LINE_SAMPLES / grid.step_samples, DEPTHS_PER_LINE) - 1  # gate 0 is centred on step 1
    to_depths = np.array([np.interp(at, gates, one) for one in np.eye(len(gates))]).T
    own = typical_db[corners[:, :1], np.minimum(corners[:, 1:] + gates, grid.gates - 1)]
    return (to_depths @ own).astype(np.float32)
