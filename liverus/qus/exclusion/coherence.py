"""Ring-down and reverberation: echoes that stay alike over far more lines than a speckle spans."""

import numpy as np

from liverus.qus.exclusion.cells import Cells, Flags, grown, mean_over, widened

# Twelve wavelengths: speckle is that wide only past an f-number of about ten.
LAG_COLUMNS = 6
# Window in cells, and the correlation that speckle does not reach by chance in it.
LOCAL = ((7, 5), 0.72)
ACROSS = ((41, 3), 0.5)
FRINGE = 0.5


def coherent(cells: Cells) -> Flags:
    columns, rows = cells.power.shape
    flags = np.zeros((columns, rows), bool)
    if columns < LAG_COLUMNS + LOCAL[0][0]:
        return flags
    echoes = cells.echoes[cells.lines // 2 :: cells.lines][:columns].astype(np.complex128)
    shared = np.einsum("crb,crb->cr", echoes[:-LAG_COLUMNS], echoes[LAG_COLUMNS:].conj())
    power = np.einsum("crb,crb->cr", echoes.view(np.float64), echoes.view(np.float64))
    total = (power[:-LAG_COLUMNS] + power[LAG_COLUMNS:]) / 2
    # Each cell gets one vote, so that neither a loud neighbour nor the gain decides for the window.
    alike = (shared / (total + 1e-300)).astype(np.complex64)
    found = np.zeros(alike.shape, bool)
    for window, threshold in (LOCAL, ACROSS):
        share = mean_over(np.ones(alike.shape, np.float32), window)
        correlation = np.abs(mean_over(alike, window)) / np.sqrt(share)
        found |= grown(correlation > threshold * 0.75, correlation > threshold * 0.75 * FRINGE / 0.72)
    flags[:-LAG_COLUMNS] = found
    flags[LAG_COLUMNS:] |= found
    return widened(flags, 1, 0)
