"""Two runs side by side: what each kept, how it scores on both corpora, and what became of it in the other run."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from compfeat_core.compositions.counts import by_level, recount
from compfeat_core.compositions.engine import kernels
from compfeat_core.compositions.engine.candidates import count_pairs, list_candidates, unpack_cells
from compfeat_core.compositions.engine.warm_up import warm_up
from compfeat_core.compositions.hierarchy import Alphabet, Hierarchy, Level, glyph
from compfeat_core.compositions.layer import Layer, PatchLayer
from compfeat_core.compositions.result import SearchResult
from compfeat_core.pipeline import Run
from compfeat_core.runtime.job import Job

STATUSES = ("kept", "pruned", "not suspicious", "not tried", "explained")
KEPT, PRUNED, NOT_SUSPICIOUS, NOT_TRIED, EXPLAINED = range(5)


@dataclass(frozen=True, eq=False)
class ComparedLevel:
    """The m compositions that either run keeps: the first run's by rank, then the rest of the second's."""

    order: int
    cells: np.ndarray
    """(m, order, 3) in the states of the first run that keeps it."""
    alphabets: tuple[Alphabet, Alphabet]
    plain: np.ndarray
    """(m,) whether it is one flat tone."""
    ranks: np.ndarray
    """(m, 2) in each run; −1 where it is not among the suspicious."""
    scores: np.ndarray
    """(m, 2) on each run's corpus; NaN where its patches cannot be applied to that corpus."""
    status: np.ndarray
    """(m, 2) indices into STATUSES. "Not tried": no two parts kept in that run make it. "Explained": it beats
    chance with its own run's parts and patches, but not with those that this run has for it."""
    probable_noise: np.ndarray
    """(m, 2) in each run where it is suspicious."""

    def __len__(self) -> int:
        return len(self.ranks)

    def glyph(self, row: int) -> np.ndarray:
        """The picture (h, w) of a row's composition."""
        return glyph(self.cells[row], self.alphabets[int(self.status[row, 0] != KEPT)])


@dataclass(frozen=True, eq=False)
class Comparison:
    """What two runs keep, level by level, and sentences on why they may not be comparable."""

    levels: tuple[ComparedLevel, ...]
    """For each order from 2 that both runs have."""
    warnings: tuple[str, ...]


def compare(
    first_hierarchy: Hierarchy, first_layer: Layer, second_hierarchy: Hierarchy, second_layer: Layer, job: Job
) -> Comparison:
    """Compare two hierarchies. What one does not find suspicious is scored with the other's parts and layer."""
    warm_up(job, statistical=False)
    forward = _CrossScores(first_hierarchy, first_layer, second_hierarchy, second_layer, job)
    backward = _CrossScores(second_hierarchy, second_layer, first_hierarchy, first_layer, job)
    levels = []
    for order in first_hierarchy.orders[1:]:
        if order in second_hierarchy.orders:
            job.report(f"Comparing level {order}")
            levels.append(_compare_level(forward, backward, order))
    return Comparison(tuple(levels), _warnings(forward, backward))


class _Outcomes(NamedTuple):
    """Each (kept, 2): in its own run, and in the other run."""

    ranks: np.ndarray
    scores: np.ndarray
    status: np.ndarray


class _CrossScores:
    """One run's kept compositions, as they fare in another run."""

    def __init__(self, own: Hierarchy, own_layer: Layer, other_run: Hierarchy, other_layer: Layer, job: Job) -> None:
        self.own, self.other_run, self.job = own, other_run, job
        self.states = _matching_states(own, other_run)
        """(states,) each one's number in the other run; −1 if that lacks it."""
        self.scores = self._scores_on(
            other_layer if _same_states(own, other_run) else own_layer.applied_to(other_layer)
        )

    def level(self, order: int) -> _Outcomes:
        level, other = self.own.level(order), self.other_run.level(order)
        cells = level.cells[level.kept]
        translated = np.concatenate([cells[:, :, :2], self.states[cells[:, :, 2:]]], axis=2)
        ranks = _find(translated, other.cells)
        found = ranks >= 0
        ranks[found] = other.heads[ranks[found]]
        status = np.where(self.job.call(lambda: self._tried(translated, other)), NOT_SUSPICIOUS, NOT_TRIED)
        status[found] = np.where(other.kept[ranks[found]], KEPT, PRUNED)
        scores = self.scores[self.own.orders.index(order)][level.kept]
        scores[found] = other.score[ranks[found]]
        status[(status == NOT_SUSPICIOUS) & (scores > 0)] = EXPLAINED
        return _Outcomes(
            np.column_stack([level.kept_ranks, ranks]),
            np.column_stack([level.score[level.kept], scores]),
            np.column_stack([np.full(len(cells), KEPT), status]),
        )

    @property
    def scored(self) -> bool:
        return not np.isnan(self.scores[0]).any()

    def _scores_on(self, layer: Layer | None) -> tuple[np.ndarray, ...]:
        levels = self.own.levels
        kept = np.concatenate([level.kept for level in levels])
        if layer is None:
            return by_level(levels, np.full(len(kept), np.nan))
        return by_level(levels, recount(levels, layer, self.job, "Counting on the other run's images", kept).score)

    def _tried(self, cells: np.ndarray, other: Level) -> np.ndarray:
        levels = self.other_run.levels
        if (
            self.other_run.settings.search == "local"
        ):  # it counted few of its candidates in full, and does not say which
            return np.zeros(len(cells), bool)
        pair_count = count_pairs(levels, other.offered, other.order, np.iinfo(np.int32).max)
        return _find(cells, unpack_cells(list_candidates(levels, other.offered, other.order, pair_count).packed)) >= 0


def _compare_level(forward: _CrossScores, backward: _CrossScores, order: int) -> ComparedLevel:
    first, second = forward.own, backward.own
    ours, theirs = forward.level(order), backward.level(order)
    new = theirs.status[:, 1] != KEPT
    ranks, scores, status = (np.concatenate([a, b[new, ::-1]]) for a, b in zip(ours, theirs, strict=True))
    own, others = ours.ranks[:, 0], theirs.ranks[new, 0]
    # Rank −1 reads the False at the end.
    noise = [np.append(each.level(order).probable_noise, False) for each in (first, second)]
    return ComparedLevel(
        order,
        np.concatenate([first.level(order).cells[own], second.level(order).cells[others]]),
        (first.alphabet, second.alphabet),
        np.concatenate([first.plain(order)[own], second.plain(order)[others]]),
        ranks,
        scores,
        status,
        np.column_stack([noise[0][ranks[:, 0]], noise[1][ranks[:, 1]]]),
    )


def _find(cells: np.ndarray, among: np.ndarray) -> np.ndarray:
    """(m,) the place of each of cells (m, order, 3) among others (n, order, 3); −1 if it is not there."""
    rows = np.concatenate([among, cells]).astype(np.int32).reshape(-1, 3 * cells.shape[1])
    firsts = kernels.candidates.first_equal_rows(rows)[len(among) :]
    return np.where(firsts < len(among), firsts, -1)


def _matching_states(own: Hierarchy, other_run: Hierarchy) -> np.ndarray:
    """By picture, since one label means another patch at another size."""
    theirs = {picture.tobytes(): state for state, picture in enumerate(other_run.alphabet.pictures)}
    return np.array([theirs.get(picture.tobytes(), -1) for picture in own.alphabet.pictures])


def _same_states(first: Hierarchy, second: Hierarchy) -> bool:
    return np.array_equal(first.alphabet.pictures, second.alphabet.pictures)


def _warnings(forward: _CrossScores, backward: _CrossScores) -> tuple[str, ...]:
    first, second = forward.own, backward.own
    sides = [hierarchy.alphabet.pictures.shape[1] for hierarchy in (first, second)]
    warnings = []
    if not (forward.scored and backward.scored):
        warnings.append("The runs' patches are of different kinds, so neither's can be scored on the other's images.")
    elif sides[0] != sides[1]:
        warnings.append(f"The patches differ: they are {sides[0]} pixels wide in one run and {sides[1]} in the other.")
    elif not _same_states(first, second):
        warnings.append(
            f"The patches differ: the runs have {len(forward.states)} and {len(backward.states)} representatives, "
            f"{np.count_nonzero(forward.states >= 0)} of them in common. A run cannot try a patch that it lacks."
        )
    if first.settings != replace(second.settings, levels=first.settings.levels):
        warnings.append("The runs search or sparsen differently, which alone changes what is kept.")
    return tuple(warnings)


SCALE_TOLERANCE = 1.25


def compare_runs(first: Run, second: Run, job: Job) -> Comparison:
    """Score each run's kept compositions on the other's training images."""
    one, other = ((SearchResult(run).hierarchy, PatchLayer(run.training, run.mixture)) for run in (first, second))
    comparison = compare(*one, *other, job)
    return replace(comparison, warnings=(*comparison.warnings, *_scale_warnings(first, second)))


def _scale_warnings(first: Run, second: Run) -> list[str]:
    runs = (first, second)
    rules = [(run.image_settings.max_side, run.image_settings.stroke_width) for run in runs]
    reductions = [float(np.median(run.corpus.boxes[:, 3] / run.corpus.shapes[:, 1])) for run in runs]
    sides = [float(np.median(run.corpus.shapes.max(axis=1))) for run in runs]
    by_strokes = rules[0] == rules[1] and rules[0][1] > 0
    if by_strokes or max(sides) <= SCALE_TOLERANCE * min(sides):
        return []
    sizes = [
        f"{side:,.0f} pixels{f' (reduced {by:.2g}×)' * (by > 1.05)} in {run.name}"
        for side, by, run in zip(sides, reductions, runs, strict=True)
    ]
    return [f"The scales differ: a typical longest side is {sizes[0]} and {sizes[1]}."]
