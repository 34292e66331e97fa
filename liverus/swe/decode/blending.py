"""Which way a screen was blended: plainly, or with a tone curve applied afterwards."""

from dataclasses import replace

import numpy as np

from liverus.swe.decode.bar import Bar
from liverus.swe.decode.opacity import Opacity, fit_opacity, nearest_setting
from liverus.swe.decode.overlay import Overlay
from liverus.swe.decode.palette import Palette
from liverus.swe.decode.tone import undo_tone

_WORST_FIT = 1.6  # Levels of systematic misfit.
_NOISE = 0.18
_OFF_SETTING = 0.01
_USUAL_SETTING = 0.5  # Of every toned screen that we have seen.
_NEARLY_OPAQUE = 0.9  # From here on, too little B-mode shows to tell a curve by.


def find_blending(shown: Overlay, bar: Bar | None, clean: np.ndarray) -> tuple[Overlay, Opacity | None]:
    """The overlay to unblend, and its opacity if that can be fitted. `clean` is as for `fit_opacity`."""
    if bar and bar.before_tone:
        before = shown.before_tone(bar.before_tone)
        return before, fit_opacity(before, clean, may_fall=False)
    opacity = fit_opacity(shown, clean, may_fall=True)
    if opacity and opacity.value < _NEARLY_OPAQUE and (bar is None or opacity.fall):
        own = bar is not None and not bar.standard
        before = shown.before_tone(Palette(undo_tone(shown.palette.colours)) if own else shown.palette)
        toned = fit_opacity(before, clean, may_fall=False)
        if toned and _explains_better(toned, opacity, bar is not None):
            return before, toned
    # The errors that JPEG leaves in a bar's own colours pass into the fit.
    spoilt = shown.lossy and bar and not bar.standard
    if spoilt and opacity and abs(opacity.value - nearest_setting(opacity.value)) < 1.5 * _OFF_SETTING:
        opacity = replace(opacity, value=nearest_setting(opacity.value))
    return shown, opacity


def _explains_better(toned: Opacity, plain: Opacity, has_bar: bool) -> bool:
    """The curve has one free number less, so a tie is its win, unless something else speaks against it."""
    if abs(toned.value - nearest_setting(toned.value)) > _OFF_SETTING or toned.misfit > _WORST_FIT:
        return False
    if toned.value >= _NEARLY_OPAQUE:
        return False
    if has_bar:
        return toned.misfit < 0.8 * plain.misfit - _NOISE / 2
    # Over dark tissue the curve looks like the next setting up, so only its usual one makes a tie suspicious.
    setting = nearest_setting(toned.value)
    if not plain.fall and (setting != _USUAL_SETTING or abs(plain.value - setting) < _OFF_SETTING):
        return toned.misfit < 0.5 * plain.misfit - _NOISE
    return toned.misfit < plain.misfit + _NOISE
