"""The steps from a screen to positions on its bar."""

import hashlib

import numpy as np

from liverus.errors import LiverusError, Rejected, Skipped
from liverus.swe.decode import panels
from liverus.swe.decode.bar import read_bar
from liverus.swe.decode.bar_search import SHORTEST_BAR, find_strips
from liverus.swe.decode.blending import find_blending
from liverus.swe.decode.box import NO_BOX, Box, box_from_polygon, find_box
from liverus.swe.decode.circles import find_circles, ring_mask
from liverus.swe.decode.colour import FAINTEST_COLOUR, Tint, planes
from liverus.swe.decode.corrections import Corrections
from liverus.swe.decode.decoded import Decoded, Layout
from liverus.swe.decode.labels import label_zone, read_legend
from liverus.swe.decode.marks import find_marks, line_strength
from liverus.swe.decode.masks import shrink
from liverus.swe.decode.opacity import Opacity
from liverus.swe.decode.outline import line_reach
from liverus.swe.decode.overlay import Overlay
from liverus.swe.decode.overview import look_over
from liverus.swe.decode.palette import Palette, named_palette
from liverus.swe.decode.patches import Patch, find_patches
from liverus.swe.decode.surroundings import opacity_from_surroundings
from liverus.swe.decode.twin import Shift, find_twin, is_plain, twin_planes
from liverus.swe.decode.unblend import find_saturated, unblend
from liverus.swe.screen import Screen
from liverus.swe.shapes import Rect

_WORST_MISFIT = 0.25
_LEAST_CERTAINTY = 0.1
_EMPTY = "The elastography box holds no colour."


def decode(
    screen: Screen,
    colormap: str | None = None,
    corrections: Corrections | None = None,
    hint: Layout | None = None,
) -> Decoded:
    """`colormap` stands in for the bar on screens without one. `hint` is an earlier screen's layout.

    Raises Skipped for what is no elastogram, and Rejected for one that cannot be trusted.
    """
    corrections = corrections or Corrections()
    fallback = named_palette(colormap) if colormap else None
    rgb = screen.rgb
    if min(rgb.shape[:2]) < 2 * SHORTEST_BAR:
        raise Skipped("The picture is too small to hold an elastogram.")
    overview = look_over(rgb)
    tint = overview.tint
    if corrections.bar_rect is None and not (overview.amplitude > FAINTEST_COLOUR).any():
        raise Skipped("The picture is plain B-mode, with no colour overlay.")

    strips = find_strips(rgb, overview)
    rainbows = [strip for strip in strips if strip.shows_stiffness]
    bar_rect = corrections.bar_rect or (rainbows[0].rect if rainbows else None)
    others = panels.other_bars(strips, bar_rect)
    bars = [strip.rect for strip in rainbows + others] + ([bar_rect] if bar_rect else [])
    patches = find_patches(overview, bars)
    if not patches:
        raise Rejected(_EMPTY) if bar_rect else Skipped(NO_BOX)

    patch = None
    if corrections.box:
        box = box_from_polygon(corrections.box, rgb.shape)
        shift = _twin_shift(rgb, box.bounds, tint, corrections)
    else:
        patch = panels.choose_patch(patches, bar_rect, others)
        shift = _twin_shift(rgb, patch.rect, tint, corrections)
        panels.check_panel(patch, shift, bar_rect, others)
        try:
            box = find_box(screen, patch, patches, tint, shift, overview.stride + 3)
        except Skipped:
            if bar_rect:
                raise Rejected("The elastography box holds almost no colour.") from None
            raise

    layout = _read_bar_and_legend(rgb, bar_rect, corrections.bar_rect is None, hint, shift)
    palette = layout.bar.palette if layout.bar else fallback or named_palette("jet")
    decoded = _decode_box(screen, box, palette, tint, layout, corrections, None if bar_rect else patch)
    if not (layout.bar or fallback):
        raise LiverusError(
            "No colour bar was found: name the colours with --colormap, such as --colormap jet."
        )
    if patch and not others and panels.second_elastogram(patch, patches, box.bounds, others):
        raise Rejected("The screen has two colour maps: give the box of the elastogram in the profile.")
    return decoded


def _twin_shift(rgb: np.ndarray, around: Rect, tint: Tint, corrections: Corrections) -> Shift | None:
    if corrections.twin is None:
        return find_twin(rgb, around, tint)
    if isinstance(corrections.twin, str):
        return None
    dx, dy = corrections.twin
    if around.shifted(round(dx), round(dy)).clipped(rgb.shape).area < 0.9 * around.area:
        raise LiverusError("The corrected twin lies outside the picture: correct it again.")
    return float(dx), float(dy)


def _read_bar_and_legend(
    rgb: np.ndarray, rect: Rect | None, find_ends: bool, hint: Layout | None, twin: Shift | None
) -> Layout:
    if rect is None:
        return Layout(twin=twin)
    zone = label_zone(rect.grown(max(rect.shape) // 6 + 8), rgb.shape)
    digest = hashlib.sha1(repr((rect, find_ends, rgb.shape)).encode() + rgb[zone.slices].tobytes()).digest()
    if hint and hint.digest == digest:
        return Layout(hint.bar, hint.legend, digest, twin)
    bar = read_bar(rgb, rect, find_ends)
    return Layout(bar, read_legend(rgb, bar), digest, twin)


def _decode_box(
    screen: Screen,
    box: Box,
    palette: Palette,
    tint: Tint,
    layout: Layout,
    corrections: Corrections,
    doubted: Patch | None,
) -> Decoded:
    """`doubted` is the box's colour if no bar vouches for its being stiffness."""
    colour, reach = planes(screen.rgb, box.rect), line_reach(screen.rgb.shape)
    twin = twin_planes(screen.rgb, box.rect, layout.twin) if layout.twin else None
    if twin is not None and not is_plain(twin, box.inside, tint):
        twin = None
    coloured = tint.colourfulness(colour) > FAINTEST_COLOUR

    strength = line_strength(colour, reach)
    circles = find_circles(strength, shrink(box.inside & ~box.line, 1), box.rect)
    circles = [corrections.circle] if corrections.circle else circles
    annotations = box.line | find_marks(colour, strength, ~coloured & ~box.line, reach)
    for circle in circles:
        annotations |= ring_mask(circle, box.rect, reach / 2 + 1)
    annotations &= box.inside
    usable = box.inside & ~annotations

    clean = shrink(usable & coloured, 3)
    if clean.sum() < 30:
        clean = shrink(usable & coloured, 1)
    if clean.sum() < 30:
        raise Skipped(NO_BOX) if doubted else Rejected(_EMPTY)
    if doubted and panels.looks_like_flow(doubted) and np.mean(coloured[usable]) < 0.6:
        raise Skipped(panels.DOPPLER)
    overlay, opacity = find_blending(Overlay(colour, twin, palette, tint), layout.bar, clean, screen.lossy)
    if corrections.opacity:
        opacity = Opacity(corrections.opacity)
    opacity = opacity or opacity_from_surroundings(screen.rgb, overlay, clean, box)
    result = unblend(overlay, usable, opacity, screen.lossy)
    if result.misfit > _WORST_MISFIT:
        if doubted and panels.looks_like_flow(doubted):
            raise Skipped(panels.DOPPLER)
        source = "its colour bar" if layout.bar else "the colormap"
        raise Rejected(f"{result.misfit:.0%} of the overlay's colours do not fit {source}.")
    if box.certainty < _LEAST_CERTAINTY:
        raise Rejected("The box's outline is neither drawn nor filled out: give the box in the profile.")

    notes = []
    if overlay.tone_undone:
        notes.append("The tone curve of a SuperSonic export was recognised and undone.")
    if box.certainty < 0.5:
        notes.append("Part of the box's outline is not drawn and was taken from the colour's extent.")
    if opacity.from_surroundings:
        notes.append("The opacity was estimated from the tissue around the box, which is less exact.")
    if len(circles) > 1:
        notes.append(f"Of {len(circles)} burnt-in circles, the one nearest the box's middle was measured.")
    middle = complex(box.rect.x + box.rect.width / 2, box.rect.y + box.rect.height / 2)
    circles.sort(key=lambda circle: abs(complex(circle.x, circle.y) - middle))
    return Decoded(
        rect=box.rect,
        position=result.position,
        box=box.inside,
        annotations=annotations,
        saturated=find_saturated(result.position, palette),
        bmode=result.bmode,
        operator_circle=circles[0] if circles else None,
        opacity=opacity.value,
        layout=layout,
        legend=layout.legend,
        notes=tuple(notes),
        circles=tuple(circles),
    )
