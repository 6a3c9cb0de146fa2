"""Tell the pieces of one entry apart by shape, in the space in which the letters were learned."""

import numpy as np

from compfeat_core.images.boxes import from_source
from compfeat_core.runtime.job import checkpoint
from compfeat_core.tasks.read.curation.alphabet import CuratedAlphabet
from compfeat_core.tasks.read.statements import Shape

MAX_AVERAGED = 400


def crop_pieces(alphabet: CuratedAlphabet, pieces: np.ndarray) -> list[np.ndarray]:
    """The ink (h, w) bool in the box of each of `pieces` (n,). None is blank."""
    corpus, found, inks = alphabet.corpus, alphabet.locate(pieces), []
    for image, box in zip(found.images.tolist(), from_source(corpus, found.images, found.boxes).tolist(), strict=True):
        checkpoint()
        top, left, height, width = box
        ink = corpus.pixels(image, rows=slice(top, top + height))[:, left : left + width] == 0
        inks.append(ink if ink.any() else np.ones((1, 1), bool))
    return inks


def describe_inks(alphabet: CuratedAlphabet, inks: list[np.ndarray]) -> np.ndarray:
    """(n, d) Fourier descriptors of `inks` (h, w), under the letter model's metric if the vocabulary has one."""
    from compfeat_core.tasks.read.letters.descriptors import fourier_descriptors
    from compfeat_core.tasks.read.letters.kmeans import apply_metric
    from compfeat_core.tasks.read.page.pieces import pieces_of_images

    model, entries = alphabet.vocabulary.typecase, alphabet.vocabulary.entries
    size = model.size if model else float(np.median([len(entry.ink) for entry in entries if entry.matched]))
    pieces = pieces_of_images(inks, size)
    found = fourier_descriptors(pieces, pieces.singles, model.axes if model else None)[0]
    return apply_metric(found, model.metric) if model else found


def shape_of(alphabet: CuratedAlphabet, pieces: np.ndarray) -> Shape:
    """The most usual of `pieces` (n,), and their mean descriptor."""
    inks = crop_pieces(alphabet, pieces[:: len(pieces) // MAX_AVERAGED + 1])
    descriptors = describe_inks(alphabet, inks)
    mean = descriptors.mean(axis=0)
    return Shape(inks[int(((descriptors - mean) ** 2).sum(axis=1).argmin())], mean)


def nearest_shape(alphabet: CuratedAlphabet, pieces: np.ndarray, shapes: list[Shape]) -> np.ndarray:
    """(n,) which of `shapes` each of `pieces` (n,) is most like."""
    from compfeat_core.tasks.read.letters.kmeans import nearest

    found = describe_inks(alphabet, crop_pieces(alphabet, pieces))
    # Files of format 2 hold another descriptor.
    means = [x.look if len(x.look) == found.shape[1] else describe_inks(alphabet, [x.ink])[0] for x in shapes]
    return nearest(found, np.array(means))


def smaller_half(alphabet: CuratedAlphabet, pieces: np.ndarray) -> np.ndarray:
    """The smaller of the two clusters that `pieces` (n,) fall into; empty if they are all alike."""
    from compfeat_core.tasks.read.letters.kmeans import cluster

    if len(pieces) < 2:
        return pieces[:0]
    found = describe_inks(alphabet, crop_pieces(alphabet, pieces))
    second = cluster(found, 2, np.random.default_rng(0), alike=1e-6) == 1
    return pieces[~second if 2 * second.sum() > len(second) else second]
