"""The library's messages name the command line's options. In the panel they name its fields."""

import re
from functools import cache, lru_cache

from slicer.i18n import tr as _


@cache  # translating is slow, and this runs at every move of the outline
def fact_titles() -> dict[str, str]:
    """By the names of `ScanHints`."""
    return {
        "sampling_mhz": _("Sampling rate (MHz)"),
        "probe": _("Probe"),
        "line_spacing_mm": _("Line spacing (mm)"),
        "radius_mm": _("Probe's radius (mm)"),
        "sector_deg": _("Sector (degrees)"),
        "first_depth_mm": _("First depth (mm)"),
        "sound_speed_m_s": _("Speed of sound (m/s)"),
        "demodulation_mhz": _("Demodulation (MHz)"),
        "q_sign": _("Sign of Q"),
        "axes": _("Order of the axes"),
        "variable": _("Array's name"),
    }


@lru_cache(maxsize=16)
def in_panel_words(text: str) -> str:
    titles = fact_titles() | {"wall": _("Abdominal wall"), "depth": _("Depth"), "band": _("Band")}
    titles |= {"capsule_attenuation": _("Above the capsule")}
    for phrase, words in (
        (r",? as in --wall .*?--wall none", ""),
        (r"--roi all(,? or --whole-mask( with a mask)?)?", _("“Leave out vessels…” unticked in Settings")),
        ("run the command again", _("measure again")),
    ):
        text = re.sub(phrase, words, text)

    def titled(flag: re.Match[str]) -> str:
        title = titles.get(flag[1].replace("-", "_"))
        return f"“{title}”" if title else flag[0]

    return re.sub(r"--([a-z-]+)", titled, text)
