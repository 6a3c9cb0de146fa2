"""What every gray-level model shows: overviews, one unit, a pair of units, and a thing to try."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Generic

from compfeat_core.figures.sheets import Animation, Pane, Sheet
from compfeat_core.gray.inputs.images import GrayImages
from compfeat_core.gray.result import Fit
from compfeat_core.gray.stage import CONTROLS, GrayStage, gray_images
from compfeat_core.images.figures import chosen_image
from compfeat_core.pipeline import Data, Options, Run, setting
from compfeat_core.presentation import Aim, FigureSettings, FigureSpec, Focus, Presenter, Request, Step
from compfeat_core.runtime.job import Job, serial_blas

NOTHING = "Nothing here is shown to be due to the images"
GRAY = Step(
    "gray",
    "Gray models",
    "What still depends on what, among the independent parts of gray images.",
    Aim.LECTURE,
    opening=("whitening", "wavelets", "gsm", "mixture", "ica", "sparse", "variance"),
)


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
        """The sheet, for the selected unit if it follows one."""
        panes = self.panes(unit) if self.follows else self.panes()
        return Sheet(self.title, self.caption, tuple(panes), self.columns, animation=self.animation())


@dataclass(frozen=True)
class TrialFigure:
    """One thing to try by hand: the figure MODEL-try, made again as its settings are dragged."""

    title: str
    """Short, and imperative: "Lengthen a bar"."""
    settings: type[Options]
    """A `Focus`. Each of its settings gets a control, and a flag of `compfeat export`."""
    uses: tuple[str, ...] = ()
    """Which of "unit" and "image" it reads too."""


@dataclass(frozen=True)
class GrayRequest:
    """What a sheet is asked for. The units and the image count from 0."""

    images: GrayImages
    job: Job
    unit: int = 0
    second_unit: int = 0
    image: int = 0
    settings: FigureSettings = field(default_factory=FigureSettings)


class GrayPresenter(Presenter, ABC, Generic[Fit]):
    """A model's pictures. Every method that takes a fit also takes a partial one."""

    stage: GrayStage
    step, command_help = GRAY, "fit a gray-level model"
    guidance = "Press Run to fit this model to the gray pixels of the images."
    apart: ClassVar[str] = ""
    """Why it has no row in the table of models, if it has none."""
    unit_noun: ClassVar[str] = "Unit"
    trial: ClassVar[TrialFigure | None] = None
    pairs: ClassVar[bool] = True
    """Whether it has a `pair_sheet`."""

    def __init__(self) -> None:
        self.figure_settings = (UnitFocus, self.trial.settings) if self.trial else (UnitFocus,)
        if self.stage.sample:
            self.guidance = "This model needs a film. Press Run if these images are the frames of one."

    def units(self, fit: Any) -> list[str]:
        """A name for each unit that can be selected. By default, there is one for each basis function."""
        return [f"{self.unit_noun} {unit + 1}" for unit in range(len(fit.basis))]

    @abstractmethod
    def overviews(self, fit: Fit) -> dict[str, Overview]:
        """The overview figures by slug. The first holds Tiles whose items are units."""

    @abstractmethod
    def unit_sheet(self, fit: Fit, request: GrayRequest) -> Sheet:
        """One unit, its response on an image, and its strongest patches in the corpus."""

    def pair_sheet(self, fit: Fit, request: GrayRequest) -> Sheet:
        """How two units' responses depend on each other: marginals, bow-tie and correlations."""
        raise NotImplementedError

    def trial_sheet(self, fit: Fit, request: GrayRequest) -> Sheet:
        """What comes of the settings of its `trial`. It follows a drag, so it takes milliseconds."""
        raise NotImplementedError

    def describe_measure(self, name: str) -> str:
        """A key of `GrayFit.measures`, in plain words."""
        labels, (stem, _, suffix) = self.stage.measure_labels, name.rpartition("_")
        control = CONTROLS.get(f"_{suffix}")
        return labels.get(name) or (f"{labels[stem]}, for {control}" if control and stem in labels else name)

    def verdict(self, fit: Fit) -> str:
        """A sentence on what was found, with its control; empty until the fit is finished."""
        effect = self.stage.effect
        if f"{effect.measure}_noise" not in fit.measures:
            return f"{NOTHING}: it was fitted without its control, so fit it again." * fit.finished
        own, noise = fit.measures[effect.measure], fit.measures[f"{effect.measure}_noise"]
        figures = f"{self.describe_measure(effect.measure)}: {own:z.3f}, against {noise:z.3f} in white noise"
        return f"{f'In these images, {effect.claim}' if effect.is_found(fit) else NOTHING}. {figures}."

    def captioned_overviews(self, fit: Fit) -> dict[str, Overview]:
        """The overviews. With no finding, the verdict stands in place of every caption."""
        return {
            slug: replace(each, caption=self._caption(fit, each.caption)) for slug, each in self.overviews(fit).items()
        }

    def _caption(self, fit: Fit, caption: str) -> str:
        return self.verdict(fit) if fit.finished and not self.stage.effect.is_found(fit) else caption

    def finding(self, run: Run) -> str:
        return self.verdict(run.value(self.name))

    def summary(self, run: Run) -> Data:
        fit = run.value(self.name)
        return fit.summary() | {"finding": self.stage.effect.is_found(fit), "verdict": self.verdict(fit)}

    def lines(self, run: Run) -> Iterator[str]:
        fit = run.value(self.name)
        yield f"\n{self.title}"
        yield from (f"{value:>10.4g}  {self.describe_measure(name)}" for name, value in fit.measures.items())

    def figures(self, run: Run) -> Iterator[FigureSpec]:
        fit = run.value(self.name)

        def spec(slug: str, title: str, draw: Callable[[Fit, GrayRequest], Sheet], *uses: str) -> FigureSpec:
            @serial_blas()
            def make(request: Request) -> Sheet:
                unit, second = (
                    request.index(name, len(self.units(fit)), "unit") if name in uses else 0
                    for name in UnitFocus.declared()
                )
                image = chosen_image(request) if "image" in uses else 0
                sheet = draw(fit, GrayRequest(gray_images(run), request.job, unit, second, image, request.settings))
                return replace(sheet, caption=self._caption(fit, sheet.caption))

            return FigureSpec(f"{self.member}-{slug}", f"{self.title}: {title}", make, uses)

        def whole(overview: Overview, first: bool, fit: Fit, request: GrayRequest) -> Sheet:
            caption = f"{self.verdict(fit) * first} {overview.caption}".strip()
            return replace(overview, caption=caption).sheet(request.unit)

        for place, (slug, each) in enumerate(self.overviews(fit).items()):
            yield spec(
                slug, each.title, partial(whole, each, not place), *["columns"] * each.flows, *["unit"] * each.follows
            )
        yield spec("unit", "one unit", self.unit_sheet, "unit", "image")
        if self.pairs:
            yield spec("pair", "two units", self.pair_sheet, "unit", "second_unit")
        if trial := self.trial:
            yield spec("try", trial.title, self.trial_sheet, *trial.uses, *trial.settings.declared())
