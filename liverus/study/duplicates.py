"""Counting each acquisition once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from liverus.study.store import Listed
from liverus.swe.likeness import alike

# One frame saved twice lies close to itself among an exam's files.
NEIGHBOURS_COMPARED = 30


@dataclass(frozen=True)
class Traits:
    """`file` is a hash and a frame, `data` a fingerprint. Of two duplicates the higher `rank` stays."""

    file: tuple[str, int | None]
    data: str
    likeness: str
    rank: tuple[bool, ...]


def skip_duplicates(listing: Sequence[Listed], traits: dict[int, Traits]) -> list[Listed]:
    """A copied file is a duplicate anywhere, the same data within a subject, a like picture within an exam.

    `traits` are by item, for those that were measured.
    """
    first: dict[object, Listed] = {}
    kept: dict[tuple[str, str], list[Listed]] = defaultdict(list)
    skipped = {}
    measured = (listed for listed in listing if listed.item in traits)
    for listed in sorted(measured, key=lambda listed: traits[listed.item].rank, reverse=True):
        own, exam = traits[listed.item], kept[listed.subject, listed.exam]
        like = (one for one in exam[-NEIGHBOURS_COMPARED:] if alike(traits[one.item].likeness, own.likeness))
        original = first.get(own.file) or first.get((listed.subject, own.data)) or next(like, None)
        if original:
            skipped[listed.item] = listed.skipped(f"A duplicate of {original.file}.")
            continue
        first[own.file] = first[listed.subject, own.data] = listed
        if listed.subject and own.likeness:
            exam.append(listed)
    return [skipped.get(listed.item, listed) for listed in listing]


def subjects_sharing_data(listing: Sequence[Listed], traits: dict[int, Traits]) -> list[str]:
    owners: dict[str, set[str]] = defaultdict(set)
    for listed in listing:
        if listed.subject and listed.item in traits:
            owners[traits[listed.item].data].add(listed.subject)
    return sorted({subject for group in owners.values() if len(group) > 1 for subject in group})
