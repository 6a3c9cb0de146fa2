import numpy as np
import pytest
from scipy import ndimage

from compfeat_core.images.binarize.min_max_filters import maximum_filter, minimum_filter


@pytest.mark.parametrize("size", [1, 3, 7, 25, 61])
def test_they_are_scipys_filters(size):
    values = np.random.default_rng(size).random((40, 23), np.float32)
    for each in (values, values > 0.9):
        assert np.array_equal(maximum_filter(each, size), ndimage.maximum_filter(each, size))
        assert np.array_equal(minimum_filter(each, size, 0), ndimage.minimum_filter1d(each, size, 0))
        assert np.array_equal(minimum_filter(each, size, 1), ndimage.minimum_filter1d(each, size, 1))
