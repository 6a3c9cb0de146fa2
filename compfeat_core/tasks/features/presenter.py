"""How the map of the images is shown, with an image's neighbours and the test of the groups."""

from collections.abc import Iterator

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import GROUP_COLOURS, Plot, Series, Sheet, Table, Tiles
from compfeat_core.images.corpus import UNLABELLED, Corpus
from compfeat_core.images.figures import ImageFocus, chosen_image, thumbnail
from compfeat_core.pipeline import Data, Run
from compfeat_core.presentation import Aim, FigureSpec, Presenter, Step
from compfeat_core.tasks.features.image_map import ImageMap
from compfeat_core.tasks.features.ridge import FOLDS, MIN_UNITS, judgement
from compfeat_core.tasks.features.stage import MAP
from compfeat_core.text import format_count, format_names

THUMBNAIL = (112, 112)
UNLABELLED_COLOUR = "#B8B8B8"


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
            "chance": found.evaluation and found.evaluation.chance,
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


def tested_groups(image_map: ImageMap, corpus: Corpus) -> list[str]:
    """The names of the rows of the confusion; or of all the groups, if there was no test."""
    untested = set(image_map.untested if image_map.confusion.size else ())
    return [name for group, name in enumerate(corpus.group_names) if group not in untested]


def verdict(image_map: ImageMap, corpus: Corpus) -> str:
    """Sentences on how well the features tell the groups apart."""
    if len(corpus.group_names) < 2:
        return (
            "The images are of one group. Give several folders, or subfolders, to test how well groups are told apart."
        )
    small = [corpus.group_names[group] for group in image_map.untested]
    left_out = f" Too small to test, with under {MIN_UNITS} independent images: {format_names(small)}." if small else ""
    if image_map.evaluation is None:
        return f"There are not two groups large enough to test how well they are told apart.{left_out}"
    interval = judged = ""
    if image_map.interval:
        interval = " (95% interval {:.1%} to {:.1%})".format(*image_map.interval)
        judged = f" {judgement(image_map.evaluation, image_map.by_size)}"
    return (
        f"A linear classifier has an accuracy of {image_map.accuracy:.1%}{interval} on {len(image_map.confusion):,} "
        f"groups, where chance is {image_map.evaluation.chance:.1%} ({FOLDS}-fold cross-validation of "
        f"{image_map.confusion.sum():,} images).{judged}{left_out}"
    )


def map_sheet(image_map: ImageMap, corpus: Corpus) -> Sheet:
    """The images at their first two principal components. A point's item is its image."""
    groups = np.array(corpus.groups, object)[image_map.images]
    named = 1 < len(corpus.group_names) <= len(GROUP_COLOURS)
    series = []
    if (loose := groups == UNLABELLED).any():
        x, y = image_map.places[loose].T
        series.append(Series("unlabelled", x, y, "points", UNLABELLED_COLOUR, items=image_map.images[loose]))
    for number, group in enumerate(corpus.group_names):
        x, y = image_map.places[groups == group].T
        colour, images = GROUP_COLOURS[number % len(GROUP_COLOURS)], image_map.images[groups == group]
        series.append(Series(group * named, x, y, "points", colour, items=images))
    x_label, y_label = [
        f"{name} principal component, {share:.0%}"
        for name, share in zip(("first", "second"), image_map.variance, strict=True)
    ]
    caption = f"Each point is an image, placed by its {format_count(image_map.columns, 'feature')}. "
    caption += f"Of the {len(corpus):,} images, {len(groups):,} are shown. " * (len(groups) < len(corpus))
    caption += " ".join([verdict(image_map, corpus), *image_map.notices])
    places = zip(image_map.images.tolist(), image_map.places.tolist(), strict=True)
    table = Table(
        ("image", "group", "x", "y"), tuple((corpus.names[n], corpus.groups[n], *place) for n, place in places)
    )
    return Sheet("Map of the images", caption, (Plot("", x_label, y_label, tuple(series)),), table=table)


def neighbours_sheet(image_map: ImageMap, run: Run, image: int) -> Sheet:
    """An image and its nearest neighbours. A tile's item is its image."""
    corpus, rows = run.corpus, np.flatnonzero(image_map.images == image)
    if not len(rows):
        raise CompfeatError(f"{corpus.names[image]} is not among the {len(image_map.images):,} images on the map.")
    nearest = list(zip(image_map.neighbours[rows[0]].tolist(), image_map.similarity[rows[0]].tolist(), strict=True))

    def tiles(title: str, images: list[tuple[int, float]]) -> Tiles:
        labels = tuple(
            (corpus.groups[each] or "unlabelled") + f"\n{alike:.2f}" * (each != image) for each, alike in images
        )
        return Tiles(title, tuple(thumbnail(run, THUMBNAIL, each) for each, _ in images), labels, tuple(dict(images)))

    table = Table(
        ("image", "group", "cosine"), tuple((corpus.names[n], corpus.groups[n], alike) for n, alike in nearest)
    )
    caption = "Under each image are its group and the cosine between its features and those of the first."
    panes = (tiles(corpus.names[image], [(image, 1)]), tiles("Its nearest neighbours", nearest))
    return Sheet(f"The images most like {corpus.names[image]}", caption, panes, table=table)
