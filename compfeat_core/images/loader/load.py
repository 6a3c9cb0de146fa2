"""Files, folders, samples and arrays become a corpus."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus, SkippedImage, make_shards, number_keys
from compfeat_core.images.correction_flags import correction_notices
from compfeat_core.images.loader.frames import find_scene_cuts
from compfeat_core.images.loader.groups import groups_in_order, with_groups_file
from compfeat_core.images.loader.packer import LEFT_OUT, LoadedImage, Packer
from compfeat_core.images.loader.sources import array_sources, fill_groups, find_sources, printable_name, unique_name
from compfeat_core.images.loader.traversal import Traversal
from compfeat_core.images.scale.common_scale import follows_book, group_similar_pages, learned_oversize, median_oversize
from compfeat_core.images.settings import ImageSettings
from compfeat_core.pipeline import ImageArray
from compfeat_core.runtime.job import Job, serial_blas
from compfeat_core.text import format_names


class AllSkipped(CompfeatError):
    """There are images, but none can be used."""


@serial_blas()
def load_corpus(
    paths: Sequence[str],
    settings: ImageSettings,
    job: Job,
    arrays: tuple[ImageArray, ...] = (),
    learned: Corpus | None = None,
) -> Corpus:
    """Every usable image at or under `paths`, or else in `arrays`. The others are listed in `skipped`.

    With `learned`, no image bears on another: a page of text takes its scale from that corpus, not from its book.
    """
    found = array_sources(arrays, settings) if arrays else find_sources(paths, job)
    traversal = Traversal(settings, job)
    images: list[LoadedImage] = []
    skipped: list[SkippedImage] = []
    all_names: list[str] = []

    def packed_images() -> Iterator[np.ndarray]:
        for outcome in traversal.read(found):
            if isinstance(outcome, SkippedImage):
                all_names.append(outcome.name)
                if outcome.reason != LEFT_OUT:
                    skipped.append(outcome)
            else:
                all_names.append(outcome[0].entry.name)
                images.append(outcome[0])
                yield outcome[1]

    shards = make_shards(packed_images())  # as they arrive, so that the pixels are never held twice
    if not images:
        raise (AllSkipped if skipped else CompfeatError)(_why_empty(paths, skipped, bool(found and settings.exclude)))
    corpus = _corpus(images, shards, settings)
    if settings.stroke_width:
        corpus = _with_common_scales(corpus, images, traversal.packer, learned)
    corpus = replace(corpus, skipped=tuple(skipped), arrays=arrays, notices=tuple(traversal.notices()))
    if settings.labels:
        names = [image.entry.name for image in images]
        corpus = replace(corpus, groups=groups_in_order(settings.labels, names, all_names))
    elif settings.groups:
        corpus = with_groups_file(corpus, settings.groups, all_names)
    if settings.wipes_show_through and learned is None:
        corpus = _without_empty_leaves(corpus, np.array([image.ink_depth for image in images]))
    return replace(corpus, notices=(*correction_notices(corpus.names, corpus.corrections), *corpus.notices))


def _with_common_scales(corpus: Corpus, images: list[LoadedImage], packer: Packer, learned: Corpus | None) -> Corpus:
    """Load again the pages whose own scale is not their book's."""
    rescaled: dict[int, LoadedImage] = {}
    for book in group_similar_pages(corpus):
        voted = median_oversize(book, lambda number: images[number].oversize)
        for number in book:
            common = voted if learned is None else learned_oversize(learned, max(images[number].box[2:]))
            if follows_book(images[number].oversize, common):
                rescaled[number] = images[number]._replace(oversize=common)
    if not rescaled:
        return corpus
    evened, packed = list(images), [corpus.packed(number) for number in range(len(corpus))]
    outcomes = packer.job.map(packer.reload, rescaled.values())
    for number, outcome in zip(packer.job.track("Bringing pages to one scale", rescaled), outcomes, strict=True):
        if not isinstance(outcome, SkippedImage):  # if nothing would be left of it, it keeps its own scale
            evened[number], packed[number] = outcome
    return _corpus(evened, make_shards(packed), packer.settings)


def _without_empty_leaves(corpus: Corpus, ink_depths: np.ndarray) -> Corpus:
    """A leaf is empty if all that is on it is much fainter than its book's ink, and does not slant as that does."""
    from compfeat_core.images.corrections.show_through import empty_leaves

    empty = np.zeros(len(corpus), bool)
    for book in group_similar_pages(corpus):
        empty[empty_leaves(book, ink_depths[book], lambda page: corpus.pixels(page) == 0)] = True
    if not empty.any():
        return corpus
    names = [corpus.names[image] for image in np.flatnonzero(empty)]
    reason = "blank: it holds only what shows through from the back"
    notice = f"Skipped as blank, with only show-through: {format_names(names)}. --as-is turns corrections off."
    skipped = (*corpus.skipped, *(SkippedImage(name, reason) for name in names))
    return replace(corpus.subset(~empty), skipped=skipped, notices=(*corpus.notices, notice))


def _corpus(images: list[LoadedImage], shards: tuple[np.ndarray, ...], settings: ImageSettings) -> Corpus:
    names: set[str] = set()
    entries = [image.entry for image in images]
    origins, previous = _origins(images)
    return Corpus(
        names=tuple(unique_name(entry.name, names) for entry in entries),
        paths=tuple(entry.source.location.path for entry in entries),
        hashes=tuple(entry.source.hash for entry in entries),
        pages=np.array([entry.page for entry in entries], np.int64),
        shapes=np.array([image.shape for image in images], np.int64),
        boxes=np.array([image.box for image in images], np.int64),
        gray_levels=settings.gray_levels,
        shards=shards,
        scales=settings.scales,
        cuts=settings.cuts,
        groups=fill_groups([entry.label or entry.source.group for entry in entries], entries[0].source.root_name),
        members=tuple(entry.source.location.member for entry in entries),
        corrections=np.array([image.corrections for image in images], np.int64),
        origins=origins,
        previous=previous,
        misread=False,
    )


def _origins(images: list[LoadedImage]) -> tuple[np.ndarray, np.ndarray]:
    """`Corpus.origins` and `Corpus.previous`."""
    keys: list[Hashable] = [
        number if image.entry.independent else image.entry.source.location[:2] for number, image in enumerate(images)
    ]
    previous = np.full(len(images), -1)
    films: dict[str, list[int]] = defaultdict(list)
    for number, image in enumerate(images):
        if image.entry.series:
            films[image.entry.series].append(number)
    for frames in films.values():
        cuts = find_scene_cuts([images[frame].thumbnail for frame in frames])
        keys[frames[0]] = frames[0]
        for before, frame, cut in zip(frames, frames[1:], cuts, strict=False):
            keys[frame] = frame if cut else keys[before]
            first, second = images[before], images[frame]
            if not cut and second.entry.turn == first.entry.turn + 1 and second.shape == first.shape:
                previous[frame] = before
    return number_keys(keys), previous


def _why_empty(paths: Sequence[str], skipped: list[SkippedImage], some_left_out: bool) -> str:
    where = (
        printable_name(str(paths[0])) if len(paths) == 1 else f"the {len(paths)} paths given" if paths else "the arrays"
    )
    if not skipped:
        return f"Every image in {where} is left out." if some_left_out else f"There are no images in {where}."
    reason, _ = Counter(entry.reason for entry in skipped).most_common(1)[0]
    name = next(entry.name for entry in skipped if entry.reason == reason)
    if len(skipped) == 1:
        return f"There is no usable image: {name} was skipped ({reason})."
    return f"There is no usable image in {where}: all {len(skipped):,} were skipped, such as {name} ({reason})."
