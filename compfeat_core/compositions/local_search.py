"""Local search (Harrison 2005, section 3.8): grow only the best parts, and count in full only near the peaks.

A sample of the corpus scores the candidates roughly. One with no better neighbour there is a peak.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from compfeat_core.compositions.engine.candidates import Candidates, refs_of
from compfeat_core.compositions.engine.counter import Counter
from compfeat_core.compositions.engine.pieces import sampled_spans, shards_by_width
from compfeat_core.compositions.hierarchy import Alphabet, Level
from compfeat_core.compositions.ranks import count_candidates, occurrence_numbers
from compfeat_core.compositions.settings import SearchSettings
from compfeat_core.compositions.sparsen import sparsen

SMALL_PARTS = 3
"""A composition grows by a part of one of so many smallest orders, or by joining halves."""
BEAM, MIN_BEAM = 256, 10
"""A level offers its best BEAM / order parts, but at least MIN_BEAM."""
SAMPLE_POSITIONS = 160_000
MAX_COMPARED, PEAKS, FINALISTS = 4000, 400, 3000
"""Of order n, PEAKS / n peaks and FINALISTS / n compositions are counted in full, so that levels cost alike."""


def local_parts(levels: Sequence[Level], order: int, alphabet: Alphabet) -> np.ndarray:
    """As `offered_parts`, but only the best, and only of a few orders."""
    keeping = {level.order for level in levels if level.kept.any()}
    lows = sorted(low for low in keeping if order - low in keeping and 2 * low <= order)
    used = {each for low in (*lows[:SMALL_PARTS], *lows[-1:]) for each in (low, order - low)}
    offered = [np.empty((0, 2), np.int32)]
    for level in (level for level in levels if level.order in used):
        heads, most = level.kept_ranks, max(BEAM // order, MIN_BEAM) if level.order > 1 else len(level)
        best = _first_families(level, heads[_plain_ones_later(level, heads, alphabet)], most)
        offered.append(refs_of(level, np.flatnonzero(best)))
    return np.concatenate(offered)


def count_near_peaks(levels: Sequence[Level], candidates: Candidates, counter: Counter, task: str) -> Level:
    """As `count_candidates`; but of many, only those that a sample, counted on this machine, finds promising."""
    layer, job, order = counter.layer, counter.job, candidates.packed.shape[1]
    if len(candidates) <= FINALISTS // order:
        return count_candidates(levels, candidates, counter, task)
    spans = sampled_spans(layer.counted_shapes, SAMPLE_POSITIONS)
    sample = Counter(layer, shards_by_width(spans, layer.counted_shapes, SAMPLE_POSITIONS / 4), job)
    rough = count_candidates(levels, candidates, sample, f"Sampling level {order}")
    finalists = job.call(lambda: _finalists(candidates, rough, layer.alphabet))
    return replace(count_candidates(levels, finalists, counter, task), candidates=rough.candidates)


def _finalists(candidates: Candidates, rough: Level, alphabet: Alphabet) -> Candidates:
    """The best peaks of the level as a sample ranks it, and the best of those that climb to each."""
    heads = np.flatnonzero(rough.listed)
    compared = _first_families(rough, heads[_plain_ones_later(rough, heads, alphabet)], MAX_COMPARED)
    # The others count as too rare, which spares comparing them.
    rough = sparsen(replace(rough, positions=rough.positions * compared), alphabet, SearchSettings(min_count=1e-9))
    peaks = rough.kept_ranks[_plain_ones_later(rough, rough.kept_ranks, alphabet)][: PEAKS // rough.order]
    peak_of = np.where(rough.kept, np.arange(len(rough)), rough.rival)
    near = np.flatnonzero(np.isin(peak_of, peaks))
    chosen = _first_families(
        rough, near[np.argsort(occurrence_numbers(peak_of[near]), kind="stable")], FINALISTS // rough.order
    )
    return candidates.only(rough.cells[chosen])


def _plain_ones_later(level: Level, ranks: np.ndarray, alphabet: Alphabet) -> np.ndarray:
    """An order for ranks that takes two that are not plain for each that is. Plain ones score best, and teach least."""
    plain = alphabet.plain(level.cells[ranks])
    return np.argsort(occurrence_numbers(plain) * (1 + plain), kind="stable")


def _first_families(level: Level, heads: np.ndarray, most: int) -> np.ndarray:
    """(n,) bool: about `most` of the first `heads`, with their members. A family counts as the root of its size."""
    sizes = np.sqrt(np.bincount(level.heads, minlength=len(level))[heads])
    return np.isin(level.heads, heads[sizes.cumsum() - sizes < most])
