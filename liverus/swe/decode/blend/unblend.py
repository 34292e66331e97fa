"""From the colours shown to positions on the bar."""

from dataclasses import dataclass

import numpy as np

from liverus.swe.decode.blend.overlay import NEARLY_OPAQUE, Opacity, Overlay
from liverus.swe.decode.colour import GREY, chroma, luma
from liverus.swe.decode.filters import grow, in_bands, local_mean, local_sum
from liverus.swe.decode.palette import Palette

_END = 0.012  # Of the bar: positions this near an end cannot be told from it.
_LOWEST_CEILING = 0.95  # Of the bar: the lowest place at which a real map has been seen to stop.
_EXACT = 2.5  # Levels: rounding alone.


@dataclass(frozen=True, eq=False)
class Unblended:
    """`misfit` is the share of clear colour that is not on the bar."""

    position: np.ndarray
    bmode: np.ndarray | None
    misfit: float


def unblend(overlay: Overlay, palette: Palette, usable: np.ndarray, opacity: Opacity) -> Unblended:
    """`usable` is the box less its annotations.

    Only chroma is matched to the bar, so the twin's speckle need not line up exactly. B-mode enters through
    its tint and through the opacity.
    """
    tint, lossy = overlay.tint, overlay.lossy
    twin = None if overlay.twin is None or np.isnan(overlay.twin).any() else overlay.twin
    shown, level = chroma(overlay.colour), luma(overlay.colour)
    bmode, under = twin, tint if opacity.tinted else GREY
    if bmode is None and opacity.value < NEARLY_OPAQUE:
        own = shown - (1 - opacity.value) * under.at(level)
        rough = in_bands(palette.nearest_entry, own * (1 / (opacity.value * opacity.vividness)))
        bmode = opacity.bmode_under(level, luma(palette.colours).astype(np.float32).take(rough))
    behind = level if bmode is None else bmode
    # JPEG smooths chroma, and with it the trace that speckle leaves there.
    share = opacity.over(local_mean(behind, 1) if lossy and opacity.fall else behind)
    own, share = shown - (1 - share) * under.at(behind), share * opacity.vividness
    amplitude = np.abs(shown - tint.at(level))
    faintest = 0.55 * float(np.sort(np.abs(palette.chromas))[1])
    vivid = usable & (amplitude > np.maximum(faintest * share, 8))
    position, distance = np.zeros((2, *vivid.shape), np.float32)
    position[vivid], distance[vivid] = palette.locate((own * (1 / share))[vivid])
    distance *= share
    fits = distance < 8 + 22 * opacity.value

    # A blurred edge lies where the amplitude has halved.
    strong = amplitude > 0.5 * grow(amplitude, 2)
    exact = np.zeros_like(fits) if lossy else distance < _EXACT
    coloured = vivid & (strong | exact | (distance < 5))
    blur = 2 if lossy else 1
    core = ~grow(~coloured, blur)
    misfit = float(np.count_nonzero(core & ~fits) / np.count_nonzero(core)) if core.any() else 0.0
    if twin is None and bmode is not None:
        bmode = np.where(coloured, bmode, level)

    # On the rim, colour is diluted with grey and would read as softer. It takes its neighbours' value.
    trusted = core & fits
    count = local_sum(trusted.astype(np.uint8), blur + 1)
    mend = coloured & ~core & ~exact & (count > 0)
    if lossy:  # Between two unlike colours, JPEG leaves a thin seam that is neither.
        mend |= coloured & ~fits & (2 * count > (2 * blur + 3) ** 2)
    position[mend] = local_sum(position * trusted, blur + 1)[mend] / count[mend]
    position[~(mend | (coloured & fits))] = np.nan
    return Unblended(position, None if bmode is None else (bmode + 0.5).clip(0, 255).astype(np.uint8), misfit)


def find_saturated(position: np.ndarray, palette: Palette, lossy: bool) -> np.ndarray:
    """Positions at an end of the bar, or in a pile just short of its red end, where some maps stop."""
    redness = palette.redness(position)
    high = redness[redness > 2 * _LOWEST_CEILING - 1]
    pile = high[high > _LOWEST_CEILING]
    ceiling = 1 - _END * (2 if lossy else 1)
    if pile.size >= 30 and pile.size > 2 * (high.size - pile.size):
        ceiling = float(np.clip(np.median(pile) - 1.5 * _END, _LOWEST_CEILING, ceiling))
    return (redness >= ceiling) | (redness <= _END / 3)
