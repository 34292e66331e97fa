"""Text, callipers and lines that are burnt into the box."""

import numpy as np
from scipy import ndimage

from liverus.swe.decode.masks import grow, without_thin

_CLEAR_LINE = 60  # Levels. Speckle under an overlay, and fringes between two colours, stay below.


def line_strength(colour: np.ndarray, reach: int) -> np.ndarray:
    """By how many levels each pixel outshines its two neighbours, in some channel and direction.

    Neighbours that differ count against it: the fringe between blue and red is green, but no line.
    """
    strength = np.zeros(colour.shape[1:], np.int16)
    for axis in (1, 2):
        turned, target = colour.swapaxes(1, axis), strength.swapaxes(0, axis - 1)[reach:-reach]
        before, after = turned[:, : -2 * reach], turned[:, 2 * reach :]
        higher = np.maximum(before, after)
        ridge = (np.maximum(turned[:, reach:-reach], higher) - higher).max(axis=0)
        unlike = (higher - np.minimum(before, after)).max(axis=0)
        np.maximum(target, ridge.astype(np.int16) - (unlike >> 1), out=target)
    return strength


def find_marks(colour: np.ndarray, strength: np.ndarray, plain: np.ndarray, reach: int) -> np.ndarray:
    """Thin things that are whiter than the tissue in `plain` ever gets, or are clear lines of any colour."""
    whiteness = colour.min(axis=0)
    tissue = whiteness[::2, ::2][plain[::2, ::2]]
    middle, high = np.percentile(tissue, [50, 85]) if tissue.size else (0, 0)
    bare = max(middle + 4.5 * (high - middle), 110)
    # The overlay dims bright speckle, but holes do not.
    brightest = np.where(without_thin(plain, reach), bare, np.clip(middle + 3.5 * (high - middle), 110, 200))
    white = (whiteness > brightest) & (whiteness - without_thin(whiteness, reach) > _CLEAR_LINE)
    # In a hole the speckle is not dimmed, and can pass for a line; it is grey, though, and darker.
    tinted = colour.max(axis=0) - whiteness > 30
    lines = (strength > _CLEAR_LINE) & (tinted | (whiteness > brightest))
    return grow(white | _without_specks(lines, 4 * reach), 1)


def _without_specks(lines: np.ndarray, shortest: int) -> np.ndarray:
    """A coloured speck is the map's own noise."""
    if not lines.any():
        return lines
    labels, _ = ndimage.label(lines, np.ones((3, 3)))
    lengths = [max(axis.stop - axis.start for axis in place) for place in ndimage.find_objects(labels)]
    return (np.array([0, *lengths]) >= shortest).take(labels)
