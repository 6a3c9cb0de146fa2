"""Arrays of which a piece can be read without the rest."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

import numpy as np

from compfeat_core.errors import CompfeatError

MAX_READ_BYTES = 8_000_000
PICKLED = "it holds pickled Python objects, which are never opened: save the images as a plain array"

Piece = tuple[slice, ...]
"""A start and a stop for every axis."""


@dataclass(frozen=True, eq=False)
class LazyArray:
    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[Piece], np.ndarray]
    fortran: bool = False
    """Whether the first axis varies fastest in the file."""
    packed: bool = False
    """Whether much else must be unpacked to reach a piece, so that pieces had better be large."""

    def transposed(self) -> "LazyArray":
        """With its axes reversed, as Matlab and Fortran store them."""
        return LazyArray(self.shape[::-1], self.dtype, lambda piece: self.read(piece[::-1]).T, True, self.packed)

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


def sliced_array(array: Any) -> LazyArray:
    """Of whatever takes slices: an array in memory, or an HDF5 dataset."""
    return LazyArray(array.shape, array.dtype, lambda piece: np.asarray(array[piece]))


def stream_array(
    stream: Callable[[], IO[bytes]], start: int, shape: tuple[int, ...], dtype: np.dtype, packed: bool = False
) -> LazyArray:
    """Values end to end in a stream. Not mapped: the stream may be compressed, and mapped pages stay in memory."""

    def fill(out: np.ndarray, start: int, shape: tuple[int, ...], piece: Piece) -> None:
        row_bytes, rows = math.prod(shape[1:]) * dtype.itemsize, range(piece[0].start, piece[0].stop)
        if row_bytes > MAX_READ_BYTES:
            for place, row in enumerate(rows):
                fill(out[place], start + row * row_bytes, shape[1:], piece[1:])
            return
        file, step = stream(), MAX_READ_BYTES // row_bytes
        file.seek(start + rows.start * row_bytes)
        for place in range(0, len(rows), step):
            part = out[place : place + step]
            data = read_exactly(file, len(part) * row_bytes)
            part[...] = np.frombuffer(data, dtype).reshape(-1, *shape[1:])[:, *piece[1:]]

    def read(piece: Piece) -> np.ndarray:
        out = np.empty([part.stop - part.start for part in piece] or [1], dtype)
        if out.size:
            fill(out, start, shape or (1,), piece or (slice(0, 1),))
        return out

    return LazyArray(shape, dtype, read, packed=packed)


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
