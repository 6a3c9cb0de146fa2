"""The equations of Harrison (2005, section 3.5), on cases that are worked by hand and against brute force."""

import numpy as np
import pytest
from scipy.stats import poisson

from compfeat_core.compositions import equations
from compfeat_core.compositions.hierarchy import Alphabet
from compfeat_core.compositions.settings import SparsenSettings
from compfeat_core.patches.codes import PatchFormat

CODES = np.array([0, 448, 504, 511])
"""Black; white over two black rows; two white rows over black; white."""
ALPHABET = Alphabet(CODES, PatchFormat().pictures(CODES), 3)


def test_equation_7_is_the_mean_product_over_the_positions_that_fit():
    posteriors = np.array([[[0.5, 0.2, 0.1]], [[0.5, 0.8, 0.9]]])
    products = np.exp(equations.log_activation(np.log(posteriors), np.array([[0, 0, 0], [0, 1, 1]])))
    assert products == pytest.approx(np.array([[0.5 * 0.8, 0.2 * 0.9]]))
    assert equations.probability_of(np.array([products.sum(), 0]), np.array([2, 0])) == pytest.approx([0.29, 0])
    assert not equations.log_activation(np.log(posteriors), np.array([[0, 0, 0], [1, 0, 1]])).size


def test_the_kernels_of_the_search_agree_with_equation_7(blob_layer, blob_hierarchy):
    logs = [np.log(blob_layer.activations(image).astype(float).clip(1e-300)) for image in range(len(blob_layer))]
    for ref in blob_hierarchy.kept_refs[::5]:
        products = np.exp(
            np.concatenate([equations.log_activation(each, blob_hierarchy.cells(ref)).ravel() for each in logs])
        )
        assert blob_hierarchy.level(ref.order).probability[ref.rank] == pytest.approx(products.mean(), rel=1e-4)


def test_equation_10_and_the_score():
    chance = equations.chance_of(np.array([0.5, 0.125]), np.array([[0, 1]] * 4))
    probability = np.array([0.25, 0.0625, 0.03125, 0])
    assert chance.tolist() == [0.0625] * 4
    assert equations.is_suspicious(probability, chance).tolist() == [True, False, False, False]
    assert equations.score_of(probability, chance).tolist() == [0.5, 0, -0.03125, 0]


def test_the_deviance_is_twice_the_log_of_the_poisson_likelihood_ratio():
    counts = np.array([3, 10, 40])
    ratio = poisson.logpmf(counts, counts) - poisson.logpmf(counts, 10)
    assert equations.deviance_of(counts / 1000, np.full(3, 0.01), np.full(3, 1000)) == pytest.approx(2 * ratio)


@pytest.mark.parametrize(("rule", "distances"), [("printed", [1 / 3, 1 / 4]), ("thesis", [1 / 3, 1 / 2])])
def test_equation_11_for_a_shifted_edge_and_a_turned_pair(rule, distances):
    first = np.array([[[0, 0, 1], [0, 1, 1]], [[0, 0, 0], [0, 1, 0]]])
    second = np.array([[[0, 0, 2], [0, 1, 2]], [[0, 0, 0], [1, 0, 0]]])
    assert equations.pixel_distances(first, second, ALPHABET, SparsenSettings(sparsen=rule)) == pytest.approx(distances)
