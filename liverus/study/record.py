"""One row of the results: an elastogram, an RF scan, or a file that gave neither."""

import re
from dataclasses import dataclass, field
from typing import Any

from liverus.acquisition import Acquisition
from liverus.errors import Status


@dataclass(frozen=True)
class Record:
    """`key` names the content, so edits follow it through renames; `item` locates its arrays and pictures.

    `values` has the table's further columns, with None for no value. `values["review"]` is empty,
    "accepted" or "excluded"; an excluded record's status is `rejected`.
    """

    key: str
    file: str
    frame: int | None
    subject: str
    exam: str
    status: Status
    reason: str
    values: dict[str, Any] = field(default_factory=dict)
    acquisition: Acquisition = field(default_factory=Acquisition)
    date: str = ""
    item: int = 0

    @property
    def cause(self) -> str:
        """The reason without what is particular to one file, for counting."""
        if self.reason.startswith("A duplicate of"):
            return "A duplicate."
        return re.sub(r"^Fill-in is [\d.]+%,", "Fill-in is", self.reason)

    def row(self) -> dict[str, Any]:
        return {
            "file": self.file,
            "frame": self.frame,
            "subject": self.subject,
            "exam": self.exam,
            "date": self.date,
            "status": self.status.value,
            "reason": self.reason,
            **self.values,
            "simulated": self.acquisition.simulated,
        }
