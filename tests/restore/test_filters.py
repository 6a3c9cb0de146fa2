import numpy as np
import pytest

from compfeat_core.gray.solvers.gaussian_mixture import GaussianMixture
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.restore.filters import MixtureFilter, _inverse_cholesky
from compfeat_core.tasks.restore.patches import PatchAverage, blend_tiles, cut_patches, grid


def test_patches_put_back_give_the_picture():
    planes = np.random.default_rng(0).normal(size=(2, 19, 23))
    rows, columns = np.meshgrid(grid(19, 5, 4, 2), grid(23, 5, 4, 2))
    average = PatchAverage(planes, 5)
    average.add(cut_patches(planes, 5, rows, columns), rows, columns)
    assert np.allclose(average.mean(), planes)


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 50, 51), (1, 173, 99)])
def test_tiles_blend_to_the_picture(shape):
    planes = np.random.default_rng(0).normal(size=shape)
    assert np.allclose(blend_tiles(lambda tile: planes[:, *tile], shape, 50, Job(), ""), planes, atol=1e-6)


def test_tiles_that_disagree_leave_no_step():
    blend = blend_tiles(lambda tile: np.full((1, 1, 1), tile[1].start > 0), (1, 5, 100), 50, Job(), "")
    assert (blend[..., 0] == 0).all() and (blend[..., -1] == 1).all()
    assert abs(np.diff(blend)).max() < 0.07


def test_one_component_gives_wieners_filter():
    random = np.random.default_rng(0)
    root, patch = (np.eye(16) - 1 / 16) @ random.normal(size=(16, 16)), random.normal(size=16)
    covariance = root @ root.T
    found = MixtureFilter(GaussianMixture(np.ones(1), covariance[None]), 3)(patch.reshape(1, 4, 4), 1, Job())
    expected = patch.mean() + covariance @ np.linalg.solve(covariance + 9 * np.eye(16), patch)
    assert np.allclose(found.ravel(), expected, atol=1e-5)


def test_the_inverse_factor_is_lapacks():
    roots = np.random.default_rng(0).normal(size=(2, 3, 7, 12))
    matrices = roots @ roots.mT
    assert np.allclose(_inverse_cholesky(matrices), np.linalg.inv(np.linalg.cholesky(matrices)))
