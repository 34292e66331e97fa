"""PNG, JPEG, WebP, BMP and TIFF pictures, as a viewer shows them."""

import io
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, ImageSequence

from liverus.core.errors import LiverusError, Skipped
from liverus.io.kinds import read_head
from liverus.io.limits import MAX_FRAMES, MAX_PIXELS, check_size

FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "TIFF")
JPEG = ("JPEG", "MPO")
NO_COLOUR = "The picture has no colour, so it is not an elastogram."

# Pillow hands pixels to numpy in blocks of this size, and copies them once more to join several.
ImageFile.MAXBLOCK = max(ImageFile.MAXBLOCK, 2**23)


def open_picture(path: Path) -> Image.Image:
    """The picture with its size checked and its pixels not yet read."""
    try:
        with Image.open(path, formats=FORMATS) as image:
            check_size(*image.size)
            image.verify()  # Loading alone ignores a PNG's checksums.
    except Image.DecompressionBombError:
        raise LiverusError(f"The image is past the limit of {MAX_PIXELS / 1e6:.1f} million pixels.") from None
    return Image.open(path, formats=FORMATS)


def picture_pages(path: Path, grey: bool) -> Iterator[tuple[np.ndarray, bool]]:
    """Each page as RGB, and whether it was compressed with loss. Only with `grey` may it lack colour."""
    with open_picture(path) as image:
        # Further pictures in a JPEG file are previews.
        jpeg = image.format in JPEG
        pages = 1 if jpeg else sum(1 for _ in islice(ImageSequence.Iterator(image), MAX_FRAMES + 1))
        for page in range(pages):
            image.seek(page)
            check_size(*image.size, pages)
            if not grey and pages == 1 and image.mode != "P" and Image.getmodebase(image.mode) == "L":
                raise Skipped(NO_COLOUR)
            yield _to_rgb(upright(image)), is_lossy(image)


def is_lossy(image: Any) -> bool:
    if image.format == "WEBP":  # pillow does not say which of the two codecs was used
        return b"VP8L" not in read_head(Path(str(image.filename)))
    return image.format in JPEG or "jpeg" in str(image.info.get("compression", ""))


def upright(image: Image.Image) -> Image.Image:
    """Loaded, and turned as a viewer shows it."""
    image.load()
    return ImageOps.exif_transpose(image) if image.getexif().get(ExifTags.Base.Orientation, 1) != 1 else image


def _to_rgb(image: Image.Image) -> np.ndarray:
    profile = (
        image.info.get("icc_profile") if Image.getmodebase(image.mode) != "L" or image.mode == "P" else None
    )
    if image.mode.startswith(("I", "F")):
        return eight_bits(np.asarray(image), 16)
    if image.has_transparency_data:
        image = image if image.mode == "RGBA" else image.convert("RGBA")
        # Screen grabbers fill an unused alpha channel with any one value, 0 included.
        if np.ptp(np.frombuffer(image.tobytes("raw", "A"), np.uint8)):
            image, over = Image.new("RGB", image.size), image
            image.paste(over, mask=over)
    if image.mode != "RGB" and (profile or image.mode != "RGBA"):
        image = image.convert("RGB")
    image = in_srgb(image, profile) if profile else image
    return np.frombuffer(image.tobytes("raw", "RGB"), np.uint8).reshape(image.height, image.width, 3)


def eight_bits(grey: np.ndarray, bits: int) -> np.ndarray:
    """As RGB. Values that fit a byte were stored wider than they are; others fill their range."""
    top = float(grey.max())
    scale = 1.0 if 1 < top <= 255 else 255 / (2 ** min(int(top).bit_length(), bits) - 1 or 1)
    if scale != 1 or grey.dtype != np.uint8:
        grey = np.clip(np.rint(grey * scale), 0, 255).astype(np.uint8)
    return np.dstack([grey] * 3)


def in_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    """A screenshot holds the colours of its display, such as Display P3, and not the scanner's."""
    transform = _to_srgb(profile)
    return transform.point(image) if transform else image


@lru_cache(maxsize=8)
def _to_srgb(profile: bytes) -> Any:
    """None for a profile that changes nothing, or is not of RGB."""
    from PIL import ImageCms

    own = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    if own.profile.xcolor_space != "RGB ":
        return None
    intent = ImageCms.Intent.RELATIVE_COLORIMETRIC
    transform = ImageCms.buildTransform(own, ImageCms.createProfile("sRGB"), "RGB", "RGB", intent)
    colours = np.moveaxis(np.indices((6, 6, 6), np.uint8) * 51, 0, -1).reshape(1, -1, 3)
    moved = np.asarray(transform.point(Image.fromarray(colours)), int) - colours
    return transform if np.abs(moved).max() > 1 else None
