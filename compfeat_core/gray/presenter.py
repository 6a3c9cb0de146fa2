"""What every gray-level model shows: overviews, one unit, a pair of units, and a thing to try."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Generic, Self, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from compfeat_core.figures.sheets import MAX_DRAWN_PIXELS, Animation, Pane, Picture, Plot, Series, Sheet, Tiles
from compfeat_core.gray import figures
from compfeat_core.gray.inputs.images import GrayImages, draw_sites
from compfeat_core.gray.stage import CONTROLS, Fit, GrayFit, GrayStage, PatchFit, gray_images
from compfeat_core.images.figures import chosen_image
from compfeat_core.pipeline import Data, Options, Run, setting
from compfeat_core.presentation import Aim, FigureSettings, FigureSpec, Focus, Presenter, Request, Step
from compfeat_core.runtime.job import Job, blocks, serial_blas

NOTHING = "Nothing here is shown to be due to the images"
GRAY = Step(
    "gray",
    "Gray models",
    "What still depends on what, among the independent parts of gray images.",
    Aim.LECTURE,
    opening=("whitening", "wavelets", "gsm", "mixture", "ica", "sparse", "variance"),
)
MIDDLE_SIDE = 1500
"""So much of a very large image is shown with a unit's response."""
MAX_PROBED_IMAGES = 250
STRONGEST = 12
SMOOTHED_BATCHES = 41
BLOCK = 256
MAX_INFERRED_POSITIONS = 4000
"""The most windows in a map whose responses must be inferred one by one."""

Patched = TypeVar("Patched", bound=PatchFit)
_probes: WeakKeyDictionary[GrayFit, tuple[object, np.ndarray, np.ndarray]] = WeakKeyDictionary()
"""Kept as long as its fit, so that only the first click on a unit reads the corpus."""


class UnitFocus(Focus):
    unit: int = setting(1, "Unit", "The number of a gray-level model's unit.", low=1, high=1_000_000, pointer=True)
    second_unit: int = setting(
        2, "Second unit", "The unit that it is paired with.", low=1, high=1_000_000, pointer=True
    )


@dataclass(frozen=True)
class Overview:
    """A sheet of a whole fit, whose panes are made only when it is asked for."""

    slug: str
    """Its figure is MODEL-SLUG."""
    title: str
    caption: str
    panes: Callable[..., Iterable[Pane]]
    columns: int = 0
    flows: bool = False
    """Whether it has tiles without a fixed number of columns."""
    animation: Callable[[], Animation | None] = lambda: None
    follows: bool = False
    """Whether `panes` takes the selected unit."""

    @classmethod
    def of_shades(cls, slug: str, title: str, caption: str, shades: Callable[[], Iterable[np.ndarray]]) -> Self:
        """With a tile for each unit, which a click selects."""
        return cls(slug, title, caption, lambda: [figures.unit_tiles("", shades())], flows=True)

    @classmethod
    def of_weights(cls, slug: str, title: str, caption: str, weights: np.ndarray) -> Self:
        """The same for signed `weights`: (units, height, width), or (units, n, height, width) to set n in a strip."""
        return cls.of_shades(slug, title, caption, lambda: figures.unit_shades(weights))

    @classmethod
    def of_history(cls, history: np.ndarray, objective: str, caption: str, step: str = "step") -> Self:
        """Of the objective (steps,) as it was learned."""
        steps = np.arange(len(history))
        series = [Series("", steps, history)]
        if step == "batch" and len(history) > SMOOTHED_BATCHES:  # each batch is other patches, which hides the trend
            mean = np.convolve(history, np.full(SMOOTHED_BATCHES, 1 / SMOOTHED_BATCHES), "valid")
            trend = Series(f"mean of {SMOOTHED_BATCHES}", steps[SMOOTHED_BATCHES // 2 :][: len(mean)], mean)
            series = [Series("each batch", steps, history, "points", None), trend]
        return cls("learning", "Learning", caption, lambda: [Plot("The objective", step, objective, tuple(series))])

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
    def overviews(self, fit: Fit) -> Iterator[Overview]:
        """The figures of a whole fit. The first holds Tiles whose items are units."""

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
        if effect.lacks_premise(fit):
            return f"{NOTHING}. {self.describe_measure(effect.premise)}: none."
        own, noise = fit.measures[effect.measure], fit.measures[f"{effect.measure}_noise"]
        numbers = f"{self.describe_measure(effect.measure)}: {own:z.3f}, against {noise:z.3f} in white noise"
        return f"{f'In these images, {effect.claim}' if effect.is_found(fit) else NOTHING}. {numbers}."

    def captioned_overviews(self, fit: Fit) -> dict[str, Overview]:
        """The overviews by slug. With no finding, the verdict stands in place of every caption."""
        return {each.slug: replace(each, caption=self._caption(fit, each.caption)) for each in self.overviews(fit)}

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

        def whole(overview: Overview, _: Fit, request: GrayRequest) -> Sheet:
            return overview.sheet(request.unit)

        first, *rest = self.overviews(fit)
        for each in replace(first, caption=f"{self.verdict(fit)} {first.caption}".strip()), *rest:
            uses = ["columns"] * each.flows + ["unit"] * each.follows
            yield spec(each.slug, each.title, partial(whole, each), *uses)
        yield spec("unit", "one unit", self.unit_sheet, "unit", "image")
        if self.pairs:
            yield spec("pair", "two units", self.pair_sheet, "unit", "second_unit")
        if trial := self.trial:
            yield spec("try", trial.title, self.trial_sheet, *trial.uses, *trial.settings.declared())


class PatchUnitPresenter(GrayPresenter[Patched]):
    """The unit and pair sheets of any model that can answer a window of an image."""

    probe_size: ClassVar[int] = 30_000
    response_title: ClassVar[str] = "Its response"

    @abstractmethod
    def unit_panes(self, fit: Patched, unit: int) -> tuple[str, tuple[Pane, ...]]:
        """A caption for one unit, and pictures of the unit itself."""

    def strength(self, fit: Patched, unit: int, responses: np.ndarray) -> np.ndarray:
        """(n,) one unit's share of the fit's responses."""
        return responses[:, unit]

    def response_panes(self, fit: Patched, unit: int, gray: np.ndarray, job: Job) -> tuple[Picture, ...]:
        """One unit's response on an image: by default, from windows on a grid as fine as a short wait allows."""
        stride = int(np.ceil((gray.size / MAX_INFERRED_POSITIONS) ** 0.5))
        rows, columns = np.mgrid[: len(gray) : stride, : gray.shape[1] : stride] + stride // 2
        padded = np.pad(gray, (fit.side // 2, fit.side // 2 + stride), "symmetric")
        responses = self._respond_all(fit, fit.observe(padded, rows.ravel(), columns.ravel()), job)
        coarse = self.strength(fit, unit, responses).reshape(rows.shape)
        fine = coarse.repeat(stride, axis=0).repeat(stride, axis=1)[: len(gray), : gray.shape[1]]
        return (figures.response_picture(self.response_title, fine),)

    def unit_sheet(self, fit: Patched, request: GrayRequest) -> Sheet:
        unit, images, image, job = request.unit, request.images, request.image, request.job
        caption, own = self.unit_panes(fit, unit)
        gray, title = job.call(lambda: images.gray(image)), images.name(image)
        if gray.size > MAX_DRAWN_PIXELS:
            gray, title = figures.middle(gray, title, MIDDLE_SIDE)
        panes = (
            *own,
            Picture(title, figures.stretch_contrast(gray)),
            *self.response_panes(fit, unit, gray, job),
            self._strongest(fit, unit, images, job),
        )
        columns = 2 if len(own) == 2 else 3  # the image stays by its response
        return Sheet(self.units(fit)[unit], caption, panes, columns)

    def pair_sheet(self, fit: Patched, request: GrayRequest) -> Sheet:
        pair = [request.unit, request.second_unit]
        responses = self.probe(fit, request.images, request.job)[1][:, pair]
        return figures.pair_sheet([self.units(fit)[unit] for unit in pair], responses)

    def probe(self, fit: Patched, images: GrayImages, job: Job) -> tuple[np.ndarray, np.ndarray]:
        """Sites (n, 3) all over the corpus, and the fit's responses (n, k) there. They are found once."""
        source = images.corpus, images.image_settings
        if fit not in _probes or _probes[fit][0] != source:
            rng = np.random.default_rng(0)
            sites = draw_sites(images.regions(fit.side, MAX_PROBED_IMAGES, rng), fit.side, self.probe_size, rng)
            _probes[fit] = source, sites, self._respond_all(fit, images.observe(sites, fit.observe, job), job)
        return _probes[fit][1:]

    def _respond_all(self, fit: Patched, seen: np.ndarray, job: Job) -> np.ndarray:
        parts = [seen[block] for block in blocks(len(seen), BLOCK)]
        return np.vstack(list(job.track("Finding responses", job.map(fit.respond, parts), len(parts))))

    def _strongest(self, fit: Patched, unit: int, images: GrayImages, job: Job) -> Tiles:
        (sites, responses), side = self.probe(fit, images, job), fit.side
        strengths = self.strength(fit, unit, responses)
        left, chosen = np.abs(strengths), list[int]()
        while len(chosen) < STRONGEST and left.any():
            chosen.append(int(left.argmax()))
            distances = np.abs(sites - sites[chosen[-1]])
            left[(distances[:, 0] == 0) & (distances.max(axis=1) < side)] = 0  # the same spot, shifted

        def cut(site: np.ndarray) -> np.ndarray:
            image, top, start = site.tolist()
            return figures.stretch_contrast(images.gray(image)[top : top + side, start : start + side])

        labels = tuple(f"{strengths[k]:.3g}\n{images.name(int(sites[k, 0]))}" for k in chosen)
        title = f"Its strongest of {len(strengths):,} patches"
        return Tiles(title, tuple(job.map(cut, sites[chosen])), labels)
