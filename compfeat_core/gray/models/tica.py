"""Topographic ICA (Hyvärinen, Hoyer and Inki 2001): filters on a torus, where neighbours are active together."""

from math import isqrt
from typing import ClassVar

import numpy as np

from compfeat_core.colours import coloured
from compfeat_core.errors import CompfeatError
from compfeat_core.gray.figures import pictures
from compfeat_core.gray.inputs.whitening import kept_dimensions
from compfeat_core.gray.measures import dependence, tuning
from compfeat_core.gray.model import GrayFit, GrayImages
from compfeat_core.gray.models.patch_model import PatchModel
from compfeat_core.gray.models.rotations import PATCH_SETTINGS, POOL_LABELS, POOLED_HISTORY, Learner, filter_panes
from compfeat_core.gray.settings import GraySettings
from compfeat_core.gray.solvers.contrasts import Torus
from compfeat_core.gray.threads import serial_blas
from compfeat_core.job import Job
from compfeat_core.sheets import ColourScale, Pane, Sheet, Tiles

MIN_TORUS_SIDE = 4
"""On a narrower torus, every unit along one axis would be a neighbour."""


class Topographic(PatchModel):
    """Arrays: `filters` and `basis` (units, side, side), row by row on a torus of shape `grid`; `pools` (units, 9)."""

    name = "tica"
    title = "Topographic ICA"
    blurb = "Laying dependent filters side by side makes a map on which orientation, frequency and position are smooth."
    settings = PATCH_SETTINGS
    measure_labels: ClassVar = POOL_LABELS | {
        "energy_within": "Energy correlation of neighbours",
        "energy_between": "Energy correlation of other pairs",
        "energy_within_ica": "Of neighbours, for plain ICA laid out at random",
        "energy_between_ica": "Of other pairs, for plain ICA laid out at random",
        "orientation_step": "Mean difference in orientation between neighbours, in degrees",
        "orientation_step_ica": "Difference in orientation, for plain ICA laid out at random",
    }

    @serial_blas()
    def fit(self, images: GrayImages, settings: GraySettings, job: Job) -> GrayFit:
        torus = Torus(*torus_shape(kept_dimensions(settings.gray_patch_size, settings.gray_dimensions)))
        extra = {"pools": torus.pools, "grid": np.array(torus.shape)}
        learner = Learner.on_images(self.name, images, torus.terms, settings, job, **extra)
        rotation, ica = learner.learn_pooled(torus)
        measures = learner.pool_measures(torus, rotation, ica)
        for suffix, rows in ("", rotation), ("_ica", ica):
            job.check()
            angles = tuning.preferences(learner.data.filters(rows), learner.data.basis(rows)).orientation
            steps = np.abs((angles[:, None] - angles + 90) % 180 - 90)
            measures[f"orientation_step{suffix}"] = dependence.mean_over_pairs(steps, torus.together)
        return learner.fit(rotation, measures)

    def units(self, fit: GrayFit) -> list[str]:
        return [f"Row {row + 1}, column {column + 1}" for row, column in np.ndindex(*fit.arrays["grid"])]

    def sheets(self, fit: GrayFit) -> dict[str, Sheet]:
        basis, columns = fit.arrays["basis"], int(fit.arrays["grid"][1])
        liked, last = tuning.preferences(fit.arrays["filters"], basis), basis.shape[-1] - 1

        def painted(title: str, values: np.ndarray, scale: ColourScale) -> Tiles:
            shades = np.stack([pictures.signed_shades(tile) for tile in basis])[..., None]
            tiles = (coloured(values, scale)[:, None, None] + 150 * (shades - 0.5)).clip(0, 255).astype(np.uint8)
            return Tiles(title, tuple(tiles), items=tuple(range(len(basis))), columns=columns, scale=scale)

        maps = (
            painted("Orientation", liked.orientation, ColourScale("degrees", 0, 180, "cyclic")),
            painted("Frequency", liked.frequency, ColourScale("cycles a pixel", 0, float(liked.frequency.max()))),
            painted("Position across", liked.column, ColourScale("pixels from the left", 0, last)),
            painted("Position down", liked.row, ColourScale("pixels from the top", 0, last)),
            painted("Phase", liked.phase, ColourScale("degrees: bar 0, edge 90", 0, 90)),
        )
        tiles = pictures.unit_tiles("", basis, columns=columns)
        return {
            "basis": Sheet("The map", "Basis functions on a torus: opposite edges are neighbours.", (tiles,)),
            "maps": Sheet(
                "The map, coloured", "Orientation, frequency and position change smoothly; phase does not.", maps, 2
            ),
            "learning": pictures.history_sheet(fit.history, "objective", POOLED_HISTORY),
        }

    def unit_panes(self, fit: GrayFit, unit: int) -> tuple[str, tuple[Pane, ...]]:
        caption, panes = filter_panes(fit, unit)
        pool = fit.arrays["pools"][unit]
        shades = tuple(map(pictures.signed_shades, fit.arrays["basis"][pool]))
        return caption, (*panes, Tiles("Among its neighbours", shades, items=tuple(pool.tolist()), columns=3))


def torus_shape(dimensions: int) -> tuple[int, int]:
    """Rows and columns of the fullest grid of at most `dimensions` units that is at most twice as wide as tall."""
    shapes = [(rows, min(dimensions // rows, 2 * rows)) for rows in range(isqrt(dimensions), MIN_TORUS_SIDE - 1, -1)]
    if not shapes:
        raise CompfeatError(f"A topographic map needs {MIN_TORUS_SIDE**2} dimensions, and there are {dimensions}.")
    return max(shapes, key=lambda shape: shape[0] * shape[1])
