"""How functions become compiled code.

A `kernel` is called from Python, releases the GIL and is cached on disk. An `inline` function is
called from kernels. Neither allocates, so both run without reference counting.
"""

import contextlib
import functools
import sys
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import errors, event
from numba.extending import register_jitable

from mate_like.kernels.cache import KernelCache

Record: TypeAlias = Any  # one element of a record array; kernels read its fields as attributes
Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy"}


def record(**fields: Any) -> np.dtype[np.void]:
    """The type of a record array, from `name="f8"` or `name=("f8", shape)`."""
    return np.dtype(list(fields.items()), align=True)


def inline(function: Function) -> Function:
    """Let kernels call a function. It must not allocate arrays.

    Args:
        function: One that Numba can compile.
    """
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def allocating(function: Function) -> Function:
    """Like `inline`, for the rare function that needs arrays of its own."""
    return cast(Function, register_jitable(**{**_OPTIONS, "_nrt": True})(function))


def pasted(function: Function) -> Function:
    """Like `inline`, but pasted into callers, so it can return slices and take constants."""
    return cast(Function, numba.njit(inline="always")(function))


def kernel(function: Function) -> Function:
    """Compile a function at its first call, and keep the result on disk.

    It is compiled again after an edit to it, to a function that it calls or to a constant that
    they read, in whatever module. A cache that is damaged or cannot be written only costs time.

    Args:
        function: One that Numba can compile.
    """
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError, OSError):  # no folder for a cache is writable
        dispatcher._cache = KernelCache(function)  # Numba has no option that takes a cache
    dispatcher.compile = functools.partial(_compile_or_explain, dispatcher)
    return cast(Function, dispatcher)


def _compile_or_explain(dispatcher: Any, signature: Any) -> Any:
    try:
        return type(dispatcher).compile(dispatcher, signature)
    except errors.NumbaError as error:
        if "NRT required" not in str(error):
            raise
        raise TypeError(
            f"The kernel {dispatcher.__name__} needs memory of its own, which kernels cannot have. "
            "Write loops in place of array expressions and copies of slices, pass arrays or tuples "
            "in place of lists, and raise only constant messages. Or use numba.njit."
        ) from error


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Says why the very first run pauses."""

    shown = False

    def on_start(self, started: Any) -> None:
        if not self.shown and started.data["dispatcher"].__module__.startswith("mate_like"):
            self.shown = True
            print("mate_like: compiling kernels; later runs load them from disk.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
