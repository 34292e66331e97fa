"""The overlay's opacity a in: shown = a x bar colour + (1 - a) x B-mode.

Three things tell it. A hue fixes the bar colour, and so a, except in the bar's one-hue ends. A channel in
which the bar colour is dark shows (1 - a) x B-mode, to be compared with the twin. Failing both, that channel
is compared with the tissue just outside the box.
"""

from dataclasses import dataclass

import numpy as np

from liverus.errors import Rejected
from liverus.swe.decode.colour import Tint, chroma, luma
from liverus.swe.decode.corrections import LOWEST_OPACITY
from liverus.swe.decode.masks import grow, spread
from liverus.swe.decode.palette import Palette

_SAMPLES = 1500
_OPAQUE = 0.975  # Clipped JPEG noise keeps an opaque overlay from reading as 1.
_LEAST_FALL = 3e-4  # Opacity for each level of B-mode; less is noise.
_STEEPEST_FALL = 2e-3
_FEWEST = 25
_WORST_ERROR = 0.05  # Relative, of an opacity taken from the surroundings.


@dataclass(frozen=True)
class Opacity:
    """`value` over B-mode of brightness `level`. Some scanners let it `fall` for each level above that."""

    value: float
    level: float = 0.0
    fall: float = 0.0
    from_surroundings: bool = False

    def over(self, bmode: np.ndarray) -> np.ndarray:
        return (self.value - self.fall * (bmode - self.level)).clip(LOWEST_OPACITY / 2, 1)


def bmode_under(level: np.ndarray, bar_level: np.ndarray, opacity: Opacity) -> np.ndarray:
    """Solve the blend of lumas for B-mode: a quadratic, since the opacity depends on it."""
    at_black = opacity.value + opacity.fall * opacity.level
    rest = (level - at_black * bar_level).clip(0)
    share = 1 - at_black - opacity.fall * bar_level
    root = share + np.sqrt(share * share + 4 * opacity.fall * rest)
    return (2 * rest / np.maximum(root, 0.1)).clip(0, 255)


def find_opacity(
    colour: np.ndarray,
    twin: np.ndarray | None,
    clean: np.ndarray,
    box: np.ndarray,
    palette: Palette,
    tint: Tint,
) -> Opacity:
    """`clean` marks colour that lies at least two pixels from holes, marks and the edge."""
    indices = spread(clean, _SAMPLES)
    around = _neighbourhoods(colour, indices)
    shown = around.mean(axis=1)
    # Where colour changes fast, blur mixes bar colours into ones that are paler than any of them.
    change = np.abs(chroma(around[:, [0, 2]] - around[:, [8, 6]])).max(axis=0)
    calm = change <= max(np.percentile(change, 60), 8)
    shown, indices = shown[:, calm], indices[calm]
    under = None if twin is None else _neighbourhoods(twin, indices).mean(axis=1)

    opacity, bmode = Opacity(0.6), shown.min(axis=0) if under is None else luma(under)
    for _ in range(3):
        chromas = chroma(shown) - (1 - opacity.over(bmode)) * tint.at(bmode)
        entries, amplitudes = palette.by_hue(chromas)
        telling = ~np.isnan(amplitudes)
        estimates, weights, levels = np.abs(chromas) / amplitudes, amplitudes, bmode
        if under is not None:
            seen, bar, behind = _darkest_channel(palette, entries, shown, under)
            contrast = np.where((bar < 0.2 * behind + 3) & (behind > 12), behind - bar, np.nan)
            estimates = np.append(estimates, (behind - seen) / contrast)
            weights, levels = np.append(weights, contrast), np.append(levels, bmode)
            telling = np.append(telling, ~np.isnan(contrast))
        if telling.sum() < max(_FEWEST, 0.04 * indices.size):
            return _from_surroundings(colour, clean, box, palette, chromas)
        opacity = _robust_line(levels[telling], estimates[telling], weights[telling])
        if under is None:
            bmode = bmode_under(luma(shown), luma(palette.colours)[entries], Opacity(opacity.value))
            positions, _ = palette.locate(chromas / opacity.over(bmode))
            bar_level = np.interp(positions, np.linspace(0, 1, palette.chromas.size), luma(palette.colours))
            bmode = bmode_under(luma(shown), bar_level, opacity)
    return Opacity(1.0) if opacity.value > _OPAQUE else opacity


def _neighbourhoods(colour: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """(3, 9, index)."""
    offsets = (np.arange(-1, 2)[:, None] * colour.shape[2] + np.arange(-1, 2)).reshape(9, 1)
    return colour.reshape(3, -1).take(indices + offsets, axis=1, mode="clip").astype(np.float32)


def _darkest_channel(palette: Palette, entries: np.ndarray, *colours: np.ndarray) -> tuple[np.ndarray, ...]:
    """The first colour, the bar colour and any further colours, in the channel where the bar is darkest."""
    # Judged with the neighbouring entries, or noise would pick between two channels that are both dark.
    padded = np.pad(palette.colours, ((0, 0), (20, 20)), mode="edge")
    channel = (palette.colours + 0.1 * (padded[:, 40:] + padded[:, :-40])).argmin(axis=0)[entries]
    first, *others = (colour[channel, np.arange(entries.size)] for colour in colours)
    return first, palette.colours[channel, entries], *others


def _robust_line(levels: np.ndarray, estimates: np.ndarray, weights: np.ndarray) -> Opacity:
    """Opacity against brightness. An estimate's error is the picture's noise over its weight."""
    order = np.argsort(estimates)
    total = np.cumsum(weights[order] ** 2)
    value = float(estimates[order[np.searchsorted(total, total[-1] / 2)]])
    level, fall = float(np.median(levels)), 0.0
    for _ in range(4):
        misses = (estimates - value + fall * (levels - level)) * weights
        trust = weights**2 / (1 + (misses / (2 * np.median(np.abs(misses)) + 0.5)) ** 2) ** 2
        level, value = float(trust @ levels / trust.sum()), float(trust @ estimates / trust.sum())
        spread_of_levels = trust @ (levels - level) ** 2 + 4 * trust.sum()
        fall = -float(trust @ ((levels - level) * (estimates - value)) / spread_of_levels)
        fall = min(fall, _STEEPEST_FALL) if fall > _LEAST_FALL and value < 0.9 else 0.0
    return Opacity(float(np.clip(value, LOWEST_OPACITY, 1)), level, fall)


def _from_surroundings(
    colour: np.ndarray, clean: np.ndarray, box: np.ndarray, palette: Palette, chromas: np.ndarray
) -> Opacity:
    """Tissue is as bright just inside the box as just outside, taken over many stretches of the edge."""
    entry = np.bincount(palette.by_hue(chromas)[0]).argmax(keepdims=True)
    channel = int(_darkest_channel(palette, entry, np.arange(3)[:, None])[0][0])
    plane, bar = colour[channel], palette.colours[channel, entry[0]]
    outer = grow(box, 12) & ~grow(box, 3)
    inner = clean & grow(~box, 12)
    rows, columns = np.nonzero(box)
    centre, stretches = complex(columns.mean(), rows.mean()), 24
    means = []
    for band in (inner, outer):
        rows, columns = np.nonzero(band)
        stretch = ((np.angle(columns + 1j * rows - centre) / np.pi + 1) * stretches / 2).astype(
            int
        ) % stretches
        counts = np.bincount(stretch, minlength=stretches)
        sums = np.bincount(stretch, plane[band], stretches)
        means.append(np.where(counts >= 10, sums / np.maximum(counts, 1), np.nan))
    usable = ~np.isnan(means[0]) & (means[1] - bar > 8)
    estimates = (means[1] - means[0])[usable] / (means[1][usable] - bar)
    if estimates.size >= 6:
        middle = np.median(estimates)
        scatter = 1.5 * np.median(np.abs(estimates - middle))
        value = float(estimates[np.abs(estimates - middle) <= 2.5 * scatter].mean())
        if value > LOWEST_OPACITY and scatter / estimates.size**0.5 < _WORST_ERROR * value:
            return Opacity(1.0) if value > _OPAQUE - 0.015 else Opacity(value, from_surroundings=True)
    raise Rejected(
        "The overlay's opacity cannot be told, as it has a single hue and no usable B-mode twin: "
        "give the opacity in the profile."
    )
