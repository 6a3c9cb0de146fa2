"""Working out the size of a whole, by short runs of EM in ever smaller windows, until the wholes fill one.

The best fit would not do: a wheel, or one clean stroke, fits better than the car or the letter that it belongs to.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from compfeat_core.parts.edges import CELL, OPPONENTS, resize
from compfeat_core.parts.sample import Subset, all_of
from compfeat_core.parts.templates import extents_of
from compfeat_core.parts.wholes import MANY_IMAGES, WholeWindow, learn_wholes, sample_tiles
from compfeat_core.runtime.job import Job

SMALLEST = 12
"""Source pixels. Anything smaller is a pair."""
TILES, SIDE, ROUNDS = 120, 16, (True,) * 5
RATIO, TRIES = 2**0.5, 6
"""The sizes that are tried. Twice as many are for a few images, which may be sheets of small things."""
FILLED = 13
"""Wholes fill a window if they span this many of its cells."""
FOUND = 22
"""A lesser mean fit than this, in nats, is had from unrelated photographs."""


def find_size(subset: Subset, side: float, seed: int, job: Job) -> float:
    """About the side of a whole in source pixels, for images that are about `side` pixels across."""
    sizes = 0.95 * side / RATIO ** np.arange(TRIES if len(subset) >= MANY_IMAGES else 2 * TRIES)
    sizes = np.unique(np.maximum(sizes, SMALLEST))[::-1]
    scale = min(WholeWindow(sizes[-1], SIDE).scale, 1)
    reduced = all_of(list(subset.first(TILES).map(partial(_reduce, scale), "Reading images for their size", job)))
    quiet, worth = replace(job, on_progress=lambda _: None, scheduler=""), np.zeros(len(sizes))
    for number, size in enumerate(sizes):
        job.report("Working out the size of a whole", number, len(sizes))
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
