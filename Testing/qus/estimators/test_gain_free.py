import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter, gaussian_filter1d, label

from liverus.qus.estimators.fits import SpectralModel
from liverus.qus.estimators.gain_free import fit_gain_free
from liverus.qus.estimators.sums import SpectralSums
from liverus.qus.measure.attenuation import fit_spectra
from liverus.qus.reference.gain import GainDifference
from liverus.qus.settings import Basis
from liverus.qus.spectra.grid import Grid
from support.echoes import GEOMETRY, LIVER

GRID = Grid.over(GEOMETRY, (3.0, 6.0), (5.0, 30.0))
MHZ, DEPTH_CM = GRID.wide_mhz, GRID.gate_depths_mm[:, None] / 10
SHAPE = (2, GRID.columns, GRID.gates)
ECHO_DB = LIVER.bsc_db(MHZ) - 2 * 0.9 * DEPTH_CM * MHZ
# The higher a frequency, the sooner it sinks into the noise.
CLEAR = MHZ < 9 - DEPTH_CM
BELOW_PEAK_DB = np.where(CLEAR, 0, np.inf)


def sums_of(echo_db, valid):
    sums = SpectralSums(GRID, np.arange(len(MHZ))[GRID.band], np.zeros(GRID.columns))
    sums.add(np.broadcast_to(echo_db, (*SHAPE, len(MHZ))).astype(np.float32), np.broadcast_to(valid, SHAPE))
    return sums


def test_each_run_of_tiles_has_a_level_of_its_own():
    rng = np.random.default_rng(0)
    echo_db, valid = rng.normal(-40, 3, (*SHAPE, len(MHZ))), rng.random(SHAPE) < 0.7
    runs, count = label(valid, np.pad([[[1, 1, 1]]], ((1, 1), (1, 1), (0, 0))))
    x = np.zeros(echo_db.shape)
    for run in range(1, count + 1):
        x[runs == run] = echo_db[runs == run] - echo_db[runs == run].mean(axis=0)
    assert sums_of(echo_db, valid).x == pytest.approx(x.sum(axis=0), abs=1e-4)
    profile_alone = sums_of(ECHO_DB, valid)
    assert profile_alone.centring() @ ECHO_DB == pytest.approx(profile_alone.x, abs=1e-4)


def speckle(rng):
    return gaussian_filter1d(rng.normal(0, 3, (*SHAPE, len(MHZ))), 0.7) / np.sqrt(MHZ / 4.5)


def declared(echo_db, valid=True):
    sums, none = sums_of(echo_db, valid), np.zeros(GRID.gates)
    model, gain = SpectralModel(GRID.mhz, 4.5, 1540.0, 0.0), GainDifference(Basis.DECLARED, none, none)
    return fit_spectra(sums, model, fit_gain_free(sums, BELOW_PEAK_DB), gain)


@settings(max_examples=15)
@given(seed=st.integers(0, 10**6))
def test_any_level_of_any_tile_cancels_and_so_does_all_that_is_not_clear(seed):
    rng = np.random.default_rng(seed)
    valid, echo_db = rng.random(SHAPE) > 0.15, ECHO_DB + speckle(rng)
    spoilt = echo_db + rng.normal(0, 10, (*SHAPE, 1)) + ~CLEAR * rng.normal(0, 20, CLEAR.shape)
    plain, other = (fit_gain_free(sums_of(each, valid), BELOW_PEAK_DB) for each in (echo_db, spoilt))
    assert (other.value, other.error) == pytest.approx((plain.value, plain.error), abs=1e-4)
    assert fit_gain_free(sums_of(ECHO_DB, valid), BELOW_PEAK_DB).value == pytest.approx(0.9, abs=1e-4)


@pytest.mark.parametrize("gates", [5, GRID.gates])
def test_its_interval_covers_without_being_wide(gates):
    rng, valid = np.random.default_rng(gates), np.arange(GRID.gates) < gates
    fits = [fit_gain_free(sums_of(ECHO_DB + speckle(rng), valid), BELOW_PEAK_DB) for _ in range(150)]
    assert 0.9 <= np.mean([abs(fit.value - 0.9) < fit.error for fit in fits]) <= 0.99


def test_intervals_cover_in_a_narrow_roi_of_patchy_tissue():
    rng, covered = np.random.default_rng(1), []
    for _ in range(80):
        patches = gaussian_filter(rng.normal(0, 7, (60, 60)), 2)[20 : 20 + GRID.columns, 20 : 20 + GRID.gates]
        fit = declared(ECHO_DB + patches[..., None] + speckle(rng), np.arange(GRID.columns)[:, None] < 8)
        covered.append(
            fit.estimates["attenuation_db_cm_mhz"].low < 0.9 < fit.estimates["attenuation_db_cm_mhz"].high
        )
    assert np.mean(covered) >= 0.9


def test_a_power_law_does_not_contradict_equal_settings_but_a_tgc_with_its_slope_does():
    noise = speckle(np.random.default_rng(0)) / 5
    steeper = LIVER.bsc_db(MHZ) - 2 * 0.9 * DEPTH_CM * 4.5 * (MHZ / 4.5) ** 1.25
    assert not declared(steeper + noise).contradicted
    assert declared(ECHO_DB + 1.6 * DEPTH_CM + noise).contradicted
