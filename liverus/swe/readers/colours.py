"""From positions on the colour bar to stiffness."""

import hashlib
from collections.abc import Sequence

import numpy as np

from liverus.core.region import Rect
from liverus.io.screens import Screen
from liverus.swe.decode import Decoded
from liverus.swe.elastogram import Elastogram, PixelSize, rounded_kpa
from liverus.swe.measure.tissue import find_vessels
from liverus.swe.printed.ruler import Ruler
from liverus.swe.quantiles import median
from liverus.swe.readers.scales import ChosenScale

BLANK_GREY = 90
BAR_STEP = 8  # Between the entries of a palette that are kept for pictures. Jet's corners fall on them.
SAME_PIXEL_SIZE = 0.05


def to_elastogram(
    screen: Screen,
    decoded: Decoded,
    chosen: ChosenScale,
    size: PixelSize,
    ruler: Ruler | None,
    names: Sequence[Rect],
) -> Elastogram:
    """`names` are places in the box whose print is wiped from the picture and the map."""
    rect, scale, scanner = decoded.rect, chosen.scale, decoded.scanner
    notes = [*decoded.notes, *chosen.notes, *size.notes]
    if ruler and size.mm and abs(ruler.pixel_mm / (size.mm * max(size.aspect, 1)) - 1) > SAME_PIXEL_SIZE:
        notes.append(
            f"The ruler gives {ruler.pixel_mm:.3g} mm a pixel, not {size.mm:.3g}, so no depth is given."
        )
        ruler = None
    # A name may be printed in the corners around a fan, or typed over the box.
    picture = screen.rgb[rect.slices] * decoded.box.view(np.uint8).repeat(3, axis=1).reshape(*rect.shape, 3)
    pixels_hash = hashlib.sha256(repr(rect.shape).encode() + picture.tobytes()).hexdigest()[:32]
    kpa, annotations = rounded_kpa(scale.kpa(decoded.position)), decoded.annotations.copy()
    for name in names:
        at = name.slices
        picture[at], kpa[at], annotations[at] = BLANK_GREY, np.nan, decoded.box[at]
    stiff_half = (decoded.position > 0.5) != scale.reversed
    saturated = decoded.saturated & ~annotations
    tissue = decoded.box & ~annotations
    reliability = (
        None if decoded.reliability is None else np.where(tissue, decoded.reliability, np.nan).round(2)
    )
    colours = decoded.palette.colours.T[::BAR_STEP]
    sample = decoded.position[::4, ::4]
    typical = median(sample[np.isfinite(sample)]) if np.isfinite(sample).any() else 0.0
    low, high = scale.kpa(np.clip([typical - decoded.uncertainty, typical + decoded.uncertainty], 0, 1))
    return Elastogram(
        rect=rect,
        kpa=kpa,
        box=decoded.box,
        picture=picture,
        screen_size=screen.size,
        annotations=annotations,
        saturated=saturated & stiff_half,
        floored=saturated & ~stiff_half,
        vessels=np.array(False) if decoded.bmode is None else find_vessels(decoded.bmode, tissue, size.mm),
        reliability=reliability,
        least_reliability=(scanner and scanner.least_reliability) or Elastogram.least_reliability,
        pixel_mm=size.mm,
        pixel_aspect=size.aspect,
        pixel_source=size.source,
        surface_y=ruler.zero_y if ruler else None,
        frame=screen.frame,
        acquisition=screen.acquisition,
        scanner=scanner.name if scanner else "",
        advised_images=scanner.advised_images if scanner else None,
        scale=str(scale),
        scale_source=chosen.source.value,
        range_kpa=scale.range_kpa,
        colours=colours[:: -1 if scale.reversed else 1].round().astype(np.uint8).tobytes().hex(),
        opacity=float(decoded.opacity),
        uncertainty_kpa=float(abs(high - low) / 2),
        pixels_hash=pixels_hash,
        notes=tuple(notes),
    )
