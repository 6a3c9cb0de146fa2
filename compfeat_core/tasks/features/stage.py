"""The map of the images by their features, as a stage. The matrix itself is large, and is made when it is asked for."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from compfeat_core.images.loader.groups import unlabelled_notice
from compfeat_core.images.split import copies_notice, independent_units
from compfeat_core.pipeline import Run, Stage, named, require, require_array
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.features.image_map import ImageMap, map_images
from compfeat_core.tasks.features.matrix import compute_matrix
from compfeat_core.tasks.features.settings import SOURCE_STAGES, FeatureSettings


class MapStage(Stage[FeatureSettings, ImageMap]):
    name, title = "map", "Features"
    version = 3
    former_defaults: ClassVar = {version: {"features_from": "compositions"} for version in (1, 2)}
    presets: ClassVar = {
        "recognition": {"features_from": "arrangements", "bands": 3, "separate_views": True},
        "handwriting": {"features_from": "arrangements"},
        "typeset": {"features_from": "arrangements"},
        "thesis": {"features_from": "compositions"},
    }

    def inputs(self, settings: FeatureSettings) -> tuple[Stage]:
        return (named(SOURCE_STAGES[settings.source]),)

    def make(self, run: Run, settings: FeatureSettings, job: Job) -> ImageMap:
        corpus = run.corpus
        features, units = compute_matrix(run, corpus, settings, job).features, independent_units(corpus, job)
        notices = tuple(filter(None, [copies_notice(corpus), unlabelled_notice(corpus)]))
        return replace(map_images(features, corpus.group_numbers, units, job, corpus.boxes[:, 2:]), notices=notices)

    def check(self, run: Run) -> None:
        found, mapped = run.map, len(run.map.images)
        last = len(run.corpus) - 1 if run.coherent(self.name) else np.inf
        require_array("mapped images", found.images, (mapped,), "iu", 0, last)
        require_array("places on the map", found.places, (mapped, 2), "f")
        require_array("places on the map", found.variance, (2,), "f")
        require_array("neighbours", found.neighbours, (mapped, -1), "iu", 0, last)
        require_array("neighbours", found.similarity, found.neighbours.shape, "f")
        require_array("confusions", found.confusion, (len(found.confusion),) * 2, "iu", 0)
        require("accuracy", len(found.interval) in (0, 2 * bool(found.confusion.size)))
        require("units", len(found.units) in (0, mapped))
        if run.coherent(self.name):
            require("groups", set(found.untested) <= set(range(len(run.corpus.group_names))))


MAP = MapStage()
