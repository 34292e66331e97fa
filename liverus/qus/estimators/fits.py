"""From attenuation and backscatter curves to their parameters. Curves end with the frequency axis."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from liverus.qus.spectra.tiles import DB_PER_NEPER

Floats = NDArray[np.float64]
GAUSSIAN_FORM_FACTOR = 0.827
FORM = ("form_slope", "form_intercept")
# The parameters that the echo's absolute level enters.
ABSOLUTE = ("bsc_db", "lizzi_intercept_db", "lizzi_midband_db", "power_law_db", "form_intercept")
# The power in Hann gates that overlap by half has a correlation of 1/36 with that in each neighbour.
GATE_OVERLAP_VARIANCE = 1 + 2 / 36
# Chance passes this many halves of a 95% interval about once in 500 scans.
BEYOND_DOUBT = 1.8
# Where `reach_of` evaluates its integral.
REACHES, ANGLES = np.geomspace(13, 1.9, 24), (np.arange(24) + 0.5) * np.pi / 48


@dataclass(frozen=True)
class IntervalEstimate:
    """A value and its 95% interval."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan


@dataclass(frozen=True, eq=False)
class Trend:
    """A straight line in depth for each frequency. Leading axes, if any, hold several such results.

    `echo_db` is the mean echo, at a mean depth of `depth_cm`, of which `wall_cm` is wall.
    """

    attenuation_db_cm: Floats
    echo_db: Floats
    depth_cm: Floats
    wall_cm: Floats


@dataclass(frozen=True, eq=False)
class Spread:
    """A trend, and the (source, frequency) shifts that independent sources of error give its two curves.

    `reach` times the root of their sum of squares is half a 95% interval.
    """

    trend: Trend
    attenuation: Floats
    echo: Floats
    reach: float

    @property
    def moved(self) -> Trend:
        trend = self.trend
        attenuation = trend.attenuation_db_cm + self.attenuation
        return replace(trend, attenuation_db_cm=attenuation, echo_db=trend.echo_db + self.echo)

    def widened(self, attenuation: Floats | float = 0.0, echo: Floats | float = 0.0) -> "Spread":
        """With one more source, given as half its 95% interval."""
        flat = np.ones(self.echo.shape[1]) / self.reach
        return replace(
            self,
            attenuation=np.vstack([self.attenuation, flat * attenuation]),
            echo=np.vstack([self.echo, flat * echo]),
        )


def reach_of(depths: Floats, influence: Floats) -> float:
    """The 95% point of |Z| / sqrt(V), for V a weighted sum of squared residuals about a straight line.

    With V = sum(l chi^2), Craig's form of the normal tail gives
    P(|Z| > c sqrt(V)) = mean over 0 < t < pi / 2 of prod(1 + c^2 l / sin(t)^2)^(-1/2).
    """
    centred = depths - depths.mean()
    residual = np.eye(len(depths)) - 1 / len(depths) - np.outer(centred, centred) / (centred @ centred)
    weight = influence / np.sqrt(np.diag(residual))
    shares = np.linalg.eigvalsh(residual * np.outer(weight, weight))
    terms = np.multiply.outer(np.outer(REACHES, 1 / np.sin(ANGLES)) ** 2, shares / shares.sum())
    tails = np.exp(-np.log1p(terms).sum(axis=2) / 2).mean(axis=1)
    reach = np.exp(np.interp(np.log(0.05), np.log(tails), np.log(REACHES)))
    return float(reach * np.sqrt(GATE_OVERLAP_VARIANCE))


@dataclass(frozen=True, eq=False)
class SpectralModel:
    """`wall_db_cm_mhz` is None where backscatter cannot be measured, and only its shape unless `absolute`.

    With `free_intercept`, the attenuation's free line compensates the BSC, and not that through the origin.
    """

    mhz: Floats
    centre_mhz: float
    sound_speed_m_s: float
    wall_db_cm_mhz: float | None
    absolute: bool = True
    free_intercept: bool = False

    @property
    def wavenumber_per_cm(self) -> Floats:
        return 2 * np.pi * self.mhz * 1e4 / self.sound_speed_m_s

    @cached_property
    def _at_centre(self) -> Floats:
        """The weights that read a fitted parabola at the band's centre."""
        return np.linalg.pinv(np.vander(self.mhz - self.centre_mhz, 3))[-1]

    def coefficient(self, attenuation_db_cm: Floats) -> Floats:
        """The least-squares line through the origin, in dB/cm/MHz."""
        return attenuation_db_cm @ self.mhz / (self.mhz @ self.mhz)

    def with_coefficient(self, attenuation_db_cm: Floats, coefficient: Floats | float) -> Floats:
        """The curve, raised or lowered as another TGC would do it until it has this coefficient."""
        missing = np.asarray(coefficient - self.coefficient(attenuation_db_cm))
        return attenuation_db_cm + missing[..., None] / self.coefficient(np.ones(len(self.mhz)))

    def compensation_db(self, coefficient: Floats, depth_cm: Floats, wall_cm: Floats) -> Floats:
        """Twice the loss from the probe's face: through the wall, then at the ROI's own coefficient."""
        wall = np.nan if self.wall_db_cm_mhz is None else self.wall_db_cm_mhz
        return 2 * np.multiply.outer(wall * wall_cm + coefficient * (depth_cm - wall_cm), self.mhz)

    def bsc_db(self, trend: Trend) -> Floats:
        """The reference phantom method (Yao, Zagzebski and Madsen 1990), in dB re 1/(cm sr)."""
        coefficient = self.coefficient(trend.attenuation_db_cm)
        bsc_db = trend.echo_db + self.compensation_db(coefficient, trend.depth_cm, trend.wall_cm)
        if self.free_intercept:
            slope, intercept = line(self.mhz, trend.attenuation_db_cm)
            further = np.multiply.outer(slope - coefficient, self.mhz) + intercept[..., None]
            bsc_db = bsc_db + 2 * further * np.asarray(trend.depth_cm - trend.wall_cm)[..., None]
        return bsc_db

    def parameters(self, trend: Trend) -> dict[str, Floats]:
        """Every estimate that is linear in the trend."""
        slope, midband = line(self.mhz - self.centre_mhz, trend.attenuation_db_cm)
        return {
            "attenuation_db_cm_mhz": self.coefficient(trend.attenuation_db_cm),
            "attenuation_slope_db_cm_mhz": slope,
            "attenuation_midband_db_cm": midband,
            **self.backscatter(self.bsc_db(trend)),
        }

    def backscatter(self, bsc_db: Floats) -> dict[str, Floats]:
        """`bsc_db` is read at the band's centre from a parabola through BSC / f^4, which averages noise out.

        The Lizzi-Feleppa line is BSC [dB] against f, and the power law BSC = b (f / 1 MHz)^n. The form
        factor's line is 10 log10(BSC / k^4) against k^2, with k in 1/cm.
        """
        offset, k = self.mhz - self.centre_mhz, self.wavenumber_per_cm
        slope, midband = line(offset, bsc_db)
        exponent, at_1_mhz = line(10 * np.log10(self.mhz), bsc_db)
        form_slope, form_intercept = line(k**2, bsc_db - 40 * np.log10(k))
        found = {
            "bsc_db": (bsc_db - 40 * np.log10(self.mhz / self.centre_mhz)) @ self._at_centre,
            "lizzi_slope_db_mhz": slope,
            "lizzi_intercept_db": midband - slope * self.centre_mhz,
            "lizzi_midband_db": midband,
            "power_law_exponent": exponent,
            "power_law_db": at_1_mhz,
            "form_slope": form_slope,
            "form_intercept": form_intercept,
        }
        return found if self.absolute else found | dict.fromkeys(ABSOLUTE, slope * np.nan)


def line(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The least-squares slope, and the value at x = 0."""
    centred = x - x.mean()
    slope = y @ centred / (centred @ centred)
    return slope, y.mean(axis=-1) - slope * x.mean()


def scatterers(form_slope: Floats, form_intercept: Floats) -> tuple[Floats, Floats]:
    """ESD in um and EAC in dB re 1/cm3, from BSC = k^4 a^6 n gamma^2 exp(-0.827 k^2 a^2) / 9.

    That is the Gaussian form factor for radius a (Insana and others 1990). A slope of 0 or more has no fit.
    """
    radius_cm = np.sqrt(np.where(form_slope < 0, -form_slope, np.nan) / (DB_PER_NEPER * GAUSSIAN_FORM_FACTOR))
    return 2e4 * radius_cm, form_intercept + 10 * np.log10(9) - 60 * np.log10(radius_cm)


def with_scatterers(parameters: dict[str, Floats]) -> dict[str, Floats]:
    """The parameters with ESD and EAC in place of the form factor's line."""
    esd_um, eac_db = scatterers(*(parameters[name] for name in FORM))
    others = {name: value for name, value in parameters.items() if name not in FORM}
    return others | {"esd_um": esd_um, "eac_db": eac_db}
