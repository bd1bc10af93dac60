"""Vector instructions that the compiler does not find by itself."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def copy_or_clear(
    _: Any, keep: Any, width: Any, source: Any, start: Any, destination: Any, at: Any
) -> Any:
    """`destination[at:][:width] = source[start:][:width] if keep else 0`, with no branch.

    `width` is a constant, and both arrays are contiguous float32.
    """
    floats = all(each.dtype == types.float32 and each.is_c_contig for each in (source, destination))
    if not (floats and isinstance(width, types.IntegerLiteral)):
        return None
    lane = ir.IntType(32)
    vector = ir.VectorType(lane, width.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(array: int) -> Any:
            data = context.make_array(signature.args[array])(context, builder, arguments[array])
            return builder.bitcast(
                builder.gep(data.data, [arguments[array + 1]]), vector.as_pointer()
            )

        mask = builder.insert_element(vector(None), builder.sext(arguments[0], lane), lane(0))
        mask = builder.shuffle_vector(mask, mask, vector(None))
        builder.store(builder.and_(builder.load(address(2), align=4), mask), address(4), align=4)

    return types.void(types.boolean, width, source, types.intp, destination, types.intp), generate
