"""Charts in a page."""

from collections.abc import Callable
from typing import Any

from liverus.pictures.plotting import plot
from liverus.report.page import Html, note, picture

CSS_PIXELS_PER_INCH = 96


def left_out(title: str) -> Html:
    return note(f"The chart '{title}' was left out: it needs matplotlib (the 'plots' extra).")


def chart(title: str, draw: Callable[[Any], object], size_inches: tuple[float, float] = (5.0, 3.6)) -> Html:
    """What `draw` puts on a matplotlib figure, or a note that the chart was left out."""
    encoded = plot(draw, size_inches)
    if encoded is None:
        return left_out(title)
    return picture(encoded, title, class_="chart", width=round(size_inches[0] * CSS_PIXELS_PER_INCH))
