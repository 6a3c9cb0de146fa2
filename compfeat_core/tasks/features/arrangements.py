"""The commonest arrangements of up to four patches, suspicious or not: what is avoided tells as much as what is not.

An arrangement has cells as a composition has, but each patch is simply taken for its nearest representative. The state
after the last is that of the patches which have none.
"""

from functools import lru_cache, partial

import numpy as np

from compfeat_core.compositions.families import heads
from compfeat_core.compositions.layer import PatchLayer
from compfeat_core.compositions.rates import Count
from compfeat_core.images.binarize.min_max_filters import maximum_filter
from compfeat_core.patches.mixture import Mixture
from compfeat_core.runtime.job import Job

SHAPES = (
    [[(0, 0)]],
    [[(0, 0), (0, 1)], [(0, 0), (1, 0)]],
    [
        [(0, 0), (0, 1), (0, 2)],
        [(0, 0), (1, 0), (2, 0)],
        [(0, 0), (0, 1), (1, 0)],
        [(0, 0), (0, 1), (1, 1)],
        [(0, 0), (1, 0), (1, 1)],
        [(0, 1), (1, 0), (1, 1)],
    ],
    [[(0, 0), (0, 1), (1, 0), (1, 1)]],
)
"""By order."""
MAX_SPAN = 3
MAX_CHANGED = 0.25
"""The share of a patch's pixels that may differ from its representative's."""
MAX_SAMPLED_IMAGES = 100
MAX_SAMPLED_SIDE = 64
"""In cells, from the middle of each view."""


@lru_cache(maxsize=4)
def nearest_states(mixture: Mixture) -> np.ndarray:
    """(codes,) uint8. A patch between two representatives has neither, so that no pose is favoured."""
    changes = mixture.likelihood.changes
    least = changes.min(axis=1)
    clear = (least <= MAX_CHANGED * mixture.format.area) & ((changes == least[:, None]).sum(axis=1) == 1)
    return np.where(clear, changes.argmin(axis=1), changes.shape[1]).astype(np.uint8)


def commonest_arrangements(layer: PatchLayer, count: int, job: Job) -> list[np.ndarray]:
    """The cells of one member of each of the `count` commonest families of each order, in a sample of the images."""
    job.report("Finding the commonest arrangements")
    images = np.unique(np.linspace(0, len(layer) - 1, MAX_SAMPLED_IMAGES).astype(int)).tolist()
    grids = [grid for each in job.map(lambda image: _grids(layer, image), images) for grid in each]
    chosen: list[np.ndarray] = []
    for shapes in SHAPES:
        counted = job.map(lambda shape: _tally(grids, shape, layer.states + 1), shapes)
        cells, counts = (np.concatenate(column) for column in zip(*counted, strict=True))
        families, family = np.unique(heads(cells, layer.alphabet), axis=0, return_inverse=True)
        chosen += list(families[np.argsort(-np.bincount(family.ravel(), counts), kind="stable")[:count]])
    return chosen


def arrangement_counter(layer: PatchLayer, arrangements: list[np.ndarray]) -> Count:
    """A `rates.MakeCount` that counts the positions at which each arrangement occurs."""
    return partial(_count, np.array([np.resize(each, (len(SHAPES), 3)) for each in arrangements], np.int32))


def _count(cells: np.ndarray, view: PatchLayer, image: int, edges: np.ndarray) -> np.ndarray:
    from compfeat_core.tasks.features.kernels import count_bits  # imports Numba

    mixture, stride, reach = view.mixture, view.extent, (MAX_SPAN - 1) * view.extent
    nearest = nearest_states(mixture)[mixture.format.windows(view.corpus.pixels(image, view.view))]
    (rows, columns), width = nearest.shape, -(-nearest.shape[1] // 64) * 64
    marked = np.zeros((view.states + 1, rows + reach, width + reach), bool)
    for state, plane in enumerate(marked[:, :rows, :columns]):
        plane[:] = maximum_filter(nearest == state, 2 * mixture.slack + 1) if mixture.slack else nearest == state
    planes = [np.packbits(marked[..., shift : shift + width], axis=2) for shift in range(0, reach + 1, stride)]
    return count_bits(np.array(planes).view(np.uint64), cells, stride, edges)


def describe_arrangement(cells: np.ndarray, layer: PatchLayer) -> str:
    """Its codes row by row, as in "patches 219 0/x .": x is a patch with no representative, and a dot is no cell."""
    labels = [*map(str, layer.alphabet.labels), "x"]
    grid = np.full(cells[:, :2].max(axis=0) + 1, ".", object)
    grid[cells[:, 0], cells[:, 1]] = [labels[state] for state in cells[:, 2]]
    return "patches " + "/".join(" ".join(row) for row in grid)


def _grids(layer: PatchLayer, image: int) -> list[np.ndarray]:
    """The states of the middle of each view."""
    grids = []
    for view in layer.views:
        codes = view.codes(image)
        top, left = (max(side - MAX_SAMPLED_SIDE, 0) // 2 for side in codes.shape)
        grids.append(nearest_states(layer.mixture)[codes[top : top + MAX_SAMPLED_SIDE, left : left + MAX_SAMPLED_SIDE]])
    return grids


def _tally(grids: list[np.ndarray], shape: list[tuple[int, int]], states: int) -> tuple[np.ndarray, np.ndarray]:
    """The arrangements of one shape that occur: their cells (n, order, 3) and counts (n,)."""
    digits, keys, (down, across) = (states,) * len(shape), [], np.max(shape, axis=0).tolist()
    for grid in grids:
        rows, columns = max(grid.shape[0] - down, 0), max(grid.shape[1] - across, 0)
        keys.append(np.ravel_multi_index([grid[r : r + rows, c : c + columns].ravel() for r, c in shape], digits))
    found, counts = np.unique(np.concatenate(keys).astype(np.int32), return_counts=True)
    places = np.broadcast_to(shape, (len(found), len(shape), 2))
    return np.dstack([places, np.column_stack(np.unravel_index(found, digits))]), counts
