"""Masks as segments. Each has a layer of its own, so that they may overlap."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer
from vtk.util.numpy_support import vtk_to_numpy

from liverus.slicerkit.nodes import image_data

LABELMAP = "Binary labelmap"


@dataclass(frozen=True)
class SegmentStyle:
    """`id` is the segment's ID, and `fill` the opacity of its inside."""

    id: str
    name: str
    colour: tuple[float, float, float]
    fill: float = 0.0


def lay_over(segmentation: Any, volume: Any) -> None:
    """Make the volume's pixels those that the Segment Editor paints."""
    segmentation.CreateDefaultDisplayNodes()
    segmentation.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    segmentation.GetDisplayNode().SetSliceIntersectionThickness(3)


def set_segment(
    segmentation: Any, style: SegmentStyle, mask: np.ndarray, corner: tuple[int, int] = (0, 0)
) -> None:
    """`mask` is (row, column) and starts at the pixel `corner`, (x, y), of the volume it was laid over."""
    labelmap = image_data((mask != 0).astype(np.uint8), _reference(segmentation))
    (x, y), (rows, columns) = corner, mask.shape
    labelmap.SetExtent(x, x + columns - 1, y, y + rows - 1, 0, 0)
    segments = segmentation.GetSegmentation()
    segment = segments.GetSegment(style.id)
    if segment is None:
        segment = slicer.vtkSegment()
        segment.SetName(style.name)
        segment.SetColor(*style.colour)
        segment.AddRepresentation(LABELMAP, labelmap)
        segments.AddSegment(segment, style.id)
        segmentation.GetDisplayNode().SetSegmentOpacity2DFill(style.id, style.fill)
    else:
        # Saving a scene merges the layers of segments that do not overlap.
        segments.SeparateSegmentLabelmap(style.id)
        segment.SetLabelValue(1)
        segment.GetRepresentation(LABELMAP).ShallowCopy(labelmap)
        segments.InvokeEvent(segments.SourceRepresentationModified)
        segments.InvokeEvent(segments.RepresentationModified)


def read_segment(segmentation: Any, segment_id: str) -> np.ndarray | None:
    """bool (row, column) over the whole volume, or None if the segment has been deleted."""
    segment = segmentation.GetSegmentation().GetSegment(segment_id)
    if segment is None:
        return None
    reference, labelmap = _reference(segmentation), segment.GetRepresentation(LABELMAP)
    columns, rows, _ = reference.GetDimensions()
    if labelmap is None or labelmap.IsEmpty() or labelmap.GetPointData().GetScalars() is None:
        return np.zeros((rows, columns), bool)
    whole = slicer.vtkOrientedImageData()
    slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage(
        labelmap, reference, whole
    )
    if whole.GetDimensions() != (columns, rows, 1):
        return np.zeros((rows, columns), bool)
    return vtk_to_numpy(whole.GetPointData().GetScalars()).reshape(rows, columns) == segment.GetLabelValue()


def _reference(segmentation: Any) -> Any:
    converter, image = slicer.vtkSegmentationConverter, slicer.vtkOrientedImageData()
    name = converter.GetReferenceImageGeometryParameterName()
    converter.DeserializeImageGeometry(
        segmentation.GetSegmentation().GetConversionParameter(name), image, False
    )
    return image
