import numpy as np
import pytest

from liverus.core.region import Rect
from liverus.swe.cells import cell_sums
from liverus.swe.elastogram import Elastogram, rounded_kpa
from liverus.swe.measure.statistics import statistics

VALUES = np.random.default_rng(0).normal(size=(41, 53))


@pytest.mark.parametrize("side", [1, 3, 8, 60])
@pytest.mark.parametrize("values", [VALUES > 0, VALUES.T.astype(np.float32), VALUES[:0]])
def test_cell_sums_include_the_partial_cells(values, side):
    rows, columns = (range(0, size, side) for size in values.shape)
    expected = [values[y : y + side, x : x + side].sum() for y in rows for x in columns]
    sums = cell_sums(values, side)
    assert sums.shape == (len(rows), len(columns))
    np.testing.assert_allclose(sums.ravel(), expected, atol=1e-4)


@pytest.mark.parametrize("kpa", [rounded_kpa(np.exp(VALUES)), 2 + VALUES / 1000, np.exp(3 * VALUES)])
def test_quantiles_are_numpys_for_decoded_values_and_for_maps(kpa):
    kpa, box = kpa.astype(np.float32), np.ones(kpa.shape, bool)
    image = Elastogram(Rect(0, 0, 53, 41), kpa, box, np.zeros((41, 53, 3), np.uint8), (53, 41))
    least, low, median, high, most = np.percentile(kpa.astype(float), [0, 25, 50, 75, 100])
    found = statistics(image, box)
    assert (found.min_kpa, found.median_kpa, found.max_kpa) == (least, median, most)
    assert found.iqr_kpa == pytest.approx(high - low)
