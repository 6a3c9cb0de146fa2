from dataclasses import replace

import numpy as np
import pytest

from compfeat_core.errors import CompfeatError
from compfeat_core.gray import compositions
from compfeat_core.gray.stage import PooledFit
from compfeat_core.runtime.job import Job
from tests.gray import collinearity
from tests.gray.pictures import ArrayImages, dead_leaves
from tests.gray.test_tuning import gabors

JOB = Job(threads=1)
SETTINGS = compositions.UnitCompositionSettings(gray_order=3)


@pytest.fixture(scope="module")
def fit():
    """Gabor pairs at 0°, 45°, 90° and 135°, off the patch's centre, and a shifted copy of the third."""
    filters = np.concatenate([*(gabors(angle, 0.2, 5, 10) for angle in (0.5, 45, 90, 135)), gabors(90, 0.2, 8, 7)])
    filters = (filters - filters.mean(axis=(1, 2), keepdims=True)).astype(np.float32)
    return PooledFit("isa", filters=filters, basis=filters, pools=np.arange(10).reshape(5, 2))


def test_shifted_copies_are_one_state_drawn_at_its_orientation(fit):
    states = compositions.choose_states(fit)
    np.testing.assert_allclose(states.orientations, [0.5, 45, 90, 135], atol=2)
    level, upward_weights, upright, _ = states.alphabet().pictures
    assert level[3].max() < 0.2 < 0.7 < level[0].min()
    assert upright[:, 3].max() < 0.2 < 0.7 < upright[:, 0].min()
    assert upward_weights[7, 0] < 0.2 < 0.7 < upward_weights[0, 0]


def test_a_line_fires_its_state_in_the_cells_that_it_crosses(fit):
    gray = np.zeros((100, 163))
    gray[43:45] = 1
    layer = compositions.unit_layer(fit, ArrayImages([gray.T, gray, np.ones((3, 30))]))
    activations = layer.activations(1)
    assert activations.shape == (4, *layer.grid_shapes[1]) == (4, 12, 20)
    assert activations.min() >= 0 and activations.sum(axis=0).max() <= 1 + 1e-6
    assert activations[0, 5].min() > 0.9 and np.delete(activations, [4, 5, 6], axis=1).max() < 0.01
    assert layer.activations(0)[2, :, 5].min() > 0.9
    assert layer.activations(2).shape == (4, 0, 3)
    assert np.array_equal(layer.subset([1]).activations(0), activations)


def test_collinear_means_along_the_stripes():
    cases = {
        ((0, 0, 0), (0, 1, 0), (0, 2, 0)): True,
        ((0, 0, 0), (1, 0, 0), (2, 0, 0)): False,
        ((0, 0, 2), (1, 0, 2), (2, 0, 2)): True,
        ((0, 0, 0), (0, 1, 2), (0, 2, 0)): False,
        ((0, 1, 1), (1, 0, 1), (1, 1, 1)): True,
        ((0, 1, 3), (1, 0, 3), (1, 1, 3)): False,
    }
    orientations = np.array([175, 45, 90, 135])
    assert collinearity.collinear(np.array(list(cases)), orientations).tolist() == list(cases.values())
    assert not collinearity.collinear(np.array([[(0, 0, 0), (0, 1, 0), (1, 0, 0), (1, 1, 0)]]), orientations)[0]


def test_scrambling_keeps_the_spectrum_and_loses_the_picture():
    gray = np.pad(dead_leaves((60, 81), 0), 2)
    copy = collinearity.ScrambledImages(ArrayImages([gray]), 0).gray(0)
    np.testing.assert_allclose(abs(np.fft.fft2(copy)), abs(np.fft.fft2(gray)), atol=1e-2)
    assert abs(np.corrcoef(np.diff(copy).ravel(), np.diff(gray).ravel())[0, 1]) < 0.2


def test_contours_give_collinear_compositions_and_scrambled_copies_few(fit):
    images, partials = ArrayImages([dead_leaves((160, 240), seed, 25) for seed in range(8)]), []
    hierarchy = compositions.compose_units(fit, images, SETTINGS, Job(threads=1, on_partial=partials.append))
    assert [partial.orders[-1] for partial in partials] == [2, 3]
    assert hierarchy.settings.sparsen == "statistical"
    assert collinearity.collinear(hierarchy.level(3).cells[:1], compositions.choose_states(fit).orientations)[0]
    measures = collinearity.collinear_measures(hierarchy, fit)
    control = collinearity.scrambled_control(fit, images, SETTINGS, JOB)
    for name in "collinear_score", "collinear_pair_score":
        assert measures[name] > 2.5 * control[f"{name}_scrambled"]


def test_other_models_and_tiny_images_get_a_sentence(fit):
    with pytest.raises(CompfeatError, match="ica or isa"):
        compositions.unit_layer(replace(fit, model="gsm"), ArrayImages([np.eye(40)]))
    with pytest.raises(CompfeatError, match="as large as a cell"):
        compositions.compose_units(fit, ArrayImages([np.eye(5)]), SETTINGS, JOB)
