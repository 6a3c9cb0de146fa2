"""How strongly edges, pairs and wholes respond to each image."""

from collections.abc import Sequence

import numpy as np

from compfeat_core.parts.features import describe
from compfeat_core.parts.result import Parts
from compfeat_core.runtime.job import Job


def part_features(
    parts: Parts, images: Sequence[np.ndarray], bands: int, job: Job
) -> tuple[np.ndarray, tuple[str, ...]]:
    """(images, columns), and the columns' names: each part's mean in each band, its peak; each whole's fit."""
    names, first = [parts.name(each) for each in range(len(parts.hierarchy))], parts.hierarchy.first_whole
    columns = [name + f" band={band + 1}" * (bands > 1) for band in range(bands) for name in names[:first]]
    columns += [f"{name} peak" for name in names[:first]] + names[first:]
    values = np.zeros((len(images), len(columns)), np.float32)
    for image, each in enumerate(describe(parts.hierarchy, images, job, bands)):
        values[image] = np.r_[each.by_place.mean(axis=2).T.ravel(), each.peaks, each.wholes]
    return values, tuple(columns)
