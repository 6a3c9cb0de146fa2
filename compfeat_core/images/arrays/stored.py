"""Arrays of which a piece can be read without the rest."""

import io
import math
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np

from compfeat_core.errors import CompfeatError

MAX_READ_BYTES = 8_000_000
PICKLED = "it holds pickled Python objects, which are never opened: save the images as a plain array"

Piece = tuple[slice, ...]
"""A start and a stop for every axis."""


class Stored(ABC):
    shape: tuple[int, ...]
    dtype: np.dtype
    fortran = False
    """Whether the first axis varies fastest in the file."""
    packed = False
    """Whether going back means unpacking it from the start."""

    @abstractmethod
    def read(self, piece: Piece) -> np.ndarray: ...

    def whole(self) -> np.ndarray:
        return self.read(tuple(slice(0, side) for side in self.shape))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize


Variables = dict[str, list[Stored]]
"""A cell array is one variable of several arrays."""


class Sliced(Stored):
    """Whatever takes slices: an array in memory, or an HDF5 dataset. Matlab writes the latter's axes reversed."""

    def __init__(self, array: Any, reverse: bool = False) -> None:
        self._array, self.fortran = array, reverse
        self.shape, self.dtype = array.shape[::-1] if reverse else array.shape, array.dtype

    def read(self, piece: Piece) -> np.ndarray:
        return np.asarray(self._array[piece[::-1]]).T if self.fortran else np.asarray(self._array[piece])


class Contiguous(Stored):
    """Values end to end in a stream. They are read, not mapped, so that the memory used stays small."""

    def __init__(
        self,
        stream: Callable[[], BinaryIO],
        start: int,
        shape: tuple[int, ...],
        dtype: Any,
        fortran: bool,
        packed: bool,
    ) -> None:
        self._stream, self._start = stream, start
        self.shape, self.dtype, self.fortran, self.packed = shape, np.dtype(dtype), fortran, packed

    def read(self, piece: Piece) -> np.ndarray:
        shape, piece = (self.shape[::-1], piece[::-1]) if self.fortran else (self.shape, piece)
        out = np.empty([part.stop - part.start for part in piece] or [1], self.dtype)
        if out.size:
            self._fill(out, self._start, shape or (1,), piece or (slice(0, 1),))
        return out.T if self.fortran else out

    def _fill(self, out: np.ndarray, start: int, shape: tuple[int, ...], piece: Piece) -> None:
        row_bytes, rows = math.prod(shape[1:]) * self.dtype.itemsize, range(piece[0].start, piece[0].stop)
        if row_bytes > MAX_READ_BYTES:
            for place, row in enumerate(rows):
                self._fill(out[place], start + row * row_bytes, shape[1:], piece[1:])
            return
        stream, step = self._stream(), MAX_READ_BYTES // row_bytes
        stream.seek(start + rows.start * row_bytes)
        for place in range(0, len(rows), step):
            part = out[place : place + step]
            data = read_exactly(stream, len(part) * row_bytes)
            part[...] = np.frombuffer(data, self.dtype).reshape(-1, *shape[1:])[:, *piece[1:]]


def read_exactly(stream: BinaryIO, count: int) -> bytes:
    data = stream.read(count)
    if len(data) < count:
        raise CompfeatError("damaged: the file is cut short")
    return data


def check_claim(claimed: int, there: int) -> None:
    if claimed > there:
        raise CompfeatError(f"damaged or cut short: its header claims {claimed:,} bytes, and {there:,} are there")


class Inflated(io.RawIOBase):
    """A zlib stream within a file, unpacked as it is read."""

    def __init__(self, file: BinaryIO, start: int, length: int) -> None:
        self._file, self._start, self._end = file, start, start + length
        self._rewind()

    def _rewind(self) -> None:
        self._inflater, self._taken, self._position = zlib.decompressobj(), self._start, 0

    def read(self, size: int = -1) -> bytes:
        parts = []
        while size > 0 and not self._inflater.eof:
            data = self._inflater.unconsumed_tail
            if not data:
                self._file.seek(self._taken)
                data = self._file.read(min(1 << 16, self._end - self._taken))
                self._taken += len(data)
            parts.append(self._inflater.decompress(data, size))
            size -= len(parts[-1])
            if not data and not parts[-1]:
                break
        self._position += sum(map(len, parts))
        return b"".join(parts)

    def seek(self, position: int, whence: int = io.SEEK_SET) -> int:
        if position < self._position:
            self._rewind()
        while self.read(min(position - self._position, MAX_READ_BYTES)):
            pass
        return self._position

    def tell(self) -> int:
        return self._position
