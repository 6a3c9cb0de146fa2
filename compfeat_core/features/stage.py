"""The map of the images by their features, as a stage. The matrix itself is large, and is made when it is asked for."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from compfeat_core.features.figures import map_sheet, neighbours_sheet, tested_groups, verdict
from compfeat_core.features.likeness import Likeness, likeness_of
from compfeat_core.features.matrix import matrix_of
from compfeat_core.features.settings import SOURCE_STAGES, FeatureSettings
from compfeat_core.images.figures import ImageFocus, chosen_image
from compfeat_core.images.groups import unlabelled_notice
from compfeat_core.images.split import copies_notice, independent_units
from compfeat_core.images.stages import IMAGES
from compfeat_core.job import Job
from compfeat_core.pipeline import Aim, Command, Data, Kind, Run, Stage, Step, named, require, require_array
from compfeat_core.wording import counted


class FeatureMap(Stage[FeatureSettings, Likeness]):
    name, title = "map", "Features"
    help = "Each image as a row of numbers: which images are alike, and whether the groups can be told apart."
    method = "Each image was described by a row of features (from: {features_from}; horizontal bands: {bands})."
    guidance = (
        "Press Run to describe each image by its features. For photographs, first choose “recognition” as the kind "
        "of images, in the Images step."
    )
    settings, result, figure_settings = FeatureSettings, Likeness, (ImageFocus,)
    version = 2
    command = Command(name, "map the images by their features, and test whether their groups can be told apart")
    step = Step("features", title, help, Aim.COMPARE)
    presets: ClassVar = {"recognition": {"features_from": "arrangements", "bands": 3, "separate_views": True}}

    def inputs(self, settings: FeatureSettings) -> tuple[Stage]:
        return (named(SOURCE_STAGES[settings.features_from]),)

    def make(self, run: Run, settings: FeatureSettings, job: Job) -> Likeness:
        corpus = IMAGES.of(run)
        features, units = matrix_of(run, corpus, settings, job).features, independent_units(corpus, job)
        notices = tuple(filter(None, [copies_notice(corpus), unlabelled_notice(corpus)]))
        return replace(likeness_of(features, corpus.group_numbers, units, job), notices=notices)

    def check(self, run: Run) -> None:
        found, mapped = self.of(run), len(self.of(run).images)
        last = len(IMAGES.of(run)) - 1 if run.coherent(self.name) else np.inf
        require_array("mapped images", found.images, (mapped,), "iu", 0, last)
        require_array("places on the map", found.places, (mapped, 2), "f")
        require_array("places on the map", found.variance, (2,), "f")
        require_array("neighbours", found.neighbours, (mapped, -1), "iu", 0, last)
        require_array("neighbours", found.similarity, found.neighbours.shape, "f")
        require_array("confusions", found.confusion, (len(found.confusion),) * 2, "iu", 0)
        require("accuracy", len(found.interval) in (0, 2 * bool(found.confusion.size)))
        require("units", len(found.units) in (0, mapped))
        if run.coherent(self.name):
            require("groups", set(found.untested) <= set(range(len(IMAGES.of(run).group_names))))

    def summary(self, run: Run) -> Data:
        found, corpus = self.of(run), IMAGES.of(run)
        rows = zip(found.images.tolist(), found.places.tolist(), found.neighbours.tolist(), strict=True)
        images = [
            {"name": corpus.names[image], "place": place, "neighbours": [corpus.names[each] for each in nearest]}
            for image, place, nearest in rows
        ]
        for image, unit in zip(images, found.units, strict=False):
            image["unit"] = unit + 1
        tested = {
            "groups": tested_groups(found, corpus),
            "untested": [corpus.group_names[group] for group in found.untested],
            "accuracy": found.accuracy,
            "interval": list(found.interval) or None,
            "chance": found.chance,
            "beats_chance": found.beats_chance,
            "confusion": found.confusion.tolist(),
            "notices": list(found.notices),
        }
        return {self.name: {"columns": found.columns, **tested, "images": images}}

    def lines(self, run: Run) -> Iterator[str]:
        yield f"\n{counted(self.of(run).columns, 'feature')} for each image. {verdict(self.of(run), IMAGES.of(run))}"

    def warnings(self, run: Run) -> list[str]:
        return list(self.of(run).notices)

    def figures(self, run: Run) -> Iterator[Kind]:
        found = self.of(run)
        yield Kind("map", "Map of the images", lambda _: map_sheet(found, IMAGES.of(run)))
        title = "An image's nearest neighbours"
        yield Kind("neighbours", title, lambda request: neighbours_sheet(found, run, chosen_image(request)), ("image",))


MAP = FeatureMap()
