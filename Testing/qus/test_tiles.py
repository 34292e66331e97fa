import numpy as np
import pytest

from liverus.qus.geometry import Geometry, ProbeKind
from liverus.qus.spectra.grid import Grid
from liverus.qus.spectra.tiles import gate_spectra


@pytest.mark.parametrize("gates", [slice(None), slice(2, 5)])
def test_folded_gates_give_the_hann_spectra_whatever_the_offset(gates):
    grid = Grid.over(Geometry(ProbeKind.LINEAR, 37, 900, 40e6, line_spacing_mm=0.15), (3.0, 6.0), (2.0, 16.0))
    rf = np.random.default_rng(0).normal(5, 1, grid.geometry.shape).astype(np.float32)
    starts = grid.step_samples * np.arange(grid.gates)[gates]
    samples = rf[grid.area][:, starts[:, None] + np.arange(grid.gate_samples)]
    position = (np.arange(grid.gate_samples) + 0.5) / grid.gate_samples
    window = np.sin(np.pi * position) ** 2
    centred = samples - np.average(samples, axis=2, weights=window, keepdims=True)
    waves = np.exp(-2j * np.pi * np.outer(position - 0.5, grid.wide_mhz * grid.gate_us))
    real, imaginary = gate_spectra(rf, grid, gates).swapaxes(0, 1)
    assert real + 1j * imaginary == pytest.approx(centred * window @ waves / np.linalg.norm(window), abs=1e-4)
