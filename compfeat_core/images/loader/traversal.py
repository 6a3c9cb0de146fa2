"""Going through files, archives, pages and frames in order, on several threads."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from hashlib import sha256
from itertools import chain, groupby
from typing import BinaryIO, NamedTuple, TypeVar

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import SkippedImage
from compfeat_core.images.limits import check_count
from compfeat_core.images.loader.frames import choose_frames, series_of
from compfeat_core.images.loader.groups import labels_beside
from compfeat_core.images.loader.packer import LEFT_OUT, DecodedImage, ImageEntry, Outcome, Packer
from compfeat_core.images.loader.page import picture_of_film
from compfeat_core.images.loader.sources import SourceFile, members_of
from compfeat_core.images.readers.arrays.variables import NoImages
from compfeat_core.images.readers.dispatch import Container, open_document, open_picture
from compfeat_core.images.readers.document import Document, reason_for
from compfeat_core.images.readers.file_kinds import ARCHIVE, ARRAY, named_as_image
from compfeat_core.images.settings import ImageSettings
from compfeat_core.runtime.files import content_hash, file_of
from compfeat_core.runtime.job import Job
from compfeat_core.text import format_names

T = TypeVar("T")

# Small files go to a thread in batches, since handing one over costs about as much as decoding it.
BYTES_PER_BATCH = 500_000
FILES_PER_BATCH = 32
PAGES_PER_BATCH = 4
MAX_BATCHES_OF_PAGES = 200
"""Each batch opens the file anew, which takes longer the more pages it has."""
MAX_STREAM_THREADS = 4
"""One thread decodes, and cannot feed more than these."""
MIN_SHARED_PIXELS = 20_000
"""Smaller images are mostly Python's work, which threads would only fight over."""


class _UnreadFile(NamedTuple):
    """A file of several pages, or a container of that kind, which is yet to be gone through."""

    source: SourceFile
    container: str = ""


class Traversal:
    def __init__(self, settings: ImageSettings, job: Job) -> None:
        self.settings, self.job = settings, job
        self.packer = Packer(settings, job)
        self._notices: list[str] = []
        self._passed_over: list[str] = []
        self._animated: list[str] = []
        self._done = self._total = 0

    def notices(self) -> list[str]:
        """Once all is read."""
        notices = self._notices + self.packer.excluded.notices()
        if self._passed_over:
            notices.append(
                f"Passed over, as films, archives or arrays among pictures: {format_names(self._passed_over)}. "
                "To include one, give it as a path of its own; --all-files includes them all."
            )
        if self._animated:
            notices.append(
                f"Only the first frame of {format_names(sorted(self._animated))} was read. --sequences reads all."
            )
        return notices

    def read(self, sources: Sequence[SourceFile]) -> Iterator[Outcome]:
        """In order. A container among the pictures of one path is passed over, unless it is asked for."""
        self.packer.excluded.note_files(source.name for source in sources)
        entries = self._entries(sources)
        batches = _batches(entries, lambda entry: max(entry.source.size, BYTES_PER_BATCH // FILES_PER_BATCH))
        files = self._with_progress(self.job.map(self._read_files, batches), len(entries))
        for _, of_one_path in groupby(zip(files, entries, strict=True), lambda file: file[1].source.root_name):
            containers, pictures = [], False
            for found, entry in of_one_path:
                wanted = entry.source.chosen or self.settings.all_files
                if isinstance(found, _UnreadFile) and found.container and not wanted:
                    containers.append(found)
                elif found is not None:
                    for outcome in self._read_inside(*found) if isinstance(found, _UnreadFile) else [found]:
                        pictures = pictures or not isinstance(outcome, SkippedImage)
                        yield outcome
            if pictures:
                self._passed_over += [found.source.name for found in containers]
            else:
                for found in containers:
                    yield from self._read_inside(*found)

    def _entries(self, sources: Sequence[SourceFile]) -> list[ImageEntry]:
        entries = [ImageEntry(source.name, source) for source in sources]
        if not self.settings.sequences:
            return entries
        stills: dict[str, list[int]] = defaultdict(list)
        for index, source in enumerate(sources):
            stills[series_of(source.name) if named_as_image(source.name) else ""].append(index)
        unwanted: set[int] = set()
        for series, indices in stills.items():
            if series and len(indices) > 1:
                taken = [indices[frame] for frame in self._frames(series, len(indices))]
                unwanted |= set(indices) - set(taken)
                for turn, index in enumerate(taken):
                    entries[index] = entries[index]._replace(series=series, turn=turn)
        return [entry for index, entry in enumerate(entries) if index not in unwanted]

    def _frames(self, name: str, count: int) -> range:
        frames, notice = choose_frames(count, self.settings)
        self._notices += [f"{name} {notice}."] * bool(notice)
        return frames

    def _with_progress(self, batches: Iterable[list[T]], count: int) -> Iterator[T]:
        """The `count` items of the batches. The total that is reported grows as files are gone through."""
        self._total += count
        check_count(self._total)
        for batch in chain([[]], batches):
            unread = sum(isinstance(each, _UnreadFile) for each in batch)  # what they hold is counted instead
            self._done, self._total = self._done + len(batch) - unread, self._total - unread
            self.job.report("Loading images", self._done, self._total)
            yield from batch

    def _read_files(self, batch: list[ImageEntry]) -> list[Outcome | _UnreadFile | None]:
        return self.packer.finish([self._read_file(entry) for entry in batch])

    def _read_file(self, entry: ImageEntry) -> Outcome | DecodedImage | _UnreadFile | None:
        """None for a file that neither is an image nor claims to be one."""
        self.job.check()
        source, location = entry.source, entry.source.location
        is_image = source.chosen or named_as_image(location.name)
        if source.name in self.packer.excluded:
            return SkippedImage(source.name, LEFT_OUT) if is_image else None
        if source.problem:
            return SkippedImage(source.name, source.problem)
        if location.array:
            return _UnreadFile(source, ARRAY)
        try:
            source, file = _open_hashed(source)
            with file, closing(open_picture(file, location.name, self.settings, source.chosen)) as document:
                if document.exported and not source.chosen:
                    return SkippedImage(source.name, "it is a figure that Compfeat exported")
                source = source if source.hash else source._replace(hash=content_hash(location.path))
                if document.pages > 1:
                    return _UnreadFile(source)
                self._animated += [source.name] * document.animated
                return self.packer.read(document, entry._replace(source=source))
        except Container as container:
            return _UnreadFile(source, container.kind)
        except Exception as error:
            return SkippedImage(source.name, reason_for(error)) if is_image else None

    def _read_inside(self, source: SourceFile, container: str) -> Iterator[Outcome]:
        members = []
        try:
            source = source._replace(hash=source.hash or self.job.call(partial(content_hash, source.location.path)))
            if container == ARCHIVE:
                members = members_of(source, self.job)
            else:
                with open_document(source.location, self.settings) as document:
                    yield from self._read_pages(source, document)
        except Exception as error:
            if source.chosen or not isinstance(error.__cause__, NoImages):
                yield SkippedImage(source.name, reason_for(error))
        yield from self.read(members)

    def _read_pages(self, source: SourceFile, document: Document) -> Iterator[Outcome]:
        self._notices += [f"{source.name} {notice}." for notice in document.notices]
        moving = document.moving or (self.settings.sequences and document.pages > 1)
        indices = self._frames(source.name, document.pages) if moving else range(document.pages)
        if not indices:
            raise CompfeatError(f"none of its {document.pages:,} frames is in the range asked for")
        labels = document.labels
        if document.independent and not labels and document.pages > 1 and source.location.path:
            labels = labels_beside(source.location, document.pages)
        probes = [document.page_at(indices[len(indices) * part // 6]) for part in (0, 1, 3, 5)]
        picture = None
        with suppress(CompfeatError):
            picture = picture_of_film(document, probes, self.settings) if moving else None
        entries = (
            ImageEntry(
                source.name_of(index, document.pages > 1 or document.moving),
                source,
                document.page_at(index),
                labels[index] if labels else "",
                source.name * moving,
                turn,
                document.independent,
                picture,
            )
            for turn, index in enumerate(indices)
        )
        if document.streamed:
            shared = len(indices) > 1 and np.prod(document.shape(probes[0])) >= MIN_SHARED_PIXELS
            apply = replace(self.job, threads=min(self.job.workers, MAX_STREAM_THREADS)).map if shared else map
            batches = apply(self.packer.finish, _batches(self._decode_stream(document, entries), _decoded_bytes))
        else:
            pages = max(PAGES_PER_BATCH, len(indices) // MAX_BATCHES_OF_PAGES)
            batches = self.job.map(self._reopen_and_read, _batches(entries, lambda _: 1, pages))
        yield from self._with_progress(batches, len(indices))

    def _decode_stream(self, document: Document, entries: Iterable[ImageEntry]) -> Iterator[Outcome | DecodedImage]:
        """Damage ends a film, and is listed once. Pages and the images of an array do not depend on each other."""
        for entry in entries:
            yield (page := self.packer.read(document, entry))
            if document.moving and isinstance(page, SkippedImage) and page.reason.startswith("damaged"):
                return

    def _reopen_and_read(self, entries: list[ImageEntry]) -> list[Outcome]:
        with open_document(entries[0].source.location, self.settings) as document:
            return self.packer.finish([self.packer.read(document, entry) for entry in entries])


def _open_hashed(source: SourceFile) -> tuple[SourceFile, BinaryIO]:
    """A small file is read at once and hashed in memory, which spares it most of its system calls."""
    if source.location.member or not 0 < source.size <= BYTES_PER_BATCH:
        return source, source.location.open()
    with io.FileIO(file_of(source.location.path)) as file:
        content = file.readall()
    return source._replace(hash=sha256(content).hexdigest()), io.BytesIO(content)


def _decoded_bytes(page: Outcome | DecodedImage) -> int:
    return page.raster.samples.nbytes if isinstance(page, DecodedImage) else 0


def _batches(items: Iterable[T], size_of: Callable[[T], int], full: int = BYTES_PER_BATCH) -> Iterator[list[T]]:
    batch: list[T] = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= full:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
