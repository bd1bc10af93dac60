"""Vector instructions that the compiler does not find by itself, for use inside kernels.

`lanes(array, start)` loads 8 numbers. They add, subtract and multiply like one, and comparing
them gives an integer with a bit for each, so one formula serves a single entity or 8 at once.
"""

import functools
import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
Lanes = Any  # 8 numbers, or just one

_INDEX = ir.IntType(32)
_NUMBERS, _BITS, _BYTES = (
    ir.VectorType(t, LANES) for t in (ir.DoubleType(), *map(ir.IntType, (1, 8)))
)
_ARITHMETIC = {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul"}
_COMPARISONS = {operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.ge: ">="}


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("lanes")
register_model(_LanesType)(functools.partial(models.PrimitiveModel, be_type=_NUMBERS))


def _repeated(builder: Any, value: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(None), value, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, vector.count)(None))


def _address(context: Any, builder: Any, kind: Any, place: Any, vector: Any) -> Any:
    array, start = place
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


def _define(operation: Any) -> None:
    def result_type(left: Any, right: Any) -> Any:
        if _lanes in (left, right) and {left, right} <= {_lanes, types.float64}:
            return _lanes if operation in _ARITHMETIC else types.int64
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sides = [a if a.type == _NUMBERS else _repeated(builder, a, _NUMBERS) for a in arguments]
        if operation in _ARITHMETIC:
            return getattr(builder, _ARITHMETIC[operation])(*sides)
        flags = builder.fcmp_ordered(_COMPARISONS[operation], *sides)
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))

    type_callable(operation)(lambda context: result_type)
    for pair in [(_lanes, _lanes), (_lanes, types.float64), (types.float64, _lanes)]:
        lower_builtin(operation, *pair)(generate)


for _operation in (*_ARITHMETIC, *_COMPARISONS):
    _define(_operation)


@intrinsic  # type: ignore[untyped-decorator]
def lanes(_: Any, array: Any, start: Any) -> Any:
    """`array[start:][:8]`. The array is contiguous float64, with padding to read into."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, arguments, _NUMBERS), align=8)

    fits = array.dtype == types.float64 and array.is_c_contig
    return (_lanes(array, types.intp), generate) if fits else None


@intrinsic  # type: ignore[untyped-decorator]
def store_bits(_: Any, array: Any, start: Any, bits: Any) -> Any:
    """Write 8 bits as `array[start:][:8]`. The array is contiguous uint8, with padding."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        flags = builder.bitcast(builder.trunc(arguments[2], ir.IntType(LANES)), _BITS)
        address = _address(context, builder, array, arguments[:2], _BYTES)
        builder.store(builder.zext(flags, _BYTES), address, align=1)

    fits = array.dtype == types.uint8 and array.is_c_contig
    return (types.void(array, types.intp, types.int64), generate) if fits else None


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return types.int64(types.int64), generate


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def copy_or_clear(_: Any, keep: Any, width: Any, source: Any, destination: Any, start: Any) -> Any:
    """`destination[start:][:width] = source[start:][:width] if keep else 0`, with no branch.

    `width` is a constant, and both arrays are contiguous float32.
    """
    floats = all(each.dtype == types.float32 and each.is_c_contig for each in (source, destination))
    if not (floats and isinstance(width, types.IntegerLiteral)):
        return None
    vector = ir.VectorType(_INDEX, width.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        keep, _, values, out, at = arguments
        values = builder.load(_address(context, builder, source, (values, at), vector), align=4)
        values = builder.and_(values, _repeated(builder, builder.sext(keep, _INDEX), vector))
        builder.store(values, _address(context, builder, destination, (out, at), vector), align=4)

    return types.void(types.boolean, width, source, destination, types.intp), generate
