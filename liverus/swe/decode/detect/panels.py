"""The coloured patches that lie on tissue, and which of them is the elastogram, if any is."""

from dataclasses import dataclass

import numpy as np

from liverus.core.errors import Rejected, Skipped
from liverus.core.region import Rect
from liverus.swe.decode import reasons
from liverus.swe.decode.colour import FAINTEST_COLOUR, Overview, chroma, luma
from liverus.swe.decode.detect.strips import BarStrip
from liverus.swe.decode.detect.twin import Shift
from liverus.swe.decode.filters import solid
from liverus.swe.decode.pieces import Pieces

_SMALLEST_AREA = 100  # Pixels. Less is a letter or a marker.
_MOST_PIECES = 40  # Bounds the work on a picture of noise.
_JOINING_GAP = 0.03  # Of the screen's longer side: a circle or a vessel parts the colour by less.
_SPECK = 0.05  # Of a patch's colour. Less may be a coloured label outside the box.
_RIVAL = 0.3  # A patch with this share of the largest one's colour may be a panel too.
_SAME_HUE = np.radians(12)  # Tint and JPEG turn a hue by less.
_ON_BAR = 0.8  # The share of a patch that has a bar's hues if it belongs to that bar.
_STRIPED = 0.3  # Sharp changes of colour for each cell. A map has them only at its holes.
_COLOUR_CAST = 38  # Levels of chroma, which much of the background reaches in a photograph of a screen.
_SHORTEST_OTHER_BAR = 0.035  # Of the screen's longer side.
_SPECKLED = 0.45  # The share of tissue's pixels that differ a little from their neighbours.


@dataclass(frozen=True, eq=False)
class Patch:
    """`chromas` holds a sample from each coloured cell of the overview. Lines of colour make it `striped`."""

    rect: Rect
    chromas: np.ndarray
    striped: bool = False

    def joined(self, other: "Patch") -> "Patch":
        return Patch(self.rect.union(other.rect), np.concatenate([self.chromas, other.chromas]), self.striped)

    def is_within(self, gap: int, other: "Patch") -> bool:
        return self.rect.grown(gap).intersection(other.rect).area > 0


def find_patches(overview: Overview, bars: list[Rect]) -> list[Patch]:
    """Largest first. Pieces that lie close together make one patch."""
    coloured, clear = overview.amplitude > FAINTEST_COLOUR, overview.amplitude > _COLOUR_CAST
    if np.count_nonzero(coloured) - np.count_nonzero(clear) > 0.08 * clear.size and clear.any():
        coloured = clear
    for bar in bars:
        coloured[overview.cells(bar.grown(2 * overview.stride + 2))] = False
    used = Rect.around(coloured).grown(4).clipped(coloured.shape)
    solids = Pieces(solid(coloured[used.slices], 1 if overview.stride > 1 else 2), diagonal=False)
    pieces = []
    for index in np.argsort(-solids.areas, kind="stable")[:_MOST_PIECES]:
        area, (x, y, right, bottom) = solids.areas[index], solids.bounds[index].tolist()
        if area * overview.stride**2 < _SMALLEST_AREA:
            break
        cells = solids.painted(np.arange(solids.areas.size) == index)[y:bottom, x:right]
        place = Rect(used.x + x, used.y + y, right - x, bottom - y)
        left = max(place.x - 3, 0)
        around = overview.tint.chroma_over(overview.colour[:, place.y : place.bottom, left : place.right + 3])
        chromas = around[:, place.x - left : place.right - left][cells]
        banner = place.width > 0.7 * coloured.shape[1] and area < place.width**2 / 12
        if not banner and _lies_on_tissue(overview, place, cells, chromas):
            steps = np.count_nonzero(np.abs(around[:, 1:] - around[:, :-1]) > 0.35 * np.abs(chromas).mean())
            pieces.append(Patch(overview.to_screen(place), chromas, bool(steps > _STRIPED * area)))
    gap = round(_JOINING_GAP * max(coloured.shape) * overview.stride)
    patches = []
    while pieces:
        patch = pieces.pop(0)
        while near := [
            p for p in pieces if patch.is_within(gap, p) and p.chromas.size > _SPECK * patch.chromas.size
        ]:
            patch = patch.joined(near[0])
            pieces.remove(near[0])
        patches.append(patch)
    return sorted(patches, key=lambda patch: -patch.chromas.size)


def _lies_on_tissue(overview: Overview, place: Rect, cells: np.ndarray, chromas: np.ndarray) -> bool:
    """Banners, buttons and logos have speckle on one side at most."""
    rows, columns = place.slices
    sides = [
        (slice(max(rows.start - 7, 0), max(rows.start - 1, 0)), columns),
        (slice(rows.stop + 1, rows.stop + 7), columns),
        (rows, slice(max(columns.start - 7, 0), max(columns.start - 1, 0))),
        (rows, slice(columns.stop + 1, columns.stop + 7)),
    ]
    speckled = 0
    for side in sides:
        level, grey = luma(overview.colour[:, *side]), overview.amplitude[side] < FAINTEST_COLOUR
        if min(level.shape) > 1:
            step = np.abs(level[1:, 1:] - level[:-1, :-1])
            tissue = (step > 0.5) & (step < 70) & (grey & (level > 4))[1:, 1:]
            speckled += np.count_nonzero(tissue) / tissue.size > _SPECKLED
        if speckled == 2:
            return True
    # A box may also lie on black, or fill a cropped picture. Unlike a banner it is then compact and varied.
    screen = overview.amplitude
    large = min(cells.shape) > max(0.1 * min(screen.shape), max(cells.shape) / 4) and cells.mean() > 0.4
    speckle = chromas.size > 0.5 * screen.size and luma(overview.colour[:, rows, columns])[cells].std() > 3
    return bool(large and (speckle or np.abs(chromas - chromas.mean()).mean() > 3))


def _share_on(patch: Patch, bar_chromas: np.ndarray) -> float:
    """The share of the patch whose hues occur on a bar."""
    hues = np.angle(bar_chromas[np.abs(bar_chromas) > 25])
    sample = np.angle(patch.chromas[:: patch.chromas.size // 300 + 1])
    return float(np.mean(np.cos(sample - hues[:, None]).max(axis=0, initial=0) > np.cos(_SAME_HUE)))


def could_be_flow(patch: Patch, opaque: bool) -> bool:
    """Flow is opaque, and seldom green, which a rainbow must pass between its blue and its red."""
    hues = np.degrees(np.angle(patch.chromas))
    green, warm = np.mean((hues > 75) & (hues < 165)), np.mean((hues > -30) & (hues <= 75))
    both = min(warm, np.mean(hues < -100))
    return bool(((opaque or warm > 0.98) and green < 0.02) or (both > 0.15 and green < 0.25 * both))


def could_be_reliability(chromas: np.ndarray) -> bool:
    """Reliability runs from red through yellow to green, and has no blue or cyan."""
    hues = np.degrees(np.angle(chromas))
    return bool(np.mean((hues > -25) & (hues < 135)) > 0.985 and np.mean(hues > 70) > 0.02)


def other_bars(strips: list[BarStrip], bar: Rect | None, screen_size: int) -> list[BarStrip]:
    """The bars of flow or reliability. A far shorter strip is a streak of the map, and a longer a banner."""
    length = max(bar.shape) if bar else 0
    least, most = (length / 2, 2 * length) if bar else (_SHORTEST_OTHER_BAR * screen_size, screen_size)
    others = [s for s in strips if not s.shows_stiffness and least < max(s.rect.shape) <= most]
    others = [s for s in others if not (bar and s.rect.intersection(bar).area)]
    # Each of those has a red or yellow part.
    return others if any(strip.colours[0].max() > 128 for strip in others) else []


def choose_patch(patches: list[Patch], bar: Rect | None, others: list[BarStrip]) -> Patch:
    """The largest patch, unless it is a propagation map, or a reliability map with one of `others`."""
    if any(not p.striped and p.chromas.size >= _RIVAL * patches[0].chromas.size for p in patches):
        patches = [patch for patch in patches if not patch.striped]
    rivals = [patch for patch in patches if patch.chromas.size >= _RIVAL * patches[0].chromas.size]
    if not others:
        return next((patch for patch in rivals if not could_be_reliability(patch.chromas)), patches[0])
    foreign = [patch for patch in patches if _fits_any(patch, others)]
    if bar is None:
        if all(patch in foreign for patch in rivals):
            if could_be_reliability(patches[0].chromas):
                raise Rejected(reasons.MAYBE_RELIABILITY)
            raise Skipped(reasons.DOPPLER)
        return next(patch for patch in rivals if patch not in foreign)
    own = [patch for patch in patches if patch not in foreign]
    if own and own[0].chromas.size >= _SPECK * patches[0].chromas.size:
        return own[0]
    # The colours suit both bars, so go by place: panels lie in the same order as their bars.
    towards = _centre(bar) - _centre(others[0].rect)
    sizeable = [patch for patch in patches if patch.chromas.size >= _SPECK * patches[0].chromas.size]
    places = [(_centre(patch.rect) / (towards or 1)).real for patch in sizeable]
    return next(patch for patch, place in zip(sizeable, places, strict=True) if place > max(places) - 0.3)


def nearest_bar(rainbows: list[BarStrip], patch: Patch) -> Rect:
    """A propagation map has a bar of the same colours."""
    alike = [strip.rect for strip in rainbows if max(strip.rect.shape) > 0.85 * max(rainbows[0].rect.shape)]
    return min(alike, key=lambda rect: abs(_centre(rect) - _centre(patch.rect)))


def check_panel(patch: Patch, twin: Shift | None, bar: Rect | None, others: list[BarStrip]) -> None:
    """Refuse a patch in the colours of another bar unless its place shows that it is the elastogram."""
    if bar is None or twin is None or not _fits_any(patch, others):
        return
    towards, shift = _centre(bar) - _centre(others[0].rect), complex(*twin)
    if (towards * shift.conjugate()).real > 0.3 * abs(shift) ** 2:
        raise Rejected(reasons.ONLY_RELIABILITY)


def has_rival(patch: Patch, patches: list[Patch], box: Rect) -> bool:
    """Whether a map of like size lies outside the box."""
    return any(
        other.chromas.size >= _RIVAL * patch.chromas.size
        and not other.striped
        and not other.rect.intersection(box).area
        for other in patches
    )


def _fits_any(patch: Patch, strips: list[BarStrip]) -> bool:
    return bool(strips) and _share_on(patch, chroma(np.hstack([strip.colours for strip in strips]))) > _ON_BAR


def _centre(rect: Rect) -> complex:
    return complex(rect.x + rect.width / 2, rect.y + rect.height / 2)
