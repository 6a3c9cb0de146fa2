"""Counting in several views and at several alignments: the engine is shown each grid as an image of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from compfeat_core.compositions.hierarchy import Alphabet
from compfeat_core.compositions.layer import Layer, PatchLayer, Phase


@dataclass(frozen=True, eq=False)
class GridsLayer(Layer):
    source: PatchLayer
    grids: np.ndarray
    """(n, 4) an image of the source, a view's number, and a phase."""

    @property
    def alphabet(self) -> Alphabet:
        return self.source.alphabet

    @cached_property
    def image_shapes(self) -> np.ndarray:
        shapes = np.array([view.image_shapes for view in self.source.views])
        return np.maximum(shapes[self.grids[:, 1], self.grids[:, 0]] - self.grids[:, 2:], 0)

    @cached_property
    def grid_shapes(self) -> np.ndarray:
        return self.image_shapes // self.extent

    def activations(self, image: int, phase: Phase = (0, 0)) -> np.ndarray:
        owner, view, row, column = self.grids[image].tolist()
        return self.source.views[view].activations(owner, (row, column))

    def paint(self, image: int, first_row: int, out: np.ndarray) -> None:
        owner, view, row, column = self.grids[image].tolist()
        self.source.views[view].paint(owner, first_row, out, (row, column))

    def subset(self, images: Sequence[int]) -> "GridsLayer":
        grids = self.grids[list(images)]
        owners, grids[:, 0] = np.unique(grids[:, 0], return_inverse=True)
        return GridsLayer(self.source.subset(owners.tolist()), grids)

    def spread(self, spans: np.ndarray) -> np.ndarray:
        """For spans (k, 3) of the source, the same bands in each of their images' grids."""
        each = len(self) // len(self.source)
        grids = (spans[:, :1] * each + np.arange(each)).ravel()
        owners, rows = np.split(spans.repeat(each, axis=0), [1], axis=1)
        rows = rows * self.grid_shapes[grids, :1] // self.source.grid_shapes[owners, 0]
        return np.column_stack([grids, rows])[(rows[:, 0] < rows[:, 1]) & (self.grid_shapes[grids, 1] > 0)]


def all_grids(layer: Layer) -> Layer:
    """What a pass over the corpus reads: image by image, with the plain grid of each first."""
    kinds = [(view, *phase) for view in range(len(layer.views)) for phase in layer.counted_phases]
    if len(kinds) == 1 or not isinstance(layer, PatchLayer):
        return layer
    images = np.arange(len(layer)).repeat(len(kinds))
    return GridsLayer(layer, np.column_stack([images, np.tile(kinds, (len(layer), 1))]).astype(np.int32))
