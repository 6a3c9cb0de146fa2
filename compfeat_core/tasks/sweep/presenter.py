"""How a sweep is shown: its level sizes, and the compositions that survive it."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from compfeat_core.compositions.figures import levels
from compfeat_core.compositions.figures.settings import GlyphLabels
from compfeat_core.compositions.hierarchy import Ref
from compfeat_core.compositions.presenter import LABELS, RANGE
from compfeat_core.compositions.result import SearchResult
from compfeat_core.figures.sheets import Pane, Plot, Row, Series, Sheet, Table
from compfeat_core.pipeline import Data, Run, Settings
from compfeat_core.presentation import Aim, FigureSpec, Presenter, Request, Step
from compfeat_core.tasks.sweep.stage import SIZES, STABILITY, Stability, SweepRun
from compfeat_core.text import format_count

KEPT = "compositions kept"
MAX_RUNS_PRINTED = 30
MAX_LINEAR_RATIO = 50


class StabilityPresenter(Presenter):
    stage = STABILITY
    help = "Which compositions are still kept under other settings, or with the images resampled."
    method = (
        "A composition's stability is the share of repeated searches, under other settings or on resampled images, "
        "that kept it."
    )
    guidance = (
        "Choose settings to vary, above, or just press Run to learn again from resampled images. Each composition "
        "then gets the share of those runs that keep it, which the Compositions step shows and can filter by."
    )
    command = "sweep"
    step = Step(stage.name, stage.title, help, Aim.THESIS)

    def finding(self, run: Run) -> str:
        pairs = list(zip(run.hierarchy.levels, run.stability.shares, strict=True))[1:]
        shares = np.concatenate([[], *(own[level.kept] for level, own in pairs)])
        return (
            f"Of {format_count(len(shares), 'composition')}, {(shares == 1).sum():,} came back every time and "
            f"{(shares >= 0.5).sum():,} at least half the time, in {describe_sweep(run.stability)}"
        )

    def summary(self, run: Run) -> Data:
        found, hierarchy = run.stability, run.hierarchy
        rows: list[tuple[int, list[list[int]], float, int | None, bool]] = []
        for level, shares in zip(hierarchy.levels[1:], found.shares[1:], strict=True):
            for rank in np.flatnonzero(level.kept | level.listed & (shares > 0)).tolist():
                cells = hierarchy.labelled(level.cells[rank])
                rows.append((level.order, cells, float(shares[rank]), rank + 1, bool(level.kept[rank])))
        for strays, shares in zip(found.strays, found.stray_shares, strict=True):
            pairs = zip(strays.tolist(), shares.tolist(), strict=True)
            rows += [(len(cells), cells, share, None, False) for cells, share in pairs if len(cells) > 1]
        rows.sort(key=lambda row: (row[0], -row[2]))
        runs = [
            {"settings": trial.settings, "resample": trial.resample}
            | {"levels": [dict(zip(SIZES, sizes, strict=True)) for sizes in trial.sizes.tolist()]}
            for trial in found.trials
        ]
        keys = ("order", "cells", "share", "rank", "kept")
        return {self.name: {"runs": runs, "compositions": [dict(zip(keys, row, strict=True)) for row in rows]}}

    def lines(self, run: Run) -> Iterator[str]:
        stability, hierarchy = run.stability, run.hierarchy
        trials = stability.trials
        orders, kept = _kept(trials)
        yield f"\nStability over {describe_sweep(stability)}"
        yield f"Kept at levels {', '.join(map(str, orders))}:"
        for trial, sizes in zip(trials[:MAX_RUNS_PRINTED], kept.tolist(), strict=False):
            words = [*map("=".join, trial.settings.items()), *[f"resample {trial.resample}"] * bool(trial.resample)]
            yield "".join(f"{size:>8,}" for size in sizes) + "  " + ", ".join(words)
        if len(trials) > MAX_RUNS_PRINTED:
            yield f"and {len(trials) - MAX_RUNS_PRINTED:,} more"
        yield "\nlevel  kept here  by half the runs  by every run"
        for level, shares in zip(hierarchy.levels[1:], stability.shares[1:], strict=True):
            own = shares[level.kept]
            yield f"{level.order:>5}{len(own):>11,}{(own >= 0.5).sum():>18,}{(own == 1).sum():>14,}"

    def warnings(self, run: Run) -> list[str]:
        return warnings(run.stability)

    def figures(self, run: Run) -> Iterator[FigureSpec]:
        yield FigureSpec("sweep", "Level sizes over the sweep", lambda _: sweep_sheet(run.stability))
        yield FigureSpec("stability", "The most stable compositions", stability_sheet, (*RANGE, "hide_plain", *LABELS))


def describe_sweep(stability: Stability) -> str:
    """A sentence on how many runs there were, and what was varied."""
    trials = stability.trials
    ways = [f"{name} = {', '.join(_values(trials, name))}" for name in trials[0].settings]
    if draws := trials[-1].resample:
        ways.append(f"{format_count(draws, 'resample')} of the images")
    return f"{format_count(len(trials), 'run')}: {'; '.join(ways)}."


def warnings(stability: Stability) -> list[str]:
    """Sentences on the settings that changed nothing, and the runs that stopped early."""
    stops = dict.fromkeys(trial.stopped for trial in stability.trials if trial.stopped)
    return [
        *(f"Varying {name} changed nothing, so the shares say nothing about it." for name in stability.idle),
        *(f"In some runs of the sweep: {reason}" for reason in stops),
    ]


def sweep_sheet(stability: Stability) -> Sheet:
    """The number kept at each level, against each varied setting."""
    trials = stability.trials
    orders, kept = _kept(trials)
    plots = [_against(name, trials, orders, kept) for name in trials[0].settings]
    plots = plots or [Plot("", "level", KEPT, _means("", orders, kept, 0), log_y=_is_wide(kept))]
    rows: tuple[Row, ...] = tuple(
        (*trial.settings.values(), trial.resample, *sizes) for trial in trials for sizes in trial.sizes.tolist()
    )
    caption = [describe_sweep(stability), "Points are runs, and lines join their means.", *warnings(stability)]
    table = Table((*trials[0].settings, "resample", *SIZES), rows)
    return Sheet("The size of each level over the sweep", " ".join(caption), tuple(plots), table=table)


def _values(trials: Sequence[SweepRun], name: str) -> list[str]:
    return list(dict.fromkeys(trial.settings[name] for trial in trials))


def _kept(trials: Sequence[SweepRun]) -> tuple[np.ndarray, np.ndarray]:
    """The orders, and (trials, orders) how many each keeps; 0 if it did not get there."""
    orders = np.unique(np.concatenate([trial.sizes[:, 0] for trial in trials]))
    kept = np.zeros((len(trials), len(orders)), np.int64)
    for row, trial in zip(kept, trials, strict=True):
        row[orders.searchsorted(trial.sizes[:, 0])] = trial.sizes[:, 3]
    return orders, kept


def _is_wide(kept: np.ndarray) -> bool:
    return bool(kept.max(initial=0) > MAX_LINEAR_RATIO * kept[kept > 0].min(initial=kept.max(initial=0)))


def _means(label: str, x: np.ndarray, y: np.ndarray, colour: int) -> tuple[Series, Series]:
    """A point for each y, with x broadcast against it, and a line through the mean at each x."""
    x, y = (each.ravel() for each in np.broadcast_arrays(x, y))
    places, which = np.unique(x, return_inverse=True)
    means = np.bincount(which, y) / np.bincount(which)
    return Series(label, places, means, "line", colour), Series("", x, y, "points", colour)


def _against(name: str, trials: Sequence[SweepRun], orders: np.ndarray, kept: np.ndarray) -> Plot:
    """Along the setting if its values lie on a scale; otherwise a line for each."""
    option, words = Settings.declared()[name], np.array([trial.settings[name] for trial in trials])
    kind, series = type(option.default), list[Series]()
    if kind in (int, float, Fraction) and name != "seed":
        x = np.array([float(Fraction(word)) for word in words], int if kind is int else float)
        if x.all() or not option.zero:
            for colour, order in enumerate(orders):
                series += _means(f"level {order}", x, kept[:, colour], colour)
            return Plot("", option.label.lower(), KEPT, tuple(series), log_y=_is_wide(kept))
    for colour, word in enumerate(_values(trials, name)):
        series += _means(option.zero if option.zero and word == "0" else word, orders, kept[words == word], colour)
    return Plot(option.label, "level", KEPT, tuple(series), log_y=_is_wide(kept))


def stability_sheet(request: Request) -> Sheet:
    """How many compositions survive each share of the runs, and the most stable of each level."""
    stability, result = request.run.stability, SearchResult(request.run)
    labelling = request.settings.only(GlyphLabels)
    steps, series, everything = np.arange(len(stability.trials) + 1) / len(stability.trials), [], []
    panes: list[Pane] = []
    for colour, (level, shares) in enumerate(zip(result.hierarchy.levels[1:], stability.shares[1:], strict=True)):
        ranks = result.ranks(level.order, hide_plain=labelling.hide_plain)
        if len(ranks) and level.order in labelling.orders:
            surviving = (shares[ranks, None] >= steps).mean(axis=0)
            series.append(Series(f"level {level.order}", 100 * steps, 100 * surviving, "line", colour))
            refs = [Ref(level.order, rank) for rank in ranks[np.argsort(-shares[ranks], kind="stable")].tolist()]
            title = f"Level {level.order}: {(shares[ranks] == 1).sum():,} of {len(ranks):,} are kept by every run"
            panes.append(levels.glyph_tiles(result, title, refs[: labelling.top_per_level or None], labelling))
            everything += refs
    plot = Plot("", "kept by at least this % of the runs", "% of the level's compositions", tuple(series))
    caption = f"{describe_sweep(stability)} The most stable come first. {levels.label_key(result, labelling)}"
    return Sheet(
        "How stable the compositions are", caption, (plot, *panes), table=levels.composition_table(result, everything)
    )
