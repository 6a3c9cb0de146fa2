"""Sixteen float32 numbers as one value in a kernel. LLVM maps it to whatever vector registers the processor has.

Numba vectorizes only long plain loops, and counting needs a few short rows held in registers across a loop over sites.
Arrays are flat and contiguous, and no bounds are checked.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
_ROW, _WIDE_ROW = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.DoubleType(), LANES)
_INT, _WORD = ir.IntType(32), ir.IntType(64)


class _Row(types.Type):
    pass


@register_model(_Row)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _ROW)


Row = _Row("Row")


def _pointer(context: Any, builder: Any, signature: Any, values: Any, row: Any = _ROW) -> Any:
    """To the row that starts in the first argument, at the second."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.bitcast(builder.gep(array.data, [values[1]]), row.as_pointer())


def _shuffled(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, LANES), lanes))


@intrinsic
def filled(_: Any, value: Any) -> Any:
    """A row with one value in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        row = builder.insert_element(_ROW(None), values[0], _INT(0))
        return _shuffled(builder, row, row, [0] * LANES)

    return Row(types.float32), emit


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """array[at : at + LANES]"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, values), align=4)

    return Row(array, types.int64), emit


@intrinsic
def store(_: Any, array: Any, at: Any, row: Any) -> Any:
    """array[at : at + LANES] = row"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _pointer(context, builder, signature, values), 4)

    return types.void(array, types.int64, Row), emit


@intrinsic
def times(_: Any, first: Any, second: Any) -> Any:
    """The product of two rows, lane by lane."""
    return Row(Row, Row), lambda _, builder, __, values: builder.fmul(*values, flags=["contract"])


@intrinsic
def plus(_: Any, first: Any, second: Any) -> Any:
    """The sum of two rows, lane by lane."""
    return Row(Row, Row), lambda _, builder, __, values: builder.fadd(*values, flags=["contract"])


@intrinsic
def only_over(_: Any, row: Any, floor: Any) -> Any:
    """Zero in place of the rest."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values), values[0], _ROW(None))

    return Row(Row, Row), emit


@intrinsic
def differing(_: Any, first: Any, second: Any) -> Any:
    """A bit for each lane, the first lowest."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(builder.fcmp_unordered("!=", *values), ir.IntType(LANES)), _WORD)

    return types.int64(Row, Row), emit


@intrinsic
def add_to(_: Any, sums: Any, at: Any, row: Any) -> Any:
    """sums[at : at + LANES] += row, in float64."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _pointer(context, builder, signature, values, _WIDE_ROW)
        builder.store(builder.fadd(builder.load(pointer, align=8), builder.fpext(values[2], _WIDE_ROW)), pointer, 8)

    return types.void(sums, types.int64, Row), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """Its place, or 64 if there is none."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], cgutils.false_bit)


@intrinsic
def transpose(_: Any, array: Any, at: Any, starts: Any, out: Any, to: Any) -> Any:
    """out[to + LANES · i + j] = array[starts[j] + at + i], for all i and j under LANES."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source, firsts, target = (
            context.make_array(signature.args[place])(context, builder, values[place]).data for place in (0, 2, 3)
        )
        places = [builder.add(builder.load(builder.gep(firsts, [_INT(lane)])), values[1]) for lane in range(LANES)]
        pointers = [builder.bitcast(builder.gep(source, [place]), _ROW.as_pointer()) for place in places]
        rows, half = [builder.load(pointer, align=4) for pointer in pointers], LANES // 2
        zipped = [[lane // 2 + lane % 2 * LANES + first for lane in range(LANES)] for first in (0, half)]
        for _ in range(LANES.bit_length() - 1):  # so many perfect shuffles transpose a square
            rows = [_shuffled(builder, rows[row], rows[row + half], lanes) for row in range(half) for lanes in zipped]
        first = builder.bitcast(builder.gep(target, [values[4]]), _ROW.as_pointer())
        for lane, row in enumerate(rows):
            builder.store(row, builder.gep(first, [_INT(lane)]), 4)

    return types.void(array, types.int64, starts, out, types.int64), emit
