"""Telling an HDF5 file without importing h5py."""

import io
from typing import BinaryIO

HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"


def is_hdf5(file: BinaryIO) -> bool:
    """Whether it has the signature, at its start or after a user block of 512, 1,024, 2,048… bytes."""
    start, size = 0, file.seek(0, io.SEEK_END)
    while file.seek(start) < size and file.read(len(HDF5_SIGNATURE)) != HDF5_SIGNATURE:
        start = 2 * start or 512
    file.seek(0)
    return start < size
