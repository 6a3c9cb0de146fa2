from dataclasses import replace

import numpy as np
import pytest

from compfeat_core.compositions.detection import (
    coverage,
    detections,
    find_best_matches,
    firing_at,
    likeliest_states,
    posterior_map,
)
from compfeat_core.compositions.hierarchy import Ref, glyph
from tests.compositions import brute_force
from tests.compositions.making import JOB, blobs, dense_layer, same_model, searched

CELLS = np.array([[0, 1, 7], [1, 0, 3], [1, 1, 2]])
"""Three different edges, in a lopsided shape."""


def planted(layer, places, shape=(40, 70)):
    """An image of one-pixel checks with CELLS at each place, and the mask of their pixels for each."""
    image, picture = (np.indices(shape).sum(axis=0) % 2).astype(np.uint8), glyph(CELLS, layer.alphabet)
    masks = np.zeros((len(places), *shape), bool)
    for mask, (row, column) in zip(masks, places, strict=True):
        mask[row : row + 6, column : column + 6] = ~np.isnan(picture)
        image[mask] = picture[~np.isnan(picture)]
    return image, masks


def test_planted_patterns_are_found_on_the_grid_or_at_any_phase(blob_layer):
    image, masks = planted(blob_layer, [(6, 51), (22, 14), (34, 64)])
    layer = same_model(blob_layer, [image])
    assert detections(layer, 0, CELLS, 0.7).corners.tolist() == [[6, 51]]
    assert sorted(detections(layer, 0, CELLS, 0.7, all_phases=True).corners.tolist()) == [[6, 51], [22, 14], [34, 64]]
    np.testing.assert_array_equal(coverage(layer, 0, CELLS, 0.7)[0] > 0, masks[0])
    np.testing.assert_array_equal(coverage(layer, 0, CELLS, 0.7, all_phases=True)[0] > 0, masks.any(axis=0))


def test_coverage_by_larger_cells_matches_brute_force():
    layer = dense_layer([(7, 11)], states=8, side=5)
    strength = brute_force.activation(layer.activations(0), CELLS.tolist()) ** (1 / 3)
    truth = np.zeros(layer.image_shapes[0])
    for row, column in np.argwhere(strength >= 0.2):
        for r, c, _ in CELLS:
            square = truth[5 * (row + r) :, 5 * (column + c) :][:5, :5]
            square[:] = np.maximum(square, strength[row, column])
    assert truth.any()
    np.testing.assert_allclose(coverage(layer, 0, CELLS, 0.2)[0], truth, rtol=1e-5)
    np.testing.assert_allclose(detections(layer, 0, CELLS, 0.2).strengths, -np.sort(-strength[strength >= 0.2]), 1e-5)


@pytest.mark.parametrize("pixel", [(0, 0), (13, 22), (30, 40)])
@pytest.mark.parametrize("all_phases", [False, True])
def test_what_fires_at_a_pixel_is_what_covers_it(blob_layer, blob_hierarchy, pixel, all_phases):
    hierarchy = replace(blob_hierarchy, levels=blob_hierarchy.levels[:3])
    layer = same_model(blob_layer, blobs([(31, 41)]))
    truth = {
        Ref(level.order, rank): coverage(layer, 0, level.cells[rank], 0.1, all_phases)[0][pixel]
        for level in hierarchy.levels
        for rank in level.kept_ranks
    }
    found = firing_at(layer, hierarchy, 0, *pixel, 0.1, all_phases)
    assert dict(found) == pytest.approx({ref: value for ref, value in truth.items() if value}, rel=1e-4)
    assert found == sorted(found, key=lambda entry: -entry[1])


def test_what_fires_among_larger_cells_is_what_covers_it():
    layer = dense_layer([(7, 11)], side=5)
    hierarchy = searched(layer, levels=2)
    found = firing_at(layer, hierarchy, 0, 8, 9, 0)
    assert len(found) == sum(level.kept.sum() for level in hierarchy.levels)
    for ref, strength in found:
        assert strength == pytest.approx(coverage(layer, 0, hierarchy.cells(ref), 0)[0][8, 9], rel=1e-4)


def test_state_maps_follow_the_posterior(blob_layer):
    image = 10
    posterior = blob_layer.mixture.posterior[blob_layer.mixture.format.grid(blob_layer.corpus.pixels(image))]
    np.testing.assert_array_equal(likeliest_states(blob_layer, image), posterior.argmax(axis=2))
    truth = np.pad(np.kron(posterior[:, :, 4], np.ones((3, 3))), [(0, 0), (0, 1)])
    np.testing.assert_allclose(posterior_map(blob_layer, image, 4), truth, rtol=1e-6)


def test_a_survey_spreads_equal_matches_over_the_images(blob_layer):
    places = [[(0, 0), (0, 30), (12, 9)], [], [(21, 60)], [(3, 3), (30, 33)]]
    layer = same_model(blob_layer, [planted(blob_layer, each)[0] for each in places] + [np.zeros((2, 2), np.uint8)])
    assert [match.image for match in find_best_matches(layer, CELLS, JOB, count=3).matches] == [0, 2, 3]
    found = find_best_matches(layer, CELLS, JOB, count=6)
    assert found.images == 3
    assert {match[:3] for match in found.matches} == {(n, *place) for n, each in enumerate(places) for place in each}


def test_matches_do_not_overlap(blob_layer):
    layer = same_model(blob_layer, [np.zeros((6, 18), np.uint8)])
    matches = find_best_matches(layer, np.array([[0, 0, 0], [0, 1, 0]]), JOB).matches
    assert sorted(match[1:3] for match in matches) == [(row, column) for row in (0, 3) for column in (0, 6, 12)]


@pytest.mark.parametrize("shape", [(1, 1), (2, 50), (4, 4)])
def test_nothing_is_detected_in_an_image_too_small(blob_layer, shape):
    layer = same_model(blob_layer, [np.zeros(shape, np.uint8)])
    assert not len(detections(layer, 0, CELLS, 0, all_phases=True))
    np.testing.assert_array_equal(coverage(layer, 0, CELLS, 0, all_phases=True)[0], np.zeros(shape))
    assert posterior_map(layer, 0, 0).shape == shape
    assert likeliest_states(layer, 0).shape == (shape[0] // 3, shape[1] // 3)
