"""What ICA, independent subspaces and topographic ICA share: learning a rotation of whitened patches."""

from collections.abc import Callable
from itertools import islice
from typing import Generic, TypeVar

import numpy as np

from compfeat_core.figures.sheets import Pane, Picture
from compfeat_core.gray.figures import pictures
from compfeat_core.gray.inputs.whitening import WhitenedPatches
from compfeat_core.gray.measures import dependence, tuning
from compfeat_core.gray.models.patch_presenter import PatchUnitPresenter, filter_image
from compfeat_core.gray.result import FilterFit
from compfeat_core.gray.solvers import orthogonal, unit_order
from compfeat_core.gray.solvers.contrasts import ContrastFunction, LogCosh, PooledEnergy
from compfeat_core.gray.stage import run_solver
from compfeat_core.runtime.job import Job

STARTING_STEPS = 20
"""Of ICA, when it is only the start of another model."""

POOLED_HISTORY = (
    "The mean root of pooled energy (log cosh while ICA makes the start). "
    "The first steps are noisy, to shake the start loose, and may raise it."
)
POOL_LABELS = {
    "objective": "Mean root of pooled energy",
    "energy_within": "Energy correlation within pools",
    "energy_between": "Energy correlation between pools",
}


Fit = TypeVar("Fit", bound=FilterFit)


class RotationLearner(Generic[Fit]):
    """Learns rotations for one fit. `result` makes that from the keywords `filters` and `basis`."""

    fit: Fit
    """Of the rotation that was learned last."""

    def __init__(self, data: WhitenedPatches, result: Callable[..., Fit], seed: int, job: Job) -> None:
        self.data, self.result, self.job = data, result, job
        self.rng = np.random.default_rng(seed)
        self.start = orthogonal.random_rotation(len(data.whitening), self.rng)

    def as_fit(self, rotation: np.ndarray) -> Fit:
        """The fit whose filters are the rows of `rotation` (units, units)."""
        return self.result(filters=self.data.filters(rotation), basis=self.data.basis(rotation))

    def learn(self, task: str, start: np.ndarray, contrast: ContrastFunction, steps: int) -> np.ndarray:
        """The rotation (units, units) that minimizes the contrast, within so many steps from `start`."""
        descent = islice(orthogonal.minimize_contrast(start, self.data.learning, contrast, self.job), steps + 1)
        rotation, self.fit = run_solver(task, descent, self.as_fit, self.job)
        return rotation

    def starting_ica(self, steps: int) -> np.ndarray:
        """The rotation (units, units) of a short ICA, for another model to start from."""
        return self.learn("Starting with ICA", self.start, LogCosh(len(self.start)), min(STARTING_STEPS, steps))

    def learn_pooled(self, contrast: PooledEnergy, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """The rotation, and the plain ICA that it began from. From a random start, pooled energy stalls."""
        ica = self.starting_ica(steps)
        affinity = self.job.call(lambda: dependence.affinities(self.data.learning @ ica.T.astype(np.float32)))
        order = unit_order.arrange(affinity, contrast.overlap, self.rng, self.job)
        return self.learn("Pooling", ica[order], contrast, steps), ica

    def held_out(self, rotation: np.ndarray) -> np.ndarray:
        """(n, units) responses."""
        self.job.report("Measuring on held-out patches")
        return self.data.held_out @ rotation.T.astype(np.float32)

    def tuning_properties(self, rotation: np.ndarray) -> tuning.TuningProperties:
        """What the rotation's filters prefer."""
        self.job.check()
        return tuning.tuning_properties(self.data.filters(rotation), self.data.basis(rotation))

    def pool_measures(self, contrast: PooledEnergy, rotation: np.ndarray, ica: np.ndarray) -> dict[str, float]:
        """Held-out energy correlations and objectives: of the rotation, of `ica` and of the random start."""
        measures = {}
        for suffix, rows in ("", rotation), ("_ica", ica):
            responses = self.held_out(rows)
            energy = dependence.energy_correlations(responses)
            measures[f"energy_within{suffix}"] = dependence.mean_over_pairs(energy, contrast.together)
            measures[f"energy_between{suffix}"] = dependence.mean_over_pairs(energy, ~contrast.together)
        for suffix, rows in ("", rotation), ("_ica", ica), ("_random", self.start):
            measures[f"objective{suffix}"] = contrast.objective(self.held_out(rows).T)
        return measures


class FilterPresenter(PatchUnitPresenter[Fit]):
    """A model of linear filters, by default one to a unit."""

    def respond(self, fit: Fit, seen: np.ndarray) -> np.ndarray:
        return fit.coefficients(seen)

    def response_panes(self, fit: Fit, unit: int, gray: np.ndarray, job: Job) -> tuple[Picture, ...]:
        return (pictures.response_picture(self.response_title, filter_image(gray, fit.filters[unit])),)

    def unit_panes(self, fit: Fit, unit: int) -> tuple[str, tuple[Pane, ...]]:
        weights = np.stack([fit.basis[unit], fit.filters[unit]])
        tuned = tuning.tuning_properties(weights[1:], weights[:1])
        caption = (
            f"It prefers stripes at {tuned.orientation[0]:.0f}° and {tuned.frequency[0]:.2f} cycles a pixel. "
            "The basis function is what the unit adds to a patch; the filter finds how much of it is there."
        )
        return caption, (pictures.weight_tiles("The unit", weights, ("basis function", "filter")),)
