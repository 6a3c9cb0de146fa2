"""The search for compositions as a stage, and their test on held-out images."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from compfeat_core.compositions.comparing import compare_runs
from compfeat_core.compositions.consistency import check_hierarchy
from compfeat_core.compositions.engine.precompiling import begin_warm_up, warm_up
from compfeat_core.compositions.figures.comparison_sheets import comparison_sheet
from compfeat_core.compositions.figures.kinds import RANGE, hierarchy_kinds
from compfeat_core.compositions.figures.report import level_sections, levels_note
from compfeat_core.compositions.figures.settings import Labelling, Selection
from compfeat_core.compositions.figures.summary import hierarchy_summary, table_lines
from compfeat_core.compositions.figures.working import working
from compfeat_core.compositions.findings import Findings, LayeredStage
from compfeat_core.compositions.hierarchy import Hierarchy
from compfeat_core.compositions.layer import Layer, PatchLayer
from compfeat_core.compositions.recounting import rescore
from compfeat_core.compositions.search import resparsen, search
from compfeat_core.compositions.settings import SearchSettings, SparsenSettings, Strategy
from compfeat_core.compositions.validation import FEW_UNITS, Validation, validate
from compfeat_core.concordance.occurrences import Sorting
from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.stages import IMAGES, SPLIT
from compfeat_core.images.surrogates import surrogate_corpus
from compfeat_core.images.views import View
from compfeat_core.job import Job
from compfeat_core.options import Options
from compfeat_core.patches.stages import MIXTURE
from compfeat_core.pipeline import (
    RUN,
    Aim,
    Data,
    Kind,
    Note,
    Request,
    Run,
    S,
    Section,
    Settings,
    Stage,
    Step,
    require,
    require_array,
)
from compfeat_core.sheets import Sheet

DEFAULT_ORDER = {"levels": 8, "doubling": 32, "local": 32}


class HierarchyStage(LayeredStage[S]):
    """What the stages that make a hierarchy share."""

    result, figure_settings = Hierarchy, (Labelling, Selection, Sorting)

    def fingerprint(self, result: Hierarchy) -> list[bytes]:
        """Memory may have run out at another level."""
        return [repr([len(level) for level in result.levels]).encode()]

    def check(self, run: Run) -> None:
        check_hierarchy(self.of(run))

    def is_partly_stale(self, result: Hierarchy) -> bool:
        return result.current < len(result.levels)

    def summary(self, run: Run) -> Data:
        return hierarchy_summary(self.of(run), self.validation(run))

    def lines(self, run: Run) -> Iterator[str]:
        return table_lines(self.summary(run))

    def figures(self, run: Run) -> Iterator[Kind]:
        return hierarchy_kinds(Findings(run, self.name))

    def worked(self, run: Run, focus: Any) -> Iterator[str]:
        findings = Findings(run, self.name)
        if focus.select or findings.best:
            yield from working(findings, findings.selected(focus.select[-1:])[0])

    def tidied(self, run: Run, focus: Any) -> Data:
        named = [name for name in focus.select if Findings(run, self.name).find(name)]
        return {"select": named, "state": min(focus.state, len(self.of(run).alphabet.labels))}


class Levels(HierarchyStage[SearchSettings]):
    name, title, help = (
        "levels",
        "Compositions",
        "Parts that occur together more often than chance, grown level by level.",
    )
    guidance = "Press Run to grow compositions. Each level appears here as it is finished."
    settings, needs, applied, resumes, state_noun = SearchSettings, (MIXTURE,), True, True, "Patch"
    command, step = RUN, Step("compositions", title, help, Aim.COMPOSE)
    presets: ClassVar = {"recognition": {"levels": 3}}

    def make(self, run: Run, settings: SearchSettings, job: Job) -> Hierarchy:
        layer = PatchLayer(SPLIT.training(run), MIXTURE.of(run))
        control = partial(_shuffled_layer, run, layer.corpus, job) if _needs_control(run) else None
        if run.learned:
            return rescore(self.of(run.learned), layer, job, control() if control else None)
        hierarchy = search(layer, settings, job, self.of(run) if run.can_go_on(self.name) else None, control)
        if hierarchy.stopped:
            job.on_warning(hierarchy.stopped)
        return hierarchy

    def completed(self, run: Run) -> Hierarchy:
        """One that was made without the control that it needs has every level to count again."""
        return replace(self.of(run), current=1) if self._lacks_control(run) else self.of(run)

    def _lacks_control(self, run: Run) -> bool:
        return run.coherent(self.name) and _needs_control(run) and not self.of(run).controlled

    def implied(self, before: Settings, changes: Data) -> Data:
        search = changes.get("search", before.search)
        return {} if search == before.search else {"levels": DEFAULT_ORDER[search]}

    def warm_up(self, job: Job | None) -> None:
        warm_up(job) if job else begin_warm_up()

    def quick_update(self, run: Run) -> Callable[[Job], Run] | None:
        if run.learned or not run.can_go_on(self.name) or self._lacks_control(run):
            return None
        made = self.made_with(run)
        moved = made.only(SparsenSettings) != run.settings.only(SparsenSettings)
        alike = made.only(Strategy) == run.settings.only(Strategy) and made.search != "doubling"
        return partial(self.resparsened, run) if moved and alike else None

    def resparsened(self, run: Run, job: Job) -> Run:
        """Every level sparsened by the present settings, with no recount. Those whose parts changed await `compute`."""
        searched = run.changed(levels=self.made_with(run).levels)
        layer = PatchLayer(SPLIT.training(run), MIXTURE.of(run))
        hierarchy = resparsen(self.of(run), searched.settings_of(self.name), layer, job)
        whole = not self.is_partly_stale(hierarchy) and hierarchy.orders[-1] == searched.settings.levels
        return replace(searched.with_result(self.name, hierarchy, complete=whole), settings=run.settings)

    def layer(self, run: Run) -> Layer:
        return PatchLayer(IMAGES.of(run), MIXTURE.of(run))

    def shades(self, run: Run, image: int, view: View) -> np.ndarray:
        return IMAGES.of(run).shades(image, view)

    def validation(self, run: Run) -> Validation | None:
        return VALIDATION.of(run) if run.coherent(VALIDATION.name) else None

    def attributes(self) -> dict[str, Callable[[Run], Any]]:
        return {"hierarchy": self.of, "validation": self.validation}

    def check(self, run: Run) -> None:
        super().check(run)
        if run.coherent(self.name):
            require("states", np.array_equal(self.of(run).alphabet.labels, MIXTURE.of(run).representatives))

    def offered(self, run: Run) -> Data:
        own, radius = super().offered(run), run.settings_of(self.name).radius_for(run.settings.patch_size)
        invariances = {name: getattr(run.settings, name) for name in ("symmetry", "slack", "alignments")}
        first = dict.fromkeys(("search", "chance", "levels"))
        return own and first | own | {"radius": radius} | invariances | SPLIT.offered(run)

    def figures(self, run: Run) -> Iterator[Kind]:
        yield from super().figures(run)
        yield Kind("comparison", "Comparison", _comparison, (*RANGE, "hide_plain"), paired=True)

    def described(self, run: Run) -> str:
        levels, made = self.of(run).levels, run.settings
        kept = (
            f"{sum(int(level.kept.sum()) for level in levels[1:]):,} compositions of up to {levels[-1].order} patches"
        )
        if run.learned:
            return f"We scored on these images the {kept} that were learned from {run.learned.name} [@harrison2005]."
        chance = "chance and than in shuffled images" if self.of(run).controlled else "chance"
        return (
            f"Adjacent parts were joined wherever they occurred together more often than {chance}, and pruned of near "
            f"duplicates [@harrison2005], which kept {kept} (search: {made.search}; chance: {made.chance}; "
            f"sparsening: {made.sparsen})."
        )

    def notes(self, run: Run) -> Iterator[Note]:
        yield levels_note(self.of(run))

    def sections(self, run: Run, job: Job) -> Iterator[Section]:
        return level_sections(run)


def _needs_control(run: Run) -> bool:
    """Whether the first layer departs from the thesis's in a way that makes its cells depend on each other."""
    images, mixture = IMAGES.made_with(run), MIXTURE.of(run)
    pooled = images.cuts > 1 or images.scales > 1 or "polarity" in mixture.symmetry
    return pooled or mixture.slack > 0 or images.threshold == "local"


def _shuffled_layer(run: Run, corpus: Corpus, job: Job) -> PatchLayer:
    return PatchLayer(surrogate_corpus(corpus, IMAGES.made_with(run), job), MIXTURE.of(run))


def _comparison(request: Request) -> Sheet:
    run, other, chosen = request.run, request.other, request.settings.only(Labelling)
    assert other is not None
    comparison, names = compare_runs(run, other, request.job), (run.name, other.name)
    return comparison_sheet(comparison, names, chosen, request.settings.columns)


LEVELS = Levels()


class HeldOutScores(Stage[Options, Validation]):
    """It is shown with the levels that it tests."""

    name, title, help = "validation", "Held-out scores", "Each composition's score on images that were held out."
    method = "Each composition was scored again on the held-out images, and set against those images shuffled."
    version = 2
    settings, result, needs, command, step = Options, Validation, (LEVELS,), RUN, None

    def make(self, run: Run, settings: Options, job: Job) -> Validation:
        if not SPLIT.of(run).held_out.any():
            raise CompfeatError("No images are held out: set a held-out share, such as 0.2.")
        held_out = SPLIT.of(run).without_copies(IMAGES.of(run))
        layer, control = PatchLayer(held_out, MIXTURE.of(run)), _shuffled_layer(run, held_out, job)
        tests = validate(LEVELS.of(run), layer, job, control)
        if tests.units < FEW_UNITS:
            remedy = "hold out more, or add images" if 2 * len(held_out) < len(IMAGES.of(run)) else "add images"
            job.on_warning(f"The held-out images are too few for most compositions to be shown to hold up: {remedy}.")
        return tests

    def is_automatic(self, settings: Settings) -> bool:
        return bool(settings.holdout)

    def attributes(self) -> dict[str, Callable[[Run], Any]]:
        return {}

    def check(self, run: Run) -> None:
        if tests := LEVELS.validation(run):
            for level, scores, holds_up in zip(LEVELS.of(run).levels, tests.scores, tests.holds_up, strict=True):
                require_array("held-out scores", scores, (len(level),), "f")
                require_array("held-out scores", holds_up, (len(level),), "b")

    def summary(self, run: Run) -> Data:
        return {}


VALIDATION = HeldOutScores()
