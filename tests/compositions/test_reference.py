"""What the reference corpora must show. For the independent results, see tests/cli/test_expected.py."""

from functools import cache

import numpy as np
import pytest

from compfeat_core.images.loader.load import load_corpus
from compfeat_core.images.settings import ImageSettings
from tests.compositions import brute_force
from tests.compositions.making import JOB, LYING, UPRIGHT, kept_cells, patch_layer, searched, straight_runs


@cache
def layer_of(folder):
    corpus = load_corpus([str(folder)], ImageSettings(), JOB)
    return patch_layer([corpus.pixels(image) for image in range(len(corpus))])


def test_the_printed_rule_prunes_one_black_pair_for_the_other_though_the_thesis_keeps_both(shared):
    layer, pairs = layer_of(shared / "data" / "vanhateren"), [[[0, 0, 0], [0, 1, 0]], [[0, 0, 0], [1, 0, 0]]]
    default, printed = (kept_cells(searched(layer, sparsen=rule, levels=2), 2) for rule in ("thesis", "printed"))
    assert len(default) == 16  # the thesis's figure 3.8
    assert [sum(pair in kept for pair in pairs) for kept in (default, printed)] == [2, 1]


def test_a_least_count_lets_the_search_reach_level_14(shared):
    hierarchy = searched(layer_of(shared / "data" / "vanhateren"), min_count=5, levels=14)
    assert not any(level.probable_noise[level.kept].any() for level in hierarchy.levels)
    assert hierarchy.level(14).kept.any()


def test_statistical_sparsening_keeps_the_straight_edges_and_is_steady(shared):
    layer = layer_of(shared / "data" / "scenes")
    hierarchy = searched(layer, sparsen="statistical", levels=6)
    lying, upright = straight_runs(hierarchy, 6)
    assert lying >= LYING and upright >= UPRIGHT
    for factor in (0.9, 1.1):
        similarity = factor * hierarchy.settings.similarity
        moved = searched(layer, start=hierarchy, sparsen="statistical", levels=6, similarity=similarity)
        for level, other in zip(hierarchy.levels[1:], moved.levels[1:], strict=True):
            assert 10 <= level.kept.sum() <= 150
            assert other.kept.sum() == pytest.approx(level.kept.sum(), rel=1 / 3)


def test_similarity_on_foliage_matches_brute_force(shared):
    layer = layer_of(shared / "data" / "vanhateren")
    level = searched(layer, sparsen="statistical", levels=2).level(2)
    grids, cells = [layer.activations(image) for image in range(len(layer))], level.cells.tolist()
    pruned = np.flatnonzero(~level.kept)[:20]
    shares = [brute_force.overlapped_share(grids, cells[rank], cells[level.rival[rank]]) for rank in pruned]
    assert 1 - level.distance[pruned] == pytest.approx(shares, abs=0.12)
