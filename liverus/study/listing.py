"""The rows of a run: whose each item is, and which are duplicates."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from liverus.errors import Status
from liverus.study.duplicates import Traits, skip_duplicates, subjects_sharing_data
from liverus.study.pseudonyms import Names
from liverus.study.sources import Source
from liverus.study.store import Listed, Store
from liverus.study.subjects import SubjectFrom, place

MOST_NAMED = 6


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
    listing, traits = [], {}
    for (location, source), placed in zip(sources.items(), placements, strict=True):
        stored = files[location]
        hidden = (
            names.hide("file", source.name),
            names.hide("subject", placed.subject),
            names.hide("exam", placed.exam),
        )
        for item in store.outlines(location):
            key = f"{stored.key}-{item['frame'] or 0}"
            refusal = refusals.get(item["id"])
            status, reason = (Status.FAILED, refusal) if refusal else (Status(item["status"]), item["reason"])
            listing.append(Listed(item["id"], key, *hidden, placed.date, status, reason, bool(refusal)))
            if not item["empty"] and not refusal:
                rank = key in edited, bool(placed.subject), bool(item["annotated"])
                traits[item["id"]] = Traits(
                    (stored.sha256, item["frame"]), item["fingerprint"] or key, item["likeness"], rank
                )
    studies = {
        (placed.subject, one.study_uid)
        for placed, one in zip(placements, identities, strict=True)
        if one.study_uid
    }
    people = {person for person, _ in studies}
    merged = (
        len(studies)
        if subject_from is SubjectFrom.AUTO and len(people) == 1 and people - {"", subject}
        else 0
    )
    notes = _notes(
        [names.hide("subject", label) for label in divided], merged, subjects_sharing_data(listing, traits)
    )
    return skip_duplicates(listing, traits), list(notes)


def _notes(divided: Sequence[str], merged_studies: int, sharing: Sequence[str]) -> Iterator[str]:
    if divided:
        yield (
            f"Subject labels that may cover several people, who are kept apart: {_some(divided)}. "
            "Settle it with --subject-from id, --subject-from folder or a manifest."
        )
    if merged_studies > 1:
        yield (
            f"All {merged_studies} studies carry one label and were taken as one person's. "
            "If they are not, use --subject-from folder or a manifest."
        )
    if sharing:
        yield f"Subjects that share identical data with another: {_some(sharing)}. Check whose it is."


def _some(labels: Sequence[str]) -> str:
    more = f" and {len(labels) - MOST_NAMED} more" if len(labels) > MOST_NAMED else ""
    return ", ".join(labels[:MOST_NAMED]) + more
