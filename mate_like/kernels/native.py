"""What compiled code needs to hand a kernel's call to other threads, without Python."""

import sys
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import callconv, cgutils
from numba.extending import intrinsic

FOREIGN = 1  # in place of an exception's address, for one that was not raised by compiled code

_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic
_WORD = ir.IntType(64)
_OUTCOME = ir.ArrayType(_WORD, 2)  # a kernel's result, and the address of its exception or 0
_RELAY = ir.FunctionType(_OUTCOME, [_WORD] * 4)
_PAIR = types.UniTuple(types.int64, 2)
_YIELD = "SwitchToThread" if sys.platform == "win32" else "sched_yield"


def _place(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    words = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.gep(words.data, [values[1]])


@_intrinsic
def read(_: Any, words: Any, index: Any) -> Any:
    """`words[index]`, after which this thread sees all that the writer did before."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = _place(context, builder, signature, values)
        return builder.load_atomic(place, "seq_cst", align=8)

    return types.int64(words, types.intp), generate


@_intrinsic
def write(_: Any, words: Any, index: Any, value: Any) -> Any:
    """`words[index] = value`, for other threads to `read`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = _place(context, builder, signature, values)
        builder.store_atomic(values[2], place, "release", align=8)

    return types.void(words, types.intp, types.int64), generate


@_intrinsic
def add(_: Any, words: Any, index: Any, amount: Any) -> Any:
    """`words[index] += amount`, in one indivisible step. Returns the value from before."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = _place(context, builder, signature, values)
        return builder.atomic_rmw("add", place, values[2], "seq_cst")

    return types.int64(words, types.intp, types.int64), generate


@_intrinsic
def give_way(_: Any) -> Any:
    """Let any other thread that wants this core have it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = ir.FunctionType(ir.IntType(32), [])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, _YIELD), [])

    return types.void(), generate


@_intrinsic
def pack(_: Any, arguments: Any) -> Any:
    """The addresses of a relay and of these arguments, for `call`. They last until we return."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        packed = cgutils.alloca_once_value(builder, values[0])
        relay = _make_relay(context, builder.module, arguments, packed.type)
        addresses = [builder.ptrtoint(pointer, _WORD) for pointer in (relay, packed)]
        return context.make_tuple(builder, _PAIR, addresses)

    return _PAIR(arguments), generate


def _make_relay(context: Any, module: Any, arguments: Any, pointer_to_packed: Any) -> Any:
    """A function of `_RELAY`'s type that unpacks such arguments and calls a kernel with them."""
    relay = ir.Function(module, _RELAY, module.get_unique_name("relay"))
    relay.linkage = "internal"
    builder = ir.IRBuilder(relay.append_basic_block())
    address, packed, start, stop = relay.args
    kinds = [types.int64, types.int64, *arguments]
    kernel_type = context.call_conv.get_function_type(types.int64, kinds)
    kernel = builder.inttoptr(address, kernel_type.as_pointer())
    values = builder.load(builder.inttoptr(packed, pointer_to_packed))
    values = [start, stop, *cgutils.unpack_tuple(builder, values, len(arguments))]
    status, result = context.call_conv.call_function(builder, kernel, types.int64, kinds, values)
    exception = builder.ptrtoint(status.excinfoptr, _WORD)
    exception = builder.select(status.is_user_exc, exception, _WORD(FOREIGN))
    exception = builder.select(status.is_error, exception, _WORD(0))
    builder.ret(cgutils.pack_array(builder, [result, exception]))
    return relay


@_intrinsic
def call(_: Any, relay: Any, kernel: Any, packed: Any, start: Any, stop: Any) -> Any:
    """`kernel(start, stop, *arguments)`, by addresses. Returns its result and its exception."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.call(builder.inttoptr(values[0], _RELAY.as_pointer()), values[1:])

    return _PAIR(*[types.int64] * 5), generate


@_intrinsic
def raise_if_any(_: Any, exception: Any) -> Any:
    """Raise what `call` has returned as an exception, unless that is 0."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = builder.inttoptr(values[0], callconv.excinfo_ptr_t)
        status = context.call_conv._get_return_status(builder, callconv.RETCODE_USEREXC, pointer)
        with builder.if_then(builder.icmp_unsigned("!=", values[0], _WORD(0))):
            context.call_conv.return_status_propagate(builder, status)

    return types.void(types.int64), generate
