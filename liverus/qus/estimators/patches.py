"""The error that patches of unlike tissue add to a slope in depth.

A patch spans several depths, so their scatter about the line understates it. But patches put as much into the
line as into the next smoothest patterns over the ROI, and those can be measured (a series estimator of the
variance). Speckle differs from one frequency to the next and patches do not, so the same patterns in the
spectrum's finer shape show what speckle alone would give.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtri, stdtrit

from liverus.qus.estimators.fits import Floats
from liverus.qus.estimators.gain_free import GainFreeFit
from liverus.qus.estimators.sums import SpectralSums
from liverus.qus.spectra.grid import CELLS_PER_BLOCK, Grid

PATTERNS = 5
# The polynomials in frequency: level, tilt, and the finer shapes that stand for speckle.
SHAPES = 5
# Speckle alone passes for patches in these shares of the scans: of level, which are common, and of tilt.
FALSE_ALARMS = np.array([0.12, 0.03])
# Broad patches put more into the line than into the patterns that follow it.
FALLING_OFF = 1.4


@dataclass(frozen=True)
class PatchErrors:
    """Half the 95% interval that patches give the echo's slope in depth, or 0 if there are none to be seen.

    `level` is in dB/cm and `tilt` in dB/cm/MHz. Times `depth_sd_cm`, each is the error of the mean echo.
    """

    level: float = 0.0
    tilt: float = 0.0
    depth_sd_cm: float = 0.0


def patch_errors(sums: SpectralSums, free: GainFreeFit) -> PatchErrors:
    grid, by_gate = sums.grid, sums.count.sum(axis=0)
    width, depth = (_angles(sums.count.sum(axis=axis))[1] for axis in (1, 0))
    orders = [(m, n) for m in range(1, PATTERNS + 2) for n in range(PATTERNS) if n * CELLS_PER_BLOCK < width]
    orders.sort(key=lambda order: np.hypot(order[0] / depth, order[1] / width))
    patterns = cosine_patterns(sums.count, [(m, n) for m, n in orders[: PATTERNS + 1] if m < depth])[1:]
    if len(patterns) < 2:
        return PatchErrors()
    shapes, sizes = spectral_shapes(free.used, grid)
    fields = (free.residual.swapaxes(0, 1) @ shapes).T
    # The gain-free fit takes each depth's level for gain, so the level's residual is that of the band.
    slope = -2 * sums.trend().attenuation_db_cm.mean()
    fields[0] = (sums.x[..., sums.band].mean(axis=2) - sums.w * slope) * np.sqrt(len(sums.band))
    level, tilt, *finer = (np.tensordot(fields, patterns, ((1, 2), (1, 2))) ** 2).mean(axis=1)
    limits = np.mean(finer) * fdtri(len(patterns), len(patterns) * len(finer), 1 - FALSE_ALARMS)
    scale = stdtrit(len(patterns), 0.975) / np.sqrt(sums.ww.sum())
    tilt_size = np.average(sizes[:, 1] ** 2, weights=by_gate)
    return PatchErrors(
        float(FALLING_OFF * scale * np.sqrt(level / len(sums.band))) if level > limits[0] else 0.0,
        float(scale * np.sqrt(tilt / tilt_size)) if tilt > limits[1] else 0.0,
        float(np.sqrt(sums.ww.sum() / by_gate.sum())),
    )


def cosine_patterns(weight: Floats, orders: Sequence[tuple[int, int]]) -> Floats:
    """(pattern, column, gate), with the given half-periods down and across the ROI; the first is straight.

    They are orthonormal under the (column, gate) `weight`, and blind to a level in each column.
    """
    (across, _), (down, _) = _angles(weight.sum(axis=1)), _angles(weight.sum(axis=0))
    m, n = np.transpose(orders)[..., None, None]
    patterns = np.cos(n * across[:, None]) * np.cos(m * down)
    patterns[0] = down
    patterns -= np.vecdot(patterns, weight)[..., None] / (weight.sum(axis=1, keepdims=True) + 1e-12)
    used = weight > 0
    root = np.sqrt(weight[used])
    basis, sizes = np.linalg.qr((patterns[:, used] * root).T)
    patterns[:] = 0
    patterns[: len(sizes), used] = (basis * np.sign(np.diag(sizes))).T * (root / (weight[used] + 1e-12))
    return patterns


def spectral_shapes(weight: NDArray, grid: Grid, *blind_to: NDArray) -> tuple[Floats, Floats]:
    """Orthonormal polynomials times a (..., frequency) weight, as (..., frequency, degree), and their sizes.

    A spectrum's product with one, over its size, is the fitted factor of that power of the frequency,
    whatever the spectrum holds of the shapes that they are `blind_to`.
    """
    powers = np.vander(grid.wide_mhz - grid.centre_mhz, SHAPES, increasing=True)
    # Speckle's variance falls with frequency, since a narrower beam fits more of them into a tile.
    root = np.sqrt(grid.wide_mhz / grid.centre_mhz)[:, None]
    columns = np.concatenate([*(shape[..., None] for shape in blind_to), weight[..., None] * powers], axis=-1)
    shapes, triangle = np.linalg.qr(columns * root)
    sizes = np.einsum("...ss->...s", triangle)[..., len(blind_to) :]
    return shapes[..., len(blind_to) :] * root * np.sign(sizes)[..., None, :], np.abs(sizes)


def _angles(used: Floats) -> tuple[Floats, int]:
    """From 0 to pi over the stretch that is used, and that stretch's length."""
    first, last = np.flatnonzero(used)[[0, -1]]
    return np.pi * (np.arange(len(used)) - first + 0.5) / (last - first + 1), int(last - first + 1)
