"""Telling the pieces of one entry apart by their shapes."""

import numpy as np
from PIL import Image

from compfeat_core.images.boxes import from_source
from compfeat_core.images.corpus import Corpus
from compfeat_core.runtime.job import checkpoint
from compfeat_core.tasks.read.curating.alphabet import Alphabet
from compfeat_core.tasks.read.curation import Shape

SIDE = 12
LOOK_LENGTH = SIDE * SIDE + 1
ASPECT_WEIGHT = 4
AXES_TRIED, ROUNDS = 4, 20
MAX_AVERAGED = 400


def inks_of(alphabet: Alphabet, corpus: Corpus, pieces: np.ndarray) -> list[np.ndarray]:
    """(h, w) bool for each of `pieces`, which rise."""
    found, inks = alphabet.located(pieces), []
    for image, box in zip(found.images.tolist(), from_source(corpus, found.images, found.boxes).tolist(), strict=True):
        checkpoint()
        top, left, height, width = box
        ink = corpus.pixels(image, rows=slice(top, top + height))[:, left : left + width] == 0
        inks.append(ink if ink.size else np.zeros((1, 1), bool))
    return inks


def looks_of(inks: list[np.ndarray]) -> np.ndarray:
    """(n, LOOK_LENGTH): each stretched to one square, and how much it had to be. Resolution does not enter."""
    looks = np.zeros((len(inks), LOOK_LENGTH), np.float32)
    for look, ink in zip(looks, inks, strict=True):
        square = Image.fromarray(ink.astype(np.float32)).resize((SIDE, SIDE), Image.Resampling.BILINEAR)
        look[:-1] = np.asarray(square).ravel()
        look[-1] = ASPECT_WEIGHT * np.log(ink.shape[1] / ink.shape[0])
    return looks


def shape_of(alphabet: Alphabet, corpus: Corpus, pieces: np.ndarray) -> Shape:
    inks = inks_of(alphabet, corpus, pieces[:: len(pieces) // MAX_AVERAGED + 1])
    looks = looks_of(inks)
    return Shape(inks[int(nearest(looks.mean(axis=0)[None], looks)[0])], looks.mean(axis=0))


def nearest(looks: np.ndarray, means: np.ndarray) -> np.ndarray:
    return ((means**2).sum(axis=1) - 2 * looks @ means.T).argmin(axis=1)


def lesser_half(looks: np.ndarray) -> np.ndarray:
    """(n,) bool: the smaller of two clusters, by k-means from the leading principal axes. None if all are alike."""
    centred = looks - looks.mean(axis=0)
    best, gain = np.zeros(len(looks), bool), 1e-6
    for axis in np.linalg.eigh(centred.T @ centred)[1].T[-AXES_TRIED:]:
        side = centred @ axis > 0
        for _ in range(ROUNDS):
            if 0 < side.sum() < len(side):
                side = nearest(centred, np.array([centred[~side].mean(axis=0), centred[side].mean(axis=0)])) == 1
        between = sum((centred[half].sum(axis=0) ** 2).sum() / max(half.sum(), 1) for half in (side, ~side))
        if between > gain and 0 < side.sum() < len(side):
            best, gain = side, between
    return ~best if 2 * best.sum() > len(best) else best
