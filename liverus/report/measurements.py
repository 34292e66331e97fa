"""report.html of a results folder."""

from collections.abc import Iterator, Sequence

from liverus.report.page import Html, warning, write_page
from liverus.report.parts import figures, model_origin, status_counts
from liverus.report.scans import scan_sections
from liverus.report.stiffness import stiffness_sections
from liverus.study.record import Record
from liverus.study.results import Results

REPORT_FILE = "report.html"
TITLES = {"swe": "Liver stiffness", "qus": "Quantitative ultrasound"}


def write_report(results: Results) -> None:
    records = results.records()
    simulated = any(record.acquisition.simulated for record in records)
    write_page(results.folder / REPORT_FILE, TITLES[results.kind], _body(results, records), simulated)


def _body(results: Results, records: Sequence[Record]) -> Iterator[Html]:
    yield figures(*status_counts(records))
    yield from map(warning, results.facts["notes"])
    yield from (stiffness_sections if results.kind == "swe" else scan_sections)(results, records)
    yield model_origin(results.facts["settings"])
