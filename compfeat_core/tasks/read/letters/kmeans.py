"""Cluster descriptors into letters by k-means, under a within-class metric, and group letters into variants."""

from itertools import permutations

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

from compfeat_core.runtime.job import blocks

AT_ONCE = 2048
SEEDS_PER_CLUSTER = 2.5
SEEDS_AT_ONCE = 32
WEIGHT = 0.6
"""A cluster weighs as this power of its count, so that the common letters do not take all the clusters."""
ALIKE = 0.02
"""Clusters are always merged if that costs less."""
MAX_COMPARED = 9000
MATCHED = 0.8
"""The share of descriptors whose nearest is taken to be the same letter."""
SHRINKAGE = 1.0
"""A direction is shrunk once descriptors stray along it by about this many times the mean."""
VARIANT = 3.0
"""The squared distance between variants, as a multiple of that from a usual descriptor to its cluster."""


def distances(descriptors: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(m, k) squared distances from descriptors (m, d) to centres (k, d)."""
    found = descriptors @ (-2 * centres.T)
    found += (centres**2).sum(axis=1)
    found += (descriptors**2).sum(axis=1)[:, None]
    return np.maximum(found, 0, out=found)


def nearest(descriptors: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(m,) the nearest of `centres` (k, d) to each descriptor (m, d)."""
    parts = (descriptors[block] for block in blocks(len(descriptors), AT_ONCE))
    return np.concatenate([(part @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1) for part in parts])


def means(descriptors: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """(k, d) the mean of the descriptors (m, d) in each of `clusters` (m,)."""
    shares = (1 / np.bincount(clusters)[clusters]).astype(np.float32)
    return sparse.csr_array((shares, (clusters, np.arange(len(clusters))))) @ descriptors


def _renumber(clusters: np.ndarray) -> np.ndarray:
    return np.unique(clusters, return_inverse=True)[1]


def cluster(descriptors: np.ndarray, most: int, random: np.random.Generator, alike: float = ALIKE) -> np.ndarray:
    """(m,) clusters of descriptors (m, d): too many by k-means, then merged to `most` as by Ward (1963)."""
    clusters = _renumber(nearest(descriptors, _seeds(descriptors, round(SEEDS_PER_CLUSTER * most), random)))
    clusters = _renumber(nearest(descriptors, means(descriptors, clusters)))
    clusters = _renumber(_merge(means(descriptors, clusters), np.bincount(clusters), most, alike)[clusters])
    return _renumber(nearest(descriptors, means(descriptors, clusters)))


def _seeds(descriptors: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Each is drawn by its squared distance from those before (Arthur and Vassilvitskii 2007)."""
    seeds, far = [], np.full(len(descriptors), 1e3)
    for _ in range(-(-min(count, len(descriptors)) // SEEDS_AT_ONCE) + 1):
        seeds.append(descriptors[np.unique(random.choice(len(descriptors), SEEDS_AT_ONCE, p=far / far.sum()))])
        far = np.minimum(far, distances(seeds[-1], descriptors).min(axis=0) + 1e-9)
    return np.vstack(seeds)


def _merge(centres: np.ndarray, counts: np.ndarray, most: int, alike: float) -> np.ndarray:
    """What each cluster (k,) becomes, when at most `most` are left and no two are alike."""
    centres, counts, into = centres.copy(), counts.astype(np.float32), np.arange(len(centres))
    left = into.copy()
    while len(left) > 1:
        lightness = counts[left] ** -WEIGHT
        costs = distances(centres[left], centres[left]) / (lightness + lightness[:, None])
        np.fill_diagonal(costs, np.inf)
        partners, least, own = costs.argmin(axis=1), costs.min(axis=1), np.arange(len(left))
        excess = len(left) - most
        limit = max(alike, np.sort(least)[excess // 2]) if excess > 0 else alike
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


def within_class_metric(descriptors: np.ndarray) -> np.ndarray:
    """(d, d) a map that shrinks the ways in which one letter differs from page to page, such as in its inking.

    They show in the step from each of `descriptors` (m, d), in page order, to the nearest in another third of them.
    """
    if len(descriptors) < 3 * descriptors.shape[1]:
        return np.eye(descriptors.shape[1], dtype=np.float32)
    thirds = np.array_split(_unit(descriptors[:: -(-len(descriptors) // MAX_COMPARED)]), 3)
    steps = np.vstack([own[::2] - other[nearest(own[::2], other)] for own, other in permutations(thirds, 2)])
    lengths = (steps**2).sum(axis=1)
    steps = steps[lengths <= np.quantile(lengths, MATCHED)].astype(float)
    spreads, directions = np.linalg.eigh(steps.T @ steps / len(steps))
    floor = SHRINKAGE * spreads.mean() + 1e-5
    return (directions * np.sqrt(floor / (floor + spreads))).astype(np.float32)


def apply_metric(descriptors: np.ndarray, metric: np.ndarray) -> np.ndarray:
    """Descriptors (m, d) in the space where letters are told apart: heavy or faint print is there the same."""
    return _unit(descriptors) @ metric


def _unit(descriptors: np.ndarray) -> np.ndarray:
    return descriptors / np.maximum(np.linalg.norm(descriptors, axis=1, keepdims=True), 1e-6)


def variant_heads(descriptors: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """(k,) the commonest of each cluster's variants: those that differ from it little more than its members do."""
    centres, counts = means(descriptors, clusters), np.bincount(clusters)
    if len(centres) < 2:
        return np.zeros(1, np.int64)
    stray = np.median(((descriptors - centres[clusters]) ** 2).sum(axis=1))
    tree = hierarchy.linkage(pdist(centres, "sqeuclidean"), "average")
    groups = hierarchy.fcluster(tree, VARIANT * max(stray, ALIKE / 4), "distance")
    return np.where(groups == groups[:, None], counts, 0).argmax(axis=1)
