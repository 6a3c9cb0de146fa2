"""The sweep: search again under each combination of settings and on each resample, and count what is kept."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from compfeat_core.compositions.hierarchy import Hierarchy
from compfeat_core.compositions.result import StabilityShares
from compfeat_core.compositions.stage import LEVELS
from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.stage import IMAGES, SPLIT
from compfeat_core.pipeline import Data, Result, Run, Stage, require, require_array
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.sweep.settings import SweepSettings, combinations, format_value

SIZES = ("order", "candidates", "suspicious", "kept")


@dataclass(frozen=True, eq=False)
class SweepRun:
    """One run of a sweep."""

    settings: dict[str, str]
    """The varied ones, as they are written."""
    resample: int
    sizes: np.ndarray
    """(levels, 4) the SIZES of each level from order 2."""
    stopped: str


@dataclass(frozen=True, eq=False)
class Stability(StabilityShares):
    """The runs of a sweep, and the share of them that keep each composition."""

    trials: tuple[SweepRun, ...]
    strays: tuple[np.ndarray, ...]
    """For some orders, (k, order, 3) row, column and code of those that a trial keeps and the run's own levels lack."""
    stray_shares: tuple[np.ndarray, ...]
    idle: tuple[str, ...] = ()
    """The varied settings that changed nothing."""


class StabilityStage(Stage[SweepSettings, Stability]):
    name, title = "stability", "Stability"
    needs = (LEVELS,)

    def precheck(self, run: Run) -> None:
        if run.learned:
            raise CompfeatError(f"{run.name} learns nothing of its own: sweep {run.learned.name} instead.")
        combinations(run.settings.vary, run.settings)

    def make(self, run: Run, settings: SweepSettings, job: Job) -> Stability:
        return sweep(run, settings, job)

    def check(self, run: Run) -> None:
        found = run.stability
        require("sweep's runs", len({tuple(trial.settings) for trial in found.trials}) == 1)
        for trial in found.trials:
            require_array("sweep's levels", trial.sizes, (-1, len(SIZES)), "iu", 0)
        for cells, shares in zip(found.strays, found.stray_shares, strict=True):
            require_array("sweep's compositions", cells, (len(shares), -1, 3), "iu", 0)
            require_array("sweep's shares", shares, (-1,), "f", 0, 1)
        if run.coherent(self.name):
            for level, shares in zip(run.hierarchy.levels, found.shares, strict=True):
                require_array("sweep's shares", shares, (len(level),), "f", 0, 1)


STABILITY = StabilityStage()


def sweep(run: Run, settings: SweepSettings, job: Job) -> Stability:
    """Repeat the run's search as the settings say, and count how often each composition is kept."""
    every = combinations(settings.vary, run.settings)
    votes, heads, trials, outcomes = Counter[bytes](), set[bytes](), list[SweepRun](), list[int]()
    for changes, draw, made in _trials(run, every, settings, job):
        hierarchy = made.hierarchy
        kept = [key for level in hierarchy.levels for key in _keys(level.cells[level.kept_members], hierarchy)]
        if made.mixture.format == run.mixture.format:  # a code means another patch in another format
            votes.update(kept)
            heads.update(key for level in hierarchy.levels for key in _keys(level.cells[level.kept], hierarchy))
        sizes = [(level.order, level.candidates, level.families, level.kept.sum()) for level in hierarchy.levels[1:]]
        varied = {name: format_value(value) for name, value in changes.items()}
        trials.append(SweepRun(varied, draw, np.array(sizes, np.int64).reshape(-1, 4), hierarchy.stopped))
        outcomes.append(hash(frozenset(kept)))

    own = run.hierarchy
    shares = [np.array([votes.pop(key, 0) for key in _keys(level.cells, own)]) / len(trials) for level in own.levels]
    strays = sorted((key for key in votes if key in heads), key=len)
    by_order = [list(keys) for _, keys in groupby(strays, len)]
    return Stability(
        tuple(shares),
        tuple(trials),
        tuple(np.frombuffer(b"".join(keys), np.int32).reshape(len(keys), -1, 3) for keys in by_order),
        tuple(np.array([votes[key] for key in keys]) / len(trials) for keys in by_order),
        tuple(name for name in every[0] if _is_idle(name, trials, outcomes)),
    )


def _trials(run: Run, every: list[Data], settings: SweepSettings, job: Job) -> Iterator[tuple[Data, int, Run]]:
    """Each goes on from the one before, or from the run itself, and so counts only the levels whose parts changed."""
    loaded: dict[str, Result] = {repr(run.settings_of(IMAGES.name)): run.results[IMAGES.name]}
    total, latest = len(settings.draws) * len(every), run
    for done, (draw, changes) in enumerate((draw, changes) for draw in settings.draws for changes in every):
        inner = _quiet(job, done, total)
        trial = run.changed(**changes)
        if draw or trial.plan(LEVELS.name):
            key = repr(trial.settings_of(IMAGES.name))
            if key not in loaded:
                loaded[key] = trial.compute(IMAGES.name, job=inner).results[IMAGES.name]
            trial = replace(trial, results=latest.results | {IMAGES.name: loaded[key]})
            if draw:
                training = ~trial.compute(SPLIT.name, job=inner).split.held_out
                drawn = _resampled(trial.corpus, training, np.random.default_rng([trial.settings.seed, draw]))
                trial = trial.changed(holdout=0).with_result(IMAGES.name, drawn)
        latest = trial.compute(LEVELS.name, job=inner)
        yield changes, draw, latest


def _quiet(job: Job, done: int, total: int) -> Job:
    """A job that tells only which trial it is at."""
    task = f"Sweeping: run {done + 1:,} of {total:,}"
    job.report(task, done, total)
    return replace(
        job.with_partials_to(), on_progress=lambda _: job.report(task, done, total), on_warning=lambda _: None
    )


def _resampled(corpus: Corpus, training: np.ndarray, random: np.random.Generator) -> Corpus:
    """A bootstrap sample of the independent units among the `training` (images,) bool."""
    images = np.flatnonzero(training)
    images = images[np.argsort(corpus.units[images], kind="stable")]
    members = np.split(images, np.flatnonzero(np.diff(corpus.units[images])) + 1)
    if len(members) < 2:
        raise CompfeatError(
            "Resampling needs two or more independent images. The pages of one file count as one, as do near copies."
        )
    return corpus.subset(np.concatenate([members[unit] for unit in random.integers(len(members), size=len(members))]))


def _keys(cells: np.ndarray, hierarchy: Hierarchy) -> list[bytes]:
    """Cells (n, order, 3) with codes for their states, which are the same in every trial."""
    coded = np.concatenate([cells[..., :2], hierarchy.alphabet.labels[cells[..., 2:]]], axis=2).astype(np.int32)
    return [each.tobytes() for each in coded]


def _is_idle(name: str, trials: list[SweepRun], outcomes: list[int]) -> bool:
    others = [(trial.resample, *(value for key, value in trial.settings.items() if key != name)) for trial in trials]
    return len(trials) > len({*others}) == len({*zip(others, outcomes, strict=True)})
