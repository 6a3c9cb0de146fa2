"""Learning a whole hierarchy from unlabelled images."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.parts.chance import compare_with_chance, without_junk
from compfeat_core.parts.edges import CELL, OPPONENTS, resize
from compfeat_core.parts.pairs import Firings, learn_layers
from compfeat_core.parts.response import edges_for_pairs
from compfeat_core.parts.result import PartHierarchy
from compfeat_core.parts.sample import Subset, all_of, cut_tiles, split, take_tiles
from compfeat_core.parts.templates import extents_of
from compfeat_core.parts.wholes import MANY_IMAGES, WholeWindow, learn_wholes, sample_tiles
from compfeat_core.runtime.job import Job, serial_blas

LARGEST_SIDE = 400
"""For the pairs, images are reduced to about this many pixels across, unless the wholes are given as small."""
TILE_SIDE, MOST_TILES, MOST_CELLS = 36, 2048, 500_000
"""The pairs' sample, in cells."""
MEASURED = 16
"""The usual size of an image is the median of this many."""
SMALLEST = 12
"""Source pixels. Anything smaller is a pair."""
TILES, SIDE, ROUNDS = 120, 16, (True,) * 5
"""Of the short runs of EM that work out the size."""
RATIO, TRIES = 2**0.5, 6
"""The sizes that are tried. Twice as many are for a few images, which may be sheets of small things."""
FILLED = 13
"""Wholes fill a window if they span this many of its cells."""
FOUND = 22
"""A lesser mean fit than this, in nats, is had from unrelated photographs."""


@serial_blas()
def learn_parts(
    images: Sequence[np.ndarray],
    job: Job,
    whole_size: float | None = None,
    seed: int = 0,
    units: np.ndarray | None = None,
) -> PartHierarchy:
    """Edges, pairs and wholes, each tested against chance.

    `images` are (height, width) or (height, width, 3), in [0, 1], of any sizes. They are read on demand, from several
    threads, and only a bounded sample is kept. `whole_size` is about the side of a whole in source pixels, and is
    worked out if not given. `job.on_partial` gets the hierarchy so far after each layer and each round of EM.
    `units` are as `split` takes them.
    """
    if not len(images):
        raise CompfeatError("There are no images to learn parts from.")
    if whole_size is not None and not SMALLEST <= whole_size < np.inf:
        raise CompfeatError(f"The size of a whole must be at least {SMALLEST} pixels, not {whole_size}.")
    learning, held_out = split(images, seed, units)
    side = float(np.median(list(Subset(images, learning.numbers[:MEASURED]).map(_side_of, "Measuring images", job))))
    scale = min(max(LARGEST_SIDE / side, WholeWindow.for_size(whole_size).scale if whole_size else 0), 1)
    hierarchy = learn_pairs(learning, scale, job)
    window = WholeWindow.for_size(float(whole_size or find_size(learning, side, seed, job)))
    for wholes in learn_wholes(sample_tiles(learning, window, job), window, seed, job):
        job.on_partial(hierarchy := replace(hierarchy, wholes=wholes))
    return without_junk(hierarchy, compare_with_chance(hierarchy, held_out, seed, job))


def learn_pairs(subset: Subset, scale: float, job: Job) -> PartHierarchy:
    """The edges and the layers of pairs alone, of images seen at `scale`."""
    cut = partial(_tiles_of, scale, -(-2 * MOST_CELLS // (TILE_SIDE**2 * len(subset))))
    lists = subset.first(MOST_TILES).map(cut, "Reading images for pairs", job)
    firings = Firings(take_tiles(lists, lambda tile: tile[..., 0].size, MOST_TILES, MOST_CELLS))
    job.on_partial(hierarchy := PartHierarchy(scale, firings.counts()))
    for layers in learn_layers(firings, job):
        job.on_partial(hierarchy := replace(hierarchy, layers=layers))
    return hierarchy


def find_size(subset: Subset, side: float, seed: int, job: Job) -> float:
    """About the side of a whole in source pixels, for images that are about `side` pixels across.

    Short runs of EM are made in ever smaller windows, until the wholes fill one. The best fit would not do: a wheel, or
    one clean stroke, fits better than the car or the letter that it belongs to.
    """
    sizes = 0.95 * side / RATIO ** np.arange(TRIES if len(subset) >= MANY_IMAGES else 2 * TRIES)
    sizes = np.unique(np.maximum(sizes, SMALLEST))[::-1]
    scale = min(WholeWindow(sizes[-1], SIDE).scale, 1)
    reduced = all_of(list(subset.first(TILES).map(partial(_reduce, scale), "Reading images for their size", job)))
    quiet, worth = replace(job.quiet(), scheduler=""), np.zeros(len(sizes))
    for number, size in enumerate(job.track("Working out the size of a whole", sizes)):
        window = WholeWindow(size * scale, SIDE)
        if rounds := list(learn_wholes(sample_tiles(reduced, window, quiet, TILES), window, seed, quiet, ROUNDS)):
            wholes, worth[number] = rounds[-1], rounds[-1].curve[-1] * size
            spans = extents_of(wholes.templates.means)[:, 2:].max(axis=1)
            span = np.average(spans, weights=wholes.counts * np.maximum(wholes.fits, 1))
            if span >= FILLED and wholes.curve[-1] >= FOUND:
                return float(round(np.clip(span * CELL / window.scale / scale, SMALLEST, sizes[0])))
    return float(round(sizes[worth.argmax()]))


def _reduce(scale: float, channels: np.ndarray, _: int) -> np.ndarray:
    """A gray or RGB image again, since that is what a sample is cut from."""
    small = resize(channels, scale)
    return small[0] if len(small) == 1 else np.einsum("co,ohw->hwc", np.linalg.inv(OPPONENTS).astype(np.float32), small)


def _side_of(channels: np.ndarray, _: int) -> float:
    return channels[0].size ** 0.5


def _tiles_of(scale: float, most: int, channels: np.ndarray, number: int) -> list[np.ndarray]:
    edges = edges_for_pairs(channels, scale)
    return [edges[place].copy() for place in cut_tiles(edges.shape[:2], TILE_SIDE, most, number)]
