"""The shown image in the scene: screen, stiffness map, regions and the circle's handles."""

from collections.abc import Callable
from typing import Any

import numpy as np
import slicer

from liverus.core.region import Rect
from liverus.io.screens import Screen
from liverus.slicerkit.nodes import (
    RAINBOW,
    Plane,
    SegmentStyle,
    fill_map,
    fill_picture,
    lay_over,
    read_segment,
    set_segment,
)
from liverus.slicerkit.state import Observers, State
from liverus.study.results.record import Record
from liverus.swe.elastogram import Elastogram
from liverus.swe.measure import ImageMeasurement
from liverus.swe.measure.window import SIDE
from liverus.swe.quantities import MEAN
from liverus.swe.readers.maps import SHOWN_UP_TO_KPA
from liverus.swe.shapes import Circle
from SWEAssistLib.handles import COLOUR, Handles

Region = Circle | np.ndarray
"""A circle, or a mask of the whole screen."""

BOX = SegmentStyle("box", "Elastogram box", (0.7, 0.7, 0.7))
WINDOW = SegmentStyle("window", "16 x 16 window", (1.0, 1.0, 1.0))
OPERATOR = SegmentStyle("operator", "Operator's circle", (1.0, 0.6, 0.2))
ROI = SegmentStyle("roi", "Measurement ROI", COLOUR, fill=0.08)
NOTHING = np.zeros((1, 1), bool)
MEASURED_ROLES = ("Stiffness", "Regions", "Outlines", "Handles")


class Canvas:
    """`on_region(region, done)` hears of the user's drawing; `done` is false while a handle is held.

    The ROI has `regions` to itself, so that no brush can reach it from another segment.
    Node names are fixed, so that nothing of a patient's reaches them.
    """

    def __init__(self, state: State, on_region: Callable[[Region, bool], object]) -> None:
        self._state, self._on_region = state, on_region
        self._observers = Observers()
        self.handles = Handles(state, self._observers, on_region)
        self.plane = Plane()
        self.whole_screen = False
        self._elastogram: Elastogram | None = None
        self._mask = np.zeros((0, 0), bool)

    @property
    def screen(self) -> Any:
        return self._state.find("Screen")

    @property
    def stiffness(self) -> Any:
        return self._state.find("Stiffness")

    @property
    def regions(self) -> Any:
        return self._state.find("Regions")

    @property
    def outlines(self) -> Any:
        return self._state.find("Outlines")

    @property
    def is_complete(self) -> bool:
        """False once the user has deleted one of the nodes."""
        return all(map(self._state.find, ("Screen", *(MEASURED_ROLES if self._elastogram else ()))))

    def release(self) -> None:
        self._observers.clear()
        self.handles.held = False
        self._elastogram = None

    def clear(self) -> None:
        self.release()
        self._state.remove("Screen", *MEASURED_ROLES)

    def show(self, record: Record, elastogram: Elastogram | None, screen: Screen | None) -> None:
        """Without `screen`, the one saved with the scene is kept, or else the stored crop is shown."""
        self.release()
        if not (elastogram or screen):
            return self.clear()
        self._elastogram = elastogram
        self.plane = _plane(elastogram, screen)
        volume = self._state.node("Screen", "vtkMRMLVectorVolumeNode", "SWE screen")
        saved = volume.GetAttribute("SWEAssist.WholeScreenOf") == record.key and volume.GetImageData()
        self.whole_screen = bool(screen or saved)
        if screen or not saved:
            fill_picture(volume, screen.rgb if screen else _on_black(elastogram), self.plane)
            volume.SetAttribute("SWEAssist.WholeScreenOf", record.key if screen else None)
        if elastogram is None:
            return self._state.remove(*MEASURED_ROLES)
        rect, kpa = elastogram.rect, np.where(elastogram.valid, elastogram.kpa, np.nan)
        stiffness = self._state.node("Stiffness", "vtkMRMLScalarVolumeNode", "SWE stiffness (kPa)")
        limits = elastogram.range_kpa or (0.0, SHOWN_UP_TO_KPA)
        fill_map(stiffness, kpa, self.plane.from_pixel(rect.x, rect.y), limits, MEAN.unit, RAINBOW)
        regions = self._state.node("Regions", "vtkMRMLSegmentationNode", "SWE ROI")
        lay_over(regions, volume)
        for style in (BOX, WINDOW):  # where a scene of format 1 has them
            if regions.GetSegmentation().GetSegment(style.id):
                regions.RemoveSegment(style.id)
        self._observers.add(regions, slicer.vtkSegmentation.SourceRepresentationModified, self._painted)
        self.handles.attach(self.plane)

    def show_live(self, rgb: np.ndarray, measured: ImageMeasurement | None) -> None:
        """A frame of a stream, in the scanner's own colours. Nothing on it can be edited."""
        volume = self._state.node("Screen", "vtkMRMLVectorVolumeNode", "SWE screen")
        self.whole_screen = True
        fill_picture(volume, rgb, Plane())
        if (elastogram := measured.elastogram if measured else None) is not self._elastogram:
            self._elastogram, corner = (
                elastogram,
                (elastogram.rect.x, elastogram.rect.y) if elastogram else (0, 0),
            )
            self._outline({ROI: (measured.roi_mask if measured else NOTHING, corner)})

    def draw(self, region: Region, record: Record | None = None) -> None:
        """With the `record` that was measured in `region`, the outlines are drawn too."""
        elastogram, regions = self._elastogram, self.regions
        if elastogram is None or regions is None:
            return
        screen = Rect(0, 0, *elastogram.screen_size)
        self._mask = _mask_of(region, screen)
        with self._observers.muted(), slicer.util.NodeModify(regions):
            around = Rect.around(self._mask).grown(1).clipped(screen.shape)
            set_segment(regions, ROI, self._mask[around.slices], (around.x, around.y))
        if record:
            x, y = (record.values[name] for name in ("window_x", "window_y"))
            corner, circle = (elastogram.rect.x, elastogram.rect.y), elastogram.operator_circle
            self._outline(
                {
                    BOX: (elastogram.box, corner),
                    WINDOW: (np.full((SIDE, SIDE), x is not None), (x or 0, y or 0)),
                    OPERATOR: (circle.mask(elastogram.rect) if circle else NOTHING, corner),
                }
            )
        self.handles.place(
            region if isinstance(region, Circle) else _circle_like(self._mask, elastogram.rect)
        )

    def _outline(self, masks: dict[SegmentStyle, tuple[np.ndarray, tuple[int, int]]]) -> None:
        outlines = self._state.node("Outlines", "vtkMRMLSegmentationNode", "SWE outlines")
        with slicer.util.NodeModify(outlines):
            lay_over(outlines, self.screen)
            for style, (mask, corner) in masks.items():
                set_segment(outlines, style, mask, corner)

    def _painted(self) -> None:
        mask = read_segment(self.regions, ROI.id)
        if mask is not None and not np.array_equal(mask, self._mask):
            self._mask = mask
            self._on_region(mask, True)


def _plane(elastogram: Elastogram | None, screen: Screen | None) -> Plane:
    """One millimetre a pixel where the size is unknown, as elsewhere in Slicer."""
    if elastogram is None:
        return Plane((screen.pixel_mm,) * 2) if screen and screen.pixel_mm else Plane()
    shorter, aspect = elastogram.pixel_mm or 1.0, elastogram.pixel_aspect
    return Plane((shorter, shorter * aspect) if aspect >= 1 else (shorter / aspect, shorter))


def _on_black(elastogram: Any) -> np.ndarray:
    rgb = np.zeros((*elastogram.screen_size[::-1], 3), np.uint8)
    rgb[elastogram.rect.slices] = elastogram.picture
    return rgb


def _mask_of(region: Region, screen: Rect) -> np.ndarray:
    return region.mask(screen) if isinstance(region, Circle) else region


def _circle_like(mask: np.ndarray, box: Rect) -> Circle:
    """Where the handles wait while the region is no circle."""
    rows, columns = np.nonzero(mask)
    if not rows.size:
        return Circle(box.x + box.width / 2, box.y + box.height / 2, max(min(box.shape) / 6, 1))
    return Circle(columns.mean(), rows.mean(), (rows.size / np.pi) ** 0.5)
