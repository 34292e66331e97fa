"""RF from PyMUST (Garcia and colleagues, LGPL-2.1), which sums waves between elements and scatterers.

It shares neither code nor approximations with our simulator. Frames are kept, since each takes seconds.
"""

from pathlib import Path

import numpy as np

SOUND_SPEED_M_S = 1540.0
SAMPLING_HZ = 40e6
ELEMENTS, PITCH_M = 64, 0.3e-3
LINES, LINE_SPACING_M, SAMPLES = 96, 0.15e-3, 1600
F_NUMBER = 2.0
WIDTH_M, TOP_M, BOTTOM_M = 20e-3, 3e-3, 31e-3
SCATTERERS_PER_MM2 = 60
# PyMUST holds a scatterers x elements matrix, and is fastest while that fits the processor's cache.
CHUNK = 1000


def cached_frame(cache: Path, db_cm_mhz: float, index: int) -> np.ndarray:
    """One beamformed (line, sample) frame. Each medium and frame has scatterers of its own."""
    path = cache / f"pymust-{db_cm_mhz:.2f}-{index}.npy"
    if not path.exists():
        rng = np.random.default_rng([round(100 * db_cm_mhz), index])
        frame = _beamform(_channel_data(db_cm_mhz, rng))
        cache.mkdir(parents=True, exist_ok=True)
        np.save(path, frame)
    return np.load(path)


def _channel_data(db_cm_mhz: float, rng: np.random.Generator) -> np.ndarray:
    """(sample, element) echoes of a plane wave."""
    import pymust

    probe = pymust.utils.Param()
    probe.fc, probe.fs, probe.bandwidth, probe.c = 5e6, SAMPLING_HZ, 75, SOUND_SPEED_M_S
    probe.Nelements, probe.pitch, probe.width, probe.radius = ELEMENTS, PITCH_M, 0.9 * PITCH_M, np.inf
    probe.attenuation = db_cm_mhz
    options = pymust.utils.Options()
    options.ElementSplitting, options.dBThresh = 1, -60

    count = round(SCATTERERS_PER_MM2 * WIDTH_M * (BOTTOM_M - TOP_M) * 1e6)
    x, z = rng.uniform(-WIDTH_M / 2, WIDTH_M / 2, count), np.sort(rng.uniform(TOP_M, BOTTOM_M, count))
    channels = np.zeros((2 * SAMPLES, ELEMENTS))
    for part in np.array_split(np.array([x, z, rng.normal(size=count)]), count // CHUNK, axis=1):
        echoes, _ = pymust.simus(*part, np.zeros((1, ELEMENTS)), probe, options)
        channels[: len(echoes)] += echoes
    return channels


def _beamform(channels: np.ndarray) -> np.ndarray:
    """Delay and sum, with an aperture that grows with depth."""
    x = (np.arange(LINES)[:, None] - (LINES - 1) / 2) * LINE_SPACING_M
    z = np.arange(SAMPLES) * SOUND_SPEED_M_S / 2 / SAMPLING_HZ
    half_aperture = np.maximum(z / F_NUMBER / 2, 2 * PITCH_M)
    frame = np.zeros((LINES, SAMPLES))
    for element, echo in enumerate(channels.T):
        offset = x - (element - (ELEMENTS - 1) / 2) * PITCH_M
        arrival = (z + np.hypot(offset, z)) / SOUND_SPEED_M_S * SAMPLING_HZ
        weight = np.cos(np.pi / 2 * np.minimum(np.abs(offset) / half_aperture, 1))
        frame += weight * np.interp(arrival, np.arange(len(echo)), echo)
    return frame.astype(np.float32)
