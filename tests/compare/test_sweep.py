import json
from collections import Counter

import pytest

import compfeat_core as compfeat
from compfeat_app.cli import main
from compfeat_core.compositions import search
from compfeat_core.presentation import FigureSettings, Request, catalogue
from tests.compare.making import UPRIGHT_EDGE, pictures
from tests.making import JOB, folder_of

SMALL = {"patches": "thesis", "levels": 3}
VARY = {"radius": ["1/4", 1 / 3, "1/2"], "max_side": [48, 384]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return folder_of(tmp_path_factory.mktemp("sweep") / "upright", pictures((12, 3), 6, 0))


@pytest.fixture(scope="module")
def run(folder):
    return compfeat.sweep(folder, VARY, job=JOB, **SMALL)


def shares(run):
    return {str(row["cells"]): row["share"] for row in compfeat.summary(run)["stability"]["compositions"]}


def test_shares_and_sizes_are_those_of_separate_runs(run, folder):
    votes, swept = Counter(), compfeat.summary(run)["stability"]["runs"]
    assert len({str(trial["settings"]) for trial in swept}) == 6
    for trial in swept:
        levels = compfeat.summary(compfeat.learn(folder, job=JOB, **SMALL, **trial["settings"]))["levels"]
        assert trial["levels"] == [level | {"kept": len(level["kept"])} for level in levels]
        votes.update(str(each["cells"]) for level in levels for each in level["kept"])
    assert shares(run) == {cells: count / 6 for cells, count in votes.items()}


def test_levels_whose_parts_stay_are_not_counted_again(run, monkeypatch):
    counted, count_level = [], search._count_level
    monkeypatch.setattr(search, "_count_level", lambda *given: counted.append(given[2]) or count_level(*given))
    run.changed(vary=["radius=1/3,1/2", "levels=3,4"]).compute("stability", job=JOB)
    assert counted == [4, 3, 4]


def test_resampling_keeps_what_was_planted_and_loses_noise(folder):
    run = compfeat.sweep(folder, resamples=4, job=JOB, **SMALL)
    assert [trial["resample"] for trial in compfeat.summary(run)["stability"]["runs"]] == [1, 2, 3, 4]
    assert shares(run)[str(UPRIGHT_EDGE)] == 1
    assert min(shares(run).values()) < 0.5
    assert shares(run) != shares(run.changed(seed=1).compute("stability", job=JOB))


def test_a_family_is_listed_once_and_keeps_its_members(folder):
    small = {"patches": "thesis", "levels": 2, "job": JOB}
    run = compfeat.sweep(folder, {"penalty": ["1/2"]}, symmetry=["turn"], **small)
    assert shares(run) == {str(each["cells"]): 1 for each in compfeat.summary(run)["levels"][0]["kept"]}
    assert shares(compfeat.sweep(folder, {"symmetry": [[], ["turn", "mirror"]]}, **small))[str(UPRIGHT_EDGE)] == 1


def test_the_command_gives_what_python_does(run, folder, capsys):
    words = ["sweep", str(folder), "--patches", "thesis", "--levels", "3"]
    assert main([*words, "--vary", "radius=1/4,1/3,0.5", "--vary", "max-side=48,384", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == compfeat.summary(run)
    assert main([*words, "--vary", "seed=1,2", "--vary", "invert=off,on"]) == 0
    printed = capsys.readouterr()
    assert "Stability over 4 runs" in printed.out
    assert "Varying seed changed nothing" in printed.err


@pytest.mark.parametrize(
    ("vary", "words"),
    [
        ("radius", "SETTING=A,B,C"),
        ("radius=1/3,", "SETTING=A,B,C"),
        ("colour=1,2", "cannot vary colour"),
        ("gray_steps=1,2", "cannot vary gray_steps"),
        ("radius=1/3,7", "between 0 and 1"),
        ("threshold=median,best", "must be one of"),
    ],
)
def test_a_bad_variation_is_refused_before_any_image_is_read(vary, words):
    with pytest.raises(compfeat.CompfeatError, match=words):
        compfeat.sweep("no such folder", [vary])


def test_figures_plot_the_sizes_and_can_leave_out_the_unstable(run):
    by_side, by_radius = catalogue.sheet("sweep", Request(run)).panes
    assert (by_side.x_label, by_radius.x_label) == ("longest side", "radius")
    assert by_radius.series[0].x.tolist() == [1 / 4, 1 / 3, 1 / 2]
    table = catalogue.sheet("level-3", Request(run, FigureSettings().changed(min_stability=0.6))).table
    stable = [row for row in compfeat.summary(run)["stability"]["compositions"] if row["kept"] and row["share"] >= 0.6]
    assert [(row[1], row[-1]) for row in table.rows] == sorted(
        (r["rank"], r["share"]) for r in stable if r["order"] == 3
    )
    assert 0 < len([*table.rows]) < run.hierarchy.level(3).kept.sum()
