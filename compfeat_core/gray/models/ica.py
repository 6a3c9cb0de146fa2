"""Independent component analysis: the rotation of whitened patches with the sparsest responses."""

from typing import ClassVar

import numpy as np

from compfeat_core.gray.figures import pictures
from compfeat_core.gray.inputs.whitening import kept_dimensions
from compfeat_core.gray.measures import dependence, tuning
from compfeat_core.gray.model import GrayFit, GrayImages
from compfeat_core.gray.models.patch_model import PatchModel
from compfeat_core.gray.models.rotations import PATCH_SETTINGS, Learner, filter_panes
from compfeat_core.gray.settings import GraySettings
from compfeat_core.gray.solvers.contrasts import LogCosh
from compfeat_core.gray.threads import serial_blas
from compfeat_core.job import Job
from compfeat_core.sheets import Pane, Sheet

LABELS = {
    "log_cosh": "Mean log cosh (lower is sparser)",
    "correlation": "Mean size of the correlation between units",
    "energy_correlation": "Mean energy correlation between units",
    "spread": "Median radius of a filter, in pixels",
    "orientation_selectivity": "Median orientation selectivity",
}


class Ica(PatchModel):
    """Arrays: `filters` and `basis`, each (units, side, side)."""

    name = "ica"
    title = "Independent components"
    blurb = "The sparsest filters are local and oriented, and their responses are uncorrelated yet still dependent."
    settings = PATCH_SETTINGS
    measure_labels: ClassVar = LABELS | {f"{name}_random": f"{text}, random filters" for name, text in LABELS.items()}

    @serial_blas()
    def fit(self, images: GrayImages, settings: GraySettings, job: Job) -> GrayFit:
        dimensions = kept_dimensions(settings.gray_patch_size, settings.gray_dimensions)
        learner = Learner.on_images(self.name, images, dimensions, settings, job)
        rotation = learner.learn("ICA", learner.start, LogCosh(dimensions), settings.gray_steps)
        learned, control = _measures(learner, rotation), _measures(learner, learner.start)
        measures: dict[str, float] = {}
        for name in LABELS:
            measures |= {name: learned[name], f"{name}_random": control[name]}
        return learner.fit(rotation, measures)

    def units(self, fit: GrayFit) -> list[str]:
        return [f"Unit {unit + 1}" for unit in range(len(fit.arrays["filters"]))]

    def sheets(self, fit: GrayFit) -> dict[str, Sheet]:
        basis, filters = fit.arrays["basis"], fit.arrays["filters"]
        return {
            "basis": Sheet("Basis functions", "Each patch is a sum of these.", (pictures.unit_tiles("", basis),)),
            "filters": Sheet(
                "Filters",
                "Each measures how much of its basis function a patch holds.",
                (pictures.unit_tiles("", filters),),
            ),
            "learning": pictures.history_sheet(fit.history, "mean log cosh", "Lower is sparser; a Gaussian has 0.375."),
        }

    def unit_panes(self, fit: GrayFit, unit: int) -> tuple[str, tuple[Pane, ...]]:
        return filter_panes(fit, unit)


def _measures(learner: Learner, rotation: np.ndarray) -> dict[str, float]:
    responses = learner.held_out(rotation)
    liked = tuning.preferences(learner.data.filters(rotation), learner.data.basis(rotation))
    return {
        "log_cosh": LogCosh(len(rotation)).objective(responses.T),
        "correlation": dependence.mean_over_pairs(np.abs(dependence.correlations(responses))),
        "energy_correlation": dependence.mean_over_pairs(dependence.energy_correlations(responses)),
        "spread": float(np.median(liked.spread)),
        "orientation_selectivity": float(np.median(liked.selectivity)),
    }
