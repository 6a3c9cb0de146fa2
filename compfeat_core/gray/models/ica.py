"""Independent component analysis, the sparsest rotation of whitened patches; and what the models built on it share."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import ClassVar, Generic, TypeVar

import numpy as np

from compfeat_core.figures.sheets import Pane, Picture, Tiles
from compfeat_core.gray import figures
from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.inputs.whitening import WhitenedPatches, whiten
from compfeat_core.gray.measures import dependence, tuning
from compfeat_core.gray.presenter import Overview, PatchUnitPresenter
from compfeat_core.gray.settings import WhitenedSettings
from compfeat_core.gray.solvers import orthogonal
from compfeat_core.gray.solvers.contrasts import ContrastFunction, LogCosh, PooledEnergy, arrange
from compfeat_core.gray.stage import Effect, FilterFit, Fit, GrayStage, pending_array, run_solver, with_controls
from compfeat_core.pipeline import Data
from compfeat_core.runtime.job import Job

STARTING_STEPS = 20
"""Of ICA, when it is only the start of another model."""
MIN_SELECTIVITY, MAX_SPREAD = 0.5, 1 / 3
"""Of an edge detector: for orientation, and as a share of the patch's side."""
COMPARED = 12

Filtered = TypeVar("Filtered", bound=FilterFit)


class RotationLearner(Generic[Fit]):
    """Learns rotations for one fit. `result` makes that from the keywords `filters` and `basis`."""

    fit: Fit
    """Of the rotation that was learned last."""

    def __init__(self, data: WhitenedPatches, result: Callable[..., Fit], seed: int, job: Job) -> None:
        self.data, self.result, self.job = data, result, job
        self.rng = np.random.default_rng(seed)
        self.start = orthogonal.random_rotation(len(data.whitening), self.rng)

    def learn(self, task: str, start: np.ndarray, contrast: ContrastFunction, steps: int) -> np.ndarray:
        """The rotation (units, units) that minimizes the contrast, within so many steps from `start`."""

        def as_fit(rotation: np.ndarray) -> Fit:
            return self.result(filters=self.data.filters(rotation), basis=self.data.basis(rotation))

        descent = orthogonal.minimize_contrast(start, self.data.learning, contrast, steps, self.job)
        rotation, self.fit = run_solver(task, descent, as_fit, self.job)
        return rotation

    def starting_ica(self, steps: int) -> np.ndarray:
        """The rotation (units, units) of a short ICA, for another model to start from."""
        return self.learn("Starting with ICA", self.start, LogCosh(len(self.start)), min(STARTING_STEPS, steps))

    def learn_pooled(self, contrast: PooledEnergy, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """The rotation, and the plain ICA that it began from. From a random start, pooled energy stalls."""
        ica = self.starting_ica(steps)
        affinity = self.job.call(lambda: dependence.affinities(self.data.learning @ ica.T.astype(np.float32)))
        order = arrange(affinity, contrast.overlap, self.rng, self.job)
        return self.learn("Pooling", ica[order], contrast, steps), ica

    def held_out(self, rotation: np.ndarray) -> np.ndarray:
        """(n, units) responses."""
        self.job.report("Measuring on held-out patches")
        return self.data.held_out @ rotation.T.astype(np.float32)

    def objectives(self, contrast: ContrastFunction, name: str, own: np.ndarray, **controls: np.ndarray) -> Data:
        """The contrast's held-out objective, as the measure `name`: of a rotation, of `controls` and of the start."""
        controls["random"] = self.start
        return with_controls(lambda rows: {name: contrast.objective(self.held_out(rows).T)}, own, **controls)

    def tuning_properties(self, rotation: np.ndarray) -> tuning.TuningProperties:
        """What the rotation's filters prefer."""
        self.job.check()
        return tuning.tuning_properties(self.data.filters(rotation), self.data.basis(rotation))


class FilterPresenter(PatchUnitPresenter[Filtered]):
    """A model of linear filters, by default one to a unit."""

    def response_panes(self, fit: Filtered, unit: int, gray: np.ndarray, job: Job) -> tuple[Picture, ...]:
        return (figures.response_picture(self.response_title, filter_image(gray, fit.filters[unit])),)

    def unit_panes(self, fit: Filtered, unit: int) -> tuple[str, tuple[Pane, ...]]:
        weights = np.stack([fit.basis[unit], fit.filters[unit]])
        tuned = tuning.tuning_properties(weights[1:], weights[:1])
        caption = (
            f"It prefers stripes at {tuned.orientation[0]:.0f}° and {tuned.frequency[0]:.2f} cycles a pixel. "
            "The basis function is what the unit adds to a patch; the filter finds how much of it is there."
        )
        return caption, (figures.weight_tiles("The unit", weights, ("basis function", "filter")),)


class IcaFit(FilterFit):
    """Once it is finished, the edge detectors come first, from the strongest to the faintest."""

    compared: np.ndarray = pending_array()
    """(2, n, side, side) some basis functions: of the images, and of white noise."""


class IcaStage(GrayStage[WhitenedSettings, IcaFit]):
    name, title = "gray-ica", "Independent components"
    effect = Effect(
        "the filters answer sparsely",
        "log_cosh",
        -0.02,
        ("energy_correlation", "spread", "orientation_selectivity", "edge_detectors"),
        plotted=("compared",),
    )
    measure_labels: ClassVar = {
        "log_cosh": "Mean log cosh (lower is sparser)",
        "correlation": "Mean size of the correlation between units",
        "energy_correlation": "Mean energy correlation between units",
        "spread": "Median radius of a filter, in pixels",
        "orientation_selectivity": "Median orientation selectivity",
        "edge_detectors": "Edge detectors: filters that are both local and oriented",
    }

    def learn(self, images: GrayImages, settings: WhitenedSettings, job: Job) -> IcaFit:
        dimensions = settings.dimensions
        data = whiten(images.sample(settings.gray_patch_size, settings, job), dimensions, job)
        learner = RotationLearner(data, partial(IcaFit, self.model), settings.seed, job)
        rotation = learner.learn("ICA", learner.start, LogCosh(dimensions), settings.gray_steps)

        def detect_edges(tuned: tuning.TuningProperties) -> np.ndarray:
            return (tuned.selectivity > MIN_SELECTIVITY) & (tuned.spread < MAX_SPREAD * settings.gray_patch_size)

        def measure(rows: np.ndarray) -> dict[str, float]:
            responses, tuned = learner.held_out(rows), learner.tuning_properties(rows)
            return {
                "log_cosh": LogCosh(dimensions).objective(responses.T),
                "correlation": dependence.mean_over_pairs(np.abs(dependence.correlations(responses))),
                "energy_correlation": dependence.mean_over_pairs(dependence.energy_correlations(responses)),
                "spread": float(np.median(tuned.spread)),
                "orientation_selectivity": float(np.median(tuned.selectivity)),
                "edge_detectors": float(detect_edges(tuned).sum()),
            }

        fit, detectors = learner.fit, detect_edges(learner.tuning_properties(rotation))
        order = np.lexsort([-np.linalg.norm(fit.basis, axis=(1, 2)), ~detectors])
        fit = replace(fit, filters=fit.filters[order], basis=fit.basis[order], compared=fit.basis[None, :COMPARED])
        return fit.finish(with_controls(measure, rotation, random=learner.start))


class IcaPresenter(FilterPresenter[IcaFit]):
    stage = IcaStage()
    help = "The sparsest filters are local and oriented, and their responses are uncorrelated yet still dependent."
    limitation = "It has only as many units as a patch has dimensions. Sparse coding has more, and lets them compete."
    method = (
        "Independent components were learned from whitened patches of {gray_patch_size}×{gray_patch_size} pixels "
        "[@bell1997]."
    )

    def verdict(self, fit: IcaFit) -> str:
        own, noise = (fit.measures.get(f"edge_detectors{suffix}", 0) for suffix in ("", "_noise"))
        if not self.stage.effect.is_found(fit) or 2 * (own - noise) < len(fit.basis):
            return super().verdict(fit)
        return (
            f"Told nothing of edges, {own:.0f} of {len(fit.basis)} filters became edge detectors, like cells of the "
            f"visual cortex. With the same pixels shuffled, {noise:.0f} did."
        )

    def overviews(self, fit: IcaFit) -> Iterator[Overview]:
        def basis() -> list[Tiles]:
            control = "The control: some learned from the same pixels, shuffled"
            noise = [Tiles(control, tuple(figures.unit_shades(each))) for each in fit.compared[1:]]
            return [*noise, figures.unit_tiles("Learned from the images", figures.unit_shades(fit.basis))]

        caption = "Each patch is a sum of these pieces, chosen only so that it needs few of them."
        yield Overview("basis", "Basis functions", caption, basis, 1, flows=True)
        caption = "Each measures how much of its basis function a patch holds."
        yield Overview.of_weights("filters", "Filters", caption, fit.filters)
        yield Overview.of_history(fit.history, "mean log cosh", "Lower is sparser; a Gaussian has 0.375.")


def filter_image(gray: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """(..., height, width) responses of zero-sum `filters` (..., side, side), centred on each pixel."""
    padded = np.pad(gray - gray.mean(), filters.shape[-1] // 2, "symmetric")
    spectrum = np.fft.rfft2(padded) * np.fft.rfft2(filters, padded.shape).conj()
    return np.fft.irfft2(spectrum, padded.shape)[..., : len(gray), : gray.shape[1]]
