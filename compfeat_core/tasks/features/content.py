"""What a typical image of a set holds, told from a glance at a few. That decides how they are best described."""

from collections.abc import Sequence
from enum import StrEnum

import numpy as np
from PIL import Image

from compfeat_core.images.scale.resize import fit_shape
from compfeat_core.parts.ink import INKED, border_of, ink_of
from compfeat_core.runtime.job import Job

GLANCE_SIDE, SMALL_SIDE, LARGE_SIDE = 48, 96, 200
RECURS = 0.93
"""Scattered marks are one shape, such as ÷, if most images match another so well. Clutter reaches about 0.91."""


class Content(StrEnum):
    """What a typical image holds. Experiments keep these words."""

    SHAPE = "one shape on a plain ground"
    CLUTTER = "several shapes on a plain ground"
    SMALL = "a small picture"
    SCENE = "a photograph or a page"


def content_of(images: Sequence[np.ndarray], side: float, job: Job) -> Content:
    """For some gray or RGB images, which are about `side` pixels across."""
    from compfeat_core.parts.shapes import describe_shapes, similarities  # imports SciPy

    bare, joined, in_few = np.median(list(job.map(_glance, images)), axis=0)
    if bare <= 0.8 or (side >= LARGE_SIDE and in_few < 0.5):
        return Content.SMALL if side < SMALL_SIDE else Content.SCENE
    if joined > 0.85:
        return Content.SHAPE
    shapes = describe_shapes(images)
    if np.median((similarities(shapes, shapes, job) - np.eye(len(images))).max(axis=1)) > RECURS:
        return Content.SHAPE
    return Content.CLUTTER if side < LARGE_SIDE else Content.SCENE


def _glance(image: np.ndarray) -> tuple[float, float, float]:
    """The share of its border that is bare ground; of its ink that hangs together; and that is in a few marks."""
    from scipy.ndimage import binary_dilation

    size, channels = fit_shape(image.shape[:2], GLANCE_SIDE)[::-1], np.atleast_3d(image).transpose(2, 0, 1)
    reduced = (Image.fromarray(each).resize(size, Image.Resampling.BILINEAR) for each in channels)
    small = ink_of(np.dstack([np.asarray(each) for each in reduced]))
    near, marks = binary_dilation(small > INKED, iterations=max(small.shape) // 24 or 1), ink_of(image) > 0.35
    return (border_of(small) <= 0.15).mean(), _in_largest(1, near, small > INKED), _in_largest(10, marks, marks)


def _in_largest(count: int, regions: np.ndarray, marked: np.ndarray) -> float:
    """The share of the marked pixels that lie in the `count` connected regions with the most."""
    from scipy.ndimage import label

    sizes = np.bincount(label(regions, np.ones((3, 3)))[0][marked])
    return np.sort(sizes)[-count:].sum() / max(sizes.sum(), 1)
