import numpy as np
import pytest

import compfeat_core as compfeat
from compfeat_core.compositions.families import members
from compfeat_core.runtime.job import Job
from tests.compositions import brute_force
from tests.compositions.making import JOB, assert_identical, dense_layer, searched


@pytest.fixture(scope="module")
def deep(blob_layer):
    return searched(blob_layer, search="local", levels=16)


def test_probabilities_are_exact_and_parts_add_up(blob_layer, deep):
    grids = [blob_layer.activations(image) for image in range(len(blob_layer))]
    for level in deep.levels[3::4]:
        for rank in level.kept_ranks[:8]:
            probability, positions = brute_force.probability(grids, level.cells[rank].tolist())
            assert (level.probability[rank], level.positions[rank]) == (pytest.approx(probability, rel=1e-4), positions)
            placed = [deep.level(order).cells[part] + (r, c, 0) for order, part, r, c in level.parts[rank]]
            assert sorted(np.concatenate(placed).tolist()) == level.cells[rank].tolist()


def test_levels_stay_small_and_keep_what_is_not_plain(deep):
    assert deep.orders[-1] == 16 and deep.level(16).candidates < 2 * deep.level(8).candidates
    assert (deep.level(16).kept & ~deep.plain(16)).sum() >= 3


def test_it_keeps_the_best_of_the_exhaustive_search(blob_hierarchy, deep):
    for order in range(2, 6):
        whole, local = blob_hierarchy.level(order), deep.level(order)
        best = brute_force.as_tuples(whole.cells[whole.kept][:10])
        assert len({*best} & {*brute_force.as_tuples(local.cells[local.kept])}) >= 0.8 * len(best)


def test_neither_threads_nor_a_start_from_another_search_change_it(blob_layer, blob_hierarchy):
    fresh = searched(blob_layer, search="local", levels=5)
    assert_identical(fresh, searched(blob_layer, Job(threads=3), blob_hierarchy, search="local", levels=5))
    assert_identical(blob_hierarchy, searched(blob_layer, start=fresh, levels=5))


def test_it_finds_a_large_planted_shape_among_any_units():
    layer, rng = dense_layer([(90, 90)] * 3, states=4), np.random.default_rng(0)
    planted = [(row, column, int(rng.integers(4))) for row, column in np.ndindex(3, 4)]
    for maps in layer.maps:
        maps *= 0.3
        for top, left in rng.integers(80, size=(60, 2)):
            for row, column, state in planted:
                maps[:, top + row, left + column] = np.arange(4) == state
    level = searched(layer, search="local", levels=12, sparsen="statistical").level(12)
    assert brute_force.as_tuples(level.cells[:1]) == [tuple(planted)]


def test_families_stay_whole_under_the_invariances():
    ways = {"symmetry": ["turn", "mirror"], "slack": 1, "scales": 2, "patches": "thesis", "max_side": 96}
    hierarchy = compfeat.learn("sample:natural/camera.png", search="local", levels=6, job=JOB, **ways).hierarchy
    level = hierarchy.level(6)
    assert level.kept.any()
    for head in level.kept_ranks:
        family = np.array(members(level.cells[head], hierarchy.alphabet))
        assert {*brute_force.as_tuples(level.cells[level.family == head])} == {*brute_force.as_tuples(family)}
