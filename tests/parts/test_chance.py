"""The control with random phases, and the test against it."""

import numpy as np
import pytest

from compfeat_core.images.surrogates import periodic_component, with_random_phases
from compfeat_core.parts.chance import beyond_chance, compare_with_chance
from compfeat_core.parts.learner import FOUND, learn_pairs, learn_parts
from compfeat_core.parts.sample import split
from compfeat_core.runtime.job import Job
from tests.making import JOB
from tests.parts.planted import blurred_noise, draw


def beyond(images):
    learning, held_out = split(images, 0)
    return compare_with_chance(learn_pairs(learning, 1, JOB), held_out, 0, JOB).beyond.sum()


def test_a_copy_keeps_the_spectrum_and_loses_the_picture():
    image = np.array(blurred_noise(3, 30, 1))[:, :25]
    copy = with_random_phases(image, np.random.default_rng(0))
    assert np.allclose(np.abs(np.fft.fft2(copy)), np.abs(np.fft.fft2(image)), atol=1e-3)
    assert abs(np.corrcoef(copy.ravel(), image.ravel())[0, 1]) < 0.2


def test_the_periodic_component_has_the_laplacian_of_the_image_inside():
    image = np.random.default_rng(0).random((1, 9, 12), np.float32)
    periodic, padded = periodic_component(image), np.pad(image, ((0, 0), (1, 1), (1, 1)), "edge")
    inside = padded[:, 2:, 1:-1] + padded[:, :-2, 1:-1] + padded[:, 1:-1, 2:] + padded[:, 1:-1, :-2] - 4 * image
    around = sum(np.roll(periodic, step, axis) for step in (-1, 1) for axis in (1, 2)) - 4 * periodic
    assert np.allclose(around, inside, atol=1e-4)


def test_an_excess_is_found_in_many_blocks_but_never_in_a_few():
    counts = np.random.default_rng(0).poisson(5, (2, 200, 500))
    counts[0, :, 7] += 9
    assert np.flatnonzero(beyond_chance([counts[:, :50], counts[:, 50:]])[2]).tolist() == [7]
    assert not beyond_chance([counts[:, :5]])[2].any()


@pytest.mark.parametrize(("count", "side", "sigma"), [(1, 400, 2), (120, 40, 4)])
def test_nothing_in_blurred_noise_is_beyond_chance(count, side, sigma):
    assert beyond(blurred_noise(count, side, sigma)) == 0


def test_the_wholes_that_em_makes_of_noise_are_faint_and_dropped():
    seen = []
    assert learn_parts(blurred_noise(32, 48, 2), Job(threads=1, on_partial=seen.append), 24).wholes is None
    assert seen[-1].wholes.curve.max() < FOUND


def test_junk_does_not_hide_behind_other_junk():
    assert learn_parts(blurred_noise(40, 128, 2), JOB, 17).wholes is None


def test_one_image_is_enough_to_show_structure():
    shapes = [(n % 2, *place, 24) for n, place in enumerate(np.random.default_rng(0).uniform(0, 700, (400, 2)))]
    assert beyond([draw(700, shapes)]) > 50
