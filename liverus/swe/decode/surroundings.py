"""The opacity of an overlay in one hue without a twin, from how much it dims the tissue."""

import numpy as np

from liverus.errors import Rejected
from liverus.swe.decode.box import Box
from liverus.swe.decode.colour import FAINTEST_COLOUR, chroma, planes
from liverus.swe.decode.corrections import LOWEST_OPACITY
from liverus.swe.decode.masks import grow
from liverus.swe.decode.opacity import OPAQUE, Opacity, nearest_setting
from liverus.swe.decode.overlay import Overlay
from liverus.swe.decode.tone import undo_tone

_BAND = 16  # Pixels of tissue to compare, beyond the box's own margin.
_BLOCK = 8
_FEWEST_BLOCKS = 8
_WORST_ERROR = 0.025  # Relative.


def opacity_from_surroundings(rgb: np.ndarray, overlay: Overlay, clean: np.ndarray, box: Box) -> Opacity:
    """Tissue changes smoothly across the colour's edge, so the step there is the overlay's doing.

    `clean` marks the colour that lies away from holes and marks.
    """
    palette, colour = overlay.palette, planes(rgb, box.rect.grown(_BAND))
    colour = undo_tone(colour) if overlay.tone_undone else colour
    clean, inside = np.pad(clean, _BAND), np.pad(box.inside, _BAND)
    level = colour.min(axis=0)
    chromas = (chroma(colour) - overlay.tint.at(level))[clean]
    entries, amplitudes = palette.by_hue(chromas, margin=2.5)
    entry = np.bincount(entries).argmax()
    channel = palette.darkest_channels[entry]
    same_hue = clean.copy()
    same_hue[clean] = palette.darkest_channels[entries] == channel
    plain = ~grow(overlay.tint.colourfulness(colour) > FAINTEST_COLOUR, 3)
    plain &= ~(grow(inside, 4) & grow(~inside, 4)) & (level > 3)
    plane = colour[channel] - palette.colours[channel, entry]
    dimmed, bare = _blocks(plane, same_hue), _blocks(plane, plain)
    if min(len(dimmed), len(bare)) >= _FEWEST_BLOCKS:
        share, error = _step(dimmed, bare)
        # No colour can be shown more vivid than the bar's own, times the opacity.
        value = min(
            max(1 - share, float(np.percentile(np.abs(chromas), 80) / np.abs(palette.chromas).max())), 1
        )
        # A trace of another hue is too little to go by alone, but exact if the tissue bears it out.
        specks = (np.abs(chromas) / amplitudes)[~np.isnan(amplitudes)]
        if specks.size >= 20:
            low, middle, high = np.percentile(specks, [25, 50, 75]).tolist()
            if high - low < 0.01 and abs(middle - value) < min(0.03, 3 * error + 0.01):
                return Opacity(1.0 if middle > OPAQUE else middle)
        if value > LOWEST_OPACITY and error < _WORST_ERROR * value:
            if abs(value - nearest_setting(value)) < 2.5 * error + 0.005 or value > OPAQUE:
                value = nearest_setting(value)
            return Opacity(value, from_surroundings=value < 1)
    raise Rejected(
        "The overlay's opacity cannot be told, as it has a single hue and no usable B-mode twin: "
        "give the opacity in the profile."
    )


def _blocks(plane: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Rows of x, y (both from -1 to 1), mean level and weight, for blocks with enough pixels in the mask."""
    rows, columns = np.nonzero(mask)
    block = rows // _BLOCK * mask.shape[1] + columns // _BLOCK
    counts = np.bincount(block)
    enough = counts >= _BLOCK**2 / 3
    places = 2 * columns / mask.shape[1] - 1, 2 * rows / mask.shape[0] - 1
    means = [np.bincount(block, values)[enough] / counts[enough] for values in (*places, plane[mask])]
    return np.column_stack([*means, counts[enough] / _BLOCK**2])


def _step(dimmed: np.ndarray, bare: np.ndarray) -> tuple[float, float]:
    """The share of B-mode that shows under colour and its standard error, by fitting a smooth surface."""
    x, y, level, weight = np.vstack([dimmed, bare]).T
    under = np.arange(level.size) < len(dimmed)
    share = float(np.median(level[under]) / max(np.median(level[~under]), 1))
    if share < 0.04:
        return 0.0, 0.0
    design = np.column_stack([under, np.ones_like(x), x, y, x * x, x * y, y * y, y**3])
    logs, trust = np.log(level.clip(1)), weight
    for _ in range(5):
        inverse = np.linalg.pinv(design.T @ (design * trust[:, None]))
        fit = inverse @ (design.T @ (logs * trust))
        misses = (logs - design @ fit) * weight**0.5
        scatter = 1.5 * float(np.median(np.abs(misses))) + 1e-4
        trust = weight * (1 - (misses / (4 * scatter)) ** 2).clip(0) ** 2
    share = float(np.exp(fit[0]))
    # Neighbouring blocks are not quite independent.
    return share, 1.3 * share * scatter * float(inverse[0, 0]) ** 0.5
