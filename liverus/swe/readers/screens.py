"""From one screen to its elastogram: its colours are decoded, and checked against its print."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from liverus.core.errors import LiverusError, Reason, Rejected, Skipped
from liverus.core.region import Rect
from liverus.io.screens import Screen
from liverus.swe.decode import Decoded, Shift, decode, reasons
from liverus.swe.decode.decoded import Findings
from liverus.swe.elastogram import Elastogram, pixel_size
from liverus.swe.legend import Legend
from liverus.swe.printed import ocr
from liverus.swe.printed.box import print_in_box
from liverus.swe.printed.check import PrintCheck
from liverus.swe.printed.fields import read_fields, readable
from liverus.swe.printed.labels import BarLabels, mode_without_bar, read_labels
from liverus.swe.printed.ruler import Ruler, read_ruler
from liverus.swe.printed.values import PrintedValues, latest
from liverus.swe.printed.words import find_words
from liverus.swe.profile import Profile
from liverus.swe.readers.colours import to_elastogram
from liverus.swe.readers.scales import choose_scale, trusted_scale, without_refuted
from liverus.swe.scale import Scale
from liverus.swe.settings import NEEDS_SCALE, SweSettings

OTHER_MODE = "other_mode"
# After these refusals a printed number is not used: the acquisition is poor, or a correction is wrong.
NO_FALLBACK = {reason.code for reason in (reasons.EMPTY, reasons.ONLY_RELIABILITY, reasons.BAR_MISSED)}


@dataclass(frozen=True)
class Loaded:
    """Either `elastogram` or `error` is set. `twin` spares the next screen the search for its own.

    `printed` is set if the colours are refused but the screen prints a result. `trusted` is the scale that
    its legend prints, if something corroborates it. `found` is as in a refusal's facts.
    """

    frame: int
    elastogram: Elastogram | None = None
    legend: Legend | None = None
    error: LiverusError | None = None
    twin: Shift | None = None
    box: Rect | None = None
    printed: PrintedValues | None = None
    trusted: Scale | None = None
    labels: BarLabels = field(default_factory=BarLabels)
    screen: Screen | None = None
    found: dict[str, Any] = field(default_factory=dict)


def load_screen(
    screen: Screen,
    settings: SweSettings,
    profile: Profile,
    last_twin: Shift | None = None,
    confirmed: Profile | None = None,
) -> Loaded:
    """`confirmed` holds the legends whose printed scale other screens of the run have corroborated."""
    reading = settings.read_print and ocr.available()
    try:
        colormap = settings.colormap or profile.colormap
        decoded = decode(screen, colormap, profile.corrections_for(screen.size), last_twin, settings.scanner)
    except LiverusError as error:
        # A result is printed on a still, so the frames of a cine need not be searched.
        return _undecoded(screen, error, settings, reading and not screen.frame)
    return _decoded(screen, decoded, settings, profile, confirmed, reading)


def _decoded(
    screen: Screen,
    decoded: Decoded,
    settings: SweSettings,
    profile: Profile,
    confirmed: Profile | None,
    reading: bool,
) -> Loaded:
    layout, rect, bar = decoded.layout, decoded.rect, decoded.layout.bar
    inside, names = print_in_box(screen.rgb, decoded)
    second = rect.shifted(*map(round, layout.twin)) if layout.twin else rect
    outside = find_words(screen.rgb, (rect, second)) if reading else []
    labels = read_labels(outside, bar.rect, screen.size) if bar else BarLabels()
    others = [word for word in outside if word.rect not in labels.places]
    words = readable({word.rect: word for word in (*inside, *others) if reading}.values(), screen.size[1])
    printed = read_fields(words, shear_waves=True)
    found = Findings(bar.rect if bar else None, layout.other_bars, rect, circles=decoded.circles).facts()
    loaded = Loaded(screen.frame, twin=layout.twin, screen=screen, found=found)
    if mode := labels.other_mode if bar else mode_without_bar(words):
        return _other_mode(loaded, mode, printed)

    # A ruler may stand beside the bar. Only a reversed bar's labels grow downwards as a ruler's do.
    upwards = any(scale and not scale.reversed for scale in (labels.scale, *labels.candidates))
    ruler = read_ruler(screen.rgb, outside if upwards else others, rect)
    size = pixel_size(screen.spacing_mm_at(rect), settings.pixel_mm, ruler.pixel_mm if ruler else None)
    check = PrintCheck(decoded, printed, words, size.mm)
    legend = layout.legend_without(labels.free_text) if labels.free_text else layout.legend
    labels = without_refuted(labels, check.worst_difference)
    entry = confirmed.entry_for(legend) if confirmed and legend else None
    trusted = trusted_scale(labels, check.worst_difference) or (entry.scale if entry else None)
    loaded = replace(loaded, legend=legend, box=rect, trusted=trusted, labels=labels)
    turned = bar and bar.inverted and not labels.upright
    try:
        chosen = choose_scale(legend, labels, trusted, settings, profile)
    except LiverusError as error:
        if not (turned and reading and error.reason.code == NEEDS_SCALE):
            return replace(loaded, error=error)
        chosen = None
    if chosen is None or (turned and not chosen.scale.reversed):
        return replace(loaded, legend=None, error=Rejected(reasons.UPSIDE_DOWN))

    circle, values = check.operator(chosen.scale)
    values = values.from_shear_modulus() if chosen.scale.shear_modulus else values
    values = replace(values, attenuation_db_cm_mhz=_attenuation(printed))
    if len(decoded.circles) > 1:
        which = "whose values are printed" if values.in_circle else "nearest the box's middle"
        note = f"Of {len(decoded.circles)} burnt-in circles, the operator's is taken to be the one {which}."
        chosen = replace(chosen, notes=(*chosen.notes, note))
    if not ruler and circle and values.in_circle and values.depth_mm and size.mm:
        row_mm = size.mm * max(size.aspect, 1)
        ruler = Ruler(row_mm, circle.y - values.depth_mm / row_mm)
    elastogram = to_elastogram(screen, decoded, chosen, size, ruler, names)
    return replace(loaded, elastogram=replace(elastogram, operator_circle=circle, printed=values))


def _undecoded(screen: Screen, error: LiverusError, settings: SweSettings, reading: bool) -> Loaded:
    """The print may say why the colours are no stiffness, or give a number in their place."""
    found = error.reason.facts.get("found", {})
    loaded = Loaded(screen.frame, error=error, screen=screen, found=found)
    words = find_words(screen.rgb) if reading else []
    bars = [found["bar"]] if "bar" in found else found.get("other_bars", [])
    labels = [read_labels(words, Rect(*bar), screen.size) for bar in bars]
    words = readable((w for w in words if not any(w.rect in one.places for one in labels)), screen.size[1])
    in_stiffness = any(one.upright for one in labels)
    printed = read_fields(words, shear_waves=in_stiffness)
    values = latest([one for one in printed if one.kpa])
    mode = next((one.other_mode for one in labels if one.other_mode), "")
    if mode := mode or ("" if in_stiffness or values else mode_without_bar(words)):
        return _other_mode(loaded, mode, printed)
    if not values or error.reason.code in NO_FALLBACK:
        return loaded
    values = replace(values, attenuation_db_cm_mhz=_attenuation(printed))
    return replace(loaded, printed=values.from_shear_modulus() if settings.shear_modulus else values)


def _other_mode(loaded: Loaded, mode: str, printed: Sequence[PrintedValues]) -> Loaded:
    cause = f"The screen's print is that of {mode} imaging, not of shear wave stiffness"
    attenuation = _attenuation(printed)
    kept = PrintedValues(attenuation_db_cm_mhz=attenuation) if attenuation else None
    return replace(loaded, error=Skipped(Reason(OTHER_MODE, cause, facts={"mode": mode})), printed=kept)


def _attenuation(printed: Sequence[PrintedValues]) -> float | None:
    values = latest([one for one in printed if one.attenuation_db_cm_mhz])
    return values.attenuation_db_cm_mhz if values else None
