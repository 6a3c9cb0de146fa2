"""The comparison of groups: count one set of compositions in every image, and test the rates."""

from dataclasses import replace
from functools import partial

import numpy as np

from compfeat_core.compositions.layer import PatchLayer
from compfeat_core.compositions.rates import composition_rates
from compfeat_core.compositions.stage import LEVELS
from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import UNLABELLED, Corpus
from compfeat_core.images.stage import IMAGES
from compfeat_core.pipeline import Run, Stage, require, require_array
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.compare.confounds import find_confounds
from compfeat_core.tasks.compare.differences import find_differences
from compfeat_core.tasks.compare.permutation_test import Sample
from compfeat_core.tasks.compare.result import Differences
from compfeat_core.tasks.compare.settings import DifferenceSettings


class DifferencesStage(Stage[DifferenceSettings, Differences]):
    name, title = "differences", "Compare groups"
    settings, result, needs = DifferenceSettings, Differences, (LEVELS,)
    version = 3

    def precheck(self, run: Run) -> None:
        if run.status(IMAGES.name) == "done" and len(names := run.corpus.group_names) < 2:
            where = [*(f"in {name}" for name in names), *["unlabelled"] * (UNLABELLED in run.corpus.groups)]
            raise CompfeatError(
                f"Comparing needs two or more groups, and every image is {' or '.join(where)}: give a folder for each "
                "group, one folder with a subfolder for each, or a groups file."
            )

    def make(self, run: Run, settings: DifferenceSettings, job: Job) -> Differences:
        corpus, loading = run.corpus, run.image_settings
        refs = np.array([ref for ref in run.hierarchy.kept_refs if ref.order > 1], int).reshape(-1, 2)
        found = find_differences(corpus, refs, partial(kept_rates, run, job=job), settings, loading, job)
        return replace(found, confounds=tuple(find_confounds(corpus, loading, job)))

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
            kept = {ref for ref in run.hierarchy.kept_refs if ref.order > 1}
            require("compared compositions", set(map(tuple, found.refs.tolist())) == kept)
            require("groups", found.images.sum() == (run.corpus.group_numbers >= 0).sum())


DIFFERENCES = DifferencesStage()


def kept_rates(run: Run, corpus: Corpus, job: Job) -> Sample:
    """The rates (images, m) in a corpus of the run's kept compositions above level 1, and its cells (images,)."""
    layer, hierarchy = PatchLayer(corpus, run.mixture), run.hierarchy
    cells = [hierarchy.cells(ref) for ref in hierarchy.kept_refs if ref.order > 1]
    return Sample(composition_rates(layer, cells, job), layer.grid_shapes.prod(axis=1))
