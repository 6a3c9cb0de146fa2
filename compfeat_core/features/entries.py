"""How often a vocabulary's entries occur on each page."""

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.stages import IMAGES
from compfeat_core.job import Job
from compfeat_core.pipeline import Run
from compfeat_core.vocabulary.entries import Vocabulary
from compfeat_core.vocabulary.learning import learn_vocabulary
from compfeat_core.vocabulary.stage import VOCABULARY


def entry_rates(run: Run, corpus: Corpus, bands: int, job: Job) -> np.ndarray:
    """(pages, bands, entries) float32: occurrences, alone or as a part, over the number that spell the band."""
    vocabulary = VOCABULARY.of(run) if corpus is IMAGES.of(run) else _parsed(run, corpus, job)
    rates = np.zeros((len(corpus), bands, len(vocabulary.entries)), np.float32)
    for page, height in enumerate(corpus.shapes[:, 0].tolist()):
        entries, tops, _ = vocabulary.occurrences(page).T
        np.add.at(rates[page], ((tops * bands // height).clip(0, bands - 1), entries), 1)
    spelling = rates.sum(axis=2, keepdims=True)
    for whole in reversed(range(len(vocabulary.entries))):  # parts have lower ids
        for part in vocabulary.entries[whole].parts:
            rates[:, :, part.entry] += rates[:, :, whole]
    return np.divide(rates, spelling.clip(1), out=rates)


def _parsed(run: Run, pages: Corpus, job: Job) -> Vocabulary:
    """A vocabulary does not hold the templates that parse a page, so it is learned again from the same seed."""
    again = learn_vocabulary(IMAGES.of(run), VOCABULARY.made_with(run), job.with_partials_to(), pages)
    if [each.ink.tobytes() for each in again.entries] != [each.ink.tobytes() for each in VOCABULARY.of(run).entries]:
        raise CompfeatError("This vocabulary comes out differently here, so it cannot parse other pages: run it again.")
    return again
