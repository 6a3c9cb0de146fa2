"""Files, folders and samples become a corpus."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.books import agreed_excess, book_excess, books_of
from compfeat_core.images.corpus import Corpus, Skipped, pack, sharded
from compfeat_core.images.decoders import content_hash, named_as_image, opened, plain_reasons
from compfeat_core.images.formats.document import Document
from compfeat_core.images.limits import check_count
from compfeat_core.images.pages import halvings, reduce_page, usable_views
from compfeat_core.images.raster import Box, Shape
from compfeat_core.images.settings import ImageSettings
from compfeat_core.images.sources import Source, as_text, find_sources, unused
from compfeat_core.job import Job

TASK = "Loading images"
# Small files go to a thread in batches, since handing one over costs about as much as decoding it.
FILES_PER_BATCH = 32
BYTES_PER_BATCH = 500_000
PAGES_PER_BATCH = 4
MAX_BATCHES_OF_PAGES = 200


class _Image(NamedTuple):
    name: str
    path: str
    hash: str
    page: int
    shape: Shape
    box: Box
    excess: float


_Loaded = tuple[_Image, np.ndarray]
"""With its packed pixels."""


class _Volume(NamedTuple):
    """A file of several pages, which are yet to be shared out among the threads."""

    source: Source
    hash: str
    pages: int


def load_corpus(paths: Sequence[str], settings: ImageSettings, job: Job) -> Corpus:
    """Every usable image at or under `paths`. The others are listed in `skipped`; with none usable, say why."""
    found = find_sources(paths, job)
    loader = _Loader(settings, job)
    images: list[_Image] = []
    skipped: list[Skipped] = []

    def packed_images() -> Iterator[np.ndarray]:
        for outcome in loader.outcomes([source for source in found if source.name not in loader.excluded]):
            if isinstance(outcome, Skipped):
                skipped.append(outcome)
            else:
                images.append(outcome[0])
                yield outcome[1]

    shards = sharded(packed_images())  # as they arrive, so that the pixels are never held twice
    if not images:
        raise CompfeatError(_why_empty(paths, skipped, bool(found and settings.exclude)))
    corpus = _corpus(images, shards, skipped, settings)
    return loader.with_books_evened(corpus, images) if settings.stroke_width else corpus


class _Loader:
    def __init__(self, settings: ImageSettings, job: Job) -> None:
        self.settings = settings
        self.job = job
        self.excluded = frozenset(settings.exclude)

    def outcomes(self, sources: list[Source]) -> Iterator[_Loaded | Skipped]:
        """In order. The total that is reported grows as files turn out to have several pages."""
        done, total = 0, len(sources)
        self.job.report(TASK, done, total)
        for batch in self.job.map(lambda files: [self._file(source) for source in files], _batches(sources)):
            for outcome in batch:
                if isinstance(outcome, _Volume):
                    total += outcome.pages - 1
                    check_count(total)
                    # Each batch opens the file anew, which takes longer the more pages it has.
                    step = max(PAGES_PER_BATCH, outcome.pages // MAX_BATCHES_OF_PAGES)
                    runs = [range(outcome.pages)[first : first + step] for first in range(0, outcome.pages, step)]
                    for run, pages in zip(runs, self.job.map(partial(self._pages, outcome), runs), strict=True):
                        yield from pages
                        done += len(run)
                        self.job.report(TASK, done, total)
                else:
                    done += 1
                    if outcome is not None:
                        yield outcome
            self.job.report(TASK, done, total)

    def with_books_evened(self, corpus: Corpus, images: list[_Image]) -> Corpus:
        """Load again the pages whose own scale is not their book's."""
        strays: dict[int, _Image] = {}
        for book in books_of(corpus):
            common = book_excess(book, lambda number: images[number].excess)
            for number in book:
                agreed = agreed_excess(images[number].excess, common)
                if halvings(agreed) != halvings(images[number].excess):
                    strays[number] = images[number]._replace(excess=agreed)
        if not strays:
            return corpus
        evened, packed = list(images), [corpus.packed(number) for number in range(len(corpus))]
        for done, (number, loaded) in enumerate(zip(strays, self.job.map(self._again, strays.values()), strict=True)):
            if loaded is not None:
                evened[number], packed[number] = loaded
            self.job.report("Bringing pages to one scale", done + 1, len(strays))
        return _corpus(evened, sharded(packed), corpus.skipped, self.settings)

    def _file(self, source: Source) -> _Loaded | _Volume | Skipped | None:
        """None for a file that neither is an image nor claims to be one."""
        self.job.check()
        if source.problem:
            return Skipped(source.name, source.problem)
        is_image = source.chosen or named_as_image(source.path)
        try:
            with opened(source.path, self.settings.pdf_dpi) as document:
                is_image = True
                if document.pages > 1:
                    return _Volume(source, content_hash(source.path), document.pages)
                return self._loaded(document, 0, source.name, source.path, content_hash(source.path))
        except CompfeatError as error:
            return Skipped(source.name, str(error)) if is_image else None

    def _pages(self, volume: _Volume, pages: range) -> list[_Loaded | Skipped]:
        path = volume.source.path
        names = {page: name for page in pages if (name := f"{volume.source.name}#{page + 1}") not in self.excluded}

        def load(document: Document, page: int) -> _Loaded | Skipped:
            self.job.check()
            try:
                with plain_reasons():
                    return self._loaded(document, page, names[page], path, volume.hash)
            except CompfeatError as error:
                return Skipped(names[page], str(error))

        try:
            with opened(path, self.settings.pdf_dpi) as document:
                return [load(document, page) for page in names]
        except CompfeatError as error:
            return [Skipped(name, str(error)) for name in names.values()]

    def _again(self, image: _Image) -> _Loaded | None:
        """At the scale that its `excess` gives; None if nothing would be left of it."""
        try:
            with opened(image.path, self.settings.pdf_dpi) as document:
                return self._loaded(document, image.page, image.name, image.path, image.hash, image.excess)
        except CompfeatError:
            return None

    def _loaded(self, file: Document, page: int, name: str, path: str, digest: str, excess: float = 0) -> _Loaded:
        reduced = reduce_page(file, page, self.settings, excess or None)
        views = usable_views(reduced.gray, self.settings)
        image = _Image(name, path, digest, page, views[0].shape, reduced.box, reduced.excess)
        return image, np.concatenate([pack(view, self.settings.gray_levels) for view in views])


def _batches(sources: Iterable[Source]) -> Iterator[list[Source]]:
    batch: list[Source] = []
    size = 0
    for source in sources:
        batch.append(source)
        size += source.size
        if len(batch) == FILES_PER_BATCH or size >= BYTES_PER_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _corpus(
    images: list[_Image], shards: tuple[np.ndarray, ...], skipped: Sequence[Skipped], settings: ImageSettings
) -> Corpus:
    names: set[str] = set()
    return Corpus(
        names=tuple(unused(image.name, names) for image in images),
        paths=tuple(image.path for image in images),
        hashes=tuple(image.hash for image in images),
        pages=np.array([image.page for image in images], np.int64),
        shapes=np.array([image.shape for image in images], np.int64),
        boxes=np.array([image.box for image in images], np.int64),
        gray_levels=settings.gray_levels,
        shards=shards,
        skipped=tuple(skipped),
        scales=settings.scales,
        cuts=settings.cuts,
    )


def _why_empty(paths: Sequence[str], skipped: list[Skipped], some_left_out: bool) -> str:
    place = as_text(str(paths[0])) if len(paths) == 1 else f"the {len(paths)} paths given"
    if not skipped:
        return f"Every image in {place} is left out." if some_left_out else f"There are no images in {place}."
    reason, _ = Counter(entry.reason for entry in skipped).most_common(1)[0]
    name = next(entry.name for entry in skipped if entry.reason == reason)
    if len(skipped) == 1:
        return f"There is no usable image: {name} was skipped ({reason})."
    return f"There is no usable image in {place}: all {len(skipped):,} were skipped, such as {name} ({reason})."
