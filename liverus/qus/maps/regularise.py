"""Total-variation regularisation of a grid of noisy, overlapping blocks. NaN marks blocks without a value.

Every weight is a multiple of the grid's own noise, so none depends on the quantity's unit or on the probe.
Coila and Lavarello (2018) regularise a slope and a free offset. Here attenuation is the line through the
origin, since a free offset makes each block five times noisier. Rejecting ridges stands in for it.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

# Blocks this many apart share no samples.
INDEPENDENT_LAG = 4
MIN_PAIRS = 20
PLAIN_WEIGHT = 1.2
REWEIGHTED_WEIGHT = 2.3
# A step of this many noise SDs between neighbours halves the penalty on that step.
EDGE_KNEE = 0.11
# Where the residual passes this many noise SDs, a block loses most of its say.
OUTLIER_LIMIT = 2.0
RIDGE_ROWS = 4
ITERATIONS = 200
PRIMAL_STEP = 0.12


def regularise(
    grids: ArrayLike, weights: ArrayLike = 1.0, strength: ArrayLike = 1.0, reject_ridges: ArrayLike = False
) -> np.ndarray:
    """Minimise sum w (u - blocks)^2 / 2 + sum penalty |grad u| over each of the (grid, column, row) `grids`.

    w starts from `weights`, falls at the rim and is 0 in gaps: small islands lean on the blocks across them.
    Plain total variation shrinks every contrast, so it is solved again with less penalty on the edges found
    (reweighting as in Candes, Wakin and Boyd 2008). `reject_ridges` lowers w along thin ridges of outliers,
    which a step in echogenicity leaves in attenuation. It and `strength` may differ by grid.
    """
    result = np.array(grids, float)
    result[np.isinf(result)] = np.nan
    noise = np.array([noise_sd(blocks) for blocks in result])
    if not (noisy := noise > 0).any():
        return result
    blocks, noise = result[noisy], noise[noisy, None, None]
    strength = np.broadcast_to(strength, len(noisy))[noisy, None, None]
    ridged = np.broadcast_to(reject_ridges, len(noisy))[noisy]
    valid, centre = np.isfinite(blocks), np.nanmean(blocks, axis=(1, 2), keepdims=True)
    data = np.where(valid, (blocks - centre) / noise, 0).astype(np.float32)
    # A patch at the rim pays for only part of its outline, so there noise alone would make patches.
    surrounded = ndimage.uniform_filter(valid * 1.0, 2 * INDEPENDENT_LAG - 1, mode="constant", axes=(1, 2))
    prior = (valid * surrounded * weights).astype(np.float32)
    trust, penalty = prior.copy(), strength * PLAIN_WEIGHT
    smooth = _solve(data, trust, penalty, np.zeros_like(data))
    for _ in range(2 if ridged.any() else 0):
        broad = ndimage.median_filter(smooth[ridged], (1, 1, 2 * RIDGE_ROWS + 1), mode="mirror")
        residual = np.abs(ndimage.gaussian_filter((data[ridged] - broad) * valid[ridged], (0, 1.5, 0.5)))
        outlying = ndimage.maximum_filter1d(residual, 3) / OUTLIER_LIMIT
        trust[ridged] = prior[ridged] * np.exp(-(outlying**4))
        smooth[ridged] = _solve(data[ridged], trust[ridged], penalty[ridged], smooth[ridged])
    for _ in range(2):
        edges = np.hypot(*_gradient(ndimage.gaussian_filter(smooth, (0, 0.7, 0.7))))
        smooth = _solve(data, trust, strength * REWEIGHTED_WEIGHT / (1 + edges / EDGE_KNEE), smooth)
    # Reweighting frees single blocks on an edge, but nothing real is narrower than a block's four steps.
    smooth = ndimage.median_filter(smooth, (1, 3, 3), mode="mirror")
    result[noisy] = np.where(valid, centre + noise * smooth, np.nan)
    return result


def noise_sd(blocks: np.ndarray) -> float:
    """From the median difference between blocks that just fail to overlap, which real edges hardly move."""
    lag = INDEPENDENT_LAG
    pairs = np.append(blocks[lag:] - blocks[:-lag], blocks[:, lag:] - blocks[:, :-lag])
    pairs = pairs[np.isfinite(pairs)]
    if len(pairs) < MIN_PAIRS:
        # Too small to show any structure, so all of its spread counts as noise.
        return float(np.nanmax(blocks) - np.nanmin(blocks)) if np.isfinite(blocks).any() else 0.0
    return float(1.4826 * np.median(np.abs(pairs)) / np.sqrt(2))


def _gradient(values: np.ndarray) -> np.ndarray:
    """Across and down, and 0 at each grid's far edges."""
    return np.stack([np.diff(values, axis=axis, append=values.take([-1], axis)) for axis in (1, 2)])


def _solve(data: np.ndarray, trust: np.ndarray, penalty: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Chambolle and Pock's (2011) primal-dual iteration.

    The grids are small, so the time goes by the number of calls: they are solved as one flat array.
    """
    size, rows = data.size, data.shape[2]
    pull, damping = (PRIMAL_STEP * trust * data).ravel(), (1 / (1 + PRIMAL_STEP * trust)).ravel()
    limit = np.broadcast_to(PRIMAL_STEP * penalty, data.shape).astype(np.float32).ravel()
    across_step, down_step = _gradient(np.indices(data.shape, np.float32).sum(axis=0)).reshape(2, size) / 8
    # Margins of zeros let each block's neighbours be read as views.
    padded_ahead, padded_dual = np.zeros(size + rows, np.float32), np.zeros((2, rows + size), np.float32)
    ahead, next_column, next_row = (padded_ahead[shift:][:size] for shift in (0, rows, 1))
    across, down = padded_dual[:, rows:]  # times the primal step
    last_column, last_row = padded_dual[0, :size], padded_dual[1, rows - 1 : -1]
    ahead[:] = current = start.ravel()
    for _ in range(ITERATIONS):
        across += (next_column - ahead) * across_step
        down += (next_row - ahead) * down_step
        shrink = limit / np.maximum(np.sqrt(across * across + down * down), limit)
        across *= shrink
        down *= shrink
        following = (current + pull + across + down - last_column - last_row) * damping
        np.subtract(following + following, current, out=ahead)
        current = following
    return current.reshape(data.shape)
