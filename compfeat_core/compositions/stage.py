"""The search for compositions as a stage, and their test on held-out images."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np

from compfeat_core.compositions.counts import rescore
from compfeat_core.compositions.engine.warm_up import begin_warm_up, warm_up
from compfeat_core.compositions.hierarchy import Hierarchy, Level
from compfeat_core.compositions.layer import Layer, PatchLayer
from compfeat_core.compositions.search import resparsen, search
from compfeat_core.compositions.settings import SearchSettings, SparsenSettings, Strategy
from compfeat_core.compositions.validation import FEW_UNITS, Validation, validate
from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import BinaryView, Corpus
from compfeat_core.images.surrogates import surrogate_corpus
from compfeat_core.patches.stage import MIXTURE
from compfeat_core.pipeline import Data, Options, Run, S, Settings, Stage, require, require_array
from compfeat_core.runtime.job import Job

DEFAULT_ORDER = {"levels": 8, "doubling": 32, "local": 32}


class HierarchyStage(Stage[S, Hierarchy]):
    """A stage that composes some first layer."""

    state_noun: str
    figure_prefix = ""

    @abstractmethod
    def layer(self, run: Run) -> Layer:
        """Over every image, the held-out ones too."""

    @abstractmethod
    def shades(self, run: Run, image: int, view: BinaryView) -> np.ndarray:
        """(height, width) what the first layer saw."""

    def validation(self, run: Run) -> Validation | None:
        """None unless these very compositions were scored on held-out images."""
        return None

    def fingerprint(self, result: Hierarchy) -> list[bytes]:
        """Memory may have run out at another level."""
        return [repr([len(level) for level in result.levels]).encode()]

    def check(self, run: Run) -> None:
        check_hierarchy(run.value(self.name))

    def is_partly_stale(self, result: Hierarchy) -> bool:
        return result.current < len(result.levels)


class LevelsStage(HierarchyStage[SearchSettings]):
    name, title = "levels", "Compositions"
    default = True
    needs = (MIXTURE,)
    applies = True
    resumes = True
    state_noun = "Patch"
    presets: ClassVar = {"recognition": {"levels": 3}}

    def make(self, run: Run, settings: SearchSettings, job: Job) -> Hierarchy:
        layer = PatchLayer(run.training, run.mixture)
        control = partial(_shuffled_layer, run, layer.corpus, job) if _needs_control(run) else None
        if run.learned and self.is_applied(run):
            return rescore(run.learned.hierarchy, layer, job, control() if control else None)
        hierarchy = search(layer, settings, job, run.hierarchy if run.can_resume(self.name) else None, control)
        if hierarchy.stopped:
            job.on_warning(hierarchy.stopped)
        return hierarchy

    def fill_in_loaded(self, run: Run) -> Hierarchy:
        """One that was made without the control that it needs has every level to count again."""
        return replace(run.hierarchy, current=1) if self._lacks_control(run) else run.hierarchy

    def _lacks_control(self, run: Run) -> bool:
        return run.coherent(self.name) and _needs_control(run) and not run.hierarchy.controlled

    def implied_settings(self, before: Settings, changes: Data) -> Data:
        search = changes.get("search", before.search)
        return {} if search == before.search else {"levels": DEFAULT_ORDER[search]}

    def warm_up(self, job: Job | None) -> None:
        warm_up(job) if job else begin_warm_up()

    def quick_update(self, run: Run) -> Callable[[Job], Run] | None:
        if self.is_applied(run) or not run.can_resume(self.name) or self._lacks_control(run):
            return None
        made = self.made_with(run)
        moved = made.only(SparsenSettings) != run.settings.only(SparsenSettings)
        alike = made.only(Strategy) == run.settings.only(Strategy) and made.search != "doubling"
        return partial(self.resparsened, run) if moved and alike else None

    def resparsened(self, run: Run, job: Job) -> Run:
        """Every level sparsened by the present settings, with no recount. Those whose parts changed await `compute`."""
        searched = run.changed(levels=self.made_with(run).levels)
        layer = PatchLayer(run.training, run.mixture)
        hierarchy = resparsen(run.hierarchy, searched.settings_of(self.name), layer, job)
        whole = not self.is_partly_stale(hierarchy) and hierarchy.orders[-1] == searched.settings.levels
        return replace(searched.with_result(self.name, hierarchy, complete=whole), settings=run.settings)

    def layer(self, run: Run) -> Layer:
        return PatchLayer(run.corpus, run.mixture)

    def shades(self, run: Run, image: int, view: BinaryView) -> np.ndarray:
        return run.corpus.shades(image, view)

    def validation(self, run: Run) -> Validation | None:
        return run.validation

    def check(self, run: Run) -> None:
        super().check(run)
        if run.coherent(self.name):
            require("states", np.array_equal(run.hierarchy.alphabet.labels, run.mixture.representatives))


def _needs_control(run: Run) -> bool:
    """Whether the first layer departs from the thesis's in a way that makes its cells depend on each other."""
    images, mixture = run.image_settings, run.mixture
    pooled = images.cuts > 1 or images.scales > 1 or "polarity" in mixture.symmetry
    return pooled or mixture.slack > 0 or images.threshold == "local"


def _shuffled_layer(run: Run, corpus: Corpus, job: Job) -> PatchLayer:
    return PatchLayer(surrogate_corpus(corpus, run.image_settings, job), run.mixture)


LEVELS = LevelsStage()


class ValidationStage(Stage[Options, Validation]):
    """It is shown with the levels that it tests."""

    name, title = "validation", "Held-out scores"
    version = 3
    needs = (LEVELS,)

    def make(self, run: Run, settings: Options, job: Job) -> Validation:
        if not run.split.held_out.any():
            raise CompfeatError("No images are held out: set a held-out share, such as 0.2.")
        held_out = run.split.without_copies(run.corpus)
        layer, control = PatchLayer(held_out, run.mixture), _shuffled_layer(run, held_out, job)
        tests = validate(run.hierarchy, layer, job, control)
        if tests.units < FEW_UNITS:
            remedy = "hold out more, or add images" if 2 * len(held_out) < len(run.corpus) else "add images"
            job.on_warning(f"The held-out images are too few for most compositions to be shown to hold up: {remedy}.")
        return tests

    def is_default(self, settings: Settings) -> bool:
        return bool(settings.holdout)

    def check(self, run: Run) -> None:
        if tests := run.validation:
            for level, scores, holds_up in zip(run.hierarchy.levels, tests.scores, tests.holds_up, strict=True):
                require_array("held-out scores", scores, (len(level),), "f")
                require_array("held-out scores", holds_up, (len(level),), "b")


VALIDATION = ValidationStage()


def check_hierarchy(hierarchy: Hierarchy) -> None:
    """Refuse a loaded hierarchy whose arrays do not fit together."""
    pictures, side, orders = hierarchy.alphabet.pictures, hierarchy.alphabet.stride, hierarchy.orders
    require("levels", orders[:1] == [1] and orders == sorted(set(orders)) and 0 < hierarchy.current <= len(orders))
    states = len(hierarchy.levels[0])
    require_array("states", hierarchy.alphabet.labels, (states,), "iu")
    require_array("states", pictures, (states, side, side), "f")
    lower: dict[int, int] = {}
    for level in hierarchy.levels:
        _check_level(level, states, lower)
        lower[level.order] = len(level)


def _check_level(level: Level, states: int, lower: dict[int, int]) -> None:
    """`lower` gives the size of each lower level, by order."""
    count, order, name = len(level), level.order, f"compositions of level {level.order}"
    require_array(name, level.cells, (count, order, 3), "iu", 0, np.array([order - 1, order - 1, states - 1]))
    for numbers in (level.probability, level.chance, level.score, level.distance):
        require_array(name, numbers, (count,), "f")
    require_array(name, level.positions, (count,), "iuf", 0)
    require_array(name, level.kept, (count,), "b")
    require_array(name, level.rival, (count,), "i", -1, count - 1)
    require_array(name, level.parts, (count, 2 if lower else 0, 4), "iu", 0)
    require_array(name, level.parts[:, :, 2:], (count, -1, 2), "iu", 0, order - 1)
    require_array(name, level.offered, (-1, 2), "iu", 0)
    for orders, ranks in (level.parts[:, :, :2].reshape(-1, 2).T, level.offered.T):
        found = sum(np.count_nonzero((orders == each) & (ranks < size)) for each, size in lower.items())
        require(name, found == len(orders))
    require_array(name, level.heads, (count,), "iu", 0, count - 1)
    if terms := level.terms:
        reach = max(lower, default=1) - 1
        require_array(
            name, terms.contexts, (-1, reach, 3), "i", np.array([-reach, -reach, 0]), np.array([0, reach, states - 1])
        )
        require_array(name, terms.weights, (len(terms.contexts) + 1, states), "f")
        require(name, terms.fitted > 0)
    if explained := level.explained:
        require_array(name, explained.cells, (-1, order, 3), "iu", 0, np.array([order - 1, order - 1, states - 1]))
        require_array(name, explained.numbers, (len(explained.cells), 3), "f")
    if level.firing:
        require_array(name, level.firing.links, (len(level.firing.similarity), 2), "iu", 0, count - 1)
