"""The likeliest blend, and how far the stiffness would differ under the others that fit.

Every hypothesis is weighed at every opacity. The uncertainty is the spread of the positions over draws from
those weights, together with what the colours' misfit amounts to at the palette's slope.
"""

from dataclasses import dataclass, replace

import numpy as np

from liverus.swe.decode.blend.clues import BoxSample, Clue, Clues, find_clues
from liverus.swe.decode.blend.hypotheses import Hypotheses, Hypothesis
from liverus.swe.decode.blend.overlay import BLACK, LOWEST_OPACITY, Opacity
from liverus.swe.decode.colour import chroma
from liverus.swe.decode.display import Display
from liverus.swe.decode.filters import quantile
from liverus.swe.decode.palette import ENTRIES, Palette

_OPACITIES = np.arange(round(400 * LOWEST_OPACITY), 401, dtype=np.float32) / 400
_SETTINGS = slice(None, None, 20)  # Scanners offer opacity in steps of 5%, and all our real screens use one.
_OPAQUE = 0.975  # Clipped JPEG noise keeps an opaque overlay from reading as 1.
_DRAWS = 30
_SCATTER = np.resize([0.4, -1.0, 1.6, -0.4, 1.0, -1.6, 0], _DRAWS)  # Standard errors, of a normal law.
_FAIR_ERROR = 0.005  # Of opacity: a clue as exact as this costs nothing.
_BOUND_ERROR = 0.008  # Of opacity.
_FLAT = 120  # Levels of chroma over the bar's length: a seventh of jet's slope.
_FINE_STEP = 4  # Levels between the 256 entries of a scanner's own table of colours.
_WIDEST_DOUBT = 0.15  # Of the bar.


@dataclass(frozen=True, eq=False)
class Blending:
    """`height` is the sample's median position from the blue end.

    Nine times in ten it is off by less than `uncertainty`. `misfit` is the levels by which most colours miss
    the palette, and `green_misfit` those for its greens, if any. `flat` says that they lie where the bar, as
    shown, does not change, and `coarse` that the picture has few colours. `measured` says that a hue or a
    twin told the opacity. `odds` is the probability of the display's tone curve, or of its having none.
    `cost` compares palettes: it is minus the log of the sample's likelihood.
    """

    palette: Palette
    display: Display
    opacity: Opacity
    height: float
    uncertainty: float
    misfit: float
    green_misfit: float
    flat: bool
    coarse: bool
    measured: bool
    odds: float
    cost: float


@dataclass(frozen=True)
class Dimming:
    """For want of a twin: the tissue's level under the overlay and beside it, and the relative error."""

    under: float
    beside: float
    error: float


def find_blending(
    sample: BoxSample,
    hypotheses: Hypotheses,
    usual: float | None = None,
    given: float | None = None,
    dimming: Dimming | None = None,
) -> Blending:
    """`usual` is the scanner's usual opacity, and `given` the user's word for this picture's."""
    opacities = np.array([given], np.float32) if given else _OPACITIES
    cases, weighed = [], []
    for palette, group in hypotheses:
        clues = find_clues(sample, palette, group)
        if dimming and not clues.opacity:
            clues = replace(clues, opacity=_by_dimming(dimming, group))
        cases += [(palette, hypothesis, clues, row) for row, hypothesis in enumerate(group)]
        weighed.append(_weigh(clues, group, opacities, bool(given)))
        # No other palette can win against a good fit of the first, which is the likeliest.
        if not given and clues.strength and clues.opacity and weighed[0][0].min() < 1:
            break
    cost, strength, spread = (np.vstack(part) for part in zip(*weighed, strict=True))
    weights = np.exp(cost.min() - cost, dtype=float)
    if not given:  # An opacity that falls has no round value.
        weights *= np.where([[bool(case[1].fall)] for case in cases], 2 / opacities.size, _prior(usual))
    # An alteration is not claimed on a near tie.
    best = int((weights.sum(axis=1) * [1 if case[1].display.altered else 8 for case in cases]).argmax())
    setting = int(weights[best].argmax())
    total = weights.cumsum()
    picks = np.searchsorted(total, (np.arange(_DRAWS) + 0.5) * (total[-1] / _DRAWS))
    rows, columns = np.divmod(np.append(picks, best * opacities.size + setting), opacities.size)
    strengths = strength[rows, columns] + np.append(_SCATTER, 0) * spread[rows, columns]

    typical = slice(0, sample.typical, sample.typical // 80 + 1)
    positions = np.empty((rows.size, len(range(sample.typical)[typical])), np.float32)
    for palette, clues in {(cases[row][0], cases[row][2]) for row in rows}:
        draws = [draw for draw, row in enumerate(rows) if cases[row][2] is clues]
        owns = [cases[row][3] for row in rows[draws]]
        shares = (strengths[draws, None] - clues.drop[owns, typical]).clip(0.05)
        positions[draws] = palette.locate(clues.chromas[owns, typical] / shares)[0]
    doubt = float(quantile(np.abs(positions[:-1] - positions[-1]).mean(axis=1), 0.9))

    palette, hypothesis, clues, own = cases[best]
    value = round(float(opacities[setting]), 4)
    opacity = Opacity(
        value,
        float(clues.bmode[own].mean()),
        hypothesis.fall,
        float(strengths[-1]) / value,
        hypothesis.tinted,
    )
    misfit, unsure, flat = _misfit(sample, palette, hypothesis.display, clues, own, float(strengths[-1]))
    greens = chroma(hypothesis.display.undo(sample.greens)) / strengths[-1]
    green_misfit = float(quantile(palette.locate(greens)[1], 0.5) * strengths[-1]) if greens.size > 4 else 0.0
    same = [case[1].display.tone == hypothesis.display.tone for case in cases]
    return Blending(
        palette,
        hypothesis.display,
        opacity,
        height=float(quantile(palette.redness(positions[-1]), 0.5)),
        uncertainty=float(np.hypot(doubt, unsure)),
        misfit=misfit,
        green_misfit=green_misfit,
        flat=flat,
        coarse=sample.step > _FINE_STEP,
        measured=bool(given or clues.strength or (clues.opacity and not dimming)),
        odds=float(weights[same].sum() / total[-1]),
        cost=float(cost.min() - np.log(total[-1])) + 2 * misfit + green_misfit,
    )


def _prior(usual: float | None) -> np.ndarray:
    prior = np.full(_OPACITIES.size, 0.25 / _OPACITIES.size)
    prior[_SETTINGS] += 0.6 / prior[_SETTINGS].size
    prior[-1] += 0.1
    prior[np.abs(_OPACITIES - (usual or 0.5)).argmin()] += 0.4 if usual else 0.05
    return prior


def _by_dimming(dimming: Dimming, group: tuple[Hypothesis, ...]) -> Clue:
    levels = np.tile(np.array([dimming.under, dimming.beside], np.float32), (3, 1))
    under, beside = np.transpose([hypothesis.display.undo(levels)[0] for hypothesis in group])
    share = under / beside.clip(1)
    return Clue(1 - share, share * dimming.error + 0.003, np.zeros(len(group)))


def _weigh(
    clues: Clues, group: tuple[Hypothesis, ...], opacities: np.ndarray, given: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each hypothesis and opacity: the cost, the colours' strength, and its SD."""
    prior, slack = np.array([(h.cost, h.slack) for h in group], np.float32).T[..., None]
    variance = (slack * opacities) ** 2 + 1e-8
    cost, strength = prior + 0 * opacities, opacities + 0 * prior
    if by_hue := clues.strength:
        cost = cost + by_hue.cost[:, None]
        own, off = by_hue.error[:, None] ** 2, by_hue.value[:, None] - opacities
        if not given:
            cost = cost + (off**2 / (own + variance) + np.log((own + variance) / _FAIR_ERROR**2)) / 2
            strength = strength + off * (variance / (own + variance))
            variance = variance * own / (own + variance)
    if by_twin := clues.opacity:
        cost = cost + by_twin.cost[:, None]
        if not given:
            value = np.where(by_twin.value > _OPAQUE, 1, by_twin.value)[:, None]
            squares = ((opacities - value) / by_twin.error[:, None]) ** 2
            # A panel's gain may differ from its twin's, so the twin does not overrule a clear hue.
            cost = (
                cost
                + np.minimum(squares / 2, 12 + np.log1p(squares))
                + np.log(by_twin.error[:, None] / _FAIR_ERROR)
            )
    if not given:
        beyond = strength - strength.clip(clues.least[:, None] - _BOUND_ERROR, clues.most[:, None] + 0.05)
        cost = cost + beyond**2 / (2 * (variance + _BOUND_ERROR**2))
        strength = strength - beyond * (variance / (variance + _BOUND_ERROR**2))
        # B-mode is neither darker than black nor brighter than white.
        brightest, darkest = (quantile(clues.dimmed, share)[:, None] for share in (0.9, 0.2))
        cost = (
            cost
            + ((brightest - 8 - 255 * (1 - opacities)).clip(0) / 4) ** 2
            + ((darkest + 3).clip(None, 0) / 3) ** 2
        )
    return cost, strength, variance**0.5


def _misfit(
    sample: BoxSample, palette: Palette, display: Display, clues: Clues, row: int, strength: float
) -> tuple[float, float, bool]:
    """The colours' misfit, the share of the bar that it leaves open, and whether a flat stretch is why."""
    typical = slice(sample.typical)
    share = (strength - clues.drop[row, typical]).clip(0.05)
    chromas = clues.chromas[row, typical] / share
    position, distance = palette.locate(chromas)
    entries = (position * (ENTRIES - 1) + 0.5).astype(np.intp)
    misfit = float(quantile(distance * share, 0.75)) + max(-float(quantile(clues.dimmed[row], 0.2)), 0)
    # Noise averages out over an ROI, so most of what counts is an offset that neighbouring colours share.
    order = position.argsort()[: position.size // 4 * 4].reshape(4, -1)
    off = np.where((position > 0) & (position < 1), chromas - palette.at(position), 0)[order]
    shared = np.abs(quantile(off.real, 0.5) + 1j * quantile(off.imag, 0.5)).mean() if order.size else 0
    error = np.hypot(
        shared, (sample.bias + 0.15 * misfit + 0.4 * max(sample.step - _FINE_STEP, 0)) / strength
    )
    slopes = palette.slopes.take(entries)
    doubt = np.minimum(error / slopes.clip(1), _WIDEST_DOUBT)

    # A channel that a viewer has clipped may have been anything beyond.
    shown, (darkest, brightest) = sample.shown[:, typical], display.table[[0, -1]]
    lost = np.where(shown > 252, 255 - brightest, 0) - np.where(shown < BLACK, darkest / 3, 0)
    clipped = (
        np.abs(palette.locate(chromas + chroma(lost) / share)[0] - position) if lost.any() else 0 * doubt
    )
    flat = np.mean((slopes < _FLAT) | (clipped > 0.02)) > 0.4
    return misfit, float(np.mean(doubt + clipped / 2)), bool(flat)
