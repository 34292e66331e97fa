"""A scan's spectra, which of its blocks are measured, and why the others are not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from liverus.core.errors import Reason, Rejected, UsageError
from liverus.qus.estimators.envelope import Envelope, envelope_on
from liverus.qus.exclusion import Exclusion, find_exclusions
from liverus.qus.exclusion.cells import grown
from liverus.qus.exclusion.contrast import FRINGE
from liverus.qus.measure.focus import DepthCourse, FocusDifference, compare_focus, tilt_fields, width_course
from liverus.qus.reference import Reference, surveyed_frames
from liverus.qus.reference.comparability import Setup
from liverus.qus.reference.gain import GainDifference, compare_gain
from liverus.qus.scan import RFScan
from liverus.qus.settings import Basis, QusSettings, RoiMode
from liverus.qus.spectra.band import check_band, choose_band
from liverus.qus.spectra.grid import (
    CELLS_PER_BLOCK,
    GATES_PER_BLOCK,
    RING_DOWN_MM,
    Grid,
    blocks_of,
    cells_under,
    default_depth_mm,
    smaller_than_a_block,
    spreading,
    tiles_of,
)
from liverus.qus.spectra.layers import TissueLayer, thickest_layer
from liverus.qus.spectra.noise import Background, assess, in_the_noise, require_frequencies
from liverus.qus.spectra.tiles import Tiles, Transform, gate_spectra

Flags = NDArray[np.bool_]
UNTICK = "untick “Leave out vessels…” in Settings"
# A patch needs a seed beyond both the first figure in standard deviations and the second in dB.
PATCH = (4.6, 1.5)
MIN_COLUMNS = 2 * CELLS_PER_BLOCK
MIN_FRAMES = 3
MIN_PAIRS = 20
# Beside the automatic ROI's own reasons: no usable reference at that depth, another layer of tissue, and what
# lay between the parts left out.
REASONS = (*(reason.name.lower() for reason in Exclusion if reason), "reference", "layer", "fragments")
REFERENCE, LAYER, FRAGMENTS = range(len(REASONS) - 2, len(REASONS) + 1)
SPECKLE = (Exclusion.KEPT, Exclusion.BRIGHT_TARGET, Exclusion.SHADOW, Exclusion.ENHANCEMENT)
STEERING_SHARE = 0.5
# How far below its peak a spectrum is searched for layers, and for the focus. Further down, noise would pass.
LAYER_RANGE_DB, FOCUS_RANGE_DB = 20.0, 30.0
# By code: the reasons that depend on what is taken for plain tissue.
CONTRASTS = np.array([Exclusion.VESSEL <= reason <= Exclusion.ENHANCEMENT for reason in Exclusion])


@dataclass(frozen=True, eq=False)
class ReducedFrames:
    """Some frames, reduced to all that any ROI needs. Only kept frames with a reference have a `likeness`."""

    tiles: Tiles
    envelopes: list[Envelope]
    likeness: list[NDArray[np.float32]]


class ScanSpectra:
    """Frames stay in memory only if asked for with `keep`. Nothing kept depends on outline or wall."""

    def __init__(self, scan: RFScan, reference: Reference | None, settings: QusSettings) -> None:
        self.scan, self.settings = scan, settings
        geometry, frames = scan.geometry, surveyed_frames(scan)
        self.reference = reference and reference.seen_from(scan, frames)
        self.other_window = reference is not None and reference.grid.geometry != geometry
        self.shallow_mm: tuple[float, float] | None = None  # instead of a default depth that is all noise
        if self.reference:
            band_differs = settings.band_mhz and settings.band_mhz != self.reference.band_mhz
            if band_differs or settings.depth_mm != self.reference.depth_mm:
                raise UsageError("The reference was prepared for another band or depth; prepare it again.")
            self.grid = self.reference.grid
        else:
            depth_mm = settings.depth_mm or default_depth_mm(geometry)
            try:
                band_mhz = settings.band_mhz or choose_band(frames, geometry, depth_mm, None, "scan")
            except Rejected:
                if settings.depth_mm or depth_mm[0] <= max(RING_DOWN_MM, geometry.first_depth_mm):
                    raise
                self.shallow_mm = RING_DOWN_MM, depth_mm[0]
                band_mhz = choose_band(frames, geometry, self.shallow_mm, None, "scan")
            check_band(band_mhz, geometry)
            self.grid = Grid.over(geometry, band_mhz, settings.depth_mm)
        self.background = Background.of(scan, self.grid, frames)
        self._transform = Transform(scan, self.grid, settings.roi)
        self._kept: dict[int, ReducedFrames] = {}

    def gain(self, gates: slice, declared: bool) -> GainDifference | None:
        """Against the reference's, as the ROI's `gates` show it."""
        if self.reference is None:
            return None
        grid = self.grid
        setups = Setup.of(self.scan), self.reference.setup
        surveys = self.background.survey, self.reference.survey
        roi_mm = grid.depth_mm_at(gates.start), grid.depth_mm_at(gates.stop + 1)
        return compare_gain(setups, surveys, grid.gate_depths_mm, roi_mm, declared)

    def batch(self, frames: Sequence[int], keep: bool = False, gates: slice = slice(None)) -> ReducedFrames:
        """Frames that are not kept need spectra only at the `gates`."""
        reduced = [self._kept.get(index) or self._reduce(index, keep, gates) for index in frames]
        return ReducedFrames(
            Tiles.join([one.tiles for one in reduced]),
            [envelope for one in reduced for envelope in one.envelopes],
            [likeness for one in reduced for likeness in one.likeness],
        )

    def hold(self, frames: Sequence[int], most: int) -> None:
        """Keep these frames, and forget those longest unasked for beyond the `most`."""
        for index in frames:
            if index not in self._kept:
                self._reduce(index, keep=True)
            self._kept[index] = self._kept.pop(index)
        for index in list(self._kept)[:-most]:
            del self._kept[index]

    def steered(
        self, batch: ReducedFrames, frames: Sequence[int], outlines: NDArray[np.bool_]
    ) -> ReducedFrames:
        """Where most of a (frame, strip, step) outline is unlike the frame, search it as its own tissue."""
        reasons, grid = batch.tiles.reasons.copy(), self.grid
        unlike = (CONTRASTS.take(reasons) & outlines).sum(axis=(1, 2))
        for at in np.flatnonzero(unlike > STEERING_SHARE * outlines.sum(axis=(1, 2))).tolist():
            found = find_exclusions(self.scan.frame(frames[at]), grid.geometry, grid.paint(outlines[at]))
            reasons[at] = grid.cells(found, np.maximum)
        return replace(batch, tiles=replace(batch.tiles, reasons=reasons))

    def _reduce(self, index: int, keep: bool, gates: slice = slice(None)) -> ReducedFrames:
        frame, gates = self.scan.frame(index), slice(None) if keep else gates
        spectra = gate_spectra(frame.rf, self.grid, gates)
        likeness = [self._transform.likeness(spectra, self.reference.lag)] if keep and self.reference else []
        tiles = self._transform.tiles(frame, spectra, gates)
        reduced = ReducedFrames(tiles, [envelope_on(self.grid, frame, gates)], likeness)
        if keep:
            self._kept[index] = reduced
        return reduced


def find_patches(echo_db: NDArray[np.float64], kept: NDArray[np.bool_]) -> NDArray[np.int8]:
    """(column, gate): -1 where tiles are dark for their depth in most frames, 1 where bright, else 0.

    The arguments are (frame, column, gate). Only tiles that are mostly `kept` set the tissue's level.
    """
    tissue = kept.mean(axis=0) > 0.5
    columns = tissue.sum(axis=0)
    level = np.median(echo_db, axis=0)
    ranked = np.sort(np.where(tissue, level, np.inf), axis=0)
    contrast = np.where(columns >= MIN_COLUMNS, level - ranked[columns // 2, np.arange(len(columns))], 0)
    # Tiles two gates apart share no samples. Their steps count texture too, and frames that repeat.
    judged = tissue & (columns >= MIN_COLUMNS)
    steps = np.abs(contrast[:, 2:] - contrast[:, :-2])[judged[:, 2:] & judged[:, :-2]]
    if len(echo_db) < MIN_FRAMES or len(steps) < MIN_PAIRS:
        return np.zeros(level.shape, np.int8)
    score = contrast / max(PATCH[0] * np.median(steps) / 0.954, PATCH[1])
    return grown(score > 1, score > FRINGE).astype(np.int8) - grown(score < -1, score < -FRINGE)


class BlockSelection:
    """Depths are judged once, on the mean of a few frames, so that no block is picked for its own speckle."""

    def __init__(
        self,
        source: ScanSpectra,
        pilot: ReducedFrames,
        wanted: Flags,
        gain: GainDifference | None,
        declared: bool,
    ) -> None:
        """`wanted` is (frame, strip, step), for the frames of the `pilot`."""
        self._source = source
        grid, background, reference = source.grid, source.background, source.reference
        inside = tiles_of(wanted, np.logical_and)
        tiles = pilot.tiles
        sound = background.audible(tiles.level_db) & tiles_of(tiles.reasons == 0, np.logical_and)
        self._sound = inside & sound
        # At depths where the pilot has no such tile, others stand in for those that other frames may have.
        weights = 1e-12 + 1e-6 * sound + self._sound
        weights /= weights.sum(axis=(0, 1))
        self._mean_db = np.einsum("ncg,ncgf->gf", weights, tiles.db)
        self.quality = assess(self._mean_db, background, grid, self._sound.any(axis=(0, 1)))
        self._unclipped = np.ones(grid.gates, bool)
        if source.settings.roi is RoiMode.AUTO:
            # Where most tiles clip, those that do not are the faint ones.
            self._unclipped = (inside & (tiles.clipped > 0)).sum(axis=(0, 1)) <= inside.sum(axis=(0, 1)) / 2
        self._above_noise, self._calibrated = self.quality.usable, np.ones(grid.gates, bool)
        if reference:
            ours, theirs = background.correlation, reference.correlation
            self._above_noise = self.quality.usable & ~ours.fallen_below(theirs, self.quality.usable)
            noisy = theirs.fallen_below(ours, reference.above_noise)
            self._calibrated = reference.above_noise & reference.uniform & ~noisy
        self.clean, self.below_peak_db = self.quality.clean, self.quality.below_peak_db
        self.to_echo_db = self.quality.correction_db
        if reference and gain:
            self.clean = self.clean & reference.quality.clean
            self.below_peak_db = np.maximum(self.below_peak_db, reference.quality.below_peak_db)
            self.to_echo_db = self.to_echo_db - reference.system_db() - gain.db[:, None]
        require_frequencies(self.clean)
        self.band = grid.band.start + np.flatnonzero(self.clean)
        self.layer = TissueLayer(np.ones(grid.gates, bool), 0.0)
        self._patches = np.zeros((grid.columns, grid.gates), np.int8)
        self._cells = np.zeros(FRAGMENTS + 1)
        self._fits = np.zeros(grid.gates - 2, bool)
        self._likeness, self._echo_db = pilot.likeness, tiles.db + self.to_echo_db.astype(np.float32)
        automatic = gain is not None and source.settings.roi is RoiMode.AUTO
        level_db = self._echo_db[..., self.band].mean(axis=-1)
        if automatic:
            self._patches = find_patches(level_db, self._sound)
        self._valid = spreading(self.blocks(tiles, wanted), GATES_PER_BLOCK, -1)
        if automatic and not declared:
            # Scaled so, attenuation moves the tilt as much as it moves the level.
            self._keep_one_layer(self._tilts(self.below_peak_db < LAYER_RANGE_DB)[0] * grid.centre_mhz)
            self.layer = replace(self.layer, bend_db=0.0)
        if automatic and gain and gain.basis is not Basis.GAIN_FREE:
            self._keep_one_layer(level_db)

    def _tilts(self, clear: Flags) -> NDArray[np.float32]:
        return tilt_fields(
            self._echo_db, self._source.grid, np.logical_and.reduce(clear[self._valid.any(axis=(0, 1))])
        )

    def _keep_one_layer(self, cue_db: NDArray) -> None:
        valid, gates = self._valid & self.layer.gates, cue_db.shape[-1]
        found = thickest_layer(
            cue_db.swapaxes(0, 1).reshape(-1, gates), valid.swapaxes(0, 1).reshape(-1, gates)
        )
        self.layer = TissueLayer(self.layer.gates & found.gates, found.bend_db)

    def focus(self, reference: Reference, range_db: float) -> FocusDifference:
        """As the pilot shows it, in the frequencies within `range_db` of the peak."""
        grid, clear = self._source.grid, self.below_peak_db <= min(range_db, FOCUS_RANGE_DB)
        ours, theirs = self._valid.sum(axis=0), reference.likeness_frames
        frames, share = ours * theirs / np.maximum(ours + theirs, 1), self._valid / np.maximum(ours, 1)
        likeness = np.einsum("ncg,ncgf->cgf", share.astype(np.float32), self._likeness), reference.likeness
        width = width_course(likeness, (self._mean_db, reference.db), frames, clear, grid)
        tilt = (self._tilts(clear) * share).sum(axis=1)
        whole, layer = DepthCourse.of(tilt, ours, grid), self.layer.gates
        in_layer = whole if layer.all() else DepthCourse.of(tilt, ours * layer, grid)
        return compare_focus(width, whole, in_layer, grid)

    def blocks(self, tiles: Tiles, wanted: Flags) -> Flags:
        """(frame, column, row): the blocks to measure within the `wanted` cells."""
        clear = tiles_of(wanted & (tiles.reasons == 0), np.logical_and) & (self._patches == 0)
        return blocks_of(clear & self._readable(tiles) & self.layer.gates)

    def mapped(self, tiles: Tiles, wanted: Flags) -> Flags:
        """The blocks with an attenuation of their own, which needs neither one tissue nor a clear path."""
        speckle = wanted & np.isin(tiles.reasons, SPECKLE)
        return blocks_of(tiles_of(speckle, np.logical_and) & self._readable(tiles))

    def _readable(self, tiles: Tiles) -> Flags:
        depths = self._above_noise & self._unclipped & self._calibrated
        return depths & self._source.background.audible(tiles.level_db)

    def reasons(self, tiles: Tiles, wanted: Flags, blocks: Flags) -> NDArray[np.uint8]:
        """(frame, strip, step): one more than the place in REASONS for each wanted cell that is left out."""
        faint = ~(self._source.background.audible(tiles.level_db) & self._above_noise)
        codes = np.full(wanted.shape, FRAGMENTS, np.uint8)
        for sign, code in ((1, Exclusion.BRIGHT_TARGET), (-1, Exclusion.VESSEL)):
            codes[:, spreading(spreading(self._patches == sign, CELLS_PER_BLOCK, -2), 2, -1)] = code
        codes[..., spreading(~self.layer.gates, 2, -1)] = LAYER
        codes[..., spreading(~self._calibrated, 2, -1)] = REFERENCE
        codes[..., spreading(~self._unclipped, 2, -1)] = Exclusion.CLIPPED
        codes[spreading(spreading(faint, CELLS_PER_BLOCK, -2), 2, -1)] = Exclusion.NOISE
        return np.where(tiles.reasons > 0, tiles.reasons, codes) * (wanted & ~cells_under(blocks))

    def count(self, tiles: Tiles, wanted: Flags, blocks: Flags) -> None:
        self._cells += np.bincount(self.reasons(tiles, wanted, blocks)[wanted], minlength=len(self._cells))
        self._fits |= blocks_of(tiles_of(wanted, np.logical_and)).any(axis=(0, 1))

    def left_out_percent(self) -> dict[str, float]:
        return dict(zip(REASONS, (100 * self._cells[1:] / self._cells.sum()).tolist(), strict=True))

    def refusal(self) -> Rejected:
        """Why no block is left."""
        grid, reference = self._source.grid, self._source.reference
        if not self._fits.any():
            return smaller_than_a_block(grid.block_mm)
        if reference and not (self._fits & blocks_of(reference.above_noise)).any():
            return in_the_noise(grid, "reference")
        code = int(self._cells[1:FRAGMENTS].argmax()) + 1
        if code == LAYER:
            return Rejected("The ROI holds several layers, none as thick as a block; choose one tissue.")
        if code == Exclusion.NOISE:
            return in_the_noise(grid, "scan")
        if code == REFERENCE:
            return Rejected(
                "The reference is clipped, noisy or not uniform at the ROI's depths; "
                "choose another depth, or scan a uniform part of the phantom."
            )
        share = self._cells[code] / self._cells.sum()
        return Rejected(
            Reason(
                "no_block",
                f"The automatic ROI leaves no whole block ({Exclusion(code).label}: {share:.0%} of the "
                "region)",
                "choose another --depth or outline, or keep all of it with --roi all or --whole-mask",
                f"choose another “Depth” or outline, or {UNTICK} to keep all of it",
            )
        )
