"""What measuring one file gives, before it is known whose file it is."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from liverus.acquisition import Acquisition
from liverus.errors import LiverusError, Status
from liverus.study.identity import Identity

ARRAYS = "arrays.npz"
LEGEND = "legend.png"
PICTURE = "picture.jpg"
CURVES_CHART = "curves.png"
MAPS_CHART = "maps.jpg"
# Attachments whose names start so are also written out as files.
EXPORTED = "file:"


@dataclass(frozen=True)
class Item:
    """One elastogram or scan.

    `fingerprint` and `likeness` reveal duplicates, of which one `annotated` by the operator is kept.
    """

    status: Status
    reason: str = ""
    frame: int | None = None
    values: dict[str, Any] = field(default_factory=dict)
    acquisition: Acquisition = field(default_factory=Acquisition)
    fingerprint: str = ""
    likeness: str = ""
    annotated: bool = False
    attachments: dict[str, bytes] = field(default_factory=dict)

    @classmethod
    def refused(cls, error: LiverusError, frame: int | None = None) -> "Item":
        return cls(error.status, str(error), frame)


@dataclass(frozen=True)
class Examined:
    """A file's items. `key` hashes its pixels or samples alone, so it outlives a re-export."""

    items: list[Item]
    sha256: str = ""
    key: str = ""
    identity: Identity = field(default_factory=Identity)


def plain_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """`values` as JSON holds them: built-in types, and None for NaN."""
    plain = {name: v.item() if isinstance(v, np.generic) else v for name, v in values.items()}
    return {name: None if isinstance(v, float) and not math.isfinite(v) else v for name, v in plain.items()}
