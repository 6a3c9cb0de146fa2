"""Feature induction (Della Pietra, Della Pietra and Lafferty 1997): each level adds terms to the model below it."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from compfeat_core.compositions.contexts import context_tree, level_contexts
from compfeat_core.compositions.hierarchy import Hierarchy
from compfeat_core.compositions.model.canvas import SITES_PER_BATCH
from compfeat_core.compositions.model.inference import bits_per_pixel, check_corpus, sample
from compfeat_core.compositions.model.lookup_tables import LookupTables, causal_tables
from compfeat_core.compositions.model.predictor import Predictor, SiteFeatures
from compfeat_core.compositions.model.result import ContextTerms, UpdatedModel
from compfeat_core.compositions.model.settings import UpdatingSettings
from compfeat_core.compositions.model.training_sample import training_sample
from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.patches.mixture import Mixture
from compfeat_core.runtime.job import Job

SAMPLE_SHAPE = (144, 192)


def fit_updated_model(
    training: Corpus,
    held_out: Corpus | None,
    mixture: Mixture,
    hierarchy: Hierarchy,
    settings: UpdatingSettings,
    job: Job,
) -> UpdatedModel:
    """The held-out images are only measured: nothing is fitted or chosen by them. Each level is a partial result."""

    if hierarchy.alphabet.labels.tolist() != mixture.representatives.tolist():
        raise CompfeatError("Model updating needs compositions of this mixture's patches.")
    model = UpdatedModel(mixture.format, mixture.representatives, mixture.at(-1), (), None, (), None, ())
    check_corpus(model, training)
    trainer = Trainer(model, training, settings, job)
    for level in hierarchy.levels:
        if model.levels:
            terms, _ = trainer.add_level(level.order, level_contexts(level), None, LATER_LEVELS)
            model = replace(model, levels=(*model.levels, terms))
        elif level.order > 1:
            tables = causal_tables(model.format) if settings.updating_terms == "all" else None
            terms, neighbours = trainer.add_level(level.order, level_contexts(level), tables, FIRST_LEVEL)
            model = replace(model, levels=(terms,), neighbours=neighbours)
        held_out_bits = (*(model.held_out_bits or ()), bits_per_pixel(model, held_out, job)) if held_out else None
        model = replace(
            model,
            training_bits=(*model.training_bits, trainer.bits_per_pixel()),
            held_out_bits=held_out_bits,
            samples=(*model.samples, sample(model, SAMPLE_SHAPE, settings.seed, job)),
        )
        job.on_partial(model)
    return model


MAX_LOGITS = 40_000_000
"""Bounds the memory, by taking fewer patches when there are many states."""
SCALES = (0.0, 0.5, 1.0)
"""A level's weights are multiplied by whichever of these is best on patches that they were not fitted to."""


@dataclass(frozen=True)
class Schedule:
    """How one level is fitted."""

    passes: int
    rate: float
    """AdaGrad's step size at the start; it falls evenly to 0."""
    bias: bool


FIRST_LEVEL = Schedule(passes=2, rate=0.2, bias=True)
LATER_LEVELS = Schedule(passes=1, rate=0.04, bias=False)
"""Small corrections, and no bias, so that whatever a later level gains is its contexts' own."""


@dataclass(frozen=True, eq=False)
class _Batch:
    sites: np.ndarray
    shares: np.ndarray
    values: np.ndarray
    logits: np.ndarray
    """(sites, logits) float32 under the levels fitted so far; added to in place."""


class Trainer:
    """Holds a sample of patches, and what the model so far predicts for each."""

    def __init__(self, model: UpdatedModel, corpus: Corpus, settings: UpdatingSettings, job: Job) -> None:
        self.job = job
        self.mixture = job.call(lambda: Predictor.of(model, 1))
        size = min(settings.updating_patches, MAX_LOGITS // len(self.mixture.base))
        sample = training_sample(corpus, model.format, size, settings.seed, job)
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

    def add_level(
        self, order: int, cells: np.ndarray, tables: LookupTables | None, schedule: Schedule
    ) -> tuple[ContextTerms, LookupTables | None]:
        """Fit weights for contexts (contexts, order − 1, 3), and for blank `tables` if there are any."""
        # The last row is the bias. The kernel learns in place, so `level` always has the latest weights.
        weights = np.zeros((len(cells) + 1, len(self.mixture.base)), np.float32)
        level = replace(
            self.mixture,
            base=weights[-1],
            tree=context_tree(cells),
            context_weights=weights[:-1],
            tables=tables or self.mixture.tables,
        )
        if len(cells) or tables:
            self.job.report(f"Finding the contexts of level {order}")
            features = list(self.job.map(lambda batch: level.features(self.canvas, batch.sites), self.batches))
            pairs = list(zip(self.batches, features, strict=True))
            self._learn(f"Fitting level {order}", weights, level.tables.weights, pairs[self.validating :], schedule)
            scale = self._best_scale(level, pairs[: self.validating])
            weights *= scale
            level.tables.weights[:] *= scale
            for batch, terms in zip(self.batches, self.job.map(level.logits, features), strict=True):
                batch.logits[:] += terms
        return ContextTerms(order, cells, level.context_weights, level.base), tables

    def _learn(
        self,
        task: str,
        weights: np.ndarray,
        table_weights: np.ndarray,
        pairs: list[tuple[_Batch, SiteFeatures]],
        schedule: Schedule,
    ) -> None:
        from compfeat_core.compositions.model.kernels import AdaGrad, learn  # Numba is slow to import

        contexts, tables = AdaGrad.of(weights), AdaGrad.of(table_weights)
        steps = pairs * schedule.passes
        for step, (batch, features) in enumerate(steps):
            self.job.report(task, step, len(steps))
            patches = (batch.logits, batch.values, batch.shares, self.mixture.ideal, self.mixture.gray_levels)
            terms = (features.active, features.entries, contexts, tables, schedule.bias)
            self.job.call(partial(learn, *patches, *terms, np.float32(schedule.rate * (1 - step / len(steps)))))

    def _best_scale(self, level: Predictor, pairs: list[tuple[_Batch, SiteFeatures]]) -> float:
        def bits(pair: tuple[_Batch, SiteFeatures]) -> list[float]:
            batch, terms = pair[0], level.logits(pair[1])
            return [self._bits(batch, batch.logits + scale * terms) for scale in SCALES]

        return SCALES[np.sum(list(self.job.map(bits, pairs)), axis=0).argmin()]

    def _bits(self, batch: _Batch, logits: np.ndarray) -> float:
        return float((self.mixture.bits(logits, batch.values).sum(axis=1) * batch.shares).sum())


def _parts(start: int, stop: int) -> list[slice]:
    """At least a few, so that the step size falls even on a small sample."""
    size = min(SITES_PER_BATCH, (stop - start) // 8 + 1)
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]
