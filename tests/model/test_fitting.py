from dataclasses import replace

import numpy as np
import pytest

from compfeat_core.compositions.contexts import level_contexts
from compfeat_core.compositions.layer import PatchLayer
from compfeat_core.compositions.model.fit import training_sample
from compfeat_core.compositions.model.inference import bits_per_pixel
from compfeat_core.compositions.search import search
from compfeat_core.compositions.settings import SearchSettings
from compfeat_core.errors import Cancelled
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.loader.load import load_corpus
from compfeat_core.images.settings import ImageSettings
from compfeat_core.patches.codes import PatchFormat
from compfeat_core.runtime.job import Job
from tests.model.making import JOB, blobs, fitted, hierarchy_of, mixture_of

PAIRS = [[(0, 0, 0), (0, 1, 0)], [(0, 0, 1), (0, 1, 1)]]


def searched(corpus, mixture, **settings):
    return search(PatchLayer(corpus, mixture), SearchSettings(**settings), JOB)


def dashes(seed):
    """Rows of four black and four white patches in turn, each row at its own phase, with 2% of the pixels flipped."""
    random = np.random.default_rng(seed)
    cells = (np.arange(100) + random.integers(8, size=(300, 1))) // 4 % 2
    pixels = np.kron(cells, np.ones((3, 3), int))
    return Corpus.from_arrays([pixels ^ (random.random(pixels.shape) < 0.02)])


def shuffled(corpus, seed):
    random, images = np.random.default_rng(seed), []
    for image in range(len(corpus)):
        codes = PatchFormat().grid(corpus.pixels(image))
        patches = PatchFormat().digits(random.permutation(codes.ravel())).reshape(*codes.shape, 3, 3)
        images.append(patches.swapaxes(1, 2).reshape(corpus.shapes[image]))
    return Corpus.from_arrays(images)


@pytest.fixture(scope="module")
def small():
    training = blobs([(90, 120)] * 3, 0)
    mixture = mixture_of(training)
    return training, blobs([(90, 120)], 1), mixture, searched(training, mixture, levels=3)


def test_a_context_is_a_kept_composition_less_its_last_cell(small):
    compositions = [
        [(0, 1, 4), (1, 0, 2), (1, 1, 0)],
        [(0, 1, 4), (1, 0, 2), (1, 1, 1)],
        [(0, 1, 3), (0, 2, 3), (1, 0, 3)],
        [(0, 0, 1), (1, 0, 1), (2, 0, 1)],
    ]
    level = replace(hierarchy_of(small[2], {3: compositions}).level(3), kept=np.array([True, True, True, False]))
    assert level_contexts(level).tolist() == [[[-1, 0, 4], [0, -1, 2]], [[-1, 1, 3], [-1, 2, 3]]]


@pytest.mark.parametrize("terms", ["all", "compositions"])
def test_a_level_gains_only_if_its_compositions_hold_what_was_planted(terms):
    training, held_out = dashes(0), dashes(1)
    mixture = mixture_of(training, max_patches=2)
    upright = [[(row, 0, state) for row in range(3)] for state in (0, 1)]
    dash_ends = [[*((0, column, state) for column in range(4)), (0, 4, 1 - state)] for state in (0, 1)]
    hierarchy = hierarchy_of(mixture, {2: PAIRS, 3: upright, 4: [], 5: dash_ends})
    model = fitted(training, held_out, mixture, hierarchy, updating_terms=terms)
    saved = -9 * np.diff(model.held_out_bits)  # bits per patch
    assert saved[0] > 0.1
    assert abs(saved[1]) < 0.005
    assert saved[2] == 0
    assert saved[3] > 0.15
    assert (model.neighbours is None) == (terms == "compositions")


def test_shuffled_patches_save_no_more_than_the_mixture_misses_within_a_patch():
    training, held_out = shuffled(blobs([(150, 150)] * 8, 0), 0), shuffled(blobs([(150, 150)] * 4, 1), 1)
    mixture = mixture_of(training, patches="thesis")
    bits = fitted(training, held_out, mixture, searched(training, mixture, levels=3)).held_out_bits
    assert min(bits) > mixture_of(held_out, patches="thesis").data_entropy / 9
    assert bits[-1] == pytest.approx(bits[1], rel=0.002)


def test_coin_flips_cost_one_bit():
    training, held_out = (
        Corpus.from_arrays([np.random.default_rng(seed).integers(2, size=(200, 200))]) for seed in (0, 1)
    )
    mixture = mixture_of(training, patches="thesis")
    bits = fitted(training, held_out, mixture, hierarchy_of(mixture, {2: PAIRS, 3: []})).held_out_bits
    assert bits == pytest.approx([1, 1, 1], abs=0.002)


@pytest.mark.parametrize(
    ("side", "gray_levels", "settings", "orders"),
    [(4, 2, {"levels": 3}, [1, 2, 3]), (3, 3, {"levels": 2}, [1, 2]), (3, 2, {"search": "doubling"}, [1, 2, 4, 8])],
)
def test_every_kind_of_hierarchy_predicts_images_of_any_size(side, gray_levels, settings, orders):
    training = blobs([(101, 130), (2, 50), (250, 47), (70, 70)], 0, gray_levels)
    held_out = blobs([(61, 83), (1, 1)], 1, gray_levels)
    mixture = mixture_of(training, patch_size=side, max_patches=8)
    model = fitted(training, held_out, mixture, searched(training, mixture, **settings))
    assert model.orders == orders
    assert len(model.samples) == len(model.training_bits) == len(orders)
    assert model.held_out_bits[-1] < 0.75 * model.held_out_bits[0]
    # So small a corpus is fitted whole, so the trainer's running sums must agree with the finished model.
    assert model.training_bits == pytest.approx([bits_per_pixel(model, training, JOB, n) for n in orders], rel=0.01)


@pytest.mark.parametrize("shape", [(3, 3), (4, 7), (60, 60)])
def test_a_blank_corpus_leaves_every_image_possible(shape):
    blank = Corpus.from_arrays([np.ones(shape, np.uint8)])
    mixture = mixture_of(blank, patches="thesis")
    model = fitted(blank, blobs([(20, 20)], 0), mixture, hierarchy_of(mixture, {2: PAIRS, 3: []}))
    assert max(model.training_bits) < 0.01
    assert np.isfinite(model.held_out_bits).all()


def test_neither_threads_nor_held_out_images_change_the_model(small):
    training, _, mixture, hierarchy = small
    first, second = fitted(*small), fitted(training, None, mixture, hierarchy, Job(threads=3))
    assert second.held_out_bits is None
    assert first.training_bits == second.training_bits
    assert np.array_equal(first.samples, second.samples)


def test_each_level_is_handed_over_and_cancelling_keeps_it(small):
    partials = []

    def keep(model):
        partials.append(model)
        if len(partials) == 2:
            job.cancel()

    job = Job(threads=1, on_partial=keep)
    with pytest.raises(Cancelled):
        fitted(*small, job)
    assert [model.orders for model in partials] == [[1], [1, 2]]
    assert partials[-1].held_out_bits == fitted(*small).held_out_bits[:2]


def test_the_sample_is_bounded_and_its_shares_undo_the_preference_for_busy_patches():
    pixels = np.ones((600, 600), np.uint8)
    pixels[np.random.default_rng(0).random(pixels.shape) < 0.02] = 0
    sample = training_sample(Corpus.from_arrays([pixels] * 3), PatchFormat(), 10_000, 0, JOB)
    ink = 1 - sample.canvas.values(sample.sites).mean(axis=1)
    assert 9_500 < len(sample.sites) <= 10_000
    assert sample.canvas.inside.sum() < 90_000
    assert ink.mean() > 0.03
    assert np.average(ink, weights=sample.shares) == pytest.approx(0.02, rel=0.05)


def test_scenes_cost_fewer_bits_at_every_level(shared):
    corpus = load_corpus(
        [str(path) for path in sorted((shared / "data/scenes").glob("*.png"))[::3]], ImageSettings(), JOB
    )
    fifth = np.arange(len(corpus)) % 5 == 0
    training, held_out = corpus.subset(np.flatnonzero(~fifth)), corpus.subset(np.flatnonzero(fifth))
    mixture = mixture_of(training)
    bits = fitted(
        training, held_out, mixture, searched(training, mixture, levels=4), updating_patches=150_000
    ).held_out_bits
    assert (np.diff(bits) < 0).all()
    assert bits[-1] < 0.65 * bits[0]
