"""From an open page to its packed pixels, or to the reason why not."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Skipped, pack
from compfeat_core.images.limits import check_size
from compfeat_core.images.loader.exclusions import Exclusions
from compfeat_core.images.loader.frames import frame_thumbnail
from compfeat_core.images.loader.page import binarize_page, may_show_through, reduce_page
from compfeat_core.images.loader.small_images import longest_small_side, pack_small_images
from compfeat_core.images.loader.sources import Source
from compfeat_core.images.raster import Box, Shape
from compfeat_core.images.readers.dispatch import open_document
from compfeat_core.images.readers.document import DecodedPage, Document
from compfeat_core.images.readers.errors import plain_reasons
from compfeat_core.images.settings import ImageSettings
from compfeat_core.runtime.job import Job

BYTES_PER_BATCH = 500_000


class ImageEntry(NamedTuple):
    """An image that is about to be read."""

    name: str
    source: Source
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
    excess: float
    corrections: int
    ink_depth: float
    """See `show_through.ink_depth`; 0 if that was not measured."""
    glimpse: bytes


class LeftOut(NamedTuple):
    name: str


class OpenPage(NamedTuple):
    entry: ImageEntry
    document: Document


PackedImage = tuple[LoadedImage, np.ndarray]
Outcome = PackedImage | Skipped | LeftOut
Waiting = OpenPage | Skipped | LeftOut


class Packer:
    def __init__(self, settings: ImageSettings, job: Job) -> None:
        self.settings, self.job, self.excluded = settings, job, Exclusions(settings.exclude)
        self._small_side = longest_small_side(settings)

    def again(self, image: LoadedImage) -> PackedImage | None:
        """At the scale that its `excess` gives; None if nothing would be left of it."""
        with suppress(CompfeatError), open_document(image.entry.source.place, self.settings) as document:
            return self.packed(document, image.entry, image.excess)
        return None

    def page_of(self, document: Document, entry: ImageEntry) -> PackedImage | OpenPage:
        """A file's one page: packed or, if it is small, in memory for `outcomes` to pack with others."""
        shape = document.shape(0)
        if max(shape) > self._small_side or entry.series or (not self.settings.as_is and document.misstated(0)):
            return self.packed(document, entry)
        check_size(*shape)
        page = DecodedPage(document.decode(0), document.aspect(0))
        page.mended = document.mended
        return OpenPage(entry, page)

    def outcomes(self, picture: Box | None, batch: Sequence[Waiting]) -> list[Outcome]:
        pages = (each for each in batch if isinstance(each, OpenPage))
        stills = {
            entry.name: page.raster
            for entry, page in pages
            if isinstance(page, DecodedPage) and not (entry.series or page.mended)
            if page.aspect(0) == 1 and max(page.shape(0)) <= self._small_side
        }
        quick = dict(zip(stills, pack_small_images(list(stills.values()), self.settings), strict=True))

        def finished(entry: ImageEntry, document: Document) -> Outcome:
            if (bits := quick.get(entry.name)) is None:
                return self.outcome(document, entry, picture)
            shape = document.shape(0)
            return LoadedImage(entry, shape, (0, 0, *shape), 0, 0, 0, b""), bits

        return [finished(*each) if isinstance(each, OpenPage) else each for each in batch]

    def decoded(self, document: Document, entries: Iterable[ImageEntry]) -> Iterator[list[Waiting]]:
        """Batches of pages in memory. Damage ends a stream, and is listed once."""
        batch: list[Waiting] = []
        size = 0
        for entry in entries:
            self.job.check()
            try:
                if entry.name in self.excluded:
                    batch.append(LeftOut(entry.name))
                    continue
                with plain_reasons():
                    check_size(*document.shape(entry.page))
                    raster = document.decode(entry.page)
                batch.append(OpenPage(entry, DecodedPage(raster, document.aspect(entry.page))))
                size += raster.samples.nbytes
            except CompfeatError as error:
                batch.append(Skipped(entry.name, str(error)))
                if str(error).startswith("damaged"):
                    break
            if size >= BYTES_PER_BATCH:
                yield batch
                batch, size = [], 0
        yield batch

    def outcome(self, document: Document, entry: ImageEntry, picture: Box | None = None) -> Outcome:
        self.job.check()
        if entry.name in self.excluded:
            return LeftOut(entry.name)
        try:
            with plain_reasons():
                return self.packed(document, entry, None, picture)
        except CompfeatError as error:
            return Skipped(entry.name, str(error))

    def packed(
        self, document: Document, entry: ImageEntry, excess: float | None = None, picture: Box | None = None
    ) -> PackedImage:
        reduced = reduce_page(document, entry.page, self.settings, excess, picture)
        views, corrections = binarize_page(reduced, self.settings)
        pixels = views[0]
        if pixels.min() == pixels.max():
            raise CompfeatError("blank: nothing is left once it is reduced and thresholded")
        gray, depth = reduced.gray.values, 0.0
        if may_show_through(self.settings):
            from compfeat_core.images.corrections.show_through import ink_depth  # imports SciPy

            depth = ink_depth(gray, pixels > 0)
        glimpse = frame_thumbnail(gray) if entry.series else b""
        loaded = LoadedImage(entry, pixels.shape, reduced.box, reduced.excess, int(corrections), depth, glimpse)
        return loaded, np.concatenate([pack(view, self.settings.gray_levels) for view in views])
