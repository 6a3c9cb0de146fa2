"""Summing compositions' activations at every pixel, with the search's own kernels."""

from collections.abc import Callable
from functools import cache

import numpy as np

from compfeat_core.compositions.engine import kernels
from compfeat_core.compositions.engine.counting import CACHE_LINE
from compfeat_core.compositions.engine.precompiling import warm_up
from compfeat_core.compositions.layer import PatchLayer
from compfeat_core.runtime.job import Job

PIECE_POSITIONS = 4000
Cells = tuple[tuple[int, ...], ...]


def activation_counter(
    layer: PatchLayer, compositions: list[np.ndarray], job: Job
) -> Callable[[PatchLayer, int, np.ndarray], np.ndarray]:
    """A `rates.Counter`."""
    warm_up(job, statistical=False)
    states, stride = layer.states, layer.alphabet.stride
    recipes, pairs = _plan(compositions, states, stride)
    down, across = (np.concatenate(compositions)[:, :2].max(axis=0) * stride).tolist()

    def count(view: PatchLayer, image: int, edges: np.ndarray) -> np.ndarray:
        rows, columns = (view.image_shapes[image] - view.extent + 1).tolist()
        # A composition is connected, so wherever it does not fit, one of its cells lands on the zeros after a row.
        width = -(-(columns + stride) // 16) * 16
        step = min(max(PIECE_POSITIONS // width, 2 * down, 1), rows)
        maps = _aligned(states + 1 + len(recipes), (step + down) * width + across)
        sums = np.zeros((len(edges) - 1, len(pairs)))
        for top in range(0, rows, step):
            job.check()
            maps[:states], maps[states] = 0, 1
            windows = maps[:states, : min(step + down, rows - top) * width].reshape(states, -1, width)
            view.paint_windows(image, (top, 0), 1, windows[:, :, :columns])
            kernels.maps.build_maps(maps, states + 1, recipes, width)
            places = ((edges - top).clip(0, step) * width).tolist()
            for band in np.flatnonzero(np.diff(places)):
                kernels.counting.add_products(maps, width, places[band], places[band + 1], pairs, sums[band])
        return sums / kernels.maps.SCALE**2

    return count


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


def _aligned(count: int, positions: int) -> np.ndarray:
    """(count, at least positions) float32, each row an odd number of cache lines, as in `Piece.length`."""
    length = (positions // 16 + 1 | 1) * 16
    memory = np.empty(count * length + CACHE_LINE, np.float32)
    return memory[-memory.ctypes.data % CACHE_LINE // memory.itemsize :][: count * length].reshape(count, length)
