import pytest

from compfeat_core.runtime.job import Job
from compfeat_core.tasks.read.settings import VocabularySettings
from compfeat_core.tasks.read.stage import learn_vocabulary
from tests.read.planted import corpus_of, written


@pytest.fixture(scope="session")
def script_pages():
    return [written(seed) for seed in range(4)]


@pytest.fixture(scope="session")
def script_corpus(script_pages):
    return corpus_of(*(ink for ink, _ in script_pages))


@pytest.fixture(scope="session")
def script_run(script_corpus):
    """A vocabulary learned from about half of the made-up script, and the partial ones on the way."""
    partials = []
    settings = VocabularySettings(vocabulary_rounds=14, sample_ink=40_000, max_entries=300)
    return learn_vocabulary(script_corpus, settings, Job(threads=1, on_partial=partials.append)), partials
