"""Which way a screen was blended: plainly, or with a tone curve applied afterwards."""

import numpy as np

from liverus.swe.decode.bar import Bar
from liverus.swe.decode.opacity import Opacity, fit_opacity, nearest_setting
from liverus.swe.decode.overlay import Overlay
from liverus.swe.decode.palette import SAFE_HUE_MARGIN

_CLOSE_FIT = 0.8  # Levels of systematic misfit.
_OFF_SETTING = 0.012


def find_blending(
    shown: Overlay, bar: Bar | None, clean: np.ndarray, lossy: bool
) -> tuple[Overlay, Opacity | None]:
    """The overlay to unblend, and its opacity if that can be fitted. `clean` is as for `fit_opacity`."""
    overlay = shown.before_tone(bar.palette_before_tone) if bar and bar.toned else shown
    # Soft tissue may leave the bar's one-hue end by a few degrees only, which is still the best clue.
    for margin in (SAFE_HUE_MARGIN, 5.0 if lossy else 2.0):
        if opacity := fit_opacity(overlay, clean, overlay is shown, margin):
            break
    if overlay is shown and opacity and opacity.value < 0.9 and (not bar or opacity.misfit > _CLOSE_FIT / 2):
        before = shown.before_tone(bar.palette_before_tone if bar else shown.palette)
        toned = fit_opacity(before, clean, False, margin)
        if toned and _explains_better(toned, opacity, bar is not None):
            return before, toned
    return overlay, opacity


def _explains_better(toned: Opacity, plain: Opacity, has_bar: bool) -> bool:
    """The curve has one free number less. But a bar that does not show the curve speaks against it."""
    if abs(toned.value - nearest_setting(toned.value)) > _OFF_SETTING or toned.misfit > 2 * _CLOSE_FIT:
        return False
    if has_bar:
        return toned.misfit < 0.5 * plain.misfit - 0.15
    plainly_set = not plain.fall and abs(plain.value - nearest_setting(plain.value)) < _OFF_SETTING / 3
    return toned.misfit < (0.5 * plain.misfit - 0.15 if plainly_set else plain.misfit + 0.2)
