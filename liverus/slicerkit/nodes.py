"""Pictures as volumes. Arrays are (row, column), and appear upright and unmirrored in an axial view."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk

RAINBOW = "vtkMRMLColorTableNodeFileColdToHotRainbow.txt"
VIRIDIS = "vtkMRMLColorTableNodeFileViridis.txt"
GREY = "vtkMRMLColorTableNodeGrey"


@dataclass(frozen=True)
class Plane:
    """Where a picture's pixels lie. `pixel_mm` is (width, height); `origin_mm` is (rightward, downward)."""

    pixel_mm: tuple[float, float] = (1.0, 1.0)
    origin_mm: tuple[float, float] = (0.0, 0.0)

    def to_ras(self, x: float, y: float) -> tuple[float, float, float]:
        return -self.origin_mm[0] - x * self.pixel_mm[0], -self.origin_mm[1] - y * self.pixel_mm[1], 0.0

    def to_pixel(self, ras: Any) -> tuple[float, float]:
        """(x, y), which is (column, row)."""
        (width, height), (right, down) = self.pixel_mm, self.origin_mm
        return (-ras[0] - right) / width, (-ras[1] - down) / height

    def from_pixel(self, x: int, y: int) -> "Plane":
        """The plane of a crop that starts there."""
        right, anterior, _ = self.to_ras(x, y)
        return Plane(self.pixel_mm, (-right, -anterior))

    def matrix(self) -> Any:
        """IJK to RAS."""
        matrix = np.diag([-self.pixel_mm[0], -self.pixel_mm[1], min(self.pixel_mm), 1.0])
        matrix[:3, 3] = self.to_ras(0, 0)
        return slicer.util.vtkMatrixFromArray(matrix)


def image_data(array: np.ndarray, image: Any = None) -> Any:
    """A copy of a (row, column) or (row, column, channel) array as one slice."""
    image = vtk.vtkImageData() if image is None else image
    rows, columns = array.shape[:2]
    image.SetDimensions(columns, rows, 1)
    image.GetPointData().SetScalars(numpy_to_vtk(array.reshape(rows * columns, -1), deep=True))
    return image


def fill_picture(volume: Any, picture: np.ndarray, plane: Plane) -> None:
    """uint8 grey into a scalar volume, or RGB into a vector volume, shown as it is."""
    display = _display_of(volume)
    display.SetWindowLevelMinMax(0, 255)
    if picture.ndim == 3:
        volume.SetVoxelVectorType(volume.VoxelVectorTypeColorRGB)
    _fill(volume, picture, plane)


def fill_map(
    volume: Any, values: np.ndarray, plane: Plane, limits: tuple[float, float], title: str, colours: str
) -> None:
    """Floats into a scalar volume, with a legend. NaN is transparent."""
    display = _display_of(volume)
    with slicer.util.NodeModify(display):
        display.SetAndObserveColorNodeID(colours)
        display.SetWindowLevelMinMax(*limits)
        display.SetInterpolate(False)
        display.SetThreshold(-1e30, 1e30)
        display.ApplyThresholdOn()
    _fill(volume, values.astype(np.float32), plane)
    legend_of(volume).SetTitleText(title)


def legend_of(volume: Any) -> Any:
    displays = (volume.GetNthDisplayNode(n) for n in range(volume.GetNumberOfDisplayNodes()))
    legend = next((one for one in displays if one and one.IsA("vtkMRMLColorLegendDisplayNode")), None)
    if legend is None:
        legend = slicer.vtkSlicerColorLogic.AddDefaultColorLegendDisplayNode(volume)
        legend.SetLabelFormat("%.3g")
        # Its text grows to fill its width, and `views.fit` can keep that strip of the view free.
        legend.SetSize(0.04, 0.35)
        legend.SetPosition(0.99, 0.5)
    return legend


def _display_of(volume: Any) -> Any:
    volume.CreateDefaultDisplayNodes()
    display = volume.GetDisplayNode()
    display.AutoWindowLevelOff()
    return display


def _fill(volume: Any, array: np.ndarray, plane: Plane) -> None:
    with slicer.util.NodeModify(volume):
        volume.SetIJKToRASMatrix(plane.matrix())
        volume.SetAndObserveImageData(image_data(array))
