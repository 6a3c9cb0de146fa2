"""No model reports a finding in white noise."""

from dataclasses import replace

import numpy as np
import pytest

import compfeat_core as compfeat
from compfeat_core.gray.presenter import NOTHING
from compfeat_core.presentation import Request, presenter_of
from compfeat_core.runtime.job import Job
from tests.gray.pictures import MODELS, SMALL, ArrayImages, images_for, small

JOB = Job(threads=1)
pytestmark = pytest.mark.usefixtures("short_solvers")
NOISE = np.random.default_rng(0).integers(0, 256, (30, 48, 48), np.uint8)
QUICK = {"gray_steps": 3, "gray_patches": 1500, "gray_dimensions": 16}


def controlled(name, images, **changes):
    return MODELS[name].fit(images, small(name, **changes), JOB)


@pytest.mark.parametrize("name", MODELS)
def test_white_noise_gives_no_finding(name):
    model = MODELS[name]
    fit = controlled(name, ArrayImages(NOISE / 255, film=bool(model.sample)), **QUICK)
    assert f"{model.effect.measure}_noise" in fit.measures and not model.effect.is_found(fit)
    assert all(each.caption.startswith(NOTHING) for each in presenter_of(model).captioned_overviews(fit).values())


def test_slow_features_say_so_in_every_figure_and_in_the_summary():
    run = compfeat.learn(NOISE, "gray-slow", **SMALL)
    stage = presenter_of("gray-slow")
    assert stage.summary(run)["finding"] is False and stage.finding(run).startswith(NOTHING)
    assert all(kind.make(Request(run)).caption.startswith(NOTHING) for kind in stage.figures(run))


def test_a_drift_is_not_credited_to_the_images():
    fit = controlled("slow", images_for("slow"))
    fit = replace(
        fit, modulations=fit.modulations * 0, measures=fit.measures | {"modulation": 0.08, "modulation_noise": 0.1}
    )
    assert "motion alone" in presenter_of(MODELS["slow"]).captioned_overviews(fit)["slowness"].caption


def test_overlapping_units_compose_nothing_in_noise():
    run = compfeat.learn(NOISE, "gray-compositions", gray_layer="ica", gray_order=2, **SMALL | QUICK)
    assert not run.gray("compositions").level(2).kept.any()
