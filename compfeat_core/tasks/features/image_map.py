"""The map of a feature matrix: principal components, nearest neighbours, and a cross-validated ridge classifier."""

from dataclasses import dataclass

import numpy as np

from compfeat_core.runtime.job import Job
from compfeat_core.tasks.features.ridge import (
    MIN_UNITS,
    Evaluation,
    count_units,
    evaluate_size,
    fit_ridge,
    is_finding,
    sample_classes,
)

MAX_MAPPED = 2000
NEIGHBOURS = 8
COLUMNS_PER_BLOCK = 2048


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
    by_size: Evaluation | None = None
    """The same test of the images' heights and widths alone, if those differ."""

    @property
    def evaluation(self) -> Evaluation | None:
        """None if there was no test."""
        return Evaluation(self.confusion, self.interval) if self.confusion.size else None

    @property
    def accuracy(self) -> float | None:
        """The mean over the groups, so that chance is one over their number."""
        return self.evaluation.accuracy if self.evaluation else None

    @property
    def beats_chance(self) -> bool | None:
        """Whether the whole interval lies above chance, and size does not explain it; None if it has none."""
        return is_finding(self.evaluation, self.by_size) if self.evaluation and self.interval else None


def map_images(
    values: np.ndarray, groups: np.ndarray, units: np.ndarray, job: Job, sizes: np.ndarray | None = None
) -> ImageMap:
    """The map of values (images, columns). `groups` and `units` (images,) number from 0; −1 is no group.

    `sizes` (images, 2) are tested too, as a control.
    """
    from scipy.linalg import eigh

    images, all_groups = sample_classes(groups, units, MAX_MAPPED), int(groups.max()) + 1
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
    enough = count_units(groups, units, all_groups) >= MIN_UNITS
    confusion, interval, by_size = np.zeros((0, 0), np.int64), tuple[float, ...](), None
    if enough.sum() > 1:
        tested = np.isin(groups, np.flatnonzero(enough))
        known = (enough.cumsum() - 1)[groups[tested]], units[tested], job
        if test := fit_ridge([gram[tested][:, tested]], *known).evaluation:
            confusion, interval = test.confusion, test.interval
        by_size = None if sizes is None else evaluate_size(sizes[images[tested]], *known)
    untested = tuple(np.flatnonzero(~enough).tolist())
    mapped = (images, places, variance, images[nearest], similarity)
    return ImageMap(values.shape[1], *mapped, confusion, untested, interval, tuple(units.tolist()), by_size=by_size)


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
