"""Variance components (Karklin and Lewicki 2003): higher units that set the scales of many ICA coefficients at once."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from compfeat_core.colours import coloured
from compfeat_core.errors import CompfeatError
from compfeat_core.gray.figures import pictures
from compfeat_core.gray.inputs.sampling import sample_patches
from compfeat_core.gray.inputs.whitening import kept_dimensions, whiten
from compfeat_core.gray.measures import tuning
from compfeat_core.gray.model import GrayFit, GrayImages
from compfeat_core.gray.models.patch_model import PatchModel
from compfeat_core.gray.models.rotations import Learner
from compfeat_core.gray.settings import GraySettings
from compfeat_core.gray.solvers import components
from compfeat_core.gray.solvers.components import Components, magnitudes
from compfeat_core.gray.threads import Partials, serial_blas
from compfeat_core.job import Job
from compfeat_core.sheets import ColourScale, Pane, Picture, Plot, Series, Sheet, Tiles

FIELD_SIDE = 24
WEIGHT_SCALE = ColourScale("weight, relative to the unit's largest", -1, 1, "diverging")


class VarianceComponents(PatchModel):
    """Arrays: ICA's `filters` and `basis` (filters, side, side); once ICA is done, `weights` (units, filters), `bias`
    (filters,), and `places` and `waves` (filters, 2): each filter's centre, and its frequency along its orientation.
    """

    name = "variance"
    title = "Variance components"
    blurb = "A second layer learns which filters grow strong together: by place, by orientation or by frequency."
    settings = ("seed", "gray_images", "gray_patches", "gray_steps", "variance_patch_size", "variance_units")
    measure_labels: ClassVar = {
        "gain_bits": "Bits saved in predicting half the coefficients from the rest, against one shared scale",
        "gain_bits_random": "Bits saved when each unit's weights are shuffled",
        "active": "Mean number of active higher units",
    }
    probe_size = 8000

    @serial_blas()
    def fit(self, images: GrayImages, settings: GraySettings, job: Job) -> GrayFit:
        side, units = settings.variance_patch_size, settings.variance_units
        dimensions = kept_dimensions(side, side * side)
        if units > dimensions:
            raise CompfeatError(
                f"Patches of {side}×{side} have {dimensions} filters, too few for {units} higher units."
            )
        data = whiten(sample_patches(images, side, settings, job), dimensions, job)
        learner = Learner(self.name, data, settings, job)
        rotation = learner.starting_ica()
        first_layer = learner.fit(rotation).arrays
        liked = tuning.preferences(first_layer["filters"], first_layer["basis"])
        waves = liked.frequency * np.exp(1j * np.radians(liked.orientation))
        first_layer["places"] = np.column_stack([liked.column, side - 1 - liked.row])
        first_layer["waves"] = np.column_stack([waves.real, waves.imag])
        history: list[float] = []

        def result(model: Components, measures: dict[str, float]) -> GrayFit:
            arrays = first_layer | {"weights": model.weights, "bias": model.bias}
            return GrayFit(self.name, arrays, measures, np.array(history), finished=bool(measures))

        sizes = job.call(lambda: magnitudes(data.learning @ rotation.T.astype(np.float32)))
        model, partials = components.starting_components(sizes, units, learner.rng, job), Partials(job)
        batches = components.learn_components(model, sizes, settings.gray_steps, learner.rng, job)
        for model, cost in batches:
            history.append(cost)
            job.report("Learning the higher units", len(history), settings.gray_steps)
            partials.offer(result, model, {})

        held_out = magnitudes(learner.held_out(rotation))
        given = learner.rng.permutation(dimensions) < dimensions // 2
        shuffled = replace(model, weights=learner.rng.permuted(model.weights, axis=1))
        measures = {
            "gain_bits": components.prediction_gain(model, sizes, held_out, given, job),
            "gain_bits_random": components.prediction_gain(shuffled, sizes, held_out, given, job),
            "active": float(np.count_nonzero(job.call(lambda: model.infer(held_out[:1000])), axis=1).mean()),
        }
        return result(model, measures)

    def units(self, fit: GrayFit) -> list[str]:
        return [f"Higher unit {unit + 1}" for unit in range(len(fit.arrays.get("weights", ())))]

    def sheets(self, fit: GrayFit) -> dict[str, Sheet]:
        basis = (Tiles("", tuple(map(pictures.signed_shades, fit.arrays["basis"]))),)
        first_layer = Sheet("The first layer", "ICA's basis functions, whose scales the higher units set.", basis)
        if "weights" not in fit.arrays:
            learning = pictures.history_sheet(fit.history, "mean log cosh", "ICA comes first.")
            return {"units": first_layer, "basis": first_layer, "learning": learning}
        weights, waves = _relative(fit.arrays["weights"]), fit.arrays["waves"]
        by_place = _fields(weights, fit.arrays["places"] / (self.side(fit) - 1))
        by_wave = _fields(np.hstack([weights, weights]), 0.5 + np.vstack([waves, -waves]) / (2.2 * np.abs(waves).max()))
        fields = np.concatenate([by_place, np.zeros((len(weights), FIELD_SIDE, 1)), by_wave], axis=2)
        pixels = coloured(fields / np.abs(fields).max(axis=(1, 2), keepdims=True), WEIGHT_SCALE)
        pixels[:, :, FIELD_SIDE] = 190
        tiles = Tiles("", tuple(pixels), items=tuple(range(len(pixels))), scale=WEIGHT_SCALE)
        caption = (
            "Each unit's weights: on the left over the filters' positions, and on the right over their orientations "
            "(the direction from the centre) and frequencies (the distance). Red raises a scale, and blue lowers it."
        )
        cost = "The cost of each batch at its most probable causes, up to a constant."
        return {
            "units": Sheet("Higher units", caption, (tiles,)),
            "basis": first_layer,
            "learning": pictures.history_sheet(fit.history, "bits a coefficient", cost, "batch"),
        }

    def unit_panes(self, fit: GrayFit, unit: int) -> tuple[str, tuple[Pane, ...]]:
        weights, last = _relative(fit.arrays["weights"])[unit], self.side(fit) - 1.0

        def dots(title: str, x: str, y: str, points: np.ndarray, extent: tuple[float, float, float, float]) -> Plot:
            values = np.resize(weights, len(points))
            order = np.argsort(np.abs(values))  # the strongest are drawn last, on top
            series = Series("", points[order, 0], points[order, 1], "points", values=values[order])
            return Plot(title, x, y, (series,), scale=WEIGHT_SCALE, extent=extent, square=True)

        strongest = np.argsort(-np.abs(weights))[:12]
        tiles = pictures.weight_tiles(
            "Its largest weights", fit.arrays["basis"][strongest], [f"{weights[k]:+.2f}" for k in strongest]
        )
        waves = fit.arrays["waves"]
        reach = 1.1 * float(np.abs(waves).max())
        both = np.vstack([waves, -waves])
        caption = (
            "Each dot is a filter. The second plot has it twice: its direction from the origin is that of its "
            "stripes, and its distance is its frequency. A positive response raises the red filters' scales and "
            "lowers the blue ones'."
        )
        return caption, (
            dots("By position", "pixels across", "pixels up", fit.arrays["places"], (-1, last + 1, -1, last + 1)),
            dots(
                "By frequency and orientation", "cycles a pixel", "cycles a pixel", both, (-reach, reach, -reach, reach)
            ),
            tiles,
        )

    def respond(self, fit: GrayFit, seen: np.ndarray) -> np.ndarray:
        model = Components(fit.arrays["weights"], fit.arrays["bias"])
        return model.infer(magnitudes(super().respond(fit, seen)), iterations=20)

    def response_panes(self, fit: GrayFit, unit: int, gray: np.ndarray, job: Job) -> tuple[Picture, ...]:
        return (pictures.response_picture("Its most probable value", self.inferred_map(fit, unit, gray, job)),)


def _relative(weights: np.ndarray) -> np.ndarray:
    return weights / np.abs(weights).max(axis=1, keepdims=True)


def _fields(weights: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(units, side, side) local means of weights at `points` (filters, 2) in the unit square; 0 far from them all."""
    steps = np.linspace(0, 1, FIELD_SIDE)
    distances = (steps[None, :, None] - points[:, 0]) ** 2 + (steps[::-1, None, None] - points[:, 1]) ** 2
    nearness = np.exp(-distances / (2 * 0.045**2))
    return np.tensordot(weights, nearness / (nearness.sum(axis=2, keepdims=True) + 0.2), (1, 2))
