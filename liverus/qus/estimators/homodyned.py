"""The homodyned K distribution, fitted to the envelope's X and U statistics.

Here I = |k + sqrt(w) N|^2, with N circular Gaussian of unit power and w gamma-distributed with mean 1 and
shape alpha. So k^2 is the coherent over the diffuse power, and Rayleigh speckle is k = 0 with alpha infinite.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import exp1

MAX_ALPHA = 100.0
# The last ones read as MAX_ALPHA. Without them, only a coherent echo could explain Rayleigh speckle.
ALPHAS = np.append(np.geomspace(0.25, MAX_ALPHA, 301), [140, 200, 400, 1e4])
KS = np.linspace(0, 4, 201)
# The 95% point of chi-squared with one degree of freedom.
PROFILE_LIMIT = 3.84
# Further than this from every (X, U) of the table, the data are not described by it.
MAX_MISFIT = 0.15


@dataclass(frozen=True)
class HomodynedK:
    """Values at the ends of their range are bounds. Ranges are 95% profile intervals."""

    alpha: float = np.nan
    k: float = np.nan
    alpha_range: tuple[float, float] = (np.nan, np.nan)
    k_range: tuple[float, float] = (np.nan, np.nan)


def homodyned_k(x: float, u: float, covariance: np.ndarray | None = None) -> HomodynedK:
    """The nearest entry of the table, with intervals if the 2 x 2 `covariance` of (X, U) is given."""
    table_x, table_u = _table()
    dx, du = table_x - np.float32(x), table_u - np.float32(u)
    distance = dx * dx + du * du
    row, column = np.unravel_index(np.argmin(distance), distance.shape)
    if not distance[row, column] <= MAX_MISFIT**2:
        return HomodynedK()
    alpha, k = min(float(ALPHAS[row]), MAX_ALPHA), float(KS[column])
    if covariance is None or not np.isfinite(covariance).all() or np.linalg.det(covariance) <= 0:
        return HomodynedK(alpha, k)
    (xx, xu), (_, uu) = np.linalg.inv(covariance).astype(np.float32)
    chi2 = xx * dx * dx + 2 * xu * dx * du + uu * du * du
    plausible = chi2 <= chi2.min() + PROFILE_LIMIT
    plausible[row, column] = True
    alphas, ks = np.minimum(ALPHAS, MAX_ALPHA)[plausible.any(axis=1)], KS[plausible.any(axis=0)]
    return HomodynedK(alpha, k, (float(alphas[0]), float(alphas[-1])), (float(ks[0]), float(ks[-1])))


@cache
def _table() -> tuple[np.ndarray, np.ndarray]:
    """X and U by (alpha, k): closed forms for the Rice distribution at each w, integrated over ln w.

    With r = k^2 / w: E ln I = ln k^2 + E1(r), and E I ln I = (k^2 + w) E ln I + w (2 - exp(-r)).
    """
    log_w = np.arange(-45, 6, 0.1)
    log_density = ALPHAS[:, None] * (log_w - np.exp(log_w) + 1)
    density = np.exp(np.maximum(log_density, -200))
    density /= density.sum(axis=1, keepdims=True)
    w, coherent = np.exp(log_w)[:, None], np.maximum(KS**2, 1e-30)
    ratio = np.minimum(coherent / w, 100)
    log = np.log(coherent) + np.piecewise(ratio, [ratio < 100], [exp1])  # It is slow, and mostly nothing.
    weighted_log = (coherent + w) * log + w * (2 - np.exp(-ratio))
    mean, mean_log = 1 + coherent, density @ log
    x, u = density @ weighted_log / mean - mean_log, mean_log - np.log(mean)
    return x.astype(np.float32), u.astype(np.float32)
