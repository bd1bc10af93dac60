"""Numba's cache on disk, made to notice every edit and to survive damage.

Numba looks only at the kernel's own file, and trusts the machine code that it reads back.
"""

import contextlib
import pickle
import zlib
from collections.abc import Callable
from typing import Any

from numba.core import caching, serialize

from mate_like.kernels.fingerprints import fingerprint


class _SealedCode(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Stores code with one checksum of both its bytes and what it was compiled from."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self.function = function

    def reduce(self, compiled: Any) -> tuple[int, bytes]:
        content = serialize.dumps(super().reduce(compiled))
        return self._seal(content), content

    def rebuild(self, context: Any, stored: tuple[int, bytes]) -> Any:
        seal, content = stored
        if seal != self._seal(content):
            return None
        return super().rebuild(context, pickle.loads(content))

    def _seal(self, content: bytes) -> int:
        return zlib.crc32(content, zlib.crc32(fingerprint(self.function)))


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """A cache whose every failure is a miss, so that the kernel is compiled again."""

    _impl_class = _SealedCode

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled kernel, or None if it is missing, stale or damaged."""
        try:
            compiled = super().load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None
        # Processes that compile it for different types at once can write to the same file.
        return compiled if compiled and compiled.signature.args == signature else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Keep the compiled kernel for later runs, if the disk takes it."""
        with contextlib.suppress(Exception):  # a full disk, or a damaged index that is read-only
            super().save_overload(signature, compiled)
