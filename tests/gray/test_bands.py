"""The pyramid, its statistics and the scale mixture."""

import numpy as np
import pytest
from scipy import stats

from compfeat_core.gray.inputs import pyramid
from compfeat_core.gray.measures import dependence, tuning
from compfeat_core.gray.models import gsm
from compfeat_core.gray.settings import StepSettings
from compfeat_core.gray.solvers import student
from compfeat_core.gray.solvers.student import StudentT
from compfeat_core.presentation import presenter_of
from compfeat_core.runtime.job import Job
from tests.gray.pictures import MODELS, dead_leaves, leaf_images, small

JOB = Job(threads=1)


def student_sample(beta, scatter, count, rng):
    precisions = rng.gamma(beta / 2, 2 / beta, (count, 1))
    return rng.multivariate_normal(np.zeros(len(scatter)), scatter, count) / np.sqrt(precisions)


def test_bands_are_those_of_pyrtools():
    pyramids = pytest.importorskip("pyrtools.pyramids")
    gray = dead_leaves((128, 128), 0)
    theirs = pyramids.SteerablePyramidFreq(gray, height=3, order=3).pyr_coeffs
    for number, band in enumerate(pyramid.periodic_bands(gray, range(12))):
        scale, orientation = divmod(number, 4)
        subsampled = 4**scale * band[:: 2**scale, :: 2**scale]
        np.testing.assert_allclose(subsampled, theirs[scale, orientation], atol=1e-3 * abs(subsampled).max())


def test_each_band_prefers_the_stripes_that_it_is_named_for():
    filters = pyramid.band_filters(3)
    tuned = tuning.tuning_properties(filters, filters)
    np.testing.assert_allclose((tuned.orientation - np.tile(pyramid.ORIENTATIONS, 3) + 90) % 180, 90, atol=2)
    np.testing.assert_allclose(tuned.frequency, np.repeat([1 / 4, 1 / 8, 1 / 16], 4), rtol=0.2)


def test_a_bands_picture_is_its_filter():
    gray = np.random.default_rng(1).standard_normal((96, 96))
    response = np.sum(pyramid.band_filters(3)[1] * (gray[32:64, 32:64] - gray[32:64, 32:64].mean()))
    assert next(pyramid.bands(gray, [1]))[48, 48] == pytest.approx(response, abs=0.01)


def test_white_noise_has_no_kurtosis_and_a_bow_tie_only_from_overlap():
    child, parent = (
        band.ravel() for band in pyramid.bands(np.random.default_rng(0).standard_normal((448, 448), np.float32), [0, 4])
    )
    assert dependence.excess_kurtosis(child) == pytest.approx(0, abs=0.1)
    assert dependence.bowtie_ratio(child, parent) == pytest.approx(1.2, abs=0.07)
    assert dependence.bowtie_ratio(dependence.regress_out(child, parent), parent) == pytest.approx(1, abs=0.04)


def test_occluding_shapes_are_sparse_and_dependent_where_noise_is_not():
    measures = MODELS["wavelets"].fit(leaf_images(), small("wavelets"), JOB).measures
    assert measures["kurtosis"] > 5 > 0.3 > abs(measures["kurtosis_noise"])
    assert measures["bowtie_ratio"] > 3 > 1.2 > measures["bowtie_ratio_noise"]


def test_the_mixture_gains_on_shapes_and_not_on_noise():
    measures = MODELS["gsm"].fit(leaf_images(), small("gsm"), JOB).measures
    assert measures["gain_bits"] > 0.2 > 0.01 > abs(measures["gain_bits_noise"])
    assert measures["kurtosis_removed"] > 0.8
    assert measures["kurtosis_shuffled"] > measures["kurtosis"]


def test_the_response_over_the_scale_is_in_standard_deviations():
    images, model = leaf_images(), MODELS["gsm"]
    *_, normalized = presenter_of(model).response_panes(model.fit(images, small("gsm"), JOB), 0, images.gray(0), JOB)
    assert normalized.pixels.std() == pytest.approx(1, abs=0.25)


def test_statistics_agree_with_scipy():
    values = student_sample(9, np.eye(3), 2000, np.random.default_rng(0))
    np.testing.assert_allclose(dependence.excess_kurtosis(values), stats.kurtosis(values))
    np.testing.assert_allclose(dependence.energy_correlations(values), np.corrcoef(values.T**2))
    scatter = np.eye(3) + 0.5
    np.testing.assert_allclose(
        StudentT(3, scatter).log_density(values), stats.multivariate_t(None, scatter, 3).logpdf(values)
    )
    expected = stats.multivariate_normal(None, scatter).logpdf(values)
    np.testing.assert_allclose(student.gaussian_log_density(scatter, values), expected)


@pytest.mark.parametrize("beta", [0.7, 3, 8])
def test_em_recovers_a_planted_student(beta):
    scatter = 0.6 ** abs(np.arange(10) - np.arange(10)[:, None])
    values = student_sample(beta, scatter, 20_000, np.random.default_rng(0))
    fits, likelihoods = zip(*student.fit_student(values, StepSettings().gray_steps), strict=True)
    assert fits[-1].beta == pytest.approx(beta, rel=0.1)
    np.testing.assert_allclose(fits[-1].scatter, scatter, atol=0.1)
    assert (np.diff(likelihoods) > -1e-6).all()


def test_em_finds_a_gaussian_gaussian():
    *_, (fitted, _) = student.fit_student(np.random.default_rng(0).standard_normal((20_000, 10)), 50)
    assert fitted.beta > 100


def test_the_conditional_variance_follows_the_lectures_formula():
    given, other = student_sample(6, np.eye(2), 1_000_000, np.random.default_rng(0)).T
    for low, high in (0, 0.5), (0.5, 1), (1, 2), (2, 3):
        inside = (low <= abs(given)) & (abs(given) < high)
        assert other[inside].var() == pytest.approx(student.conditional_variance(6, given[inside]).mean(), rel=0.03)
    assert other[abs(given) > 2].var() > 1.5 * other[abs(given) < 0.5].var()


def test_the_drawn_curves_lie_on_a_planted_pairs_histograms():
    pair = student_sample(6, np.array([[9, 0.9], [0.9, 0.25]]), 400_000, np.random.default_rng(0))
    fitted, moment = gsm.pair_student(pair), student.covariance(pair)
    deviation, _, quartile, _ = gsm.spreads(fitted, fitted, moment)
    child, parent = dependence.regress_out(*pair.T), dependence.standardize(pair[:, 1])
    for given in 0, -1, 2:
        near = child[abs(parent - given) < 0.1]
        assert np.interp(given, deviation.x, deviation.y) == pytest.approx(near.std(), rel=0.06)
        assert np.interp(given, quartile.x, quartile.y) == pytest.approx(np.quantile(near, 0.75), rel=0.08)
    (density,) = gsm.densities(fitted, fitted, moment)
    middle = abs(dependence.centres(dependence.MARGINAL_EDGES)) < 2.5
    np.testing.assert_allclose(density.y[abs(density.x) < 2.5], dependence.marginal(pair[:, 0])[middle], rtol=0.1)
