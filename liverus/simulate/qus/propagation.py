"""From a field of scatterers to the echo at the probe: a linear filter that changes with depth.

The field is cut into overlapping slabs with triangular weights that sum to one. Each slab is filtered by
pulse x sqrt(BSC) x round-trip loss x diffraction as they are at its centre, and blurred across lines by the
beam. Adding the slabs up interpolates the filter linearly in depth. There is no dispersion, refraction or
multiple scattering.
"""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from liverus.simulate.qus.scanner import Scanner
from liverus.simulate.qus.scene import Scene
from liverus.simulate.qus.tissue import Tissue

SLAB_PERIODS = 8
# Unseen lines beyond the edges, which keep the blur's FFT from wrapping one edge onto the other.
GUARD_LINES = 16
TYPICAL_LIVER = Tissue(db_cm_mhz=0.6)


class Propagation:
    """Unit-variance scatterers give unit RMS in a typical liver at the nominal depth."""

    def __init__(self, scene: Scene, scanner: Scanner) -> None:
        self._scanner = scanner
        self._hop = 2 * fft.next_fast_len(
            round(SLAB_PERIODS / 2 * scanner.sampling_hz / 1e6 / scanner.centre_mhz), real=True
        )
        self._centres = np.arange(-(-scanner.samples // self._hop) + 1) * self._hop
        mhz = fft.rfftfreq(3 * self._hop, 1e6 / scanner.sampling_hz)
        self._mhz = mhz[mhz < scanner.centre_mhz + 5 * scanner.pulse_sigma_mhz]

        depth_mm = self._centres[:, None] * scanner.sample_mm
        diffraction, half_width_mm = scanner.beam(depth_mm, self._mhz)
        system = scanner.pulse(self._mhz) * diffraction / self._typical_rms()
        self._padded_lines = fft.next_fast_len(scanner.lines + GUARD_LINES)
        self._axial = (self._tissue_amplitude(scene) * system).astype(np.float32)
        spacing_mm = scanner.face_spacing_mm + scanner.angle_step_rad * depth_mm
        self._lateral = self._blur(spacing_mm / half_width_mm)

    @property
    def field_shape(self) -> tuple[int, int]:
        """The scatterers' grid: the scan's, then unseen lines beyond its last and before its first."""
        return self._padded_lines, self._scanner.samples

    def extend(self, by_line: np.ndarray) -> np.ndarray:
        """Continue an array's edge lines into the unseen ones."""
        unseen = self._padded_lines - self._scanner.lines
        return by_line[np.r_[: self._scanner.lines, [-1] * (unseen // 2), [0] * (unseen - unseen // 2)]]

    def echo(self, scatterers: np.ndarray) -> np.ndarray:
        hop, lines, samples = self._hop, self._scanner.lines, self._scanner.samples
        slabs = len(self._centres)
        padded = np.zeros((self._padded_lines, (slabs + 2) * hop), np.float32)
        start = 3 * hop // 2
        padded[:, start : start + samples] = scatterers
        weights = np.clip(1 - np.abs(np.arange(3 * hop, dtype=np.float32) - start) / hop, 0, None)
        spectra = fft.rfft(sliding_window_view(padded, 3 * hop, axis=1)[:, ::hop] * weights)
        spectra = fft.fft(spectra[..., : len(self._mhz)] * self._axial, axis=0, overwrite_x=True)
        spectra *= self._lateral
        spectra = fft.ifft(spectra, axis=0, overwrite_x=True)[:lines]
        pieces = fft.irfft(spectra, 3 * hop).reshape(lines, slabs, 3, hop)
        total = np.zeros((lines, slabs + 2, hop), np.float32)
        for third in range(3):
            total[:, third : third + slabs] += pieces[:, :, third]
        return total.reshape(lines, -1)[:, start : start + samples]

    def expected_rms(self) -> np.ndarray:
        """Of the echo of unit-variance scatterers, for each (line, sample)."""
        by_slab = self._rms(self._axial[: self._scanner.lines])
        return np.array([np.interp(np.arange(self._scanner.samples), self._centres, row) for row in by_slab])

    def _rms(self, amplitude: np.ndarray) -> np.ndarray:
        return np.sqrt(2 * np.sum(amplitude**2, axis=-1) / (3 * self._hop))

    def _typical_rms(self) -> float:
        scanner, mhz = replace(self._scanner, focus_mm=self._scanner.nominal_depth_mm), self._mhz
        diffraction, _ = scanner.beam(np.array(scanner.focus_mm), mhz)
        loss_db = 2 * TYPICAL_LIVER.attenuation_db_cm(mhz) * scanner.focus_mm / 10
        tissue = np.sqrt(TYPICAL_LIVER.bsc(mhz)) * 10 ** (-loss_db / 20)
        return float(self._rms(scanner.pulse(mhz) * diffraction * tissue))

    def _tissue_amplitude(self, scene: Scene) -> np.ndarray:
        """sqrt(BSC) at each slab's centre, less the loss on the way there and back."""
        scanner, mhz = self._scanner, self._mhz
        tissues, index = scene.media(scanner)
        index = np.pad(index, ((0, 0), (0, self._centres[-1] + 1 - scanner.samples)), mode="edge")
        loss_db = np.zeros((scanner.lines, len(self._centres), len(mhz)))
        for number, tissue in enumerate(tissues):
            inside = index == number
            path_cm = (np.cumsum(inside, axis=1) - inside)[:, self._centres] * scanner.sample_mm / 10
            loss_db += 2 * path_cm[..., None] * tissue.attenuation_db_cm(mhz)
        for shadow in scene.shadows:
            behind = np.outer(shadow.lines(scanner), self._centres * scanner.sample_mm > shadow.depth_mm)
            loss_db[behind] += shadow.loss_db * mhz / scanner.centre_mhz
        scattering = np.sqrt([tissue.bsc(mhz) for tissue in tissues])[index[:, self._centres]]
        return self.extend(scattering * 10 ** (-loss_db / 20))

    def _blur(self, spacing_over_width: np.ndarray) -> np.ndarray:
        """The lateral transfer function. It keeps the power, which `Scanner.beam` has accounted for."""
        offset = fft.fftfreq(self._padded_lines, 1 / self._padded_lines)[:, None, None]
        profile = np.exp(-np.minimum((offset * spacing_over_width) ** 2, 40))
        profile /= np.sqrt(np.sum(profile**2, axis=0))
        return fft.fft(profile, axis=0).real.astype(np.float32)
