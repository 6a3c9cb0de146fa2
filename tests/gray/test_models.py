"""What the window relies on, for every model in the registry."""

import json
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import compfeat_core as compfeat
from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import Picture, Plot, Tiles
from compfeat_core.gray import presenter
from compfeat_core.gray.inputs.images import cut_patches
from compfeat_core.gray.models.ica import filter_image
from compfeat_core.gray.presenter import GrayRequest
from compfeat_core.presentation import FigureSettings, presenter_of
from compfeat_core.runtime.job import Job, serial_blas
from tests.gray.pictures import MODELS, ArrayImages, dead_leaves, images_for, leaf_images, small
from tests.making import content

JOB = Job(threads=1)
READ = {name: set() for name in MODELS}
pytestmark = pytest.mark.usefixtures("short_solvers")


every_model = pytest.mark.parametrize("name", MODELS)
every_model_of_stills = pytest.mark.parametrize("name", [name for name in MODELS if not MODELS[name].sample])


@cache
def fits(name):
    """The partial fits, and then the finished one."""

    class Watched(MODELS[name].settings):
        def __getattribute__(self, setting):
            if sys._getframe(1).f_globals["__name__"].startswith("compfeat_core.gray"):
                READ[name].add(setting)
            return super().__getattribute__(setting)

    partials = []
    finished = MODELS[name].fit(images_for(name), small(name).only(Watched), Job(threads=1, on_partial=partials.append))
    return [*partials, finished]


def assert_drawable(sheet):
    assert sheet.title and sheet.panes and "nan" not in sheet.caption.split()
    for pane in sheet.panes:
        if isinstance(pane, Plot):
            assert all(np.isfinite([series.x, series.y]).all() for series in pane.series)
            assert not pane.log_y or all((series.y > 0).all() for series in pane.series)
            assert pane.backdrop is None or np.isfinite(pane.backdrop).all()
        elif isinstance(pane, Picture):
            assert np.isfinite(pane.pixels).all()
        else:
            assert all(tile.dtype == np.uint8 or 0 <= np.nanmin(tile) <= np.nanmax(tile) <= 1 for tile in pane.tiles)
            assert {len(pane.labels), len(pane.items)} <= {0, len(pane.tiles)}


def assert_all_drawable(model, fit, images):
    shown = presenter_of(model)
    units, overviews = shown.units(fit), list(shown.overviews(fit))
    sheets = [overview.sheet() for overview in overviews]
    for overview, sheet in zip(overviews, sheets, strict=True):
        assert overview.flows == any(isinstance(pane, Tiles) and not pane.columns for pane in sheet.panes)
    tiles = [pane for pane in sheets[0].panes if isinstance(pane, Tiles)][-1]
    assert tiles.items == tuple(range(len(units)))
    if units:
        sheets.append(shown.unit_sheet(fit, GrayRequest(images, JOB, len(units) - 1, image=len(images) - 1)))
        sheets += [
            shown.pair_sheet(fit, GrayRequest(images, JOB, 0, other)) for other in (0, len(units) - 1) if shown.pairs
        ]
    for end in ("low", "high") if shown.trial and fit.finished else ():
        ends = {key: getattr(each, end) for key, each in shown.trial.settings.declared().items()}
        sheets.append(shown.trial_sheet(fit, GrayRequest(images, JOB, settings=FigureSettings().changed(**ends))))
    sheets += [sheet.at(sheet.animation.frames - 1) for sheet in sheets if sheet.animation]
    for sheet in sheets:
        assert_drawable(sheet)


def test_the_registry_is_light():
    code = "import sys, compfeat_core; print({'scipy', 'numba', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@every_model
def test_partial_and_finished_fits_can_be_drawn(name):
    first, *_, last = fits(name)
    assert last.finished and not first.finished and not first.measures
    images = images_for(name) if MODELS[name].sample else ArrayImages([dead_leaves((34, 36), 0)])
    for fit in first, last:
        assert_all_drawable(MODELS[name], fit, images)


@every_model
def test_the_summary_is_json_and_every_measure_has_a_label(name):
    summary = json.loads(json.dumps(fits(name)[-1].summary(), allow_nan=False))
    assert set(summary["measures"]) >= set(MODELS[name].measure_labels)
    assert all(presenter_of(MODELS[name]).describe_measure(measure) != measure for measure in summary["measures"])
    assert ("pools" in summary) == (name in ("isa", "tica", "bubbles"))
    if name in ("ica", "isa", "tica"):
        filters = np.array(summary["filters"])
        patches = cut_patches(8, leaf_images().gray(0), *np.indices((90, 140)).reshape(2, -1))
        assert filters.shape == (40, 64)
        assert (patches @ filters.T).var() == pytest.approx(1, abs=0.4)


@every_model
def test_listing_the_overviews_makes_no_pane(name, monkeypatch):
    first, *_, last = fits(name)
    for pane in Plot, Picture, Tiles:
        monkeypatch.setattr(pane, "__init__", lambda *_, **__: pytest.fail("a pane was made"))
    assert presenter_of(MODELS[name]).captioned_overviews(first)
    assert presenter_of(MODELS[name]).captioned_overviews(last)


@every_model
def test_a_fit_reads_every_setting_of_its_model(name):
    assert {type(fit) for fit in fits(name)} == {MODELS[name].result}
    assert READ[name] >= MODELS[name].settings.declared().keys()


def test_threads_do_not_change_a_fit_of_many_blocks():
    assert content(MODELS["isa"].fit(leaf_images(), small("isa"), Job(threads=3))) == content(fits("isa")[-1])


@every_model_of_stills
@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ([np.full((90, 90), 0.3)], "blank"),
        ([np.eye(5)], "No image is as large"),
        ([], "No image is as large"),
        ([np.eye(20)], "too small"),
    ],
)
def test_useless_images_get_a_sentence(name, arrays, cause):
    with pytest.raises(CompfeatError, match=cause):
        MODELS[name].fit(ArrayImages(arrays), small(name), JOB)


@every_model_of_stills
@pytest.mark.parametrize("kind", ["mostly blank", "stripes"])
def test_awkward_images_give_finite_results_or_a_sentence(name, kind):
    leaves = dead_leaves((70, 90), 0)
    arrays = {
        "mostly blank": [np.ones((120, 120)), leaves > 0.5, np.ones((1, 3))],
        "stripes": [np.tile(np.arange(90) % 4 < 2, (70, 1))],
    }[kind]
    images, model = ArrayImages(arrays), MODELS[name]
    settings = small(name, gray_patches=1000, gray_steps=1, gray_dimensions=16)
    if kind == "stripes" and name not in ("wavelets", "gsm", "mixture", "slow", "predictive", "contours"):
        with pytest.raises(CompfeatError, match="vary in only"):
            model.fit(images, settings, JOB)
        return
    fit = model.fit(images, settings, JOB)
    arrays = [value for value in vars(fit).values() if isinstance(value, np.ndarray)]
    assert all(np.isfinite(values).all() for values in [*arrays, *fit.measures.values()])
    assert_all_drawable(model, fit, ArrayImages([np.eye(34)]))


@pytest.mark.parametrize("name", [name for name in MODELS if MODELS[name].sample])
@pytest.mark.parametrize(
    ("images", "cause"),
    [
        (ArrayImages([dead_leaves((60, 60), seed) for seed in range(12)]), "need a film.*Try sample:"),
        (ArrayImages([dead_leaves((60, 60), 0)] * 12, film=True), "Nothing moves"),
        (ArrayImages([np.zeros((60, 60))] * 12, film=True), "blank"),
        (ArrayImages([dead_leaves((60, 60), seed) for seed in range(3)], film=True), "too short|at least 10 frames"),
        (ArrayImages([dead_leaves((5, 5), seed) for seed in range(12)], film=True), "as large as|too small"),
    ],
)
def test_useless_films_get_a_sentence(name, images, cause):
    with pytest.raises(CompfeatError, match=cause):
        MODELS[name].fit(images, small(name), JOB)


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("isa", {"gray_dimensions": 6}, "Two groups"),
        ("tica", {"gray_patch_size": 4}, "needs 16"),
        ("variance", {"variance_units": 41}, "too few"),
    ],
)
def test_impossible_settings_get_a_sentence(name, changes, cause):
    with pytest.raises(CompfeatError, match=cause):
        MODELS[name].fit(leaf_images(), small(name, **changes), JOB)


@pytest.mark.parametrize(("choice", "cause"), [({"unit": 41}, "no unit 41"), ({"image": 5}, "no image 5")])
def test_a_missing_unit_or_image_gets_a_sentence(choice, cause):
    run = compfeat.learn(dead_leaves((60, 90), 0), "gray-whitening", gray_patches=500, gray_patch_size=4)
    with pytest.raises(CompfeatError, match=cause):
        compfeat.figure(run, "whitening-unit", **choice)


@pytest.mark.parametrize(
    "name", ["whitening", "wavelets", "gsm", "mixture", "ica", "isa", "sparse", "slow", "contours"]
)
def test_structure_gives_a_finding(name):
    opening = "Told nothing of edges, " if name == "ica" else "In these images, "
    assert presenter_of(MODELS[name]).verdict(fits(name)[-1]).startswith(opening)


def test_a_response_map_is_the_filter_on_the_patch_around_each_pixel():
    weights, gray = fits("ica")[-1].filters[3], leaf_images().gray(1)
    assert filter_image(gray, weights)[30, 50] == pytest.approx(np.sum(weights * gray[26:34, 46:54]), abs=1e-3)


@pytest.mark.parametrize("name", ["ica", "sparse"])
def test_a_unit_finds_its_own_basis_function_in_another_corpus(name, monkeypatch):
    monkeypatch.setattr(presenter_of(MODELS[name]), "probe_size", 3000)
    monkeypatch.setattr(presenter, "MAX_INFERRED_POSITIONS", 2000)
    model, fit = MODELS[name], fits(name)[-1]
    presenter_of(model).unit_sheet(fit, GrayRequest(ArrayImages([np.eye(12)]), JOB, 5))
    gray = np.zeros((40, 50))
    gray[11:19, 27:35] = 20 * fit.basis[5]
    *_, response, strongest = (
        presenter_of(model).unit_sheet(fit, GrayRequest(ArrayImages([0 * gray, gray]), JOB, 5, image=1)).panes
    )
    assert response.pixels[15, 31] == pytest.approx(20, rel=0.1)
    assert strongest.labels[0].endswith("image 2")
    assert float(strongest.labels[0].split()[0]) == pytest.approx(
        response.pixels.flat[abs(response.pixels).argmax()], rel=0.02
    )


def test_overlapping_blas_limits_are_lifted_by_the_last_to_leave():
    def threads():
        return {entry["num_threads"] for entry in threadpool_info() if entry["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        before, first, second = threads(), serial_blas(), serial_blas()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert threads() <= {1}
        second.__exit__(None, None, None)
        assert threads() == before
