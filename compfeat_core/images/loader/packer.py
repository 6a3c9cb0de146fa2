"""From an open page to its packed pixels, or to the reason why not."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.binarize.thresholds import above_quantile
from compfeat_core.images.corpus import SkippedImage, pack_views
from compfeat_core.images.corrections.borders import MIN_SIDE, may_have_bars
from compfeat_core.images.corrections.outliers import may_have_outliers
from compfeat_core.images.loader.frames import frame_thumbnail
from compfeat_core.images.loader.page import SourcePage, binarize_page
from compfeat_core.images.loader.sources import Exclusions, SourceFile
from compfeat_core.images.raster import COLOUR_CHANNELS, Box, Raster, Shape
from compfeat_core.images.readers.dispatch import open_document
from compfeat_core.images.readers.document import Document, reason_for
from compfeat_core.images.settings import ARRAY_SETTINGS, CHOOSING_SETTINGS, ImageSettings
from compfeat_core.runtime.job import Job

T = TypeVar("T")

LEFT_OUT = "left out"
"""In place of a reason for skipping an image."""
MAX_SMALL_SIDE = 320
SMALL_IMAGE_SETTINGS = {*ARRAY_SETTINGS, *CHOOSING_SETTINGS, "max_side", "invert", "as_is", "pdf_dpi", "sequences"}
"""Small images are cut in stacks only if all other settings are at their defaults."""


class ImageEntry(NamedTuple):
    """An image that is about to be read."""

    name: str
    source: SourceFile
    page: int = 0
    label: str = ""
    series: str = ""
    """What the frames of one film have in common; empty for a still."""
    turn: int = 0
    """Its place among the frames taken from its film."""
    independent: bool = False
    picture: Box | None = None
    """The box within its film's bars, if that is known."""


class LoadedImage(NamedTuple):
    entry: ImageEntry
    shape: Shape
    box: Box
    oversize: float = 0
    corrections: int = 0
    ink_depth: float = 0
    """See `show_through.ink_depth`; 0 if that was not measured."""
    thumbnail: bytes = b""


class DecodedImage(NamedTuple):
    """It needs its file no longer."""

    entry: ImageEntry
    page: SourcePage
    raster: Raster
    small: bool


Outcome = tuple[LoadedImage, np.ndarray] | SkippedImage


class Packer:
    def __init__(self, settings: ImageSettings, job: Job) -> None:
        self.settings, self.job, self.excluded = settings, job, Exclusions(settings.exclude)
        median_only = settings.altered.keys() <= SMALL_IMAGE_SETTINGS
        self._small_side = min(settings.max_side or MAX_SMALL_SIDE, MAX_SMALL_SIDE) * median_only

    def read(self, document: Document, entry: ImageEntry) -> Outcome | DecodedImage:
        """Take one page from its document. If it is small or of a stream, it is only decoded, and left to `finish`."""
        self.job.check()
        if entry.name in self.excluded:
            return SkippedImage(entry.name, LEFT_OUT)
        try:
            page = SourcePage(document, entry.page, self.settings)
            small = max(page.shape) <= self._small_side and not (entry.series or page.corrections)
            if small or document.streamed:
                return DecodedImage(entry, page, page.raster(), small and not document.mended)
            return self._pack(entry, page)
        except Exception as error:
            return SkippedImage(entry.name, reason_for(error))

    def finish(self, batch: Sequence[T | DecodedImage]) -> list[T | Outcome]:
        """The batch, with the outcome of each decoded image in its place."""
        small = {at: each.raster for at, each in enumerate(batch) if isinstance(each, DecodedImage) and each.small}
        packed, outcomes = _pack_small_images(small, self.settings), list[T | Outcome]()
        for place, each in enumerate(batch):
            if not isinstance(each, DecodedImage):
                outcomes.append(each)
            elif place in packed:
                outcomes.append((LoadedImage(each.entry, each.raster.shape, each.page.box), packed[place]))
            else:
                outcomes.append(self._pack(each.entry, each.page))
        return outcomes

    def reload(self, image: LoadedImage) -> Outcome:
        """At the scale that its `oversize` gives."""
        entry = image.entry
        try:
            with open_document(entry.source.location, self.settings) as document:
                return self._pack(entry, SourcePage(document, entry.page, self.settings), image.oversize)
        except CompfeatError as error:
            return SkippedImage(entry.name, str(error))

    def _pack(self, entry: ImageEntry, page: SourcePage, oversize: float | None = None) -> Outcome:
        self.job.check()
        try:
            gray, box, oversize, corrections = page.reduce(oversize, entry.picture)
            views, wiped = binarize_page(gray, self.settings)
        except Exception as error:
            return SkippedImage(entry.name, reason_for(error))
        pixels, depth = views[0], 0.0
        if pixels.min() == pixels.max():
            return SkippedImage(entry.name, "blank: nothing is left once it is reduced and thresholded")
        if self.settings.wipes_show_through:
            from compfeat_core.images.corrections.show_through import ink_depth  # imports SciPy

            depth = ink_depth(gray.values, pixels > 0)
        thumbnail = frame_thumbnail(gray.values) if entry.series else b""
        loaded = LoadedImage(entry, pixels.shape, box, oversize, corrections | wiped, depth, thumbnail)
        return loaded, pack_views(views, self.settings.gray_levels)


def _pack_small_images(rasters: dict[int, Raster], settings: ImageSettings) -> dict[int, np.ndarray]:
    """The output of `pack` for each that is not blank and surely needs no correction.

    They are cut in stacks: one by one, the time would go to Python and not to their pixels.
    """
    kinds: dict[Hashable, list[int]] = defaultdict(list)
    for number, raster in rasters.items():
        kinds[raster.samples.shape, raster.samples.dtype, raster.full, raster.model].append(number)
    packed: dict[int, np.ndarray] = {}
    for numbers in kinds.values():
        first = rasters[numbers[0]]
        correctable = min(first.shape) >= MIN_SIDE and not settings.as_is
        if correctable and first.deep:
            continue
        stack = np.stack([rasters[number].samples for number in numbers])
        gray = replace(first, samples=stack.reshape(-1, *stack.shape[2:]), unscaled=None).gray(settings.invert)
        # Without a negative zero, the bits of floats are in the order of the values, and quicker to select from.
        white = above_quantile(np.abs(gray, out=gray).view(np.int32).reshape(len(stack), -1), 1, 2)
        bits, usual = np.packbits(white.reshape(stack.shape[:3]), axis=2).reshape(len(stack), -1), white.all(axis=1)
        if correctable:
            usual |= may_have_bars(stack, first.full)
            usual |= may_have_outliers(stack[..., : COLOUR_CHANNELS[first.model]], first.full)
        packed |= {numbers[row]: bits[row] for row in np.flatnonzero(~usual).tolist()}
    return packed
