"""Why a place is left out."""

from enum import IntEnum


class Exclusion(IntEnum):
    KEPT = 0
    VESSEL = 1
    VESSEL_WALL = 2
    BRIGHT_TARGET = 3
    SHADOW = 4
    ENHANCEMENT = 5
    REVERBERATION = 6
    RING_DOWN = 7
    CLIPPED = 8
    NOISE = 9

    @property
    def label(self) -> str:
        """For legends."""
        return LABELS[self]


LABELS = {
    Exclusion.KEPT: "kept",
    Exclusion.VESSEL: "vessel or dark area",
    Exclusion.VESSEL_WALL: "vessel wall",
    Exclusion.BRIGHT_TARGET: "bright target",
    Exclusion.SHADOW: "shadow or dim lines",
    Exclusion.ENHANCEMENT: "enhancement",
    Exclusion.REVERBERATION: "reverberation",
    Exclusion.RING_DOWN: "ring-down",
    Exclusion.CLIPPED: "clipped",
    Exclusion.NOISE: "noise",
}
