"""Measuring the noise of a run's images. The restored pixels are large, and are made when they are asked for."""

from dataclasses import dataclass

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.gray.solvers.gaussian_mixture import GaussianMixture
from compfeat_core.images.originals import read_stored
from compfeat_core.images.raster import COLOUR_CHANNELS, Raster
from compfeat_core.images.stage import IMAGES
from compfeat_core.pipeline import Run, Stage, named, require_array
from compfeat_core.runtime.job import Job
from compfeat_core.storage.experiments import load
from compfeat_core.tasks.restore.files import stored_samples
from compfeat_core.tasks.restore.filters import shipped_mixture
from compfeat_core.tasks.restore.masks import Masks
from compfeat_core.tasks.restore.patches import Tile
from compfeat_core.tasks.restore.restoration import Restoration, restore
from compfeat_core.tasks.restore.settings import RestoreSettings

MOST_MEASURED = 8
NOWHERE = (slice(0), slice(0))


@dataclass(frozen=True, eq=False)
class NoiseLevels:
    """The noise that was found in the first few images."""

    sigmas: np.ndarray
    """(n,) the standard deviation in each, in its own units; 0 where there is none."""


def chosen_mixture(settings: RestoreSettings, job: Job) -> GaussianMixture:
    """The mixture of the experiment that `using` names, or else the one that ships."""
    if not settings.using:
        return shipped_mixture()
    experiment = load(settings.using, job=job)
    for run in (experiment.run, *experiment.runs):
        if "gray-mixture" in run.results and (fit := run.value("gray-mixture")).finished:
            return GaussianMixture(fit.weights, fit.covariances)
    raise CompfeatError(f"{settings.using} holds no mixture of Gaussians: fit one with `compfeat gray mixture`.")


def restore_region(run: Run, image: int, raster: Raster, region: Tile, job: Job) -> Restoration:
    """Some rows and columns of an image, restored under the run's settings. `raster` is its `read_stored`."""
    settings, samples = run.settings.only(RestoreSettings), stored_samples(raster)
    mask, mixture = Masks(settings, job).read(run.corpus.names[image], raster.shape), chosen_mixture(settings, job)
    alpha = samples.shape[2] > COLOUR_CHANNELS[raster.model]
    return restore(samples, job, sigma=settings.sigma, mask=mask, mixture=mixture, alpha=alpha, region=region)


class RestoreStage(Stage[RestoreSettings, NoiseLevels]):
    name, title = "noise", "Restore"
    needs = (IMAGES,)

    def inputs(self, settings: RestoreSettings) -> tuple[Stage, ...]:
        return (IMAGES, named("gray-table")) if settings.rank_models else self.needs

    def make(self, run: Run, settings: RestoreSettings, job: Job) -> NoiseLevels:
        run, sigmas = run.changed(stroke=()), []
        for image in job.track("Measuring the noise", range(min(len(run.corpus), MOST_MEASURED))):
            raster = read_stored(run.corpus, image, run.image_settings)
            sigmas.append(restore_region(run, image, raster, NOWHERE, job).sigma)
        return NoiseLevels(np.array(sigmas))

    def effective_settings(self, settings: RestoreSettings) -> dict[str, object]:
        """A brush stroke hardly changes the noise, and must not make the user press Run."""
        return {name: value for name, value in settings.as_dict().items() if name != "stroke"}

    def check(self, run: Run) -> None:
        require_array("noise levels", run.noise.sigmas, (-1,), "f", 0)


RESTORE = RestoreStage()
