"""Occurrences cut from the originals with what surrounds them, and their counts."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

from compfeat_core.concordance.result import Occurrences
from compfeat_core.figures.colours import rgb
from compfeat_core.figures.sheets import PALETTE, LazyRows, Plot, Row, Series, Sheet, Table, Tiles
from compfeat_core.images.boxes import shown_crops
from compfeat_core.images.corpus import Corpus
from compfeat_core.pipeline import Run
from compfeat_core.presentation import FigureSpec, Request
from compfeat_core.runtime.job import Job

MAX_TILE_HEIGHT = 48
ABOVE, BESIDE = 0.6, 1.5
"""The margins of a tile, in units of its context."""
PALED = 0.4
FRAME_COLOUR = PALETTE[3]
ORDERS = {"page": "page by page", "fit": "the best fit first", "misfit": "the worst fit first"}


@dataclass(frozen=True)
class CropWindow:
    """What a tile shows of the source around an occurrence of the usual size. A larger one is shrunk to fit."""

    height: int
    width: int

    @classmethod
    def around(cls, found: Occurrences) -> "CropWindow":
        """The window that suits the median box."""
        height, width = np.median(found.boxes[:, 2:], axis=0) if len(found) else (1, 1)
        context = found.context or height
        return cls(math.ceil(max(height, context) + 2 * ABOVE * context), math.ceil(width + 2 * BESIDE * context))

    @property
    def tile_shape(self) -> tuple[int, int]:
        """The height and width of a tile, in its own pixels."""
        scale = min(1, MAX_TILE_HEIGHT / self.height)
        return round(self.height * scale), max(round(self.width * scale), 1)

    def tiles(self, run: Run, found: Occurrences, job: Job) -> list[np.ndarray]:
        """(h, w, 3) uint8 for each."""
        usual = np.array([self.height, self.width])
        sizes = np.ceil(usual * np.maximum((found.boxes[:, 2:] + 2) / usual, 1).max(axis=1, keepdims=True)).astype(int)
        insets = (sizes - found.boxes[:, 2:]) // 2
        windows, tiles = np.hstack([found.boxes[:, :2] - insets, sizes]), {}
        for image in np.unique(found.images).tolist():
            rows = np.flatnonzero(found.images == image)
            for row, crop in zip(rows, shown_crops(run.corpus, image, run.image_settings, windows[rows]), strict=True):
                tiles[int(row)] = self._framed(crop, insets[row], found.boxes[row, 2:])
            job.report("Cutting out the occurrences", len(tiles), len(found))
        return [tiles[row] for row in range(len(found))]

    def _framed(self, crop: np.ndarray, corner: np.ndarray, size: np.ndarray) -> np.ndarray:
        shape = np.array(self.tile_shape)
        pixels = np.asarray(Image.fromarray(crop).resize(self.tile_shape[::-1], Image.Resampling.HAMMING))
        top, left = np.maximum(corner * shape // crop.shape[:2], 1)
        bottom, right = np.minimum(-(-(corner + size) * shape // crop.shape[:2]), shape - 1)
        tile = (pixels + PALED * (255 - pixels)).astype(np.uint8)
        tile[top - 1 : bottom + 1, left - 1 : right + 1] = rgb(FRAME_COLOUR)
        tile[top:bottom, left:right] = pixels[top:bottom, left:right]
        return tile


def table_of(corpus: Corpus, found: Occurrences) -> Table:
    """A row for each occurrence, made only when it is read."""

    def rows() -> Iterator[Row]:
        return zip(*found.columns(corpus).values(), strict=True)

    return Table(tuple(found.take(slice(0)).columns(corpus)), LazyRows(rows))


def concordance_sheet(request: Request, subject: str, found: Occurrences) -> Sheet:
    """The occurrences of a subject, each cut from its source with its surroundings."""
    run, by = request.run, request.settings.sort
    found = found.sorted(by)
    shown = found.take(slice(request.settings.top or None))
    pictures = CropWindow.around(found).tiles(run, shown, request.job)
    labels = [f"{image + 1}: {fit:.2f}" for image, fit in zip(shown.images.tolist(), shown.fits.tolist(), strict=True)]
    which = "all" if len(shown) == len(found) else f"the first {len(shown):,}"
    caption = f"{found.describe(run.corpus)} Shown are {which}, {ORDERS[by]}, over their images' numbers and fits."
    tiles = Tiles("", tuple(pictures), tuple(labels))
    return Sheet(f"Concordance of {subject}", caption, (tiles,), table=table_of(run.corpus, found))


def counts_sheet(corpus: Corpus, subject: str, found: Occurrences) -> Sheet:
    """Bars of how often a subject occurs in each image, coloured by group."""
    counts, totals, groups = found.per_image(corpus), found.per_group(corpus), np.array(corpus.groups, object)
    numbers = np.arange(1, len(corpus) + 1)
    series = [Series("", numbers, counts, "bars")]
    if 1 < len(totals) <= len(PALETTE):
        series = []
        for colour, (group, total) in enumerate(totals.items()):
            own = groups == group
            series.append(Series(f"{group or 'unlabelled'} ({total:,})", numbers[own], counts[own], "bars", colour))
    rows = zip(corpus.names, counts.tolist(), corpus.groups, map(totals.__getitem__, corpus.groups), strict=True)
    table = Table(("image", "count", "group", "group_count"), tuple(rows))
    plot = Plot("", "image", "occurrences", tuple(series))
    return Sheet(f"Counts of {subject}", found.describe(corpus), (plot,), table=table)


def concordance_figures(
    prefix: str, noun: str, find: Callable[[Request], tuple[str, Occurrences]], uses: tuple[str, ...]
) -> Iterator[FigureSpec]:
    """`find` gives words for what the figure settings `uses` point at, and its occurrences."""

    def concordance(request: Request) -> Sheet:
        return concordance_sheet(request, *find(request))

    def counts(request: Request) -> Sheet:
        return counts_sheet(request.run.corpus, *find(request))

    yield FigureSpec(f"{prefix}concordance", f"Concordance of {noun}", concordance, (*uses, "sort", "top", "columns"))
    yield FigureSpec(f"{prefix}counts", f"Counts of {noun}, by image and group", counts, uses)
