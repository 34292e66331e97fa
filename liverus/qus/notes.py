"""The assumptions behind a measurement, in words."""

import math
from collections.abc import Iterator

from liverus.qus.intervals import Estimate
from liverus.qus.region import Wall
from liverus.qus.source import Source

WALL_ERROR_DB_CM_MHZ = 0.3


def assumptions(
    source: Source, wall: Wall, estimates: dict[str, Estimate], sensitivity_db: float, all_clean: bool
) -> Iterator[str]:
    scan, reference = source.scan, source.reference
    yield from scan.notes
    if reference is None:
        yield "Without a reference phantom there is no attenuation or backscatter, only envelope statistics."
        return
    if source.floors_agree:
        yield "The files store no gain: equal settings are assumed, and the two noise floors agree."
    elif not scan.gain_known:
        yield "The files store no gain: equal settings are assumed, and the noise floors could not confirm it."
    tissue, phantom = scan.geometry.sound_speed_m_s, reference.certificate.sound_speed_m_s
    if not math.isclose(tissue, phantom, rel_tol=0.005):
        yield (
            f"Sound travels at {phantom:g} m/s in the phantom and is taken to travel at {tissue:g} m/s in the "
            "tissue. The phantom's depths are corrected for that; the change in focusing is not."
        )
    if not all_clean:
        yield "Frequencies near a narrow interference line are left out of the fits."
    if not reference.has_backscatter:
        yield "The certificate gives no backscatter, so BSC, ESD and EAC are empty."
        return
    yield wall.note
    if math.isfinite(sensitivity_db):
        yield (
            f"If the {'wall' if wall.depth_mm.any() else 'tissue above the ROI'} attenuates "
            f"{WALL_ERROR_DB_CM_MHZ:g} dB/cm/MHz more than assumed, BSC is {sensitivity_db:.1f} dB higher than "
            "reported. The intervals do not count this."
        )
        if math.isnan(estimates["esd_um"].value):
            yield "BSC rises with the fourth power of frequency or faster, so no scatterer size fits it."
