"""The checks that every stage must pass. A stage that is added to the list is checked with no more ado."""

import ast
import inspect
import json
import re
from dataclasses import replace
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import compfeat_app
import compfeat_core as compfeat
from compfeat_core import stages as catalogue_of_stages
from compfeat_core.figures.layout import Layout
from compfeat_core.figures.paper.draw import sheet_figure
from compfeat_core.images.runs import new_run
from compfeat_core.pipeline import Settings, stages
from compfeat_core.presentation import FigureSettings, Request, catalogue, presenter_of
from compfeat_core.presentation.command_line import settings_read
from compfeat_core.presentation.summary import text
from tests.making import JOB, blobs, content

PHOTOGRAPHS = [f"sample:natural/{name}" for name in ("camera.png", "china.jpg", "city4.jpg")]
SMALL = {
    "max_side": 48,
    "holdout": 0.3,
    "whole_size": 60,
    "max_patches": 4,
    "levels": 3,
    "resamples": 2,
    "updating_patches": 1000,
    "max_entries": 50,
    "vocabulary_rounds": 2,
    "gray_patches": 500,
    "gray_patch_size": 6,
    "gray_dimensions": 16,
    "gray_steps": 3,
    "gray_order": 2,
    "group_size": 2,
    "wavelet_scales": 2,
    "variance_patch_size": 6,
    "variance_units": 3,
    "slow_patch_size": 6,
    "slow_dimensions": 5,
    "slow_units": 3,
    "module_side": 6,
    "cell_places": 3,
    "last_frame": 20,
}
BESIDES = {
    "parts": {"crop": 0.42},  # which reads the sources at their own size
    "classes": {"crop": 0.42},
    "gray-compositions": {
        "max_side": 128,
        "gray_patches": 2000,
        "gray_steps": 10,
        "levels": 2,
    },  # or none would be kept
}
IMAGES = {
    "noise": [np.random.default_rng(seed).normal(blobs(seed), 10).clip(0, 255).astype(np.uint8) for seed in range(2)]
}  # it reads all of every source
every_stage = pytest.mark.parametrize("stage", stages(), ids=lambda stage: stage.name)


@cache
def made(stage):
    settings = SMALL | BESIDES.get(stage.name, {})
    images = "sample:sprites" if stage.sample else IMAGES.get(stage.name, PHOTOGRAPHS)
    return new_run(images, **settings).compute(stage.name, job=JOB)


def without(run, stage):
    return replace(run, results={name: result for name, result in run.results.items() if name != stage.name})


def another_value(option, value):
    if value == "auto" and not option.choices:
        return "1"
    if option.choices:
        return next(choice for choice in option.choices if choice != value)
    others = {bool: not value, tuple: ("other",), str: "other", Fraction: Fraction(1, 7)}
    return others.get(type(value), option.low if value == option.high else option.high)


@every_stage
def test_it_saves_and_loads_equal(stage, tmp_path):
    compfeat.save(made(stage), tmp_path / "saved.compfeat")
    loaded = compfeat.load(tmp_path / "saved.compfeat").run
    assert content(loaded) == content(made(stage))
    assert loaded.plan(stage.name) == []
    assert json.loads(json.dumps(compfeat.summary(loaded), allow_nan=False)) == compfeat.summary(made(stage))
    assert text(loaded) == text(made(stage))


@every_stage
def test_it_goes_stale_exactly_when_a_setting_that_it_or_an_input_reads_changes(stage):
    run = made(stage)
    read = settings_read([stage], run.settings)
    for name, option in Settings.declared().items():
        value = getattr(run.settings, name)
        changed = replace(run, settings=run.settings.with_values({name: another_value(option, value)}))
        assert changed.status(stage.name) == ("stale" if name in read else "done"), name
        assert replace(run, settings=changed.settings.with_values({name: value})).status(stage.name) == "done"


@every_stage
def test_its_result_is_the_same_with_other_settings_and_threads_and_when_cancelled_saved_and_finished(stage, tmp_path):
    """All at once, so that the stage is fitted only once more."""
    run, reports = made(stage), []
    read = settings_read([stage], run.settings)
    others = {name: another_value(option, getattr(run.settings, name)) for name, option in Settings.declared().items()}
    settings = run.settings.with_values({name: value for name, value in others.items() if name not in read})
    start = replace(without(run, stage), settings=settings)
    partials = [start]

    def cancel_once_inside(report):
        reports.append(report)
        if len(reports) > 1:  # the first is the pipeline's own
            job.cancel()

    job = compfeat.Job(threads=3, on_progress=cancel_once_inside, on_partial=partials.append)
    try:
        start.compute(stage.name, job=job).compute(stage.name, job=job)
    except compfeat.Cancelled:
        assert partials[-1].status(stage.name) != "done"
    else:
        assert len(reports) <= 2, "it reported progress after it was cancelled"
    compfeat.save(partials[-1], tmp_path / "partial.compfeat")
    again = compfeat.load(tmp_path / "partial.compfeat").run.compute(stage.name, job=compfeat.Job(threads=3))
    assert content(again.value(stage.name)) == content(run.value(stage.name))
    assert again.results[stage.name].identity == run.results[stage.name].identity


@every_stage
def test_it_draws_all_its_figures_and_each_fits_a_page(stage):
    run, settings = made(stage), FigureSettings()
    for kind in presenter_of(stage).figures(run):
        assert set(kind.uses) <= FigureSettings.declared().keys()
        sheet = catalogue.sheet(kind.name, Request(run, settings, run, JOB))
        assert sheet.title and sheet.panes, kind.name
        figure = sheet_figure(sheet, Layout(dpi=50))
        assert figure.get_figheight() * 25.4 <= 247, kind.name
        figure.draw_without_rendering()


@every_stage
def test_its_methods_are_written_out_and_their_works_are_cited(stage):
    paragraph, references = compfeat.methods(made(stage)), compfeat.references(made(stage))
    assert presenter_of(stage).methods_text(made(stage)).partition(" [@")[0] in paragraph and not re.search(
        r"[@{}]", paragraph
    )
    years = re.findall(r"(?<=[a-z.] )(\d{4})(?=[);])", paragraph.partition("We used Compfeat")[0])
    assert set(years) == set(re.findall(r"year = {(\d+)}", references))


def test_no_two_figures_have_one_name():
    names = [kind.name for stage in stages() for kind in presenter_of(stage).figures(made(stage))]
    assert len(names) == len({*names} - {"list", "report", "all", "methods", "references"})


def test_the_general_code_names_no_stage():
    core, app = Path(compfeat.__file__).parent, Path(compfeat_app.__file__).parent
    folders = [core / name for name in ("pipeline", "presentation", "figures", "storage", "io", "runtime", "help")]
    folders += [app / name for name in ("cli", "session", "shell", "dialogs", "widgets")]
    files = [path for folder in folders for path in folder.rglob("*.py")]
    files += [app / "panels" / f"{name}.py" for name in ("figure_view", "notices", "view")]
    names = "|".join([*(stage.name for stage in stages()), *catalogue_of_stages.PRESETS])
    naming = {path.name for path in files if re.search(f'"({names})"', path.read_text("utf-8"))}
    assert naming == {"format_1.py", "format_2.py"}  # which are history


@pytest.mark.parametrize(("view", "typed"), [(Settings, "SettingTypes"), (FigureSettings, "FigureSettingTypes")])
def test_mypy_knows_the_type_of_every_setting(view, typed):
    classes = [node for node in ast.walk(ast.parse(inspect.getsource(catalogue_of_stages))) if hasattr(node, "bases")]
    listed = {base.id for node in classes if node.name == typed for base in node.bases}
    known = {name for group in view.option_groups() if group.__name__ in listed for name in group.declared()}
    assert known == view.declared().keys()


def test_no_setting_shares_its_name_with_a_figure_setting():
    assert not Settings.declared().keys() & FigureSettings.declared().keys()
