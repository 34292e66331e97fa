"""Each subject's stiffness exams and RF scans, gathered from several results folders."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from liverus.errors import Status, UsageError
from liverus.study.exams import Exam, exams_of
from liverus.study.record import Record
from liverus.study.results import Results


@dataclass(frozen=True)
class StiffnessVisit:
    results: Results
    exam: Exam

    @property
    def date(self) -> str:
        return self.exam.date


@dataclass(frozen=True)
class ScanVisit:
    results: Results
    record: Record

    @property
    def date(self) -> str:
        return self.record.date


@dataclass
class Liver:
    """Visits are in order of date, those without one first."""

    subject: str
    stiffness: list[StiffnessVisit] = field(default_factory=list)
    scans: list[ScanVisit] = field(default_factory=list)

    @property
    def records(self) -> list[Record]:
        return [r for visit in self.stiffness for r in visit.exam.records] + [v.record for v in self.scans]


def livers_of(runs: Sequence[tuple[Results, Sequence[Record]]]) -> list[Liver]:
    """Subjects are joined by their exact ID."""
    if len({results.facts["key_id"] for results, _ in runs}) > 1:
        raise UsageError("These results do not share one pseudonym key, so their subjects cannot be joined.")
    stiffness: dict[str, list[StiffnessVisit]] = defaultdict(list)
    scans: dict[str, list[ScanVisit]] = defaultdict(list)
    seen: dict[tuple[str, str], Results] = {}
    for results, records in runs:
        measured = [record for record in records if record.subject and record.values]
        for record in measured:
            earlier = seen.setdefault((record.subject, record.key), results)
            if earlier is not results:
                raise UsageError(
                    f"{earlier.folder.name} and {results.folder.name} both measured {record.file}: "
                    "give only one."
                )
        if results.kind == "swe":
            for exam in exams_of(records):
                stiffness[exam.subject].append(StiffnessVisit(results, exam))
        else:
            for record in (r for r in records if r.subject and r.status is not Status.SKIPPED):
                scans[record.subject].append(ScanVisit(results, record))
    return [
        Liver(
            subject,
            sorted(stiffness[subject], key=lambda v: v.date),
            sorted(scans[subject], key=lambda v: v.date),
        )
        for subject in sorted({*stiffness, *scans})
    ]
