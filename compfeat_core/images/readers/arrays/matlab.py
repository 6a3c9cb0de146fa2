"""The arrays of a MAT-file before version 7.3. SciPy's reader of version 5 crashes on some damaged files."""

import io
import math
import struct
import zlib
from collections.abc import Iterator
from typing import IO, BinaryIO

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.limits import check_expansion
from compfeat_core.images.readers.arrays import lazy_array
from compfeat_core.images.readers.arrays.lazy_array import LazyArray, Variables, check_claim, read_exactly
from compfeat_core.runtime.job import checkpoint

HEADER_BYTES = 128
NUMBER_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
TEXT_TYPES = {16: "u1", 17: "u2", 18: "u4"}
MATRIX, COMPRESSED, UTF8 = 14, 15, 16
CELL, STRUCT, CHAR = 1, 2, 4
NUMBER_CLASSES = dict(enumerate(("f8", "f4", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"), 6))
"""What a matrix is. Matlab stores it in the smallest of NUMBER_TYPES that holds its values."""
COMPLEX = 0x800
INFLATED_AT_ONCE = 1 << 14
MAX_SMALL_BYTES = 20_000_000
"""Of names, sizes and text, which are read at once."""

Element = tuple[int, int, int, int]
"""Its type, where its data starts, how long that is, and where the next element starts."""


def matlab_arrays(file: BinaryIO, spool: IO[bytes]) -> Variables:
    """Compressed variables are unpacked, once, into the empty file `spool`, and read from there."""
    size = file.seek(0, io.SEEK_END)
    file.seek(HEADER_BYTES - 2)
    order = {b"IM": "<", b"MI": ">"}.get(file.read(2))
    if order is None:
        raise CompfeatError("damaged: its header states no byte order")
    variables: Variables = {}
    position = HEADER_BYTES
    while position + 8 <= size:
        file.seek(position)
        kind, length = struct.unpack(order + "II", file.read(8))
        check_claim(length, size - position - 8)
        stream, start = (spool, _inflate(file, length, order, spool, size)) if kind == COMPRESSED else (file, position)
        reader = _ElementReader(stream, order)
        for name, array in reader.arrays(reader.element(start)):
            variables.setdefault(name, []).append(array)
        position += 8 + length
    return variables


def version_4_arrays(file: BinaryIO) -> Variables:
    """Its text and full real matrices. These are all doubles, however they are stored."""
    from scipy.io import loadmat

    file.seek(0)
    return {
        name: [lazy_array.sliced_array(array if array.dtype.kind == "U" else array.astype(float, copy=False))]
        for name, array in loadmat(file).items()
        if isinstance(array, np.ndarray) and array.dtype.kind != "c"
    }


def _inflate(file: BinaryIO, length: int, order: str, spool: IO[bytes], file_size: int) -> int:
    """Append to `spool` the element that the next `length` bytes unpack to, and return where it starts."""
    start, end, inflater = spool.seek(0, io.SEEK_END), None, zlib.decompressobj()
    for left in range(length, 0, -INFLATED_AT_ONCE):
        checkpoint()
        data = inflater.decompress(file.read(min(left, INFLATED_AT_ONCE)))
        end = end or start + 8 + struct.unpack_from(order + "4xI", data)[0]
        check_expansion(end, file_size)
        spool.write(data[: end - spool.tell()])
    check_claim((end or start + 8) - start, spool.tell() - start)
    return start


def text_rows(codes: np.ndarray) -> LazyArray:
    """Matlab's characters (rows, length) as one string to a row."""
    return lazy_array.sliced_array(np.array(["".join(map(chr, row)).rstrip(" \0") for row in codes.tolist()], str))


class _ElementReader:
    def __init__(self, stream: IO[bytes], order: str) -> None:
        self._stream, self._order = stream, order

    def element(self, position: int) -> Element:
        self._stream.seek(position)
        (first,) = struct.unpack(self._order + "I", read_exactly(self._stream, 4))
        if first >> 16:  # up to four bytes share the tag's eight
            return first & 0xFFFF, position + 4, first >> 16, position + 8
        (length,) = struct.unpack(self._order + "I", read_exactly(self._stream, 4))
        return first, position + 8, length, position + 8 + length + -length % 8

    def _small(self, position: int) -> tuple[np.ndarray, int]:
        kind, _, length, following = self.element(position)
        check_claim(length, MAX_SMALL_BYTES)
        data = read_exactly(self._stream, length)
        if kind == UTF8:
            return np.array([ord(letter) for letter in data.decode(errors="replace")], np.int64), following
        return np.frombuffer(data, self._order + (NUMBER_TYPES | TEXT_TYPES)[kind]), following

    def arrays(self, element: Element, name: str = "") -> Iterator[tuple[str, LazyArray]]:
        """The numbers and text in one matrix. Cells keep their variable's name, and fields add theirs to it."""
        kind, position, length, end = element
        if kind != MATRIX or not length:
            return
        flags, position = self._small(position)
        of = int(flags[0]) & 0xFF
        if of not in (CELL, STRUCT, CHAR, *NUMBER_CLASSES):
            return
        sides, position = self._small(position)
        own_name, position = self._small(position)
        shape, name = tuple(sides.tolist()), name or _text(own_name)
        if of == CHAR:
            codes = self._small(position)[0]
            yield name, text_rows(codes.reshape(-1, shape[0]).T if codes.size else codes.reshape(1, 0))
        elif of in NUMBER_CLASSES:
            kind, start, length, _ = self.element(position)
            stored_as = np.dtype(self._order + NUMBER_TYPES[kind])
            check_claim(math.prod(shape) * stored_as.itemsize, min(length, end - start))
            stored = lazy_array.stream_array(lambda: self._stream, start, shape[::-1], stored_as).transposed()
            dtype = np.dtype("c16" if flags[0] & COMPLEX else NUMBER_CLASSES[of])
            yield name, LazyArray(shape, dtype, lambda piece: stored.read(piece).astype(dtype, copy=False), True)
        else:
            names = [name]
            if of == STRUCT:
                width, position = self._small(position)
                fields, position = self._small(position)
                names = [f"{name}.{_text(field)}" for field in fields.reshape(-1, int(width[0]))]
            check_claim(8 * math.prod(shape) * len(names), end - position)
            for inner in names * math.prod(shape):
                element = self.element(position)
                yield from self.arrays(element, inner)
                position = element[3]


def _text(codes: np.ndarray) -> str:
    return codes.astype(np.uint8).tobytes().partition(b"\0")[0].decode(errors="replace")
