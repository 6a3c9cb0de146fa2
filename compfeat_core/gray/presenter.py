"""What every gray-level model shows: overviews, one unit, a pair of units, and a thing to try."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Generic

from compfeat_core.figures.sheets import Animation, Pane, Sheet
from compfeat_core.gray import controls
from compfeat_core.gray.model import Fit, GrayImages
from compfeat_core.gray.stage import GrayStage, gray_images
from compfeat_core.images.figures import chosen_image
from compfeat_core.pipeline import Data, Run
from compfeat_core.pipeline.options import Options, setting
from compfeat_core.presentation import FigureSpec, Focus, Presenter, Request, Step
from compfeat_core.runtime.job import Job
from compfeat_core.stages import Aim

GRAY = Step(
    "gray",
    "Gray models",
    "What still depends on what, among the independent parts of gray images.",
    Aim.LECTURE,
    opening=("whitening", "wavelets", "gsm", "ica", "sparse", "variance"),
)


@dataclass(frozen=True, kw_only=True)
class UnitFocus(Focus):
    unit: int = setting(1, "Unit", "The number of a gray-level model's unit.", low=1, high=1_000_000, pointer=True)
    second_unit: int = setting(
        2, "Second unit", "The unit that it is paired with.", low=1, high=1_000_000, pointer=True
    )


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


class GrayPresenter(Presenter, ABC, Generic[Fit]):
    """A model's pictures. Every method that takes a fit also takes a partial one."""

    stage: GrayStage
    step, command_help = GRAY, "fit a gray-level model"
    guidance = "Press Run to fit this model to the gray pixels of the images."
    apart: ClassVar[str] = "It learns from other windows of the images."
    """Why it cannot be set side by side with the others."""
    trial: ClassVar[Trial | None] = None
    pairs: ClassVar[bool] = True
    """Whether it has a `pair_sheet`."""

    def __init__(self) -> None:
        self.figure_settings = (UnitFocus, self.trial.settings) if self.trial else (UnitFocus,)
        if self.stage.sample:
            self.guidance = "This model needs a film. Press Run if these images are the frames of one."

    def fit(self, run: Run) -> Fit:
        """The run's fit of this model."""
        return run.gray(self.member)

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
        return self.stage.measure_labels.get(name) or ("The same, for white noise" if name.endswith("_noise") else name)

    def verdict(self, fit: Fit) -> str:
        """A sentence on what the control says; empty until the fit is finished."""
        return controls.verdict(self.stage.effect, fit)

    def judged_overviews(self, fit: Fit) -> dict[str, Overview]:
        """The overviews. The first gives the verdict; with no finding, that stands in place of every caption."""
        overviews, said = self.overviews(fit), self.verdict(fit)
        if said and not controls.has_finding(self.stage.effect, fit):
            return {slug: replace(each, caption=said) for slug, each in overviews.items()}
        slug, first = next(iter(overviews.items()))
        return overviews | {slug: replace(first, caption=f"{first.caption} {said}".strip())}

    def summary(self, run: Run) -> Data:
        fit = self.fit(run)
        return fit.summary() | {"finding": controls.has_finding(self.stage.effect, fit), "verdict": self.verdict(fit)}

    def lines(self, run: Run) -> Iterator[str]:
        yield f"\n{self.title}"
        for measure, value in self.fit(run).measures.items():
            yield f"{value:>10.4g}  {self.describe_measure(measure)}"
        yield self.verdict(self.fit(run))

    def figures(self, run: Run) -> Iterator[FigureSpec]:
        fit, images = self.fit(run), gray_images(run)

        def chosen(request: Request, setting: str) -> int:
            return request.index(setting, len(self.units(fit)), "unit")

        def whole(overview: Overview, request: Request) -> Sheet:
            return overview.sheet(chosen(request, "unit") if overview.follows else 0)

        def unit(request: Request) -> Sheet:
            return self.unit_sheet(fit, chosen(request, "unit"), images, chosen_image(request), request.job)

        def pair(request: Request) -> Sheet:
            return self.pair_sheet(fit, chosen(request, "unit"), chosen(request, "second_unit"), images, request.job)

        def tried(trial: Trial, request: Request) -> Sheet:
            unit = chosen(request, "unit") if "unit" in trial.uses else 0
            image = chosen_image(request) if "image" in trial.uses else 0
            return self.trial_sheet(fit, request.settings.only(trial.settings), unit, images, image, request.job)

        def judged(make: Callable[[Request], Sheet]) -> Callable[[Request], Sheet]:
            if controls.has_finding(self.stage.effect, fit) or not fit.finished:
                return make
            return lambda request: replace(make(request), caption=self.verdict(fit))

        for slug, overview in self.judged_overviews(fit).items():
            uses = ("columns",) * overview.flows + ("unit",) * overview.follows
            yield FigureSpec(f"{self.member}-{slug}", f"{self.title}: {overview.title}", partial(whole, overview), uses)
        yield FigureSpec(f"{self.member}-unit", f"{self.title}: one unit", judged(unit), ("unit", "image"))
        if self.pairs:
            yield FigureSpec(f"{self.member}-pair", f"{self.title}: two units", judged(pair), ("unit", "second_unit"))
        if trial := self.trial:
            uses = (*trial.uses, *trial.settings.declared())
            yield FigureSpec(f"{self.member}-try", f"{self.title}: {trial.title}", judged(partial(tried, trial)), uses)
