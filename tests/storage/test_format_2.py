"""A file from the first release of format 2, with every stage of that release, and what each of its runs then reported.

If this fails, mend the reader: remaking the file would hide the break.
"""

import json
from pathlib import Path

import pytest

import compfeat_core as compfeat
from compfeat_core.presentation import Request, catalogue
from tests.making import JOB, assert_holds, content, members_of

FILE = Path(__file__).parent / "fixtures" / "format-2.compfeat"
CORRECTED = {"differences", "map", "validation", "gray-slow", "gray-compositions"}
"""The stages whose methods have been corrected since."""


@pytest.fixture(scope="module")
def experiment():
    return compfeat.load(FILE)


def test_it_opens_whole_and_reports_what_it_did(experiment):
    assert json.loads(members_of(FILE)["experiment.json"])["format"] == 2
    assert all("older version of the method" in notice for notice in experiment.notices())
    found = [
        {"name": run.name, "status": {name: run.status(name) for name in run.results}, "summary": compfeat.summary(run)}
        for run in experiment.runs
    ]
    expected = json.loads(FILE.with_suffix(".json").read_text("utf-8"))
    for run, then in zip(experiment.runs, expected, strict=True):
        older = [name for name in run.results if run.is_older(name)]
        assert CORRECTED & run.results.keys() <= set(older)
        then["status"] |= dict.fromkeys(older, "stale")
    expected[3]["status"]["levels"] = "partial"  # it has several cuts, and was counted without their control
    del expected[0]["summary"]["gray"]["table"]["not_compared"]  # words about the models, and no result
    assert_holds(found, expected)


def test_saving_it_again_keeps_every_array(experiment, tmp_path):
    compfeat.save(experiment, tmp_path / "again.compfeat")
    old, new = members_of(FILE), members_of(tmp_path / "again.compfeat")
    assert {old[name] for name in old if name.endswith(".npy")} <= set(new.values())
    assert content(compfeat.load(tmp_path / "again.compfeat")) == content(experiment)


def test_every_figure_of_every_run_is_made_and_its_plate_is_drawn(experiment):
    made = set()
    for run in experiment.runs:
        for name in compfeat.figure_names(run).keys() - made:
            assert catalogue.sheet(name, Request(run, job=JOB)).title
            made.add(name)
    assert made >= {"explained", "members", "hits", "specimen", "map", "stability", "gray-table", "sprites-try"}
    assert compfeat.figure(experiment, "plate-1").axes


def test_its_search_of_arrays_goes_on(experiment):
    assert experiment.runs[3].changed(levels=4).compute(job=JOB).hierarchy.orders == [1, 2, 3, 4]
