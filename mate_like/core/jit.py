"""How functions become compiled code.

A `kernel` is called from Python, releases the GIL and is cached on disk. An `inline` function is
called from kernels. Neither allocates, so both run without reference counting.
"""

import functools
import re
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

Record: TypeAlias = Any  # one element of a record array; kernels read its fields as attributes
Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_PACKAGE = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from (\S+) import ((?:\w+, )*\w*)", re.MULTILINE)


def record(**fields: Any) -> np.dtype[np.void]:
    """The type of a record array, from `name="f8"` or `name=("f8", shape)`."""
    return np.dtype(list(fields.items()), align=True)


def inline(function: Function) -> Function:
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def allocating(function: Function) -> Function:
    """Like `inline`, for the rare function that needs arrays of its own."""
    return cast(Function, register_jitable(**{**_OPTIONS, "_nrt": True})(function))


def pasted(function: Function) -> Function:
    """Like `inline`, but pasted into callers, so it can return slices and take constants."""
    return cast(Function, numba.njit(inline="always")(function))


def kernel(function: Function) -> Function:
    # Numba's cache misses edits to callees in other files, so their checksum joins the name.
    function.__qualname__ += f"_{_checksum(function.__module__):08x}"
    compile_with = functools.partial(numba.njit, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)
    try:
        return cast(Function, compile_with(cache=True)(function))
    except RuntimeError:  # no folder that could hold a cache is writable
        return cast(Function, compile_with()(function))


@functools.cache
def _checksum(module: str) -> int:
    """Of the compiled code in `module` and, in turn, in every module of ours that it imports."""
    sources: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in sources:
            sources[name] = _compiled_source(name)
            for origin, names in _IMPORT.findall(sources[name].decode()):
                waiting += [origin, *(f"{origin}.{each}" for each in names.split(", "))]
    return zlib.crc32(b"".join(sources[name] for name in sorted(sources)))


@functools.cache
def _compiled_source(module: str) -> bytes:
    file = getattr(sys.modules.get(module), "__file__", None)
    if file is None or _PACKAGE not in Path(file).parents:
        return b""
    source = Path(file).read_bytes()
    return source if __name__.encode() in source or module == __name__ else b""


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Says why the very first run pauses."""

    shown = False

    def on_start(self, started: Any) -> None:
        if not self.shown and started.data["dispatcher"].__module__.startswith(_PACKAGE.name):
            self.shown = True
            print("mate_like: compiling kernels; later runs load them from disk.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
