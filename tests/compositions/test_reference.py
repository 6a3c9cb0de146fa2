"""Against an independent implementation's results, and the findings that the reference corpora must show."""

import json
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


@pytest.mark.parametrize("name", ["vanhateren", "scenes"])
def test_levels_match_the_expected_results(shared, name):
    expected = json.loads((shared / "expected" / f"{name}.json").read_text())["levels"]
    hierarchy = searched(layer_of(shared / "data" / name), levels=expected[-1]["order"])
    for truth, level in zip(expected, hierarchy.levels[1:], strict=True):
        assert (level.candidates, len(level)) == (truth["candidates"], truth["suspicious"])
        assert kept_cells(hierarchy, level.order) == [each["cells"] for each in truth["kept"]]
        for measure in ("probability", "score"):
            wanted = [each[measure] for each in truth["kept"]]
            assert getattr(level, measure)[level.kept] == pytest.approx(wanted, rel=1e-3, abs=0)


def test_the_printed_rule_keeps_about_ten(shared):
    hierarchy = searched(layer_of(shared / "data" / "vanhateren"), sparsen="printed")
    assert [level.kept.sum() for level in hierarchy.levels[1:]] == [9, 11, 10, 9, 10, 12, 9]


def test_a_least_count_lets_the_search_reach_level_14(shared):
    hierarchy = searched(layer_of(shared / "data" / "vanhateren"), min_count=5, levels=14)
    assert not any(level.probable_noise[level.kept].any() for level in hierarchy.levels)
    assert hierarchy.level(14).kept.any()


def test_doubling_finds_long_edges(shared):
    hierarchy = searched(layer_of(shared / "data" / "scenes"), search="doubling", levels=32)
    lying, upright = straight_runs(hierarchy, 32)
    assert (hierarchy.level(32).kept.sum(), lying & LYING, upright & UPRIGHT) == (10, {448, 504}, {219})


def test_statistical_sparsening_is_steady_on_its_floor_of_ten(shared):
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


def test_statistical_sparsening_keeps_more_than_its_floor_on_foliage(shared):
    layer = layer_of(shared / "data" / "vanhateren")
    kept, hierarchy = [], None
    for similarity in (0.27, 0.3, 0.33):
        hierarchy = searched(layer, start=hierarchy, sparsen="statistical", levels=4, similarity=similarity)
        kept.append([level.kept.sum() for level in hierarchy.levels[1:]])
        lying, upright = straight_runs(hierarchy, 4)
        assert lying & LYING and upright & UPRIGHT
    fewer, default, more = np.array(kept)
    assert (fewer > 10).all() and (fewer < default).all() and (default < more).all()
    assert (fewer > 0.6 * default).all() and (more < 1.3 * default).all()


def test_similarity_on_foliage_matches_brute_force(shared):
    layer = layer_of(shared / "data" / "vanhateren")
    level = searched(layer, sparsen="statistical", levels=2).level(2)
    grids, cells = [layer.activations(image) for image in range(len(layer))], level.cells.tolist()
    pruned = np.flatnonzero(~level.kept)[:20]
    shares = [brute_force.overlapped_share(grids, cells[rank], cells[level.rival[rank]]) for rank in pruned]
    assert 1 - level.distance[pruned] == pytest.approx(shares, abs=0.12)
