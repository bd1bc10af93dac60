"""A checksum of all that goes into a kernel: its code, its callees' and the constants they read."""

import contextlib
import enum
import functools
import hashlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

# These change only with their versions, which are part of each fingerprint.
_LIBRARIES = frozenset({"numba", "llvmlite", "numpy", *sys.stdlib_module_names})
_OPTIONS_FILE = str(Path(__file__).with_name("jit.py"))  # it has the compiler's options
_SCALARS = int, float, complex, str, bytes, slice, type(None), np.generic
_PLAIN = *_SCALARS, np.dtype, numba.types.Type


def fingerprint(function: Callable[..., Any]) -> bytes:
    """Digest a function and everything that it names, in any module.

    Args:
        function: A plain Python function, whose globals are all defined by now.

    Returns:
        Bytes that are equal in two processes only if it compiles to the same code.
    """
    digest = hashlib.sha256(f"{np.__version__} {numba.config.BOUNDSCHECK}".encode())
    digest.update(_source_digest(_OPTIONS_FILE))
    for part in _parts(function, (), set()):
        digest.update(part if isinstance(part, bytes) else part.encode(errors="replace"))
        digest.update(b"\0")
    return digest.digest()


def _parts(value: Any, names: tuple[str, ...], seen: set[Any]) -> Iterator[str | bytes]:
    """`names` are those in the code that reads `value`, and so the attributes that it may use."""
    if isinstance(value, enum.Enum):
        yield from _parts((value.name, value.value), names, seen)
    elif isinstance(value, _PLAIN):
        yield repr(value)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape}"
        yield value.tobytes()
    elif isinstance(value, tuple | list):
        yield f"{len(value)} {getattr(value, '_fields', '')}"
        for entry in value:
            yield from _parts(entry, names, seen)
    elif isinstance(value, frozenset):
        yield from sorted(map(repr, value))
    elif isinstance(value, CodeType):
        yield value.co_code
        yield " ".join(value.co_names)
        yield from _parts(value.co_consts, (), seen)
    elif isinstance(value, ModuleType):
        yield value.__name__
        if not _is_library(value.__name__) and _is_new((value, names), seen):
            for name in names:
                yield from _parts(getattr(value, name, None), names, seen)
    else:
        yield from _definition_parts(value, seen)


def _definition_parts(value: Any, seen: set[Any]) -> Iterator[str | bytes]:
    yield str(getattr(value, "__name__", type(value).__name__))
    if _is_library(str(getattr(value, "__module__", "builtins"))) or not _is_new(id(value), seen):
        return
    if isinstance(value, FunctionType):
        yield from _function_parts(value, seen)
    elif isinstance(value, enum.EnumType):
        yield from _parts(list(value), (), seen)
    elif isinstance(value, type):
        yield from _parts(getattr(value, "_fields", ()), (), seen)
        yield _source_digest(getattr(sys.modules.get(value.__module__), "__file__", None) or "")
    else:  # Numba's decorators leave the plain function here
        yield from _parts(getattr(value, "__wrapped__", None), (), seen)


def _function_parts(function: FunctionType, seen: set[Any]) -> Iterator[str | bytes]:
    code = function.__code__
    names = _names_in(code)
    # The file also holds what no name leads to: decorators' options, overloads and operators.
    yield _source_digest(code.co_filename)
    yield from _parts((code, function.__defaults__), names, seen)
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # the cell is empty
            yield from _parts(cell.cell_contents, names, seen)
    for name in names:
        if name in function.__globals__:
            yield from _parts(function.__globals__[name], names, seen)


def _names_in(code: CodeType) -> tuple[str, ...]:
    names = code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names += _names_in(constant)
    return names


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES


def _is_new(key: Any, seen: set[Any]) -> bool:
    is_new = key not in seen
    seen.add(key)
    return is_new


@functools.cache
def _source_digest(file: str) -> bytes:
    try:
        return hashlib.sha256(Path(file).read_bytes()).digest()
    except OSError:  # typed at a prompt, or inside an archive
        return b""
