"""What ICA, independent subspaces and topographic ICA share: learning a rotation of whitened patches in public."""

from itertools import islice

import numpy as np

from compfeat_core.gray.figures import pictures
from compfeat_core.gray.inputs.sampling import sample_patches
from compfeat_core.gray.inputs.whitening import Whitened, whiten
from compfeat_core.gray.measures import dependence, tuning
from compfeat_core.gray.model import GrayFit, GrayImages
from compfeat_core.gray.settings import GraySettings
from compfeat_core.gray.solvers import orthogonal, unit_order
from compfeat_core.gray.solvers.contrasts import Contrast, LogCosh, PooledEnergy
from compfeat_core.gray.threads import Partials
from compfeat_core.job import Job
from compfeat_core.sheets import Pane

PATCH_SETTINGS = ("seed", "gray_images", "gray_patches", "gray_patch_size", "gray_dimensions", "gray_steps")
STARTING_STEPS = 20
"""Of ICA, when it is only the start of another model."""

POOLED_HISTORY = (
    "The mean root of pooled energy (log cosh while ICA makes the start). "
    "The first steps are noisy, to shake the start loose, and may raise it."
)
POOL_LABELS = {
    "objective": "Mean root of pooled energy",
    "objective_ica": "Root of pooled energy, for plain ICA pooled at random",
    "objective_random": "Root of pooled energy, for random filters",
    "energy_within": "Energy correlation within pools",
    "energy_between": "Energy correlation between pools",
    "energy_within_ica": "Within pools, for plain ICA pooled at random",
    "energy_between_ica": "Between pools, for plain ICA pooled at random",
}


class Learner:
    """Learns rotations for one fit, and hands each over as a partial fit with the given `extra` arrays."""

    def __init__(self, model: str, data: Whitened, settings: GraySettings, job: Job, **extra: np.ndarray) -> None:
        self.model, self.data, self.settings, self.job, self.extra = model, data, settings, job, extra
        self.rng = np.random.default_rng(settings.seed)
        self.start = orthogonal.random_rotation(len(data.whitening), self.rng)
        self.history: list[float] = []
        self._partials = Partials(job)

    @classmethod
    def on_images(
        cls, model: str, images: GrayImages, dimensions: int, settings: GraySettings, job: Job, **extra: np.ndarray
    ) -> "Learner":
        patches = sample_patches(images, settings.gray_patch_size, settings, job)
        return cls(model, whiten(patches, dimensions, job), settings, job, **extra)

    def learn(self, task: str, start: np.ndarray, contrast: Contrast, steps: int) -> np.ndarray:
        self.history = []
        rotation = start
        for rotation, value in islice(orthogonal.descend(start, self.data.learning, contrast, self.job), steps + 1):
            self.history.append(value)
            self.job.report(f"{task}: step {len(self.history) - 1}, objective {value:.4f}")
            self._partials.offer(self.fit, rotation)
        return rotation

    def starting_ica(self) -> np.ndarray:
        steps = min(STARTING_STEPS, self.settings.gray_steps)
        return self.learn("Starting with ICA", self.start, LogCosh(len(self.start)), steps)

    def learn_pooled(self, contrast: PooledEnergy) -> tuple[np.ndarray, np.ndarray]:
        """The rotation, and the plain ICA that it began from. From a random start, pooled energy stalls."""
        ica = self.starting_ica()
        affinity = self.job.call(lambda: unit_order.affinities(self.data.learning @ ica.T.astype(np.float32)))
        order = unit_order.arrange(affinity, contrast.overlap, self.rng, self.job)
        return self.learn("Pooling", ica[order], contrast, self.settings.gray_steps), ica

    def held_out(self, rotation: np.ndarray) -> np.ndarray:
        """(n, units) responses."""
        self.job.report("Measuring on held-out patches")
        return self.data.held_out @ rotation.T.astype(np.float32)

    def pool_measures(self, contrast: PooledEnergy, rotation: np.ndarray, ica: np.ndarray) -> dict[str, float]:
        measures = {}
        for suffix, rows in ("", rotation), ("_ica", ica):
            responses = self.held_out(rows)
            energy = dependence.energy_correlations(responses)
            measures[f"energy_within{suffix}"] = dependence.mean_over_pairs(energy, contrast.together)
            measures[f"energy_between{suffix}"] = dependence.mean_over_pairs(energy, ~contrast.together)
        for suffix, rows in ("", rotation), ("_ica", ica), ("_random", self.start):
            measures[f"objective{suffix}"] = contrast.objective(self.held_out(rows).T)
        return measures

    def fit(self, rotation: np.ndarray, measures: dict[str, float] | None = None) -> GrayFit:
        """Finished if it has measures."""
        arrays = {"filters": self.data.filters(rotation), "basis": self.data.basis(rotation), **self.extra}
        return GrayFit(self.model, arrays, measures or {}, np.array(self.history), finished=measures is not None)


def filter_panes(fit: GrayFit, unit: int) -> tuple[str, tuple[Pane, ...]]:
    """The caption and picture of a unit that is one filter."""
    weights = np.stack([fit.arrays["basis"][unit], fit.arrays["filters"][unit]])
    liked = tuning.preferences(weights[1:], weights[:1])
    caption = (
        f"It prefers stripes at {liked.orientation[0]:.0f}° and {liked.frequency[0]:.2f} cycles a pixel. "
        "The basis function is what the unit adds to a patch; the filter finds how much of it is there."
    )
    return caption, (pictures.weight_tiles("The unit", weights, ("basis function", "filter")),)
