"""Vector instructions that the compiler does not find by itself, for use inside kernels.

`lanes(array, start)` loads 8 numbers. They add, subtract and multiply like one, and comparing
them gives an integer with a bit for each, so one formula serves a single entity or 8 at once.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from mate_like.kernels.vector_types import INDEX, VectorKind, address, repeated

LANES = 8
Lanes = Any  # 8 numbers, or just one

_NUMBERS, _BITS, _BYTES = (
    ir.VectorType(t, LANES) for t in (ir.DoubleType(), *map(ir.IntType, (1, 8)))
)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("lanes")
VectorKind(_lanes, types.float64, _NUMBERS)


@intrinsic  # type: ignore[untyped-decorator]
def lanes(_: Any, array: Any, start: Any) -> Any:
    """`array[start:][:8]`. The array is contiguous float64, with padding to read into."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(address(context, builder, array, arguments, _NUMBERS), align=8)

    fits = array.dtype == types.float64 and array.is_c_contig
    return (_lanes(array, types.intp), generate) if fits else None


@intrinsic  # type: ignore[untyped-decorator]
def store_bits(_: Any, array: Any, start: Any, bits: Any) -> Any:
    """Write 8 bits as `array[start:][:8]`. The array is contiguous uint8, with padding."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        flags = builder.bitcast(builder.trunc(arguments[2], ir.IntType(LANES)), _BITS)
        place = address(context, builder, array, arguments[:2], _BYTES)
        builder.store(builder.zext(flags, _BYTES), place, align=1)

    fits = array.dtype == types.uint8 and array.is_c_contig
    return (types.void(array, types.intp, types.int64), generate) if fits else None


@intrinsic  # type: ignore[untyped-decorator]
def load_bits(_: Any, array: Any, start: Any) -> Any:
    """The 8 bits that `store_bits` wrote."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = builder.load(address(context, builder, array, arguments, _BYTES), align=1)
        bits = builder.bitcast(builder.icmp_unsigned("!=", flags, _BYTES(None)), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    fits = array.dtype == types.uint8 and array.is_c_contig
    return (types.int64(array, types.intp), generate) if fits else None


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return types.int64(types.int64), generate


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def copy_or_clear(
    _: Any, keep: Any, width: Any, source: Any, start: Any, destination: Any, to: Any
) -> Any:
    """`destination[to:][:width] = source[start:][:width] if keep else 0`, with no branch.

    `width` is a constant, and both arrays are contiguous float32.
    """
    floats = all(each.dtype == types.float32 and each.is_c_contig for each in (source, destination))
    if not (floats and isinstance(width, types.IntegerLiteral)):
        return None
    vector = ir.VectorType(INDEX, width.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        values = builder.load(address(context, builder, source, arguments[2:4], vector), align=4)
        values = builder.and_(values, repeated(builder, builder.sext(arguments[0], INDEX), vector))
        builder.store(
            values, address(context, builder, destination, arguments[4:], vector), align=4
        )

    return types.void(types.boolean, width, source, types.intp, destination, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def count_bits(_: Any, bits: Any) -> Any:
    """How many bits are set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def differing(_: Any, first: Any, second: Any, start: Any) -> Any:
    """A bit for each of the 64 places from `start` on where contiguous int32 arrays differ."""
    vector = ir.VectorType(INDEX, 64)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sides = [
            builder.load(address(context, builder, kind, (array, arguments[2]), vector), align=4)
            for kind, array in zip((first, second), arguments, strict=False)
        ]
        return builder.bitcast(builder.icmp_unsigned("!=", *sides), ir.IntType(64))

    fits = all(each.dtype == types.int32 and each.is_c_contig for each in (first, second))
    return (types.int64(first, second, types.intp), generate) if fits else None
