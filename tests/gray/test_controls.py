"""No model reports a finding in white noise."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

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


GAUSSIAN = np.random.default_rng(1).standard_normal((20, 48, 48))
OTHER_NOISE = {
    "of unequal contrast": 0.5 + GAUSSIAN * np.geomspace(0.02, 0.15, 20)[:, None, None],
    "that flickers": np.resize([0.3, 0.3, 0.7], (20, 1, 1)) + 0.03 * GAUSSIAN,
    "that is blurred": 0.5 + 2.5 * gaussian_filter(GAUSSIAN, (0, 5, 5)),
    "of rare specks": GAUSSIAN > 2,
    "in copies": GAUSSIAN[:1, :32, :32].repeat(50, axis=0),
}


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        *(("of unequal contrast", name) for name in ("wavelets", "gsm", "mixture", "ica", "isa")),
        ("that flickers", "sprites"),
        ("that is blurred", "sprites"),
        ("of rare specks", "mixture"),
        ("in copies", "mixture"),
    ],
)
def test_nor_does_other_noise(kind, name):
    model = MODELS[name]
    assert not model.effect.is_found(controlled(name, ArrayImages(OTHER_NOISE[kind], film=bool(model.sample))))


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
