from dataclasses import replace

import numpy as np
import pytest

from compfeat_core.compositions.engine import memory
from compfeat_core.compositions.search import resparsen
from compfeat_core.compositions.settings import SparsenSettings
from compfeat_core.errors import Cancelled, CompfeatError
from compfeat_core.runtime.job import Job
from tests.compositions.making import JOB, assert_identical, coin_flips, dense_layer, patch_layer, searched


def counted_by(run):
    """The result of run(job), and the levels that it counted."""
    tasks = []
    result = run(Job(threads=1, on_progress=lambda progress: tasks.append(progress.task)))
    return result, sorted({int(task.split()[-1]) for task in tasks if task.startswith("Counting level")})


def test_each_level_is_handed_over_and_progress_is_true(blob_layer):
    partials, reports = [], []
    whole = searched(blob_layer, Job(threads=1, on_partial=partials.append, on_progress=reports.append), levels=4)
    assert [each.orders for each in partials] == [[1, 2], [1, 2, 3], [1, 2, 3, 4]]
    assert_identical(partials[-1], whole)
    last = [report for report in reports if report.task == "Counting level 4"][-1]
    assert last.done == last.total == blob_layer.grid_shapes.prod(axis=1).sum()


def test_cancelling_keeps_the_finished_levels(blob_layer):
    partials = []
    job = Job(on_partial=partials.append, on_progress=lambda at: at.task == "Counting level 4" and job.cancel())
    with pytest.raises(Cancelled):
        searched(blob_layer, job)
    assert_identical(partials[-1], searched(blob_layer, levels=3))


@pytest.mark.parametrize(
    ("settings", "counted"),
    [
        ({"levels": 6}, [6]),
        ({"levels": 3}, []),
        ({"levels": 5, "radius": "2/5"}, [3, 4, 5]),
        ({"levels": 4, "search": "doubling"}, [4]),
        ({"levels": 3, "sparsen": "statistical"}, [3]),
    ],
)
def test_a_start_saves_counting_and_changes_nothing(blob_layer, blob_hierarchy, settings, counted):
    continued, levels = counted_by(lambda job: searched(blob_layer, job, blob_hierarchy, **settings))
    assert levels == counted
    assert_identical(continued, searched(blob_layer, **settings))


def test_resparsening_outdates_levels_and_moving_back_restores_them(blob_layer, blob_hierarchy):
    moved, counted = counted_by(lambda job: resparsen(blob_hierarchy, SparsenSettings(radius="2/5"), blob_layer, job))
    assert (counted, moved.current, moved.orders) == ([], 2, blob_hierarchy.orders)
    fresh = searched(blob_layer, levels=5, radius="2/5")
    np.testing.assert_array_equal(moved.level(2).kept, fresh.level(2).kept)
    assert_identical(searched(blob_layer, start=moved, levels=5, radius="2/5"), fresh)
    assert_identical(resparsen(moved, SparsenSettings(), blob_layer, JOB), blob_hierarchy)


def test_a_level_that_would_not_fit_stops_the_search(blob_layer, monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 20_000_000)
    hierarchy = searched(blob_layer, radius="1/100")
    assert hierarchy.orders == [1, 2, 3]
    assert hierarchy.stopped.startswith("Level 4 would not fit in memory") and "--radius" in hierarchy.stopped
    assert_identical(replace(hierarchy, stopped=""), searched(blob_layer, radius="1/100", levels=3))


def test_resparsening_that_would_not_fit_says_so(blob_layer, blob_hierarchy, monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 1000)
    with pytest.raises(CompfeatError, match="too large"):
        resparsen(blob_hierarchy, SparsenSettings(sparsen="statistical"), blob_layer, JOB)


def test_the_search_passes_an_empty_level_while_pairs_are_left():
    # Each image is one row of two cells, so nothing above order 2 fits.
    pair = np.array([[[1, 0]], [[0, 1]]], np.float32)
    hierarchy = searched(replace(dense_layer([pair.shape[1:]] * 3, 2), maps=(pair,) * 3), levels=8)
    assert [int(level.kept.sum()) for level in hierarchy.levels] == [2, 1, 0, 0]
    assert hierarchy.level(4).candidates > 0
    assert "ends at level 4" in hierarchy.stopped


def test_ties_rank_by_their_cells():
    checks = (np.indices((9, 9)).sum(axis=0) % 2 == np.arange(2)[:, None, None]).astype(np.float32)
    level = searched(replace(dense_layer([checks.shape[1:]], 2), maps=(checks,)), levels=2).level(2)
    assert len(level) == 4 and len(set(level.score)) == 1
    assert level.cells.tolist() == sorted(level.cells.tolist())


@pytest.mark.parametrize("settings", [{}, {"sparsen": "statistical"}, {"search": "doubling"}, {"min_count": 5}])
@pytest.mark.parametrize(
    "images",
    [
        [np.eye(3, dtype=np.uint8)],
        [np.zeros((60, 60), np.uint8)],
        [np.tile(np.array([1, 0, 0], np.uint8), (45, 20))],
        [np.tile(np.array([1, 0], np.uint8), (3, 200)), np.ones((1, 1), np.uint8)],
        coin_flips([(40, 40)] * 3, 0.5),
    ],
    ids=["one patch", "blank", "stripes", "one row", "noise"],
)
def test_degenerate_corpora_give_finite_results(images, settings):
    hierarchy = searched(patch_layer(images), levels=4, **settings)
    assert hierarchy.orders[-1] == 4 or hierarchy.stopped
    for level in hierarchy.levels:
        assert np.isfinite([level.probability, level.chance, level.score, level.distance]).all()
        assert level.kept.any() or hierarchy.why_empty(level.order)
