"""A file that an earlier release saved. If this fails, mend the reader: remaking the file would hide the break."""

import json
import re
from pathlib import Path

import pytest

import compfeat_core as compfeat
from compfeat_core.experiment.figure_settings import FigureSettings
from compfeat_core.experiment.stages import STAGES
from compfeat_core.figures import catalogue
from tests.experiment.making import JOB, members_of

FILE = Path(__file__).parent / "fixtures" / "format-1.compfeat"
DOCUMENTATION = Path(__file__).parents[2] / "docs" / "file-format.md"


@pytest.fixture(scope="module")
def experiment():
    return compfeat.load(FILE)


def assert_holds(found, recorded):
    """Equal but for rounding, and for keys that were added since."""
    if isinstance(recorded, dict):
        for key, item in recorded.items():
            assert_holds(found[key], item)
    elif isinstance(recorded, list):
        for ours, theirs in zip(found, recorded, strict=True):
            assert_holds(ours, theirs)
    else:
        assert found == recorded or found == pytest.approx(recorded, rel=1e-9)


def test_it_opens_whole_and_reports_what_it_did(experiment):
    assert {name for run in experiment.runs for name in run.results} == set(STAGES)
    assert experiment.run.learned and experiment.figures.select == ("2:1",)
    found = [
        {"name": run.name, "status": {name: run.status(name) for name in run.results}, "summary": compfeat.summary(run)}
        for run in experiment.runs
    ]
    assert_holds(found, json.loads(FILE.with_suffix(".json").read_text("utf-8")))


def document_of(path):
    """With each array's checksum in place of its name."""
    members = members_of(path)
    checksums = json.loads(members["checksums.json"])
    return json.loads(members["experiment.json"], object_hook=lambda item: checksums.get(item.get("array"), item))


def test_the_format_has_not_changed_under_its_number(experiment, tmp_path):
    compfeat.save(experiment, tmp_path / "again.compfeat")
    old, new = (document_of(path) for path in (FILE, tmp_path / "again.compfeat"))
    assert new["format"] > 1 or new | {"libraries": None} == old | {"libraries": None}


def test_every_figure_of_every_run_is_made(experiment):
    made = set()
    for run in experiment.runs:
        for name in compfeat.figure_names(run, against=experiment.runs[0]):
            assert catalogue.sheet(run, name, FigureSettings(), experiment.runs[0], JOB).title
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
