"""Which images are learned from and which held out, and bounded samples of either."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, product
from typing import Literal, TypeVar

import numpy as np

from compfeat_core.parts.edges import channels_of
from compfeat_core.runtime.job import Job, blocks, serial_blas
from compfeat_core.runtime.parallel import parallel_map

T = TypeVar("T")
Batch = list[tuple[np.ndarray, int]]

HELD_OUT = 4
"""One image in this many is held out. Of fewer images, the last third of each is."""
BATCH_PIXELS = 2**18
"""Small images are handed to a thread or a cluster's worker together, about this many pixels at a time."""


@dataclass(frozen=True)
class Subset:
    """Some of the images, or some of each."""

    images: Sequence[np.ndarray]
    numbers: np.ndarray
    """(n,) which images, in the order in which they are used."""
    portion: Literal["all", "start", "end"] = "all"

    def __len__(self) -> int:
        return len(self.numbers)

    def first(self, count: int) -> "Subset":
        """Just the first `count` of its images."""
        return Subset(self.images, self.numbers[:count], self.portion)

    def _read(self, number: int) -> np.ndarray:
        image = np.asarray(self.images[int(number)])
        if self.portion == "all" or image.ndim < 2 or max(image.shape[:2]) < 3:
            return image
        axis = int(image.shape[1] > image.shape[0])
        return np.split(image, [2 * image.shape[axis] // 3], axis)[self.portion == "end"]

    def map(self, work: Callable[[np.ndarray, int], T], task: str, job: Job) -> Iterator[T]:
        """`work(channels, number)` for each image in order, on the job's threads or its cluster, if it pickles."""
        return self.map_batches(partial(_for_each, work), task, job)

    def map_batches(self, work: Callable[[Batch], list[T]], task: str, job: Job) -> Iterator[T]:
        """The same, for work that takes several images' channels and numbers, and gives a result for each."""
        if not len(self):
            return
        size = int(np.clip(BATCH_PIXELS // max(self._read(self.numbers[0]).size, 1), 1, 64))
        batches = [self.numbers[block].tolist() for block in blocks(len(self), size)]
        results = parallel_map(partial(_work_on, work), lambda batch: [(self._read(n), n) for n in batch], batches, job)
        with serial_blas():
            yield from chain.from_iterable(job.track(task, results, len(batches)))


def _work_on(work: Callable[[Batch], list[T]], batch: Batch) -> list[T]:
    return work([(channels_of(image), number) for image, number in batch])


def _for_each(work: Callable[[np.ndarray, int], T], batch: Batch) -> list[T]:
    return [work(channels, number) for channels, number in batch]


def all_of(images: Sequence[np.ndarray]) -> Subset:
    """Every image, in order."""
    return Subset(images, np.arange(len(images)))


def split(images: Sequence[np.ndarray], seed: int, units: np.ndarray | None = None) -> tuple[Subset, Subset]:
    """What to learn from and what to hold out, each shuffled, so that its first images are a fair sample.

    Images with one number in `units` (images,) cannot test each other: they are held out together, and count once.
    """
    numbers = np.random.default_rng(seed).permutation(len(images))
    units = np.arange(len(images)) if units is None else units
    firsts = numbers[np.sort(np.unique(units[numbers], return_index=True)[1])]
    if len(firsts) < HELD_OUT:
        return Subset(images, numbers, "start"), Subset(images, firsts, "end")
    held_out = firsts[: len(firsts) // HELD_OUT]
    return Subset(images, numbers[~np.isin(units[numbers], units[held_out])]), Subset(images, held_out)


def cut_tiles(shape: tuple[int, ...], side: float, most: int, seed: int) -> list[tuple[slice, slice]]:
    """The rows and columns of at most `most` tiles, drawn from an even grid of tiles no larger than about `side`."""
    limits = [np.linspace(0, length, int(np.ceil(length / side)) + 1).astype(int).tolist() for length in shape]
    tiles = list(product(*(list(map(slice, each[:-1], each[1:])) for each in limits)))
    return [(tiles[n][0], tiles[n][1]) for n in np.random.default_rng(seed).permutation(len(tiles))[:most]]


def take_tiles(lists: Iterator[list[T]], cells: Callable[[T], int], most: int, most_cells: int) -> list[T]:
    """Tiles from each image's list in turn, until there are `most`, or they have `most_cells` between them."""
    tiles: list[T] = []
    for tile in chain.from_iterable(lists):
        tiles.append(tile)
        most_cells -= cells(tile)
        if len(tiles) == most or most_cells <= 0:
            break
    return tiles
