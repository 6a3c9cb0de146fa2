"""Pages written in a made-up script, whose letters and words are known."""

import numpy as np

from compfeat_core.images.corpus import Corpus
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.vocabulary import stamp

SKETCHES = (
    "#####/#...#/#...#/#...#/#####",
    "#####/..#../..#../..#../..#../..#..",
    "#...#/#...#/#####/#...#/#...#/#...#",
    "#####/...##/..##./.##../#####",
    "#..../#..../####./#..#./#..##",
    "..#../..#../#####/..#../..#..",
)
WORD = (2, 0, 3)
"""The one run of letters that is commoner than chance."""


def drawn(text):
    return np.array([[pixel == "#" for pixel in row] for row in text.split("/")])


LETTERS = [np.kron(drawn(sketch), np.ones((2, 2), bool)) for sketch in SKETCHES]


def written(seed, gap=2, noise=0.001, shape=(300, 500)):
    """The ink of a page, and (m, 3) the letter, top and left of everything on it."""
    random = np.random.default_rng(seed)
    ink, truth = np.zeros(shape, bool), []
    for baseline in range(20, shape[0] - 4, 24):
        left = int(random.integers(4, 16))
        while left < shape[1] - 60:
            for letter in WORD if random.random() < 0.25 else random.integers(len(LETTERS), size=random.integers(1, 5)):
                truth.append((letter, baseline - len(LETTERS[letter]), left))
                stamp(ink, LETTERS[letter], np.array([truth[-1][1:]]))
                left += LETTERS[letter].shape[1] + gap
            left += int(random.integers(9, 15))
    return ink ^ (random.random(shape) < noise), np.array(truth)


def corpus_of(*inks):
    return Corpus.from_arrays([(~ink).astype(np.uint8) for ink in inks])


def marks_on(vocabulary, corpus, image):
    alphabet = CuratedAlphabet(vocabulary, corpus)
    return alphabet.locate(alphabet.pieces_on(image))


def overlap(one, other):
    """Intersection over union at the best shift."""
    from scipy.signal import fftconvolve

    both = fftconvolve(one * 1.0, other[::-1, ::-1] * 1.0).round().max()
    return both / (one.sum() + other.sum() - both)


def nearest(vocabulary, ink):
    """The entry most like `ink`, and their overlap."""
    overlaps = [overlap(entry.ink, ink) for entry in vocabulary.entries]
    best = max(range(len(overlaps)), key=lambda number: (overlaps[number], vocabulary.entries[number].matched))
    return best, overlaps[best]


def assert_well_made(vocabulary):
    for number, entry in enumerate(vocabulary.entries):
        assert entry.count >= entry.matched >= entry.alone >= 0
        whole = np.pad(entry.ink, 30)
        made = np.zeros_like(whole)
        for part in entry.parts:
            assert part.entry < number
            stamp(made, vocabulary.entries[part.entry].ink, np.array([[part.row + 30, part.column + 30]]))
        assert (made & whole).sum() >= 0.75 * made.sum()
