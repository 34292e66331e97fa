"""The rows of a run: whose each item is, and which are duplicates."""

from collections.abc import Collection, Mapping, Sequence

from liverus.errors import Status
from liverus.study.pseudonyms import Names
from liverus.study.sources import Source
from liverus.study.store import Listed, Store
from liverus.study.subjects import SubjectFrom, place


def list_items(
    store: Store,
    sources: Mapping[str, Source],
    names: Names,
    subject_from: SubjectFrom,
    subject: str,
    refusals: Mapping[int, str],
    edited: Collection[str],
) -> tuple[list[Listed], list[str]]:
    """`sources` are by location, and `refusals` are reasons by item. Also returns notes for the user."""
    files = store.files()
    identities = [files[location].identity.with_ids(names.reveal, names.reveal) for location in sources]
    placements, divided = place(list(zip(sources.values(), identities, strict=True)), subject_from, subject)
    listing, marks = [], []
    for (location, source), placement in zip(sources.items(), placements, strict=True):
        stored = files[location]
        hidden = (
            names.hide("file", source.name),
            names.hide("subject", placement.subject),
            names.hide("exam", placement.exam),
        )
        for item in store.outlines(location):
            key = f"{stored.key}-{item['frame'] or 0}"
            refusal = refusals.get(item["id"])
            status, reason = (Status.FAILED, refusal) if refusal else (Status(item["status"]), item["reason"])
            listing.append(Listed(item["id"], key, *hidden, placement.date, status, reason, bool(refusal)))
            measured = not item["empty"] and not refusal
            marks.append(((stored.sha256, item["frame"]), item["fingerprint"] or key) if measured else None)
    notes = _skip_duplicates(listing, marks, edited)
    if divided:
        labels = ", ".join(names.hide("subject", label) for label in divided[:5])
        notes.append(
            f"{len(divided)} subject labels ({labels}) may each cover several people, who are kept apart. "
            "Settle it with --subject-from id, --subject-from folder or a manifest."
        )
    studies = {identity.study_uid for identity in identities} - {""}
    people = {place.subject for place, one in zip(placements, identities, strict=True) if one.study_uid}
    if len(studies) > 1 and len(people) == 1 and people - {"", subject} and subject_from is SubjectFrom.AUTO:
        notes.append(
            f"All {len(studies)} studies carry one label and were taken as one person's. "
            "If they are not, use --subject-from folder or a manifest."
        )
    return listing, notes


def _skip_duplicates(
    listing: list[Listed], marks: Sequence[tuple[tuple[str, int], str] | None], edited: Collection[str]
) -> list[str]:
    """A copy of a file is a duplicate anywhere; the same data in another file, only within one subject."""
    first: dict[object, Listed] = {}
    owners: dict[str, set[str]] = {}
    # Of two copies, the one with edits stays, then the one with a subject.
    order = sorted(range(len(listing)), key=lambda i: (listing[i].key not in edited, not listing[i].subject))
    for index in order:
        listed, mark = listing[index], marks[index]
        if mark is None:
            continue
        file, data = mark
        original = first.get(file) or first.get((listed.subject, data))
        if original:
            listing[index] = listed.skipped(f"A duplicate of {original.file}.")
        else:
            first[file] = first[listed.subject, data] = listed
        owners.setdefault(data, set()).add(listed.subject)
    shared = sorted(
        {subject for group in owners.values() if len(group - {""}) > 1 for subject in group} - {""}
    )
    if not shared:
        return []
    return [f"{len(shared)} subjects share identical data ({', '.join(shared[:6])}): check whose it is."]
