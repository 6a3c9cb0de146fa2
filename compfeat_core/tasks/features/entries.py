"""How often a vocabulary's entries occur on each page."""

import numpy as np

from compfeat_core.images.corpus import Corpus
from compfeat_core.pipeline import Run
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.read.stage import parse_pages


def entry_rates(run: Run, corpus: Corpus, bands: int, job: Job) -> np.ndarray:
    """(pages, bands, entries) float32: occurrences, alone or as a part, over the number that spell the band."""
    vocabulary = run.vocabulary
    rates = np.zeros((len(corpus), bands, len(vocabulary.entries)), np.float32)
    for page, height in enumerate(corpus.shapes[:, 0].tolist()):
        if corpus is run.corpus:
            entries, tops, _ = vocabulary.occurrences(page).T
        else:  # one at a time, since parsing measures the type of all the pages that it is given
            entries, tops, _ = parse_pages(vocabulary, corpus.subset([page]), run.image_settings, job).occurrences(0).T
        np.add.at(rates[page], ((tops * bands // height).clip(0, bands - 1), entries), 1)
    spelling = rates.sum(axis=2, keepdims=True)
    for whole in reversed(range(len(vocabulary.entries))):  # parts have lower ids
        for part in vocabulary.entries[whole].parts:
            rates[:, :, part.entry] += rates[:, :, whole]
    return np.divide(rates, spelling.clip(1), out=rates)
