"""The map of a feature matrix: principal components, nearest neighbours, and a cross-validated ridge classifier."""

from dataclasses import dataclass

import numpy as np

from compfeat_core.compositions.ranks import occurrence_numbers
from compfeat_core.runtime.job import Job

MAX_MAPPED = 2000
NEIGHBOURS = 8
FOLDS = 5
COLUMNS_PER_BLOCK = 2048
MIN_UNITS = 2
"""For a group to be tested: one to learn from, and one to test."""
SHARED_FOLDS = 1 + 2 / np.pi
"""The folds learn from each other's images, which by chance makes a linear rule's accuracy vary so many times more."""
INTERCEPT = 1000
"""A constant feature. Without it, the centring over all the images would tie a fold's guesses to each other."""
RIDGES = np.logspace(-2, 1, 7)
"""Penalties to choose among, for a Gram matrix whose diagonal averages 1."""


@dataclass(frozen=True, eq=False)
class ImageMap:
    """The places and neighbours of m images (all, or a sample of MAX_MAPPED), and the test of their groups."""

    columns: int
    images: np.ndarray
    """(m,) rows of the matrix, ascending."""
    places: np.ndarray
    """(m, 2) along the first two principal components."""
    variance: np.ndarray
    """(2,) the share of it that each component has."""
    neighbours: np.ndarray
    """(m, up to NEIGHBOURS) rows of the matrix, the most alike first."""
    similarity: np.ndarray
    """(m, up to NEIGHBOURS) the cosine to each."""
    confusion: np.ndarray
    """(groups, groups) cross-validated: how many images of each group were taken for each. Empty if untested."""
    untested: tuple[int, ...] = ()
    """The groups that have too few units, and so no row of `confusion`."""
    interval: tuple[float, ...] = ()
    """The ends of the accuracy's 95% interval, if it has one."""
    units: tuple[int, ...] = ()
    """(m,) each one's independent unit."""
    notices: tuple[str, ...] = ()
    """Sentences on which images were tested, and which as one."""

    @property
    def accuracy(self) -> float | None:
        """The mean over the groups, so that chance is one over their number."""
        return float((self.confusion.diagonal() / self.confusion.sum(axis=1)).mean()) if self.confusion.size else None

    @property
    def chance(self) -> float | None:
        """The accuracy of guessing; None if there was no test."""
        return 1 / len(self.confusion) if self.confusion.size else None

    @property
    def beats_chance(self) -> bool | None:
        """Whether the accuracy's whole interval lies above chance; None if it has none."""
        return self.interval[0] > 1 / len(self.confusion) if self.interval else None


def map_images(values: np.ndarray, groups: np.ndarray, units: np.ndarray, job: Job) -> ImageMap:
    """The map of values (images, columns). `groups` and `units` (images,) number from 0; −1 is no group."""
    from scipy.linalg import eigh

    images, all_groups = _sample(groups, units), int(groups.max()) + 1
    gram, count = _gram(values, images, job), len(images)
    strengths, axes = job.call(lambda: eigh(gram, subset_by_index=(max(count - 2, 0), count - 1)))
    places, variance = np.zeros((count, 2)), np.zeros(2)
    for axis, (strength, along) in enumerate(zip(strengths[::-1].clip(0), axes.T[::-1], strict=True)):
        places[:, axis] = along * np.sqrt(strength) * np.sign(along[np.abs(along).argmax()])
        variance[axis] = strength / count
    lengths = np.sqrt(gram.diagonal()).clip(1e-12)
    cosines = gram / lengths / lengths[:, None]
    np.fill_diagonal(cosines, -np.inf)
    nearest = np.argsort(-cosines, axis=1, kind="stable")[:, : min(NEIGHBOURS, count - 1)]
    similarity = np.take_along_axis(cosines, nearest, axis=1)
    groups, units = groups[images], units[images]
    pairs = np.unique(np.column_stack([groups, units])[groups >= 0], axis=0)
    enough = np.bincount(pairs[:, 0], minlength=all_groups) >= MIN_UNITS
    confusion, interval = np.zeros((0, 0), np.int64), []
    if enough.sum() > 1:
        tested = np.isin(groups, np.flatnonzero(enough))
        labels = (enough.cumsum() - 1)[groups[tested]]
        confusion = _confusion(gram[tested][:, tested], labels, units[tested], job)
        interval = _interval(confusion, labels, units[tested])
    untested = tuple(np.flatnonzero(~enough).tolist())
    mapped = (images, places, variance, images[nearest], similarity)
    return ImageMap(values.shape[1], *mapped, confusion, untested, tuple(interval), tuple(units.tolist()))


def _sample(groups: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Images at random: two of each group, and then in proportion to its size.

    Every unit gives one before any gives a second, and unlabelled images give way to those that can be tested.
    """
    shuffled = np.random.default_rng(0).permutation(len(groups))
    shuffled = shuffled[np.argsort(occurrence_numbers((units * (groups.max() + 2) + groups)[shuffled]), kind="stable")]
    own = groups[shuffled]
    turns = occurrence_numbers(own)
    shares = (turns - 1) / np.bincount(own + 1)[own + 1] + (own < 0) * (turns >= MAX_MAPPED // 4)
    return np.sort(shuffled[np.lexsort([own, shares])[:MAX_MAPPED]])


def _gram(values: np.ndarray, images: np.ndarray, job: Job) -> np.ndarray:
    """(m, m) products of the standardized square roots: rates are skewed, and roots even their spread."""
    gram = np.zeros((len(images), len(images)))
    for first in range(0, values.shape[1], COLUMNS_PER_BLOCK):
        job.report("Comparing the images", first, values.shape[1])
        roots = np.sqrt(values[images, first : first + COLUMNS_PER_BLOCK])
        roots = roots[:, np.ptp(roots, axis=0) > 1e-6]
        roots = (roots - roots.mean(axis=0)) / roots.std(axis=0)
        gram += roots @ roots.T
    return gram / (gram.diagonal().mean() or 1)


def _confusion(gram: np.ndarray, groups: np.ndarray, units: np.ndarray, job: Job) -> np.ndarray:
    """The images of one unit, such as a PDF's pages, are too alike to test each other, and so share a fold."""
    _, firsts, unit = np.unique(units, return_index=True, return_inverse=True)
    count = groups.max() + 1
    # Dealt in turn within each group, so that every fold learns from every group.
    folds = (np.argsort(np.argsort(groups[firsts], kind="stable")) % FOLDS)[unit]
    confusion = np.zeros((count, count), np.int64)
    tested = [folds == fold for fold in np.unique(folds)]
    for done, (test, guesses) in enumerate(job.map(lambda test: (test, _guesses(gram, groups, test)), tested), 1):
        np.add.at(confusion, (groups[test], guesses), 1)
        job.report("Telling the groups apart", done, len(tested))
    return confusion


def _interval(confusion: np.ndarray, groups: np.ndarray, units: np.ndarray) -> list[float]:
    """Clopper and Pearson's, for as many independent trials as would give the accuracy its variance."""
    from scipy.special import betaincinv

    sizes = confusion.sum(axis=1)
    accuracy = (confusion.diagonal() / sizes).mean()
    weights = np.bincount(units, 1 / sizes[groups] / len(sizes))
    trials = 1 / np.square(weights).sum() / SHARED_FOLDS
    right, wrong = trials * accuracy, trials * (1 - accuracy)
    low = betaincinv(right, wrong + 1, 0.025) if right else 0
    return [float(low), float(betaincinv(right + 1, wrong, 0.975) if wrong else 1)]


def _guesses(gram: np.ndarray, groups: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Ridge regression on the other images, with the penalty whose leave-one-out error is least."""
    targets = np.eye(groups.max() + 1)[groups[~test]]
    targets /= targets.mean(axis=0).clip(1e-9)  # a small group counts as much as a large one
    strengths, axes = np.linalg.eigh(gram[~test][:, ~test] + INTERCEPT)
    fits = []
    for ridge in RIDGES:
        weights = axes @ (axes.T @ (targets - 1) / (strengths + ridge)[:, None])
        errors = weights / (axes**2 @ (1 / (strengths + ridge)))[:, None]
        fits.append((np.square(errors).sum(), weights))
    return ((gram[test][:, ~test] + INTERCEPT) @ min(fits, key=lambda fit: fit[0])[1]).argmax(axis=1)
