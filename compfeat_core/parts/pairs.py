"""Layers of pairs, chosen by the thesis's score and sparsened (Harrison 2005, section 3.5)."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy import sparse

from compfeat_core.compositions.equations import is_suspicious, score_of
from compfeat_core.parts.edges import DIRECTIONS, FIRES
from compfeat_core.parts.result import KINDS, PairLayer, kinds_of, spell_layers, spell_pairs
from compfeat_core.runtime.job import Job

PLAN = ((64, 2), (256, 3), (512, 4))
"""For layers 2, 3 and 4: how many pairs to keep, and how many cells apart their children lie."""
FEWEST_FIRINGS = 8
FOLDS, UNEVEN = 3, 2
"""A pair's count is at most UNEVEN times what the poorest of so many runs of tiles implies. Else one picture of a
grating fills a layer with parts that occur nowhere else."""
BLOCK, OVERLAP = 4, 0.5
"""A pair is dropped if the blocks of this side in which it fires overlap a better one's by this Jaccard index."""
TRIES = 12
"""Sparsening looks at this many candidates for each pair that it may keep."""
GAP = 4
"""Blank cells after each tile's rows and columns, so that no pair joins two tiles."""


class Firings:
    """Where the parts of one layer fire in a sample of tiles: a bit for each tile, in (parts, rows, columns, words)."""

    def __init__(self, tiles: Sequence[np.ndarray]) -> None:
        """Begin with the edges, from tiles (rows, columns, DIRECTIONS) of any sizes."""
        rows, columns = -(-np.max([tile.shape[:2] for tile in tiles], axis=0) // BLOCK) * BLOCK + GAP
        fired = np.zeros((DIRECTIONS + 1, rows, columns, -(-len(tiles) // 64) * 64), bool)
        for number, tile in enumerate(tiles):
            place = fired[:, : tile.shape[0], : tile.shape[1], number]
            place[:-1], place[-1] = tile.transpose(2, 0, 1) >= FIRES, True
        packed = np.packbits(fired, axis=3).view(np.uint64)
        self.bits, self.inside = packed[:-1], packed[-1]

    def counts(self) -> np.ndarray:
        """(parts,) the cells at which each fires."""
        return np.bitwise_count(self.bits).sum(axis=(1, 2, 3), dtype=np.int64)

    def of_pair(self, children: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """(rows, columns, words) where two children (2,) both fire, at offsets (2, 2) from the cell."""
        _, columns, words = self.inside.shape
        first, second = (
            np.roll(self.bits[child].ravel(), -(row * columns + column) * words)
            for child, (row, column) in zip(children, offsets, strict=True)
        )
        return (first & second).reshape(self.inside.shape) & self.inside

    def as_table(self) -> sparse.csr_array:
        """(cells, parts) a 1 for each firing, with the cells in the order of rows, columns and tiles."""
        cells = [np.flatnonzero(np.unpackbits(part.view(np.uint8)).view(bool)) for part in self.bits]
        starts = np.cumsum([0, *map(len, cells)])
        shape = self.inside.size * 64, len(cells)
        return sparse.csc_array((np.ones(starts[-1], np.int32), np.concatenate(cells), starts), shape).tocsr()


def learn_layers(firings: Firings, job: Job) -> Iterator[tuple[PairLayer, ...]]:
    """The layers so far, as each is learned. They end early if nothing more is suspicious. Uses up `firings`."""
    layers: tuple[PairLayer, ...] = ()
    for size, distance in job.track("Learning pairs", PLAN):
        offsets, scores = _score_pairs(firings, distance, job)
        candidates = np.indices(scores.shape).transpose(1, 2, 0)
        kinds = kinds_of(spell_pairs(spell_layers(layers)[-1], candidates, offsets))
        # The score alone finds only straight lines in photographs, so each kind has its share of the layer.
        shares = [(np.where(kinds == kind, scores, 0), (size + kind) // len(KINDS)) for kind in range(len(KINDS))]
        kept = [pair for pairs in job.map(partial(_sparsen, firings, offsets), shares) for pair in pairs]
        if not kept:
            return
        children = np.array(sorted(kept, key=lambda pair: -scores[pair]))
        first, second = children.T
        firings.bits = np.stack([firings.of_pair(pair, offsets[tuple(pair)]) for pair in children])
        layers += (PairLayer(children, offsets[first, second], firings.counts(), scores[first, second]),)
        yield layers


def ring(distance: int) -> np.ndarray:
    """(n, 2) the steps of about this length that lead down, or straight to the right. The rest are their opposites."""
    steps = np.mgrid[: distance + 1, -distance : distance + 1].reshape(2, -1).T
    return steps[(np.rint(np.hypot(*steps.T)) == distance) & ((steps[:, 0] > 0) | (steps[:, 1] > 0))]


def _score_pairs(firings: Firings, distance: int, job: Job) -> tuple[np.ndarray, np.ndarray]:
    """For each two parts, their best offsets (parts, parts, 2, 2) and the score there; 0 if that is not suspicious."""
    table, steps = firings.as_table(), ring(distance)
    rows, columns, words = firings.inside.shape
    # Edges are spread over three pixels, so every other row and column of cells holds nearly all there is to count.
    inside = np.unpackbits(firings.inside.view(np.uint8)).view(bool)
    anchors = np.arange(len(inside)).reshape(rows, columns, -1)[::2, ::2].ravel()
    anchors = anchors[inside[anchors]]
    rates, tiles = firings.counts() / inside.sum(), anchors % (words * 64)
    folds = [anchors[np.isin(tiles, some)] for some in np.array_split(np.unique(tiles), FOLDS) if len(some)]
    firsts = [table[fold].T.tocsr() for fold in folds]

    def score(step: np.ndarray) -> np.ndarray:
        shift = (step[0] * columns + step[1]) * words * 64
        by_fold = np.array([(first @ table[fold + shift]).toarray() for first, fold in zip(firsts, folds, strict=True)])
        counts = np.minimum(by_fold.sum(axis=0), UNEVEN * len(folds) * by_fold.min(axis=0))
        probability, chance = counts / max(inside[anchors + shift].sum(), 1), np.outer(rates, rates)
        suspicious = is_suspicious(probability, chance) & (by_fold.sum(axis=0) >= FEWEST_FIRINGS)
        return score_of(probability, chance) * suspicious

    scores = np.array(list(job.map(score, steps)))
    best = steps[scores.argmax(axis=0)]
    return np.stack([-(best // 2), best - best // 2], axis=2), scores.max(axis=0)


def _sparsen(firings: Firings, offsets: np.ndarray, share: tuple[np.ndarray, int]) -> list[tuple[int, int]]:
    """From scores (parts, parts) and a number to keep, the children of the best pairs that fire in unlike places."""
    scores, most = share
    rows, _, words = firings.inside.shape
    kept: list[tuple[int, int]] = []
    blocks, sizes = np.empty((most, firings.inside.size // BLOCK**2), np.uint64), np.empty(most)
    for candidate in np.argsort(-scores, axis=None, kind="stable")[: min(TRIES * most, np.count_nonzero(scores))]:
        pair = divmod(int(candidate), len(scores))
        fired = firings.of_pair(np.array(pair), offsets[pair]).reshape(rows // BLOCK, BLOCK, -1)
        fired = np.bitwise_or.reduce(np.bitwise_or.reduce(fired, axis=1).reshape(-1, BLOCK, words), axis=1).ravel()
        size, shared = np.bitwise_count(fired).sum(), np.bitwise_count(blocks[: len(kept)] & fired).sum(axis=1)
        if not (shared > OVERLAP * (sizes[: len(kept)] + size - shared)).any():
            blocks[len(kept)], sizes[len(kept)] = fired, size
            kept.append(pair)
            if len(kept) == most:
                break
    return kept
