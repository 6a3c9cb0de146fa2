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
AREA_TOLERANCE = 0.05


def equal_samples(
    labels: np.ndarray, units: np.ndarray, shapes: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The images (k,) to test, and the shapes (k, 2) to crop them to.

    It takes each unit's group (units,), and each image's unit (images,) and shape (images, 2).
    """
    sizes = np.bincount(units)
    wanted = _least_of_rank(sizes, labels, np.lexsort([random.random(len(sizes)), sizes]))
    shuffled = np.lexsort([random.random(len(units)), units])
    images = np.sort(shuffled[occurrence_numbers(units[shuffled]) < wanted[units[shuffled]]])
    areas, units = shapes[images].prod(axis=1), units[images]
    shares = _least_of_rank(areas, labels[units], np.lexsort([random.random(len(areas)), areas, wanted[units]])) / areas
    scales = np.sqrt(np.where(shares < 1 - AREA_TOLERANCE, shares, 1))
    return images, np.rint(shapes[images] * scales[:, None]).astype(np.int64).clip(1)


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
