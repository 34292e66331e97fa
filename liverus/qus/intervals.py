"""Estimates with their 95% intervals."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from liverus.qus.fits import Model, scatterers
from liverus.qus.sums import SpectralSums

Floats = NDArray[np.float64]
# The power in Hann gates that overlap by half has a correlation of 1/36 with that in each neighbour.
GATE_OVERLAP_VARIANCE = 1 + 2 / 36


@dataclass(frozen=True)
class Estimate:
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


def spectral_estimates(sums: SpectralSums, model: Model) -> dict[str, Estimate]:
    """A depth moves attenuation and echo together, which carries the first's error into the backscatter."""
    moved, reach = sums.deviations()
    reach *= math.sqrt(GATE_OVERLAP_VARIANCE)
    values = model.parameters(sums.trend())
    shifts = {name: shifted - values[name] for name, shifted in model.parameters(moved).items()}
    form = [(values.pop(name), shifts.pop(name)) for name in ("form_slope", "form_intercept")]
    estimates = {}
    for name, value in values.items():
        half = reach * float(np.linalg.norm(shifts[name]))
        estimates[name] = Estimate(float(value), float(value) - half, float(value) + half)
    estimates["esd_um"], estimates["eac_db"] = _scatterer_estimates(*form[0], *form[1], reach)
    return estimates


def _scatterer_estimates(
    slope: Floats, slope_shifts: Floats, intercept: Floats, intercept_shifts: Floats, reach: float
) -> tuple[Estimate, Estimate]:
    """ESD and EAC are curved functions of the form factor's line: take their range on its error ellipse."""
    if not slope < 0:
        return Estimate(), Estimate()
    axes, lengths, _ = np.linalg.svd(reach * np.stack([slope_shifts, intercept_shifts]), full_matrices=False)
    angle = np.linspace(0, 2 * np.pi, 72, endpoint=False)
    rim = axes @ (lengths[:, None] * np.stack([np.cos(angle), np.sin(angle)]))
    slopes, intercepts = np.array([[slope], [intercept]]) + np.pad(rim, ((0, 0), (1, 0)))
    # Where the ellipse reaches a slope of 0, the scatterers may be as small, and so as many, as one likes.
    # Stopping just short of it keeps the limits finite, at a hundredth of the estimated diameter.
    esd, eac = (
        Estimate(float(each[0]), float(each.min()), float(each.max()))
        for each in scatterers(np.minimum(slopes, slope * 1e-4), intercepts)
    )
    return esd, eac
