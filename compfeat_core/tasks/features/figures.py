"""The map of the images, and an image's neighbours."""

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.sheets import GROUP_COLOURS, Plot, Series, Sheet, Table, Tiles
from compfeat_core.images.corpus import UNLABELLED, Corpus
from compfeat_core.images.figures import thumbnail
from compfeat_core.pipeline import Run
from compfeat_core.tasks.features.likeness import FOLDS, MIN_UNITS, Likeness
from compfeat_core.text import format_count, format_names

THUMBNAIL = (112, 112)
UNLABELLED_COLOUR = "#B8B8B8"


def tested_groups(likeness: Likeness, corpus: Corpus) -> list[str]:
    """The names of the rows of the confusion; or of all the groups, if there was no test."""
    untested = set(likeness.untested if likeness.confusion.size else ())
    return [name for group, name in enumerate(corpus.group_names) if group not in untested]


def verdict(likeness: Likeness, corpus: Corpus) -> str:
    """Sentences on how well the features tell the groups apart."""
    if len(corpus.group_names) < 2:
        return (
            "The images are of one group. Give several folders, or subfolders, to test how well groups are told apart."
        )
    small = [corpus.group_names[group] for group in likeness.untested]
    left_out = f" Too small to test, with under {MIN_UNITS} independent images: {format_names(small)}." if small else ""
    if likeness.accuracy is None:
        return f"There are not two groups large enough to test how well they are told apart.{left_out}"
    interval = judgement = ""
    if likeness.interval:
        interval = " (95% interval {:.1%} to {:.1%})".format(*likeness.interval)
        judgement = " That is better than chance." if likeness.beats_chance else " That is not shown to beat chance."
    return (
        f"A linear classifier has an accuracy of {likeness.accuracy:.1%}{interval} on {len(likeness.confusion):,} "
        f"groups, where chance is {likeness.chance:.1%} ({FOLDS}-fold cross-validation of "
        f"{likeness.confusion.sum():,} images).{judgement}{left_out}"
    )


def map_sheet(likeness: Likeness, corpus: Corpus) -> Sheet:
    """A point's item is its image."""
    groups = np.array(corpus.groups, object)[likeness.images]
    named = 1 < len(corpus.group_names) <= len(GROUP_COLOURS)
    series = []
    if (loose := groups == UNLABELLED).any():
        x, y = likeness.places[loose].T
        series.append(Series("unlabelled", x, y, "points", UNLABELLED_COLOUR, items=likeness.images[loose]))
    for number, group in enumerate(corpus.group_names):
        x, y = likeness.places[groups == group].T
        colour, images = GROUP_COLOURS[number % len(GROUP_COLOURS)], likeness.images[groups == group]
        series.append(Series(group * named, x, y, "points", colour, items=images))
    x_label, y_label = [
        f"{name} principal component, {share:.0%}"
        for name, share in zip(("first", "second"), likeness.variance, strict=True)
    ]
    caption = f"Each point is an image, placed by its {format_count(likeness.columns, 'feature')}. "
    caption += f"Of the {len(corpus):,} images, {len(groups):,} are shown. " * (len(groups) < len(corpus))
    caption += " ".join([verdict(likeness, corpus), *likeness.notices])
    places = zip(likeness.images.tolist(), likeness.places.tolist(), strict=True)
    table = Table(
        ("image", "group", "x", "y"), tuple((corpus.names[n], corpus.groups[n], *place) for n, place in places)
    )
    return Sheet("Map of the images", caption, (Plot("", x_label, y_label, tuple(series)),), table=table)


def neighbours_sheet(likeness: Likeness, run: Run, image: int) -> Sheet:
    """A tile's item is its image."""
    corpus, rows = run.corpus, np.flatnonzero(likeness.images == image)
    if not len(rows):
        raise CompfeatError(f"{corpus.names[image]} is not among the {len(likeness.images):,} images on the map.")
    nearest = list(zip(likeness.neighbours[rows[0]].tolist(), likeness.similarity[rows[0]].tolist(), strict=True))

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
