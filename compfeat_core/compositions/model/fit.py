"""Feature induction (Della Pietra, Della Pietra and Lafferty 1997): each level adds terms to the model below it."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from compfeat_core.compositions.contexts import context_tree
from compfeat_core.compositions.engine import kernels
from compfeat_core.compositions.model.canvas import SITES_PER_BATCH, ImageStack
from compfeat_core.compositions.model.inference import Features, Predictor
from compfeat_core.compositions.model.lookup_tables import LookupTables
from compfeat_core.compositions.model.result import ContextTerms, UpdatedModel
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
MAX_LOGITS = 40_000_000
"""Bounds the memory, by taking fewer patches when there are many states."""
FIRST_RATE, LATER_RATE = 0.2, 0.04
"""AdaGrad's step size at the start of a level; it falls evenly to 0."""
SCALES = (0.0, 0.5, 1.0)
"""A level's weights are multiplied by whichever of these is best on patches that they were not fitted to."""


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


@dataclass(frozen=True, eq=False)
class _Batch:
    sites: np.ndarray
    shares: np.ndarray
    values: np.ndarray
    logits: np.ndarray
    """(sites, logits) float32 under the levels fitted so far; added to in place."""


class Trainer:
    """Holds a sample of patches, and what the model so far predicts for each."""

    def __init__(self, model: UpdatedModel, corpus: Corpus, patches: int, seed: int, job: Job) -> None:
        self.job = job
        self.mixture = job.call(lambda: Predictor.of(model, 1))
        size = min(patches, MAX_LOGITS // len(self.mixture.base))
        sample = training_sample(corpus, model.format, size, seed, job)
        self.canvas = sample.canvas

        def batch(part: slice) -> _Batch:
            sites = sample.sites[part]
            logits = np.tile(self.mixture.base, (len(sites), 1))
            return _Batch(sites, sample.shares[part], self.canvas.values(sites), logits)

        validation = _parts(0, sample.validating)
        self.batches = list(job.map(batch, validation + _parts(sample.validating, len(sample.sites))))
        self.validating = len(validation)
        """So many of the batches, the first, are never learned from."""

    def bits_per_pixel(self) -> float:
        """The code length of the sample under the levels fitted so far."""
        bits = sum(self.job.map(lambda batch: self._bits(batch, batch.logits), self.batches))
        inside = ((batch.values < self.mixture.gray_levels).sum(axis=1) * batch.shares for batch in self.batches)
        return bits / sum(float(pixels.sum()) for pixels in inside)

    def add_level(self, order: int, cells: np.ndarray, tables: LookupTables | None, first: bool) -> ContextTerms:
        """Fit weights for contexts (contexts, order − 1, 3), and fill in blank `tables` if there are any.

        The first level takes two passes. Later ones make small corrections and have no bias, so that whatever they
        gain is their contexts' own.
        """
        zeros = np.zeros_like(self.mixture.base)
        terms = ContextTerms(order, cells, np.tile(zeros, (len(cells), 1)), zeros)
        if not len(cells) and not tables:
            return terms
        # The kernel learns in place, so `level` and `terms` always hold the latest weights.
        level = self.mixture._replace(base=terms.bias, tree=context_tree(cells), context_weights=terms.weights)
        if tables:
            level = level._replace(
                offsets=tables.offsets, addends=tables.addends.view(np.uint64), table_weights=tables.weights
            )
        self.job.report(f"Finding the contexts of level {order}")
        features = list(self.job.map(lambda batch: level.features(self.canvas, batch.sites), self.batches))
        pairs, weights = (
            list(zip(self.batches, features, strict=True)),
            (terms.bias[None], terms.weights, level.table_weights),
        )
        squares = tuple(map(np.ones_like, weights))  # from 1, so that one small error moves a weight little
        steps, start = pairs[self.validating :] * (1 + first), FIRST_RATE if first else LATER_RATE
        for step, (batch, own) in enumerate(self.job.track(f"Fitting level {order}", steps)):
            patches, rate = (batch.logits, batch.values, batch.shares), np.float32(start * (1 - step / len(steps)))
            self.job.call(partial(kernels.model.learn, level, *patches, *own, squares, first, rate))
        scale = self._best_scale(level, pairs[: self.validating])
        for each in weights:
            each *= scale
        for batch, logits in zip(self.batches, self.job.map(level.logits, features), strict=True):
            batch.logits[:] += logits
        return terms

    def _best_scale(self, level: Predictor, pairs: list[tuple[_Batch, Features]]) -> float:
        def bits(pair: tuple[_Batch, Features]) -> list[float]:
            batch, terms = pair[0], level.logits(pair[1])
            return [self._bits(batch, batch.logits + scale * terms) for scale in SCALES]

        return SCALES[np.sum(list(self.job.map(bits, pairs)), axis=0).argmin()]

    def _bits(self, batch: _Batch, logits: np.ndarray) -> float:
        return float((self.mixture.bits(logits, batch.values).sum(axis=1) * batch.shares).sum())


def _parts(start: int, stop: int) -> list[slice]:
    """At least a few, so that the step size falls even on a small sample."""
    size = min(SITES_PER_BATCH, (stop - start) // 8 + 1)
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]
