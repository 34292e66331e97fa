"""The RF simulator against its own stated truth, with plain estimators written for this file."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import hilbert

from liverus.simulate.qus.frames import TYPICAL_COUNTS, simulate_frames
from liverus.simulate.qus.scanner import CONVEX, LINEAR, PHASED
from liverus.simulate.qus.scene import Inclusion, Layer, Reverberation, Scene, Shadow, Vessel
from liverus.simulate.qus.tissue import PHANTOM, Tissue

SMALL = replace(LINEAR, lines=96, samples=1400)


def stack(scene, scanner=SMALL, frames=1, **options):
    return np.array(list(simulate_frames(scene, scanner, frames, **options)), np.float32) - scanner.dc_offset


def level_db(rf, scanner, lines, top_mm, bottom_mm):
    rows = (scanner.depths_mm > top_mm) & (scanner.depths_mm < bottom_mm)
    return 10 * np.log10(np.mean(rf[:, lines][..., rows] ** 2))


def spectra_db(rf, scanner, gate=256):
    gates = np.lib.stride_tricks.sliding_window_view(rf, gate, axis=-1)[..., :: gate // 2, :]
    power = np.mean(np.abs(np.fft.rfft(gates * np.hanning(gate))) ** 2, axis=(0, 1))
    depth_cm = (np.arange(len(power)) + 1) * gate / 2 * scanner.sample_mm / 10
    return depth_cm, np.fft.rfftfreq(gate, 1e6 / scanner.sampling_hz), 10 * np.log10(power)


@pytest.mark.parametrize(
    ("scanner", "tissue", "band"),
    [
        (SMALL, Tissue(0.3, 80, 33), (3, 6)),
        (SMALL, Tissue(1.2, 160, 22), (3, 6)),
        (SMALL, Tissue(0.6, 120, 27, exponent=1.3), (3, 6)),
        (replace(CONVEX, samples=1800), Tissue(0.8), (2, 4)),
        (replace(PHASED, samples=1100), Tissue(0.4), (1.8, 3.2)),
    ],
)
def test_spectral_ratio_follows_the_true_attenuation_and_backscatter(scanner, tissue, band):
    gate = round(32 * scanner.sampling_hz / 1e6 / LINEAR.centre_mhz / 2) * 2 + 64
    depth_cm, mhz, sample = spectra_db(stack(tissue, scanner, 8, seed=1), scanner, gate)
    _, _, reference = spectra_db(stack(PHANTOM, scanner, 8, seed=2), scanner, gate)
    inside = (mhz >= band[0]) & (mhz <= band[1])
    mhz, ratio = mhz[inside], (sample - reference)[:, inside]
    loss = 2 * depth_cm[:, None] * (tissue.attenuation_db_cm(mhz) - PHANTOM.attenuation_db_cm(mhz))
    residual = ratio + loss - 10 * np.log10(tissue.bsc(mhz) / PHANTOM.bsc(mhz))
    assert abs(residual.mean()) < 0.2
    assert abs(np.polyfit(depth_cm, residual.mean(axis=1), 1)[0] / 2 / mhz.mean()) < 0.02
    assert abs(np.polyfit(mhz, residual.mean(axis=0), 1)[0]) < 0.2


def test_backscatter_matches_a_value_worked_by_hand():
    # k = 183.6 /cm and a = 0.006 cm: 1.1363e9 * 4.6656e-14 * 1000 * exp(-1.0036) / 9
    assert Tissue(esd_um=120, eac_db=30).bsc(4.5) == pytest.approx(2.159e-3, rel=1e-3)


def test_echoes_peak_near_the_focus_at_the_stated_level():
    flat = replace(LINEAR, tgc_db_cm=0, lines=96)
    lossless = stack(Tissue(0.0), replace(flat, gain_db=-12), 2)
    near, focus, far = (level_db(lossless, flat, slice(None), z - 2, z + 2) for z in (5, 19, 36))
    assert focus > max(near, far) + 5
    typical = level_db(stack(Tissue(0.6), flat, 2), flat, slice(None), 19, 21)
    assert typical == pytest.approx(20 * np.log10(TYPICAL_COUNTS), abs=0.6)


def test_neighbouring_lines_correlate_and_the_edges_do_not():
    rf = stack(Tissue(), frames=3)[..., 600:].transpose(1, 0, 2).reshape(SMALL.lines, -1)
    correlation = np.corrcoef(rf)
    assert 0.7 < correlation[40, 41] < 0.95
    assert abs(correlation[40, 52]) < 0.15
    assert abs(correlation[0, -1]) < 0.15


@pytest.mark.parametrize("wanted", [0.0, 0.8, 1.0])
def test_frames_correlate_as_asked_and_always_have_their_own_noise(wanted):
    first, second = stack(Tissue(), frames=2, frame_correlation=wanted)
    assert np.corrcoef(first.ravel(), second.ravel())[0, 1] == pytest.approx(wanted, abs=0.05)
    assert not np.array_equal(first, second)


def test_the_seed_decides_the_frames():
    assert np.array_equal(stack(Tissue(), seed=4), stack(Tissue(), seed=4))
    assert not np.array_equal(stack(Tissue(), seed=4), stack(Tissue(), seed=5))


def test_noise_is_amplified_by_the_tgc():
    noise = stack(Tissue(eac_db=-100), replace(SMALL, snr_db=20))
    rise = level_db(noise, SMALL, slice(None), 24, 26) - level_db(noise, SMALL, slice(None), 4, 6)
    assert rise == pytest.approx(2 * SMALL.tgc_db_cm, abs=0.3)


def test_loud_echoes_clip_instead_of_wrapping():
    frame = next(simulate_frames(Tissue(), replace(SMALL, gain_db=40, full_scale=8191)))
    assert (frame.min(), frame.max()) == (-8192, 8191)
    assert np.mean(np.abs(frame) >= 8191) > 0.5


def test_structures_change_the_echo_where_they_are_placed():
    def change(scene, lines, top_mm, bottom_mm, scanner=SMALL):
        after, before = stack(scene, scanner), stack(Tissue())
        return level_db(after, SMALL, lines, top_mm, bottom_mm) - level_db(
            before, SMALL, lines, top_mm, bottom_mm
        )

    left, middle, right = slice(0, 16), slice(42, 54), slice(80, 96)
    vessel = Scene(vessels=(Vessel(0, 15, 3),))
    assert change(vessel, middle, 14, 16) < -20
    assert change(vessel, middle, 11.5, 12) > 6
    assert change(vessel, middle, 20, 25) > 2
    shadow = Scene(shadows=(Shadow(-6, 10, 5),))
    assert change(shadow, left, 13, 25) < -15
    assert change(shadow, right, 13, 25) == pytest.approx(0, abs=0.01)
    assert shadow.clutter(SMALL)[left, 600:].all()
    assert not shadow.clutter(SMALL)[right].any()
    inclusion = Scene(inclusions=(Inclusion(0, 15, 5, Tissue(eac_db=33)),))
    assert change(inclusion, middle, 13, 17) == pytest.approx(6, abs=0.1)
    assert change(Scene(wall=(Layer(10, Tissue(1.2)),)), middle, 14, 16) == pytest.approx(-4.6, abs=0.6)
    assert change(Scene(reverberations=(Reverberation(0, 6, 5),)), middle, 11.8, 12.2) > 8
    assert -6 < change(Scene(), slice(0, 6), 15, 25, replace(SMALL, dim_edges=True)) < -4
    assert change(Scene(), middle, 0, 1, replace(SMALL, ring_down_mm=3)) > 20


@pytest.mark.parametrize(
    ("scene", "low", "high"),
    [(Scene(), 0.95, 1.05), (Scene(scatterers_per_mm2=10), 0.1, 0.5), (Scene(coherent_ratio=2), 2.6, 2.95)],
)
def test_speckle_is_rayleigh_unless_sparse_or_coherent(scene, low, high):
    intensity = np.abs(hilbert(stack(scene, frames=4)))[..., 300:1300] ** 2
    flat = intensity / intensity.mean(axis=(0, 1))
    # A Rician envelope with k = 2 has m = (1 + k^2)^2 / (1 + 2 k^2) = 2.78.
    assert low < 1 / flat.var() < high
