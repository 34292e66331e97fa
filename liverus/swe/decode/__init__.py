"""From a scanner's screen to positions on its colour bar. Nothing here knows the scale's range."""

from dataclasses import replace

import numpy as np

from liverus.core.errors import LiverusError, Rejected, Skipped, UsageError
from liverus.core.region import Rect
from liverus.io.screens import Screen
from liverus.swe.decode import reasons
from liverus.swe.decode.colour import FAINTEST_COLOUR, Tint, make_overview
from liverus.swe.decode.contents import ScreenSurvey, read_box
from liverus.swe.decode.decoded import Corrections, Decoded, Findings, Layout
from liverus.swe.decode.detect import panels
from liverus.swe.decode.detect.bar import is_whole, read_bar
from liverus.swe.decode.detect.box import box_from_polygon, find_box
from liverus.swe.decode.detect.labels import read_legend
from liverus.swe.decode.detect.panels import find_patches
from liverus.swe.decode.detect.strips import SHORTEST_BAR, find_strips, is_continued
from liverus.swe.decode.detect.twin import Shift, find_twin
from liverus.swe.decode.palette import COLORMAPS, POSITIONS
from liverus.swe.decode.scanners import ScannerProfile, SecondPanel, known_scanners, scanner_made_by

__all__ = ["Corrections", "Decoded", "Shift", "decode", "learn_scanner"]

_ICON = 0.06  # Of the screen's shorter side. Menu icons are smaller.
_TWIN_IN_PICTURE = 0.9  # The share of a corrected twin that must lie in the picture.


def decode(
    screen: Screen,
    colormap: str | None = None,
    corrections: Corrections | None = None,
    last_twin: Shift | None = None,
    scanner: ScannerProfile | None = None,
) -> Decoded:
    """`scanner`, or else `colormap`, stands in for a missing bar. `last_twin` is an earlier screen's.

    Raises Skipped for what is no elastogram, and Rejected for one that cannot be trusted.
    """
    found = Findings()
    scanner = scanner or scanner_made_by(screen.acquisition.scanner)
    stand_in = scanner or (_stand_in(colormap) if colormap else None)
    try:
        return _decode(screen, corrections or Corrections(), last_twin, scanner, stand_in, found)
    except LiverusError as error:
        facts = error.reason.facts | {"found": found.facts()}
        raise type(error)(replace(error.reason, facts=facts)) from None


def learn_scanner(screen: Screen, name: str, corrections: Corrections | None = None) -> ScannerProfile:
    """A profile of the scanner that made this screen, with which its pictures need no bar."""
    no_bar = LiverusError("No colour bar was found: choose a screen that shows the whole bar.")
    try:
        decoded = decode(screen, "jet", corrections)
    except LiverusError as error:
        raise error if "bar" in error.reason.facts["found"] else no_bar from None
    bar = decoded.layout.bar
    if bar is None:
        raise no_bar
    rows = np.vstack([POSITIONS, (bar.source or bar.palette).colours.round(1)]).T
    return ScannerProfile(
        name,
        tuple(map(tuple, rows.tolist())),
        tone_curve=bar.display.tone,
        second_panel=decoded.second_panel,
        opacity=round(decoded.opacity, 2),
        colour_error=0.0 if bar.source else round(bar.amplitude_error, 3),
    )


def _stand_in(colormap: str) -> ScannerProfile:
    """A colormap names no maker, so the export may have the tone curve of any that uses it."""
    if colormap not in COLORMAPS:
        raise UsageError(f"The colormap must be one of: {', '.join(COLORMAPS)}.")
    anchors = COLORMAPS[colormap]
    makers = (s for s in known_scanners().values() if s.palette == anchors and s.tone_curve)
    return replace(next(makers, ScannerProfile(colormap, anchors)), name=colormap, opacity=None)


def _decode(
    screen: Screen,
    corrections: Corrections,
    last_twin: Shift | None,
    scanner: ScannerProfile | None,
    stand_in: ScannerProfile | None,
    found: Findings,
) -> Decoded:
    rgb = screen.rgb
    if min(rgb.shape[:2]) < 2 * SHORTEST_BAR:
        raise Skipped(reasons.TOO_SMALL)
    overview = make_overview(rgb)
    tint = overview.tint
    if corrections.bar_rect is None and not (overview.amplitude > FAINTEST_COLOUR).any():
        raise Skipped(reasons.BMODE)

    strips = find_strips(rgb, overview)
    rainbows = [strip for strip in strips if strip.shows_stiffness]
    bar_rect = corrections.bar_rect or (rainbows[0].rect if rainbows else None)
    coarse = (max(strip.rect.shape) > 2 * SHORTEST_BAR and strip.is_coarse_rainbow for strip in strips)
    if bar_rect is None and stand_in is None and any(coarse):
        raise LiverusError(reasons.FEW_COLOURS)
    others = panels.other_bars(strips, bar_rect, max(rgb.shape))
    found.bar, found.other_bars = bar_rect, tuple(strip.rect for strip in others)
    bars = [strip.rect for strip in rainbows + others] + ([bar_rect] if bar_rect else [])
    patches = find_patches(overview, bars)
    if bar_rect is None:  # With no bar to vouch for it, a small patch is an icon.
        patches = patches if any(min(p.rect.shape) > _ICON * min(rgb.shape[:2]) for p in patches) else []
    if not patches:
        raise Rejected(reasons.EMPTY) if bar_rect else Skipped(reasons.NO_BOX)

    patch = None
    if corrections.box:
        found.box = box_from_polygon(corrections.box, rgb.shape)
        found.twin = _twin_shift(rgb, found.box.bounds, tint, corrections, last_twin)
    else:
        patch = panels.choose_patch(patches, bar_rect, others)
        if rainbows and corrections.bar_rect is None:
            found.bar = bar_rect = panels.nearest_bar(rainbows, patch)
        found.patch, found.twin = patch.rect, _twin_shift(rgb, patch.rect, tint, corrections, last_twin)
        panels.check_panel(patch, found.twin, bar_rect, others)
        found.box = find_box(screen, patch, patches, tint, found.twin, overview.stride + 3)
        if found.box is None:
            raise Rejected(reasons.EMPTY) if bar_rect else Skipped(reasons.NO_BOX)

    layout = Layout(twin=found.twin, other_bars=found.other_bars)
    if bar_rect:
        bar = read_bar(rgb, bar_rect, corrections.bar_rect is None, screen.lossy, scanner)
        legend, labels, corner = read_legend(rgb, bar)
        found.bar, layout = bar.rect, replace(layout, bar=bar, legend=legend, labels=labels, legend_at=corner)
        if corrections.bar_rect is None and (
            is_continued(bar.rect, strips) or not is_whole(bar, labels, rgb)
        ):
            raise LiverusError(reasons.BROKEN_BAR)
    survey = ScreenSurvey(screen, tint, layout, others, corrections, scanner, stand_in, patch)
    decoded = read_box(survey, found.box, found)
    explained = others or decoded.second_panel is SecondPanel.RELIABILITY
    if patch and not explained and panels.has_rival(patch, patches, found.box.bounds):
        raise Rejected(reasons.TWO_MAPS)
    return decoded


def _twin_shift(
    rgb: np.ndarray, around: Rect, tint: Tint, corrections: Corrections, last_twin: Shift | None
) -> Shift | None:
    if corrections.twin is None:
        return find_twin(rgb, around, tint, last_twin)
    if isinstance(corrections.twin, str):
        return None
    dx, dy = corrections.twin
    if around.shifted(round(dx), round(dy)).clipped(rgb.shape).area < _TWIN_IN_PICTURE * around.area:
        raise LiverusError(reasons.TWIN_OUTSIDE)
    return float(dx), float(dy)
