"""Shares a kernel's worlds out among threads, when that is worth the hand-off."""

import time
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numba
from numba import types
from numba._dispatcher import compute_fingerprint

from mate_like.kernels.abandonment import client_left, stop_if_abandoned
from mate_like.kernels.workers import MOST_THREADS, any_awake, run_shared

_SECONDS_WORTH_SHARING = 10e-6  # the least work for each thread
_SECONDS_WORTH_WAKING = 25e-6  # the same, if the workers are asleep

_SLICE_SECONDS = 0.1  # how long a server works before it looks whether its client is still there
_SLICE_GROWTH = 16

_ONE_ROW = 0, 1


class _Code(NamedTuple):
    """A kernel, as compiled for some types of arguments."""

    address: int
    counts: bool  # it returns a whole number, and not None


_found: dict[tuple[Any, bytes], _Code | None] = {}  # by kernel and types


class Splitter:
    """Calls `kernel(start, stop, *arguments)` over all rows, and adds up what it returns.

    It times its calls to choose a number of threads; the results never depend on that number.
    So a kernel that returns anything but None or an int64 runs on one thread, as does one with
    arguments other than arrays, numbers and tuples.

    Args:
        threads: The most threads to use, or None for the cores that this process may use.
        steady: Whether a row costs about as much as it did in the call before.
    """

    def __init__(self, threads: int | None, steady: bool = True) -> None:
        self.asked_threads, self.steady = threads, steady
        self.seconds_per_row = 0.0
        self.seconds_before = 0.0  # the same in the call before. One slow call may have compiled
        self.rows_per_slice = 1

    @cached_property
    def threads(self) -> int:
        """The most threads that a call uses."""
        return self.asked_threads or available_cores()

    def run(self, kernel: Callable[..., Any], rows: int, arguments: tuple[Any, ...]) -> Any:
        """The sum of the kernel's results, or None. In a server it can raise `AbandonedError`."""
        if rows == 1:
            return kernel(*(_ONE_ROW + arguments))
        if rows == 0 or client_left.get() is None:
            return self._share(kernel, 0, rows, arguments)
        return self._run_in_slices(kernel, rows, arguments)

    def _run_in_slices(
        self, kernel: Callable[..., Any], rows: int, arguments: tuple[Any, ...]
    ) -> Any:
        if not self.steady:
            self.rows_per_slice = 1
        start, results = 0, []
        while start < rows:
            stop_if_abandoned()
            stop = min(rows, start + self.rows_per_slice)
            results.append(self._share(kernel, start, stop, arguments))
            affordable = int(_SLICE_SECONDS / max(self.seconds_per_row, 1e-9))
            self.rows_per_slice = max(1, min(affordable, _SLICE_GROWTH * self.rows_per_slice))
            start = stop
        return _total(results)

    def _share(
        self, kernel: Callable[..., Any], start: int, stop: int, arguments: tuple[Any, ...]
    ) -> Any:
        started, rows = time.perf_counter(), stop - start
        seconds = rows * min(self.seconds_per_row, self.seconds_before)
        threads = 1
        if seconds > 2 * _SECONDS_WORTH_SHARING:
            least = _SECONDS_WORTH_SHARING if any_awake() else _SECONDS_WORTH_WAKING
            threads = min(int(seconds / least), rows, MOST_THREADS)
        if threads > 1 and self.threads > 1 and (code := _code_of(kernel, arguments)):
            threads = min(threads, self.threads)
            total, gain = run_shared(code.address, start, stop, threads, arguments)
            result = total if code.counts else None
        else:
            result, gain = kernel(start, stop, *arguments), 1.0
        self.seconds_before = self.seconds_per_row
        self.seconds_per_row = gain * (time.perf_counter() - started) / max(rows, 1)
        return result


def _code_of(kernel: Any, arguments: tuple[Any, ...]) -> _Code | None:
    """None unless it is compiled for exactly these types already, and threads can share it."""
    try:
        key = kernel, compute_fingerprint(arguments)
    except (NotImplementedError, ValueError):  # an argument is of some unusual type
        return None
    if key not in _found:
        signature = tuple(map(numba.typeof, _ONE_ROW + arguments))
        compiled = getattr(kernel, "overloads", {}).get(signature)
        if compiled is None:
            return None
        result, _found[key] = compiled.signature.return_type, None
        if result in (numba.none, numba.int64) and all(map(_is_plain, signature)):
            address = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
            _found[key] = _Code(address, result == numba.int64)
    return _found[key]


def _is_plain(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return all(map(_is_plain, kind))
    return isinstance(kind, types.Array | types.Number | types.Boolean | types.NoneType)


def _total(results: list[Any]) -> Any:
    return None if results[0] is None else sum(results)


def available_cores() -> int:
    """How many cores this process may use, given its affinity and its container's CPU quota."""
    import joblib  # only now, so that small batches never pay for the import

    return int(joblib.cpu_count())
