import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from compfeat_core.gray.inputs.images import draw_sites, split_regions
from compfeat_core.gray.inputs.whitening import whiten
from compfeat_core.gray.settings import WindowSettings
from compfeat_core.runtime.job import Job
from tests.gray.pictures import ArrayImages, leaf_images, small

JOB = Job(threads=1)


@given(st.lists(st.tuples(st.integers(8, 70), st.integers(8, 70)), min_size=1, max_size=60), st.integers(0, 99))
def test_held_out_windows_share_no_pixel_with_the_rest(shapes, seed):
    rng, images = np.random.default_rng(seed), ArrayImages([np.zeros(shape) for shape in shapes])
    covered = np.zeros((2, len(shapes), 70, 70), bool)
    for part, regions in enumerate(split_regions(images.regions(8, 100, rng), 8, rng)):
        sites = draw_sites(regions, 8, 400, rng)
        assert len(np.unique(sites, axis=0)) == len(sites)
        assert (sites[:, 1:] + 8 <= images.shapes[sites[:, 0]]).all()
        for image, top, left in sites:
            covered[part, image, top : top + 8, left : left + 8] = True
    assert covered[0].any()
    assert not (covered[0] & covered[1]).any()


def test_a_large_corpus_is_sampled_and_each_image_is_read_once():
    read = []

    class Counted(ArrayImages):
        def gray(self, image):
            read.append(image)
            return super().gray(image)

    images = Counted(list(np.random.default_rng(0).random((300, 20, 20))))
    sample = images.sample(8, WindowSettings(gray_images=60, gray_patches=2000), JOB)
    assert len(read) == len(set(read)) == 60
    assert (sample.learning.shape, sample.held_out.shape) == ((2000, 64), (400, 64))


def test_whitening_gives_unit_moments_and_colouring_undoes_it():
    patches = leaf_images().sample(8, small("ica"), JOB)
    data = whiten(patches, 40, JOB)
    assert abs(patches.learning.mean(axis=1)).max() == pytest.approx(0, abs=1e-6)
    np.testing.assert_allclose(data.learning.T @ data.learning / 3000, np.eye(40), atol=1e-3)
    np.testing.assert_allclose(data.whitening.reshape(40, -1) @ data.colouring.reshape(40, -1).T, np.eye(40), atol=1e-3)
