"""The map of the images, and an image's neighbours."""

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.features.likeness import FOLDS, Likeness
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.figures import thumbnail
from compfeat_core.pipeline import Run
from compfeat_core.sheets import PALETTE, Plot, Series, Sheet, Table, Tiles
from compfeat_core.wording import counted

THUMBNAIL = (112, 112)
COLOURS = (
    *PALETTE, "#8C564B", "#7B3FF2", "#E6194B", "#808080", "#9ACD32", "#F032E6", "#00D5C0", "#808000", "#FFB59E",
    "#C5B0F5", "#2E7D32", "#A4133C", "#3D5A80",
)  # fmt: skip
"""For many groups, more that show on both white and black."""


def verdict(likeness: Likeness, corpus: Corpus) -> str:
    """A sentence on how well the features tell the groups apart."""
    groups = len(corpus.group_names)
    if groups < 2:
        return (
            "The images are of one group. Give several folders, or subfolders, to test how well groups are told apart."
        )
    if likeness.accuracy is None:
        return "A group has too few independent images to test how well the groups are told apart: each needs two."
    return (
        f"A linear classifier tells the {groups:,} groups apart with an accuracy of {likeness.accuracy:.1%}, "
        f"where chance is {1 / groups:.1%} ({FOLDS}-fold cross-validation of {likeness.confusion.sum():,} images)."
    )


def map_sheet(likeness: Likeness, corpus: Corpus) -> Sheet:
    """A point's item is its image."""
    groups = np.array(corpus.groups, object)[likeness.images]
    named = 1 < len(corpus.group_names) <= len(COLOURS)
    series = []
    for number, group in enumerate(corpus.group_names):
        x, y = likeness.places[groups == group].T
        colour, images = COLOURS[number % len(COLOURS)], likeness.images[groups == group]
        series.append(Series(group * named, x, y, "points", colour, items=images))
    x_label, y_label = [
        f"{name} principal component, {share:.0%}"
        for name, share in zip(("first", "second"), likeness.variance, strict=True)
    ]
    caption = f"Each point is an image, placed by its {counted(likeness.columns, 'feature')}. "
    caption += f"Of the {len(corpus):,} images, {len(groups):,} are shown. " * (len(groups) < len(corpus))
    caption += verdict(likeness, corpus)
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
        labels = tuple(f"{corpus.groups[each]}" + f"\n{alike:.2f}" * (each != image) for each, alike in images)
        return Tiles(title, tuple(thumbnail(run, THUMBNAIL, each) for each, _ in images), labels, tuple(dict(images)))

    table = Table(
        ("image", "group", "cosine"), tuple((corpus.names[n], corpus.groups[n], alike) for n, alike in nearest)
    )
    caption = "Under each image are its group and the cosine between its features and those of the first."
    panes = (tiles(corpus.names[image], [(image, 1)]), tiles("Its nearest neighbours", nearest))
    return Sheet(f"The images most like {corpus.names[image]}", caption, panes, table=table)
