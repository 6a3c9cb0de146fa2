"""The images of one array, read a block at a time."""

import math

import numpy as np

from compfeat_core.images.raster import Raster
from compfeat_core.images.readers.arrays.axes import square_of
from compfeat_core.images.readers.arrays.lazy_array import LazyArray
from compfeat_core.images.readers.document import Header

MAX_BLOCK_BYTES = 64_000_000
SMALL_BLOCK_BYTES = 2_000_000
"""Where an image's values lie together, and any can be reached at once."""


class Stack:
    def __init__(self, array: LazyArray, axes: str, matlab: bool) -> None:
        self.array, self.axes = array, axes
        # Matlab counts with the first index fastest.
        self._counting = [axis for axis, letter in enumerate(axes) if letter == "n"][:: -1 if matlab else 1]
        self._counts = [array.shape[axis] for axis in self._counting]
        self.count = math.prod(self._counts)
        sides = dict(zip(axes, array.shape, strict=True))
        self._square = square_of(flat) if (flat := sides.get("p") or sides.get("f")) else None
        self.header = Header((self._square[0], self._square[0]) if self._square else (sides["h"], sides["w"]))
        self._order = self._counting + [axes.index(letter) for letter in "pfhwc" if letter in axes]
        together = "n" not in (axes.rstrip("n") if array.fortran else axes.lstrip("n"))
        budget = SMALL_BLOCK_BYTES if together and not array.packed else MAX_BLOCK_BYTES
        self._per_block = max(1, budget * self.count // array.nbytes)
        self._held, self._block = range(0), np.empty(0)

    def raster(self, index: int) -> Raster:
        """The image of that index."""
        if index not in self._held:
            self._read_block(index)
        samples = self._block[index - self._held.start]
        if self._square:  # the colours follow each other, as in CIFAR
            side, colours = self._square
            samples = np.moveaxis(samples.reshape(colours, side, side, -1), 0, 2).reshape(side, side, -1)
            samples = samples.swapaxes(0, 1) if "f" in self.axes else samples
        return Raster.of(np.array(samples, samples.dtype.newbyteorder("="), order="C"))

    def forget(self) -> None:
        """Free the block that is held."""
        self._held, self._block = range(0), np.empty(0)

    def _read_block(self, index: int) -> None:
        self.forget()
        piece = [slice(0, side) for side in self.array.shape]
        # The faster axes are taken whole while they fit, then part of the next, and one of each slower.
        first, span, whole = 0, 1, True
        for axis, count in reversed(list(zip(self._counting, self._counts, strict=True))):
            stride = math.prod(self._counts[self._counting.index(axis) + 1 :])
            length = min(count, max(1, self._per_block // span)) if whole else 1
            start = index // stride % count // length * length
            piece[axis] = slice(start, min(start + length, count))
            first, span, whole = first + start * stride, span * (piece[axis].stop - start), whole and length == count
        block = self.array.read(tuple(piece)).transpose(self._order)
        self._block = block.reshape(span, *block.shape[len(self._counting) :])
        self._held = range(first, first + span)
