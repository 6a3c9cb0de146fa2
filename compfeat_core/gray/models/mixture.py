"""A mixture of Gaussians (Zoran and Weiss 2011): the thesis's first layer, for gray patches."""

from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar

import numpy as np

from compfeat_core.figures.sheets import Pane, Tiles
from compfeat_core.gray import figures
from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.inputs.whitening import BITS, HAAR, SIDE, WHITE, sample_haar_patches
from compfeat_core.gray.presenter import Overview, PatchUnitPresenter
from compfeat_core.gray.settings import StepSettings, WindowSettings
from compfeat_core.gray.solvers import student
from compfeat_core.gray.solvers.gaussian_mixture import GaussianMixture, fit_mixture, posterior
from compfeat_core.gray.stage import Effect, GrayStage, PatchFit, run_solver
from compfeat_core.pipeline import setting
from compfeat_core.runtime.job import Job

MAX_STEPS, PATCHES_PER_COMPONENT = 30, 500
SHOWN = 8


class GaussianMixtureSettings(StepSettings, WindowSettings):
    gray_components: int = setting(
        20, "Gaussians", f"Components of the mixture, up to one for {PATCHES_PER_COMPONENT} patches.", low=2, high=200
    )


class GaussianMixtureFit(PatchFit):
    """The strongest component comes first. The basis is (components, SHOWN, 8, 8): their first principal axes."""

    weights: np.ndarray
    """(components,) which sum to 1."""
    covariances: np.ndarray
    """(components, 64, 64) of the pixels of a patch less its mean, in gray levels of 255."""

    @cached_property
    def density(self) -> GaussianMixture:
        """Over a patch's Haar coefficients."""
        return GaussianMixture(self.weights, HAAR @ self.covariances @ HAAR.T)

    def respond(self, seen: np.ndarray) -> np.ndarray:
        return posterior(self.density.log_joint(WHITE * seen @ HAAR.T))[0]


def learn_mixture(
    values: np.ndarray, settings: GaussianMixtureSettings, job: Job
) -> Iterator[tuple[GaussianMixture, float]]:
    """Each step of EM on `values` (n, 63), with its bits for each dimension."""
    count = min(settings.gray_components, len(values) // PATCHES_PER_COMPONENT)
    steps = min(settings.gray_steps, MAX_STEPS)
    for mixture, nats in fit_mixture(values, max(count, 2), steps, np.random.default_rng(settings.seed), job):
        yield mixture, nats * BITS


class GaussianMixtureStage(GrayStage[GaussianMixtureSettings, GaussianMixtureFit]):
    name, title = "gray-mixture", "Mixture of Gaussians"
    effect = Effect("patches come in several kinds", "gain_bits", 0.05)
    control_limits: ClassVar = {"gray_steps": 2}  # with fewer patches it would overfit, and be too easy to beat
    measure_labels: ClassVar = {
        "bits": "Bits for each dimension of a patch",
        "gain_bits": "Bits a dimension that they save over one Gaussian",
    }

    def learn(self, images: GrayImages, settings: GaussianMixtureSettings, job: Job) -> GaussianMixtureFit:
        patches = sample_haar_patches(images, settings, job)

        def as_fit(mixture: GaussianMixture) -> GaussianMixtureFit:
            order = np.argsort(-mixture.covariances.trace(axis1=1, axis2=2))
            covariances = HAAR.T @ mixture.covariances[order] @ HAAR
            axes = np.linalg.eigh(covariances)[1].mT[:, : -SHOWN - 1 : -1]
            axes = axes * np.sign(axes[..., :1])  # or they would flicker from step to step
            basis = axes.reshape(-1, SHOWN, SIDE, SIDE)
            return GaussianMixtureFit(self.model, basis=basis, weights=mixture.weights[order], covariances=covariances)

        steps = learn_mixture(patches.learning, settings, job)
        mixture, fit = run_solver("EM", steps, as_fit, job, min(settings.gray_steps, MAX_STEPS))
        bits = BITS * float(mixture.log_density(patches.held_out).mean())
        gaussian = student.gaussian_log_density(student.covariance(patches.learning), patches.held_out)
        return fit.finish({"bits": bits, "gain_bits": BITS * float(gaussian.mean()) - bits})


class GaussianMixturePresenter(PatchUnitPresenter[GaussianMixtureFit]):
    stage = GaussianMixtureStage()
    help = "Each patch comes from one of a few Gaussians, which EM turns into edges, textures and flat regions."
    limitation = "It needs a component for every kind of patch. ICA builds any patch from one set of parts."
    method = "A mixture of Gaussians was fitted by EM to patches of 8×8 pixels [@zoran2011]."
    unit_noun, pairs, response_title = "Component", False, "Its probability"

    def overviews(self, fit: GaussianMixtureFit) -> Iterator[Overview]:
        def components() -> list[Tiles]:
            shares = [f"{weight:.1%}" for weight in fit.weights]
            return [figures.unit_tiles("", figures.unit_shades(fit.basis[:, : SHOWN // 2]), shares, 3)]

        caption = (
            "Each strip shows the four ways in which one component's patches vary most, over its share of the "
            "patches. Look for strips of one orientation: edges. The faintest components come last."
        )
        yield Overview("components", "Components", caption, components)
        yield Overview.of_history(fit.history, "bits a dimension", "EM, on its own patches.")

    def unit_panes(self, fit: GaussianMixtureFit, unit: int) -> tuple[str, tuple[Pane, ...]]:
        own = GaussianMixture(np.ones(1), fit.density.covariances[[unit]])
        samples = (own.sample(SHOWN, np.random.default_rng(0)) @ HAAR).reshape(-1, SIDE, SIDE)
        contrast = fit.covariances[unit].diagonal().mean() ** 0.5
        return f"It holds {fit.weights[unit]:.1%} of the patches, whose pixels vary by {contrast:.1f} gray levels.", (
            figures.weight_tiles("Its principal axes", fit.basis[unit]),
            figures.weight_tiles("Patches drawn from it", samples),
        )
