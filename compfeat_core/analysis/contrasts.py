"""Which rates differ between groups: intervals, an effect size, and a permutation test over all the rates at once."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from compfeat_core.job import Job

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MIN_SHUFFLES = 2000
SHUFFLES_IN_TAIL = 20
"""A stricter test shuffles more, so that at least this many shuffles lie beyond its level."""
MIN_OCCURRENCES = 0.1
"""In a unit. Posteriors are never quite 0, and less than this is tested as none."""
TIE = 1e-4
"""Float32 sums cannot tell effects this close apart, relatively."""
MAX_BLOCK_COLUMNS, MAX_BLOCK_SUMS = 128, 1 << 22


@dataclass(frozen=True, eq=False)
class Contrast:
    """Of m rates, in some groups."""

    units: np.ndarray
    """(groups,) how many independent units each has."""
    rates: np.ndarray
    """(m, groups) the mean over the units."""
    low: np.ndarray
    high: np.ndarray
    """(m, groups) each rate's 95% interval."""
    effect: np.ndarray
    """(m,) η²: the share of the variance among the units' root rates that lies between the groups."""
    p: np.ndarray
    """(m,) corrected for all m."""

    def take(self, rows: np.ndarray) -> "Contrast":
        return Contrast(self.units, *(each[rows] for each in (self.rates, self.low, self.high, self.effect, self.p)))

    @property
    def least_p(self) -> float:
        """What even a perfect separation would give, with groups of these sizes."""
        sizes = self.units.tolist()
        return math.prod(map(math.factorial, Counter(sizes).values())) / _labellings(sizes)


def contrast(
    rates: np.ndarray, labels: np.ndarray, positions: np.ndarray, level: float, random: np.random.Generator, job: Job
) -> Contrast:
    """For rates (units, m), each unit's group (units,) from 0, and the positions (units,) that it was counted over."""
    units = np.bincount(labels)
    estimates = [_estimate(rates[labels == group], positions[labels == group].sum()) for group in range(len(units))]
    # Roots even out the spread of skewed rates. Ranks would lose small groups, in which some rate always separates.
    roots = np.sqrt(np.where(rates * np.median(positions) < MIN_OCCURRENCES, 0, rates), dtype=float)
    varies = np.ptp(roots, axis=0) > 0
    roots = (roots - roots.mean(axis=0)) * varies
    roots = (roots / np.where(varies, np.linalg.norm(roots, axis=0), 1)).astype(np.float32)
    effect = _effects(_summing(labels[None]), roots, units)[0].astype(float).clip(0, 1)
    shuffles = _shuffles(labels, max(MIN_SHUFFLES, round(SHUFFLES_IN_TAIL / level)), random)
    mean, low, high = np.stack(estimates, axis=-1)
    return Contrast(units, mean, low, high, effect, _corrected_p(roots, effect, shuffles, units, job))


def _estimate(rates: np.ndarray, positions: int) -> np.ndarray:
    """(3, m) the mean of rates (units, m), and the ends of Student's interval for its logarithm.

    A sample of skewed rates usually lacks the rare high ones. So, as in Fay and Feuer's (1997) interval for weighted
    counts, the upper end allows for one more of the largest that was seen; or for one occurrence, if none was.
    """
    from scipy.special import stdtrit

    count, mean, one = len(rates), rates.mean(axis=0, dtype=float), 1 / max(positions, 1)
    if count < 2:
        return np.stack([mean, np.zeros_like(mean), np.ones_like(mean)])
    # Units can agree by luck when events are rare, so never claim less variance than Poisson counts have.
    variance = np.maximum(rates.var(axis=0, ddof=1, dtype=float) / count, mean * one)
    unseen, t = np.maximum((rates.max(axis=0) - mean) / count, one), stdtrit(count - 1, 0.975)
    low = mean * np.exp(-t * np.sqrt(variance) / np.maximum(mean, 1e-300))
    high = (mean + unseen) * np.exp(t * np.sqrt(variance + unseen**2) / (mean + unseen))
    return np.stack([mean, low, high.clip(max=1)])


def _corrected_p(
    roots: np.ndarray, effect: np.ndarray, shuffles: np.ndarray, units: np.ndarray, job: Job
) -> np.ndarray:
    """(m,) by Westfall and Young's (1993) step-down: an effect meets each shuffle's largest, of it and the weaker.

    That holds the risk of any false finding at the level, whatever the rates' distribution and however they correlate.
    """
    summing, rising = _summing(shuffles), np.argsort(effect, kind="stable")
    width = min(max(MAX_BLOCK_SUMS // summing.shape[0], 1), MAX_BLOCK_COLUMNS)
    blocks = [rising[start : start + width] for start in range(0, len(rising), width)]

    def shuffled(block: np.ndarray) -> np.ndarray:
        return np.maximum.accumulate(_effects(summing, roots.take(block, axis=1), units), axis=1)

    p, largest = np.ones(len(effect)), np.zeros((len(shuffles), 1), np.float32)
    for done, (block, effects) in enumerate(zip(blocks, job.map(shuffled, blocks), strict=True), 1):
        largest = np.maximum(effects, largest[:, -1:])
        p[block] = (largest >= effect[block] * (1 - TIE) - TIE**2).mean(axis=0)
        job.report("Shuffling the groups", done, len(blocks))
    p[rising[::-1]] = np.maximum.accumulate(p[rising[::-1]])
    return p


def _summing(labellings: np.ndarray) -> "csr_array":
    """(labellings · groups, units): it sums each group's units, at a cost that does not grow with the groups."""
    from scipy.sparse import csr_array

    ends = np.tile(np.bincount(labellings[0]), len(labellings)).cumsum()
    members = np.argsort(labellings, axis=1, kind="stable").ravel()
    return csr_array((np.ones(len(members), np.float32), members, np.append(0, ends)))


def _effects(summing: "csr_array", roots: np.ndarray, units: np.ndarray) -> np.ndarray:
    """(labellings, m) for roots (units, m) whose columns have a mean of 0 and a length of 1."""
    sums = (summing @ roots).reshape(summing.shape[0] // len(units), len(units), roots.shape[1])
    return (sums**2 / units[:, None].astype(np.float32)).sum(axis=1)


def _shuffles(labels: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """(up to count, units) every labelling if there are few, and otherwise random ones; the true one is among them."""
    sizes = np.bincount(labels).tolist()
    if _labellings(sizes) <= count:
        return np.array(list(_every_labelling(np.zeros_like(labels), sizes)))
    return np.vstack([labels, random.permuted(np.tile(labels, (count - 1, 1)), axis=1)])


def _labellings(sizes: list[int]) -> int:
    return math.factorial(sum(sizes)) // math.prod(map(math.factorial, sizes))


def _every_labelling(labels: np.ndarray, sizes: list[int]) -> Iterator[np.ndarray]:
    """The last group takes each choice of the units that are still in group 0, and so on down."""
    if len(sizes) == 1:
        yield labels
        return
    for chosen in combinations(np.flatnonzero(labels == 0).tolist(), sizes[-1]):
        marked = labels.copy()
        marked[list(chosen)] = len(sizes) - 1
        yield from _every_labelling(marked, sizes[:-1])
