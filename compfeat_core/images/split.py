"""Keeping some source files out of learning."""

from dataclasses import dataclass

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.corpus import Corpus
from compfeat_core.options import Seeded, setting


@dataclass(frozen=True, kw_only=True)
class SplitSettings(Seeded):
    holdout: float = setting(
        0.0,
        "Held-out share",
        "The share of the source files kept out of learning, to test what was learned. Try 0.2.",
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
    """Whole files are held out: the pages of one PDF are too alike to test each other."""
    if not settings.holdout:
        return Split(np.zeros(len(corpus), bool))
    numbers: dict[str, int] = {}
    sources = zip(corpus.paths, corpus.names, strict=True)
    files = np.array([numbers.setdefault(path or name, len(numbers)) for path, name in sources])
    if len(numbers) < 2:
        raise CompfeatError("Holding images out needs at least two source files, and there is one.")
    count = min(max(round(settings.holdout * len(numbers)), 1), len(numbers) - 1)
    return Split(np.isin(files, np.random.default_rng(settings.seed).permutation(len(numbers))[:count]))
