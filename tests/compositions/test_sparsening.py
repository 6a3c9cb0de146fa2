from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from compfeat_core.compositions.search import resparsen
from compfeat_core.compositions.settings import SearchSettings, SparsenSettings
from compfeat_core.compositions.sparsen import sparsen
from tests.compositions import brute_force
from tests.compositions.making import JOB, LYING, UPRIGHT, blobs, patch_layer, searched, straight_runs


def assert_follows_the_rule(level, alphabet, settings, radius):
    result = sparsen(level, alphabet, settings)
    cells = brute_force.as_tuples(level.cells)
    frequent = np.flatnonzero(level.expected_count >= settings.min_count)
    assert not np.delete(result.kept, frequent).any() and (np.delete(result.rival, frequent) == -1).all()
    rule = alphabet.pictures, settings.penalty, settings.sparsen == "printed"
    for place, rank in enumerate(frequent):
        distances = ((other, brute_force.distance(cells[rank], cells[other], *rule)) for other in frequent[:place])
        rival, distance = next((entry for entry in distances if entry[1] < radius), (-1, 0))
        assert (result.kept[rank], result.rival[rank]) == (rival < 0, rival)
        assert result.distance[rank] == pytest.approx(float(distance))


@given(
    st.sampled_from(["thesis", "printed"]),
    st.fractions(Fraction(1, 18), 1, max_denominator=18),
    st.fractions(0, 1, max_denominator=6),
    st.sampled_from([0, 0.5, 5]),
)
def test_pixel_rules_match_brute_force(blob_hierarchy, sparsen, radius, penalty, min_count):
    settings = SearchSettings(sparsen=sparsen, radius=radius, penalty=penalty, min_count=min_count)
    assert_follows_the_rule(blob_hierarchy.level(2), blob_hierarchy.alphabet, settings, radius)


def test_a_level_of_several_blocks_matches_brute_force(blob_hierarchy):
    assert len(blob_hierarchy.level(4)) > 600
    assert_follows_the_rule(blob_hierarchy.level(4), blob_hierarchy.alphabet, SearchSettings(), Fraction(1, 3))


@pytest.mark.parametrize(("side", "gray_levels"), [(4, 2), (3, 3)])
def test_the_automatic_radius_is_one_over_the_side(side, gray_levels):
    layer = patch_layer(blobs([(150, 150)] * 4, gray_levels=gray_levels), gray_levels, patch_size=side, max_patches=12)
    assert_follows_the_rule(searched(layer, levels=2).level(2), layer.alphabet, SearchSettings(), Fraction(1, side))


@pytest.mark.parametrize("min_count", [0, 5])
def test_doubling_keeps_the_best_composition_of_each_part(blob_layer, min_count):
    hierarchy = searched(blob_layer, search="doubling", levels=8, min_count=min_count)
    for below, level in zip(hierarchy.levels, hierarchy.levels[1:], strict=False):
        frequent = np.flatnonzero(level.expected_count >= min_count)
        best = {next((r for r in frequent if part in level.parts[r, :, 1]), None) for part in below.kept_ranks}
        assert set(level.kept_ranks) == best - {None}


def test_statistical_sparsening_keeps_edges_of_both_directions(blob_layer):
    hierarchy = searched(blob_layer, sparsen="statistical", levels=3)
    lying, upright = straight_runs(hierarchy, 3)
    assert lying & LYING and upright & UPRIGHT
    assert hierarchy.level(3).kept.sum() < len(hierarchy.level(3)) / 5


def test_similarity_is_the_share_of_firings_that_the_rival_overlaps(blob_layer, blob_hierarchy):
    level = resparsen(blob_hierarchy, SparsenSettings(sparsen="statistical"), blob_layer, JOB).level(2)
    grids, cells = [blob_layer.activations(image) for image in range(len(blob_layer))], level.cells.tolist()
    assert 5 < level.kept.sum() < len(level) - 5
    for rank in range(1, len(level)):
        may_prune = level.kept | (level.score > 10 * level.score[rank]) | level.probable_noise[rank]
        shares = [brute_force.overlapped_share(grids, cells[rank], other) for other in cells[:rank]] * may_prune[:rank]
        if level.kept[rank]:
            assert max(shares) < SparsenSettings().similarity + 0.12
        else:
            assert 1 - level.distance[rank] == pytest.approx(shares[level.rival[rank]], abs=0.12)
            assert 1 - level.distance[rank] == pytest.approx(max(shares), abs=0.12)


def test_rare_compositions_leave_statistical_pruning_to_frequent_ones(blob_layer, blob_hierarchy):
    measured = resparsen(blob_hierarchy, SparsenSettings(sparsen="statistical"), blob_layer, JOB)
    counts, rivals = measured.level(4).expected_count, measured.level(4).rival
    least = counts[(rivals >= 0) & (counts[rivals] < counts)].min()
    settings = SparsenSettings(sparsen="statistical", min_count=least)
    before, after = measured.level(4), resparsen(measured, settings, None, JOB).level(4)  # no layer: no measuring
    frequent = after.expected_count >= least
    assert not after.kept[~frequent].any() and (after.rival[~frequent] == -1).all()
    assert frequent[after.rival[after.rival >= 0]].all()
    lost_rival = frequent & (before.rival >= 0) & ~frequent[before.rival]
    np.testing.assert_array_equal(after.rival[frequent & ~lost_rival], before.rival[frequent & ~lost_rival])
    replaced = lost_rival & (after.rival >= 0)
    assert replaced.any() and (after.distance[replaced] >= before.distance[replaced]).all()
