"""NumPy's .npy and .npz, and MNIST's idx. Nothing is unpickled."""

import gzip
import io
import struct
import zipfile
from collections.abc import Callable
from functools import lru_cache, partial
from typing import IO, BinaryIO, cast

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.limits import check_expansion
from compfeat_core.images.readers.arrays import lazy_array
from compfeat_core.images.readers.arrays.lazy_array import PICKLED, LazyArray, Variables, check_claim, read_exactly

NPY, GZIP = b"\x93NUMPY", b"\x1f\x8b"
IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def single_array(file: BinaryIO) -> Variables:
    """Of an .npy or idx file, gzipped or not."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    packed = file.read(2) == GZIP
    file.seek(0)
    stream = cast(BinaryIO, gzip.GzipFile(fileobj=file, mode="rb")) if packed else file
    array = _array(lambda: stream, packed)
    if packed:
        check_expansion(array.nbytes, size)
    elif not array.dtype.hasobject:
        check_claim(array.nbytes, size - file.tell())
    return {"": [array]}


def npz_arrays(file: BinaryIO) -> Variables:
    """The arrays of an .npz file, by their names."""
    archive = zipfile.ZipFile(file)
    check_expansion(sum(member.file_size for member in archive.filelist), file.seek(0, io.SEEK_END))
    stream = lru_cache(1)(archive.open)
    variables: Variables = {}
    for member in archive.filelist:
        if member.filename.endswith(".npy"):
            array = _array(partial(stream, member.filename), packed=True)
            check_claim(0 if array.dtype.hasobject else array.nbytes, member.file_size)
            variables[member.filename.removesuffix(".npy")] = [array]
    return variables


def _array(stream: Callable[[], IO[bytes]], packed: bool) -> LazyArray:
    file = stream()
    head = file.read(12)
    file.seek(0)
    if head.startswith(NPY):
        first_version = np.lib.format.read_magic(file) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if first_version else np.lib.format.read_array_header_2_0
        shape, fortran, dtype = read_header(file)
    elif len(head) > 8 and head[:2] == b"\0\0" and head[2] in IDX_TYPES and 1 <= head[3] <= 5:
        shape = struct.unpack(f">4x{head[3]}I", read_exactly(file, 4 + 4 * head[3]))
        fortran, dtype = False, np.dtype(IDX_TYPES[head[2]])
    else:
        raise CompfeatError(PICKLED if head.startswith(b"\x80") else "damaged, or not an array file that can be read")
    array = lazy_array.stream_array(stream, file.tell(), shape[::-1] if fortran else shape, dtype, packed)
    return array.transposed() if fortran else array
