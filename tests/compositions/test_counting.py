import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from compfeat_core.compositions.counts import rescore
from compfeat_core.compositions.engine import pieces
from compfeat_core.errors import CompfeatError
from compfeat_core.runtime.job import Job
from tests.compositions import brute_force
from tests.compositions.making import JOB, assert_identical, blobs, dense_layer, patch_layer, same_model, searched

MIXED = [(40, 55), (61, 23), (40, 55), (2, 30), (9, 70), (33, 4), (50, 56)]


def grids_of(layer):
    return [layer.activations(image) for image in range(len(layer))]


def assert_matches_brute_force(layer, hierarchy):
    grids, parts = grids_of(layer), []
    for level in hierarchy.levels:
        found = brute_force.as_tuples(level.cells)
        truth = np.array([brute_force.probability(grids, cells) for cells in found]).reshape(-1, 2)
        np.testing.assert_allclose(level.probability, truth[:, 0], rtol=1e-4, atol=1e-30)
        np.testing.assert_array_equal(level.positions, truth[:, 1])
        if level.order > 1:
            tried = brute_force.candidates(grids, parts, level.order)
            assert level.candidates == len(tried)
            clearly = {cells for cells, (p, chance) in tried.items() if p > max(1.0001 * chance, 1e-28)}
            assert clearly <= set(found) <= {cells for cells, (p, chance) in tried.items() if p > 0.9999 * chance}
            np.testing.assert_allclose(level.chance, [tried[cells][1] for cells in found], rtol=1e-4)
            scores = [tried[cells][0] * math.log2(tried[cells][0] / tried[cells][1]) for cells in found]
            assert (abs(level.score - scores) <= 1e-4 * (level.probability + level.score) + 1e-28).all()
            assert (np.diff(level.score) <= 0).all()
        kept = brute_force.as_tuples(level.cells[level.kept])
        parts = kept if hierarchy.settings.search == "doubling" else parts + kept


@pytest.mark.parametrize(
    ("gray_levels", "settings"),
    [(2, {"patches": "thesis"}), (2, {"patch_size": 4, "max_patches": 6}), (3, {"max_patches": 6})],
)
def test_levels_of_mixed_images_match_brute_force(gray_levels, settings):
    layer = patch_layer(blobs(MIXED, gray_levels=gray_levels), gray_levels, **settings)
    hierarchy = searched(layer, levels=3)
    assert len(hierarchy.level(3)) > 10
    assert_matches_brute_force(layer, hierarchy)


@given(
    st.lists(st.tuples(st.integers(0, 24), st.integers(0, 14)), min_size=1, max_size=5),
    st.integers(1, 3),
    st.sampled_from([20, 150, 6000]),
    st.integers(0, 99),
)
def test_any_shapes_cut_any_way_match_brute_force(shapes, states, piece_positions, seed):
    layer = dense_layer(shapes, states, seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pieces, "PIECE_POSITIONS", piece_positions)
        patch.setattr(pieces, "SHARD_POSITIONS", 200)
        assert_matches_brute_force(layer, searched(layer, levels=4, radius="1/2"))


def test_an_image_larger_than_a_shard_matches_brute_force():
    layer = dense_layer([(400, 350), (20, 3000)], states=2)
    assert len(pieces.shards_of(layer.grid_shapes)) > 2
    assert_matches_brute_force(layer, searched(layer, levels=3))


def test_doubling_matches_brute_force():
    layer = patch_layer(blobs(MIXED), max_patches=4)
    hierarchy = searched(layer, search="doubling", levels=12)
    assert hierarchy.orders == [1, 2, 4, 8]
    assert_matches_brute_force(layer, hierarchy)


def test_parts_add_up_to_the_cells(blob_hierarchy):
    for level in blob_hierarchy.levels[1:]:
        for cells, parts in zip(level.cells.tolist(), level.parts.tolist(), strict=True):
            assert all(blob_hierarchy.level(order).kept[rank] for order, rank, _, _ in parts)
            placed = [blob_hierarchy.level(order).cells[rank] + (r, c, 0) for order, rank, r, c in parts]
            assert sorted(np.concatenate(placed).tolist()) == cells


def test_the_thread_count_changes_nothing():
    layer = patch_layer(blobs([(300, 200 + 37 * number) for number in range(16)]))
    assert len(pieces.shards_of(layer.grid_shapes)) > 2
    for sparsen in ("thesis", "statistical"):
        assert_identical(*(searched(layer, Job(threads=n), levels=3, sparsen=sparsen) for n in (1, 3)))


def test_hundreds_of_widths_share_pieces():
    shapes = np.column_stack([np.full(600, 10), np.random.default_rng(0).permutation(600) // 4 + 10])
    cut = [piece for spans in pieces.shards_of(shapes) for piece in pieces.pieces_of(spans, shapes, 3)]
    assert sum(piece.rows * piece.width for piece in cut) < 1.15 * shapes.prod(axis=1).sum()
    assert len(cut) < 150


def test_rescoring_counts_the_same_compositions_elsewhere(blob_layer, blob_hierarchy):
    other = same_model(blob_layer, blobs(MIXED, seed=5))
    grids, scored = grids_of(other), rescore(blob_hierarchy, other, JOB)
    for old, new in zip(blob_hierarchy.levels, scored.levels, strict=True):
        assert new.cells is old.cells and new.kept is old.kept
        for rank in new.kept_ranks:
            p, positions = brute_force.probability(grids, new.cells[rank].tolist())
            assert (new.probability[rank], new.positions[rank]) == (pytest.approx(p, rel=1e-4, abs=1e-30), positions)
            parts = [scored.level(order).cells[part].tolist() for order, part, _, _ in new.parts[rank]]
            chance = math.prod(brute_force.probability(grids, part)[0] for part in parts) if parts else p
            assert new.score[rank] == pytest.approx(p * math.log2(p / chance), rel=1e-3, abs=1e-4 * p + 1e-28)


def test_rescoring_where_nothing_fits_gives_zeros(blob_layer, blob_hierarchy):
    scored = rescore(blob_hierarchy, same_model(blob_layer, [np.zeros((2, 2), np.uint8)]), JOB)
    assert not any(level.probability.any() or level.score.any() for level in scored.levels)


def test_rescoring_refuses_other_patches(blob_hierarchy):
    with pytest.raises(CompfeatError, match="other patches"):
        rescore(blob_hierarchy, dense_layer([(5, 5)]), JOB)
