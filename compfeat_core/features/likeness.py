"""What a feature matrix shows: a map of the images, each one's neighbours, and how well it tells groups apart."""

from dataclasses import dataclass

import numpy as np

from compfeat_core.job import Job

MAX_MAPPED = 2000
NEIGHBOURS = 8
FOLDS = 5
COLUMNS_PER_BLOCK = 2048
RIDGES = np.logspace(-2, 1, 7)
"""Penalties to choose among, for a Gram matrix whose diagonal averages 1."""


@dataclass(frozen=True, eq=False)
class Likeness:
    """Of m images: all, or a sample of MAX_MAPPED."""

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

    @property
    def accuracy(self) -> float | None:
        """The mean over the groups, so that chance is one over their number."""
        return float((self.confusion.diagonal() / self.confusion.sum(axis=1)).mean()) if self.confusion.size else None


def likeness_of(values: np.ndarray, groups: np.ndarray, units: np.ndarray, job: Job) -> Likeness:
    """For values (images, columns), and numbers (images,) from 0 of each one's group and independent unit."""
    from scipy.linalg import eigh

    images = _sample(groups)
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
    confusion = _confusion(gram, groups[images], units[images], int(groups.max()) + 1, job)
    similarity = np.take_along_axis(cosines, nearest, axis=1)
    return Likeness(values.shape[1], images, places, variance, images[nearest], similarity, confusion)


def _sample(groups: np.ndarray) -> np.ndarray:
    """Images at random: two of each group, and then in proportion to its size."""
    shuffled = np.random.default_rng(0).permutation(len(groups))
    ranked = shuffled[np.argsort(groups[shuffled], kind="stable")]
    places = np.arange(len(groups)) - np.searchsorted(groups[ranked], groups[ranked])
    shares = (places - 1) / np.bincount(groups)[groups[ranked]]
    return np.sort(ranked[np.argsort(shares, kind="stable")[:MAX_MAPPED]])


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


def _confusion(gram: np.ndarray, groups: np.ndarray, units: np.ndarray, count: int, job: Job) -> np.ndarray:
    """The images of one unit, such as a PDF's pages, are too alike to test each other, and so share a fold."""
    _, firsts, unit = np.unique(units, return_index=True, return_inverse=True)
    if count < 2 or np.bincount(groups[firsts], minlength=count).min() < 2:
        return np.zeros((0, 0), np.int64)
    # Dealt in turn within each group, so that every fold learns from every group.
    folds = (np.argsort(np.argsort(groups[firsts], kind="stable")) % FOLDS)[unit]
    confusion = np.zeros((count, count), np.int64)
    tested = [folds == fold for fold in np.unique(folds)]
    for done, (test, guesses) in enumerate(job.map(lambda test: (test, _guesses(gram, groups, test)), tested), 1):
        np.add.at(confusion, (groups[test], guesses), 1)
        job.report("Telling the groups apart", done, len(tested))
    return confusion


def _guesses(gram: np.ndarray, groups: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Ridge regression on the other images, with the penalty whose leave-one-out error is least."""
    targets = np.eye(groups.max() + 1)[groups[~test]]
    targets /= targets.mean(axis=0)  # a small group counts as much as a large one
    strengths, axes = np.linalg.eigh(gram[~test][:, ~test])
    fits = []
    for ridge in RIDGES:
        weights = axes @ (axes.T @ (targets - 1) / (strengths + ridge)[:, None])
        errors = weights / (axes**2 @ (1 / (strengths + ridge)))[:, None]
        fits.append((np.square(errors).sum(), weights))
    return (gram[test][:, ~test] @ min(fits, key=lambda fit: fit[0])[1]).argmax(axis=1)
