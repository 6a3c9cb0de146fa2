"""How often compositions occur in each image, at every alignment of the grid."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from itertools import groupby

import numpy as np

from compfeat_core.compositions.engine import kernels
from compfeat_core.compositions.engine.counter import scratch
from compfeat_core.compositions.families import members_of_each
from compfeat_core.compositions.layer import PatchLayer
from compfeat_core.images.corpus import BinaryView, Corpus
from compfeat_core.patches.mixture import Mixture
from compfeat_core.runtime.job import Job, cancellable, checkpoint
from compfeat_core.runtime.parallel import parallel_map

PIECE_POSITIONS = 4000
Pools = Sequence[Sequence[BinaryView]]
"""Sets of views; those of one set are averaged."""
Cells = tuple[tuple[int, ...], ...]
PIXELS_PER_PORTION = 2_000_000
"""For a cluster, enough to be worth sending. Threads take a sixteenth of it."""
Count = Callable[[PatchLayer, int, np.ndarray], np.ndarray]
"""For one view's layer, an image, and the rows of windows (bands + 1,) at which bands start: sums (bands, members)."""
MakeCount = Callable[[PatchLayer, list[np.ndarray]], Count]
"""Prepares to count some members, each given as its cells."""


def composition_rates(layer: PatchLayer, compositions: Sequence[np.ndarray], job: Job) -> np.ndarray:
    """(images, compositions) float32: each one's mean activation over the positions where it fits in the image.

    A composition is its cells (order, 3). Its family's members count alike, and so do the image's views. Where it
    fits nowhere, its rate is 0.
    """
    return banded_rates(layer, compositions, activation_counter, [layer.corpus.views], 1, job)[:, 0, 0]


def banded_rates(
    layer: PatchLayer, compositions: Sequence[np.ndarray], counter: MakeCount, pools: Pools, bands: int, job: Job
) -> np.ndarray:
    """(images, pools of views, bands, compositions). An occurrence belongs to the band that holds its top row."""
    rates = np.zeros((len(layer), len(pools), bands, len(compositions)), np.float32)
    if not len(compositions):
        return rates
    orders = (np.array(list(run)) for _, run in groupby(compositions, len))
    families = [family for cells in orders for family in members_of_each(cells, layer.alphabet)]
    every = [cells for family in families for cells in family]
    spans = np.array([cells[:, :2].max(axis=0) for cells in every]).T * layer.extent
    owners = np.arange(len(families)).repeat([len(family) for family in families])
    work = partial(_portion_rates, layer.mixture, counter(layer, every), spans, owners, pools, bands)
    shares = layer.image_shapes.prod(axis=1).cumsum() // (PIXELS_PER_PORTION // (1 if job.scheduler else 16))
    portions = np.split(np.arange(len(layer)), np.flatnonzero(np.diff(shares)) + 1)
    with cancellable(job):
        for counted, images in zip(parallel_map(work, layer.corpus.subset, portions, job), portions, strict=True):
            rates[images] = counted
            job.report("Counting in each image", int(images.max(initial=-1)) + 1, len(layer))
    return rates


def _portion_rates(
    mixture: Mixture, count: Count, spans: np.ndarray, owners: np.ndarray, pools: Pools, bands: int, corpus: Corpus
) -> np.ndarray:
    """`banded_rates`, for members that span (2, n) pixels down and across, and belong to the families `owners` (n,)."""
    rates = np.zeros((len(corpus), len(pools), bands, owners[-1] + 1), np.float32)
    views = {view: PatchLayer(corpus, mixture, view=view) for view in corpus.views}
    extent, (down, across) = mixture.format.side, spans

    @lru_cache(maxsize=32)
    def layout(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
        """The bands' edges, and (bands, compositions) one over the number of positions, or 0 if there is none."""
        rows, columns = (max(side - extent + 1, 0) for side in (height, width))
        edges = np.arange(bands + 1) * rows // bands
        fitting = (np.minimum(edges[1:, None], rows - down) - edges[:-1, None]).clip(0) * (columns - across).clip(0)
        positions = by_family(fitting)
        return edges, (positions > 0) / positions.clip(1)

    def by_family(values: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(owners, band) for band in values])

    for image in range(len(corpus)):
        for rate, pool in zip(rates[image], pools, strict=True):
            fitting_views = np.zeros(rate.shape, np.float32)
            for view in (views[each] for each in pool):
                height, width = view.image_shapes[image].tolist()
                if min(height, width) >= extent:
                    edges, weights = layout(height, width)
                    rate += by_family(count(view, image, edges)) * weights
                    fitting_views += weights > 0
            rate /= np.maximum(fitting_views, 1)
    return rates


def activation_counter(layer: PatchLayer, compositions: list[np.ndarray]) -> Count:
    """A `MakeCount` that sums activations at every pixel, with the kernels of the search."""
    down, across = (np.concatenate(compositions)[:, :2].max(axis=0) * layer.extent).tolist()
    return partial(_sum_activations, *_plan(compositions, layer.states, layer.extent), down, across)


def _sum_activations(
    recipes: np.ndarray, pairs: np.ndarray, down: int, across: int, view: PatchLayer, image: int, edges: np.ndarray
) -> np.ndarray:
    states, (rows, columns) = view.states, (view.image_shapes[image] - view.extent + 1).tolist()
    # A composition is connected, so wherever it does not fit, one of its cells lands on the zeros after a row.
    width = -(-(columns + view.extent) // 16) * 16
    step = min(max(PIECE_POSITIONS // width, 2 * down, 1), rows)
    shape = states + 1 + len(recipes), (((step + down) * width + across) // 16 + 1 | 1) * 16  # as `Piece.length`
    maps = scratch("maps", shape[0] * shape[1]).reshape(shape)
    sums = np.zeros((len(edges) - 1, len(pairs)))
    for top in range(0, rows, step):
        checkpoint()
        maps[:states], maps[states] = 0, 1
        windows = maps[:states, : min(step + down, rows - top) * width].reshape(states, -1, width)
        view.paint_windows(image, (top, 0), 1, windows[:, :, :columns])
        kernels.maps.build_maps(maps, states + 1, recipes, width)
        places = ((edges - top).clip(0, step) * width).tolist()
        for band in np.flatnonzero(np.diff(places)):
            kernels.maps.add_products(maps, width, places[band], places[band + 1], pairs, sums[band])
    return sums / kernels.maps.SCALE**2


def _plan(compositions: list[np.ndarray], states: int, stride: int) -> tuple[np.ndarray, np.ndarray]:
    """Recipes and pairs (n, 2, 3) as in `Counts`, with shifts in pixels. After the states' maps comes one of ones."""
    recipes: list[list[tuple[int, int, int]]] = []

    @cache
    def map_of(cells: Cells) -> int:
        if len(cells) < 2:
            return cells[0][2] if cells else states
        recipes.append(halves(cells))
        return states + len(recipes)

    def operand(cells: Cells) -> tuple[int, int, int]:
        top, left = (min((cell[axis] for cell in cells), default=0) for axis in (0, 1))
        return map_of(tuple((r - top, c - left, state) for r, c, state in cells)), top * stride, left * stride

    def halves(cells: Cells) -> list[tuple[int, int, int]]:
        """Cells are sorted, so that many compositions share a half."""
        return [operand(cells[: len(cells) // 2]), operand(cells[len(cells) // 2 :])]

    pairs = [halves(tuple(map(tuple, cells.tolist()))) for cells in compositions]
    return np.array(recipes, np.int32).reshape(-1, 2, 3), np.array(pairs, np.int32)
