"""Learn a vocabulary: parse, update, compose, and again."""

from compfeat_core.images.corpus import Corpus
from compfeat_core.job import Job
from compfeat_core.vocabulary.entries import Vocabulary
from compfeat_core.vocabulary.settings import VocabularySettings


def learn_vocabulary(corpus: Corpus, settings: VocabularySettings, job: Job) -> Vocabulary:
    raise NotImplementedError
