"""Images, hierarchies and models for the tests of model updating."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter

from compfeat_core.compositions.hierarchy import Alphabet, Hierarchy, Level
from compfeat_core.compositions.model.stage import UpdatingSettings, fit_updated_model
from compfeat_core.compositions.settings import SearchSettings
from compfeat_core.images.corpus import Corpus
from compfeat_core.patches.em import fit_mixture
from compfeat_core.patches.representatives import find_patches
from compfeat_core.patches.settings import MixtureSettings, PatchSettings
from compfeat_core.runtime.job import Job

JOB = Job(threads=1)


def blobs(shapes, seed, gray_levels=2):
    """Smooth noise, drawn out along the rows and cut at its quantiles."""
    random = np.random.default_rng(seed)
    fields = [gaussian_filter(random.normal(size=shape), (1.5, 4)) for shape in shapes]
    cuts = np.arange(1, gray_levels) / gray_levels
    images = [np.digitize(field, np.quantile(field, cuts)).astype(np.uint8) for field in fields]
    return Corpus.from_arrays(images, gray_levels)


def mixture_of(corpus, **settings):
    return fit_mixture(corpus, find_patches(corpus, PatchSettings(**settings), JOB), MixtureSettings(), JOB)


def hierarchy_of(mixture, kept):
    """A hierarchy that keeps, for each order in `kept`, the compositions given as lists of (row, column, state)."""

    def level(order, compositions):
        cells = np.array(compositions, np.int64).reshape(-1, order, 3)
        n, ones = len(cells), np.ones(len(cells))
        return Level(order, n, cells, ones, ones, ones, ones, np.zeros((n, 0, 4)), ones > 0, -ones, ones)

    codes = mixture.representatives
    states = [[(0, 0, state)] for state in range(len(codes))]
    levels = tuple(level(order, cells) for order, cells in {1: states, **kept}.items())
    alphabet = Alphabet(codes, mixture.format.pictures(codes), mixture.format.side)
    return Hierarchy(alphabet, SearchSettings(), levels, len(levels))


def fitted(training, held_out, mixture, hierarchy, job=JOB, **settings):
    return fit_updated_model(training, held_out, mixture, hierarchy, UpdatingSettings(**settings), job)


@cache
def scrambled_model(side=3, gray_levels=2):
    """A model of orders 1 to 4 with large random weights, so that every term matters."""
    corpus = blobs([(60, 60)], 0, gray_levels)
    mixture = mixture_of(corpus, patch_size=side, min_occurrences=1, max_patches=4)
    ends = (0, len(mixture.p) - 1)
    shapes = {
        2: [[(0, 0), (0, 1)], [(0, 0), (1, 0)], [(0, 1), (1, 0)], [(0, 0), (1, 1)]],
        3: [[(0, 0), (0, 1), (0, 2)], [(0, 1), (0, 2), (1, 0)]],
        4: [[(0, 0), (0, 1), (1, 0), (1, 1)]],
    }
    kept = {
        order: [[(*cell, state) for cell in shape] for shape in each for state in ends]
        for order, each in shapes.items()
    }
    model = fitted(corpus, None, mixture, hierarchy_of(mixture, kept))
    random = np.random.default_rng(0)

    def scrambled(terms, size):
        return replace(terms, weights=random.normal(0, size, terms.weights.shape).astype(np.float32))

    levels = tuple(scrambled(level, 1) for level in model.levels)
    return replace(model, levels=levels, neighbours=scrambled(model.neighbours, 0.3))
