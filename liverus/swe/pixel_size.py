"""One pixel size from what the file and the user say."""

import math


def pixel_size(
    file_mm: tuple[float, float] | None, given_mm: float | None
) -> tuple[float | None, float, tuple[str, ...]]:
    """A pixel's shorter side in mm, its height over its width, and what the user should know about them."""
    if given_mm:
        if file_mm and not math.isclose(min(file_mm), given_mm, rel_tol=0.02):
            return given_mm, 1.0, (f"The given pixel size replaces the file's {min(file_mm):.3g} mm.",)
        return given_mm, 1.0, ()
    if not file_mm:
        return None, 1.0, ()
    width, height = file_mm
    if math.isclose(width, height, rel_tol=0.01):
        return min(file_mm), height / width, ()
    note = f"Pixels are {width:.3g} x {height:.3g} mm, so a circle's diameter is that of its shorter axis."
    return min(file_mm), height / width, (note,)
