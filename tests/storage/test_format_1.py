"""A file that commit a52fb96 saved, with every stage of that release, and what each of its runs then reported.

If this fails, mend the reader: remaking the file would hide the break.
"""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

import compfeat_core as compfeat
from compfeat_core.presentation import Request, catalogue
from tests.making import JOB, assert_holds, content, members_of

FILE = Path(__file__).parent / "fixtures" / "format-1.compfeat"
DOCUMENTATION = Path(__file__).parents[2] / "docs" / "file-format.md"


@pytest.fixture(scope="module")
def experiment():
    return compfeat.load(FILE)


def test_it_opens_whole_and_reports_what_it_did(experiment):
    assert not [notice for notice in experiment.notices() if "Unknown" in notice]
    assert experiment.run.learned and experiment.figures.select == ("2:1",)
    found = [
        {"name": run.name, "status": {name: run.status(name) for name in run.results}, "summary": compfeat.summary(run)}
        for run in experiment.runs
    ]
    recorded = json.loads(FILE.with_suffix(".json").read_text("utf-8"))
    assert experiment.runs[2].is_older("vocabulary")
    for run, then in zip(experiment.runs, recorded, strict=True):
        then["status"] |= {name: "stale" for name in run.results if run.is_older(name)}
    assert_holds(found, recorded)


def document_of(path):
    """With each array's checksum in place of its name."""
    members = members_of(path)
    checksums = json.loads(members["checksums.json"])
    return json.loads(members["experiment.json"], object_hook=lambda item: checksums.get(item.get("array"), item))


def test_the_upgrade_keeps_every_array_and_every_setting(experiment, tmp_path):
    compfeat.save(experiment, tmp_path / "again.compfeat")
    old, new = members_of(FILE), members_of(tmp_path / "again.compfeat")
    assert {old[name] for name in old if name.endswith(".npy")} <= set(new.values())
    before, after = (json.loads(members["experiment.json"]) for members in (old, new))
    assert (before["format"], after["format"]) == (1, 3)
    assert_holds(after["figures"], before["figures"])
    for ours, theirs in zip(after["runs"], before["runs"], strict=True):
        assert_holds(ours["settings"], theirs["settings"])
        assert ours["results"].keys() == theirs["results"].keys()
    assert content(compfeat.load(tmp_path / "again.compfeat")) == content(experiment)


def test_reading_its_images_again_outdates_nothing(experiment):
    run = experiment.runs[0]
    again = replace(run, results={name: each for name, each in run.results.items() if name != "images"})
    assert again.compute("images", job=JOB).plan(*run.results) == run.plan(*run.results)


def test_every_figure_of_every_run_is_made(experiment):
    made = set()
    for run in experiment.runs:
        for name in compfeat.figure_names(run, against=experiment.runs[0]).keys() - made:
            assert catalogue.sheet(name, Request(run, other=experiment.runs[0], job=JOB)).title
            made.add(name)
    assert made >= {"em", "overlay", "comparison", "cleaning", "page", "gray-hierarchy", "tica-unit", "wavelets-pair"}
    commands = DOCUMENTATION.with_name("command-line.md").read_text("utf-8")
    general = {re.sub(r"^gray-|^(wavelets|gsm|ica|sparse|isa|tica|variance)-.*", "", name) for name in made} - {""}
    assert not {name for name in general if f"`{re.sub(r'[0-9]+', 'N', name)}`" not in commands}


@pytest.mark.parametrize(("run", "name"), [(0, "bits"), (0, "gray-level-2"), (1, "level-3"), (2, "vocabulary")])
def test_its_figures_are_drawn(experiment, tmp_path, run, name):
    compfeat.export(experiment.runs[run], name, tmp_path / "figure.png", dpi=72, top=8)
    assert (tmp_path / "figure.png").stat().st_size > 2000


def test_its_search_goes_on(experiment):
    assert experiment.runs[3].compute(job=JOB).hierarchy.orders == [1, 2, 3, 4]
