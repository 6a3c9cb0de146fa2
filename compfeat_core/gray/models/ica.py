"""Independent component analysis: the rotation of whitened patches with the sparsest responses."""

from functools import partial
from typing import ClassVar

import numpy as np

from compfeat_core.gray.figures import pictures
from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.inputs.whitening import whitened_patches
from compfeat_core.gray.measures import dependence
from compfeat_core.gray.models.rotations import FilterPresenter, RotationLearner
from compfeat_core.gray.presenter import Overview
from compfeat_core.gray.result import FilterFit
from compfeat_core.gray.settings import WhitenedSettings
from compfeat_core.gray.solvers.contrasts import LogCosh
from compfeat_core.gray.stage import Effect, GrayStage, with_suffix
from compfeat_core.runtime.job import Job


class IcaStage(GrayStage[WhitenedSettings, FilterFit]):
    name, title = "gray-ica", "Independent components"
    effect = Effect(
        "the filters answer sparsely", "log_cosh", -0.02, ("energy_correlation", "spread", "orientation_selectivity")
    )
    measure_labels: ClassVar = {
        "log_cosh": "Mean log cosh (lower is sparser)",
        "correlation": "Mean size of the correlation between units",
        "energy_correlation": "Mean energy correlation between units",
        "spread": "Median radius of a filter, in pixels",
        "orientation_selectivity": "Median orientation selectivity",
    }

    def learn(self, images: GrayImages, settings: WhitenedSettings, job: Job) -> FilterFit:
        dimensions = settings.dimensions
        data = whitened_patches(images, settings.gray_patch_size, dimensions, settings, job)
        learner = RotationLearner(data, partial(FilterFit, self.model), settings.seed, job)
        rotation = learner.learn("ICA", learner.start, LogCosh(dimensions), settings.gray_steps)
        learned, control = _measures(learner, rotation), _measures(learner, learner.start)
        return learner.fit.finish(learned | with_suffix(control, "_random"))


class IcaPresenter(FilterPresenter[FilterFit]):
    stage = IcaStage()
    help = "The sparsest filters are local and oriented, and their responses are uncorrelated yet still dependent."
    limitation = "It has only as many units as a patch has dimensions. Sparse coding has more, and lets them compete."
    method = (
        "Independent components were learned from whitened patches of {gray_patch_size}×{gray_patch_size} pixels "
        "[@bell1997]."
    )

    def overviews(self, fit: FilterFit) -> dict[str, Overview]:
        filters = "Each measures how much of its basis function a patch holds."
        learning = "Lower is sparser; a Gaussian has 0.375."
        return {
            "basis": pictures.unit_overview("Basis functions", "Each patch is a sum of these.", fit.basis),
            "filters": pictures.unit_overview("Filters", filters, fit.filters),
            "learning": pictures.history_overview(fit.history, "mean log cosh", learning),
        }


def _measures(learner: RotationLearner, rotation: np.ndarray) -> dict[str, float]:
    responses, tuned = learner.held_out(rotation), learner.tuning_properties(rotation)
    return {
        "log_cosh": LogCosh(len(rotation)).objective(responses.T),
        "correlation": dependence.mean_over_pairs(np.abs(dependence.correlations(responses))),
        "energy_correlation": dependence.mean_over_pairs(dependence.energy_correlations(responses)),
        "spread": float(np.median(tuned.spread)),
        "orientation_selectivity": float(np.median(tuned.selectivity)),
    }
