"""From a scanner's screen to positions on its colour bar. Nothing here knows the scale's range."""

from liverus.swe.decode.corrections import Corrections
from liverus.swe.decode.decoded import Decoded, Layout
from liverus.swe.decode.pipeline import decode

__all__ = ["Corrections", "Decoded", "Layout", "decode"]
