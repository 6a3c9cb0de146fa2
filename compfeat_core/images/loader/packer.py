"""From an open page to its packed pixels, or to the reason why not."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.binarize.thresholds import above_quantile
from compfeat_core.images.corpus import SkippedImage, pack
from compfeat_core.images.corrections.borders import MIN_SIDE, may_have_bars
from compfeat_core.images.corrections.outliers import may_have_outliers
from compfeat_core.images.limits import check_size
from compfeat_core.images.loader.frames import frame_thumbnail
from compfeat_core.images.loader.page import binarize_page, may_show_through, reduce_page
from compfeat_core.images.loader.sources import Exclusions, SourceFile
from compfeat_core.images.raster import COLOUR_CHANNELS, Box, Raster, Shape
from compfeat_core.images.readers.dispatch import open_document
from compfeat_core.images.readers.document import DecodedPage, Document
from compfeat_core.images.readers.errors import plain_reasons
from compfeat_core.images.settings import ARRAY_SETTINGS, CHOOSING_SETTINGS, ImageSettings
from compfeat_core.runtime.job import Job

BYTES_PER_BATCH = 500_000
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


class LoadedImage(NamedTuple):
    entry: ImageEntry
    shape: Shape
    box: Box
    oversize: float
    corrections: int
    ink_depth: float
    """See `show_through.ink_depth`; 0 if that was not measured."""
    thumbnail: bytes


class ExcludedImage(NamedTuple):
    name: str


class OpenPage(NamedTuple):
    entry: ImageEntry
    document: Document


PackedImage = tuple[LoadedImage, np.ndarray]
Outcome = PackedImage | SkippedImage | ExcludedImage
PendingPage = OpenPage | SkippedImage | ExcludedImage


class Packer:
    def __init__(self, settings: ImageSettings, job: Job) -> None:
        self.settings, self.job, self.excluded = settings, job, Exclusions(settings.exclude)
        median_only = settings.altered.keys() <= SMALL_IMAGE_SETTINGS
        self._small_side = min(settings.max_side or MAX_SMALL_SIDE, MAX_SMALL_SIDE) * median_only

    def reload(self, image: LoadedImage) -> PackedImage | None:
        """At the scale that its `oversize` gives; None if nothing would be left of it."""
        with suppress(CompfeatError), open_document(image.entry.source.location, self.settings) as document:
            return self.pack_page(document, image.entry, image.oversize)
        return None

    def read_single_page(self, document: Document, entry: ImageEntry) -> PackedImage | OpenPage:
        """A file's one page: packed or, if it is small, in memory for `pack_batch` to pack with others."""
        shape = document.shape(0)
        if (
            max(shape) > self._small_side
            or entry.series
            or (not self.settings.as_is and document.stated_corrections(0))
        ):
            return self.pack_page(document, entry)
        check_size(*shape)
        page = DecodedPage(document.decode(0), document.aspect(0))
        page.mended = document.mended
        return OpenPage(entry, page)

    def pack_batch(self, picture: Box | None, batch: Sequence[PendingPage]) -> list[Outcome]:
        """The outcome of each page, in order. `picture` is the box within a film's bars, if it is known."""
        pages = (each for each in batch if isinstance(each, OpenPage))
        stills = {
            entry.name: page.raster
            for entry, page in pages
            if isinstance(page, DecodedPage) and not (entry.series or page.mended)
            if page.aspect(0) == 1 and max(page.shape(0)) <= self._small_side
        }
        quick = dict(zip(stills, _pack_small_images(list(stills.values()), self.settings), strict=True))

        def finish(entry: ImageEntry, document: Document) -> Outcome:
            if (bits := quick.get(entry.name)) is None:
                return self.try_pack(document, entry, picture)
            shape = document.shape(0)
            return LoadedImage(entry, shape, (0, 0, *shape), 0, 0, 0, b""), bits

        return [finish(*each) if isinstance(each, OpenPage) else each for each in batch]

    def decode_batches(self, document: Document, entries: Iterable[ImageEntry]) -> Iterator[list[PendingPage]]:
        """Batches of pages in memory. Damage ends a stream, and is listed once."""
        batch: list[PendingPage] = []
        size = 0
        for entry in entries:
            self.job.check()
            try:
                if entry.name in self.excluded:
                    batch.append(ExcludedImage(entry.name))
                    continue
                with plain_reasons():
                    check_size(*document.shape(entry.page))
                    raster = document.decode(entry.page)
                batch.append(OpenPage(entry, DecodedPage(raster, document.aspect(entry.page))))
                size += raster.samples.nbytes
            except CompfeatError as error:
                batch.append(SkippedImage(entry.name, str(error)))
                if str(error).startswith("damaged"):
                    break
            if size >= BYTES_PER_BATCH:
                yield batch
                batch, size = [], 0
        yield batch

    def try_pack(self, document: Document, entry: ImageEntry, picture: Box | None = None) -> Outcome:
        """As `pack_page`, but a page that is left out or cannot be used gives that as its outcome."""
        self.job.check()
        if entry.name in self.excluded:
            return ExcludedImage(entry.name)
        try:
            with plain_reasons():
                return self.pack_page(document, entry, None, picture)
        except CompfeatError as error:
            return SkippedImage(entry.name, str(error))

    def pack_page(
        self, document: Document, entry: ImageEntry, oversize: float | None = None, picture: Box | None = None
    ) -> PackedImage:
        """Reduce, binarize and pack one page. `oversize` and `picture` are as in `reduce_page`."""
        reduced = reduce_page(document, entry.page, self.settings, oversize, picture)
        views, corrections = binarize_page(reduced, self.settings)
        pixels = views[0]
        if pixels.min() == pixels.max():
            raise CompfeatError("blank: nothing is left once it is reduced and thresholded")
        gray, depth = reduced.gray.values, 0.0
        if may_show_through(self.settings):
            from compfeat_core.images.corrections.show_through import ink_depth  # imports SciPy

            depth = ink_depth(gray, pixels > 0)
        thumbnail = frame_thumbnail(gray) if entry.series else b""
        loaded = LoadedImage(entry, pixels.shape, reduced.box, reduced.oversize, int(corrections), depth, thumbnail)
        return loaded, np.concatenate([pack(view, self.settings.gray_levels) for view in views])


def _pack_small_images(rasters: Sequence[Raster], settings: ImageSettings) -> list[np.ndarray | None]:
    """The output of `pack` for each; None for one that is blank or may need a correction.

    They are cut in stacks: one by one, the time would go to Python and not to their pixels.
    """
    kinds: dict[Hashable, list[int]] = defaultdict(list)
    for number, raster in enumerate(rasters):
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
    return [packed.get(number) for number in range(len(rasters))]
