"""How the results of this folder are shown: their JSON, text, figures and methods."""

from collections.abc import Iterator

from compfeat_core.images.figures import ImageFocus, chosen_image
from compfeat_core.pipeline import Data, Run
from compfeat_core.presentation import Aim, FigureSpec, Presenter, Step
from compfeat_core.tasks.features.figures import map_sheet, neighbours_sheet, tested_groups, verdict
from compfeat_core.tasks.features.stage import MAP
from compfeat_core.text import format_count


class MapPresenter(Presenter):
    stage = MAP
    help = "Each image as a row of numbers: which images are alike, and whether the groups can be told apart."
    method = "Each image was described by a row of features (from: {features_from}; horizontal bands: {bands})."
    guidance = "Press Run to describe each image by the features that suit such images."
    figure_settings = (ImageFocus,)
    command_help = "map the images by their features, and test whether their groups can be told apart"
    step = Step("features", stage.title, help, Aim.CLASSIFY)

    def finding(self, run: Run) -> str:
        return verdict(run.map, run.corpus)

    def summary(self, run: Run) -> Data:
        found, corpus = run.map, run.corpus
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
            "size_alone": found.by_size and found.by_size.accuracy,
            "beats_chance": found.beats_chance,
            "confusion": found.confusion.tolist(),
            "notices": list(found.notices),
        }
        return {self.name: {"columns": found.columns, **tested, "images": images}}

    def lines(self, run: Run) -> Iterator[str]:
        yield f"\n{format_count(run.map.columns, 'feature')} for each image."

    def warnings(self, run: Run) -> list[str]:
        return list(run.map.notices)

    def figures(self, run: Run) -> Iterator[FigureSpec]:
        found = run.map
        yield FigureSpec("map", "Map of the images", lambda _: map_sheet(found, run.corpus))
        title = "An image's nearest neighbours"
        yield FigureSpec(
            "neighbours", title, lambda request: neighbours_sheet(found, run, chosen_image(request)), ("image",)
        )
