import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from compfeat_core.tasks.features import ridge
from compfeat_core.tasks.features.ridge import fit_ridge, softmax
from tests.making import JOB


def gram(rows):
    return rows @ rows.T / rows.shape[1]


def test_a_fold_and_its_units_left_out_are_those_of_refitting(monkeypatch):
    monkeypatch.setattr(ridge, "SHARPNESSES", np.ones(1))
    labels, units = np.arange(24) // 2 % 2, np.arange(24) // 2
    kernel, test = gram(np.random.default_rng(0).normal(size=(24, 9))) + ridge.INTERCEPT, np.arange(24) < 4
    trial, truth = ridge._trial(np.linalg.inv(kernel + np.eye(24)), labels, units, test), np.eye(2)[labels]

    def refitted(left_out):
        model = KernelRidge(alpha=1, kernel="precomputed").fit(kernel[~left_out][:, ~left_out], truth[~left_out])
        return model.predict(kernel[:, ~left_out])

    np.testing.assert_allclose(kernel @ trial.weights, refitted(test), atol=1e-6)
    right = np.array([softmax(refitted(test | (units == units[at]))[at])[labels[at]] for at in range(4, 24)])
    np.testing.assert_allclose(trial.losses, -np.log(right) - np.log((1 - right) / right) / 44, atol=1e-6)


def test_choosing_among_many_does_not_flatter_and_finds_the_one_that_tells():
    random, labels, units = np.random.default_rng(0), np.arange(30) % 2, np.arange(30)
    fits = [fit_ridge([gram(random.normal(size=(30, 3))) for _ in range(6)], labels, units, JOB) for _ in range(20)]
    assert np.mean([fit.evaluation.accuracy for fit in fits]) < 0.56
    assert sum(fit.evaluation.beats_chance for fit in fits) <= 1
    telling = gram(random.normal(size=(30, 3)) + 3 * labels[:, None])
    assert fit_ridge([gram(random.normal(size=(30, 3))), telling], labels, units, JOB).choice == 1


@pytest.mark.parametrize(("sizes", "apart"), [((40, 4), 4), ((400, 40), 0.7)])
def test_a_class_is_neither_favoured_nor_slighted_for_having_more_labels(sizes, apart):
    random, labels = np.random.default_rng(0), np.r_[np.repeat([0, 1], sizes), np.arange(600) % 2]
    kernel, known = gram(random.normal(size=(len(labels), 8)) + apart * np.eye(8)[labels]), sum(sizes)
    fit = fit_ridge([kernel[:known, :known]], labels[:known], np.arange(known), JOB)
    right = (kernel[known:, :known] @ fit.weights + fit.bias).argmax(axis=1) == labels[known:]
    assert abs(right[::2].mean() - right[1::2].mean()) < 0.15 and right.mean() > 0.6


def test_confidences_are_calibrated():
    random, labels = np.random.default_rng(0), np.arange(1200) % 4
    kernel = gram(random.normal(size=(1200, 20)) + 0.8 * (np.arange(20) % 4 == labels[:, None]))
    fit = fit_ridge([kernel[:200, :200]], labels[:200], np.arange(200), JOB)
    probabilities = softmax(kernel[200:, :200] @ fit.weights + fit.bias)
    right, sure = probabilities.argmax(axis=1) == labels[200:], probabilities.max(axis=1)
    for half in (sure < np.median(sure), sure >= np.median(sure)):
        assert abs(right[half].mean() - sure[half].mean()) < 0.07
