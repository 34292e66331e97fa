"""The box's pixels, with all that is needed to read them."""

from dataclasses import dataclass

import numpy as np

from liverus.swe.decode.colour import Tint
from liverus.swe.decode.palette import Palette
from liverus.swe.decode.tone import undo_tone, undo_tone_of_tint


@dataclass(frozen=True, eq=False)
class Overlay:
    """`colour` and `twin` are planes over the same pixels."""

    colour: np.ndarray
    twin: np.ndarray | None
    palette: Palette
    tint: Tint
    lossy: bool
    tone_undone: bool = False

    def before_tone(self, palette: Palette) -> "Overlay":
        twin = None if self.twin is None else undo_tone(self.twin)
        return Overlay(
            undo_tone(self.colour), twin, palette, undo_tone_of_tint(self.tint), self.lossy, tone_undone=True
        )
