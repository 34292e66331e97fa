"""The result of measuring one RF scan."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from liverus.core.errors import Reason
from liverus.qus.estimators.blocks import BlockGrid
from liverus.qus.estimators.fits import IntervalEstimate, SpectralModel, Trend, line
from liverus.qus.quantities import BASIS, ESTIMATES, MAIN_ESTIMATES, NAKAGAMI_M, UNSTATED
from liverus.qus.settings import Basis
from liverus.qus.spectra.grid import Grid, cells_under
from liverus.qus.spectra.noise import NoiseSurvey

Floats = NDArray[np.float64]

FRAME_PARAMETERS = tuple(name for name in MAIN_ESTIMATES if name != NAKAGAMI_M.column)


@dataclass(frozen=True, eq=False)
class Curves:
    """By frequency. The BSC's are in dB re 1/(cm sr), and NaN where it was not measured or has no fit.

    On the gain-free basis only the attenuation's shape is measured, and its level follows from the estimate.
    """

    mhz: Floats
    attenuation_db_cm: Floats
    attenuation_line_db_cm: Floats
    attenuation_origin_line_db_cm: Floats
    bsc_db: Floats
    bsc_gaussian_db: Floats

    @classmethod
    def of(cls, trend: Trend, model: SpectralModel) -> "Curves":
        attenuation, bsc_db, k = trend.attenuation_db_cm, model.bsc_db(trend), model.wavenumber_per_cm
        slope, intercept = line(model.mhz, attenuation)
        fitted = model.backscatter(bsc_db)
        form_slope = fitted["form_slope"] if fitted["form_slope"] < 0 else np.nan
        return cls(
            mhz=model.mhz,
            attenuation_db_cm=attenuation,
            attenuation_line_db_cm=intercept + slope * model.mhz,
            attenuation_origin_line_db_cm=model.coefficient(attenuation) * model.mhz,
            bsc_db=bsc_db if model.absolute else bsc_db * np.nan,
            bsc_gaussian_db=fitted["form_intercept"] + form_slope * k**2 + 40 * np.log10(k),
        )


@dataclass(frozen=True, eq=False)
class WholeSpectrum:
    """From 0 Hz to Nyquist, on the scale of the blocks' spectra. `floor_db` is NaN if no floor shows."""

    mhz: Floats
    db: Floats
    floor_db: float


@dataclass(frozen=True, eq=False)
class ScanMeasurement:
    """`valid` is (frame, column, row): the blocks used in each of `frame_indices`.

    `left_out_percent` gives the share of the user's region lost to each reason. `blocks` and `exclusions`,
    the (line, sample) `Exclusion` codes within that region, are those of `shown_frame`. `wall_sensitivity_db`
    is how far `bsc_db` moves if the loss above the ROI is misjudged by 0.3 dB/cm/MHz. `system_db` is
    `Reference.system_db` in the band, where the scan is known to share its level.
    """

    grid: Grid
    estimates: dict[str, IntervalEstimate]
    basis: Basis | None
    gain_free_mhz: tuple[float, float]
    curves: Curves | None
    remarks: tuple[Reason, ...]
    frame_indices: NDArray[np.intp]
    valid: NDArray[np.bool_]
    by_frame: dict[str, Floats]
    left_out_percent: dict[str, float]
    wall_sensitivity_db: float
    shown_frame: int
    blocks: BlockGrid
    exclusion_cells: NDArray[np.uint8]
    system_db: Floats | None
    surveys: tuple[NoiseSurvey, ...]

    @property
    def band_mhz(self) -> tuple[float, float]:
        return self.grid.band_mhz

    @property
    def notes(self) -> tuple[str, ...]:
        """What the measurement assumes, and why a value is empty."""
        return tuple(map(str, self.remarks))

    @property
    def panel_notes(self) -> tuple[str, ...]:
        return tuple(remark.for_panel for remark in self.remarks)

    @property
    def exclusions(self) -> NDArray[np.uint8]:
        return self.grid.paint(self.exclusion_cells)

    def whole_spectra(self, depth_mm: float) -> list[WholeSpectrum]:
        """Across the width at one depth: the scan's, and then the reference's if there is one."""
        spectra = []
        for survey in self.surveys:
            here = survey.at(np.array([depth_mm]))
            (floor_db,), (seen,) = survey.floor_at(here.depths_mm)
            spectra.append(
                WholeSpectrum(here.fine_mhz, here.fine_db[0], float(floor_db) if seen else math.nan)
            )
        return spectra

    def cells(self, frame: int) -> NDArray[np.bool_]:
        """The (strip, step) cells of the grid that were measured in a frame."""
        return cells_under(self.valid[self.frame_indices == frame].any(axis=0))

    def roi(self, frame: int | None = None) -> NDArray[np.bool_]:
        """The (line, sample) area that was measured in a frame, by default the shown one."""
        return self.grid.paint(self.cells(self.shown_frame if frame is None else frame))

    def values(self) -> dict[str, Any]:
        """The table's columns, with None for no value. `frames` counts those that gave a block."""
        rows = np.flatnonzero(self.valid.any(axis=(0, 1)))
        depths, half_block = self.blocks.depth_mm[rows], self.grid.block_mm / 2
        numbers: dict[str, float] = {
            "frames": len(self.frame_indices),
            "blocks": int(self.valid.sum()),
            "band_low_mhz": self.band_mhz[0],
            "band_high_mhz": self.band_mhz[1],
        }
        for name, quantity in ESTIMATES.items():
            one = self.estimates.get(name, IntervalEstimate())
            numbers.update(zip(quantity.columns, (one.value, one.low, one.high), strict=True))
        numbers |= {
            "depth_top_mm": float(depths[0] - half_block),
            "depth_bottom_mm": float(depths[-1] + half_block),
            "gain_free_low_mhz": self.gain_free_mhz[0],
            "gain_free_high_mhz": self.gain_free_mhz[1],
            "wall_sensitivity_db": self.wall_sensitivity_db,
            "left_out_percent": sum(self.left_out_percent.values()),
        }
        numbers |= {f"left_out_{reason}_percent": share for reason, share in self.left_out_percent.items()}
        values = {name: number if math.isfinite(number) else None for name, number in numbers.items()}
        unstated = next((str(remark) for remark in self.remarks if remark.code == "unstated"), None)
        return values | {BASIS.column: self.basis and self.basis.value, UNSTATED.column: unstated}

    def frame_values(self) -> dict[str, NDArray]:
        """`index`, and each of FRAME_PARAMETERS from that frame alone, with NaN for no value."""
        blank = np.full(len(self.frame_indices), np.nan)
        return {"index": self.frame_indices} | {
            name: self.by_frame.get(name, blank) for name in FRAME_PARAMETERS
        }
