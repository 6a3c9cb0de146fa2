"""A bounded, seeded sample of a corpus's patches."""

from dataclasses import dataclass

import numpy as np

from compfeat_core.compositions.model.canvas import ImageStack
from compfeat_core.images.corpus import Corpus
from compfeat_core.patches.codes import PatchFormat
from compfeat_core.runtime.job import Job

TILE = 64
"""Patches on a side of the pieces that images are cut into."""
POOL = 3_000_000
"""The most patches in the tiles that the sample is drawn from."""
QUIET_PRIORITY = 1 / 8
"""How much less often a patch is taken if it repeats those to its left and above; it then counts for more."""
BLOCK = 8
"""Patches on a side of the blocks that are set aside for validation."""
VALIDATION_SHARE = 1 / 8


@dataclass(frozen=True, eq=False)
class TrainingSample:
    """The n patches that a model is fitted to; the first `validating` are only measured."""

    canvas: ImageStack
    sites: np.ndarray
    """(n, 2) in random order, but with those for validation first."""
    shares: np.ndarray
    """(n,) float32: how many patches each stands for, scaled so that the least is 1."""
    validating: int


def training_sample(corpus: Corpus, format: PatchFormat, size: int, seed: int, job: Job) -> TrainingSample:
    """At most `size` patches of a corpus, of which fewer repeat their neighbours than in the whole."""
    random = np.random.default_rng(seed)
    tiles = _tiles(corpus, format.side, min(POOL, 8 * size), random, job)
    return job.call(lambda: _sample(ImageStack.of(tiles, format), size, random))


def _tiles(corpus: Corpus, side: int, patches: int, random: np.random.Generator, job: Job) -> list[np.ndarray]:
    span = TILE * side
    grids = -(-corpus.shapes // span)
    counts = grids.prod(axis=1)
    images = np.repeat(np.arange(len(corpus)), counts)
    numbers = np.arange(len(images)) - (counts.cumsum() - counts)[images]
    corners = np.column_stack(np.divmod(numbers, grids[images, 1])) * span
    shapes = np.minimum(corpus.shapes[images] - corners, span)

    shuffled = random.permutation(len(images))
    canvas_sizes = shapes[shuffled, 0].cumsum() * np.maximum.accumulate(shapes[shuffled, 1]) / side**2
    chosen = np.sort(shuffled[: canvas_sizes.searchsorted(patches) + 1])
    tiles: list[np.ndarray] = []
    for group in np.split(chosen, np.flatnonzero(np.diff(images[chosen])) + 1):
        job.report("Sampling patches", len(tiles), len(chosen))
        pixels = corpus.pixels(images[group[0]])
        tiles += [pixels[top : top + span, left : left + span].copy() for top, left in corners[group]]
    return tiles


def _sample(canvas: ImageStack, size: int, random: np.random.Generator) -> TrainingSample:
    codes = canvas.codes
    places = np.flatnonzero(canvas.inside)
    quiet = ((codes == np.roll(codes, 1, axis=0)) & (codes == np.roll(codes, 1, axis=1))).ravel()[places]
    busy_count, quiet_count = len(places) - quiet.sum(), quiet.sum()
    busy_rate = min(size / (busy_count + QUIET_PRIORITY * quiet_count), 1)
    quiet_rate = min((size - busy_rate * busy_count) / max(quiet_count, 1), 1) if quiet_count else 1
    rates = np.where(quiet, np.float32(quiet_rate), np.float32(busy_rate))
    taken = random.permutation(np.flatnonzero(random.random(len(places), np.float32) < rates))[:size]
    sites, rates = canvas.sites(places[taken]), rates[taken]

    lots = random.random((codes.shape[0] // BLOCK + 1, codes.shape[1] // BLOCK + 1))[tuple(sites.T // BLOCK)]
    aside = lots <= np.quantile(lots, VALIDATION_SHARE)
    order = np.argsort(~aside, kind="stable")
    return TrainingSample(canvas, sites[order], rates.max() / rates[order], int(aside.sum()))
