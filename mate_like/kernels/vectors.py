"""Arithmetic on 16 float32 numbers at once, for use inside kernels.

A `Vector` adds, subtracts, multiplies and divides with others and with plain numbers. As with
`kernels.simd`, whose 8 float64 lanes only compare, a comparison gives an integer with a bit for
each lane. The compiler may fuse or approximate nothing, so every processor gets the same results.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mate_like.kernels.jit import inline
from mate_like.kernels.vector_types import INDEX, VectorKind, address

WIDTH = 16
ALL_LANES = (1 << WIDTH) - 1
Vector = Any

_FLOATS, _INDICES, _BITS = (
    ir.VectorType(kind, WIDTH) for kind in (ir.FloatType(), INDEX, ir.IntType(1))
)


class _VectorType(types.Type):  # type: ignore[misc]
    pass


_vector = _VectorType("vector")
_as_vector = VectorKind(_vector, types.float32, _FLOATS).widened
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


def _holds_floats(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.is_c_contig)


@_intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """`array.flat[start:][:16]`, of a contiguous float32 array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(address(context, builder, array, arguments, _FLOATS), align=4)

    return (_vector(array, types.intp), generate) if _holds_floats(array) else None


@_intrinsic
def store(_: Any, array: Any, start: Any, values: Any) -> Any:
    """`array.flat[start:][:16] = values`, which may be one number."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = address(context, builder, array, arguments[:2], _FLOATS)
        builder.store(_as_vector(context, builder, values, arguments[2]), place, align=4)

    return (types.void(array, types.intp, values), generate) if _holds_floats(array) else None


@_intrinsic
def fill(_: Any, field: Any, values: Any) -> Any:
    """`field[:] = values[: len(field)]`, for a record's field of at most 16 numbers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        first = ir.VectorType(INDEX, field.nitems)(list(range(field.nitems)))
        kept = builder.shuffle_vector(arguments[1], arguments[1], first)
        place = address(context, builder, field, (arguments[0], INDEX(0)), kept.type)
        builder.store(kept, place, align=4)

    fits = isinstance(field, types.NestedArray) and field.nitems <= WIDTH and _holds_floats(field)
    return (types.void(field, _vector), generate) if fits else None


@_intrinsic
def where(_: Any, bits: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes whose bits are set, and `other` in the rest."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = builder.bitcast(builder.trunc(arguments[0], ir.IntType(WIDTH)), _BITS)
        first = _as_vector(context, builder, chosen, arguments[1])
        return builder.select(flags, first, _as_vector(context, builder, other, arguments[2]))

    return _vector(types.int64, chosen, other), generate


@_intrinsic
def root(_: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{WIDTH}f32")
        return builder.call(function, arguments)

    return _vector(_vector), generate


@_intrinsic
def add_product(_: Any, total: Any, values: Any, factor: Any) -> Any:
    """`total + values * factor`, rounded only once."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fma.v{WIDTH}f32")
        factors = _as_vector(context, builder, factor, arguments[2])
        return builder.call(function, [arguments[1], factors, arguments[0]])

    return _vector(_vector, _vector, factor), generate


@_intrinsic
def _gather(_: Any, table: Any, places: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(table)(context, builder, arguments[0]).data
        indices, found = builder.fptosi(arguments[1], _INDICES), _FLOATS(None)
        for lane in map(INDEX, range(WIDTH)):
            place = builder.gep(data, [builder.extract_element(indices, lane)])
            found = builder.insert_element(found, builder.load(place), lane)
        return found

    return (_vector(table, _vector), generate) if _holds_floats(table) else None


@inline
def filled(value: float) -> Vector:
    return where(0, value, value)


@inline
def copy(source: Any, destination: Any) -> None:
    """Fill `destination`, whose size is a multiple of 16, from the start of `source`."""
    for start in range(0, destination.size, WIDTH):
        store(destination, start, load(source, start))


@inline
def larger(first: Vector, second: Vector) -> Vector:
    return where(first > second, first, second)


@inline
def smaller(first: Vector, second: Vector) -> Vector:
    return where(second < first, second, first)


@inline
def clamp(values: Vector, low: Vector, high: Vector) -> Vector:
    """NaN becomes `low`."""
    values = larger(values, low)
    return where(values < high, values, high)


@inline
def look_up(table: Any, places: Vector) -> Vector:
    """The entries at these places, rounded down and kept within the table."""
    return _gather(table, clamp(places, 0.0, len(table) - 1.0))


@inline
def lengths(x: Vector, y: Vector) -> Vector:
    """Never quite 0, so that they can be divided by."""
    return root(x * x + y * y + 1e-12)


@inline
def bearings(x: Vector, y: Vector) -> Vector:
    """In degrees from -180 to 180, to within 0.05."""
    across, along = larger(x, 0.0 - x), larger(y, 0.0 - y)
    slope = (along - across) / (along + across + 1e-12)  # the tangent of the angle less 45
    square = slope * slope
    angle = 45.0 + slope * (57.03 + square * (square * 4.545 - 16.54))
    angle = where(x < 0.0, 180.0 - angle, angle)
    return where(y < 0.0, 0.0 - angle, angle)
