"""A gray-level model as a stage."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar

from compfeat_core.gray.model import Effect, Fit, GrayImages, WhiteNoise
from compfeat_core.images.stage import IMAGES
from compfeat_core.pipeline import Run, S, Stage
from compfeat_core.runtime.job import Job
from compfeat_core.runtime.threads import serial_blas

CONTROL_LIMITS = {"gray_patches": 20_000, "gray_steps": 20}
"""Noise has nothing to learn, so a short fit measures as a long one does."""


def gray_images(run: Run) -> GrayImages:
    """The run's images before they were binarized."""
    return GrayImages(run.corpus, run.image_settings)


class GrayStage(Stage[S, Fit]):
    """A stage named gray-MODEL, which learns from gray pixels alone."""

    needs, version = (IMAGES,), 2
    measure_labels: ClassVar[dict[str, str]]
    """What it measures on held-out patches: the keys of `GrayFit.measures`, in plain words."""
    effect: ClassVar[Effect]

    @property
    def model(self) -> str:
        """The model's own name, such as "ica"."""
        return self.name.removeprefix("gray-")

    def make(self, run: Run, settings: S, job: Job) -> Fit:
        images = gray_images(run)
        return self.with_control(self.fit(images, settings, job), images, settings, job)

    @serial_blas()
    def fit(self, images: GrayImages, settings: S, job: Job) -> Fit:
        """What `learn` gives, the same on any number of threads."""
        return self.learn(images, settings, job)

    @abstractmethod
    def learn(self, images: GrayImages, settings: S, job: Job) -> Fit:
        """Learn from the images, handing over partial fits a few times a second."""

    @serial_blas()
    def with_control(self, fit: Fit, images: GrayImages, settings: S, job: Job) -> Fit:
        """The fit with its effect's measures for white noise too, as NAME_noise, unless the model took them itself."""
        if f"{self.effect.measure}_noise" in fit.measures:
            return fit
        job.report("The control: white noise")
        noise = self.on_noise(WhiteNoise(images, settings.as_dict()["seed"]), settings, job.with_partials_to())
        measures = {}
        for name, value in fit.measures.items():
            measures[name] = value
            if name in (self.effect.measure, *self.effect.others):
                measures[f"{name}_noise"] = noise[name]
        return replace(fit, measures=measures)

    def on_noise(self, noise: WhiteNoise, settings: S, job: Job) -> dict[str, float]:
        """The measures of a short fit to `noise`."""
        given = settings.as_dict()
        fewer = {name: min(given[name], limit) for name, limit in CONTROL_LIMITS.items() if name in given}
        return self.learn(noise, settings.changed(**fewer), job).measures
