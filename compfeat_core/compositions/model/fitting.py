"""Feature induction (Della Pietra, Della Pietra and Lafferty 1997): each level adds terms to the model below it."""

from dataclasses import replace

from compfeat_core.compositions.contexts import level_contexts
from compfeat_core.compositions.hierarchy import Hierarchy
from compfeat_core.compositions.model.inference import bits_per_pixel, check_corpus, sample
from compfeat_core.compositions.model.model import UpdatedModel
from compfeat_core.compositions.model.neighbours import causal_tables
from compfeat_core.compositions.model.settings import UpdatingSettings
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
    from compfeat_core.compositions.model.training import FIRST_LEVEL, LATER_LEVELS, Trainer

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
