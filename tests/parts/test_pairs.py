"""Edges, pairs and their response, against plain versions and brute force."""

import numpy as np
import pytest
from scipy import ndimage

from compfeat_core.errors import CompfeatError
from compfeat_core.parts import kernels
from compfeat_core.parts.edges import DEGREES, FIRES, channels_of, edge_map
from compfeat_core.parts.pairs import Firings, learn_layers
from compfeat_core.parts.response import response
from compfeat_core.parts.result import KINDS, kinds_of, spell_layers
from tests.making import JOB
from tests.parts.planted import blurred_noise, frames, plain_response


def test_edges_follow_their_formula():
    image = blurred_noise(1, 37, 1.5)[0][:, :30]
    padded = np.pad(image, 12, "edge")
    down, across = (ndimage.gaussian_filter(padded, kernels.SIGMA, order, radius=3) for order in ((1, 0), (0, 1)))
    length = np.hypot(down, across)
    strength = length**2 / (length**2 + (kernels.CONTRAST * ndimage.uniform_filter(length, 15) + kernels.FLOOR) ** 2)
    cosines = np.cos(np.arctan2(-down, across)[..., None] - np.radians(DEGREES + 90))
    spread = ndimage.maximum_filter(strength[..., None] * np.maximum(2 * cosines - 1, 0), (3, 3, 1))
    assert np.abs(edge_map(channels_of(image)) - 255 * spread[12:-12:2, 12:-12:2]).max() < 2


def test_an_edge_between_colours_of_equal_brightness_counts():
    image = np.zeros((20, 20, 3), np.float32)
    image[:10, :, 0], image[10:, :, 1] = 0.587, 0.299
    assert np.ptp(channels_of(image)[0]) < 1e-6
    assert (edge_map(channels_of(image))[5, :, 0] >= FIRES).all()


def test_a_frame_round_a_picture_is_no_edge_but_a_small_square_is():
    framed, square = np.ones((2, 120, 140), np.float32)
    framed[9:-9, 12:-12], square[40:80, 40:80] = 0.3, 0.3
    assert not edge_map(channels_of(framed)).any()
    assert edge_map(channels_of(square)).max() >= FIRES


@pytest.mark.parametrize("image", [np.zeros(4), np.zeros((4, 4, 2)), np.zeros((0, 4)), np.full((4, 4), np.nan)])
def test_what_is_no_image_is_refused(image):
    with pytest.raises(CompfeatError, match="An image"):
        channels_of(image)


@pytest.mark.parametrize("shape", [(1, 1), (2, 9), (13, 5), (20, 31)])
def test_the_kernel_gives_the_plain_response(hierarchy, shape):
    some = np.random.default_rng(0).integers(1, 256, (*shape, 8), np.uint8)
    assert np.array_equal(response(some, hierarchy.layers), plain_response(some, hierarchy.layers))


def test_a_pair_responds_as_the_least_of_the_edges_that_spell_it(hierarchy):
    some = np.random.default_rng(1).integers(0, 256, (15, 15, 8), np.uint8)
    spelled = [each for layer in spell_layers(hierarchy.layers) for each in layer]
    expected = [min(some[7 + row, 7 + column, way] for row, column, way in each) for each in spelled]
    assert response(some, hierarchy.layers)[:, 7, 7].tolist() == expected


def test_the_counts_are_those_of_the_response_in_tiles_of_mixed_sizes():
    tiles = [edge_map(channels_of(image[: 30 + n % 15, n % 7 :])) for n, image in enumerate(frames(70)[0])]
    *_, layers = learn_layers(Firings(tiles), JOB)
    expected = sum((plain_response(tile, layers) >= FIRES).sum(axis=(1, 2)) for tile in tiles)
    assert len(layers) == 3
    assert np.array_equal(np.concatenate([layer.counts for layer in layers]), expected[8:])


def test_a_grating_in_a_few_tiles_gives_no_pair():
    tiles = (np.random.default_rng(2).random((63, 16, 16, 8)) < 0.02).astype(np.uint8) * 255
    tiles[:, 2:, :, 5] |= tiles[:, :-2, :, 3]
    tiles[..., :2] = 0
    tiles[17:24, :, :, :2] = 255
    (layer,) = next(learn_layers(Firings(tiles), JOB))
    assert layer.children[0].tolist() == [3, 5] and layer.children.min() > 1


def test_the_best_pair_is_the_planted_one():
    tiles = (np.random.default_rng(2).random((64, 16, 16, 8)) < 0.02).astype(np.uint8) * 255
    tiles[:, 2:, :, 5] |= tiles[:, :-2, :, 3]
    (layer,) = next(learn_layers(Firings(tiles), JOB))
    assert layer.children[0].tolist() == [3, 5]
    assert (layer.offsets[0, 1] - layer.offsets[0, 0]).tolist() == [2, 0]


@pytest.mark.parametrize(
    ("spelled", "kind"),
    [
        ([(0, 0, 0), (0, 2, 0), (2, 0, 4), (2, 2, 4)], "straight"),
        ([(0, 0, 0), (0, 2, 0), (-1, 4, 1), (-3, 6, 1)], "curved"),
        ([(0, 0, 0), (0, 2, 0), (-2, 4, 2), (-4, 4, 2)], "cornered"),
        ([(0, 0, 1), (0, 2, 7), (0, 4, 1), (1, 6, 7)], "curved"),
    ],
)
def test_kinds(spelled, kind):
    assert KINDS[kinds_of(np.array(spelled))] == kind
