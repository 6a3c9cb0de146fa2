"""The comparison of groups as a stage."""

from dataclasses import replace
from functools import partial

import numpy as np

from compfeat_core.compositions.counts import recount
from compfeat_core.compositions.stage import LEVELS
from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import UNLABELLED, Corpus
from compfeat_core.images.stage import IMAGES
from compfeat_core.pipeline import Run, Stage, require, require_array
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.compare.confounds import confounds
from compfeat_core.tasks.compare.differences import Differences, DifferenceSettings, find_differences
from compfeat_core.tasks.compare.permutation_test import Sample

TASK = "Counting in each image"
MAX_COUNTS = 10_000_000
"""Held at once: an image has one for every suspicious composition, though few are kept."""


def kept_refs(run: Run) -> np.ndarray:
    """(m, 2) the order and rank of each kept composition."""
    levels = run.hierarchy.levels[1:]
    return np.array([(level.order, rank) for level in levels for rank in level.kept_ranks], int).reshape(-1, 2)


def kept_rates(run: Run, job: Job, corpus: Corpus) -> Sample:
    """The rates (images, m) of the run's kept compositions in a corpus, and the positions (images,)."""
    whole, levels = LEVELS.layer(run).with_portion(corpus), run.hierarchy.levels
    kept = np.concatenate([level.kept & (level.order > 1) for level in levels])
    rates = np.zeros((len(corpus), kept.sum()), np.float32)
    step = max(MAX_COUNTS // len(kept), 1)
    for first in range(0, len(corpus), step):
        images = list(range(len(corpus))[first : first + step])
        layer, quiet = whole.subset(images), replace(job, on_progress=lambda _: None)
        spans = [np.array([[image, 0, rows]]) for image, (rows, _) in enumerate(layer.grid_shapes)]
        job.report(TASK, first, len(corpus))
        counted = recount(
            levels, layer, quiet if len(images) < len(corpus) else job, TASK, kept, spans, with_chance=False
        )
        rates[images] = counted.counts[:, kept] / np.maximum(counted.positions[:, kept], 1)
    return Sample(rates, whole.grid_shapes.prod(axis=1))


class DifferencesStage(Stage[DifferenceSettings, Differences]):
    name, title = "differences", "Compare groups"
    settings, result, needs = DifferenceSettings, Differences, (LEVELS,)
    version = 2

    def precheck(self, run: Run) -> None:
        if run.status(IMAGES.name) == "done" and len(names := run.corpus.group_names) < 2:
            where = [*(f"in {name}" for name in names), *["unlabelled"] * (UNLABELLED in run.corpus.groups)]
            raise CompfeatError(
                f"Comparing needs two or more groups, and every image is {' or '.join(where)}: give a folder for each "
                "group, one folder with a subfolder for each, or a groups file."
            )

    def make(self, run: Run, settings: DifferenceSettings, job: Job) -> Differences:
        corpus, loading = run.corpus, run.image_settings
        found = find_differences(corpus, kept_refs(run), partial(kept_rates, run, job), settings, loading, job)
        return replace(found, confounds=tuple(confounds(corpus, loading, job)))

    def check(self, run: Run) -> None:
        found = run.differences
        require_array("group sizes", found.images, (len(found.groups),), "iu", 1)
        require_array("compared compositions", found.refs, (-1, 2), "iu", 0)
        for contrast, groups in ((found.between, len(found.groups)), *[(found.control, 2)] * bool(found.control)):
            assert contrast is not None
            require_array("group sizes", contrast.units, (groups,), "iu", 1, found.images.sum())
            for rates in (contrast.rates, contrast.low, contrast.high):
                require_array("groups' rates", rates, (len(found), groups), "f", 0)
            for numbers in (contrast.effect, contrast.p):
                require_array("groups' tests", numbers, (len(found),), "f", 0, 1)
        if run.coherent(self.name):
            kept = {(level.order, rank) for level in run.hierarchy.levels[1:] for rank in level.kept_ranks.tolist()}
            require("compared compositions", set(map(tuple, found.refs.tolist())) == kept)
            require("groups", found.images.sum() == (run.corpus.group_numbers >= 0).sum())


DIFFERENCES = DifferencesStage()
