"""Topographic ICA (Hyvärinen, Hoyer and Inki 2001): filters on a torus, where neighbours are active together."""

from dataclasses import dataclass
from functools import partial
from math import isqrt
from typing import ClassVar, TypeVar

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.colours import apply_colours
from compfeat_core.figures.sheets import ColourScale, Pane, Tiles
from compfeat_core.gray.figures import pictures
from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.inputs.whitening import whitened_patches
from compfeat_core.gray.measures import dependence, tuning
from compfeat_core.gray.models.rotations import POOL_LABELS, POOLED_HISTORY, FilterPresenter, RotationLearner
from compfeat_core.gray.presenter import Overview
from compfeat_core.gray.result import PooledFit
from compfeat_core.gray.settings import WhitenedSettings
from compfeat_core.gray.solvers.contrasts import TorusEnergy
from compfeat_core.gray.stage import Effect, GrayStage
from compfeat_core.runtime.job import Job

MIN_TORUS_SIDE = 4
"""On a narrower torus, every unit along one axis would be a neighbour."""


@dataclass(frozen=True, eq=False, kw_only=True)
class TopographicFit(PooledFit):
    grid: np.ndarray
    """(2,) rows and columns of the torus, on which the units lie row by row. Each has a pool of 9."""


Fit = TypeVar("Fit", bound=TopographicFit)


class TopographyPresenter(FilterPresenter[Fit]):
    """A model whose filters lie on a torus."""

    def units(self, fit: Fit) -> list[str]:
        return [f"Row {row + 1}, column {column + 1}" for row, column in np.ndindex(*fit.grid)]

    def overviews(self, fit: Fit) -> dict[str, Overview]:
        torus = "Basis functions on a torus: opposite edges are neighbours."
        smooth = "Orientation, frequency and position change smoothly; phase does not."
        return {
            "basis": pictures.unit_overview("The map", torus, fit.basis, int(fit.grid[1])),
            "maps": Overview("The map, coloured", smooth, lambda: _maps(fit), 2),
            "learning": pictures.history_overview(fit.history, "objective", POOLED_HISTORY),
        }

    def unit_panes(self, fit: Fit, unit: int) -> tuple[str, tuple[Pane, ...]]:
        caption, panes = super().unit_panes(fit, unit)
        pool = fit.pools[unit]
        shades = tuple(map(pictures.signed_shades, fit.basis[pool]))
        return caption, (*panes, Tiles("Among its neighbours", shades, items=tuple(pool.tolist()), columns=3))


class TopographicStage(GrayStage[WhitenedSettings, TopographicFit]):
    name, title = "gray-tica", "Topographic ICA"
    effect = Effect(
        "neighbours on the map are active together", "energy_within", 0.05, ("energy_between", "orientation_step")
    )
    measure_labels: ClassVar = POOL_LABELS | {
        "orientation_step": "Mean difference in orientation between neighbours, in degrees",
    }

    def learn(self, images: GrayImages, settings: WhitenedSettings, job: Job) -> TopographicFit:
        torus = TorusEnergy(*torus_shape(settings.dimensions))
        data = whitened_patches(images, settings.gray_patch_size, torus.terms, settings, job)
        result = partial(TopographicFit, self.model, pools=torus.pools, grid=np.array(torus.shape))
        learner = RotationLearner(data, result, settings.seed, job)
        rotation, ica = learner.learn_pooled(torus, settings.gray_steps)
        measures = learner.pool_measures(torus, rotation, ica)
        for suffix, rows in ("", rotation), ("_ica", ica):
            angles = learner.tuning_properties(rows).orientation
            steps = np.abs((angles[:, None] - angles + 90) % 180 - 90)
            measures[f"orientation_step{suffix}"] = dependence.mean_over_pairs(steps, torus.together)
        return learner.fit.finish(measures)


class TopographicPresenter(TopographyPresenter[TopographicFit]):
    stage = TopographicStage()
    help = "Laying dependent filters side by side makes a map on which orientation, frequency and position are smooth."
    limitation = "It sees one moment at a time. What stays the same as things move can teach invariance too."
    method = (
        "A topographic map of filters was learned from whitened patches of {gray_patch_size}×{gray_patch_size} pixels"
        " [@hyvarinen2001]."
    )


def _maps(fit: TopographicFit) -> tuple[Tiles, ...]:
    basis, columns = fit.basis, int(fit.grid[1])
    tuned, last = tuning.tuning_properties(fit.filters, basis), basis.shape[-1] - 1

    def painted(title: str, values: np.ndarray, scale: ColourScale) -> Tiles:
        shades = np.stack([pictures.signed_shades(tile) for tile in basis])[..., None]
        tiles = (apply_colours(values, scale)[:, None, None] + 150 * (shades - 0.5)).clip(0, 255).astype(np.uint8)
        return Tiles(title, tuple(tiles), items=tuple(range(len(basis))), columns=columns, scale=scale)

    return (
        painted("Orientation", tuned.orientation, ColourScale("degrees", 0, 180, "cyclic")),
        painted("Frequency", tuned.frequency, ColourScale("cycles a pixel", 0, float(tuned.frequency.max()))),
        painted("Position across", tuned.column, ColourScale("pixels from the left", 0, last)),
        painted("Position down", tuned.row, ColourScale("pixels from the top", 0, last)),
        painted("Phase", tuned.phase, ColourScale("degrees: bar 0, edge 90", 0, 90)),
    )


def torus_shape(dimensions: int) -> tuple[int, int]:
    """Rows and columns of the fullest grid of at most `dimensions` units that is at most twice as wide as tall."""
    shapes = [(rows, min(dimensions // rows, 2 * rows)) for rows in range(isqrt(dimensions), MIN_TORUS_SIDE - 1, -1)]
    if not shapes:
        raise CompfeatError(f"A topographic map needs {MIN_TORUS_SIDE**2} dimensions, and there are {dimensions}.")
    return max(shapes, key=lambda shape: shape[0] * shape[1])
