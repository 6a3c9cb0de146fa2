import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import compfeat_core as compfeat
from compfeat_core.compositions.comparison import compare_runs
from compfeat_core.compositions.result import SearchResult
from compfeat_core.compositions.stage import LEVELS
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.runs import new_run
from compfeat_core.images.split import SplitSettings, split_corpus
from tests.making import JOB, blob_folder, content

CHAIN = ["images", "split", "patches", "mixture", "levels", "validation"]
CHANGES = [
    ({"invert": True}, "images"),
    ({"exclude": ["0.png"]}, "images"),
    ({"holdout": 0.5}, "split"),
    ({"seed": 1}, "split"),
    ({"patches": "thesis"}, "patches"),
    ({"em": "online"}, "mixture"),
    ({"radius": "1/2"}, "levels"),
    ({"min_count": 20}, "levels"),
    ({"levels": 4}, "levels"),
    ({"levels": 2}, "levels"),
    ({"search": "doubling", "levels": 4}, "levels"),
    ({"max_entries": 50, "gray_patches": 999}, None),
]


@pytest.mark.parametrize(("change", "first"), CHANGES)
def test_a_change_outdates_its_stage_and_all_after_it(learned, change, first):
    stale = CHAIN[CHAIN.index(first) :] if first else []
    changed = learned.changed(**change)
    assert [name for name in CHAIN if changed.status(name) == "stale"] == changed.plan("validation") == stale
    assert changed.changed(**{name: getattr(learned.settings, name) for name in change}).plan("validation") == []


def quick_stages(run):
    return [name for name in run.default_stages() if name != "model"]  # which is slow, and tested with every stage


@settings(max_examples=12)
@given(st.lists(st.sampled_from([change for change, _ in CHANGES]), min_size=1, max_size=3))
def test_bringing_a_run_up_to_date_equals_starting_afresh(learned, changes):
    run = learned
    for change in changes:
        run = run.changed(**change).compute(*quick_stages(run.changed(**change)), job=JOB)
    fresh = compfeat.Run(run.name, run.paths, run.settings).compute(*quick_stages(run), job=JOB)
    assert compfeat.summary(run) == compfeat.summary(fresh)


def test_the_seed_outdates_nothing_when_nothing_is_held_out(learned):
    assert learned.changed(holdout=0).compute(job=JOB).changed(seed=5).plan() == []


def test_one_more_level_counts_only_that_level(learned):
    tasks = set()
    deeper = learned.changed(levels=4).compute("levels", job=compfeat.Job(on_progress=lambda p: tasks.add(p.task)))
    assert {task for task in tasks if task.startswith(("Counting", "Loading", "EM"))} == {"Counting level 4"}
    assert deeper.mixture is learned.mixture
    assert deeper.validation is None


def test_old_compositions_are_not_shown_under_a_newer_mixture(learned):
    run = learned.changed(patches="thesis").compute("mixture", job=JOB)
    assert "levels" not in compfeat.summary(run)
    assert "hierarchy" not in compfeat.figure_names(run)
    with pytest.raises(compfeat.CompfeatError, match="run it again"):
        SearchResult(run)


def test_resparsening_outdates_the_later_levels_and_computing_mends_them(learned):
    run = learned.changed(radius="2/3")
    assert LEVELS.quick_update(run) and not LEVELS.quick_update(learned)
    quick = LEVELS.quick_update(run)(JOB)
    assert quick.status("levels") == "partial"
    assert [level.get("stale", False) for level in compfeat.summary(quick)["levels"]] == [False, True]
    assert compfeat.summary(quick.compute(job=JOB)) == compfeat.summary(run.compute(job=JOB))


def test_a_cancelled_run_keeps_its_finished_levels_and_goes_on_from_them(learned):
    partials = []

    def note(run):
        partials.append(run)
        if "levels" in run.results:
            job.cancel()

    job = compfeat.Job(threads=1, on_partial=note)
    with pytest.raises(compfeat.Cancelled):
        compfeat.Run(learned.name, learned.paths, learned.settings).compute(job=job)
    assert (partials[-1].status("levels"), partials[-1].hierarchy.orders) == ("partial", [1, 2])
    assert content(partials[-1].compute("validation", job=JOB)) == content(learned)


def test_a_hierarchy_applied_to_its_own_images_scores_the_same(learned):
    held_out = compfeat.summary(learned)["held_out"]["images"]
    applied = compfeat.apply(learned, learned.paths, exclude=held_out, job=JOB)
    for ours, theirs in zip(applied.hierarchy.levels, learned.hierarchy.levels, strict=True):
        assert (ours.cells == theirs.cells).all() and (ours.kept == theirs.kept).all()
        assert ours.probability == pytest.approx(theirs.probability, rel=1e-4)


def test_a_comparison_warns_only_when_the_scale_differs(learned, tmp_path):
    other = new_run(blob_folder(tmp_path, range(10, 14)), levels=2, patches="thesis")

    def scale_warnings(run):
        return [text for text in compare_runs(learned, run.compute(job=JOB), JOB).warnings if "scales differ" in text]

    assert not scale_warnings(other)
    assert "30 pixels (reduced 2×)" in scale_warnings(other.changed(max_side=30))[0]


@given(
    st.lists(st.integers(0, 9), min_size=2, max_size=20).filter(lambda files: len(set(files)) > 1), st.floats(0.01, 0.9)
)
def test_whole_files_are_held_out_and_both_sides_get_some(files, share):
    corpus = Corpus.from_arrays(list(np.random.default_rng(0).integers(2, size=(len(files), 32, 32))))
    corpus = Corpus(**vars(corpus) | {"paths": tuple(f"/{file}.pdf" for file in files), "origins": np.zeros(0)})
    held_out = split_corpus(corpus, SplitSettings(holdout=share), JOB).held_out
    sides = [{file for file, out in zip(files, held_out, strict=True) if out == side} for side in (True, False)]
    assert all(sides) and not sides[0] & sides[1]
    assert abs(len(sides[0]) - share * len(set(files))) < 1
