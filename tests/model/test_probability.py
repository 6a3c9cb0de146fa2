"""The model is a probability distribution, it is the one that it claims to be, and its samples follow it."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from compfeat_core.compositions.engine.kernels.contexts import MIN_ACTIVATION
from compfeat_core.compositions.model.canvas import ImageStack
from compfeat_core.compositions.model.inference import Predictor, bits_per_pixel, sample, surprise
from compfeat_core.compositions.model.stage import MODEL
from tests.model.making import JOB, blobs, fitted, hierarchy_of, mixture_of, scrambled_model

FORMATS = [(3, 2), (4, 2), (3, 3)]


def every_image(shape, gray_levels):
    size = shape[0] * shape[1]
    return np.indices((gray_levels,) * size, np.uint8).reshape(size, -1).T.reshape(-1, *shape)


def probabilities(model, images, order=None):
    canvas, predictor = ImageStack.of(images, model.format), Predictor.of(model, order)
    bits = np.concatenate([predictor.bits_at(canvas, sites) for sites in canvas.batches()])
    return 2 ** -bits.reshape(len(images), -1).sum(axis=1)


def plain_surprise(model, pixels, order):
    """The model's definition, one pixel at a time."""
    side, levels, states = model.format.side, model.format.gray_levels, len(model.representatives)
    codes, ideal = model.format.grid(pixels), model.format.digits(model.representatives)

    def posterior(row, column, state):
        inside = 0 <= row < codes.shape[0] and 0 <= column < codes.shape[1]
        return model.posterior[codes[row, column], state] if inside else 0

    def value(y, x):
        return pixels[y, x] if 0 <= y < pixels.shape[0] and 0 <= x < pixels.shape[1] else levels

    bits = np.zeros(pixels.shape)
    for row, column in np.ndindex(*-(-np.array(pixels.shape) // side)):
        logits = model.mixture_logits.astype(float)
        for level in model.levels_up_to(order):
            logits += level.bias
            for cells, weights in zip(level.cells.tolist(), level.weights, strict=True):
                activation = np.prod([posterior(row + down, column + across, state) for down, across, state in cells])
                logits += (activation >= MIN_ACTIVATION) * activation * weights
        belief = softmax(logits[: states + 1])
        for pixel, odds in enumerate(logits[states + 1 :].reshape(side * side, levels + 1, levels - 1)):
            y, x = row * side + pixel // side, column * side + pixel % side
            if value(y, x) == levels:
                continue
            if order > 1:
                near = [value(y + down, x + across) for down, across in model.neighbours.offsets[pixel].tolist()]
                entries = model.neighbours.addends[pixel, np.arange(len(near)), near].sum(axis=0)
                odds = odds + model.neighbours.weights[pixel, entries].sum(axis=0).reshape(odds.shape)
            chances = softmax(np.pad(odds, ((0, 0), (1, 0))), axis=1)
            belief = belief * chances[[*ideal[:, pixel], levels], pixels[y, x]]
            bits[y, x] = -np.log2(belief.sum())
            belief /= belief.sum()
    return bits


@pytest.mark.parametrize(("side", "gray_levels", "shape"), [(3, 2, (4, 4)), (4, 2, (2, 6)), (3, 3, (2, 4))])
def test_the_probabilities_of_every_tiny_image_sum_to_one(side, gray_levels, shape):
    model = scrambled_model(side, gray_levels)
    assert probabilities(model, every_image(shape, gray_levels)).sum() == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_a_patch_amid_active_contexts_has_probabilities_that_sum_to_one(order):
    model = scrambled_model()
    images = np.zeros((512, 6, 9), np.uint8)
    images[:, 3:, 6:] = every_image((3, 3), 2)
    the_rest = surprise(model, images[0], JOB, order).astype(float)
    the_rest[3:, 6:] = 0
    assert probabilities(model, images, order).sum() * 2 ** the_rest.sum() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(("side", "gray_levels"), FORMATS)
def test_surprise_follows_the_definition_at_every_order(side, gray_levels):
    model = scrambled_model(side, gray_levels)
    pixels = blobs([(17, 26)], 3, gray_levels).pixels(0)
    pixels[:9, :13] = 0
    maps = [surprise(model, pixels, JOB, order) for order in model.orders]
    for order, bits in zip(model.orders, maps, strict=True):
        np.testing.assert_allclose(bits, plain_surprise(model, pixels, order), atol=1e-4)
    assert len({bits.tobytes() for bits in maps}) == 4


@pytest.mark.parametrize(("side", "gray_levels"), FORMATS)
def test_order_one_is_the_mixture(side, gray_levels):
    corpus = blobs([(48, 60), (24, 36)], 1, gray_levels)
    mixture = mixture_of(corpus, patch_size=side, min_occurrences=5)
    model = fitted(corpus, corpus, mixture, hierarchy_of(mixture, {}))
    expected = -mixture.log_likelihood[-1] / side**2
    assert model.orders == [1]
    assert model.training_bits == pytest.approx([expected], rel=1e-5)
    assert model.held_out_bits == pytest.approx([expected], rel=1e-5)


@given(st.sampled_from(FORMATS), st.integers(1, 20), st.integers(1, 20), st.integers(0, 10**6))
def test_no_pixel_is_predicted_from_a_later_one(format, height, width, seed):
    (side, gray_levels), random = format, np.random.default_rng(seed)
    model = scrambled_model(side, gray_levels)
    y, x = np.indices((height, width))
    turn = ((y // side * width + x // side) * side + y % side) * side + x % side
    earlier = turn <= random.choice(turn.ravel())
    pixels = (random.random((height, width)) < 0.05).astype(np.uint8)
    changed = np.where(earlier, pixels, random.integers(gray_levels, size=pixels.shape))
    assert np.array_equal(surprise(model, pixels, JOB)[earlier], surprise(model, changed, JOB)[earlier])


def test_drawn_images_have_the_models_distribution():
    model, count = scrambled_model(), 20_000
    images = every_image((4, 4), 2)
    chances = probabilities(model, images)
    canvas, random = ImageStack.of(np.zeros((count, 4, 4), np.uint8), model.format), np.random.default_rng(0)
    predictor = Predictor.of(model)
    for sites in canvas.batches():
        predictor.draw(canvas, sites, random.random((len(sites), 10)))
    drawn = canvas.pixels[canvas.pixels < 2].reshape(count, 16)
    counts = np.bincount(drawn @ 2 ** np.arange(15, -1, -1), minlength=len(images))
    expected = count * chances
    common = expected > 5
    assert common.sum() > 100
    assert np.mean((counts - expected)[common] ** 2 / expected[common]) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize(("side", "gray_levels"), FORMATS)
def test_a_sample_depends_on_its_seed_and_is_likeliest_under_its_own_order(side, gray_levels):
    model = scrambled_model(side, gray_levels)
    drawn = sample(model, (100, 131), 5, JOB)
    assert (drawn.shape, drawn.dtype, drawn.max()) == ((100, 131), np.uint8, gray_levels - 1)
    assert np.array_equal(drawn, sample(model, (100, 131), 5, JOB))
    assert not np.array_equal(drawn, sample(model, (100, 131), 6, JOB))
    for order in (1, 2):
        drawn = sample(model, (100, 131), 5, JOB, order)
        assert np.argmin([surprise(model, drawn, JOB, each).sum() for each in (1, 2)]) == order - 1


def test_bits_per_pixel_counts_every_pixel_of_images_of_mixed_sizes():
    model, corpus = scrambled_model(), blobs([(31, 50), (2, 2), (1, 40), (700, 8), (20, 1600), (9, 9)], 2)
    bits = sum(surprise(model, corpus.pixels(image), JOB).sum(dtype=float) for image in range(len(corpus)))
    assert bits_per_pixel(model, corpus, JOB) == pytest.approx(bits / corpus.shapes.prod(axis=1).sum())


@pytest.mark.parametrize("field", ["cells", "weights", "offsets", "addends"])
def test_a_loaded_model_that_would_index_out_of_bounds_is_refused(field):
    def check(model):
        MODEL.check(SimpleNamespace(model=model))

    model = scrambled_model()
    check(model)
    holder = model.levels[0] if field in ("cells", "weights") else model.neighbours
    array = getattr(holder, field)
    spoiled = replace(holder, **{field: array[:-1] if field == "weights" else array + 100})
    with pytest.raises(ValueError, match="do not fit"):
        check(replace(model, **{"neighbours": spoiled} if holder is model.neighbours else {"levels": (spoiled,)}))
