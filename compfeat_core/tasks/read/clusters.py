"""Gather looks into kinds, and kinds into the variants of one letter."""

from itertools import permutations

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

AT_ONCE = 2048
SEEDS_PER_KIND = 2.5
SEEDS_AT_ONCE = 32
WEIGHT = 0.6
"""A kind weighs as this power of its count, so that the common letters do not take all the kinds."""
ALIKE = 0.02
"""Kinds are always merged if that costs less."""
MAX_COMPARED = 9000
MATCHED = 0.8
"""The share of looks whose nearest is taken to be the same letter."""
STEADINESS = 1.0
"""A direction is shrunk once looks stray along it by about this many times the mean."""
VARIANT = 3.0
"""The squared distance between variants, as a multiple of that from a usual look to its kind."""


def distances(looks: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(m, k) squared."""
    found = looks @ (-2 * centres.T)
    found += (centres**2).sum(axis=1)
    found += (looks**2).sum(axis=1)[:, None]
    return np.maximum(found, 0, out=found)


def nearest(looks: np.ndarray, centres: np.ndarray) -> np.ndarray:
    parts = (looks[first : first + AT_ONCE] for first in range(0, len(looks), AT_ONCE))
    return np.concatenate([(part @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1) for part in parts])


def means(looks: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    shares = (1 / np.bincount(kinds)[kinds]).astype(np.float32)
    return sparse.csr_array((shares, (kinds, np.arange(len(kinds))))) @ looks


def renumbered(kinds: np.ndarray) -> np.ndarray:
    return np.unique(kinds, return_inverse=True)[1]


def gathered(looks: np.ndarray, most: int, random: np.random.Generator) -> np.ndarray:
    """The kind (m,) of each look: too many by k-means, and then merged in the manner of Ward (1963)."""
    kinds = renumbered(nearest(looks, _seeds(looks, round(SEEDS_PER_KIND * most), random)))
    kinds = renumbered(nearest(looks, means(looks, kinds)))
    kinds = renumbered(_merged(means(looks, kinds), np.bincount(kinds), most)[kinds])
    return renumbered(nearest(looks, means(looks, kinds)))


def _seeds(looks: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Each is drawn by its squared distance from those before (Arthur and Vassilvitskii 2007)."""
    seeds, far = [], np.full(len(looks), 1e3)
    for _ in range(-(-min(count, len(looks)) // SEEDS_AT_ONCE) + 1):
        seeds.append(looks[np.unique(random.choice(len(looks), SEEDS_AT_ONCE, p=far / far.sum()))])
        far = np.minimum(far, distances(seeds[-1], looks).min(axis=0) + 1e-9)
    return np.vstack(seeds)


def _merged(centres: np.ndarray, counts: np.ndarray, most: int) -> np.ndarray:
    """What each kind (k,) becomes, when at most `most` are left and no two are alike."""
    centres, counts, into = centres.copy(), counts.astype(np.float32), np.arange(len(centres))
    left = into.copy()
    while len(left) > 1:
        lightness = counts[left] ** -WEIGHT
        costs = distances(centres[left], centres[left]) / (lightness + lightness[:, None])
        np.fill_diagonal(costs, np.inf)
        partners, least, own = costs.argmin(axis=1), costs.min(axis=1), np.arange(len(left))
        excess = len(left) - most
        limit = max(ALIKE, np.sort(least)[excess // 2]) if excess > 0 else ALIKE
        mutual = (partners[partners] == own) & (own < partners) & (least <= limit)
        if not mutual.any():
            if excess <= 0:
                break
            mutual[least.argmin()] = True  # rounding has hidden the pair
        kept, gone = left[mutual], left[partners[mutual]]
        counts[kept] += counts[gone]
        centres[kept] += (centres[gone] - centres[kept]) * (counts[gone] / counts[kept])[:, None]
        moves = np.arange(len(centres))
        moves[gone] = kept
        into, left = moves[into], np.setdiff1d(left, gone)
    return into


def steadying(looks: np.ndarray) -> np.ndarray:
    """(d, d) a map that shrinks the ways in which one letter differs from page to page, such as in its inking.

    They show in the step from each look to the nearest in another third of `looks` (m, d), which are in page order.
    """
    if len(looks) < 3 * looks.shape[1]:
        return np.eye(looks.shape[1], dtype=np.float32)
    thirds = np.array_split(_unit(looks[:: -(-len(looks) // MAX_COMPARED)]), 3)
    steps = np.vstack([own[::2] - other[nearest(own[::2], other)] for own, other in permutations(thirds, 2)])
    lengths = (steps**2).sum(axis=1)
    steps = steps[lengths <= np.quantile(lengths, MATCHED)].astype(float)
    spreads, directions = np.linalg.eigh(steps.T @ steps / len(steps))
    floor = STEADINESS * spreads.mean() + 1e-5
    return (directions * np.sqrt(floor / (floor + spreads))).astype(np.float32)


def steadied(looks: np.ndarray, metric: np.ndarray) -> np.ndarray:
    """Looks (m, d) in the space where letters are told apart: heavy or faint print is there the same."""
    return _unit(looks) @ metric


def _unit(looks: np.ndarray) -> np.ndarray:
    return looks / np.maximum(np.linalg.norm(looks, axis=1, keepdims=True), 1e-6)


def variant_heads(looks: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """(k,) the commonest kind of each one's group. Kinds are grouped while they differ little more than looks stray."""
    centres, counts = means(looks, kinds), np.bincount(kinds)
    if len(centres) < 2:
        return np.zeros(1, np.int64)
    stray = np.median(((looks - centres[kinds]) ** 2).sum(axis=1))
    tree = hierarchy.linkage(pdist(centres, "sqeuclidean"), "average")
    groups = hierarchy.fcluster(tree, VARIANT * max(stray, ALIKE / 4), "distance")
    return np.where(groups == groups[:, None], counts, 0).argmax(axis=1)
