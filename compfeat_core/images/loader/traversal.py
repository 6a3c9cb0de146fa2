"""Going through files, archives, pages and frames in order, on several threads."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import SkippedImage
from compfeat_core.images.limits import check_count
from compfeat_core.images.loader.frames import choose_frames, series_of
from compfeat_core.images.loader.groups import labels_beside
from compfeat_core.images.loader.packer import BYTES_PER_BATCH, ExcludedImage, ImageEntry, OpenPage, Outcome, Packer
from compfeat_core.images.loader.page import picture_of_film
from compfeat_core.images.loader.sources import SourceFile, members_of
from compfeat_core.images.readers.dispatch import Container, open_document, open_picture
from compfeat_core.images.readers.document import Document
from compfeat_core.images.readers.errors import plain_reasons
from compfeat_core.images.readers.file_kinds import ARCHIVE, named_as_image
from compfeat_core.images.readers.location import content_hash
from compfeat_core.images.settings import ImageSettings
from compfeat_core.runtime.job import Job, blocks
from compfeat_core.text import format_names

TASK = "Loading images"
# Small files go to a thread in batches, since handing one over costs about as much as decoding it.
FILES_PER_BATCH = 32
PAGES_PER_BATCH = 4
MAX_BATCHES_OF_PAGES = 200
MAX_STREAM_THREADS = 4
"""One thread decodes, and cannot feed more than these."""
MIN_SHARED_PIXELS = 20_000
"""Smaller images are mostly Python's work, which threads would only fight over."""


class _UnreadFile(NamedTuple):
    """A file of several pages, or a container, which is yet to be gone through."""

    source: SourceFile
    pages: int = 0
    """0 if they are to be read in order."""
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
        """In order. The total that is reported grows as files turn out to have several pages."""
        self.packer.excluded.note_files(source.name for source in sources)
        entries = self._entries(sources)
        self._advance(0, len(entries))
        batches = self.job.map(self._read_files, _batches(entries))
        files = (file for batch in self._with_progress(batches) for file in batch)
        for _, of_one_path in groupby(files, lambda file: file[0].root):
            containers, pictures = [], False
            for source, found in of_one_path:
                if (
                    isinstance(found, _UnreadFile)
                    and found.container
                    and not (source.chosen or self.settings.all_files)
                ):
                    containers.append(found)
                elif found is not None:
                    for outcome in self._read_inside(found) if isinstance(found, _UnreadFile) else [found]:
                        pictures = pictures or not isinstance(outcome, SkippedImage | ExcludedImage)
                        yield outcome
            if pictures:
                self._passed_over += [found.source.name for found in containers]
            else:
                for found in containers:
                    yield from self._read_inside(found)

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

    def _advance(self, done: int, more: int = 0) -> None:
        self._done, self._total = self._done + done, self._total + more
        check_count(self._total)
        self.job.report(TASK, self._done, self._total)

    def _with_progress(self, batches: Iterable[list]) -> Iterator[list]:
        for batch in batches:
            yield batch
            self._advance(len(batch))

    def _read_files(self, batch: list[ImageEntry]) -> list[tuple[SourceFile, Outcome | _UnreadFile | None]]:
        found = [self._read_file(entry) for entry in batch]
        finished = iter(self.packer.pack_batch(None, [each for each in found if isinstance(each, OpenPage)]))
        return [
            (entry.source, next(finished) if isinstance(each, OpenPage) else each)
            for entry, each in zip(batch, found, strict=True)
        ]

    def _read_file(self, entry: ImageEntry) -> Outcome | OpenPage | _UnreadFile | None:
        """None for a file that neither is an image nor claims to be one."""
        self.job.check()
        source = entry.source
        is_image = source.chosen or named_as_image(source.location.name)
        if source.name in self.packer.excluded:
            return ExcludedImage(source.name) if is_image else None
        if source.problem:
            return SkippedImage(source.name, source.problem)
        if source.location.array:
            return _UnreadFile(source)
        try:
            with open_picture(source.location, self.settings, source.chosen, source.size) as (file, document):
                is_image = True
                if document.exported and not source.chosen:
                    return SkippedImage(source.name, "it is a figure that Compfeat exported")
                source = source._replace(hash=source.hash or content_hash(source.location.path, file))
                if document.pages > 1:
                    return _UnreadFile(source, 0 if document.streamed or self.settings.sequences else document.pages)
                self._animated += [source.name] * document.animated
                return self.packer.read_single_page(document, entry._replace(source=source))
        except Container as container:
            return _UnreadFile(source, container=container.kind)
        except CompfeatError as error:
            return SkippedImage(source.name, str(error)) if is_image else None

    def _read_inside(self, later: _UnreadFile) -> Iterator[Outcome]:
        from compfeat_core.images.readers.arrays.variables import NoImages

        source = later.source
        if later.pages:
            yield from self._read_in_parallel(source, later.pages)
            return
        try:
            if later.container == ARCHIVE:
                with plain_reasons():
                    members = members_of(self._with_hash(source), self.job)
            else:
                with open_document(source.location, self.settings) as document:
                    yield from self._read_in_order(self._with_hash(source), document)
                return
        except CompfeatError as error:
            if source.chosen or not isinstance(error, NoImages):
                yield SkippedImage(source.name, str(error))
            return
        yield from self.read(members)

    def _with_hash(self, source: SourceFile) -> SourceFile:
        return source._replace(hash=source.hash or self.job.call(partial(content_hash, source.location.path)))

    def _read_in_parallel(self, source: SourceFile, pages: int) -> Iterator[Outcome]:
        def load(run: range) -> list[Outcome]:
            entries = [ImageEntry(f"{source.name}#{page + 1}", source, page) for page in run]
            try:
                with open_document(source.location, self.settings) as document:
                    return [self.packer.try_pack(document, entry) for entry in entries]
            except CompfeatError as error:
                return [SkippedImage(entry.name, str(error)) for entry in entries]

        # Each batch opens the file anew, which takes longer the more pages it has.
        step = max(PAGES_PER_BATCH, pages // MAX_BATCHES_OF_PAGES)
        self._advance(0, pages - 1)
        self._done -= 1
        runs = (range(pages)[block] for block in blocks(pages, step))
        for batch in self._with_progress(self.job.map(load, runs)):
            yield from batch

    def _read_in_order(self, source: SourceFile, document: Document) -> Iterator[Outcome]:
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
            )
            for turn, index in enumerate(indices)
        )

        load = partial(self.packer.pack_batch, picture)
        self._advance(0, len(indices) - 1)
        self._done -= 1
        done: Iterator[list[Outcome]]
        batches = self.packer.decode_batches(document, entries)
        if not document.streamed:
            batches = ([OpenPage(entry, document)] for entry in entries)
        if not document.streamed or len(indices) == 1 or np.prod(document.shape(probes[0])) < MIN_SHARED_PIXELS:
            done = map(load, batches)
        else:
            done = replace(self.job, threads=min(self.job.workers, MAX_STREAM_THREADS)).map(load, batches)
        for batch in self._with_progress(done):
            yield from batch


def _batches(entries: Iterable[ImageEntry]) -> Iterator[list[ImageEntry]]:
    batch: list[ImageEntry] = []
    size = 0
    for entry in entries:
        batch.append(entry)
        size += entry.source.size
        if len(batch) == FILES_PER_BATCH or size >= BYTES_PER_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
