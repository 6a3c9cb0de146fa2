"""The comparison of groups: count one set of compositions in every image, and test the rates."""

from dataclasses import replace
from functools import partial

import numpy as np

from compfeat_core.compositions.layer import PatchLayer
from compfeat_core.compositions.rates import composition_rates
from compfeat_core.compositions.stage import LEVELS
from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import UNLABELLED, Corpus
from compfeat_core.images.stage import IMAGES, SPLIT
from compfeat_core.parts.stage import PARTS
from compfeat_core.patches.stage import PATCHES
from compfeat_core.pipeline import Run, Stage, require, require_array
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.compare.confounds import find_confounds
from compfeat_core.tasks.compare.differences import find_differences
from compfeat_core.tasks.compare.parts import part_rates
from compfeat_core.tasks.compare.permutation_test import Sample
from compfeat_core.tasks.compare.result import Differences
from compfeat_core.tasks.compare.settings import DifferenceSettings


class DifferencesStage(Stage[DifferenceSettings, Differences]):
    name, title = "differences", "Compare groups"
    version = 5

    def inputs(self, settings: DifferenceSettings) -> tuple[Stage]:
        return (PARTS if settings.compare_by == PARTS.name else LEVELS,)

    def precheck(self, run: Run) -> None:
        if run.status(IMAGES.name) == "done" and len(names := run.corpus.group_names) < 2:
            where = [*(f"in {name}" for name in names), *["unlabelled"] * (UNLABELLED in run.corpus.groups)]
            raise CompfeatError(
                f"Comparing needs two or more groups, and every image is {' or '.join(where)}: give a folder for each "
                "group, one folder with a subfolder for each, or a groups file."
            )

    def make(self, run: Run, settings: DifferenceSettings, job: Job) -> Differences:
        corpus, loading = run.corpus, run.image_settings
        of_parts = settings.compare_by == PARTS.name
        refs = np.array(_compared(run, of_parts), int).reshape(-1, 2)
        rates, (learner,) = part_rates if of_parts else kept_rates, self.inputs(settings)
        count = partial(rates, run, job=job)

        def relearn(sample: Corpus) -> Sample:
            again = replace(run.changed(holdout=0), results={}).with_result(IMAGES.name, sample)
            if not of_parts:  # a small sample may have no suspicious patch
                again = again.compute(SPLIT.name).with_result(PATCHES.name, run.patches)
            return rates(again.compute(learner.name, job=job.with_partials_to()), sample, job)

        own = not learner.is_applied(run)
        found = find_differences(corpus, refs, count, settings, loading, job, relearn if own else None)
        return replace(found, of_parts=of_parts, confounds=tuple(find_confounds(corpus, loading, job)))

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
            kept = set(_compared(run, found.of_parts))
            require("compared compositions", set(map(tuple, found.refs.tolist())) == kept)
            require("groups", found.images.sum() == (run.corpus.group_numbers >= 0).sum())


DIFFERENCES = DifferencesStage()


def _compared(run: Run, of_parts: bool) -> list[tuple[int, int]]:
    if of_parts:
        return [(part.layer, part.id) for part in run.parts.all]
    return [ref for ref in run.hierarchy.kept_refs if ref.order > 1]


def kept_rates(run: Run, corpus: Corpus, job: Job) -> Sample:
    """The rates (images, m) in a corpus of the run's kept compositions above level 1, and its cells (images,)."""
    layer, hierarchy = PatchLayer(corpus, run.mixture), run.hierarchy
    cells = [hierarchy.cells(ref) for ref in hierarchy.kept_refs if ref.order > 1]
    return Sample(composition_rates(layer, cells, job), layer.grid_shapes.prod(axis=1))
