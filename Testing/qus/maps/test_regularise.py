import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import uniform_filter

from liverus.qus.maps.regularise import noise_sd
from liverus.qus.maps.regularise import regularise as regularise_all


def regularise(blocks, **options):
    return regularise_all([blocks], **options)[0]


def overlapping_noise(shape, seed=0):
    """Unit variance, and correlated like blocks that overlap by 75%."""
    return 4 * uniform_filter(np.random.default_rng(seed).normal(size=shape), 4, mode="wrap")


def test_a_step_survives_and_the_noise_does_not():
    truth = np.where(np.arange(40)[:, None] < 20, 0.0, 3.0) * np.ones(40)
    error = regularise(truth + overlapping_noise(truth.shape), strength=2.5) - truth
    assert np.sqrt(np.mean(np.delete(error, np.s_[18:22], axis=0) ** 2)) < 0.25


def test_an_edge_hardly_raises_the_noise_estimate():
    blocks = overlapping_noise((60, 60))
    blocks[30:] += 100
    assert noise_sd(blocks) == pytest.approx(1, abs=0.15)


def test_a_small_island_leans_on_the_blocks_across_the_gap():
    blocks = overlapping_noise((30, 30))
    blocks[20:, 20:] = np.nan
    blocks[25:27, 25:27] = 2
    assert np.abs(regularise(blocks)[25:27, 25:27]).max() < 0.5


def test_a_ridge_is_rejected_only_when_asked():
    blocks = overlapping_noise((30, 30))
    blocks[5:25, 14:16] += 6
    assert regularise(blocks)[8:22, 14:16].mean() > 3
    assert regularise(blocks, reject_ridges=True)[8:22, 14:16].mean() < 1.5


def test_grids_that_are_solved_together_leave_each_other_alone():
    grids = [10**seed * overlapping_noise((12, 9), seed) for seed in range(3)]
    grids[1:1] = np.full((12, 9), np.nan), np.ones((12, 9))
    strengths, ridges = (0.2, 1, 1, 0.1, 0.3), (False, True, True, True, False)
    together = regularise_all(grids, strength=strengths, reject_ridges=ridges)
    for found, blocks, strength, ridged in zip(together, grids, strengths, ridges, strict=True):
        alone = regularise(blocks, strength=strength, reject_ridges=ridged)
        assert found == pytest.approx(alone, nan_ok=True)


def test_a_region_too_small_for_structure_is_flat():
    blocks = overlapping_noise((20, 20))[:4, :5]
    assert regularise(blocks) == pytest.approx(np.full((4, 5), blocks.mean()), abs=0.02)


@pytest.mark.filterwarnings("error")
@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    shape=st.tuples(st.integers(1, 14), st.integers(1, 14)),
    missing=st.sampled_from([0, 0.3, 0.9, 1]),
    scale=st.sampled_from([1e-6, 1, 1e4]),
    seed=st.integers(0, 99),
)
def test_gaps_range_and_units_are_respected(shape, missing, scale, seed):
    blocks = overlapping_noise((14, 14), seed)[: shape[0], : shape[1]]
    blocks[np.random.default_rng(seed).random(shape) < missing] = np.nan
    smooth = regularise(blocks, reject_ridges=True)
    valid = np.isfinite(blocks)
    assert np.array_equal(np.isfinite(smooth), valid)
    assert (smooth[valid] <= blocks[valid].max(initial=-np.inf) + 0.01).all()
    assert (smooth[valid] >= blocks[valid].min(initial=np.inf) - 0.01).all()
    rescaled = regularise((blocks + 7) * scale, reject_ridges=True) / scale - 7
    assert rescaled[valid] == pytest.approx(smooth[valid], abs=0.01)
