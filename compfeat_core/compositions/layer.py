"""All that the search knows of its first layer: a grid of activations per image, and a picture of each state."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from compfeat_core.compositions.engine import kernels
from compfeat_core.compositions.hierarchy import Alphabet
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.views import PLAIN, BinaryView
from compfeat_core.patches.mixture import Mixture

Phase = tuple[int, int]
"""The pixel row and column at which a grid starts."""


class Layer(ABC):
    """Cell (r, c) of an image covers the `extent` × `extent` pixels from phase + (r, c) · `alphabet.stride`."""

    view: BinaryView = PLAIN
    """Which view of the images it reads. Its shapes and places are in that view's pixels."""

    @property
    @abstractmethod
    def alphabet(self) -> Alphabet: ...

    @property
    @abstractmethod
    def image_shapes(self) -> np.ndarray:
        """(images, 2) height and width in pixels."""

    @property
    @abstractmethod
    def grid_shapes(self) -> np.ndarray:
        """(images, 2) rows and columns of cells, at phase (0, 0)."""

    @abstractmethod
    def activations(self, image: int, phase: Phase = (0, 0)) -> np.ndarray:
        """(states, rows, columns) float32, from 0 to 1."""

    @abstractmethod
    def subset(self, images: Sequence[int]) -> "Layer":
        """The same layer on some of its images, holding nothing of the others."""

    def __len__(self) -> int:
        return len(self.image_shapes)

    @property
    def states(self) -> int:
        return len(self.alphabet.labels)

    @property
    def extent(self) -> int:
        return int(self.alphabet.pictures.shape[1])

    @property
    def phases(self) -> list[Phase]:
        """The alignments of the grid that `activations` can give."""
        return [(0, 0)]

    @property
    def counted_phases(self) -> list[Phase]:
        return [(0, 0)]

    @property
    def views(self) -> Sequence["Layer"]:
        """This layer on each view of its images."""
        return [self]

    @property
    def repeats(self) -> int:
        """How many times one spot can be counted: in each cut, at each alignment."""
        return sum(not each.view.octave for each in self.views) * len(self.counted_phases)

    def posteriors(self, image: int) -> np.ndarray:
        """The activations, with no slack."""
        return self.activations(image)

    def state_activations(self, image: int, states: np.ndarray, phase: Phase = (0, 0)) -> np.ndarray:
        """(len(states), rows, columns): those of some states only."""
        return self.activations(image, phase)[states]

    def paint(self, image: int, first_row: int, out: np.ndarray) -> None:
        """Fill `out` (states, rows, columns) with the activations from a row downward. Counting reads through this."""
        out[:] = self.activations(image)[:, first_row : first_row + out.shape[1]]

    def applied_to(self, other: "Layer") -> "Layer | None":
        """This layer's states on the other layer's images, if they can be computed there."""
        return None

    def portion(self, images: Sequence[int]) -> "Portion":
        """What a cluster is sent for some images. It may leave out what all images share."""
        return self.subset(images)

    def with_portion(self, portion: "Portion") -> "Layer":
        """The subset that a portion stands for. This layer need hold no images."""
        assert isinstance(portion, Layer)
        return portion


Portion = Layer | Corpus


@dataclass(frozen=True, eq=False)
class PatchLayer(Layer):
    """The posterior of each representative patch. The background is no state here."""

    corpus: Corpus
    mixture: Mixture
    view: BinaryView = PLAIN

    @cached_property
    def alphabet(self) -> Alphabet:
        codes, format = self.mixture.representatives, self.mixture.format
        return Alphabet(codes, format.pictures(codes), format.side, self.mixture.symmetry)

    @cached_property
    def image_shapes(self) -> np.ndarray:
        return self.view.sides(self.corpus.shapes)

    @cached_property
    def grid_shapes(self) -> np.ndarray:
        return self.image_shapes // self.mixture.format.side

    @property
    def phases(self) -> list[Phase]:
        return [(row, column) for row in range(self.extent) for column in range(self.extent)]

    @property
    def counted_phases(self) -> list[Phase]:
        return self.phases if self.mixture.all_alignments else [(0, 0)]

    @cached_property
    def views(self) -> Sequence["PatchLayer"]:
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

    def paint(self, image: int, first_row: int, out: np.ndarray, phase: Phase = (0, 0)) -> None:
        if self.mixture.slack or phase != (0, 0):
            self.paint_windows(image, (phase[0] + first_row * self.extent, phase[1]), self.extent, out)
            return
        planes = self.corpus.planes(image, self.view)
        planes.flags.writeable = False  # one compiled signature, however the corpus was loaded
        kernels.maps.paint_posteriors(planes, self.mixture.format.side, first_row, _posterior_table(self.mixture), out)

    def paint_windows(
        self, image: int, corner: Phase, step: int, out: np.ndarray, states: np.ndarray | slice = slice(None)
    ) -> None:
        """Fill `out` (states, rows, columns) from every step-th window, the first at the pixel `corner`."""
        slack, (top, left) = self.mixture.slack, corner
        first = max(top - slack, 0)
        pixels = self.corpus.pixels(
            image, self.view, slice(first, top + (out.shape[1] - 1) * step + slack + self.extent)
        )
        if out.size:
            codes, table = self.mixture.format.windows(pixels), _posterior_table(self.mixture)[states]
            kernels.maps.paint_loosely(codes, top - first, left, step, slack, table, out)

    def subset(self, images: Sequence[int]) -> "PatchLayer":
        return replace(self, corpus=self.corpus.subset(images))

    def applied_to(self, other: Layer) -> Layer | None:
        if isinstance(other, PatchLayer) and other.corpus.gray_levels == self.corpus.gray_levels:
            return PatchLayer(other.corpus, self.mixture)
        return None

    def portion(self, images: Sequence[int]) -> Corpus:
        return self.corpus.subset(images)

    def with_portion(self, portion: Portion) -> "PatchLayer":
        assert isinstance(portion, Corpus)
        return PatchLayer(portion, self.mixture)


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

    @cached_property
    def grid_shapes(self) -> np.ndarray:
        return np.array([each.shape[1:] for each in self.maps], np.int64).reshape(-1, 2)

    def activations(self, image: int, phase: Phase = (0, 0)) -> np.ndarray:
        return self.maps[image].astype(np.float32, copy=False)

    def paint(self, image: int, first_row: int, out: np.ndarray) -> None:
        out[:] = self.maps[image][:, first_row : first_row + out.shape[1]]

    def subset(self, images: Sequence[int]) -> "DenseLayer":
        return replace(self, maps=tuple(self.maps[i] for i in images), shapes=self.shapes[list(images)])


@dataclass(frozen=True, eq=False)
class GridsLayer(Layer):
    """A layer whose images are the grids of another: one for each view and alignment of each image."""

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
