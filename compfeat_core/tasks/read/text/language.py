"""Which characters follow which: trigrams, smoothed towards bigrams and then towards the kinds of character."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from compfeat_core.tasks.read.script import graphemes

SYMBOLS = 100
"""The commonest characters have a symbol each, and the rest share one for each kind."""
LONGEST = 3
"""The most characters that one run of ink reads as."""
KINDS = np.array(
    [
        [1, 1, 1, 1, 1, 1],
        [1, 1, 80, 12, 3, 3],
        [17, 2, 76, 0.1, 0.1, 4],
        [6, 2, 62, 25, 0.1, 5],
        [25, 3, 1, 0.3, 55, 15],
        [55, 17, 17, 3, 1, 7],
    ]
)
"""How often each kind follows each: the first row is unused, and the kinds are those of `_kind`."""
SMOOTHING = 12


def _kind(sign: str) -> int:
    """A space, a line's end, a small or caseless letter, a capital, a figure or a sign."""
    if sign in (" ", "\n"):
        return int(sign == "\n")
    return 3 if sign.isupper() else 2 if sign[0].isalpha() else 4 if sign.isdigit() else 5


@lru_cache(maxsize=1)
def trigram_model(typed: str, labels: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """From typed lines: each label's symbols (labels, LONGEST), and the log odds (s, s, s) of a third symbol
    after two, against its odds alone. Symbol 0 is none, 1 is a space and 2 a line's end."""
    signs = [sign for line in typed.split("\n") for sign in ("\n", *graphemes(line))] + ["\n"]
    common = [sign for sign, _ in Counter(signs).most_common(SYMBOLS) if sign not in " \n"]
    numbers = {" ": 1, "\n": 2} | {sign: 7 + place for place, sign in enumerate(common)}
    kinds = np.array([0, 0, 1, 2, 3, 4, 5, *map(_kind, common)])

    def encode(own: Sequence[str]) -> list[int]:
        return [numbers.get(sign, _kind(sign) + 1) for sign in own]

    codes, counts = np.array(encode(signs)), np.zeros((len(kinds),) * 3, np.float32)
    np.add.at(counts, (codes[:-2], codes[1:-1], codes[2:]), 1)
    pairs, alone = counts.sum(axis=0), counts.sum(axis=(0, 1)) + 2 * (np.arange(len(kinds)) > 0) + 1e-6
    by_kind = (KINDS / KINDS.sum(axis=1, keepdims=True))[kinds.clip(1)][:, kinds]
    after = by_kind * alone / np.bincount(kinds, alone)[kinds]
    pairs = (pairs + SMOOTHING * after) / (pairs.sum(axis=1, keepdims=True) + SMOOTHING)
    triples = (counts + SMOOTHING * pairs) / (counts.sum(axis=2, keepdims=True) + SMOOTHING)
    spellings = [[*encode(graphemes(label)), *[0] * LONGEST][:LONGEST] for label in labels]
    return np.array(spellings), np.log(triples * alone.sum() / alone).astype(np.float32)
