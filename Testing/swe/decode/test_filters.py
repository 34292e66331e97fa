import numpy as np
import pytest
from scipy import ndimage

from liverus.swe.cells import disc_sums
from liverus.swe.decode.filters import bounds_of_pieces, grow, local_sum, median_3x3, shrink

VALUES = np.random.default_rng(0).integers(0, 200, (9, 14))


@pytest.mark.parametrize("reach", [0, 1, 4, 12])
@pytest.mark.parametrize("values", [VALUES > 180, VALUES.astype(np.uint8), VALUES.T - np.float32(90)])
def test_square_filters_are_scipys(values, reach):
    side = 2 * reach + 1
    assert np.array_equal(grow(values, reach), ndimage.maximum_filter(values, side, mode="nearest"))
    assert np.array_equal(shrink(values, reach), ndimage.minimum_filter(values, side, mode="nearest"))
    sums = ndimage.convolve(values.astype(float), np.ones((side, side)), mode="constant")
    assert np.array_equal(local_sum(values.astype(float), reach), sums)


@pytest.mark.parametrize("share", [0, 0.004, 0.03, 0.4])
def test_pieces_are_scipys_however_sparse(share):
    mask = np.random.default_rng(1).random((60, 70)) < share
    places = ndimage.find_objects(ndimage.label(mask, np.ones((3, 3)))[0])
    assert bounds_of_pieces(mask) == [(x.start, y.start, x.stop, y.stop) for y, x in places]


def test_the_median_is_scipys():
    picture = np.dstack([VALUES, VALUES[::-1], VALUES // 50]).astype(np.uint8)
    assert np.array_equal(median_3x3(picture), ndimage.median_filter(picture, (3, 3, 1), mode="nearest"))


@pytest.mark.parametrize("radius", [0.5, 1.5, 2.9, 11])
def test_disc_sums_are_a_convolution(radius):
    dy, dx = np.mgrid[-11:12, -11:12]
    layers, disc = np.array([VALUES, VALUES[::-1]], float), dx**2 + dy**2 <= radius**2
    assert np.array_equal(disc_sums(layers, radius), ndimage.convolve(layers, disc[None], mode="constant"))
