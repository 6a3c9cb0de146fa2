"""A file from the first release of format 3, with every stage and hand work, and what each of its runs then reported.

If this fails, mend the reader: remaking the file would hide the break.
"""

import json
from pathlib import Path

import pytest

import compfeat_core as compfeat
from tests.making import assert_holds, content, members_of
from tests.read.typeset import prose

FILE = Path(__file__).parent / "fixtures" / "format-3.compfeat"


@pytest.fixture(scope="module")
def experiment():
    return compfeat.load(FILE)


def test_it_opens_whole_and_reports_what_it_did(experiment):
    assert json.loads(members_of(FILE)["experiment.json"])["format"] == 3
    assert all("older version of the method" in notice for notice in experiment.notices())
    found = [{"name": run.name, "summary": compfeat.summary(run)} for run in experiment.runs]
    assert_holds(found, json.loads(FILE.with_suffix(".json").read_text("utf-8")))


def test_its_hand_work_is_there(experiment):
    labelled, book, searched = experiment.runs[3:]
    assert compfeat.transcribe(book, image=2).splitlines()[0] == prose(1)[0].replace("e", "é", 1)
    assert [label.name for label in labelled.statements["classes"]] == ["lying"]
    assert searched.settings.wrong_hit == ("1.png,20,20,110,40",)
    assert compfeat.figure(experiment, "plate-1").axes


def test_saving_it_again_keeps_every_array(experiment, tmp_path):
    compfeat.save(experiment, tmp_path / "again.compfeat")
    old, new = members_of(FILE), members_of(tmp_path / "again.compfeat")
    assert {old[name] for name in old if name.endswith(".npy")} <= set(new.values())
    assert content(compfeat.load(tmp_path / "again.compfeat")) == content(experiment)
