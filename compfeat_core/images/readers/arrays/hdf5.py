"""HDF5 through h5py, which is also what a MAT-file of version 7.3 is."""

import io
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any, BinaryIO

import imagecodecs
import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.limits import check_claimed_count, check_expansion
from compfeat_core.images.readers.arrays.lazy_array import Contents, LazyArray, Piece, Variables, sliced_array
from compfeat_core.images.readers.arrays.matlab import text_rows

try:
    import h5py
except ImportError:  # it has no wheel for the newest Python
    raise CompfeatError("HDF5 needs the package h5py, which is not installed: save it as .npy or -v7 .mat") from None

CHUNK_CACHE_BYTES = 64_000_000
MAX_ALIASES = 16
"""How often one group is entered. Links can make the number of paths exponential in the size of a file."""
OUTSIDE = "it lies in another file, which is read only if it is given as a path"
DECODERS: dict[int, Callable[[bytes, int, int], bytes]] = {
    h5py.h5z.FILTER_SHUFFLE: lambda data, _, width: np.frombuffer(data, np.uint8).reshape(width, -1).T.tobytes(),
    h5py.h5z.FILTER_FLETCHER32: lambda data, *_: data[:-4],
    307: lambda data, size, _: imagecodecs.bz2_decode(data, out=size),
    32001: lambda data, size, _: imagecodecs.blosc_decode(data, out=size),
    32004: lambda data, size, _: imagecodecs.lz4h5_decode(data, out=size),
    32015: lambda data, size, _: imagecodecs.zstd_decode(data, out=size),
}
"""By the filter's registered number. Each takes a chunk, its size in bytes when decoded, and that of one value."""


def hdf5_contents(file: BinaryIO, matlab: bool, resources: ExitStack) -> Contents:
    """Every dataset under each of its names, those through soft links last. Aliases share their arrays."""
    hdf5 = resources.enter_context(h5py.File(file, "r", rdcc_nbytes=CHUNK_CACHE_BYTES))  # it can reach no other file
    walk = _Walk(hdf5, matlab)
    variables: Variables = {}
    for name, array, _ in sorted(walk.arrays(hdf5["/"], "", False), key=lambda found: found[2]):
        variables.setdefault(name, []).append(array)
    counted: set[LazyArray] = set()
    size, unpacked = file.seek(0, io.SEEK_END), 0
    # Smallest first, so that a vast dataset that is nearly empty does not take its neighbours with it.
    for name in sorted(variables, key=lambda name: sum(array.nbytes for array in variables[name])):
        total = unpacked + sum(array.nbytes for array in set(variables[name]) - counted)
        try:
            check_expansion(total, size)
        except CompfeatError as error:
            walk.unread[name] = str(error)
            del variables[name]
        else:
            unpacked = total
            counted.update(variables[name])
    return Contents(variables, matlab, walk.unread)


class _Walk:
    def __init__(self, hdf5: h5py.File, matlab: bool) -> None:
        self._hdf5, self._matlab = hdf5, matlab
        self._entered: Counter[h5py.h5g.GroupID] = Counter()
        self._inside: set[h5py.h5g.GroupID] = set()
        self._datasets: dict[h5py.h5d.DatasetID, LazyArray] = {}
        self.unread: dict[str, str] = {}

    def arrays(self, item: h5py.HLObject, name: str, soft: bool) -> Iterator[tuple[str, LazyArray, bool]]:
        """Each with its name, and whether a soft link led to it. Cells keep their variable's name."""
        cells = self._matlab and isinstance(item, h5py.Dataset) and h5py.check_ref_dtype(item.dtype)
        if cells or isinstance(item, h5py.Group):
            self._entered[item.id] += 1
            if item.id not in self._inside and self._entered[item.id] <= MAX_ALIASES:
                self._inside.add(item.id)
                for member, member_name, soft_link in self._members(item, name):
                    yield from self.arrays(member, member_name, soft or soft_link)
                self._inside.remove(item.id)
        elif isinstance(item, h5py.Dataset) and item.shape and item.size and not item.attrs.get("MATLAB_empty"):
            if reason := _why_unreadable(item):
                self.unread[name] = reason
            elif array := self._datasets.get(item.id) or self._array(item):
                array = self._datasets[item.id] = _with_element_axes(array)
                yield name, array, soft

    def _members(self, item: h5py.HLObject, name: str) -> Iterator[tuple[h5py.HLObject, str, bool]]:
        if isinstance(item, h5py.Dataset):
            check_claimed_count(item.size or 0)
            yield from ((self._hdf5[cell], name, False) for cell in (item[()].ravel() if item.shape else ()) if cell)
            return
        for key in sorted(item.id):
            if self._matlab and key.startswith(b"#"):  # Matlab's store of cells
                continue
            path = ("." if self._matlab else "/").join(filter(None, (name, _text(key))))
            link, member = item.id.links.get_info(key).type, None
            if link != h5py.h5l.TYPE_EXTERNAL:
                with suppress(KeyError, RuntimeError):  # a soft link may dangle, or go round in a circle
                    member = item[key]
            if member is not None and member.id.fileno == self._hdf5.id.fileno:
                yield member, path, link == h5py.h5l.TYPE_SOFT
            else:
                self.unread[path] = OUTSIDE if link == h5py.h5l.TYPE_EXTERNAL else "it leads to nothing in this file"

    def _array(self, dataset: h5py.Dataset) -> LazyArray | None:
        if not all(map(h5py.h5z.filter_avail, _filters(dataset))):
            return _chunked_array(dataset)
        if h5py.check_string_dtype(dataset.dtype):
            text = dataset.asstr("utf-8", "backslashreplace")
            return LazyArray(dataset.shape, np.dtype("U1"), lambda piece: text[piece].astype(str))
        if dataset.attrs.get("MATLAB_class") in (b"char", "char") and dataset.ndim == 2:
            check_claimed_count(dataset.size // 100)
            return text_rows(dataset[()].T)
        layer_bytes = dataset.nbytes * dataset.chunks[0] // len(dataset) if dataset.chunks else 0
        array = replace(sliced_array(dataset), packed=layer_bytes > CHUNK_CACHE_BYTES)
        return None if dataset.dtype.hasobject else array.transposed() if self._matlab else array


def _why_unreadable(dataset: h5py.Dataset) -> str:
    if dataset.external:
        return OUTSIDE
    if dataset.is_virtual:
        return next(filter(None, (_why_no_source(dataset.file, each) for each in dataset.virtual_sources())), "")
    if not dataset.id.get_storage_size():
        return f"it claims the shape {dataset.shape}, but was never written"
    filters = _filters(dataset)
    if all(map(h5py.h5z.filter_avail, filters)) or (set(filters) <= DECODERS.keys() and not dataset.dtype.hasobject):
        return ""
    return f"it is compressed by HDF5 filter {max(filters)}, which Compfeat lacks: save it with gzip"


def _why_no_source(hdf5: h5py.File, source: Any) -> str:
    """Why a part of a virtual dataset cannot be read. HDF5 would fill it with zeros, or crash on a circle."""
    if source.file_name != ".":
        return OUTSIDE
    with suppress(KeyError, RuntimeError):
        part = hdf5[source.dset_name]
        stored = isinstance(part, h5py.Dataset) and part.id.fileno == hdf5.id.fileno and not part.is_virtual
        if stored and all(map(h5py.h5z.filter_avail, _filters(part))):
            return _why_unreadable(part)
    return f"it is put together from {source.dset_name}, which is missing, virtual too, or compressed by a plugin"


def _with_element_axes(array: LazyArray) -> LazyArray:
    """Where each element is itself an array, its axes follow the dataset's."""
    if not array.dtype.shape:
        return array
    outer = len(array.shape)

    def read(piece: Piece) -> np.ndarray:
        return array.read(piece[:outer])[(slice(None),) * outer + piece[outer:]]

    return LazyArray(array.shape + array.dtype.shape, array.dtype.base, read, packed=array.packed)


def _filters(dataset: h5py.Dataset) -> list[int]:
    layout = dataset.id.get_create_plist()
    return [layout.get_filter(index)[0] for index in range(layout.get_nfilters())]


def _chunked_array(dataset: h5py.Dataset) -> LazyArray:
    """A dataset with a filter that h5py lacks. Its chunks are decoded here."""
    dtype, sides = dataset.dtype, dataset.chunks

    @lru_cache(1)
    def chunk(corner: tuple[int, ...]) -> np.ndarray:
        if dataset.id.get_chunk_info_by_coord(corner).byte_offset is None:  # never written
            return np.full(sides, dataset.fillvalue, dtype)
        skipped, data = dataset.id.read_direct_chunk(corner)
        size = math.prod(sides) * dtype.itemsize
        for index, code in reversed(list(enumerate(_filters(dataset)))):
            data = data if skipped >> index & 1 else DECODERS[code](data, size, dtype.itemsize)
        return np.frombuffer(data, dtype).reshape(sides + dtype.shape)

    def read(piece: Piece) -> np.ndarray:
        out = np.empty([part.stop - part.start for part in piece], dtype)
        for parts in dataset.iter_chunks(piece):
            corner = tuple(part.start // side * side for part, side in zip(parts, sides, strict=True))
            out[_shift(parts, [part.start for part in piece])] = chunk(corner)[_shift(parts, corner)]
        return out

    return LazyArray(dataset.shape, dtype, read, packed=True)


def _shift(piece: Piece, origin: Sequence[int]) -> Piece:
    return tuple(slice(part.start - start, part.stop - start) for part, start in zip(piece, origin, strict=True))


def _text(name: bytes) -> str:
    try:
        return name.decode()
    except UnicodeDecodeError:  # Latin-1 keeps any two names apart
        return name.decode("latin-1")
