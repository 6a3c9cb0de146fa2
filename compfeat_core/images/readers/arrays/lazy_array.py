"""Arrays of which a piece can be read without the rest."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from compfeat_core.errors import CompfeatError

MAX_READ_BYTES = 8_000_000
PICKLED = "it holds pickled Python objects, which are never opened: save the images as a plain array"

Piece = tuple[slice, ...]
"""A start and a stop for every axis."""


class LazyArray(ABC):
    shape: tuple[int, ...]
    dtype: np.dtype
    fortran = False
    """Whether the first axis varies fastest in the file."""
    packed = False
    """Whether going back means unpacking it from the start."""

    @abstractmethod
    def read(self, piece: Piece) -> np.ndarray:
        """The values within `piece`."""

    def whole(self) -> np.ndarray:
        """All the values."""
        return self.read(tuple(slice(0, side) for side in self.shape))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize


Variables = dict[str, list[LazyArray]]
"""A cell array is one variable of several arrays."""


class Contents(NamedTuple):
    variables: Variables
    matlab: bool = False
    unread: Mapping[str, str] = {}
    """Why each other variable cannot be read."""


class SlicedArray(LazyArray):
    """Whatever takes slices: an array in memory, or an HDF5 dataset. Matlab writes the latter's axes reversed."""

    def __init__(self, array: Any, reverse: bool = False) -> None:
        self._array, self.fortran = array, reverse
        self.shape, self.dtype = array.shape[::-1] if reverse else array.shape, array.dtype

    def read(self, piece: Piece) -> np.ndarray:
        return np.asarray(self._array[piece[::-1]]).T if self.fortran else np.asarray(self._array[piece])


class StreamArray(LazyArray):
    """Values end to end in a stream. Not mapped: the stream may be compressed, and mapped pages stay in memory."""

    def __init__(
        self,
        stream: Callable[[], IO[bytes]],
        start: int,
        shape: tuple[int, ...],
        dtype: DTypeLike,
        fortran: bool,
        packed: bool,
        stored_as: np.dtype | None = None,
    ) -> None:
        self._stream, self._start = stream, start
        self.shape, self.dtype, self.fortran, self.packed = shape, np.dtype(dtype), fortran, packed
        self._stored_as = np.dtype(stored_as or dtype)

    def read(self, piece: Piece) -> np.ndarray:
        shape, piece = (self.shape[::-1], piece[::-1]) if self.fortran else (self.shape, piece)
        out = np.empty([part.stop - part.start for part in piece] or [1], self.dtype)
        if out.size:
            self._fill(out, self._start, shape or (1,), piece or (slice(0, 1),))
        return out.T if self.fortran else out

    def _fill(self, out: np.ndarray, start: int, shape: tuple[int, ...], piece: Piece) -> None:
        row_bytes, rows = math.prod(shape[1:]) * self._stored_as.itemsize, range(piece[0].start, piece[0].stop)
        if row_bytes > MAX_READ_BYTES:
            for place, row in enumerate(rows):
                self._fill(out[place], start + row * row_bytes, shape[1:], piece[1:])
            return
        stream, step = self._stream(), MAX_READ_BYTES // row_bytes
        stream.seek(start + rows.start * row_bytes)
        for place in range(0, len(rows), step):
            part = out[place : place + step]
            data = read_exactly(stream, len(part) * row_bytes)
            part[...] = np.frombuffer(data, self._stored_as).reshape(-1, *shape[1:])[:, *piece[1:]]


def read_exactly(stream: IO[bytes], count: int) -> bytes:
    """The next `count` bytes, or a CompfeatError if the file ends first."""
    data = stream.read(count)
    if len(data) < count:
        raise CompfeatError("damaged: the file is cut short")
    return data


def check_claim(claimed: int, there: int) -> None:
    """Refuse a header that claims more bytes than are there."""
    if claimed > there:
        raise CompfeatError(f"damaged or cut short: its header claims {claimed:,} bytes, and {there:,} are there")
