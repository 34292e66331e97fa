"""Label sheets: each subject's biopsy or assay results, matched to the subjects that were measured."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from liverus.errors import LiverusError
from liverus.learning.identity import loose_id
from liverus.study.labels_cells import read_column
from liverus.study.sheets import Row, column_name, read_sheet

ALIASES = {
    **dict.fromkeys(("subject_id", "subjectid", "patient_id", "patientid"), "subject"),
    "fibrosis": "fibrosis_stage",
    **dict.fromkeys(("metavir", "metavir_stage", "fibrosis_stage_metavir"), "fibrosis_stage"),
    "lipid": "lipid_percent",
    "age": "age_years",
    "ast": "ast_u_l",
    "alt": "alt_u_l",
    "platelets": "platelets_10e9_l",
    "platelets_10_9_l": "platelets_10e9_l",
    "platelets_109_l": "platelets_10e9_l",
}
ROUNDED_ID = re.compile(r"\d[.,]\d+e\+\d+", re.IGNORECASE)


@dataclass(frozen=True)
class Labels:
    """`values` is keyed by the subjects' names as measured, and holds only the cells that were filled."""

    values: Mapping[str, Mapping[str, float]]
    unmatched_rows: tuple[Row, ...]
    loosely_matched: Mapping[str, str]
    """Measured name: its different spelling in the sheet."""


def label_column(heading: str) -> str:
    """The one name of a column, however a sheet or a user spells it."""
    return ALIASES.get(column_name(heading), column_name(heading))


def read_labels(
    path: Path, measured: Collection[str], required: Sequence[str], optional: Sequence[str] = ()
) -> Labels:
    rows = read_sheet(path, ["subject", *required], optional, ALIASES)
    columns = {column: read_column(rows, column) for column in (*required, *optional)}
    for row in rows:
        _check_subject(row, has_values=any(row.number in values for values in columns.values()))
    rows = [row for row in rows if row.cells["subject"]]
    names = _match(rows, measured)
    by_subject = defaultdict(list)
    for row in rows:
        if row.number in names:
            by_subject[names[row.number]].append(row)
    return Labels(
        values={subject: _merge(own, columns) for subject, own in by_subject.items()},
        unmatched_rows=tuple(row for row in rows if row.number not in names),
        loosely_matched={
            names[row.number]: row.cells["subject"]
            for row in rows
            if names.get(row.number, row.cells["subject"]) != row.cells["subject"]
        },
    )


def _check_subject(row: Row, has_values: bool) -> None:
    if has_values and not row.cells["subject"]:
        raise LiverusError(f"Row {row.number} of the sheet has a value but no subject.")
    if ROUNDED_ID.fullmatch(row.cells["subject"]):
        raise LiverusError(
            f"Row {row.number} of the sheet has a subject that a spreadsheet rounded to "
            f"{row.cells['subject']}: format the column as text and enter it again."
        )


def _match(rows: Sequence[Row], measured: Collection[str]) -> dict[int, str]:
    """The measured subject of each row that has one."""
    alike = defaultdict(set)
    for name in measured:
        alike[loose_id(name)].add(name)
    written = {row.cells["subject"] for row in rows}
    names = {}
    for row in rows:
        name = row.cells["subject"]
        candidates = alike[loose_id(name)]
        if len(candidates) == 1:
            names[row.number] = next(iter(candidates))
        elif name in candidates and candidates <= written:  # the sheet tells them all apart
            names[row.number] = name
        elif candidates:
            raise LiverusError(
                f"Row {row.number} of the sheet could mean {' or '.join(map(repr, sorted(candidates)))}: "
                "give each of them a row, spelled exactly so."
            )
    return names


def _merge(rows: Sequence[Row], columns: Mapping[str, Mapping[int, float]]) -> dict[str, float]:
    merged = {}
    for column, values in columns.items():
        filled = [row.number for row in rows if row.number in values]
        spellings = {row.cells["subject"] for row in rows if row.number in values}
        # "7" and "007" may be two people, of whom one has no result yet.
        if filled and (empty := [row for row in rows if row.cells["subject"] not in spellings]):
            raise LiverusError(
                f"Rows {filled[0]} and {empty[0].number} of the sheet spell one subject in two ways, and "
                f"only one has {column}: keep the one that belongs to these scans."
            )
        for other in filled:
            if values[other] != values[filled[0]]:
                raise LiverusError(
                    f"Rows {filled[0]} and {other} of the sheet give one subject two values of {column}: "
                    "keep the one that belongs to these scans."
                )
            merged[column] = values[other]
    return merged
