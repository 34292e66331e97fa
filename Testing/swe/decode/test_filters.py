import numpy as np
import pytest
from scipy import ndimage

from liverus.swe.cells import disc_sums
from liverus.swe.decode.colour import GREY, chroma, make_overview
from liverus.swe.decode.detect.annotations import _fitted
from liverus.swe.decode.detect.strips import find_strips
from liverus.swe.decode.filters import grow, local_sum, median_3x3, shrink
from liverus.swe.decode.pieces import Pieces
from liverus.swe.quantiles import quantiles

VALUES = np.random.default_rng(0).integers(0, 200, (9, 14))


@pytest.mark.parametrize("reach", [0, 1, 4, 12])
@pytest.mark.parametrize("values", [VALUES > 180, VALUES.astype(np.uint8), VALUES.T - np.float32(90)])
def test_square_filters_are_scipys(values, reach):
    side = 2 * reach + 1
    assert np.array_equal(grow(values, reach), ndimage.maximum_filter(values, side, mode="nearest"))
    assert np.array_equal(shrink(values, reach), ndimage.minimum_filter(values, side, mode="nearest"))
    sums = ndimage.convolve(values.astype(float), np.ones((side, side)), mode="constant")
    assert np.array_equal(local_sum(values.astype(float), reach), sums)


@pytest.mark.parametrize("diagonal", [False, True])
@pytest.mark.parametrize("shape", [(60, 70), (1, 40), (40, 1)])
@pytest.mark.parametrize("share", [0, 0.004, 0.03, 0.4, 0.6, 1])
def test_pieces_are_scipys_however_sparse(share, shape, diagonal):
    mask = np.random.default_rng(1).random(shape) < share
    labels, count = ndimage.label(mask, np.ones((3, 3)) if diagonal else None)
    pieces = Pieces(mask, diagonal)
    assert pieces.bounds.tolist() == [
        [x.start, y.start, x.stop, y.stop] for y, x in ndimage.find_objects(labels)
    ]
    assert np.array_equal(pieces.areas, np.bincount(labels.ravel())[1:])
    assert np.array_equal(pieces.painted(np.arange(1, count + 1)), labels)


def test_a_mask_without_pixels_has_no_pieces():
    assert not Pieces(np.zeros((0, 0), bool)).areas.size


@pytest.mark.parametrize("kind", [np.uint8, float])
def test_colourfulness_is_the_amplitude_of_chroma_all_over_the_cube(kind):
    colour = np.mgrid[:256:15, :256:15, :256:15].reshape(3, -1).astype(kind)
    assert np.allclose(GREY.colourfulness(colour), np.abs(chroma(colour)), rtol=1e-6)


@pytest.mark.parametrize("percent", [5, 50, 99, 100])
@pytest.mark.parametrize("levels", [VALUES, VALUES[:1, :1]])
def test_percentiles_of_levels_are_numpys(levels, percent):
    assert quantiles(levels.astype(np.uint8), percent / 100)[0] == pytest.approx(
        np.percentile(levels, percent)
    )


def test_an_arc_gives_its_circle():
    points = 40 + 25j + 17 * np.exp(1j * np.linspace(0, 2, 30))
    assert _fitted(points, 37 + 29j) == pytest.approx((40 + 25j, 17))


@pytest.mark.parametrize(("gap", "lengths"), [(0, [241]), (2, [241]), (3, [130, 108])])
def test_only_a_gap_wider_than_a_tick_parts_a_strip(gap, lengths):
    rgb = np.zeros((700, 700, 3), np.uint8)
    rgb[100:341, 50:62, 0], rgb[100:341, 50:62, 1] = 255, np.arange(241)[:, None]
    rgb[230 : 230 + gap] //= 20
    assert [strip.rect.height for strip in find_strips(rgb, make_overview(rgb))] == lengths


def test_the_median_is_scipys():
    picture = np.dstack([VALUES, VALUES[::-1], VALUES // 50]).astype(np.uint8)
    assert np.array_equal(median_3x3(picture), ndimage.median_filter(picture, (3, 3, 1), mode="nearest"))


@pytest.mark.parametrize("radius", [0.5, 1.5, 2.9, 11])
def test_disc_sums_are_a_convolution(radius):
    dy, dx = np.mgrid[-11:12, -11:12]
    layers, disc = np.array([VALUES, VALUES[::-1]], float), dx**2 + dy**2 <= radius**2
    assert np.array_equal(disc_sums(layers, radius), ndimage.convolve(layers, disc[None], mode="constant"))
