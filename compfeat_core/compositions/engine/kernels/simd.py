"""Sixteen float32 numbers as one value in a kernel. LLVM maps it to whatever vector registers the processor has.

Numba vectorizes only long plain loops, and counting needs a few short rows held in registers across a loop over sites.
Arrays are flat and contiguous, and no bounds are checked.
"""

from collections.abc import Callable
from functools import wraps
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


def _instruction(returns: Any) -> Callable[[Callable[..., Any]], Any]:
    """Declare a function for kernels by the code that it emits. That gets a builder, and a pointer for each array."""

    def declare(emit: Callable[..., Any]) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = [
                context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            return emit(builder, *operands)

        return intrinsic(wraps(emit)(lambda _, *kinds: (returns(*map(types.unliteral, kinds)), lower)))

    return declare


def _pointer(builder: Any, array: Any, at: Any, row: Any = _ROW) -> Any:
    return builder.bitcast(builder.gep(array, [at]), row.as_pointer())


@_instruction(Row)
def filled(builder: Any, value: Any) -> Any:
    """A row with one float32 in every lane."""
    row = builder.insert_element(_ROW(None), value, _INT(0))
    return builder.shuffle_vector(row, row, ir.VectorType(_INT, LANES)(None))


@_instruction(Row)
def load(builder: Any, array: Any, at: Any) -> Any:
    """array[at : at + LANES]"""
    return builder.load(_pointer(builder, array, at), align=4)


@_instruction(types.void)
def store(builder: Any, array: Any, at: Any, row: Any) -> None:
    """array[at : at + LANES] = row"""
    builder.store(row, _pointer(builder, array, at), 4)


@_instruction(Row)
def times(builder: Any, first: Any, second: Any) -> Any:
    """The product of two rows, lane by lane."""
    return builder.fmul(first, second, flags=["contract"])


@_instruction(Row)
def plus(builder: Any, first: Any, second: Any) -> Any:
    """The sum of two rows, lane by lane."""
    return builder.fadd(first, second, flags=["contract"])


@_instruction(Row)
def only_over(builder: Any, row: Any, floor: Any) -> Any:
    """Zero in place of the rest."""
    return builder.select(builder.fcmp_ordered(">", row, floor), row, _ROW(None))


@_instruction(types.int64)
def differing(builder: Any, first: Any, second: Any) -> Any:
    """A bit for each lane, the first lowest."""
    return builder.zext(builder.bitcast(builder.fcmp_unordered("!=", first, second), ir.IntType(LANES)), _WORD)


@_instruction(types.void)
def add_to(builder: Any, sums: Any, at: Any, row: Any) -> None:
    """sums[at : at + LANES] += row, in float64."""
    pointer = _pointer(builder, sums, at, _WIDE_ROW)
    builder.store(builder.fadd(builder.load(pointer, align=8), builder.fpext(row, _WIDE_ROW)), pointer, 8)


@_instruction(types.int64)
def lowest_bit(builder: Any, bits: Any) -> Any:
    """Its place in an int64, or 64 if there is none."""
    return builder.cttz(bits, cgutils.false_bit)


@_instruction(types.uint64)
def count_ones(builder: Any, bits: Any) -> Any:
    """The number of bits that are set in a uint64."""
    return builder.ctpop(bits)
