"""Pictures for reports: a box with its regions, and what was found on a refused screen.

Neither shows a name.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from liverus.core.region import Rect
from liverus.io.drawing import Colour, edge_of, jpeg
from liverus.swe.decode.filters import median_3x3
from liverus.swe.measure import ImageMeasurement
from liverus.swe.printed.words import find_words
from liverus.swe.shapes import Circle

WIDTH, TALLEST, BAR_HEIGHT = 256, 256, 22
QUALITY = 50
LEAST_ENLARGEMENT = 1.25  # Less only blurs.
REFUSED_WIDTH = 360
BLURRED_WIDTH = 36  # Pixels across a whole screen, at which no print can be read.
# No colour bar has magenta, and the operator's own circle is usually white.
ROI_COLOUR: Colour = (255, 60, 255)
WINDOW_COLOUR: Colour = (255, 255, 255)
FOUND_BOX_COLOUR: Colour = ROI_COLOUR
FOUND_BAR_COLOUR: Colour = (255, 255, 255)


def box_picture(measurement: ImageMeasurement) -> bytes:
    """A JPEG of the box alone, over its colour bar."""
    image = measurement.elastogram
    rect = image.rect
    zoom = min(WIDTH / rect.width, TALLEST / (rect.height * image.pixel_aspect))
    zoom = 1 if 1 < zoom < LEAST_ENLARGEMENT else zoom
    size = max(round(rect.width * zoom), 1), max(round(rect.height * image.pixel_aspect * zoom), 1)
    across, down = size[0] / rect.width, size[1] / rect.height
    shown = Image.fromarray(image.picture).resize(size, Image.Resampling.BILINEAR)
    draw = ImageDraw.Draw(shown)

    def corners(x: float, y: float, width: float, height: float) -> tuple[float, ...]:
        x, y = x - rect.x, y - rect.y
        return x * across, y * down, (x + width) * across, (y + height) * down

    if circle := measurement.roi_circle:
        draw.ellipse(corners(*_square(circle)), outline=ROI_COLOUR, width=2)
    else:
        mask = np.asarray(Image.fromarray(measurement.roi_mask).resize(size, Image.Resampling.NEAREST))
        shown.paste(ROI_COLOUR, mask=Image.fromarray(edge_of(mask, 2)))
    if measurement.window:
        draw.rectangle(corners(*vars(measurement.window).values()), outline=WINDOW_COLOUR, width=2)
    whole = Image.new("RGB", (WIDTH, size[1] + BAR_HEIGHT))
    whole.paste(shown, ((WIDTH - size[0]) // 2, 0))
    if image.colours and image.range_kpa:
        whole.paste(_bar(image.colours, image.scale.partition(",")[0], image.range_kpa), (0, size[1]))
    return jpeg(whole, QUALITY)


def _square(circle: Circle) -> tuple[float, float, float, float]:
    radius = circle.radius
    return circle.x + 0.5 - radius, circle.y + 0.5 - radius, 2 * radius, 2 * radius


@lru_cache(maxsize=8)
def _bar(colours: str, scale: str, range_kpa: tuple[float, float]) -> Image.Image:
    """Labelled in the scanner's own unit."""
    low, high = scale.split(":") if ":" in scale else (f"{range_kpa[0]:g}", f"{range_kpa[1]:g}kPa")
    stops = bytes.fromhex(colours)
    bar = Image.new("RGB", (WIDTH, BAR_HEIGHT))
    strip = Image.frombytes("RGB", (len(stops) // 3, 1), stops).resize(
        (WIDTH - 96, 10), Image.Resampling.BILINEAR
    )
    bar.paste(strip, (32, 7))
    draw, font = ImageDraw.Draw(bar), ImageFont.load_default(13)
    draw.text((28, 12), low, "white", font, "rm")
    draw.text((WIDTH - 60, 12), high.replace("kPa", " kPa").replace("m/s", " m/s"), "white", font, "lm")
    return bar


def refusal_picture(rgb: np.ndarray, found: Mapping[str, Any]) -> bytes:
    """The screen blurred past reading, but for the box and the bars, which are outlined."""
    screen = Image.fromarray(rgb)
    zoom = REFUSED_WIDTH / max(screen.size)
    size = max(round(screen.width * zoom), 1), max(round(screen.height * zoom), 1)
    shown = screen.reduce(max(max(screen.size) // BLURRED_WIDTH, 1)).resize(size, Image.Resampling.BILINEAR)
    bars = [Rect(*bar) for bar in (*filter(None, [found.get("bar")]), *found.get("other_bars", ()))]
    boxes = [Rect(*found["box"])] if "box" in found else []

    def corners(x: float, y: float, width: float, height: float) -> tuple[int, int, int, int]:
        return round(x * zoom), round(y * zoom), round((x + width) * zoom), round((y + height) * zoom)

    if boxes or bars:
        for word in find_words(rgb):
            screen.paste((90, 90, 90), (word.rect.x, word.rect.y, word.rect.right, word.rect.bottom))
        sharp = screen.resize(size, Image.Resampling.BOX)
        for rect in (*boxes, *bars):
            place = corners(*vars(rect).values())
            # The median takes out the thin strokes of any print that was not found.
            part = sharp.crop(place)
            if rect in boxes and min(part.size):
                part = Image.fromarray(median_3x3(np.asarray(part)))
            shown.paste(part, place)
    draw = ImageDraw.Draw(shown)
    for bar in bars:
        draw.rectangle(corners(*vars(bar.grown(round(2 / zoom))).values()), outline=FOUND_BAR_COLOUR)
    if "outline" in found:
        draw.polygon([(x * zoom, y * zoom) for x, y in found["outline"]], outline=FOUND_BOX_COLOUR)
    elif boxes:
        draw.rectangle(corners(*found["box"]), outline=FOUND_BOX_COLOUR)
    for circle in found.get("circles", ()):
        draw.ellipse(corners(*_square(Circle(*circle))), outline=FOUND_BAR_COLOUR)
    return jpeg(shown, QUALITY)
