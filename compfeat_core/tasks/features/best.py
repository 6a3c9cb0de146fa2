"""The features that suit a run's images best, whatever the run has learned."""

from itertools import product
from weakref import WeakKeyDictionary

import numpy as np

from compfeat_core.images.corpus import Corpus
from compfeat_core.parts.settings import PartSettings
from compfeat_core.pipeline import Run
from compfeat_core.runtime.job import Job
from compfeat_core.tasks.features.describer import GRID, Content, Describer, ReducedOriginals, learn_describer

BATCH = 64

_learned: "WeakKeyDictionary[Corpus, Describer]" = WeakKeyDictionary()


def best_features(run: Run, corpus: Corpus, job: Job) -> tuple[np.ndarray, tuple[str, ...]]:
    """(images, columns) of `corpus`, and the columns' names. The run's own images decide what is counted."""
    if run.corpus not in _learned:
        _learned[run.corpus] = learn_describer(run, PartSettings(), job, (Content.CLUTTER,))
    describer = _learned[run.corpus]
    pairs, wholes = range(describer.hierarchy.first_whole), describer.hierarchy.wholes
    source, first, cells = "pairs", 0, range(1, GRID + 1)
    if describer.mixture:
        source, columns = "arrangements", describer.arrangement_names()
    elif wholes:
        source, columns = "wholes", [f"whole {len(pairs) + each}" for each in range(len(wholes.counts))]
    elif describer.content == Content.CLUTTER:
        first, columns = len(pairs) * GRID**2, [f"part {each}{how}" for how in (" peak", "") for each in pairs]
    else:
        columns = ["part {} row={} column={}".format(*each) for each in product(pairs, cells, cells)]
    images = ReducedOriginals(corpus, run.image_settings, describer.max_side)
    values = np.zeros((len(images), len(columns)), np.float32)
    for start in range(0, len(images), BATCH):
        job.report("Describing the images", start, len(images))
        batch = [images[image] for image in range(len(images))[start : start + BATCH]]
        values[start : start + BATCH] = describer.describe(source, batch, job.quiet())[:, first : first + len(columns)]
    return np.square(values, out=values), tuple(columns)  # a matrix holds rates, whose roots the describer gives
