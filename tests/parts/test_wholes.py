"""Learning, finding and describing with wholes, on planted shapes."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from compfeat_core.errors import Cancelled, CompfeatError
from compfeat_core.parts import sample
from compfeat_core.parts.detection import detect_wholes, take_apart
from compfeat_core.parts.edges import channels_of, edge_map
from compfeat_core.parts.learner import find_size, learn_parts
from compfeat_core.parts.occurrences import best_matches
from compfeat_core.parts.response import describe
from compfeat_core.parts.result import first_ids
from compfeat_core.parts.templates import SHIFT_COST, Matcher, WindowPlace, make_pyramid
from compfeat_core.runtime.job import Job
from tests.making import JOB
from tests.parts.planted import SIZE, draw, frames, plain_response


def centres(found):
    return found.boxes[:, :2] + found.boxes[:, 2:] / 2


def test_each_shape_gets_its_own_wholes_and_is_located_in_new_frames(hierarchy):
    images, shapes = frames(20, seed=1)
    found = list(detect_wholes(hierarchy, sample.all_of(images), JOB))
    assert not {each.ids[0] for each in found[::2]} & {each.ids[0] for each in found[1::2]}
    assert max(np.hypot(*(centres(each)[0] - shape[1:3])) for each, shape in zip(found, shapes, strict=True)) < 4


def test_several_wholes_are_found_in_one_image_over_an_octave_and_none_in_a_blank(hierarchy):
    shapes = [(0, 20, 20, 18), (1, 25, 90, 24), (0, 85, 35, 36), (1, 90, 95, 44)]
    found, blank = detect_wholes(hierarchy, sample.all_of([draw(128, shapes), np.zeros((50, 70))]), JOB)
    assert (len(found), len(blank)) == (4, 0)
    for _, row, column, size in shapes:
        distances = np.hypot(*(centres(found) - (row, column)).T)
        assert distances.min() < size / 5
        assert found.boxes[distances.argmin(), 2:].max() == pytest.approx(size, rel=0.35)  # a step of size, or so


def test_scraps_beside_a_whole_are_not_listed(hierarchy):
    image = draw(96, [(0, 20, 20, SIZE), (0, 70, 20, SIZE), (1, 20, 70, SIZE), (1, 70, 70, 10)])
    image[68:, :44] = image[:44, 68:] = 0
    assert centres(next(detect_wholes(hierarchy, sample.all_of([image]), JOB))) == pytest.approx(
        np.array([[20, 20]]), abs=4
    )


def test_a_fit_is_the_likelihood_ratio_with_each_piece_at_its_best_shift(hierarchy):
    templates = hierarchy.wholes.templates
    pyramid = make_pyramid(channels_of(frames(1)[0][0]), hierarchy.wholes.scale, 16)
    cells = pyramid[2].crop(-3, 4, 18, 18) / 255 - templates.background
    expected = -(templates.weights[0] * templates.means[0]).sum() / 2
    for top, left in np.ndindex(4, 4):
        piece = templates.weights[0, 4 * top : 4 * top + 4, 4 * left : 4 * left + 4]
        expected += max(
            (piece * cells[4 * top + y :, 4 * left + x :][:4, :4]).sum() - SHIFT_COST * (abs(y - 1) + abs(x - 1))
            for y, x in np.ndindex(3, 3)
        )
    fits = Matcher(templates).refine(pyramid, [WindowPlace(2, -2, 5)], hierarchy.wholes.scale)
    assert fits[0, 1, 1, 0] == pytest.approx(expected, abs=0.01)


def test_a_detection_comes_apart_into_edges_that_lie_on_the_shape(hierarchy):
    image = draw(70, [(1, 40, 25, 32)])
    (found,) = detect_wholes(hierarchy, sample.all_of([image]), JOB)
    anatomy = take_apart(hierarchy, image, found.ids[0], found.places[0])
    distances = np.linalg.norm(anatomy.edges[:, None, :2] - np.argwhere(image > 0.5) - 0.5, axis=2).min(axis=1)
    assert distances.max() < 5
    assert anatomy.strengths.mean() > 0.5
    within = anatomy.edges[:, :2] - anatomy.boxes[anatomy.pieces, :2]
    assert ((within > 0) & (within < anatomy.boxes[anatomy.pieces, 2:])).all()


def test_best_matches_are_boxes_on_the_shape_in_source_pixels(hierarchy):
    small = draw(44, [(0, 22, 22, SIZE), (1, 22, 22, SIZE)])
    images = [np.zeros((30, 30)), np.pad(small, ((40, 0), (10, 0))).repeat(2, 0).repeat(2, 1)]
    for part in (0, 8, first_ids(hierarchy.layers)[-2]):
        found = best_matches(replace(hierarchy, scale=0.5), part, sample.all_of(images), 3, JOB)
        assert set(found.images) == {1}
        assert (np.abs(centres(found) - (124, 64)) < 28).all()


def test_parts_are_numbered_through_the_layers_and_spelled_by_their_children(hierarchy):
    parts = hierarchy.parts()
    assert [part.id for part in parts] == list(range(len(parts)))
    for part in parts[8::17] + parts[-1:]:
        placed = zip(part.children, part.offsets, strict=True)
        edges = np.concatenate([parts[child].edges + np.r_[offset, 0] for child, offset in placed])
        assert set(map(tuple, edges)) == set(map(tuple, part.edges))
    assert parts[hierarchy.first_whole].layer == 5
    assert parts[hierarchy.first_whole].beyond_chance


def test_each_layer_and_each_round_is_handed_over(partials):
    assert [len(each.layers) for each in partials[:4]] == [0, 1, 2, 3]
    assert [len(each.wholes.curve) for each in partials[4:-1]] == list(range(1, 11))
    assert partials[-1].wholes.curve[-1] > partials[-1].wholes.curve[0]


def test_the_size_is_worked_out():
    assert find_size(sample.all_of(frames(40, side=60)[0]), 60, 0, JOB) == pytest.approx(SIZE, rel=0.3)


def test_a_row_of_features_depends_on_its_image_alone(hierarchy):
    images = [*frames(3)[0], np.zeros((1, 1)), np.random.default_rng(0).random((31, 50, 3))]
    for image, row in zip(images, describe(hierarchy, images, Job(threads=2)), strict=True):
        (alone,) = describe(hierarchy, [image], JOB)
        assert all(np.array_equal(vars(row)[name], value) for name, value in vars(alone).items())
        assert all(np.isfinite(value).all() for value in vars(alone).values())


def test_features_are_the_plain_response_pooled(hierarchy):
    image = frames(1)[0][0][:39]
    (row,) = describe(hierarchy, [image], JOB, 1)
    maps = plain_response(edge_map(image[None]), hierarchy.layers) / 255
    assert np.allclose(row.peaks, maps.max(axis=(1, 2)))
    assert np.allclose([row.means, row.by_place[:, 0, 0]], np.sqrt(maps.mean(axis=(1, 2))), atol=1e-5)


def test_features_by_place_say_where_and_peaks_do_not(hierarchy):
    left, right = describe(hierarchy, [draw(96, [(0, 20, column, SIZE)]) for column in (18, 78)], JOB)
    assert [each.by_place.sum(axis=0).argmax() for each in (left, right)] == [0, 3]
    assert np.array_equal(left.peaks, right.peaks)


def test_threads_change_nothing_and_shared_work_pickles(monkeypatch):
    images = frames(12)[0]
    alone, spread = learn_parts(images, JOB, SIZE), sample.parallel_map
    monkeypatch.setattr(sample, "parallel_map", lambda work, *rest: spread(pickle.loads(pickle.dumps(work)), *rest))
    shared = learn_parts(images, Job(threads=3), SIZE)
    assert np.array_equal(alone.wholes.templates.weights, shared.wholes.templates.weights)
    assert np.array_equal(alone.layers[-1].children, shared.layers[-1].children)
    assert np.array_equal(alone.chance.control, shared.chance.control)


def test_cancelling_stops_the_learning():
    job = Job(threads=1, on_partial=lambda _: job.cancel())
    with pytest.raises(Cancelled):
        learn_parts(frames(8)[0], job, SIZE)


@pytest.mark.parametrize("images", [[np.zeros((30, 30))] * 6, [np.ones((1, 1))], [np.eye(3), np.eye(40)[:2]]])
def test_images_with_nothing_to_learn_give_edges_alone(images):
    hierarchy = learn_parts(images, JOB)
    assert [(part.layer, part.beyond_chance) for part in hierarchy.parts()] == [(1, False)] * 8
    assert not len(next(detect_wholes(hierarchy, sample.all_of(images), JOB)))
    assert next(describe(hierarchy, images, JOB)).peaks.shape == (8,)


def test_impossible_requests_are_refused():
    with pytest.raises(CompfeatError, match="no images"):
        learn_parts([], JOB)
    with pytest.raises(CompfeatError, match="at least 12 pixels"):
        learn_parts(frames(1)[0], JOB, 3)
