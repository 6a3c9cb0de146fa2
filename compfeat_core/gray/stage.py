"""Any gray-level model as a stage."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from compfeat_core.figures.sheets import Sheet
from compfeat_core.gray import controls
from compfeat_core.gray.model import Fit, GrayImages, GrayModel, Overview, Trial
from compfeat_core.images.figures import chosen_image
from compfeat_core.images.stage import IMAGES
from compfeat_core.pipeline import Data, Run, S, Stage
from compfeat_core.pipeline.options import setting
from compfeat_core.presentation import Command, Family, FigureSpec, Focus, Request, Step
from compfeat_core.runtime.job import Job
from compfeat_core.stages import Aim

GRAY = Family(
    Step("gray", "Gray models", "What still depends on what, among the independent parts of gray images.", Aim.MODEL),
    Command("gray", "fit a gray-level model"),
    opening=("whitening", "wavelets", "gsm", "ica", "sparse", "variance"),
)


@dataclass(frozen=True, kw_only=True)
class UnitFocus(Focus):
    unit: int = setting(1, "Unit", "The number of a gray-level model's unit.", low=1, high=1_000_000, pointer=True)
    second_unit: int = setting(
        2, "Second unit", "The unit that it is paired with.", low=1, high=1_000_000, pointer=True
    )


def gray_images(run: Run) -> GrayImages:
    return GrayImages(run.corpus, run.image_settings)


class GrayStage(Stage[S, Fit]):
    guidance = "Press Run to fit this model to the gray pixels of the images."
    family, needs = GRAY, (IMAGES,)

    def __init__(self, model: GrayModel[S, Fit], version: int = 2) -> None:
        self.model, self.name, self.title, self.help = model, f"gray-{model.name}", model.title, model.blurb
        self.settings, self.result, self.version = model.settings, model.result, version
        self.leaves, self.sample, self.method = model.leaves, model.sample, model.method
        if model.sample:
            self.guidance = "This model needs a film. Press Run if these images are the frames of one."
        self.figure_settings = (UnitFocus, model.trial.settings) if model.trial else (UnitFocus,)

    def make(self, run: Run, settings: S, job: Job) -> Fit:
        images = gray_images(run)
        return controls.with_control(self.model, self.model.fit(images, settings, job), images, settings, job)

    def attributes(self) -> dict[str, Callable[[Run], Any]]:
        return super().attributes() | {"gray_images": gray_images}

    def summary(self, run: Run) -> Data:
        model, fit = self.model, self.of(run)
        return fit.summary() | {"finding": controls.has_finding(model, fit), "verdict": controls.verdict(model, fit)}

    def lines(self, run: Run) -> Iterator[str]:
        yield f"\n{self.title}"
        for measure, value in self.of(run).measures.items():
            yield f"{value:>10.4g}  {self.model.describe_measure(measure)}"
        yield controls.verdict(self.model, self.of(run))

    def figures(self, run: Run) -> Iterator[FigureSpec]:
        model, fit, images = self.model, self.of(run), gray_images(run)

        def chosen(request: Request, setting: str) -> int:
            return request.index(setting, len(model.units(fit)), "unit")

        def whole(overview: Overview, request: Request) -> Sheet:
            return overview.sheet(chosen(request, "unit") if overview.follows else 0)

        def unit(request: Request) -> Sheet:
            return model.unit_sheet(fit, chosen(request, "unit"), images, chosen_image(request), request.job)

        def pair(request: Request) -> Sheet:
            return model.pair_sheet(fit, chosen(request, "unit"), chosen(request, "second_unit"), images, request.job)

        def tried(trial: Trial, request: Request) -> Sheet:
            unit = chosen(request, "unit") if "unit" in trial.uses else 0
            image = chosen_image(request) if "image" in trial.uses else 0
            return model.trial_sheet(fit, request.settings.only(trial.settings), unit, images, image, request.job)

        def judged(make: Callable[[Request], Sheet]) -> Callable[[Request], Sheet]:
            return lambda request: controls.judged_sheet(model, fit, make(request))

        for slug, overview in controls.judged_overviews(model, fit).items():
            uses = ("columns",) * overview.flows + ("unit",) * overview.follows
            yield FigureSpec(f"{model.name}-{slug}", f"{model.title}: {overview.title}", partial(whole, overview), uses)
        yield FigureSpec(f"{model.name}-unit", f"{model.title}: one unit", judged(unit), ("unit", "image"))
        if model.pairs:
            yield FigureSpec(f"{model.name}-pair", f"{model.title}: two units", judged(pair), ("unit", "second_unit"))
        if trial := model.trial:
            uses = (*trial.uses, *trial.settings.declared())
            yield FigureSpec(f"{model.name}-try", f"{model.title}: {trial.title}", judged(partial(tried, trial)), uses)
