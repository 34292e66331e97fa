"""A subject's measurements over time. A change is given only between measurements that compare."""

from collections.abc import Sequence

from liverus.errors import Status
from liverus.report.page import Html, number, table
from liverus.report.stiffness import kpa
from liverus.study.livers import ScanVisit, StiffnessVisit


def stiffness_history(visits: Sequence[StiffnessVisit]) -> Html:
    rows = []
    for index, visit in enumerate(visits):
        summary = visit.exam.summary
        earlier = [v for v in visits[:index] if v.exam.used]
        rows.append(
            (
                visit.date or visit.exam.exam,
                kpa(summary.median_kpa, summary.at_least),
                number(summary.iqr_over_median, 2),
                summary.images_used,
                "yes" if summary.reliable else "no",
                stiffness_change(earlier[-1], visit) if earlier and summary.images_used else "",
            )
        )
    return table(("Exam", "Median", "IQR/median", "Images", "Reliable", "Change"), rows)


def stiffness_change(before: StiffnessVisit, after: StiffnessVisit) -> str:
    old, new = before.exam.summary, after.exam.summary
    scanners = {record.acquisition for visit in (before, after) for record in visit.exam.used}
    if obstacle := _order_unknown(before.date, after.date):
        return obstacle
    if len(scanners) > 1:
        return "not given: another scanner or probe"
    if old.at_least or new.at_least:
        return "not given: a median is only a lower bound"
    change = new.median_kpa - old.median_kpa
    doubt = "" if old.reliable and new.reliable else ", but an exam is unreliable"
    return f"{change:+.1f} kPa ({change / old.median_kpa:+.0%}) since {before.date}{doubt}"


def scan_history(visits: Sequence[ScanVisit]) -> Html:
    rows = []
    for index, visit in enumerate(visits):
        record = visit.record
        values = record.values if record.status is Status.OK else {}
        earlier = [v for v in visits[:index] if v.record.status is Status.OK]
        earlier = [v for v in earlier if v.date != visit.date] or earlier
        rows.append(
            (
                visit.date or record.file,
                number(values.get("attenuation_db_cm_mhz"), 2, "dB/cm/MHz"),
                number(values.get("bsc_db"), 1, "dB"),
                number(values.get("nakagami_m"), 2),
                record.status.value if not values else scan_change(earlier[-1], visit) if earlier else "",
            )
        )
    return table(("Scan", "Attenuation", "BSC", "Nakagami m", "Change"), rows)


def scan_change(before: ScanVisit, after: ScanVisit) -> str:
    old, new = before.record.values, after.record.values
    if obstacle := _order_unknown(before.date, after.date):
        return obstacle
    if before.record.acquisition != after.record.acquisition:
        return "not given: another scanner or probe"
    if any(old[edge] != new[edge] for edge in ("band_low_mhz", "band_high_mhz")):
        return "not given: another band"
    changes = [
        f"{new[name] - old[name]:+.{places}f} {unit}"
        for name, places, unit in (("attenuation_db_cm_mhz", 2, "dB/cm/MHz"), ("bsc_db", 1, "dB"))
        if old[name] is not None and new[name] is not None
    ]
    return f"{', '.join(changes)} since {before.date}" if changes else "not given: no reference"


def _order_unknown(before: str, after: str) -> str:
    if not (before and after):
        return "not given: no dates"
    return "not given: the same day" if before == after else ""
