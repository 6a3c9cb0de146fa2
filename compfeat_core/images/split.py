"""Keeping some source files out of learning."""

from dataclasses import dataclass

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.pipeline import Seeded, setting
from compfeat_core.runtime.job import Job, cancellable
from compfeat_core.text import format_count, format_names


class SplitSettings(Seeded):
    holdout: float = setting(
        0.0,
        "Held-out share",
        "The share of the source files kept out of learning, to test what was learned. Try 0.2. "
        "Each shot of a film, and each image of an array or an archive, counts as a file.",
        high=0.9,
        zero="none",
    )


@dataclass(frozen=True, eq=False)
class Split:
    held_out: np.ndarray
    """(images,) bool."""

    def training(self, corpus: Corpus) -> Corpus:
        """The images to learn from."""
        return corpus.subset(np.flatnonzero(~self.held_out))

    def testing(self, corpus: Corpus) -> Corpus | None:
        """The held-out images, or None if there are none."""
        return corpus.subset(np.flatnonzero(self.held_out)) if self.held_out.any() else None

    def without_copies(self, corpus: Corpus) -> Corpus:
        """The held-out images, less the near copies of each other and of training images, which add no evidence."""
        order = np.argsort(self.held_out, kind="stable")
        firsts = order[np.unique(corpus.units[order], return_index=True)[1]][corpus.units]
        fresh = self.held_out[firsts] & (corpus.stated_units == corpus.stated_units[firsts])
        if not fresh.any():
            raise CompfeatError("Every held-out image has a near copy among the rest: change the held-out share.")
        return corpus.subset(fresh)


def split_corpus(corpus: Corpus, settings: SplitSettings, job: Job) -> Split:
    """Whole units are held out: the pages of one PDF, the frames of one shot and near copies cannot test each other."""
    if not settings.holdout:
        return Split(np.zeros(len(corpus), bool))
    units = int(independent_units(corpus, job).max()) + 1
    if units < 2:
        raise CompfeatError(
            "Holding images out needs at least two source files or shots that differ, and there is one."
        )
    count = min(max(round(settings.holdout * units), 1), units - 1)
    return Split(np.isin(corpus.units, np.random.default_rng(settings.seed).permutation(units)[:count]))


def independent_units(corpus: Corpus, job: Job) -> np.ndarray:
    """`corpus.units`, found so that the job tells of it and can be cancelled."""
    job.report("Looking for near copies", 0)
    with cancellable(job):
        return job.call(lambda: corpus.units)


def copies_notice(corpus: Corpus) -> str:
    """On the images that share a unit only because of what they show; empty if there are none."""
    stated, units = corpus.stated_units, corpus.units
    firsts = np.unique(units, return_index=True)[1][units]
    copies = [image for image in np.unique(stated, return_index=True)[1].tolist() if image != firsts[image]]
    if not copies:
        return ""
    pairs = format_names([f"{corpus.names[image]} = {corpus.names[firsts[image]]}" for image in copies])
    return (
        f"Duplicates and near copies count as one, so the {len(corpus):,} images are "
        f"{format_count(int(units.max()) + 1, 'independent unit')}: {pairs}. "
        "A column “unit” in a groups file names the units instead."
    )
