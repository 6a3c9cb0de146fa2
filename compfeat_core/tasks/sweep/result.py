"""How often each composition is kept, over other settings, other seeds and resampled images."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from compfeat_core.compositions.hierarchy import Hierarchy
from compfeat_core.compositions.result import StabilityShares
from compfeat_core.compositions.stage import LEVELS
from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.stage import IMAGES, SPLIT
from compfeat_core.pipeline import Result, Run
from compfeat_core.pipeline.options import Seeded, setting
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.sweep.variations import combinations, format_value

USUAL_RESAMPLES = 10
SIZES = ("order", "candidates", "suspicious", "kept")


@dataclass(frozen=True, kw_only=True)
class SweepSettings(Seeded):
    vary: tuple[str, ...] = setting(
        (),
        "Vary",
        "A setting and the values to try, as SETTING=A,B,C: radius=1/4,1/3,1/2, say. Every combination is run.",
        when=lambda _: False,
    )
    resamples: int = setting(
        0,
        "Resamples",
        "Learn from so many random draws of the images, with replacement, under each combination of settings. "
        f"Automatic is {USUAL_RESAMPLES} if nothing is varied, and otherwise none.",
        high=1000,
        zero="automatic",
    )

    @property
    def draws(self) -> range:
        """Numbers from 1; or just 0, for the images as they are."""
        count = self.resamples or (0 if self.vary else USUAL_RESAMPLES)
        return range(1, count + 1) if count else range(1)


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
    trials: tuple[SweepRun, ...]
    strays: tuple[np.ndarray, ...]
    """For some orders, (k, order, 3) row, column and code of those that a trial keeps and the run's own levels lack."""
    stray_shares: tuple[np.ndarray, ...]
    idle: tuple[str, ...] = ()
    """The varied settings that changed nothing."""


def sweep(run: Run, settings: SweepSettings, job: Job) -> Stability:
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


def _trials(
    run: Run, every: list[dict[str, Any]], settings: SweepSettings, job: Job
) -> Iterator[tuple[dict[str, Any], int, Run]]:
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
