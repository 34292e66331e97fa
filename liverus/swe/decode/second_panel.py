"""The panel beside the elastogram: what it shows of the B-mode under the overlay, and of its reliability."""

from dataclasses import dataclass

import numpy as np

from liverus.swe.decode.blend.blending import find_blending
from liverus.swe.decode.blend.clues import sample_box
from liverus.swe.decode.blend.hypotheses import Hypothesis
from liverus.swe.decode.blend.overlay import NEARLY_OPAQUE, Overlay
from liverus.swe.decode.blend.unblend import unblend
from liverus.swe.decode.colour import FAINTEST_COLOUR, chroma, luma
from liverus.swe.decode.detect.panels import could_be_reliability
from liverus.swe.decode.detect.strips import BarStrip
from liverus.swe.decode.display import Display
from liverus.swe.decode.filters import grow, shrink, without_thin
from liverus.swe.decode.palette import POSITIONS, Palette, palette_through
from liverus.swe.decode.scanners import ScannerProfile, SecondPanel, known_scanners

_MARKS = 0.05  # The share of a plain twin that stray marks may colour.
_FULL = 0.5  # The share of a box that a reliability map colours at least.
_SOLID = 0.85  # The share of a box that lines of equal arrival time never reach.
_WORST_MISFIT = 0.25  # The share of colours off the reliability palette.
_DARK_END = 150  # Levels. A bar that ends darker fades to black, and its true end cannot be seen.


@dataclass(frozen=True, eq=False)
class SecondView:
    """`bmode` is its level as shown, and NaN where hidden. Arrays cover the box's rectangle."""

    kind: SecondPanel = SecondPanel.NONE
    bmode: np.ndarray | None = None
    reliability: np.ndarray | None = None


def read_second_panel(
    panel: Overlay, usable: np.ndarray, display: Display, bars: list[BarStrip], scanner: ScannerProfile | None
) -> SecondView:
    """`usable` is the box less its annotations, and `bars` are those that do not show stiffness."""
    level, sample = luma(panel.colour), panel.colour[:, ::3, ::3][:, usable[::3, ::3]]
    if not sample.any():
        return SecondView()
    vivid = panel.tint.colourfulness(sample) > FAINTEST_COLOUR
    if vivid.mean() < _MARKS:
        return SecondView(SecondPanel.TWIN, level)
    coloured = panel.tint.colourfulness(panel.colour) > FAINTEST_COLOUR
    if vivid.mean() > _FULL and could_be_reliability(chroma(sample[:, vivid])):
        return _reliability(panel, usable, coloured, display, _reliability_palette(bars, scanner))
    if vivid.mean() > _SOLID:
        return SecondView()
    # Lines of arrival time run from red to blue. Marks have one colour.
    redder = sample[0, vivid] > sample[2, vivid] + 20.0, sample[2, vivid] > sample[0, vivid] + 20.0
    kind = SecondPanel.PROPAGATION if min(map(np.mean, redder)) > 0.15 else SecondPanel.TWIN
    return SecondView(kind, np.where(grow(coloured, 1), np.nan, level))


def _reliability_palette(bars: list[BarStrip], scanner: ScannerProfile | None) -> Palette:
    for bar in bars:
        if (
            could_be_reliability(chroma(bar.colours))
            and bar.colours[:, [0, -1]].max(axis=0).min() > _DARK_END
        ):
            rising = bar.colours[:, :: 1 if bar.colours[1, -1] > bar.colours[1, 0] else -1]
            places = np.linspace(0, 1, rising.shape[1])
            return Palette(np.array([np.interp(POSITIONS, places, channel) for channel in rising]))
    makers = (scanner, *known_scanners().values())
    return palette_through(next(s.reliability_palette for s in makers if s and s.reliability_palette))


def _reliability(
    panel: Overlay, usable: np.ndarray, coloured: np.ndarray, display: Display, palette: Palette
) -> SecondView:
    clean = shrink(usable & coloured, 2)
    if not clean.any():
        return SecondView()
    blending = find_blending(
        sample_box(panel, clean, palette), ((palette, (Hypothesis(display, slack=0.01),)),)
    )
    result = unblend(panel.before(display), palette, usable, blending.opacity)
    if result.misfit > _WORST_MISFIT:
        return SecondView()
    bmode = None
    if blending.measured and blending.opacity.value < NEARLY_OPAQUE:
        own = np.interp(result.position[clean], POSITIONS, luma(palette.colours))
        under = blending.opacity.bmode_under(luma(display.undo(panel.colour))[clean], own)
        if display != Display():
            under = np.interp(under, range(256), display.apply(np.tile(range(256), (3, 1)))[0])
        bmode = np.full(clean.shape, np.nan)
        bmode[clean] = under
    result.position[without_thin(usable & ~coloured, 1)] = 0
    return SecondView(SecondPanel.RELIABILITY, bmode, result.position)
