import math

import numpy as np
import pytest

from compfeat_core.errors import Cancelled
from compfeat_core.images.corpus import Corpus
from compfeat_core.patches.codes import PatchFormat
from compfeat_core.patches.em import fit_mixture
from compfeat_core.patches.representatives import THESIS_PATCHES, find_patches
from compfeat_core.patches.settings import MixtureSettings, PatchSettings
from compfeat_core.runtime.job import Job

PLANTED = {
    "binary": (PatchFormat(3, 2), [0, 7, 292, 511], [0.6, 0.4]),
    "4x4": (PatchFormat(4, 2), [0, 255, 52428, 65535], [0.6, 0.4]),
    "ternary": (PatchFormat(3, 3), [0, 26, 9841, 19682], [0.5, 0.2, 0.3]),
}
WEIGHTS, ALPHA = [0.3, 0.1, 0.15, 0.25, 0.2], 0.05


def digits_of(code, format):
    return [int(digit) for digit in np.base_repr(code, format.gray_levels).zfill(format.area)]


def planted_images(kind, count=40, patches=400):
    """Each is one column of patches, drawn from the mixture."""
    format, codes, background = PLANTED[kind]
    random, levels = np.random.default_rng(1), format.gray_levels
    states = random.choice(len(WEIGHTS), count * patches, p=WEIGHTS)
    pixels = np.array([digits_of(code, format) for code in [*codes, 0]])[states]
    pixels = (pixels + (random.random(pixels.shape) < ALPHA) * random.integers(1, levels, pixels.shape)) % levels
    loose = states == len(codes)
    pixels[loose] = random.choice(levels, pixels[loose].shape, p=background)
    return list(pixels.astype(np.uint8).reshape(count, -1, format.side))


def fitted(images, codes, format=PLANTED["binary"][0], em="batch", job=None):
    corpus, job = Corpus.from_arrays(images, format.gray_levels), job or Job(threads=1)
    patches = find_patches(corpus, PatchSettings(patch_size=format.side), Job(threads=1), np.array(codes))
    return fit_mixture(corpus, patches, MixtureSettings(em=em), job)


def joint(patch, ideals, p, alpha, background):
    """P(patch, state), one pixel at a time."""
    wrong = alpha / (len(background) - 1)
    given = [math.prod(1 - alpha if a == b else wrong for a, b in zip(patch, ideal, strict=True)) for ideal in ideals]
    return np.array([*given, math.prod(background[value] for value in patch)]) * p


def em_step(patches, ideals, p, alpha, background):
    joints = np.array([joint(patch, ideals, p, alpha, background) for patch in patches])
    posterior = joints / joints.sum(axis=1, keepdims=True)
    changed = (patches[:, None] != ideals).mean(axis=2)
    tones = [posterior[:, -1] @ (patches == value).mean(axis=1) for value in range(len(background))]
    alpha = (posterior[:, :-1] * changed).sum() / posterior[:, :-1].sum()
    return posterior.mean(axis=0), alpha, np.array(tones) / posterior[:, -1].sum()


def start_of(patches, ideals, levels):
    shares = (patches[:, None] == ideals).all(axis=2).mean(axis=0)
    return np.append(shares, 1 - shares.sum()), 0.1, np.full(levels, 1 / levels)


def flat(parameters):
    return np.hstack([parameters.p, parameters.alpha, parameters.background])


@pytest.mark.parametrize("em", ["batch", "online"])
@pytest.mark.parametrize("kind", PLANTED)
def test_a_planted_mixture_is_recovered(kind, em):
    format, codes, background = PLANTED[kind]
    mixture = fitted(planted_images(kind), codes, format, em)
    assert mixture.converged
    assert mixture.at(-1).p == pytest.approx(WEIGHTS, abs=0.012)
    assert mixture.alpha == pytest.approx(ALPHA, abs=0.003)
    assert mixture.at(-1).background == pytest.approx(background, abs=0.012)
    if em == "batch":
        assert np.diff(mixture.log_likelihood).min() > -1e-12
        assert abs(flat(mixture.at(-1)) - flat(mixture.at(-2))).max() < 1e-10


@pytest.mark.parametrize("kind", PLANTED)
def test_batch_steps_equal_patch_by_patch_em(kind):
    format, codes, _ = PLANTED[kind]
    images = planted_images(kind, 2, 100)
    patches, ideals = np.reshape(images, (-1, format.area)), np.array([digits_of(code, format) for code in codes])
    mixture, truth = fitted(images, codes, format), start_of(patches, ideals, format.gray_levels)
    for record in range(4):
        assert flat(mixture.at(record)) == pytest.approx(np.hstack(truth), rel=1e-9)
        bits = np.mean([np.log2(joint(patch, ideals, *truth).sum()) for patch in patches])
        assert mixture.log_likelihood[record] == pytest.approx(bits)
        truth = em_step(patches, ideals, *truth)


def test_online_em_updates_per_image_and_then_averages():
    format, codes, _ = PLANTED["binary"]
    images = planted_images("binary", 3, 100)
    ideals = np.array([digits_of(code, format) for code in codes])
    truth = start_of(np.reshape(images, (-1, 9)), ideals, 2)
    for image in images:
        truth = em_step(image.reshape(-1, 9), ideals, *truth)
    estimates = []
    for image in images:
        estimates.append(em_step(image.reshape(-1, 9), ideals, *truth))
        truth = [np.mean(each, axis=0) for each in zip(*estimates, strict=True)]
    too_small = np.zeros((2, 2), np.uint8)
    assert flat(fitted([too_small, *images], codes, em="online").at(-1)) == pytest.approx(np.hstack(truth), rel=1e-9)


@pytest.mark.parametrize(("count", "patches", "converged"), [(40, 400, True), (200, 4, False)])
def test_online_em_has_converged_only_if_batch_em_fits_hardly_better(count, patches, converged):
    images, codes, warnings = planted_images("binary", count, patches), PLANTED["binary"][1], []
    online = fitted(images, codes, em="online", job=Job(threads=1, on_warning=warnings.append))
    assert (online.divergence - fitted(images, codes).divergence < 0.01) == converged
    assert online.converged is converged
    assert ["Online EM has not converged" in warning for warning in warnings] == ([] if converged else [True])


def test_online_em_has_not_converged_on_noise_where_batch_em_does_not():
    noise = np.random.default_rng(0).integers(0, 2, (4, 150, 150), np.uint8)
    assert not fitted(list(noise), THESIS_PATCHES, em="online").converged


def test_the_weights_of_em_are_the_posterior_and_average_to_the_fitted_probabilities():
    """Equations 1, 2 and 4 of Harrison (2005)."""
    mixture = fitted(planted_images("binary"), PLANTED["binary"][1])
    shares = mixture.counts / mixture.counts.sum()
    weights = mixture.likelihood.weights(mixture.at(-1), shares)
    assert weights == pytest.approx(shares[:, None] * mixture.posterior, rel=1e-12)
    assert weights.sum(axis=0) == pytest.approx(mixture.at(-1).p, abs=1e-9)


def test_posteriors_and_entropies_equal_sums_over_every_patch():
    format, codes, _ = PLANTED["binary"]
    mixture = fitted(planted_images("binary"), codes)
    ideals, last = [digits_of(code, format) for code in codes], mixture.at(-1)
    joints = np.array(
        [joint(digits_of(code, format), ideals, last.p, last.alpha, last.background) for code in range(512)]
    )
    model, data = joints.sum(axis=1), mixture.counts / mixture.counts.sum()
    seen = data > 0
    assert model.sum() == pytest.approx(1)
    assert mixture.posterior == pytest.approx(joints / model[:, None])
    assert mixture.model_entropy == pytest.approx(-model @ np.log2(model))
    assert mixture.data_entropy == pytest.approx(-data[seen] @ np.log2(data[seen]))
    assert mixture.divergence == pytest.approx(data[seen] @ np.log2(data[seen] / model[seen]))


@pytest.mark.parametrize("kind", PLANTED)
def test_a_sample_refits_to_its_own_model(kind):
    format, codes, _ = PLANTED[kind]
    mixture = fitted(planted_images(kind), codes, format)
    sample = np.rint(mixture.sample(150, 120) * (format.gray_levels - 1)).astype(np.uint8)
    assert flat(fitted([sample], codes, format).at(-1)) == pytest.approx(flat(mixture.at(-1)), abs=0.015)


def test_pure_noise_stops_and_says_that_it_has_not_converged():
    warnings = []
    noise = np.random.default_rng(0).integers(0, 2, (300, 300), np.uint8)
    mixture = fitted([noise], THESIS_PATCHES, job=Job(threads=1, on_warning=warnings.append))
    assert (mixture.converged, mixture.steps[-1]) == (False, 2000)
    assert "not converged" in warnings[0]
    assert np.isfinite(mixture.posterior).all()


@pytest.mark.parametrize("em", ["batch", "online"])
@pytest.mark.parametrize("value", [0, 1])
@pytest.mark.parametrize("codes", [THESIS_PATCHES, [7]])
def test_one_flat_tone_leaves_every_patch_possible(em, value, codes):
    mixture = fitted([np.full((9, 9), value, np.uint8)] * 2, codes, em=em)
    assert 0 < mixture.alpha < 1 and 0 < mixture.beta < 1
    assert mixture.posterior.sum(axis=1) == pytest.approx(1)
    assert mixture.data_entropy == 0
    assert mixture.divergence == pytest.approx(0, abs=1e-3)


def test_a_state_whose_patch_never_occurs_exactly_still_comes_alive():
    near_misses = np.eye(9, dtype=np.uint8).reshape(-1, 3)
    others = np.random.default_rng(0).integers(0, 2, (27, 3), np.uint8)
    mixture = fitted([near_misses, others], [0])
    assert mixture.counts[0] == 0
    assert mixture.p[0] > 0.3


def test_cancelling_stops_at_the_next_iteration():
    tasks = []

    def listen(progress):
        tasks.append(progress.task)
        if progress.task == "EM iteration 3":
            job.cancel()

    job = Job(threads=1, on_progress=listen)
    with pytest.raises(Cancelled):
        fitted(planted_images("binary", 2), PLANTED["binary"][1], job=job)
    assert tasks[-1] == "EM iteration 3"
