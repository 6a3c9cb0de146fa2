import math
from dataclasses import replace

import numpy as np
import pytest

from compfeat_core.compositions.comparison import STATUSES, compare
from compfeat_core.compositions.figures import comparison as comparison_sheets
from compfeat_core.compositions.hierarchy import glyph
from tests.compositions import brute_force
from tests.compositions.making import JOB, blobs, patch_layer, searched


def test_a_run_agrees_with_itself(blob_layer, blob_hierarchy):
    comparison = compare(blob_hierarchy, blob_layer, searched(blob_layer, levels=3), blob_layer, JOB)
    assert [level.order for level in comparison.levels] == [2, 3] and not comparison.warnings
    for level in comparison.levels:
        assert not level.status.any()
        np.testing.assert_array_equal(level.ranks.T, [blob_hierarchy.level(level.order).kept_ranks] * 2)


@pytest.mark.parametrize("patches", [{}, {"max_patches": 7}], ids=["same patches", "other patches"])
def test_statuses_and_scores_match_brute_force(blob_layer, patches):
    layers = blob_layer, patch_layer(blobs([(60, 90)] * 4, seed=3, smoothness=(1, 5)), **patches)
    runs = [searched(layer, levels=3) for layer in layers]
    comparison = compare(runs[0], layers[0], runs[1], layers[1], JOB)
    assert bool(comparison.warnings) == bool(patches)
    level = comparison.levels[-1]
    assert {STATUSES[status] for status in level.status.ravel()} >= set(STATUSES[:4])

    def labelled(run, cells):
        return [tuple((r, c, int(run.alphabet.labels[s])) for r, c, s in each) for each in cells.tolist()]

    suspicious = [labelled(run, run.level(3).cells) for run in runs]
    kept = [[labelled(run, each.cells[each.kept]) for each in run.levels] for run in runs]
    tried = [{cells for a in ones for b in twos for cells in brute_force.joinings(a, b)} for ones, twos, _ in kept]
    assert len(level) == len({*kept[0][2], *kept[1][2]})
    for row in range(len(level)):
        home = level.status[row].tolist().index(0)
        away, rank, run = 1 - home, level.ranks[row, home], runs[home]
        cells = suspicious[home][rank]
        np.testing.assert_array_equal(level.glyph(row), glyph(run.level(3).cells[rank], run.alphabet))
        was_tried, positive = cells in tried[away], level.scores[row, away] > 0
        truths = [cells in kept[away][2], cells in suspicious[away], was_tried and not positive, not was_tried, True]
        assert level.status[row, away] == truths.index(True)
        if cells in suspicious[away]:
            assert level.scores[row, away] == runs[away].level(3).score[suspicious[away].index(cells)]
            continue
        layer = replace(layers[home], corpus=layers[away].corpus) if patches else layers[away]
        grids = [layer.activations(image) for image in range(len(layer))]
        p = brute_force.probability(grids, run.level(3).cells[rank].tolist())[0]
        parts = [run.level(order).cells[part].tolist() for order, part, _, _ in run.level(3).parts[rank]]
        chance = math.prod(brute_force.probability(grids, part)[0] for part in parts)
        assert level.scores[row, away] == pytest.approx(p * math.log2(p / chance), rel=1e-3, abs=1e-4 * p + 1e-28)


@pytest.mark.parametrize("most", [10_000, 10])
def test_the_plot_claims_nothing_of_the_untried_and_has_a_point_for_every_row(blob_layer, monkeypatch, most):
    monkeypatch.setattr(comparison_sheets, "MAX_POINTS", most)
    monkeypatch.setattr(comparison_sheets, "SPOTS_ACROSS", 5)
    other = patch_layer(blobs([(60, 90)] * 4, seed=3, smoothness=(1, 5)))
    level = compare(searched(blob_layer, levels=3), blob_layer, searched(other, levels=3), other, JOB).levels[-1]
    plot, stand_ins = comparison_sheets.score_plot((level,), hide_plain=True)
    labels = {item: series.label for series in plot.series[1:] for item in series.items.tolist()}
    assert level.plain.any()
    assert (len(labels) == np.count_nonzero(~level.plain)) == (most > len(level))
    for row, item in enumerate(stand_ins.tolist()):
        untried = STATUSES.index("not tried") in level.status[row]
        assert item not in labels if level.plain[row] else (labels[item] == "untried in one") == untried


@pytest.mark.parametrize(("side", "gray_levels"), [(4, 2), (3, 3)])
def test_patches_of_another_kind_are_warned_of(blob_layer, blob_hierarchy, side, gray_levels):
    other = patch_layer(blobs([(90, 90)] * 3, gray_levels=gray_levels), gray_levels, patch_size=side, max_patches=8)
    comparison = compare(blob_hierarchy, blob_layer, searched(other, levels=2), other, JOB)
    assert "patches" in comparison.warnings[0]
    assert np.isnan(comparison.levels[0].scores).any() == (gray_levels == 3)
