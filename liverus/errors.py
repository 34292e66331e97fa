"""Refusals. Each message is one plain sentence that names the cause and, if there is one, the way out."""

from enum import StrEnum


class Status(StrEnum):
    OK = "ok"
    REJECTED = "rejected"
    SKIPPED = "skipped"
    FAILED = "failed"


class LiverusError(Exception):
    """The input is unreadable, or something needed is missing."""

    status = Status.FAILED


class Rejected(LiverusError):
    """The right kind of data, but too poor to measure."""

    status = Status.REJECTED


class Skipped(LiverusError):
    """Not the kind of data that this job measures."""

    status = Status.SKIPPED


class UsageError(LiverusError):
    """A setting is wrong whatever the input."""
