"""Stiffness from Python: read one elastogram, then measure it. Nothing is written."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from liverus.core.errors import LiverusError, Rejected, UsageError
from liverus.io.limits import check_size
from liverus.io.screens import Screen
from liverus.swe.decode.scanners import load_scanner
from liverus.swe.elastogram import Elastogram
from liverus.swe.measure import ImageMeasurement, measure
from liverus.swe.profile import Profile
from liverus.swe.readers import load, load_screen
from liverus.swe.scale import LinearIn, Scale, Unit
from liverus.swe.settings import SweSettings
from liverus.swe.shapes import Circle


def read_elastogram(
    source: str | PathLike[str] | np.ndarray,
    scale: str | Scale | None = None,
    *,
    linear_in: str | None = None,
    colormap: str | None = None,
    pixel_mm: float | None = None,
    map_unit: str | None = None,
    profile: str | PathLike[str] | None = None,
    frame: int | None = None,
    scanner: str | PathLike[str] | None = None,
    read_print: bool = True,
) -> Elastogram:
    """Decode a scanner's screen, from a file or a uint8 array (row, column, RGB), or read a ready-made map.

    The options are those of `liverus swe measure`, so without `scale` it is read from the screen. `frame`
    chooses among the elastograms of a cine, by the numbers in that command's table; the default is the first.
    A refusal raises `LiverusError`. If the screen only prints a result, that is among its reason's facts.
    """
    settings = SweSettings(
        scale=Scale.parse(scale, linear_in) if isinstance(scale, str) else scale,
        colormap=colormap,
        pixel_mm=pixel_mm,
        map_unit=Unit.parse(map_unit) if map_unit else None,
        scanner=load_scanner(scanner) if scanner else None,
        linear_in=LinearIn.parse(linear_in) if linear_in else None,
        read_print=read_print,
    )
    known = Profile.load(Path(profile)) if profile else Profile()
    if isinstance(source, str | PathLike):
        found = load(Path(source), settings, known)
    else:
        found = iter([load_screen(screen_of(np.asarray(source)), settings, known)])
    for loaded in found:
        if frame in (None, loaded.frame):
            if loaded.error:
                printed = loaded.printed.values() if loaded.printed else {}
                reason = loaded.error.reason
                raise type(loaded.error)(replace(reason, facts=reason.facts | printed))
            assert loaded.elastogram
            return loaded.elastogram
    raise LiverusError(f"No new elastogram starts at frame {frame}.")


def measure_stiffness(
    image: Elastogram,
    roi: Circle | np.ndarray | None = None,
    *,
    roi_diameter_mm: float = SweSettings.roi_diameter_mm,
    min_fill_in: float = SweSettings.min_fill_in,
) -> ImageMeasurement:
    """Measure in the automatic ROI, a circle in screen pixels, or a mask of the screen or of `image.kpa`.

    An image that the command would reject raises `LiverusError`, so that its number is not used unseen.
    """
    settings = SweSettings(min_fill_in=min_fill_in, roi_diameter_mm=roi_diameter_mm)
    measured = measure(image, settings, roi if roi is None or isinstance(roi, Circle) else np.asarray(roi))
    if measured.refusal:
        raise Rejected(measured.refusal)
    return measured


def screen_of(pixels: np.ndarray) -> Screen:
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] not in (3, 4):
        raise UsageError(
            f"A screen is a uint8 array of (row, column, RGB), not {pixels.dtype} of shape {pixels.shape}."
        )
    check_size(pixels.shape[1], pixels.shape[0])
    return Screen(pixels[..., :3])
