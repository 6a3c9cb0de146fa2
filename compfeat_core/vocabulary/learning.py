"""Learn a vocabulary: parse, update, compose, and again."""

from importlib import import_module

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.job import Job
from compfeat_core.vocabulary.entries import Vocabulary
from compfeat_core.vocabulary.settings import VocabularySettings


def learn_vocabulary(corpus: Corpus, settings: VocabularySettings, job: Job, pages: Corpus | None = None) -> Vocabulary:
    """Learn from a sample of the black ink, then parse every page, or other `pages` in their place.

    Each round hands over the vocabulary so far.
    """
    if corpus.gray_levels != 2:
        raise CompfeatError("A vocabulary is learned from black ink on white, so it needs 2 gray levels, not 3.")
    job.report("Preparing the parser")
    # Imported on use, since it brings in Numba and SciPy.
    learner = job.call(lambda: import_module("compfeat_core.vocabulary.learner")).Learner(corpus, settings, job)
    learner.learn_shapes()
    learner.learn_words()
    return learner.parse_pages(corpus if pages is None else pages)
