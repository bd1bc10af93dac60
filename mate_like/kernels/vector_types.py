"""Teaches Numba a type for several numbers that one instruction works on."""

import functools
import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

INDEX = ir.IntType(32)
_ARITHMETIC = {
    operator.add: "fadd",
    operator.sub: "fsub",
    operator.mul: "fmul",
    operator.truediv: "fdiv",
}
_COMPARISONS = {operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.ge: ">="}


def repeated(builder: Any, value: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(None), value, INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INDEX, vector.count)(None))


def address(context: Any, builder: Any, kind: Any, place: Any, vector: Any) -> Any:
    array, start = place
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


class VectorKind:
    """Gives a Numba type arithmetic, and comparisons that yield a bit for each lane."""

    def __init__(self, numba_type: Any, number: Any, vector: Any) -> None:
        self.type, self.number, self.vector = numba_type, number, vector
        model = functools.partial(models.PrimitiveModel, be_type=vector)
        register_model(type(numba_type))(model)
        for operation in (*_ARITHMETIC, *_COMPARISONS):
            self._define(operation)

    def widened(self, context: Any, builder: Any, kind: Any, value: Any) -> Any:
        """A vector as it is, and a number in every lane."""
        if kind == self.type:
            return value
        return repeated(builder, context.cast(builder, value, kind, self.number), self.vector)

    def _define(self, operation: Any) -> None:
        def result_type(left: Any, right: Any) -> Any:
            if {side for side in (left, right) if not isinstance(side, types.Number)} == {
                self.type
            }:
                return self.type if operation in _ARITHMETIC else types.int64
            return None

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pairs = zip(signature.args, arguments, strict=True)
            sides = [self.widened(context, builder, *pair) for pair in pairs]
            if operation in _ARITHMETIC:
                return getattr(builder, _ARITHMETIC[operation])(*sides)
            flags = builder.fcmp_ordered(_COMPARISONS[operation], *sides)
            bits = builder.bitcast(flags, ir.IntType(self.vector.count))
            return builder.zext(bits, ir.IntType(64))

        type_callable(operation)(lambda context: result_type)
        for pair in [(self.type, self.type), (self.type, types.Number), (types.Number, self.type)]:
            lower_builtin(operation, *pair)(generate)
