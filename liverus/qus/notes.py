"""What a measurement assumes, in words, and the refusal of one that no tissue could give."""

import math
from collections.abc import Iterator

from liverus.errors import Rejected
from liverus.qus.intervals import Estimate
from liverus.qus.reference import Reference
from liverus.qus.region import Wall
from liverus.qus.source import Source

WALL_ERROR_DB_CM_MHZ = 0.3
IMPOSSIBLE_DB_CM_MHZ = -0.1


def calibration_notes(source: Source, floors_agree: bool, all_clean: bool) -> Iterator[str]:
    scan, reference = source.scan, source.reference
    if reference is None:
        yield "Without a reference phantom there is no attenuation or backscatter, only envelope statistics."
        return
    if not scan.gain_known:
        floors = "agree" if floors_agree else "could not be compared"
        yield f"The files store no gain, so equal settings are assumed. The two noise floors {floors}."
    tissue, phantom = scan.geometry.sound_speed_m_s, reference.certificate.sound_speed_m_s
    if not math.isclose(tissue, phantom, rel_tol=0.005):
        yield (
            f"Sound travels at {phantom:g} m/s in the phantom and is taken to travel at {tissue:g} m/s in "
            "the tissue. The phantom's depths are corrected for that; the change in focusing is not."
        )
    if not all_clean:
        yield "Frequencies near a narrow interference line are left out of the spectral fits."


def backscatter_notes(
    reference: Reference | None, wall: Wall, estimates: dict[str, Estimate], sensitivity_db: float
) -> Iterator[str]:
    if reference is None:
        return
    if not reference.has_backscatter:
        yield "The certificate gives no backscatter, so BSC, ESD and EAC are empty."
        return
    yield wall.note
    if math.isfinite(sensitivity_db):
        yield (
            f"If the {'wall' if wall.depth_mm.any() else 'tissue above the ROI'} attenuates "
            f"{WALL_ERROR_DB_CM_MHZ:g} dB/cm/MHz more than assumed, BSC is {sensitivity_db:.1f} dB higher "
            "than reported. The intervals do not count this."
        )
        if math.isnan(estimates["esd_um"].value):
            yield "BSC rises with the fourth power of frequency or faster, so no scatterer size fits it."


def require_physical(estimates: dict[str, Estimate]) -> None:
    for name, what in (("attenuation_db_cm_mhz", "coefficient"), ("attenuation_slope_db_cm_mhz", "slope")):
        if estimates[name].high < IMPOSSIBLE_DB_CM_MHZ:
            raise Rejected(
                f"The attenuation {what} is clearly negative ({estimates[name].value:.2f} dB/cm/MHz), so the "
                "ROI is not uniform tissue or the reference does not match; choose another ROI or reference."
            )
