"""What every gray-level model reads, gives back and can show."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from compfeat_core.images.corpus import Corpus
from compfeat_core.images.settings import ImageSettings
from compfeat_core.job import Job
from compfeat_core.options import Options
from compfeat_core.sheets import Animation, Pane, Sheet
from compfeat_core.threads import serial_blas

PARTIAL_SECONDS = 0.3
TONE_IMAGES, TONES = 16, 4096
CONTROL_LIMITS = {"gray_patches": 20_000, "gray_steps": 20}
"""Noise has nothing to learn, so a short fit measures as a long one does."""

Settings = TypeVar("Settings", bound=Options)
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


@dataclass(frozen=True)
class Overview:
    """A sheet of a whole fit, whose panes are made only when it is asked for."""

    title: str
    caption: str
    panes: Callable[..., Iterable[Pane]]
    columns: int = 0
    flows: bool = False
    """Whether it has tiles without a fixed number of columns."""
    animation: Callable[[], Animation | None] = lambda: None
    follows: bool = False
    """Whether `panes` takes the selected unit."""

    def sheet(self, unit: int = 0) -> Sheet:
        panes = self.panes(unit) if self.follows else self.panes()
        return Sheet(self.title, self.caption, tuple(panes), self.columns, animation=self.animation())


@dataclass(frozen=True)
class Trial:
    """One thing to try by hand: the figure MODEL-try, made again as its settings are dragged."""

    title: str
    """Short, and imperative: "Lengthen a bar"."""
    settings: type[Options]
    """A `Focus`. Each of its settings gets a control, and a flag of `compfeat export`."""
    uses: tuple[str, ...] = ()
    """Which of "unit" and "image" it reads too."""


class GrayModel(ABC, Generic[Settings, Fit]):
    """A model and its pictures. Every method that takes a fit also takes a partial one."""

    name: ClassVar[str]
    title: ClassVar[str]
    blurb: ClassVar[str]
    """One sentence on what the model shows."""
    leaves: ClassVar[str] = ""
    """One sentence on what it fails to explain, and what the next model adds."""
    apart: ClassVar[str] = "It learns from other windows of the images."
    """Why it cannot be set side by side with the others."""
    method: ClassVar[str]
    """As `Stage.method`."""
    sample: ClassVar[str] = ""
    """If it needs a film: a sample that suits it."""
    settings: type[Settings]
    """Exactly the settings that it reads."""
    result: type[Fit]
    measure_labels: ClassVar[dict[str, str]]
    effect: ClassVar[Effect]
    trial: ClassVar[Trial | None] = None
    pairs: ClassVar[bool] = True
    """Whether it has a `pair_sheet`."""

    @serial_blas()
    def fit(self, images: GrayImages, settings: Settings, job: Job) -> Fit:
        """What `learn` gives, the same on any number of threads."""
        return self.learn(images, settings, job)

    @abstractmethod
    def learn(self, images: GrayImages, settings: Settings, job: Job) -> Fit:
        """Learn from the images, handing over partial fits a few times a second."""

    def on_noise(self, noise: WhiteNoise, settings: Settings, job: Job) -> dict[str, float]:
        """The measures of a fit to `noise`."""
        fewer = {
            name: min(value, CONTROL_LIMITS[name])
            for name, value in settings.as_dict().items()
            if name in CONTROL_LIMITS
        }
        return self.learn(noise, settings.changed(**fewer), job).measures

    @abstractmethod
    def units(self, fit: Fit) -> list[str]:
        """A name for each unit that can be selected: a band, a filter, a group or a higher unit."""

    @abstractmethod
    def overviews(self, fit: Fit) -> dict[str, Overview]:
        """The overview figures by slug. The first holds Tiles whose items are units."""

    @abstractmethod
    def unit_sheet(self, fit: Fit, unit: int, images: GrayImages, image: int, job: Job) -> Sheet:
        """One unit, its response on `image`, and its strongest patches in the corpus."""

    def pair_sheet(self, fit: Fit, first: int, second: int, images: GrayImages, job: Job) -> Sheet:
        """How two units' responses depend on each other: marginals, bow-tie and correlations."""
        raise NotImplementedError

    def trial_sheet(self, fit: Fit, tried: Any, unit: int, images: GrayImages, image: int, job: Job) -> Sheet:
        """What comes of `tried`, the settings of its `trial`. It follows a drag, so it takes milliseconds."""
        raise NotImplementedError

    def describe_measure(self, name: str) -> str:
        """A key of `GrayFit.measures`, in plain words."""
        return self.measure_labels.get(name) or ("The same, for white noise" if name.endswith("_noise") else name)
