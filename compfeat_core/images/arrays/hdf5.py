"""HDF5 through h5py, which is also what a MAT-file of version 7.3 is."""

import io
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.arrays.matlab import text_rows
from compfeat_core.images.arrays.stored import Sliced, Stored, Variables
from compfeat_core.images.limits import check_claimed_count, check_expansion

CHUNK_CACHE_BYTES = 64_000_000
MAX_CELL_DEPTH = 4


def open_hdf5(file: BinaryIO) -> Any:
    try:
        import h5py
    except ImportError:  # it has no wheel for the newest Python
        raise CompfeatError(
            "HDF5 needs the package h5py, which is not installed: save it as .npy or -v7 .mat"
        ) from None
    return h5py.File(file, "r", rdcc_nbytes=CHUNK_CACHE_BYTES)


def hdf5_arrays(hdf5: Any, file: BinaryIO, matlab: bool) -> Variables:
    """Links and storage outside the file are not followed."""
    variables: Variables = {}

    def add(name: str, item: Any) -> None:
        if not name.startswith("#"):  # Matlab's store of cells
            variables[name.replace("/", ".") if matlab else name] = list(_arrays(hdf5, item, matlab, MAX_CELL_DEPTH))

    hdf5.visititems(add)
    unpacked = sum(array.nbytes for arrays in variables.values() for array in arrays)
    check_expansion(unpacked, file.seek(0, io.SEEK_END))
    return {name: arrays for name, arrays in variables.items() if arrays}


def _arrays(hdf5: Any, item: Any, matlab: bool, depth: int) -> Iterator[Stored]:
    import h5py

    if not isinstance(item, h5py.Dataset) or not item.shape or item.external or item.is_virtual:
        return
    if h5py.check_ref_dtype(item.dtype):
        check_claimed_count(item.size)
        for reference in item[()].ravel() if depth else ():
            yield from _arrays(hdf5, hdf5[reference], matlab, depth - 1) if reference else ()
    elif h5py.check_string_dtype(item.dtype):
        yield Sliced(_Text(item))
    elif item.attrs.get("MATLAB_class") in (b"char", "char") and item.ndim == 2:
        check_claimed_count(item.size // 100)
        yield text_rows(item[()].T)
    elif not item.attrs.get("MATLAB_empty") and not item.dtype.hasobject:
        yield Sliced(item, reverse=matlab)


class _Text:
    dtype = np.dtype("U1")

    def __init__(self, dataset: Any) -> None:
        self._dataset, self.shape = dataset, dataset.shape

    def __getitem__(self, piece: Any) -> np.ndarray:
        return self._dataset.asstr("utf-8", "replace")[piece].astype(str)
