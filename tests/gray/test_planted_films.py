"""The models of films, on planted truth."""

import numpy as np
import pytest
from scipy.linalg import eigh
from scipy.ndimage import uniform_filter
from scipy.optimize import linear_sum_assignment

from compfeat_core.gray.presenter import GrayRequest
from compfeat_core.gray.solvers import orthogonal, slowness
from compfeat_core.gray.solvers.contrasts import SubspaceEnergy, TemporalEnergy, TorusEnergy
from compfeat_core.gray.solvers.layers import cut_out
from compfeat_core.presentation import FigureSettings, presenter_of
from compfeat_core.runtime.job import Job, serial_blas
from tests.gray.pictures import MODELS, ArrayImages, learn, planted_film, settings_of

JOB = Job(threads=1)
two_seeds = pytest.mark.parametrize("seed", range(2))


@two_seeds
def test_slowness_finds_the_slow_sine_behind_fast_ones_and_loses_it_when_time_is_shuffled(seed):
    rng, time = np.random.default_rng(seed), np.linspace(0, 2 * np.pi, 3000)
    signal = np.column_stack([np.sin(time) + np.cos(11 * time) ** 2, np.cos(11 * time)]) @ rng.standard_normal((2, 2))
    signal = np.linalg.qr(signal - signal.mean(axis=0))[0] * len(time) ** 0.5

    def found(points):
        *_, (weights, changes) = slowness.slowest_functions(np.stack([points[:-1], points[1:]], axis=1), 1, JOB)
        return abs(np.corrcoef(weights[0] @ slowness.quadratic_terms(signal), np.sin(time))[0, 1]), changes[0]

    assert found(signal)[0] > 0.999 and found(signal)[1] < 1e-3
    assert found(rng.permutation(signal))[1] > 1.5


def test_slow_functions_over_many_blocks_and_rounds_are_those_of_the_plain_eigenproblem():
    signal = uniform_filter(np.random.default_rng(0).standard_normal((20_000, 3)), (5, 1))
    signal[10_000:, 0] = np.sort(signal[10_000:, 0])
    terms = slowness.quadratic_terms(signal)
    exact = eigh(np.cov(np.diff(terms)), np.cov(terms), eigvals_only=True)
    *_, (_, changes) = slowness.slowest_functions(np.stack([signal[:-1], signal[1:]], axis=1), 4, JOB, rounds=2)
    assert changes == pytest.approx(exact[:4], rel=2e-3)


@two_seeds
@serial_blas()
def test_long_dense_bubbles_are_separated_better_than_by_pooling_in_space_or_in_time_alone(seed):
    rng, torus, frames = np.random.default_rng(seed), TorusEnergy(6, 6), 5
    scales = uniform_filter(1.0 * (rng.random((3000, 6, 6)) < 0.1), (15, 3, 3), mode="wrap").reshape(-1, 36)
    sources = (scales + 0.01) * rng.standard_normal(scales.shape)
    left, _, right = np.linalg.svd(sources, full_matrices=False)
    sources = (left @ right * len(left) ** 0.5).astype(np.float32)
    near = orthogonal.cayley_step(np.eye(36), 0.04 * ((angles := rng.standard_normal((36, 36))) - angles.T))

    def error(contrast):
        *_, (rotation, _) = orthogonal.minimize_contrast(near, sources, contrast, 15, JOB)
        return 1 - np.abs(rotation)[linear_sum_assignment(-np.abs(rotation))].mean()

    assert error(TemporalEnergy(torus, frames)) < 0.7 * min(
        error(torus), error(TemporalEnergy(SubspaceEnergy(36, 1), frames))
    )


@two_seeds
def test_sprites_come_out_whole_in_their_order_and_are_followed_through_every_frame(seed):
    film, truth = planted_film(seed)
    fit = learn("sprites", ArrayImages(film), settings_of("sprites", seed=seed))
    for found, (mask, corners) in zip(fit.summary()["sprites"], truth, strict=True):
        ours = cut_out((np.array(list(map(list, found["mask"]))) == "#")[None], -np.array(found["corners"]), (64, 80))
        true = cut_out(mask[None], -corners, (64, 80))
        assert (np.minimum(ours, true).sum(axis=(1, 2)) / np.maximum(ours, true).sum(axis=(1, 2))).min() > 0.95
    measures = fit.measures
    assert measures["explained"] > 0.95 > 0.3 > max(measures["explained_linear"], measures["explained_shuffled"])
    assert measures["in_order"] >= 0.95 * measures["overlaps"]


def test_a_drag_takes_the_sprite_under_the_pointer_along():
    images, model = ArrayImages(planted_film(0, frames=20)[0]), MODELS["sprites"]
    fit = learn("sprites", images, settings_of("sprites"))
    apart = int(np.abs(fit.sprites[0].corners - fit.sprites[1].corners).max(axis=1).argmax())
    top, left = (fit.sprites[1].corners[apart] + 12).tolist()
    before = presenter_of(model).trial_sheet(fit, GrayRequest(images, JOB, image=apart)).panes[0]
    changes = before.dragged((left, top), (left + 4, top))
    assert changes == {"unit": 2, "sprite_right": 5, "sprite_down": 0}
    moved = GrayRequest(images, JOB, 1, image=apart, settings=FigureSettings().changed(sprite_right=5))
    after = presenter_of(model).trial_sheet(fit, moved).panes[0]
    assert after.pixels[top, left + 4] == before.pixels[top, left] != after.pixels[top, left]
