"""Speckle by plain convolution, with any beam width and carrier, for the automatic ROI and the readers."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from liverus.qus.geometry import Geometry, ProbeKind

GEOMETRY = Geometry(ProbeKind.LINEAR, 192, 2080, 40e6, line_spacing_mm=0.2)
X_MM, Z_MM = GEOMETRY.to_mm(np.arange(GEOMETRY.lines)[:, None], np.arange(GEOMETRY.samples))


def echoes_of(scatterers, cycles_a_sample=0.125, beam_lines=1.2):
    """With an RMS of 1 for scatterers of unit variance. `beam_lines` = 0 gives independent lines."""
    frequency = np.fft.rfftfreq(scatterers.shape[1])
    pulse = np.exp(-0.5 * ((frequency / cycles_a_sample - 1) / 0.22) ** 2)
    rf = np.fft.irfft(np.fft.rfft(scatterers) * pulse / np.sqrt(np.mean(pulse**2)), scatterers.shape[1])
    if beam_lines:
        rf = gaussian_filter1d(rf, beam_lines, axis=0, mode="wrap") * np.sqrt(2 * np.sqrt(np.pi) * beam_lines)
    return rf


def speckle(level_db=0.0, seed=0, noise_db=-45.0, shape=GEOMETRY.shape, **beam):
    rng = np.random.default_rng(seed)
    rf = echoes_of(rng.standard_normal(shape) * 10 ** (np.asarray(level_db) / 20), **beam)
    return (1000 * (rf + 10 ** (noise_db / 20) * rng.standard_normal(shape))).astype(np.float32)


def disc(x_mm, z_mm, radius_mm):
    return np.hypot(X_MM - x_mm, Z_MM - z_mm) <= radius_mm
