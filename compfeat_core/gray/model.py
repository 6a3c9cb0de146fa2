"""What every gray-level model reads and gives back."""

import time
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from compfeat_core.images.corpus import Corpus
from compfeat_core.images.settings import ImageSettings
from compfeat_core.runtime.job import Job

PARTIAL_SECONDS = 0.3
TONE_IMAGES, TONES = 16, 4096

Fit = TypeVar("Fit", bound="GrayFit")
State = TypeVar("State")


class GrayImages:
    """A corpus's images before quantizing, read from their sources on demand."""

    def __init__(self, corpus: Corpus, image_settings: ImageSettings) -> None:
        self.corpus = corpus
        self.image_settings = image_settings

    def __len__(self) -> int:
        return len(self.corpus)

    def name(self, image: int) -> str:
        return self.corpus.names[image]

    @property
    def shapes(self) -> np.ndarray:
        """(n, 2) height and width."""
        return self.corpus.shapes

    def gray(self, image: int) -> np.ndarray:
        """(height, width) float32; the logarithm of a linear photograph."""
        from compfeat_core.images.originals import read_log_gray

        return read_log_gray(self.corpus, image, self.image_settings)


class WhiteNoise(GrayImages):
    """The control: as many images, of the same sizes and tones, whose pixels are independent."""

    def __init__(self, images: GrayImages, seed: int) -> None:
        super().__init__(images.corpus, images.image_settings)
        self._images, self._seed = images, seed

    @cached_property
    def _tones(self) -> np.ndarray:
        """With the extremes, so that the noise of nearly blank pages is not blank."""
        random = np.random.default_rng(self._seed)
        grays = map(self._images.gray, random.permutation(len(self))[:TONE_IMAGES].tolist())
        return np.concatenate([[gray.min(), gray.max(), *random.choice(gray.ravel(), TONES)] for gray in grays])

    def gray(self, image: int) -> np.ndarray:
        return np.random.default_rng([self._seed, 1, image]).choice(self._tones, self.shapes[image])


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


def later() -> Any:
    """A fit's field for an array that is empty until the fit has come that far."""
    return field(default_factory=lambda: np.zeros(0))


@dataclass(frozen=True, eq=False)
class GrayFit:
    """The result of any model, finished or on its way. A model's subclass adds the arrays that it learns."""

    model: str
    """Its model's name."""
    _: KW_ONLY
    measures: dict[str, float] = field(default_factory=dict)
    """Held-out figures and their controls; empty until the fit is finished."""
    history: np.ndarray = later()
    """(steps,) the objective after each step."""
    finished: bool = False

    def finish(self, measures: dict[str, float]) -> Self:
        return replace(self, measures=measures, finished=True)

    def summary(self) -> dict[str, Any]:
        """The fit as JSON: its measures, and its filters and pools if it has them."""
        return {"model": self.model, "measures": dict(self.measures)}


def follow(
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


def beside_random(learned: dict[str, float], control: dict[str, float]) -> dict[str, float]:
    """Each learned measure, followed by its control with the suffix `_random`."""
    return {name + suffix: each[name] for name in learned for suffix, each in (("", learned), ("_random", control))}
