"""Small corpora and first layers with known structure."""

import numpy as np
from scipy.ndimage import gaussian_filter

from compfeat_core.compositions.hierarchy import Alphabet
from compfeat_core.compositions.layer import DenseLayer, PatchLayer
from compfeat_core.compositions.search import search
from compfeat_core.compositions.settings import SearchSettings
from compfeat_core.images.corpus import Corpus
from compfeat_core.patches.em import fit_mixture
from compfeat_core.patches.representatives import find_patches
from compfeat_core.patches.settings import MixtureSettings, PatchSettings
from compfeat_core.runtime.job import Job

JOB = Job(threads=1)
LYING, UPRIGHT = {7, 63, 448, 504}, {73, 219, 292, 438}


def blobs(shapes, seed=0, gray_levels=2, smoothness=4):
    """Smooth random shapes, with a few pixels changed."""
    random = np.random.default_rng(seed)
    images = []
    for shape in shapes:
        field = gaussian_filter(random.normal(size=shape), smoothness)
        pixels = np.digitize(field, np.quantile(field, np.arange(1, gray_levels) / gray_levels))
        images.append(((pixels + (random.random(shape) < 0.01)) % gray_levels).astype(np.uint8))
    return images


def coin_flips(shapes, white, seed=0):
    random = np.random.default_rng(seed)
    return [(random.random(shape) < white).astype(np.uint8) for shape in shapes]


def markov_rows(memory, seed=0, images=100, side=30):
    """Each row of the thesis's patches is a chain, in which one often repeats one of the `memory` before it."""
    random, codes = np.random.default_rng(seed), np.array([0, 7, 63, 73, 219, 292, 438, 448, 504, 511])
    states = random.integers(10, size=(images, side, side))
    for column in range(1, side):
        for back in range(1, min(memory, column) + 1):
            repeats = random.random((images, side)) < 0.5
            states[..., column] = np.where(repeats, states[..., column - back], states[..., column])
    pixels = (codes[states][..., None] >> np.arange(8, -1, -1) & 1).reshape(images, side, side, 3, 3)
    pixels = pixels.transpose(0, 1, 3, 2, 4).reshape(images, 3 * side, 3 * side)
    return list((pixels ^ (random.random(pixels.shape) < 0.01)).astype(np.uint8))


def patch_layer(images, gray_levels=2, **patch_settings):
    corpus = Corpus.from_arrays(images, gray_levels)
    patches = find_patches(corpus, PatchSettings(**(patch_settings or {"patches": "thesis"})), JOB)
    return PatchLayer(corpus, fit_mixture(corpus, patches, MixtureSettings(), JOB))


def same_model(layer, images):
    return PatchLayer(Corpus.from_arrays(images, layer.corpus.gray_levels), layer.mixture)


def dense_layer(grid_shapes, states=3, seed=0, side=3):
    random = np.random.default_rng(seed)
    maps = tuple(random.random((states, *shape), np.float32) ** 3 for shape in grid_shapes)
    pictures = random.integers(2, size=(states, side, side)).astype(np.float32)
    return DenseLayer(Alphabet(np.arange(states), pictures, side), maps, np.reshape(grid_shapes, (-1, 2)) * side)


def searched(layer, job=JOB, start=None, **settings):
    return search(layer, SearchSettings(**settings), job, start)


def kept_cells(hierarchy, order):
    """As nested lists, with labels for states."""
    level = hierarchy.level(order)
    return [
        [[r, c, int(hierarchy.alphabet.labels[s])] for r, c, s in each] for each in level.cells[level.kept].tolist()
    ]


def straight_runs(hierarchy, order):
    """The codes that are kept as one lying row, and those kept as one upright column."""
    runs = [cells for cells in kept_cells(hierarchy, order) if len({code for _, _, code in cells}) == 1]
    return tuple({cells[0][2] for cells in runs if not any(cell[axis] for cell in cells)} for axis in (0, 1))


def assert_identical(first, second):
    assert (first.orders, first.current, first.stopped) == (second.orders, second.current, second.stopped)
    for ours, theirs in zip(first.levels, second.levels, strict=True):
        assert ours.candidates == theirs.candidates
        for name in ("cells", "probability", "chance", "score", "positions", "parts", "kept", "rival", "distance"):
            np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))
