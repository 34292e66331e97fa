"""RF frames as a scanner would store them."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from liverus.simulate.qus.propagation import Propagation
from liverus.simulate.qus.scanner import LINEAR, Scanner
from liverus.simulate.qus.scene import Scene
from liverus.simulate.qus.tissue import Tissue

# The RMS of a typical liver at the nominal depth, with no extra gain.
TYPICAL_COUNTS = 600.0
RING_DOWN_COUNTS = 20_000.0


def simulate_frames(
    scene: Scene | Tissue,
    scanner: Scanner = LINEAR,
    frames: int = 1,
    seed: int = 0,
    frame_correlation: float = 0.0,
) -> Iterator[np.ndarray]:
    """Yield int16 (line, sample) frames.

    `frame_correlation` is that of the speckle from one frame to the next: 0 for a probe that leaves the
    plane, 1 for a still one. The noise is new in every frame; structures stay in place.
    """
    if not 0 <= frame_correlation <= 1:
        raise ValueError("frame_correlation must lie between 0 and 1.")
    chain = _chain(scene if isinstance(scene, Scene) else Scene(scene), scanner)
    rng = np.random.default_rng(seed)
    echo = chain.speckle(rng)
    for index in range(frames):
        if index and frame_correlation < 1:
            echo = frame_correlation * echo + (1 - frame_correlation**2) ** 0.5 * chain.speckle(rng)
        yield chain.digitise(echo, rng)


class _Chain:
    """Everything that is the same in each frame of a scan."""

    def __init__(self, scene: Scene, scanner: Scanner) -> None:
        self._scanner = scanner
        self._propagation = Propagation(scene, scanner)
        strength = 10 ** (scene.echogenicity_db(scanner) / 20) * scanner.edge_amplitude(scanner.depths_mm)
        self._occupied = None
        if scene.scatterers_per_mm2 is not None:
            spacing_mm = scanner.face_spacing_mm + scanner.angle_step_rad * scanner.depths_mm
            self._occupied = np.clip(scene.scatterers_per_mm2 * spacing_mm * scanner.sample_mm, 1e-9, 1)
            strength = strength / np.sqrt(self._occupied)
        self._strength = self._propagation.extend(strength).astype(np.float32)

        tgc_db = scanner.tgc_db_cm * (scanner.depths_mm - scanner.nominal_depth_mm) / 10
        self._gain = (TYPICAL_COUNTS * 10 ** ((scanner.gain_db + tgc_db) / 20)).astype(np.float32)
        fixed = scanner.dc_offset + _ring_down(scanner) + _reverberations(scene, scanner)
        if scene.coherent_ratio:
            rms = scene.coherent_ratio * self._propagation.expected_rms()
            fixed = fixed + self._gain * rms * np.sqrt(2) * _carrier(scanner, scanner.depths_mm)
        self._fixed_counts = fixed.astype(np.float32)

    def speckle(self, rng: np.random.Generator) -> np.ndarray:
        scatterers = rng.standard_normal(self._propagation.field_shape, np.float32)
        if self._occupied is not None:
            scatterers *= rng.random(scatterers.shape, np.float32) < self._occupied
        scatterers *= self._strength
        return self._propagation.echo(scatterers)

    def digitise(self, echo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        counts = rng.standard_normal(echo.shape, np.float32)
        counts *= 10 ** (-self._scanner.snr_db / 20)
        counts += echo
        counts *= self._gain
        counts += self._fixed_counts
        limit = self._scanner.full_scale
        return np.clip(np.rint(counts, out=counts), -limit - 1, limit, out=counts).astype(np.int16)


_chain = lru_cache(maxsize=2)(_Chain)


def _microseconds(scanner: Scanner, depth_mm: np.ndarray) -> np.ndarray:
    return depth_mm / scanner.sample_mm / (scanner.sampling_hz / 1e6)


def _carrier(scanner: Scanner, depth_mm: np.ndarray) -> np.ndarray:
    return np.cos(2 * np.pi * scanner.centre_mhz * _microseconds(scanner, depth_mm))


def _ring_down(scanner: Scanner) -> np.ndarray:
    """The same in every line, and 40 dB down at `ring_down_mm`."""
    if not scanner.ring_down_mm:
        return np.zeros(scanner.samples)
    decay = 100 ** (-scanner.depths_mm / scanner.ring_down_mm)
    return RING_DOWN_COUNTS * decay * _carrier(scanner, scanner.depths_mm)


def _reverberations(scene: Scene, scanner: Scanner) -> np.ndarray:
    """In counts, as they appear after the TGC."""
    counts = np.zeros((scanner.lines, scanner.samples))
    for source in scene.reverberations:
        bounce = np.maximum(np.rint(scanner.depths_mm / source.depth_mm), 1)
        offset_mm = scanner.depths_mm - bounce * source.depth_mm
        envelope = np.exp(-2 * (np.pi * scanner.pulse_sigma_mhz * _microseconds(scanner, offset_mm)) ** 2)
        peak = TYPICAL_COUNTS * 10 ** (
            (scanner.gain_db + source.level_db - source.decay_db * (bounce - 1)) / 20
        )
        counts[source.lines(scanner)] += peak * envelope * _carrier(scanner, offset_mm)
    return counts
