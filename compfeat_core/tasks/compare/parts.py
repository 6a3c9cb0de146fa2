"""Comparing groups by parts and wholes, in place of compositions."""

from collections.abc import Iterator

import numpy as np

from compfeat_core.figures.sheets import Tiles
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.originals import Originals
from compfeat_core.parts.figures import match_crops
from compfeat_core.parts.occurrences import matches_in
from compfeat_core.parts.response import count_parts
from compfeat_core.pipeline import Run
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.compare.permutation_test import Sample

SEARCHED, SHOWN = 40, 10
"""Of each group: the images in which matches are looked for, and the matches."""


def part_rates(run: Run, corpus: Corpus, job: Job) -> Sample:
    """The rates (images, parts) in a corpus of the run's edges, pairs and wholes, and its cells (images,)."""
    hierarchy = run.parts.hierarchy
    rates, cells = np.zeros((len(corpus), len(hierarchy)), np.float32), np.zeros(len(corpus), np.int64)
    for image, (counts, size) in enumerate(count_parts(hierarchy, Originals(corpus, run.image_settings), job)):
        rates[image], cells[image] = counts / size, size
    return Sample(rates, cells)


def part_matches(run: Run, part: int, job: Job) -> Iterator[Tiles]:
    """For each group, a part's best matches in its first images."""
    for number, group in enumerate(run.corpus.group_names):
        images = np.flatnonzero(run.corpus.group_numbers == number)[:SEARCHED].tolist()
        yield Tiles(group, tuple(match_crops(run, matches_in(run, part, images, job, SHOWN), job)))
