"""Which way a screen was blended: plainly, or with a tone curve applied afterwards."""

import numpy as np

from liverus.swe.decode.bar import Bar
from liverus.swe.decode.opacity import Opacity, fit_opacity, nearest_setting
from liverus.swe.decode.overlay import Overlay

_WORST_FIT = 1.6  # Levels of systematic misfit.
_NOISE = 0.18
_OFF_SETTING = 0.01


def find_blending(shown: Overlay, bar: Bar | None, clean: np.ndarray) -> tuple[Overlay, Opacity | None]:
    """The overlay to unblend, and its opacity if that can be fitted. `clean` is as for `fit_opacity`."""
    overlay = shown.before_tone(bar.palette_before_tone) if bar and bar.toned else shown
    opacity = fit_opacity(overlay, clean, may_fall=overlay is shown)
    # A standard colormap on the bar, untouched by the curve, speaks against it.
    plain_bar = bar is not None and bar.palette is bar.palette_before_tone
    if overlay is shown and opacity and opacity.value < 0.9 and opacity.misfit >= plain_bar * _NOISE:
        before = shown.before_tone(bar.palette_before_tone if bar else shown.palette)
        toned = fit_opacity(before, clean, may_fall=False)
        if toned and _explains_better(toned, opacity, plain_bar):
            return before, toned
    return overlay, opacity


def _explains_better(toned: Opacity, plain: Opacity, plain_bar: bool) -> bool:
    """The curve has one free number less, so a tie is its win, unless something else speaks against it."""
    if abs(toned.value - nearest_setting(toned.value)) > _OFF_SETTING or toned.misfit > _WORST_FIT:
        return False
    if plain_bar:
        return toned.misfit < (plain.misfit if plain.fall else 0.6 * plain.misfit) - _NOISE / 2
    if not plain.fall and abs(plain.value - nearest_setting(toned.value)) < _OFF_SETTING:
        return toned.misfit < 0.5 * plain.misfit - _NOISE
    return toned.misfit < plain.misfit + _NOISE
