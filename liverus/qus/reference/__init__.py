"""The reference phantom's spectra by depth, computed once for a run."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from liverus.core.errors import LiverusError, Reason, Rejected, UsageError
from liverus.core.progress import Progress, silent
from liverus.qus.exclusion import Exclusion
from liverus.qus.reference.certificate import Certificate
from liverus.qus.reference.comparability import Setup
from liverus.qus.reference.gain import CLEAR_DIFFERENCE_DB
from liverus.qus.scan import Frame, RFScan
from liverus.qus.settings import QusSettings, RoiMode
from liverus.qus.spectra.band import check_band, choose_band
from liverus.qus.spectra.correlation import LineCorrelation
from liverus.qus.spectra.grid import Grid, blocks_of, default_depth_mm, tiles_of
from liverus.qus.spectra.layers import split_profiles
from liverus.qus.spectra.noise import Background, DepthQuality, NoiseSurvey, assess, in_the_noise
from liverus.qus.spectra.tiles import Tiles, Transform, gate_spectra, spread_over

SURVEY_FRAMES = 2
# A depth at which the automatic ROI keeps less than this holds a target, and the rest of it is suspect too.
MIN_KEPT = 0.15
FILES = "The reference files"


@dataclass(frozen=True, eq=False)
class Reference:
    """The phantom's echo is `db`, (gate, wide frequency), plus `column_db`: outer lines are dimmer.

    The flags and `clipped`, a share of the samples, are by gate. `likeness` is the mean `Transform.likeness`
    at `lag`, of `likeness_frames` by (column, gate). `marks` tell its frames from any others.
    """

    grid: Grid
    certificate: Certificate
    setup: Setup
    depth_mm: tuple[float, float] | None
    frames: int
    db: NDArray[np.float64]
    column_db: NDArray[np.float64]
    above_noise: NDArray[np.bool_]
    uniform: NDArray[np.bool_]
    clipped: NDArray[np.float64]
    quality: DepthQuality
    survey: NoiseSurvey
    correlation: LineCorrelation
    lag: int
    likeness: NDArray[np.float64]
    likeness_frames: NDArray[np.float64]
    marks: frozenset[bytes]

    @property
    def band_mhz(self) -> tuple[float, float]:
        return self.grid.band_mhz

    @property
    def has_backscatter(self) -> bool:
        return self.certificate.bsc_range_mhz is not None

    def system_db(self) -> NDArray[np.float64]:
        """(column, gate, wide frequency): the echo of a lossless medium with a BSC of 1/(cm sr).

        A gate is a time, so in a phantom with another speed of sound it lies at another depth. Outside the
        band only changes with depth are used, so there the certificate need not give the BSC.
        """
        mhz, certificate = self.grid.wide_mhz, self.certificate
        path_cm = self.grid.gate_depths_mm / 10 * certificate.sound_speed_m_s
        path_cm /= self.grid.geometry.sound_speed_m_s
        bsc_db = 10 * np.log10(certificate.bsc(np.clip(mhz, *self.band_mhz))) if self.has_backscatter else 0.0
        loss_db = 2 * np.outer(path_cm, certificate.attenuation_db_cm(mhz)) + certificate.membrane_db(mhz)
        return self.db + loss_db - bsc_db + self.column_db[:, None, None]

    def seen_from(self, scan: RFScan, frames: Sequence[Frame]) -> "Reference":
        """What of it a scan's window holds, on that scan's lines and samples. `frames` are the scan's."""
        setup = Setup.of(scan)
        setup.require_same(self.setup, "The scan and the reference")
        if any(_mark(frame) in self.marks for frame in frames if frame.rf.any()):
            cause = "The scan is its own reference, and would only give back the certificate's values"
            raise LiverusError(Reason("own_reference", cause, "give a scan of the phantom as the reference"))
        grid, columns, gates = self.grid.within(scan.geometry, self.setup.first_line - setup.first_line)
        return replace(
            self,
            grid=grid,
            db=self.db[gates],
            column_db=self.column_db[columns],
            above_noise=self.above_noise[gates],
            uniform=self.uniform[gates],
            clipped=self.clipped[gates],
            quality=self.quality.at(gates),
            correlation=self.correlation.at(gates),
            likeness=self.likeness[columns, gates],
            likeness_frames=self.likeness_frames[columns, gates],
        )


def prepare_reference(
    scans: Sequence[RFScan], certificate: Certificate, settings: QusSettings, progress: Progress = silent
) -> Reference:
    """Average all frames of all files. The run's band is chosen here, unless the settings give it."""
    if not scans:
        raise UsageError("A reference needs at least one RF scan of the phantom.")
    setups, geometry = [Setup.of(scan) for scan in scans], scans[0].geometry
    for setup in setups[1:]:
        setups[0].require_same(setup, FILES)
    depth_mm = settings.depth_mm or default_depth_mm(geometry)
    band_mhz = settings.band_mhz or choose_band(
        surveyed_frames(scans[0]), geometry, depth_mm, certificate.bsc_range_mhz, "reference"
    )
    check_band(band_mhz, geometry)
    if certificate.bsc_range_mhz:
        certificate.bsc(band_mhz)  # Refuses a band that the table does not cover.
    grids = _shared_grids(Grid.over(geometry, band_mhz, settings.depth_mm), scans, setups)
    grid = grids[0]
    wanted = (grid.gate_depths_mm > depth_mm[0]) & (grid.gate_depths_mm < depth_mm[1])

    frames, done = sum(scan.frames for scan in scans), 0
    files: list[_Totals] = []
    for scan, own_grid in zip(scans, grids, strict=True):
        totals = _Totals(Background.of(scan, own_grid, surveyed_frames(scan)), own_grid)
        files.append(totals)
        transform, lag = Transform(scan, own_grid, settings.roi), files[0].background.correlation.lag
        for index in range(scan.frames):
            frame = scan.frame(index)
            spectra = gate_spectra(frame.rf, own_grid)
            totals.add(transform.tiles(frame, spectra), transform.likeness(spectra, lag), _mark(frame))
            done += 1
            progress(done, frames)
    _require_same_level(files, wanted)

    total = files[0]
    for file in files[1:]:
        total.merge(file)
    count, tiles = total.kept.sum(axis=0), frames * grid.columns
    db, column_db = split_profiles(total.db, total.kept, grid.band)
    quality = assess(db, total.background, grid, wanted & (count > 0))
    above_noise = (quality.usable | (count == 0)) & (total.audible > MIN_KEPT * tiles)
    uniform = count > MIN_KEPT * tiles
    if settings.roi is RoiMode.AUTO:
        # Where most tiles clip, those that do not are the faint ones.
        uniform &= total.with_clipping < tiles / 2
    reason = Exclusion(int(total.reasons[1:].argmax()) + 1)
    usable = blocks_of(above_noise & uniform).any()
    if not blocks_of(above_noise).any() or (not usable and reason is Exclusion.NOISE):
        raise in_the_noise(grid, "reference")
    if not usable:
        raise Rejected(
            f"The automatic ROI leaves no block of the reference (mostly: {reason.label}); "
            "scan a uniform part of the phantom, with good contact and no clipping."
        )
    return Reference(
        grid=grid,
        certificate=certificate,
        setup=replace(setups[0], auto_gain=any(setup.auto_gain for setup in setups)),
        depth_mm=settings.depth_mm,
        frames=frames,
        db=db + quality.correction_db,
        column_db=column_db,
        above_noise=above_noise,
        uniform=uniform,
        clipped=total.clipped / np.maximum(count, 1),
        quality=quality,
        survey=total.background.survey,
        correlation=total.background.correlation,
        lag=lag,
        likeness=total.likeness / np.maximum(total.kept, 1)[..., None],
        likeness_frames=total.kept,
        marks=frozenset(total.marks),
    )


def _shared_grids(grid: Grid, scans: Sequence[RFScan], setups: Sequence[Setup]) -> list[Grid]:
    """The cells that every file's window holds, on each file's own lines and samples."""
    if len({setup.gain_known for setup in setups}) > 1:
        raise LiverusError(f"{FILES} do not all record their gain; give only those that do.")
    first_line, grids = setups[0].first_line, []
    for scan, setup in [*zip(scans, setups, strict=True)] * 2:  # The first round trims it.
        grid, first_line = grid.within(scan.geometry, first_line - setup.first_line)[0], setup.first_line
        grids.append(grid)
    return grids[len(scans) :]


def _mark(frame: Frame) -> bytes:
    return hashlib.sha256(frame.rf[::16].tobytes()).digest()


def surveyed_frames(scan: RFScan) -> list[Frame]:
    return [scan.frame(index) for index in spread_over(range(scan.frames), SURVEY_FRAMES)]


class _Totals:
    """Sums over a file's frames: `db`, `likeness` and `kept` by tile, `reasons` by code, the rest by gate."""

    def __init__(self, background: Background, grid: Grid) -> None:
        self.background, self.band = background, grid.band
        self.db, self.likeness = np.zeros((2, grid.columns, grid.gates, len(grid.wide_mhz)))
        self.marks: list[bytes] = []
        self.kept: NDArray = np.zeros((grid.columns, grid.gates))
        self.audible, self.clipped, self.with_clipping = np.zeros((3, grid.gates))
        self.reasons: NDArray = np.zeros(max(Exclusion) + 1)

    def add(self, tiles: Tiles, likeness: NDArray[np.float32], mark: bytes) -> None:
        audible = self.background.audible(tiles.level_db[0])
        kept = audible & tiles_of(tiles.reasons[0] == 0, np.logical_and)
        self.db += tiles.db[0] * kept[..., None]
        self.likeness += likeness * kept[..., None]
        self.marks.append(mark)
        self.kept += kept
        self.audible += audible.sum(axis=0)
        self.clipped += (tiles.clipped[0] * kept).sum(axis=0)
        self.with_clipping += (tiles.clipped[0] > 0).sum(axis=0)
        self.reasons += np.bincount(tiles.reasons.ravel(), minlength=len(self.reasons))

    def merge(self, other: "_Totals") -> None:
        for name in ("db", "likeness", "marks", "kept", "audible", "clipped", "with_clipping", "reasons"):
            setattr(self, name, getattr(self, name) + getattr(other, name))


def _require_same_level(files: Sequence[_Totals], wanted: NDArray[np.bool_]) -> None:
    profiles = [split_profiles(file.db, file.kept, file.band)[0][:, file.band].mean(axis=1) for file in files]
    for file, profile in zip(files[1:], profiles[1:], strict=True):
        shared = wanted & file.kept.any(axis=0) & files[0].kept.any(axis=0)
        difference = np.median(np.abs(profile - profiles[0])[shared]) if shared.any() else 0.0
        if difference > CLEAR_DIFFERENCE_DB:
            raise LiverusError(
                f"{FILES} differ by {difference:.1f} dB in their echoes; "
                "give only scans of one phantom with the same gain, TGC and other settings."
            )
