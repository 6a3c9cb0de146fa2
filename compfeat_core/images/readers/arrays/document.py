"""An array file, or arrays in memory, as a document whose pages are its images."""

from bisect import bisect_right
from contextlib import ExitStack
from itertools import accumulate
from tempfile import SpooledTemporaryFile
from typing import BinaryIO

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.limits import MAX_SPOOLED_BYTES, check_claimed_count, check_size
from compfeat_core.images.raster import Raster
from compfeat_core.images.readers.arrays.axes import Stack, guess_axes, parse_axes
from compfeat_core.images.readers.arrays.lazy_array import Contents, LazyArray, sliced_array
from compfeat_core.images.readers.arrays.matlab import matlab_arrays, version_4_arrays
from compfeat_core.images.readers.arrays.numpy_files import npz_arrays, single_array
from compfeat_core.images.readers.arrays.variables import (
    image_variables,
    label_counts,
    labels_among,
    unread_notices,
    with_unreadable_types,
)
from compfeat_core.images.readers.document import Document, Header
from compfeat_core.images.readers.file_kinds import MAT_VERSION_4, is_hdf5
from compfeat_core.images.readers.location import ImageLocation
from compfeat_core.text import format_count, format_names

FLATTENED = {"p": "p is row by row, and f column by column. ", "f": "f is column by column, and p row by row. "}


class ArrayDocument(Document):
    streamed = independent = True

    def __init__(self, contents: Contents, variable: str, axes: str) -> None:
        variables, matlab, unread = contents = with_unreadable_types(contents)
        chosen, others = image_variables(contents, variable)
        rest = {name: arrays for name, arrays in variables.items() if name not in chosen}
        counts, notices = label_counts(rest), unread_notices(unread)
        self._stacks: list[Stack] = []
        self._current = 0
        doubts: list[Stack] = []

        def stack_of(array: LazyArray, cell: bool) -> Stack:
            if cell and not axes and array.shape[2:] == (3,):
                return Stack(array, "hwc", matlab)
            letters, doubtful = (parse_axes(axes, array.shape), False) if axes else guess_axes(array, matlab, counts)
            stack = Stack(array, letters, matlab)
            doubts.extend([stack] * doubtful)
            return stack

        labels: list[str] = []
        for name, arrays in chosen.items():
            stacks = [stack_of(array, len(arrays) > 1) for array in arrays]
            self._stacks += stacks
            labels += labels_among(rest, sum(stack.count for stack in stacks), name) if rest else ()
        self._starts = [0, *accumulate(stack.count for stack in self._stacks)]
        self.pages = self._starts[-1]
        check_claimed_count(self.pages)
        if len(self._stacks) == 1:
            check_size(*self._stacks[0].header.shape)
        self.labels = tuple(labels) if len(labels) == self.pages else labels_among(rest, self.pages)
        if others:
            notices.append(
                f"was read for {format_names(list(chosen))}, not for {format_names(others)}. --variable chooses"
            )
        if doubts:
            (height, width), count = doubts[0].header.shape, doubts[0].count
            images = f"{format_count(count, 'colour ' * ('c' in doubts[0].axes) + 'image')} of {width:,}×{height:,}"
            notices.append(
                f"has the shape {doubts[0].array.shape}, whose axes were assumed to be {doubts[0].axes}: {images}. "
                f"{FLATTENED.get(doubts[0].axes.strip('n'), '')}--axes chooses"
            )
        self.notices = tuple(notices)
        self.resources = ExitStack()

    @classmethod
    def of(cls, array: np.ndarray, axes: str) -> "ArrayDocument":
        """The images of an array in memory."""
        return cls(Contents({"": [sliced_array(array)]}), "", axes)

    def header(self, page: int) -> Header:
        return self._stacks[self._stack_of(page)].header

    def read(self, page: int, reduction: int, colour: bool) -> Raster:
        stack = self._stack_of(page)
        if stack != self._current:
            self._stacks[self._current].forget()
            self._current = stack
        return self._stacks[stack].raster(page - self._starts[stack])

    def close(self) -> None:
        self.resources.close()

    def _stack_of(self, page: int) -> int:
        if page >= self.pages:
            raise CompfeatError(f"it holds only {self.pages:,} images when it is read in this way")
        return bisect_right(self._starts, page) - 1


def array_document(file: BinaryIO, variable: str, axes: str) -> ArrayDocument:
    """Open an array file of any format. `variable` and `axes` are the settings of those names."""
    with ExitStack() as resources:
        document = ArrayDocument(_contents(file, resources), variable, axes)
        document.resources = resources.pop_all()
    return document


def labels_in(location: ImageLocation, *counts: int) -> tuple[str, ...]:
    """The labels that an array file has for the first of `counts` that fits; empty if none does."""
    with location.open() as file, ExitStack() as resources:
        variables = _contents(file, resources).variables
        variables = {"": next(iter(variables.values()))} if len(variables) == 1 else variables
        return next(filter(None, (labels_among(variables, count) for count in counts)), ())


def _contents(file: BinaryIO, resources: ExitStack) -> Contents:
    """The variables of an array file of any format, which can be read until `resources` are closed."""
    file.seek(0)
    head = file.read(len(b"MATLAB"))
    if is_hdf5(file):
        from compfeat_core.images.readers.arrays.hdf5 import hdf5_contents

        return hdf5_contents(file, head == b"MATLAB", resources)
    if head == b"MATLAB":
        spool = resources.enter_context(SpooledTemporaryFile(MAX_SPOOLED_BYTES))  # noqa: SIM115
        return Contents(matlab_arrays(file, spool), matlab=True)
    if head == b"# Crea":
        raise CompfeatError("it is in Octave's text format: save it with -v7")
    if MAT_VERSION_4.match(head):
        return Contents(version_4_arrays(file), matlab=True)
    return Contents(npz_arrays(file) if head.startswith(b"PK") else single_array(file))
