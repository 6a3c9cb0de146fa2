"""Which rates differ between groups: intervals, an effect size, and a permutation test over all the rates at once."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from compfeat_core.runtime.job import Job, blocks

MIN_SHUFFLES = 2000
SHUFFLES_IN_TAIL, FEW_IN_TAIL, MANY_UNITS = 20, 4, 2000
"""A stricter test shuffles more, so that this many shuffles lie beyond its level. With many units, few do: the level
holds all the same, and a little power is traded for time."""
MIN_OCCURRENCES = 0.1
"""In a unit. Posteriors are never quite 0, and less than this is tested as none."""
TIE = 1e-4
"""Float32 sums cannot tell effects this close apart, relatively."""
HOPELESS = 10
"""Shuffling stops at MIN_SHUFFLES if every p is then so many times the level."""
MAX_BLOCK = 1 << 21
"""The labels or sums that a thread holds at once."""
COLUMNS_PER_BLOCK = 64
MAX_DENSE_GROUPS = 12
"""Up to so many, a dense product sums the groups sooner than a sparse one."""


class Sample(NamedTuple):
    """The rates of n images or units."""

    rates: np.ndarray
    """(n, m)"""
    positions: np.ndarray
    """(n,) those that each was counted over."""

    def take(self, rows: np.ndarray) -> "Sample":
        return Sample(self.rates[rows], self.positions[rows])


@dataclass(frozen=True, eq=False)
class RateTest:
    """The estimates and the test of m rates in some groups."""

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

    def take(self, rows: np.ndarray) -> "RateTest":
        """The same for some of the rates."""
        return RateTest(self.units, *(each[rows] for each in (self.rates, self.low, self.high, self.effect, self.p)))

    @property
    def least_p(self) -> float:
        """What even a perfect separation would give, with groups of these sizes."""
        sizes = self.units.tolist()
        return math.prod(map(math.factorial, Counter(sizes).values())) / _labellings(sizes)


def compare_rates(
    whole: Sample,
    tested: Sample,
    labels: np.ndarray,
    level: float,
    random: np.random.Generator,
    job: Job,
    inflation: float = 1,
) -> RateTest:
    """Estimates from the `whole` units, and the test from samples of them. `labels` (units,) are groups, from 0.

    An effect is divided by the `inflation` of `design_effect` before it meets the shuffles.
    """
    units = np.bincount(labels)
    groups = map(whole.take, np.split(np.argsort(labels, kind="stable"), units.cumsum()[:-1]))
    mean, low, high = np.stack([_estimate(rates, positions.sum()) for rates, positions in groups], axis=-1)
    roots, least = np.empty(tested.rates.shape, np.float32), MIN_OCCURRENCES / max(np.median(tested.positions), 1)
    for block in blocks(tested.rates.shape[1], COLUMNS_PER_BLOCK):
        roots[:, block] = _roots(tested.rates[:, block], least)
    effect = _effects(labels[None], roots, units)[0].astype(float).clip(0, 1)
    return RateTest(units, mean, low, high, effect, _corrected_p(roots, effect / inflation, labels, level, random, job))


def design_effect(labels: np.ndarray, sources: np.ndarray) -> float:
    """How many times larger chance can make an effect if the units (n,) of one source (n,) are copies; at least 1.

    Two groups that share their units weigh double against a third. This is the largest eigenvalue of the covariance of
    the contrasts between groups (Rao and Scott 1981).
    """
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import LinearOperator, eigsh

    sizes = np.bincount(labels)
    if len(sizes) < 3 or np.bincount(sources).max() == 1:
        return 1
    members, mean = csr_array((sizes[labels] ** -0.5, (labels, sources))), np.sqrt(sizes / sizes.sum())

    def covariance(contrast: np.ndarray) -> np.ndarray:
        """The overall mean is no contrast, and is given the eigenvalue 1."""
        spread = members @ (members.T @ (contrast - mean * (mean @ contrast)))
        return spread + mean * (mean @ (contrast - spread))

    start = np.random.default_rng(0).random(len(sizes))
    return round(eigsh(LinearOperator((len(sizes),) * 2, covariance), 1, v0=start)[0][0], 6)


def _roots(rates: np.ndarray, least: float) -> np.ndarray:
    """(units, m) with a mean of 0 and a length of 1 in each column that varies.

    Roots even out the spread of skewed rates. Ranks would lose small groups, in which some rate always separates.
    """
    roots = np.sqrt(np.where(rates < least, 0, rates), dtype=float)
    varies = np.ptp(roots, axis=0) > 0
    roots = (roots - roots.mean(axis=0)) * varies
    return roots / np.where(varies, np.linalg.norm(roots, axis=0), 1)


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
    roots: np.ndarray, effect: np.ndarray, labels: np.ndarray, level: float, random: np.random.Generator, job: Job
) -> np.ndarray:
    """(m,) by Westfall and Young's (1993) step-down: an effect meets each shuffle's largest, of it and the weaker.

    That holds the risk of any false finding at the level, whatever the rates' distribution and however they correlate.
    """
    units, rising = np.bincount(labels), np.argsort(effect, kind="stable")
    wanted = max(MIN_SHUFFLES, round((SHUFFLES_IN_TAIL if len(labels) <= MANY_UNITS else FEW_IN_TAIL) / level))
    every = _labellings(units.tolist()) <= wanted
    rows = max(MAX_BLOCK // max(len(labels) * min(len(units), MAX_DENSE_GROUPS) // 4, len(units) * len(effect), 1), 1)

    def reached(shuffles: np.ndarray) -> tuple[np.ndarray, int]:
        largest = np.maximum.accumulate(_effects(shuffles, roots, units)[:, rising], axis=1)
        return (largest >= effect[rising] * (1 - TIE) - TIE**2).sum(axis=0), len(shuffles)

    if every:
        listed = np.array(list(_every_labelling(np.zeros_like(labels), units.tolist())))
        batches = (listed[block] for block in blocks(len(listed), rows))
    else:
        sizes = (min(rows, wanted - first) for first in range(1, wanted, rows))
        own = random.spawn(1)[0]  # or what is drawn after an early stop would depend on the threads
        batches = (own.permuted(np.tile(labels, (size, 1)), axis=1) for size in sizes)
    done = int(not every)  # the true labelling counts as one
    times = np.full(len(effect), done)
    for more, shuffles in job.map(reached, batches):
        times, done = times + more, done + shuffles
        job.report("Shuffling the groups", done, wanted)
        if not every and done >= MIN_SHUFFLES and (times[-1:] > HOPELESS * level * done).all():
            break
    p = np.ones(len(effect))
    p[rising[::-1]] = np.maximum.accumulate(times[::-1] / done)
    return p


def _effects(labellings: np.ndarray, roots: np.ndarray, units: np.ndarray) -> np.ndarray:
    """(labellings, m) for roots (units, m) whose columns have a mean of 0 and a length of 1."""
    from scipy.sparse import csc_array

    (count, size), groups = labellings.shape, len(units)
    if groups <= MAX_DENSE_GROUPS:
        members = (labellings[:, None] == np.arange(groups)[:, None]).reshape(-1, size).astype(np.float32)
    else:
        places = (labellings.T + groups * np.arange(count)).ravel()
        members = csc_array((np.ones(len(places), np.float32), places, np.arange(size + 1) * count))
    sums = (members @ roots).reshape(count, groups, roots.shape[1])
    return (sums**2 / units[:, None].astype(np.float32)).sum(axis=1)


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
