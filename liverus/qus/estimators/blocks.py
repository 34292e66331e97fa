"""One frame's blocks, each with its own noisy estimates, for maps and for pointing at."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from liverus.qus.estimators.envelope import Envelope, detrended, nakagami_m, terms, x_and_u
from liverus.qus.estimators.fits import FORM, SpectralModel
from liverus.qus.geometry import Geometry
from liverus.qus.spectra.grid import CELLS_PER_BLOCK, GATES_PER_BLOCK, Grid, cells_under, sliding

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class BlockGrid:
    """Arrays are (column, row) and curves (column, row, frequency), with NaN where a block is not `valid`.

    `line` holds the columns' centres and `sample` and `depth_mm` the rows'. `sample_db` and `reference_db`
    are the blocks' spectra, on one arbitrary scale. Without a reference all other curves are None.
    `attenuation_db_cm` also has values in shadows and lesions, which its map shows. `form_slope` and
    `form_intercept` are the line of `SpectralModel.backscatter`.
    """

    grid: Grid
    geometry: Geometry
    lines_per_block: int
    samples_per_block: int
    line: Floats
    sample: Floats
    depth_mm: Floats
    mhz: Floats
    valid: NDArray[np.bool_]
    sample_db: Floats
    reference_db: Floats | None
    attenuation_db_cm: Floats | None
    bsc_db: Floats
    form_slope: Floats
    form_intercept: Floats
    nakagami_m: Floats
    envelope_u: Floats

    def at(self, line: float, sample: float) -> tuple[int, int] | None:
        """(column, row) of the valid block that covers a point and is centred nearest it."""
        across = np.abs(self.line - line)[:, None] / self.lines_per_block
        along = np.abs(self.sample - sample) / self.samples_per_block
        covering = self.valid & (across <= 0.5) & (along <= 0.5)
        if not covering.any():
            return None
        column, row = np.unravel_index(
            np.where(covering, np.hypot(across, along), 1).argmin(), covering.shape
        )
        return int(column), int(row)


@dataclass(frozen=True, eq=False)
class FrameEchoes:
    """A frame's tiles against the reference, the ROI's attenuation coefficient, and the wall by column.

    `mapped` flags the blocks that have an attenuation. If `gain_free`, the echoes hold an unknown gain.
    """

    echo_db: Floats
    reference_db: Floats
    coefficient: float
    wall_cm: Floats
    mapped: NDArray[np.bool_]
    gain_free: bool


def block_grid(
    grid: Grid,
    model: SpectralModel,
    valid: NDArray[np.bool_],
    sample_db: Floats,
    envelope: Envelope,
    calibration: FrameEchoes | None,
) -> BlockGrid:
    """`sample_db` is (column, gate, frequency), at the model's frequencies."""
    blank = np.where(valid, 0.0, np.nan)

    def by_block(tiles: Floats) -> Floats:
        return sliding(tiles, GATES_PER_BLOCK, 1) / GATES_PER_BLOCK + blank[..., None]

    depth_mm = grid.gate_depths_mm[1:-1]
    reference_db = attenuation = None
    scattering = dict.fromkeys(("bsc_db", *FORM), np.full(valid.shape, np.nan))
    if calibration:
        reference_db, echo = by_block(calibration.reference_db), calibration.echo_db
        attenuation = (echo[:, :-2] - echo[:, 2:]) / (2 * 2 * grid.step_mm / 10)
        attenuation[~calibration.mapped] = np.nan
        if calibration.gain_free:
            # Only differences across the width can be told from gain, so all depths get one typical value.
            own = np.ma.masked_invalid(model.coefficient(attenuation))
            contrast = (own - np.ma.median(own, axis=0)).filled(np.nan)
            contrast -= contrast[valid].sum() / max(valid.sum(), 1)
            attenuation = model.with_coefficient(attenuation, calibration.coefficient + contrast)
        bsc_curve = by_block(echo) + model.compensation_db(
            np.asarray(calibration.coefficient), depth_mm / 10, calibration.wall_cm[:, None]
        )
        scattering = model.backscatter(bsc_curve)
    moments = _moments(grid, envelope, valid)
    return BlockGrid(
        grid=grid,
        geometry=grid.geometry,
        lines_per_block=CELLS_PER_BLOCK * grid.strip_lines,
        samples_per_block=CELLS_PER_BLOCK * grid.step_samples,
        line=grid.column_centres,
        sample=grid.gate_centres[1:-1],
        depth_mm=depth_mm,
        mhz=model.mhz,
        valid=valid,
        sample_db=by_block(sample_db),
        reference_db=reference_db,
        attenuation_db_cm=attenuation,
        bsc_db=scattering["bsc_db"],
        form_slope=scattering["form_slope"],
        form_intercept=scattering["form_intercept"],
        nakagami_m=nakagami_m(moments) + blank,
        envelope_u=x_and_u(moments)[1] + blank,
    )


def _moments(grid: Grid, envelope: Envelope, valid: NDArray[np.bool_]) -> Floats:
    def membership(cell: NDArray[np.intp], blocks: int) -> NDArray[np.float32]:
        offset = cell[:, None] - np.arange(blocks)
        return ((offset >= 0) & (offset < CELLS_PER_BLOCK)).astype(np.float32)

    box = detrended(grid, [envelope], cells_under(valid)[None])
    columns = membership(box.lines // grid.strip_lines, valid.shape[0])
    rows = membership(box.samples // grid.step_samples, valid.shape[1])
    return np.stack([columns.T @ term @ rows for term in terms(box.intensity[0])], axis=-1, dtype=np.float64)
