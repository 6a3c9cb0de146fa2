import copy
import json
import pickle
import re
from fractions import Fraction

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import compfeat_core as compfeat
from compfeat_app import cli
from compfeat_core.images.runs import new_run
from compfeat_core.pipeline import Settings, named, stages
from compfeat_core.pipeline.options import Options, Seeded, setting
from compfeat_core.presentation.command_line import command_line, settings_read
from compfeat_core.tasks.find.stage import FIND
from compfeat_core.tasks.restore.stage import RESTORE
from tests.making import JOB, content, words_of


def values_of(option):
    kind = type(option.default)
    if option.choices:
        return st.sampled_from(option.choices)
    if kind is tuple:
        return st.lists(st.sampled_from(["a.png", "=1+1 <b>$x$.png", "-x 'é\".tif#2"]), max_size=2)
    if kind is str:
        return st.sampled_from(["", "a b", "=1+1 $x"])
    if kind is bool:
        return st.booleans()
    return {int: st.integers, float: st.floats, Fraction: st.fractions}[kind](option.low, option.high)


CHANGES = st.one_of([st.fixed_dictionaries({name: values_of(option)}) for name, option in Settings.declared().items()])


@settings(max_examples=60)
@given(
    st.lists(st.one_of(CHANGES, st.fixed_dictionaries({"kind": values_of(Settings.declared()["kind"])})), max_size=12),
    st.sampled_from([stage for stage in stages() if stage not in (FIND, RESTORE)]),  # which need boxes, and --out
    st.sampled_from([["sample:typeset"], ["/a b/$c"], ["/a", "sample:natural"]]),
)
def test_a_copied_command_asks_for_the_same_run(changes, stage, paths):
    run, asked = new_run(paths), []
    try:
        for change in changes:
            run = run.changed(**change)
    except compfeat.CompfeatError:  # such as ternary 4×4
        assume(False)

    def stop(experiment, wanted, *_):
        asked.extend([experiment.run, [named(name) for name in wanted]])
        raise compfeat.Cancelled

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("compfeat_core.api.learn.compute_and_save", stop)
        assert cli.main(words_of(command_line(run, stage))[1:]) == cli.INTERRUPTED
    again, wanted = asked
    assert again.paths == run.paths
    assert stage in wanted or stage.name == "validation"
    for name in settings_read(wanted, run.settings):
        assert getattr(again.settings, name) == getattr(run.settings, name), name


def test_a_copied_find_command_gives_the_same_hits(capsys):
    run = new_run("sample:natural", max_side=64, example=["camera.png,10,10,24,24"]).compute(FIND.name)
    assert cli.main([*words_of(command_line(run, FIND))[1:], "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["hits"] == compfeat.summary(run)["hits"] != []


def test_a_copied_command_names_only_what_differs():
    run = new_run("sample:typeset", radius=1 / 3, search="doubling", max_entries=50)
    assert command_line(run) == "compfeat run sample:typeset --kind typeset --radius 1/3 --search doubling"


def test_an_applied_run_says_how_to_reproduce_it(learned):
    with pytest.raises(compfeat.CompfeatError, match="compfeat apply"):
        command_line(compfeat.apply(learned, learned.paths, job=JOB))


@pytest.mark.parametrize(
    ("changes", "implied"),
    [
        ({}, {"max_side": 384, "threshold": "median", "patches": "learn", "em": "batch", "levels": 8, "holdout": 0}),
        ({"kind": "thesis"}, {"max_side": 192, "threshold": "median", "patch_images": 100, "em": "online"}),
        ({"kind": "thesis", "em": "batch"}, {"em": "batch", "max_side": 192}),
        ({"kind": "handwriting"}, {"patches": "thesis", "max_side": 0}),
        ({"kind": "typeset", "patch_size": 4}, {"patches": "learn"}),
        ({"kind": "typeset", "max_side": 0}, {"stroke_width": 0}),
        ({"search": "doubling"}, {"levels": 32}),
        ({"search": "doubling", "levels": 8}, {"levels": 8}),
    ],
)
def test_presets_fill_in_what_is_not_given(changes, implied):
    made = Settings().changed(**changes)
    assert {name: getattr(made, name) for name in implied} == implied


def test_a_preset_undoes_the_one_before():
    assert Settings().changed(kind="thesis").changed(kind="typeset") == Settings().changed(kind="typeset")


@pytest.mark.parametrize("value", ["x", "nan", "inf", "1/0", "1e400", "1e999999999", -2, None, True, [1]])
@pytest.mark.parametrize("name", ["levels", "radius", "holdout", "threshold"])
def test_a_bad_value_names_its_setting(name, value):
    label = re.escape(Settings.declared()[name].label)
    with pytest.raises(compfeat.CompfeatError, match=f"^{label} must .{{,90}}$"):
        Settings().changed(**{name: value})
    with pytest.raises(compfeat.CompfeatError, match=label):
        Settings().with_values({name: value})


def test_two_declarations_of_one_name_clash_and_an_inherited_one_does_not():
    class Rival(Options):
        levels: int = setting(1, "Levels", "Something else.", high=9)

    def view_with(group):
        return type("View", (Settings,), {"option_groups": classmethod(lambda _: [*Settings.option_groups(), group])})

    assert view_with(Seeded).declared() == Settings.declared()
    with pytest.raises(TypeError, match="Rival declares the setting levels"):
        view_with(Rival).declared()


def test_settings_and_runs_are_values(learned):
    assert {Settings().changed(levels=8, radius=1 / 3), Settings().changed(radius="1/3")} == {
        Settings().changed(radius="2/6")
    }
    assert content(copy.deepcopy(learned)) == content(pickle.loads(pickle.dumps(learned))) == content(learned)
