"""The updated model as a stage."""

from dataclasses import replace

import numpy as np

from compfeat_core.compositions.contexts import level_contexts
from compfeat_core.compositions.hierarchy import Hierarchy
from compfeat_core.compositions.model.fit import Trainer
from compfeat_core.compositions.model.inference import bits_per_pixel, sample
from compfeat_core.compositions.model.lookup_tables import causal_tables
from compfeat_core.compositions.model.result import UpdatedModel
from compfeat_core.compositions.stage import LEVELS
from compfeat_core.images.corpus import Corpus
from compfeat_core.patches.mixture import Mixture
from compfeat_core.pipeline import Run, Seeded, Settings, Stage, require, require_array, setting
from compfeat_core.runtime.job import Job

SAMPLE_SHAPE = (144, 192)


class UpdatingSettings(Seeded):
    updating_terms: str = setting(
        "all",
        "Updated model",
        "What predicts a patch: the compositions and the pixels next to it, or the compositions alone.",
        choices=("all", "compositions"),
        advanced=True,
    )
    updating_patches: int = setting(
        400_000,
        "Patches fitted",
        "Fit the updated model to a seeded sample of at most this many patches.",
        low=1_000,
        high=1_000_000,
        advanced=True,
    )


class ModelStage(Stage[UpdatingSettings, UpdatedModel]):
    name, title = "model", "Updated model"
    needs = (LEVELS,)

    def make(self, run: Run, settings: UpdatingSettings, job: Job) -> UpdatedModel:
        corpora = run.training, run.testing
        return fit_updated_model(*corpora, run.mixture, run.hierarchy, settings, job)

    def is_default(self, settings: Settings) -> bool:
        return bool(settings.holdout)

    def check(self, run: Run) -> None:
        model, name = run.model, "updated model's terms"
        tones, states = model.format.gray_levels, len(model.representatives)
        require_array(name, model.representatives, (states,), "iu", 0, model.format.count - 1)
        require_array(name, model.mixture.p, (states + 1,), "f", 0, 1)
        require_array(name, model.mixture.background, (tones,), "f", 0, 1)
        for terms in model.levels:
            reach, logits = terms.order - 1, len(model.mixture_logits)
            low, high = np.array([[-reach, -reach, 0], [0, reach, states - 1]])
            require_array(name, terms.cells, (-1, reach, 3), "i", low, high)
            require_array(name, terms.weights, (len(terms.cells), logits), "f")
            require_array(name, terms.bias, (logits,), "f")
        if tables := model.neighbours:
            blank = causal_tables(model.format)
            require(name, np.array_equal(tables.offsets, blank.offsets) and tables.addends.dtype == np.uint16)
            require(name, np.array_equal(tables.addends, blank.addends))
            require_array(name, tables.weights, blank.weights.shape, "f")


MODEL = ModelStage()


def fit_updated_model(
    training: Corpus,
    held_out: Corpus | None,
    mixture: Mixture,
    hierarchy: Hierarchy,
    settings: UpdatingSettings,
    job: Job,
) -> UpdatedModel:
    """The held-out images are only measured: nothing is fitted or chosen by them. Each level is a partial result."""
    model = UpdatedModel(mixture.format, mixture.representatives, mixture.at(-1), (), None, (), None, ())
    trainer = Trainer(model, training, settings.updating_patches, settings.seed, job)
    for level in hierarchy.levels:
        if level.order > 1:
            first = not model.levels
            tables = causal_tables(model.format) if first and settings.updating_terms == "all" else None
            terms = trainer.add_level(level.order, level_contexts(level), tables, first)
            model = replace(model, levels=(*model.levels, terms), neighbours=model.neighbours or tables)
        held_out_bits = (*(model.held_out_bits or ()), bits_per_pixel(model, held_out, job)) if held_out else None
        model = replace(
            model,
            training_bits=(*model.training_bits, trainer.bits_per_pixel()),
            held_out_bits=held_out_bits,
            samples=(*model.samples, sample(model, SAMPLE_SHAPE, settings.seed, job)),
        )
        job.on_partial(model)
    return model
