"""Learn a vocabulary, and read pages with it. The work is imported on use, since it brings in SciPy."""

from importlib import import_module

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.settings import ImageSettings
from compfeat_core.runtime.job import Job
from compfeat_core.runtime.threads import serial_blas
from compfeat_core.tasks.read.entries import Vocabulary
from compfeat_core.tasks.read.settings import VocabularySettings


def learn_vocabulary(
    corpus: Corpus, settings: VocabularySettings, job: Job, source: ImageSettings | None = None
) -> Vocabulary:
    """Learn from a sample of the pages, then parse them all. Each round hands over the vocabulary so far.

    With `source`, the settings that loaded the corpus, the originals are read in gray wherever they still are.
    """
    _check(corpus)
    job.report("Measuring the type")
    learner = job.call(lambda: import_module("compfeat_core.tasks.read.learner"))
    with serial_blas():
        return learner.learn(corpus, source, settings, job)


def parse_pages(vocabulary: Vocabulary, corpus: Corpus, source: ImageSettings | None, job: Job) -> Vocabulary:
    """The same entries under the same ids, placed and counted on other pages, whose type may be of another size."""
    _check(corpus)
    if vocabulary.typecase is None:
        raise CompfeatError("This vocabulary was learned by an earlier method: learn it again to read other pages.")
    job.report("Measuring the type")
    parsing = job.call(lambda: import_module("compfeat_core.tasks.read.parsing"))
    with serial_blas():
        return parsing.parsed_again(vocabulary, corpus, source, job)


def _check(corpus: Corpus) -> None:
    if corpus.gray_levels != 2:
        raise CompfeatError("A vocabulary is learned from black ink on white, so it needs 2 gray levels, not 3.")
