"""Files that a later or an earlier release wrote in this format."""

import json
import shutil

import pytest

import compfeat_core as compfeat
from compfeat_app import cli
from compfeat_core.compositions.stage import LEVELS
from tests.making import JOB, content, members_of, repack
from tests.storage.test_storage import DOCUMENT, edited

RESULTS = ("runs", 0, "results")


def opened(saved, place, value):
    path = repack(saved.with_name("other.compfeat"), edited(members_of(saved), place, value), renew_checksums=True)
    warnings = []
    return compfeat.load(path, job=compfeat.Job(on_warning=warnings.append)), warnings, path


def document(path):
    return json.loads(members_of(path)[DOCUMENT])


@pytest.mark.parametrize(
    ("place", "value", "named", "hidden"),
    [
        ((*RESULTS, "dreams"), {"version": 3, "value": {"any": [1, None]}}, "dreams", ""),
        (("runs", 0, "settings", "depth"), 4, "depth", ""),
        (("runs", 0, "settings", "search"), "psychic", "search", ""),
        (("figures", "dpi"), 4800, "dpi", ""),
        ((*RESULTS, "validation", "signed"), "by someone", "validation", "validation"),
        (("figures", "glitter"), True, "glitter", ""),
        (("figures", "overlay"), "sparkles", "overlay", ""),
        (("posters",), [{"size": "A0"}], "posters", ""),
        ((*RESULTS, "validation", "version"), 99, "validation", "validation"),
        ((*RESULTS, "validation", "settings", "depth"), 4, "validation", "validation"),
        ((*RESULTS, "validation", "value", "doubts"), [0.5], "validation", "validation"),
    ],
)
def test_what_is_unknown_is_named_kept_and_saved_again(learned, saved, place, value, named, hidden):
    experiment, warnings, path = opened(saved, place, value)
    assert len(warnings) == 1 and warnings[0].endswith(f"saved again: {named}.")
    assert content(experiment.run.results) == content({n: each for n, each in learned.results.items() if n != hidden})
    compfeat.save(experiment, again := saved.with_name("again.compfeat"))
    assert document(again) == document(path)


def test_a_record_that_cannot_be_read_keeps_its_arrays_and_follows_its_images(learned, saved, tmp_path):
    experiment, _, _ = opened(saved, (*RESULTS, "images", "version"), 99)
    assert compfeat.summary(experiment.run) == {"images": [], "skipped": []}
    (tmp_path / "deeper").mkdir()
    compfeat.save(experiment, moved := tmp_path / "deeper" / "moved.compfeat")
    assert content(opened(moved, (*RESULTS, "images", "version"), 1)[0].run) == content(learned)


def test_what_the_user_changes_replaces_what_was_unknown(saved):
    experiment, _, _ = opened(saved, ("runs", 0, "settings", "search"), "psychic")
    assert not experiment.with_run(experiment.run.changed(search="levels")).notices()
    experiment, _, _ = opened(saved, (*RESULTS, "validation", "version"), 99)
    assert not experiment.with_run(experiment.run.compute(job=JOB)).notices()


def test_a_result_of_an_older_method_shows_marked_until_it_is_run_again(learned, saved, tmp_path, monkeypatch, capsys):
    expected, upgrades = compfeat.summary(learned), []
    monkeypatch.setattr(type(LEVELS), "version", LEVELS.version + 1)
    monkeypatch.setattr(type(LEVELS), "migrate", lambda _, version, value: upgrades.append(version) or value)
    run = compfeat.load(saved).run
    assert upgrades == [LEVELS.version - 1]
    assert compfeat.summary(run)["older_method"] == ["levels"]
    assert compfeat.summary(run)["levels"] == expected["levels"] and "level-3" in compfeat.figure_names(run)
    assert cli.main(["show", str(shutil.copy(saved, saved.with_name("older.compfeat")))]) == 0
    assert "older version of the method" in capsys.readouterr().err
    assert run.plan("validation") == ["levels", "validation"]
    tasks = []
    again = run.compute("validation", job=compfeat.Job(on_progress=lambda report: tasks.append(report.task)))
    assert "Counting level 2" in tasks and compfeat.summary(again) == expected
