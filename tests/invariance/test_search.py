import numpy as np
import pytest

import compfeat_core as compfeat
from compfeat_core.compositions.counts import rescore
from compfeat_core.compositions.detection import coverage, detections, find_best_matches, firing_at
from compfeat_core.compositions.families import members
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.images.corpus import BinaryView
from compfeat_core.patches.symmetry import posed_codes
from tests.compositions import brute_force
from tests.compositions.making import JOB, assert_identical
from tests.invariance.making import (
    EVERY,
    copies,
    family_by_pictures,
    layer_of,
    learned,
    saved,
    scene,
    window_activations,
)


def grids(run):
    phases = [(r, c) for r in range(3) for c in range(3)] if run.mixture.all_alignments else [(0, 0)]
    dense = [window_activations(run, image, view) for image in range(len(run.corpus)) for view in run.corpus.views]
    return [each[:, r::3, c::3] for each in dense for r, c in phases]


@pytest.mark.parametrize(
    "settings", [{"alignments": "all"}, {"scales": 4}, {"cuts": 3}, {"slack": 1}, {"slack": 2, "alignments": "all"}]
)
def test_probabilities_are_those_of_brute_force(scenes, settings):
    run = learned(scenes, **settings)
    counted = grids(run)
    for level in run.hierarchy.levels:
        for rank in (0, len(level) // 2):
            probability, positions = brute_force.probability(counted, level.cells[rank].tolist())
            assert level.probability[rank] == pytest.approx(probability, rel=1e-4)
            assert level.positions[rank] == positions


@pytest.mark.parametrize("name", ["symmetric", "everything"])
def test_a_family_is_every_pose_counted_as_one(request, name):
    run = request.getfixturevalue(name)
    counted, hierarchy = grids(run), run.hierarchy
    for level in hierarchy.levels:
        assert not (level.kept & ~level.listed).any()
        for rank in level.kept_ranks[:3].tolist():
            family = family_by_pictures(run, level.cells[rank].tolist())
            ranks = [ref.rank for ref in hierarchy.members(Ref(level.order, rank))]
            assert sorted(brute_force.as_tuples(level.cells[ranks])) == sorted(family)
            rates, positions = np.array([brute_force.probability(counted, cells) for cells in family]).T
            np.testing.assert_allclose(level.probability[ranks], rates @ positions / positions.sum(), rtol=1e-4)
    for level in hierarchy.levels[1:]:
        assert level.listed[: level.families].all() and (np.diff(level.score[: level.families]) <= 0).all()


def test_symmetry_at_least_halves_the_levels(scenes, symmetric):
    for plain, level in zip(learned(scenes, levels=4).hierarchy.levels, symmetric.hierarchy.levels, strict=True):
        assert 0 < level.kept.sum() <= plain.kept.sum() / 2


@pytest.mark.parametrize("settings", [{}, {"patch_size": 4, "max_patches": 11}, {"gray_levels": 3}, {"em": "online"}])
def test_learned_patches_and_their_mixture_are_closed(scenes, settings):
    run = learned(scenes, **{"patches": "learn", "symmetry": EVERY, "levels": 2, "min_occurrences": 3} | settings)
    mixture = run.mixture
    for posed in posed_codes(mixture.format, EVERY):
        states = mixture.representatives.searchsorted(posed[mixture.representatives])
        np.testing.assert_array_equal(mixture.representatives[states], posed[mixture.representatives])
        np.testing.assert_allclose(mixture.posterior[posed][:, states], mixture.posterior[:, :-1], atol=1e-9)


@pytest.mark.parametrize("settings", [{"sparsen": "statistical"}, {"search": "doubling"}, {"radius": "1/2"}])
def test_every_sparsening_keeps_heads_and_prunes_by_better_heads(symmetric, settings):
    run = symmetric.changed(**settings, levels=4).compute()
    for level in run.hierarchy.levels[1:]:
        beaten = np.flatnonzero(level.rival >= 0)
        assert level.kept[0] and len(beaten) and (level.rival[beaten] < beaten).all()
        assert max(beaten.max(), level.kept_ranks.max()) < level.families


def test_recounting_and_saving_change_nothing(everything, tmp_path):
    again = rescore(everything.hierarchy, layer_of(everything), JOB)
    for ours, theirs in zip(everything.hierarchy.levels, again.levels, strict=True):
        np.testing.assert_allclose(ours.probability, theirs.probability, rtol=1e-4)
    compfeat.save(everything, tmp_path / "all.compfeat")
    loaded = compfeat.load(tmp_path / "all.compfeat").run
    assert_identical(loaded.hierarchy, everything.hierarchy)
    assert loaded.mixture.slack == 1 and loaded.hierarchy.level(3).families == everything.hierarchy.level(3).families


def test_the_views_of_one_image_are_not_taken_for_independent_evidence(tmp_path):
    noise = [np.random.default_rng(seed).integers(256, size=(60, 60), dtype=np.uint8) for seed in range(80)]
    run = learned(saved(tmp_path / "noise", noise), alignments="all", cuts=3, symmetry=["turn"], holdout=0.5, levels=2)
    assert run.validation.units == 40


def test_a_family_is_detected_alike_in_every_pose(tmp_path):
    settings = {"symmetry": EVERY, "scales": 2, "slack": 1, "alignments": "all"}
    run = learned(saved(tmp_path / "copies", copies(scene((46, 62)))), **settings)
    level = run.hierarchy.level(3)
    cells = level.cells[np.flatnonzero(level.kept & ~run.hierarchy.plain(3))[0]]
    covered = [coverage(layer_of(run), image, cells, 0.5)[0] for image in range(16)]
    assert covered[0].std() > 0.01
    for ours, theirs in zip(copies(covered[0])[:8] * 2, covered, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    counts = {coverage(layer_of(run), image, cells, 0.5)[1] for image in range(16)}
    assert counts == {len(detections(layer_of(run), 0, cells, 0.5))}


def test_a_doubled_pattern_is_found_in_the_second_octave(tmp_path):
    small = np.full((30, 36), 255, np.uint8)
    small[13, 12:21] = small[14, 12:21] = 0
    folder = saved(tmp_path / "bars", [np.kron(small, np.ones((2, 2), np.uint8)), scene((60, 60))])
    cells = np.array([[0, column, 7] for column in range(3)])  # three of patch 448
    one, two = (layer_of(learned(folder, scales=scales, levels=2)) for scales in (1, 2))
    found = detections(two, 0, cells, 0.8)
    assert (found.corners.tolist(), found.sizes.tolist()) == ([[24, 24]], [[6, 18]])
    assert not len(detections(one, 0, cells, 0.8))
    assert np.argwhere(coverage(two, 0, cells, 0.8)[0])[[0, -1]].tolist() == [[24, 24], [29, 41]]
    assert (0, 24, 24, BinaryView(1)) in [
        (*match[:3], match.view) for match in find_best_matches(two, cells, JOB).matches
    ]


def test_slack_finds_a_part_that_is_out_of_place(tmp_path):
    image = np.full((30, 36), 255, np.uint8)
    image[13:15, 12:21] = 0
    image[13, 15:18], image[15, 15:18] = 255, 0
    folder, cells = saved(tmp_path / "bent", [image, scene((60, 60))]), np.array([[0, c, 7] for c in range(3)])
    rigid, loose = (detections(layer_of(learned(folder, slack=slack, levels=2)), 0, cells, 0.8) for slack in (0, 1))
    assert not len(rigid) and loose.corners.tolist() == [[12, 12]]


def test_matches_do_not_overlap_and_name_what_fires_there(everything):
    layer, hierarchy = layer_of(everything), everything.hierarchy
    ref = Ref(3, int(hierarchy.level(3).kept_ranks[-1]))
    family, taken = members(hierarchy.cells(ref), layer.alphabet), np.zeros((5, 100, 100), int)
    for match in find_best_matches(layer, hierarchy.cells(ref), JOB).matches:
        cells, scale = family[match.member], 3 << match.view.octave
        height, width = (cells[:, :2].max(axis=0) + 1) * scale
        taken[match.image, match.row : match.row + height, match.column : match.column + width] += 1
        row, column = cells[0, :2] * scale + (match.row, match.column)
        assert dict(firing_at(layer, hierarchy, match.image, row, column, 0))[ref] >= match.strength - 1e-4
    assert taken.max() == 1
