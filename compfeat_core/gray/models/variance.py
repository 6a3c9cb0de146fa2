"""Variance components (Karklin and Lewicki 2003): higher units that set the scales of many ICA coefficients at once."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.colours import apply_colours
from compfeat_core.figures.sheets import ColourScale, Pane, Plot, Series, Tiles
from compfeat_core.gray import figures
from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.inputs.whitening import whiten
from compfeat_core.gray.models.ica import RotationLearner
from compfeat_core.gray.presenter import Overview, PatchUnitPresenter
from compfeat_core.gray.settings import StepSettings, WindowSettings, kept_dimensions
from compfeat_core.gray.solvers import components
from compfeat_core.gray.solvers.components import VarianceComponents, magnitudes
from compfeat_core.gray.stage import Effect, FilterFit, GrayStage, pending_array, run_solver
from compfeat_core.pipeline import setting
from compfeat_core.runtime.job import Job

FIELD_SIDE = 24
WEIGHT_SCALE = ColourScale("weight, relative to the unit's largest", -1, 1, "diverging")


class VarianceSettings(StepSettings, WindowSettings):
    variance_patch_size: int = setting(
        20, "Variance patch side", "The side of a patch for variance components.", low=6, high=24, advanced=True
    )
    variance_units: int = setting(100, "Higher units", "How many variance components to learn.", low=1, high=200)


class VarianceFit(FilterFit):
    """The filters are ICA's, and the rest follows once that is done."""

    places: np.ndarray = pending_array()
    """(filters, 2) each filter's centre, across and up."""
    waves: np.ndarray = pending_array()
    """(filters, 2) its frequency along its orientation."""
    weights: np.ndarray = pending_array()
    """(units, filters) the columns of B."""
    bias: np.ndarray = pending_array()
    """(filters,)."""

    def respond(self, seen: np.ndarray) -> np.ndarray:
        return VarianceComponents(self.weights, self.bias).infer(magnitudes(super().respond(seen)), iterations=20)


class VarianceComponentsStage(GrayStage[VarianceSettings, VarianceFit]):
    name, title = "gray-variance", "Variance components"
    effect = Effect("some filters' scales predict others'", "gain_bits", 0.02)
    measure_labels: ClassVar = {
        "gain_bits": "Bits saved in predicting half the coefficients from the rest, beyond one shared scale",
        "active": "Mean number of active higher units",
    }

    def learn(self, images: GrayImages, settings: VarianceSettings, job: Job) -> VarianceFit:
        side, units = settings.variance_patch_size, settings.variance_units
        dimensions = kept_dimensions(side, side * side)
        if units > dimensions:
            raise CompfeatError(
                f"Patches of {side}×{side} have {dimensions} filters, too few for {units} higher units."
            )
        data = whiten(images.sample(side, settings, job), dimensions, job)
        learner = RotationLearner(data, partial(VarianceFit, self.model), settings.seed, job)
        rotation = learner.starting_ica(settings.gray_steps)
        tuned = learner.tuning_properties(rotation)
        wave = tuned.frequency * np.exp(1j * np.radians(tuned.orientation))
        places, waves = np.column_stack([tuned.column, side - 1 - tuned.row]), np.column_stack([wave.real, wave.imag])

        def as_fit(model: VarianceComponents) -> VarianceFit:
            return replace(learner.fit, places=places, waves=waves, weights=model.weights, bias=model.bias)

        sizes = job.call(lambda: magnitudes(data.learning @ rotation.T.astype(np.float32)))
        start = components.starting_components(sizes, units, learner.rng, job)
        batches = components.learn_components(start, sizes, settings.gray_steps, learner.rng, job)
        model, fit = run_solver("Learning the higher units", batches, as_fit, job, settings.gray_steps)

        held_out = magnitudes(learner.held_out(rotation))
        given = learner.rng.permutation(dimensions) < dimensions // 2
        shuffled = replace(model, weights=learner.rng.permuted(model.weights, axis=1))
        gain = partial(components.prediction_gain, learning=sizes, sizes=held_out, given=given, job=job)
        active = np.count_nonzero(job.call(lambda: model.infer(held_out[:1000])), axis=1).mean()
        return fit.finish({"gain_bits": gain(model), "gain_bits_random": gain(shuffled), "active": float(active)})


class VarianceComponentsPresenter(PatchUnitPresenter[VarianceFit]):
    stage = VarianceComponentsStage()
    help = "A second layer learns which filters grow strong together: by place, by orientation or by frequency."
    limitation = "Its first layer is fixed beforehand. Subspaces learn filters and their groups at once."
    method = (
        "On ICA of patches of {variance_patch_size}×{variance_patch_size} pixels, {variance_units} variance "
        "components were learned [@karklin2003]."
    )
    probe_size = 8000
    response_title = "Its most probable value"

    def units(self, fit: VarianceFit) -> list[str]:
        return [f"Higher unit {unit + 1}" for unit in range(len(fit.weights))]

    def overviews(self, fit: VarianceFit) -> Iterator[Overview]:
        def basis() -> list[Tiles]:
            return [Tiles("", tuple(map(figures.signed_shades, fit.basis)))]

        scaled = "ICA's basis functions, whose scales the higher units set."
        first_layer = Overview("basis", "The first layer", scaled, basis, flows=True)
        if not len(fit.weights):
            yield from (replace(first_layer, slug="units"), first_layer)
            yield Overview.of_history(fit.history, "mean log cosh", "ICA comes first.")
            return
        caption = (
            "Each unit's weights: on the left over the filters' positions, and on the right over their orientations "
            "(the direction from the centre) and frequencies (the distance). Red raises a scale, and blue lowers it. "
            "Look for one side of the patch against the other, or one orientation against the rest."
        )
        yield Overview("units", "Higher units", caption, lambda: [_unit_tiles(fit)], flows=True)
        yield first_layer
        cost = "The cost of each batch at its most probable causes, up to a constant."
        yield Overview.of_history(fit.history, "bits a coefficient", cost, "batch")

    def unit_panes(self, fit: VarianceFit, unit: int) -> tuple[str, tuple[Pane, ...]]:
        weights, reach = _relative(fit.weights)[unit], 1.1 * float(np.abs(fit.waves).max())

        def dots(title: str, x: str, y: str, points: np.ndarray, low: float, high: float) -> Plot:
            values = np.resize(weights, len(points))
            order = np.argsort(np.abs(values))  # the strongest are drawn last, on top
            series = Series("", points[order, 0], points[order, 1], "points", values=values[order])
            return Plot(title, x, y, (series,), scale=WEIGHT_SCALE, extent=(low, high, low, high), square=True)

        strongest, both = np.argsort(-np.abs(weights))[:12], np.vstack([fit.waves, -fit.waves])
        labels = [f"{weight:+.2f}" for weight in weights[strongest]]
        caption = (
            "Each dot is a filter. The second plot has it twice: its direction from the origin is that of its "
            "stripes, and its distance is its frequency. A positive response raises the red filters' scales and "
            "lowers the blue ones'. Look for the plot in which the colours separate: that is what the unit detects."
        )
        return caption, (
            dots("By position", "pixels across", "pixels up", fit.places, -1, float(fit.side)),
            dots("By frequency and orientation", "cycles a pixel", "cycles a pixel", both, -reach, reach),
            figures.weight_tiles("Its largest weights", fit.basis[strongest], labels),
        )


def _unit_tiles(fit: VarianceFit) -> Tiles:
    weights, waves = _relative(fit.weights), fit.waves
    by_place = _fields(weights, fit.places / (fit.side - 1))
    by_wave = _fields(np.hstack([weights, weights]), 0.5 + np.vstack([waves, -waves]) / (2.2 * np.abs(waves).max()))
    fields = np.concatenate([by_place, np.zeros((len(weights), FIELD_SIDE, 1)), by_wave], axis=2)
    pixels = apply_colours(fields / np.abs(fields).max(axis=(1, 2), keepdims=True), WEIGHT_SCALE)
    pixels[:, :, FIELD_SIDE] = 190
    return Tiles("", tuple(pixels), items=tuple(range(len(pixels))), scale=WEIGHT_SCALE)


def _relative(weights: np.ndarray) -> np.ndarray:
    return weights / np.abs(weights).max(axis=1, keepdims=True)


def _fields(weights: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(units, side, side) local means of weights at `points` (filters, 2) in the unit square; 0 far from them all."""
    steps = np.linspace(0, 1, FIELD_SIDE)
    distances = (steps[None, :, None] - points[:, 0]) ** 2 + (steps[::-1, None, None] - points[:, 1]) ** 2
    nearness = np.exp(-distances / (2 * 0.045**2))
    return np.tensordot(weights, nearness / (nearness.sum(axis=2, keepdims=True) + 0.2), (1, 2))
