"""Deciding whose each file is. Where one label may cover several people, they are kept apart."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import PurePosixPath

from liverus.study.identity import Identity
from liverus.study.sources import Source, printable

# Without a name or birth date to vouch for it, a label with this many studies is not one person's.
MOST_STUDIES_OF_THE_ONLY_LABEL = 2
MOST_STUDIES_OF_ANY_LABEL = 5
# Nor is one with this many under any name: an anonymiser may have given everybody the same.
MOST_STUDIES_OF_A_NAME = 12


class SubjectFrom(StrEnum):
    AUTO = "auto"
    ID = "id"
    FOLDER = "folder"


@dataclass(frozen=True)
class Placement:
    subject: str
    exam: str
    date: str


File = tuple[Source, Identity]


def place(files: Sequence[File], rule: SubjectFrom, fallback: str) -> tuple[list[Placement], list[str]]:
    """The subject and exam of each file, and the labels that had to be divided."""
    subjects = [_label(file, rule, fallback) for file in files]
    members: dict[str, list[int]] = defaultdict(list)
    for index, (source, identity) in enumerate(files):
        if subjects[index] and identity.study_uid and not source.subject:
            members[subjects[index]].append(index)
    divided = []
    taken = set(subjects)
    for label, indices in members.items() if rule is SubjectFrom.AUTO else ():
        group = [files[index] for index in indices]
        apart = _what_tells_apart(group, only_label=len(members) == 1 and label != fallback)
        if apart:
            divided.append(label)
            for index, subject in zip(indices, _divide(label, group, apart, taken), strict=True):
                subjects[index] = subject
    placements = [
        Placement(subject, source.exam or identity.study_uid or _folder(source), source.date or identity.date)
        for subject, (source, identity) in zip(subjects, files, strict=True)
    ]
    return placements, divided


def _label(file: File, rule: SubjectFrom, fallback: str) -> str:
    source, identity = file
    patient_id = "" if rule is SubjectFrom.FOLDER else identity.patient_id
    return source.subject or patient_id or source.subfolder or fallback


def _folder(source: Source) -> str:
    parent = PurePosixPath(source.name).parent
    return parent.as_posix() if parent.name else printable(source.path.parent.name)


def _what_tells_apart(group: list[File], only_label: bool) -> Callable[[Identity], str] | None:
    identities = [identity for _, identity in group]
    if len({identity.person for identity in identities}) > 1:
        return lambda identity: identity.person
    dates = {identity.study_uid: identity.date for identity in identities}
    if all(identity.named for identity in identities) and len(dates) <= MOST_STUDIES_OF_A_NAME:
        return None
    # Two studies on two days are a follow-up. Two on one day, from the run's only "patient", are not.
    follow_up = len(dates) <= MOST_STUDIES_OF_THE_ONLY_LABEL and len(set(dates.values())) == len(dates)
    if len(dates) > MOST_STUDIES_OF_ANY_LABEL or (only_label and not follow_up):
        return lambda identity: identity.study_uid
    return None


def _divide(label: str, group: list[File], apart: Callable[[Identity], str], taken: set[str]) -> list[str]:
    """Name each part after its folder if it has one to itself, else "label~" and a hash that stays put."""
    folders: dict[str, set[str]] = defaultdict(set)
    parts: dict[str, set[str]] = defaultdict(set)
    for source, identity in group:
        folders[apart(identity)].add(source.subfolder)
        parts[source.subfolder].add(apart(identity))
    names = {}
    for part, own in folders.items():
        folder = min(own)
        if folder and len(own) == 1 and len(parts[folder]) == 1 and folder not in taken:
            names[part] = folder
            taken.add(folder)
        else:
            names[part] = f"{label}~{hashlib.sha256(part.encode()).hexdigest()[:8]}"
    return [names[apart(identity)] for _, identity in group]
