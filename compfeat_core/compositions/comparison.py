"""Two runs side by side: what each kept, how it scores on both corpora, and what became of it in the other run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from compfeat_core.compositions.counts import recount
from compfeat_core.compositions.engine.candidates import find_rows, list_candidates, unpack_cells
from compfeat_core.compositions.hierarchy import Alphabet, Hierarchy, by_level, glyph
from compfeat_core.compositions.layer import PatchLayer
from compfeat_core.compositions.result import SearchResult
from compfeat_core.pipeline import Run
from compfeat_core.runtime.job import Job

STATUSES = ("kept", "pruned", "not suspicious", "not tried", "explained")
KEPT, PRUNED, NOT_SUSPICIOUS, NOT_TRIED, EXPLAINED = range(5)
SCALE_TOLERANCE = 1.25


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
    first: Hierarchy, first_layer: PatchLayer, second: Hierarchy, second_layer: PatchLayer, job: Job
) -> Comparison:
    """Compare two hierarchies. What one does not find suspicious is scored with the other's parts and layer."""
    forward, backward = (
        _scores_on(first, first_layer, second, second_layer, job),
        _scores_on(second, second_layer, first, first_layer, job),
    )
    levels = []
    for order in sorted({*first.orders[1:]} & {*second.orders}):
        job.report(f"Comparing level {order}")
        ours = job.call(partial(_outcomes, first, second, order, forward[order]))
        theirs = job.call(partial(_outcomes, second, first, order, backward[order]))
        new = theirs[-1][:, 1] != KEPT
        ranks, scores, status = (np.concatenate([a, b[new, ::-1]]) for a, b in zip(ours, theirs, strict=True))
        one, other = first.level(order), second.level(order)
        cells = np.concatenate([one.cells[one.kept], other.cells[other.kept][new]])
        plain = np.concatenate([first.plain(order)[one.kept], second.plain(order)[other.kept][new]])
        # Rank −1 reads the False at the end.
        noise = [np.append(level.probable_noise, False)[own] for level, own in zip((one, other), ranks.T, strict=True)]
        alphabets = first.alphabet, second.alphabet
        levels.append(ComparedLevel(order, cells, alphabets, plain, ranks, scores, status, np.column_stack(noise)))
    return Comparison(tuple(levels), tuple(_warnings(first, second, scored=not np.isnan(forward[1]).any())))


def _scores_on(
    own: Hierarchy, own_layer: PatchLayer, other: Hierarchy, layer: PatchLayer, job: Job
) -> dict[int, np.ndarray]:
    """By order, (n,) the scores of one run's kept compositions on the other's images; NaN if they cannot be had."""
    kept = np.concatenate([level.kept for level in own.levels])
    scores = np.full(len(kept), np.nan)
    if layer.corpus.gray_levels == own_layer.corpus.gray_levels:
        layer = layer if _same_states(own, other) else PatchLayer(layer.corpus, own_layer.mixture)
        scores = recount(own.levels, layer, job, "Counting on the other run's images", kept).score
    return dict(zip(own.orders, by_level(own.levels, scores), strict=True))


def _outcomes(own: Hierarchy, other_run: Hierarchy, order: int, scores: np.ndarray) -> tuple[np.ndarray, ...]:
    """The ranks, scores and status, each (kept, 2), of a run's kept compositions: in that run, and in the other."""
    level, other = own.level(order), other_run.level(order)
    cells, scores, status = (
        level.cells[level.kept].astype(np.int32),
        scores[level.kept],
        np.full(level.kept.sum(), NOT_TRIED),
    )
    cells[:, :, 2] = _matching_states(own, other_run)[cells[:, :, 2]]
    if other_run.settings.search != "local":  # that counted few of its candidates in full, and does not say which
        tried = find_rows(cells, unpack_cells(list_candidates(other_run.levels, other.offered, order).packed)) >= 0
        status[tried] = np.where(scores[tried] > 0, EXPLAINED, NOT_SUSPICIOUS)
    ranks = find_rows(cells, other.cells)
    found = ranks >= 0
    ranks[found] = other.heads[ranks[found]]
    status[found], scores[found] = np.where(other.kept[ranks[found]], KEPT, PRUNED), other.score[ranks[found]]
    at_home = level.kept_ranks, level.score[level.kept], np.full(len(cells), KEPT)
    return tuple(map(np.column_stack, zip(at_home, (ranks, scores, status), strict=True)))


def _matching_states(own: Hierarchy, other_run: Hierarchy) -> np.ndarray:
    """(states,) each one's number in the other run, or −1. By picture: at another size a label is another patch."""
    theirs = {picture.tobytes(): state for state, picture in enumerate(other_run.alphabet.pictures)}
    return np.array([theirs.get(picture.tobytes(), -1) for picture in own.alphabet.pictures])


def _same_states(first: Hierarchy, second: Hierarchy) -> bool:
    return np.array_equal(first.alphabet.pictures, second.alphabet.pictures)


def _warnings(first: Hierarchy, second: Hierarchy, scored: bool) -> Iterator[str]:
    (states, side, _), (other_states, other_side, _) = first.alphabet.pictures.shape, second.alphabet.pictures.shape
    if not scored:
        yield "The runs' patches are of different kinds, so neither's can be scored on the other's images."
    elif side != other_side:
        yield f"The patches differ: they are {side} pixels wide in one run and {other_side} in the other."
    elif not _same_states(first, second):
        yield (
            f"The patches differ: the runs have {states} and {other_states} representatives, "
            f"{(_matching_states(first, second) >= 0).sum()} of them in common. A run cannot try a patch that it lacks."
        )
    if first.settings != replace(second.settings, levels=first.settings.levels):
        yield "The runs search or sparsen differently, which alone changes what is kept."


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
