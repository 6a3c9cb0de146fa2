"""Keeping some source files out of learning."""

from dataclasses import dataclass

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.options import Seeded, setting
from compfeat_core.wording import listed


@dataclass(frozen=True, kw_only=True)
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
        return corpus.subset(np.flatnonzero(~self.held_out))

    def testing(self, corpus: Corpus) -> Corpus | None:
        return corpus.subset(np.flatnonzero(self.held_out)) if self.held_out.any() else None


def split_corpus(corpus: Corpus, settings: SplitSettings) -> Split:
    """Whole units are held out: the pages of one PDF, the frames of one shot and copies cannot test each other."""
    if not settings.holdout:
        return Split(np.zeros(len(corpus), bool))
    units = int(corpus.units.max()) + 1
    if units < 2:
        raise CompfeatError(
            "Holding images out needs at least two source files or shots that differ, and there is one."
        )
    count = min(max(round(settings.holdout * units), 1), units - 1)
    return Split(np.isin(corpus.units, np.random.default_rng(settings.seed).permutation(units)[:count]))


def copies_notice(corpus: Corpus) -> str:
    """On the duplicates that the split keeps together although they have different origins; empty if none."""
    copies = np.flatnonzero(corpus.origins != corpus.origins[corpus.copies]).tolist()
    if not copies:
        return ""
    pairs = listed([f"{corpus.names[image]} = {corpus.names[corpus.copies[image]]}" for image in copies])
    return f"Images with equal pixels are duplicates, and stay on one side of the held-out split: {pairs}."
