"""An array as a stack of images: which of its axes count them, and which are their height, width and colour.

Each axis has a letter: n, h, w or c; or, for the pixels of a square, p if they are flattened by rows, and f if by
columns.
"""

import math
from collections.abc import Collection

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.raster import Raster
from compfeat_core.images.readers.arrays.lazy_array import LazyArray
from compfeat_core.images.readers.document import Header

MAX_BLOCK_BYTES = 64_000_000
SMALL_BLOCK_BYTES = 2_000_000
"""Where an image's values lie together, and any can be reached at once."""
CHANNELS = (1, 3, 4)
MIN_LIKELY_SIDE = 5
MIN_USUAL_SIDE = 16
MAX_GLANCE_VALUES = 2_000_000
MIN_COLOUR_AGREEMENT = 0.5
"""The correlation of fine detail between channels that are colours of one picture, and not separate pictures."""
MIN_ROUGHER = 1.5
"""Neighbours in a stack differ at least this many times more than neighbours in a picture."""
CIFAR_VALUES = 32 * 32 * 3
"""Matlab flattens by columns, but the MAT-files of CIFAR are by rows."""
LAYOUTS = {
    4: ("nhwc", "nchw", "hwcn", "hwnc", "chwn"),
    5: ("nnhwc", "nnchw", "hwcnn", "ncnhw"),
}


class Stack:
    """The images of one array, read a block at a time."""

    def __init__(self, array: LazyArray, axes: str, matlab: bool) -> None:
        self.array, self.axes = array, axes
        # Matlab counts with the first index fastest.
        self._counting = [axis for axis, letter in enumerate(axes) if letter == "n"][:: -1 if matlab else 1]
        self._counts = [array.shape[axis] for axis in self._counting]
        self.count = math.prod(self._counts)
        sides = dict(zip(axes, array.shape, strict=True))
        self._square = _square_of(flat) if (flat := sides.get("p") or sides.get("f")) else None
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
        if not len(self._block):
            raise CompfeatError("damaged or cut short: its part of the file cannot be read")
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
        self._held = range(first, first + span)  # even if reading fails, so that it is not tried for each image
        block = self.array.read(tuple(piece)).transpose(self._order)
        self._block = block.reshape(span, *block.shape[len(self._counting) :])


def parse_axes(axes: str, shape: tuple[int, ...]) -> str:
    """The letters of the setting `axes`, or a CompfeatError if they do not fit `shape`."""
    letters = "".join(filter(str.isalpha, axes.lower())).translate(str.maketrans("tzyx", "nnhw"))
    if sorted(letters.replace("n", "").replace("c", "", 1)) not in (["h", "w"], ["p"], ["f"]):
        raise CompfeatError(f"the axes {axes} need an h and a w, or a p or an f, and may have one c and any n")
    if len(letters) != len(shape):
        raise CompfeatError(f"the axes {axes} do not fit the shape {shape}")
    if "c" in letters and shape[letters.index("c")] > 4:
        raise CompfeatError(f"the axes {axes} give {shape[letters.index('c')]} colours, and the limit is 4")
    for letter, side in zip(letters, shape, strict=True):
        if letter in "pf" and not _square_of(side):
            raise CompfeatError(f"the axes {axes} give {side:,} pixels, which make no square")
    return letters


def _square_of(values: int) -> tuple[int, int] | None:
    """The side and the colours of a square picture that has so many values."""
    for colours in (1, 3):
        if (side := math.isqrt(values // colours)) ** 2 * colours == values:
            return side, colours
    return None


def guess_axes(array: LazyArray, matlab: bool, label_counts: Collection[int] = ()) -> tuple[str, bool]:
    """The letters, and whether others would have been possible. `label_counts` are the lengths of lists beside it."""
    shape = array.shape
    if len(shape) == 2:
        letters, doubtful = _flat_or_picture(array, label_counts)
        by_columns = matlab and "p" in letters and shape[letters.index("p")] != CIFAR_VALUES
        return letters.replace("p", "f") if by_columns else letters, doubtful
    if len(shape) == 3:
        return _three_axes(array, matlab, label_counts)
    layouts = sorted(LAYOUTS.get(len(shape), ()), key=lambda letters: not (matlab and letters.startswith("hwc")))
    fitting = [letters for letters in layouts if _fits(letters, shape, MIN_USUAL_SIDE)]
    fitting = fitting or [letters for letters in layouts if _fits(letters, shape)]
    for letters in fitting:
        colours = letters.index("c")
        if (
            shape[colours] == 1
            or letters == layouts[0]
            or letters.endswith("nhwc")
            or _are_colours(array, colours, letters.index("w"))
        ):
            return letters, len(fitting) > 1 or (shape[colours] > 1 and letters != layouts[0])
    counting = "n" * (len(shape) - 2)
    plain = [*["hw" + counting, counting + "hw"][:: 1 if matlab else -1], "nhw" + counting[1:]]
    return next((letters for letters in plain if _fits(letters, shape)), plain[0]), True


def _fits(letters: str, shape: tuple[int, ...], side: int = MIN_LIKELY_SIDE) -> bool:
    sides = dict(zip(letters, shape, strict=True))
    return sides.get("c", 1) in CHANNELS and min(sides["h"], sides["w"]) >= side


def _flat_or_picture(array: LazyArray, label_counts: Collection[int]) -> tuple[str, bool]:
    """In flattened squares, a value is more like the one a whole row on than the one half a row on."""
    for letters in ("np", "pn"):
        pixels = letters.index("p")
        square = _square_of(array.shape[pixels])
        if square and square[0] >= 8:
            if array.shape[1 - pixels] in label_counts and array.shape[0] != array.shape[1]:
                return letters, True
            glance = _glance(array)
            if glance.shape[pixels] > 2 * square[0]:
                row, half, one = (_roughness(glance, pixels, lag) for lag in (square[0], square[0] // 2, 1))
                if MIN_ROUGHER * max(row, one) < min(half, _roughness(glance, 1 - pixels) * 1.2):
                    return letters, True
    return "hw", any(side in label_counts for side in array.shape)


def _three_axes(array: LazyArray, matlab: bool, label_counts: Collection[int]) -> tuple[str, bool]:
    first, middle, last = array.shape
    ends = {"nhw": first, "hwn": last}
    usual, other = ("hwn", "nhw") if matlab else ("nhw", "hwn")
    if 1 in (first, last):
        return "hwn" if last == 1 else "nhw", False
    labelled = [letters for letters, count in ends.items() if count in label_counts and _fits(letters, array.shape)]
    if len(labelled) == 1:
        return labelled[0], False
    if last in CHANNELS and first >= min(last, MIN_LIKELY_SIDE) and (first, middle) != (last, last):
        if not matlab or _are_colours(array, 2, 1):
            return "hwc", matlab
        return "hwn", True
    if first in CHANNELS and _fits("chw", array.shape):
        return "chw" if _are_colours(array, 0, 2) else "nhw", True
    glance = _glance(array)
    rough = {letters: _roughness(glance, letters.index("n")) for letters in ends}
    if rough[usual] > MIN_ROUGHER * max(rough[other], _roughness(glance, 1)):
        return usual, False
    if rough[other] > MIN_ROUGHER * max(rough[usual], _roughness(glance, 1)) and _fits(other, array.shape):
        return other, True
    # The usual reading makes a side of the other end.
    slivers = ends[other] < MIN_USUAL_SIDE <= min(ends[usual], middle)
    squares = middle == ends[usual] and not 1 / 2 <= ends[other] / middle <= 2
    return other if slivers or squares else usual, ends[other] != middle


def _glance(array: LazyArray) -> np.ndarray:
    """Its beginning in the file, as finite floats of a modest size."""
    sides, axes = list(array.shape), range(len(array.shape))
    for axis in reversed(axes) if array.fortran else axes:
        sides[axis] = min(sides[axis], max(8, MAX_GLANCE_VALUES * sides[axis] // math.prod(sides)))
    values = np.nan_to_num(array.read(tuple(slice(0, side) for side in sides)).astype(np.float64), posinf=0, neginf=0)
    return values / (np.abs(values).max() or 1)


def _roughness(values: np.ndarray, axis: int, lag: int = 1) -> float:
    along = np.moveaxis(values, axis, 0)
    return float(np.abs(along[lag:] - along[:-lag]).mean()) if len(along) > lag else 0


def _are_colours(array: LazyArray, colours: int, across: int) -> bool:
    detail = np.moveaxis(np.diff(_glance(array), axis=across), colours, 0)[:3].reshape(3, -1)
    products = detail @ detail.T
    least = MIN_COLOUR_AGREEMENT * np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    return bool(products[0, 1] > least[0, 1] and products[1, 2] > least[1, 2])
