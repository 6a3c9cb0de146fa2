"""A gray-level model as a stage, and the results that the models share. A model's effect must beat white noise."""

import time
from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np

from compfeat_core.gray.inputs.images import GrayImages, WhiteNoise, cut_patches
from compfeat_core.images.stage import IMAGES
from compfeat_core.pipeline import Data, Run, S, Stage
from compfeat_core.runtime.job import Job, serial_blas

Fit = TypeVar("Fit", bound="GrayFit")
State = TypeVar("State")
PARTIAL_SECONDS = 0.3
CONTROLS = {"_random": "random weights", "_ica": "plain ICA pooled at random", "_noise": "white noise"}
"""By the suffix of a measure's name, what it was measured for."""


def pending_array() -> Any:
    """A fit's field for an array that is empty until the fit has come that far."""
    return field(default_factory=lambda: np.zeros(0))


@dataclass_transform(frozen_default=True, eq_default=False, kw_only_default=True)
@dataclass(frozen=True, eq=False)
class GrayFit:
    """The result of any model, finished or on its way. A model's subclass adds the arrays that it learns."""

    model: str
    """Its model's name."""
    _: KW_ONLY
    measures: dict[str, float] = field(default_factory=dict)
    """Held-out figures and their controls; empty until the fit is finished."""
    history: np.ndarray = pending_array()
    """(steps,) the objective after each step."""
    finished: bool = False

    def __init_subclass__(cls) -> None:
        """Each is a frozen dataclass too, which takes its own fields as keywords."""
        dataclass(frozen=True, eq=False, kw_only=True)(cls)

    def finish(self, measures: dict[str, float]) -> Self:
        """This fit, finished, with its held-out measures."""
        return replace(self, measures=measures, finished=True)

    def summary(self) -> dict[str, Any]:
        """The fit as JSON: its measures, and its filters and pools if it has them."""
        return {"model": self.model, "measures": dict(self.measures)}


class PatchFit(GrayFit):
    basis: np.ndarray
    """(k, side, side) what each coefficient adds to a patch."""

    @property
    def side(self) -> int:
        return self.basis.shape[-1]

    def observe(self, gray: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """What the model needs of each window of an image, as an `Observer`."""
        return cut_patches(self.side, gray, rows, columns)

    def respond(self, seen: np.ndarray) -> np.ndarray:
        """(n, k) responses to what was observed; by default, that itself."""
        return seen


class FilterFit(PatchFit):
    filters: np.ndarray
    """(k, side, side) the weights that find each basis function's coefficient."""

    def respond(self, seen: np.ndarray) -> np.ndarray:
        return seen @ self.filters.reshape(-1, seen.shape[1]).T

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"filters": self.filters.reshape(len(self.filters), -1).tolist()}


class PooledFit(FilterFit):
    pools: np.ndarray
    """(pools, members) the filters whose energies are summed."""

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"pools": self.pools.tolist()}


@dataclass(frozen=True)
class Effect:
    """What a model claims of the images, and the measure that must beat white noise for that to be a finding."""

    claim: str
    measure: str
    margin: float
    """By how much; below 0 if less is better. It is well past what two samples of noise differ by."""
    others: tuple[str, ...] = ()
    """Further measures to give for white noise."""
    relative: bool = False
    """Whether the margin is a share of the measure in white noise."""
    plotted: tuple[str, ...] = ()
    """Arrays of the fit to which the first row for white noise is added."""
    premise: str = ""
    """A measure that must be above 0, or the claim means nothing."""

    def lacks_premise(self, fit: GrayFit) -> bool:
        """Whether the fit has that measure, and it is not above 0."""
        return fit.measures.get(self.premise, 1) <= 0

    def is_found(self, fit: GrayFit) -> bool:
        """Whether the fit's measure beats that of white noise by the margin."""
        if (noise := fit.measures.get(f"{self.measure}_noise")) is None or self.lacks_premise(fit):
            return False
        margin = self.margin * (noise if self.relative else 1)
        if margin > 0:  # a measure that is large in noise, as among rare specks, varies as widely
            margin = max(margin, noise / 2)
        return (fit.measures[self.measure] - noise) / margin > 1


def gray_images(run: Run) -> GrayImages:
    """The run's images before they were binarized."""
    return GrayImages(run.corpus, run.image_settings)


class GrayStage(Stage[S, Fit]):
    """A stage named gray-MODEL, which learns from gray pixels alone."""

    needs, version = (IMAGES,), 3
    measure_labels: ClassVar[dict[str, str]]
    """The keys of `GrayFit.measures` in plain words, but for those that only add a suffix of CONTROLS."""
    effect: ClassVar[Effect]
    control_limits: ClassVar = {"gray_patches": 20_000, "gray_steps": 20}
    """Where noise has nothing to learn, a short fit measures as a long one does."""

    @property
    def model(self) -> str:
        """The model's own name, such as "ica"."""
        return self.name.removeprefix("gray-")

    def make(self, run: Run, settings: S, job: Job) -> Fit:
        return self.fit(gray_images(run), settings, job)

    @serial_blas()
    def fit(self, images: GrayImages, settings: S, job: Job) -> Fit:
        """What `learn` gives, with its effect's measures for white noise too, as NAME_noise."""
        fit, given = self.learn(images, settings, job), settings.as_dict()
        job.report("The control: white noise")
        control = WhiteNoise(images, given["seed"])
        limits = {} if control.is_learnable(job) else self.control_limits
        fewer = {name: min(given[name], limit) for name, limit in limits.items() if name in given}
        noise = self.learn_noise(control, settings.changed(**fewer), job.with_partials_to())
        controlled = self.effect.measure, *self.effect.others
        measures = fit.measures | {f"{name}_noise": noise.measures[name] for name in controlled}
        order = [name + suffix for name in self.measure_labels for suffix in ("", *CONTROLS)]
        changes: Data = {"measures": {name: measures[name] for name in order if name in measures}}
        changes |= {name: np.vstack([getattr(fit, name), getattr(noise, name)[:1]]) for name in self.effect.plotted}
        return replace(fit, **changes)

    @abstractmethod
    def learn(self, images: GrayImages, settings: S, job: Job) -> Fit:
        """Learn from the images and measure on held-out ones, handing over partial fits a few times a second."""

    def learn_noise(self, noise: WhiteNoise, settings: S, job: Job) -> GrayFit:
        """The fit to the control."""
        return self.learn(noise, settings, job)


def run_solver(
    task: str, steps: Iterable[tuple[State, float]], as_fit: Callable[[State], Fit], job: Job, total: int = 0
) -> tuple[State, Fit]:
    """A solver's last state, and its fit. Hands over the first partial fit at once, and then a few a second.

    `steps` are its states with their objectives, `total` of them if that is known.
    """
    history, due = list[float](), 0.0
    for state, objective in steps:
        progress = task if total else f"{task}: step {len(history)}, objective {objective:.4f}"
        history.append(objective)
        job.report(progress, min(len(history), total), total)
        if time.monotonic() >= due:
            job.on_partial(replace(as_fit(state), history=np.array(history)))
            due = time.monotonic() + PARTIAL_SECONDS
    return state, replace(as_fit(state), history=np.array(history))


def with_controls(measure: Callable[[State], dict[str, float]], own: State, **controls: State) -> dict[str, float]:
    """The measures of `own`; and those of each control, with its name as a suffix: "cost" and "cost_random", say."""
    cases = {"": own} | {f"_{control}": case for control, case in controls.items()}
    return {name + suffix: value for suffix, case in cases.items() for name, value in measure(case).items()}
