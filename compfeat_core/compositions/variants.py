"""Variants: compositions that are another one with plain cells attached, and so fire only where that one does.

A plain cell adds nothing if it only continues the tone of the cells that it touches. One that meets another tone draws
an edge, a corner or the end of a line, and stays.
"""

import threading
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import cached

from compfeat_core.compositions.families import heads
from compfeat_core.compositions.hierarchy import Alphabet, Hierarchy, Ref


def shaping_cells(cells: np.ndarray, alphabet: Alphabet) -> np.ndarray:
    """(n, order) bool for cells (n, order, 3): those that are not plain, or meet another tone along some side."""
    pictures, (rows, columns, states) = alphabet.pictures, np.moveaxis(cells, 2, 0)
    down, across = (each[:, None, :] - each[:, :, None] for each in (rows, columns))
    shaping = np.ptp(pictures, axis=(1, 2))[states] > 0
    for sides, touch in ((pictures, (down == 1) & (across == 0)), (pictures.mT, (down == 0) & (across == 1))):
        unlike = touch & (sides[:, None, -1] != sides[:, 0]).any(axis=2)[states[:, :, None], states[:, None, :]]
        shaping |= unlike.any(axis=1) | unlike.any(axis=2)
    return shaping


@cached(WeakKeyDictionary(), key=lambda hierarchy: hierarchy, lock=threading.Lock())
def find_variants(hierarchy: Hierarchy) -> dict[Ref, Ref]:
    """For each kept composition that is a variant, the smallest and best one that has the same shaping cells."""
    firsts, variants = dict[bytes, Ref](), {}
    for level in hierarchy.levels:
        ranks = np.flatnonzero(level.kept & ~level.probable_noise & ~hierarchy.plain(level.order))
        shaping = shaping_cells(level.cells[ranks], hierarchy.alphabet)
        sizes, keys = shaping.sum(axis=1), dict[int, bytes]()
        for size in np.unique(sizes).tolist():
            shapes = level.cells[ranks[sizes == size]][shaping[sizes == size]].reshape(-1, size, 3)
            shapes = heads(shapes - shapes.min(axis=1, keepdims=True) * (1, 1, 0), hierarchy.alphabet)
            keys |= dict(zip(ranks[sizes == size].tolist(), map(np.ndarray.tobytes, shapes), strict=True))
        for rank in ranks.tolist():
            if (first := firsts.setdefault(keys[rank], ref := Ref(level.order, rank))) != ref:
                variants[ref] = first
    return variants
