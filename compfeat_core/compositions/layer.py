"""All that the search knows of its first layer: a grid of activations per image, and a picture of each state."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import product
from typing import Self

import numpy as np

from compfeat_core.compositions.engine import kernels
from compfeat_core.compositions.hierarchy import Alphabet
from compfeat_core.images.corpus import PLAIN, BinaryView, Corpus
from compfeat_core.patches.mixture import Mixture
from compfeat_core.pipeline import Data

Phase = tuple[int, int]
"""The pixel row and column at which a grid starts."""


@dataclass(frozen=True, eq=False)
class Layer(ABC):
    """Cell (r, c) of an image covers the `extent` × `extent` pixels from phase + (r, c) · `extent`.

    An image is counted once on each of its `grids`.
    """

    view: BinaryView = field(default=PLAIN, kw_only=True)
    """Which view of the images it reads. Its shapes and places are in that view's pixels."""

    @property
    @abstractmethod
    def alphabet(self) -> Alphabet: ...

    @property
    @abstractmethod
    def image_shapes(self) -> np.ndarray:
        """(images, 2) height and width in pixels."""

    @abstractmethod
    def activations(self, image: int, phase: Phase = (0, 0)) -> np.ndarray:
        """(states, rows, columns) from 0 to 1."""

    @abstractmethod
    def portion(self, images: Sequence[int]) -> Data:
        """The fields that hold the images, for only some of them. A cluster is sent the other fields once."""

    def subset(self, images: Sequence[int]) -> Self:
        """The same layer on some of its images, holding nothing of the others."""
        return replace(self, **self.portion(images))

    @cached_property
    def grid_shapes(self) -> np.ndarray:
        """(images, 2) rows and columns of cells, at phase (0, 0)."""
        return self.image_shapes // self.extent

    def __len__(self) -> int:
        return len(self.image_shapes)

    @property
    def states(self) -> int:
        return len(self.alphabet.labels)

    @property
    def extent(self) -> int:
        return self.alphabet.stride

    def phases(self, every: bool = False) -> list[Phase]:
        """The alignments of the grid that are counted, or every one that `activations` can give."""
        return [(0, 0)]

    @property
    def views(self) -> Sequence[Self]:
        """This layer on each view of its images."""
        return [self]

    @property
    def grids(self) -> list[tuple[Self, Phase]]:
        """Each view at each counted alignment, the plain grid first."""
        return list(product(self.views, self.phases()))

    @cached_property
    def counted_shapes(self) -> np.ndarray:
        """(images · grids, 2) rows and columns of cells: image by image, those of each grid."""
        return self.grid_shapes

    @property
    def repeats(self) -> int:
        """How many times one spot can be counted: in each cut, at each alignment."""
        return sum(not each.view.octave for each, _ in self.grids)

    def posteriors(self, image: int) -> np.ndarray:
        """The activations, with no slack."""
        return self.activations(image)

    def state_activations(self, image: int, states: np.ndarray, phase: Phase = (0, 0)) -> np.ndarray:
        """(len(states), rows, columns): those of some states only."""
        return self.activations(image, phase)[states]

    def paint(self, grid: int, first_row: int, out: np.ndarray) -> None:
        """Fill `out` (states, rows, columns) from a row of one of the `counted_shapes` downward, for counting."""
        out[:] = self.activations(grid)[:, first_row : first_row + out.shape[1]]


@dataclass(frozen=True, eq=False)
class PatchLayer(Layer):
    """The posterior of each representative patch. The background is no state here."""

    corpus: Corpus
    mixture: Mixture

    @cached_property
    def alphabet(self) -> Alphabet:
        codes, format = self.mixture.representatives, self.mixture.format
        return Alphabet(codes, format.pictures(codes), format.side, self.mixture.symmetry)

    @cached_property
    def image_shapes(self) -> np.ndarray:
        return self.view.sides(self.corpus.shapes)

    @cached_property
    def counted_shapes(self) -> np.ndarray:
        shapes = np.stack([np.maximum(view.image_shapes - phase, 0) for view, phase in self.grids], axis=1)
        return shapes.reshape(-1, 2) // self.extent

    def phases(self, every: bool = False) -> list[Phase]:
        starts = range(self.extent if every or self.mixture.all_alignments else 1)
        return list(product(starts, starts))

    @cached_property
    def views(self) -> Sequence[Self]:
        return [replace(self, view=view) for view in self.corpus.views]

    def codes(self, image: int, phase: Phase = (0, 0)) -> np.ndarray:
        """(rows, columns)"""
        return self.mixture.format.grid(self.corpus.pixels(image, self.view)[phase[0] :, phase[1] :])

    def posteriors(self, image: int) -> np.ndarray:
        return _posterior_table(self.mixture).take(self.codes(image), axis=1)

    def activations(self, image: int, phase: Phase = (0, 0)) -> np.ndarray:
        return self.state_activations(image, np.arange(self.states), phase)

    def state_activations(self, image: int, states: np.ndarray, phase: Phase = (0, 0)) -> np.ndarray:
        if not self.mixture.slack:
            return _posterior_table(self.mixture)[states].take(self.codes(image, phase), axis=1)
        rows, columns = np.maximum(self.image_shapes[image] - phase, 0) // self.extent
        out = np.empty((len(states), rows, columns), np.float32)
        self.paint_windows(image, phase, self.extent, out, states)
        return out

    def paint(self, grid: int, first_row: int, out: np.ndarray) -> None:
        image, kind = divmod(grid, len(grids := self.grids))
        view, (top, left) = grids[kind]
        if self.mixture.slack or top or left:
            view.paint_windows(image, (top + first_row * self.extent, left), self.extent, out)
            return
        planes = self.corpus.planes(image, view.view)
        planes.flags.writeable = False  # one compiled signature, however the corpus was loaded
        kernels.maps.paint_posteriors(planes, self.mixture.format.side, first_row, _posterior_table(self.mixture), out)

    def paint_windows(
        self, image: int, corner: Phase, step: int, out: np.ndarray, states: np.ndarray | slice = slice(None)
    ) -> None:
        """Fill `out` (states, rows, columns) from every step-th window, the first at the pixel `corner`."""
        slack, (top, left) = self.mixture.slack, corner
        first, stop = max(top - slack, 0), top + (out.shape[1] - 1) * step + slack + self.extent
        if out.size:
            codes = self.mixture.format.windows(self.corpus.pixels(image, self.view, slice(first, stop)))
            table = _posterior_table(self.mixture)[states]
            kernels.maps.paint_loosely(codes, top - first, left, step, slack, table, out)

    def portion(self, images: Sequence[int]) -> Data:
        return {"corpus": self.corpus.subset(images)}


@lru_cache(maxsize=4)
def _posterior_table(mixture: Mixture) -> np.ndarray:
    """(states, codes) float32, shared by a mixture's layers: for 4×4 patches it has millions of entries."""
    return np.ascontiguousarray(mixture.posterior[:, :-1].T, np.float32)


@dataclass(frozen=True, eq=False)
class DenseLayer(Layer):
    """Activations that were computed beforehand, such as those of gray-level units."""

    units: Alphabet
    maps: tuple[np.ndarray, ...]
    """For each image, (states, rows, columns) from 0 to 1, in any float type."""
    shapes: np.ndarray
    """(images, 2) height and width in pixels."""

    @property
    def alphabet(self) -> Alphabet:
        return self.units

    @property
    def image_shapes(self) -> np.ndarray:
        return self.shapes

    def activations(self, image: int, phase: Phase = (0, 0)) -> np.ndarray:
        return self.maps[image]

    def portion(self, images: Sequence[int]) -> Data:
        return {"maps": tuple(self.maps[i] for i in images), "shapes": self.shapes[list(images)]}
