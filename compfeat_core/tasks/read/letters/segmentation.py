"""Segment lines into letters: of all the ways to group a line's pieces into runs, take the one that costs least.

Costs are in units of a usual letter's misfit.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from compfeat_core.runtime.job import blocks
from compfeat_core.tasks.read.letters.kmeans import AT_ONCE
from compfeat_core.tasks.read.page.pieces import MAX_GAP, Pieces
from compfeat_core.tasks.read.vocabulary import LetterModel

RARITY = 0.2
"""For each nat of a cluster's surprise."""
CUT, NECK = 0.1, 2.0
"""For cutting ink, and for each x-height of it."""
EDGE = 0.4
"""For each nat of surprise that a cluster could end there by itself. A true letter also begins and ends words."""
JOIN, GAP = 0.15, 3.0
"""For joining pieces that do not touch, and for each x-height between them."""
STRANGE = 0.25
"""An uncut run is never charged for a misfit of more than this share of itself, or rare letters would be cut up."""
MIN_MISFIT = 0.01
NARROW, WIDE = 1.1, 1.7
"""The widths of an n and an m."""


@dataclass(frozen=True, eq=False)
class Lattice:
    """The r runs of a page that might be letters."""

    pieces: Pieces
    runs: np.ndarray
    penalties: np.ndarray
    """(r,) what each costs for its cuts and joins."""
    widths: np.ndarray

    @classmethod
    def of(cls, pieces: Pieces) -> "Lattice":
        """Every run of `pieces` that is narrow and close enough to be a letter."""
        runs, cut = pieces.runs(), pieces.necks > 0
        starts, stops = runs.T
        joins = np.where(cut, 0, JOIN + GAP * pieces.gaps.clip(-JOIN / GAP, MAX_GAP)).cumsum()
        penalties = (CUT * cut + NECK * pieces.necks)[starts] + joins[stops - 1] - joins[starts]
        boxes = pieces.boxes_of(runs)
        return cls(pieces, runs, penalties, (boxes[:, 3] - boxes[:, 1]) / pieces.sizes[starts])

    def guess(self, random: np.random.Generator) -> np.ndarray:
        """With no letters known: the blobs, with the wide ones cut at their thinnest, in some lines less."""
        lines = self.pieces.lines[self.runs[:, 0]]
        limits = random.choice([NARROW, NARROW, WIDE], lines.max() + 1)[lines]
        return self.cheapest(8 * np.maximum(self.widths - limits, 0) ** 2 + 0.4 * random.random(len(self.runs)))

    def cheapest(self, costs: np.ndarray) -> np.ndarray:
        """The indices, in reading order, of the runs that hold each piece once: a shortest path from cut to cut."""
        count, (starts, stops) = len(self.pieces), self.runs.T.astype(np.int32)
        graph = sparse.csr_array(((costs + self.penalties).clip(0), (starts, stops)), (count + 1, count + 1))
        before, path = sparse.csgraph.dijkstra(graph, indices=0, return_predecessors=True)[1], [count]
        while path[-1]:
            path.append(before[path[-1]])
        found = np.flatnonzero(np.isin(stops, path) & (starts == before[stops]))
        return found[np.argsort(starts[found])]


def _misfits(descriptors: np.ndarray, energies: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(m,) squared distances from `centres` (m, d), with whatever of each descriptor lay off the axes."""
    return ((descriptors - centres) ** 2).sum(axis=1) + np.maximum(energies - (descriptors**2).sum(axis=1), 0)


def fits_of(descriptors: np.ndarray, energies: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(m,) from 0 to 1, for descriptors (m, d) and the centre (m, d) of each one's cluster."""
    return (1 - np.sqrt(_misfits(descriptors, energies, centres) / (energies + (centres**2).sum(axis=1)))).clip(0, 1)


def usual_misfit(descriptors: np.ndarray, energies: np.ndarray, centres: np.ndarray) -> float:
    """Times its energy, a misfit is that of the ink itself, and so adds up along a line."""
    usual = np.median(_misfits(descriptors, energies, centres) * energies)
    return float(max(usual, MIN_MISFIT * np.median(energies) ** 2))


def segment(
    model: LetterModel, lattice: Lattice, descriptors: np.ndarray, energies: np.ndarray, own: np.ndarray | None = None
) -> np.ndarray:
    """The indices of the runs that are letters, given every run's descriptor (r, d) and squared length (r,).

    `own` (r,) is the cluster that a run belongs to, or −1. A run is compared with that cluster's mean without it.
    """
    centres, counts = model.centres, model.counts
    surprises = RARITY * np.log(counts.sum() / counts)
    edges = EDGE * np.log((counts[:, None] + 1) / (model.uncut + 0.1))
    cut, weights = lattice.pieces.necks[lattice.runs] > 0, energies / model.misfit
    # Every term of a run's cost as a cluster is a product, so one matrix product gives them all.
    of_clusters = np.column_stack([-2 * centres, (centres**2).sum(axis=1), surprises, edges]).astype(np.float32)
    without = (counts / np.maximum(counts - 1, 1e-3)) ** 2 - 1
    costs = []
    for some in blocks(len(descriptors), AT_ONCE):
        of_runs = [descriptors[some] * weights[some, None], weights[some], np.ones_like(weights[some]), cut[some]]
        prices = of_clusters @ np.column_stack(of_runs).T
        if own is not None:
            (members,) = np.nonzero(own[some] >= 0)
            clusters = own[some][members]
            apart = ((descriptors[some][members] - centres[clusters]) ** 2).sum(axis=1) + 1e-4
            prices[clusters, members] += apart * without[clusters] * weights[some][members]
        costs.append(prices.min(axis=0) + energies[some] * weights[some])
    strange = STRANGE * energies * weights + surprises.max()
    whole = ~cut.any(axis=1) & (lattice.widths < WIDE)
    return lattice.cheapest(np.minimum(np.concatenate(costs), np.where(whole, strange, np.inf)))
