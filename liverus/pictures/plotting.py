"""Charts through matplotlib, without pyplot's global state or a display."""

import io
from collections.abc import Callable
from typing import Any

from liverus import extras

DOTS_PER_INCH = 130


def plot(draw: Callable[[Any], object], size_inches: tuple[float, float], kind: str = "png") -> bytes | None:
    """The picture of what `draw` puts on a matplotlib figure, or None without the `plots` extra."""
    if not extras.available("matplotlib"):
        return None
    style = {"font.size": 9, "axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False}
    with extras.require("matplotlib", "A chart").rc_context(style):
        figure = extras.require("matplotlib.figure", "A chart").Figure(size_inches, layout="constrained")
        draw(figure)
        encoded = io.BytesIO()
        figure.savefig(encoded, format=kind, dpi=DOTS_PER_INCH)
    return encoded.getvalue()
