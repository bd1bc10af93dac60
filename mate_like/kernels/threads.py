"""Shares a kernel's worlds out among threads, when that is worth the hand-off."""

import os
import queue
import threading
import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

from mate_like.kernels.abandonment import client_left, stop_if_abandoned

_SECONDS_PER_THREAD = 40e-6  # with less work than this, waking a thread costs more than it saves

_WAKING_SECONDS = 15e-6

_SLICE_SECONDS = 0.1  # how long a server works before it looks whether its client is still there
_SLICE_GROWTH = 16

_ONE_ROW = 0, 1

_jobs: "queue.SimpleQueue[_Job]" = queue.SimpleQueue()
_workers: list[threading.Thread] = []


class _Job:
    """Some rows of one kernel call. Whoever takes the claim runs them."""

    def __init__(self, kernel: Callable[..., Any], *arguments: Any) -> None:
        self.call: tuple[Any, ...] = (kernel, *arguments)
        self.result: Any = None
        self.claim = threading.Lock()

    def run(self) -> None:
        with self.claim:
            if self.call:
                self.result = self.call[0](*self.call[1:])
                self.call = ()


class Splitter:
    """Calls `kernel(start, stop, *arguments)` over all rows, and adds up what it returns.

    It times its calls to choose a number of threads; the results never depend on that number.

    Args:
        threads: The most threads to use, or None for the cores that this process may use.
        steady: Whether a row costs about as much as it did in the call before.
    """

    def __init__(self, threads: int | None, steady: bool = True) -> None:
        self.asked_threads, self.steady = threads, steady
        self.seconds_per_row = 0.0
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
        rows = stop - start
        worthwhile = min(rows, int(rows * self.seconds_per_row / _SECONDS_PER_THREAD))
        parts = min(self.threads, worthwhile) if worthwhile > 1 else 1
        # This thread starts at once, so it takes more: waiting for a worker means another wake-up.
        lead = int(_WAKING_SECONDS / self.seconds_per_row) if parts > 1 else 0
        ends = [start + lead + (rows - lead) * part // parts for part in range(1, parts + 1)]
        jobs = [_Job(kernel, ends[i - 1], ends[i], *arguments) for i in range(1, parts)]
        _submit(jobs)
        try:
            started = time.perf_counter()
            results = [kernel(start, ends[0], *arguments)]
            self.seconds_per_row = (time.perf_counter() - started) / max(ends[0] - start, 1)
        finally:
            for job in jobs:
                job.run()  # waits for the worker, or does the job if none has come yet
        return _total(results + [job.result for job in jobs])


def _total(results: list[Any]) -> Any:
    return None if results[0] is None else sum(results)


def available_cores() -> int:
    """How many cores this process may use, given its affinity and its container's CPU quota."""
    import joblib  # only now, so that small batches never pay for the import

    return int(joblib.cpu_count())


def _submit(jobs: list[_Job]) -> None:
    while len(_workers) < len(jobs):
        _workers.append(threading.Thread(target=_work, args=[_jobs], name="mate-like", daemon=True))
        _workers[-1].start()
    for job in jobs:
        _jobs.put(job)


def _work(jobs: "queue.SimpleQueue[_Job]") -> None:
    while True:
        jobs.get().run()


def _forget_workers() -> None:
    global _jobs
    _jobs = queue.SimpleQueue()
    _workers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)
