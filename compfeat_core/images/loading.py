"""Files, folders and samples become a corpus."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus, Skipped, pack, sharded
from compfeat_core.images.finding import Source, as_text, find_sources, unused
from compfeat_core.images.formats.document import Document
from compfeat_core.images.limits import check_count
from compfeat_core.images.opening import content_hash, named_as_image, open_document, open_file, plain_reasons
from compfeat_core.images.preparing import reduce_page, usable_pixels
from compfeat_core.images.raster import Box, Shape
from compfeat_core.images.settings import ImageSettings
from compfeat_core.job import Job

TASK = "Loading images"
# Small files go to a thread in batches, since handing one over costs about as much as decoding it.
FILES_PER_BATCH = 32
BYTES_PER_BATCH = 500_000
PAGES_PER_BATCH = 4


class _Image(NamedTuple):
    name: str
    path: str
    hash: str
    page: int
    shape: Shape
    box: Box
    excess: float
    packed: np.ndarray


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
    for outcome in loader.outcomes([source for source in found if source.name not in loader.excluded]):
        if isinstance(outcome, Skipped):
            skipped.append(outcome)
        else:
            images.append(outcome)
    if not images:
        raise CompfeatError(_why_empty(paths, skipped, bool(found and settings.exclude)))
    return _corpus(images, skipped, settings)


class _Loader:
    def __init__(self, settings: ImageSettings, job: Job) -> None:
        self.settings = settings
        self.job = job
        self.excluded = frozenset(settings.exclude)

    def outcomes(self, sources: list[Source]) -> Iterator[_Image | Skipped]:
        """In order. The total that is reported grows as files turn out to have several pages."""
        done, total = 0, len(sources)
        self.job.report(TASK, done, total)
        for batch in self.job.map(lambda files: [self._file(source) for source in files], _batches(sources)):
            for outcome in batch:
                if isinstance(outcome, _Volume):
                    total += outcome.pages - 1
                    check_count(total)
                    firsts = range(0, outcome.pages, PAGES_PER_BATCH)
                    for pages in self.job.map(self._pages, ((outcome, first) for first in firsts)):
                        yield from filter(None, pages)
                        done += len(pages)
                        self.job.report(TASK, done, total)
                else:
                    done += 1
                    if outcome is not None:
                        yield outcome
            self.job.report(TASK, done, total)

    def _file(self, source: Source) -> _Image | _Volume | Skipped | None:
        """None for a file that neither is an image nor claims to be one."""
        self.job.check()
        if source.problem:
            return Skipped(source.name, source.problem)
        opened = False
        try:
            with (
                plain_reasons(),
                open_file(source.path) as file,
                open_document(file, source.path, self.settings.pdf_dpi) as document,
            ):
                opened = True
                if document.pages > 1:
                    return _Volume(source, content_hash(file), document.pages)
                return self._image(document, 0, source.name, source.path)._replace(hash=content_hash(file))
        except CompfeatError as error:
            listed = opened or source.chosen or named_as_image(source.path)
            return Skipped(source.name, str(error)) if listed else None

    def _pages(self, batch: tuple[_Volume, int]) -> list[_Image | Skipped | None]:
        """None for a page that is left out."""
        (source, digest, count), first = batch
        outcomes: list[_Image | Skipped | None] = []
        for page in range(first, min(first + PAGES_PER_BATCH, count)):
            self.job.check()
            name = f"{source.name}#{page + 1}"
            if name in self.excluded:
                outcomes.append(None)
                continue
            try:
                with (
                    plain_reasons(),
                    open_file(source.path) as file,
                    open_document(file, source.path, self.settings.pdf_dpi) as document,
                ):
                    outcomes.append(self._image(document, page, name, source.path)._replace(hash=digest))
            except CompfeatError as error:
                outcomes.append(Skipped(name, str(error)))
        return outcomes

    def _image(self, document: Document, page: int, name: str, path: str) -> _Image:
        gray, box, excess = reduce_page(document, page, self.settings)
        pixels = usable_pixels(gray, self.settings)
        return _Image(name, path, "", page, pixels.shape, box, excess, pack(pixels, self.settings.gray_levels))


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


def _corpus(images: list[_Image], skipped: list[Skipped], settings: ImageSettings) -> Corpus:
    names: set[str] = set()
    return Corpus(
        names=tuple(unused(image.name, names) for image in images),
        paths=tuple(image.path for image in images),
        hashes=tuple(image.hash for image in images),
        pages=np.array([image.page for image in images], np.int64),
        shapes=np.array([image.shape for image in images], np.int64),
        boxes=np.array([image.box for image in images], np.int64),
        gray_levels=settings.gray_levels,
        shards=sharded(image.packed for image in images),
        skipped=tuple(skipped),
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
