"""Samples of the units that are as large in one group as in another.

A rate from ten pages, or from a large image, is steadier and less often 0 than one from a small page. Shuffling would
take that for a difference between the groups, so the test sees only as much of a unit as the other groups' units have.
"""

from dataclasses import replace

import numpy as np

from compfeat_core.compositions.ranks import occurrence_numbers
from compfeat_core.errors import CompfeatError
from compfeat_core.images.boxes import to_source
from compfeat_core.images.corpus import Corpus, make_shards, pack_views
from compfeat_core.images.loader.page import binarize_page
from compfeat_core.images.originals import read_gray
from compfeat_core.images.raster import Gray
from compfeat_core.images.settings import ImageSettings
from compfeat_core.runtime.job import Job

QUANTILES = 1000
SIDE_TOLERANCE = 0.025
MAX_VARIANCE_RATIO = 1.25


def equal_samples(
    labels: np.ndarray, units: np.ndarray, shapes: np.ndarray, most: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The images (k,) to test, at `most` so many of a unit, and the shapes (k, 2) to crop them to.

    It takes each unit's group (units,), and each image's unit (images,) and shape (images, 2).
    """
    sizes = np.bincount(units).clip(max=most)
    wanted = _least_of_rank(sizes, labels, np.lexsort([random.random(len(sizes)), sizes]))
    shuffled = np.lexsort([random.random(len(units)), units])
    images = np.sort(shuffled[occurrence_numbers(units[shuffled]) < wanted[units[shuffled]]])
    shapes, units = shapes[images], units[images]
    order = np.lexsort([random.random(len(images)), shapes[:, 0], shapes.prod(axis=1), wanted[units]])
    least = np.column_stack([_least_of_rank(sides, labels[units], order) for sides in shapes.T])
    return images, np.where(least < (1 - SIDE_TOLERANCE) * shapes, least, shapes)


def images_per_unit(rates: np.ndarray, labels: np.ndarray, units: np.ndarray) -> int:
    """The most images of a unit whose mean is about as steady in one group as in another, for rates (images, m).

    Ten shots of one scene are no steadier than one, and ten pages are. With an intraclass correlation ρ, the mean of k
    images has ρ + (1 − ρ) / k of the variance of one.
    """
    sizes, correlations = np.bincount(units), []
    for group in np.unique(labels[sizes > 1]):
        images = np.flatnonzero(labels[units] == group)
        images = images[np.argsort(units[images], kind="stable")]
        roots, together = np.sqrt(rates[images]), np.diff(units[images]) == 0
        within, total = (np.diff(roots, axis=0)[together] ** 2).mean(axis=0) / 2, roots.var(axis=0, ddof=1)
        if total.any():
            correlations.append(np.clip(1 - (within[total > 0] / total[total > 0]).mean(), 0, 1))
    low, high = min(correlations, default=0), max(correlations, default=0)
    others = np.arange(sizes.max())
    return int(np.count_nonzero(1 + others * high <= MAX_VARIANCE_RATIO * (1 + others * low)))


def _least_of_rank(sizes: np.ndarray, labels: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Each size (n,), lowered to the least that any group has at the same quantile of `order`."""
    groups = np.split(order[np.argsort(labels[order], kind="stable")], np.bincount(labels).cumsum()[:-1])
    quantiles, least = (np.arange(QUANTILES) + 0.5) / QUANTILES, sizes.copy()
    envelope = np.min([sizes[group[(quantiles * len(group)).astype(int)]] for group in groups], axis=0)
    for group in groups:
        least[group] = envelope[((np.arange(len(group)) + 0.5) / len(group) * QUANTILES).astype(int)]
    return np.minimum(least, sizes)


def crop_images(
    corpus: Corpus, shapes: np.ndarray, settings: ImageSettings, random: np.random.Generator, job: Job
) -> Corpus:
    """Each image cut to its shape (images, 2) at a random place, and thresholded as an image of that size would be."""
    corners = random.integers(corpus.shapes - shapes + 1)

    def crop(image: int) -> np.ndarray:
        if (shapes[image] == corpus.shapes[image]).all():
            return corpus.packed(image)
        try:
            values = read_gray(corpus, image, settings)
        except CompfeatError:  # the source is gone
            values = corpus.shades(image)
        (top, left), (height, width) = corners[image], shapes[image]
        gray = Gray(values[top : top + height, left : left + width].copy(), bool(np.isin(values, (0, 1)).all()))
        return pack_views(binarize_page(gray, settings)[0], corpus.gray_levels)

    shards = make_shards(job.track("Cropping to equal sizes", job.map(crop, range(len(corpus))), len(corpus)))
    boxes = to_source(corpus, np.arange(len(corpus)), np.hstack([corners, shapes]))
    return replace(corpus, boxes=boxes, shapes=shapes, shards=shards)
