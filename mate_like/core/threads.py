"""Shares a kernel's worlds out among threads, when that is worth the hand-off."""

import os
import queue
import threading
import time
from collections.abc import Callable
from typing import Any

_SECONDS_PER_THREAD = 40e-6  # with less work than this, waking a thread costs more than it saves

_WAKING_SECONDS = 15e-6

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
    """

    def __init__(self, threads: int | None) -> None:
        self.threads = threads or available_cores()
        self.seconds_per_row = 0.0

    def run(self, kernel: Callable[..., Any], rows: int, arguments: tuple[Any, ...]) -> Any:
        if rows == 1:
            return kernel(*(_ONE_ROW + arguments))
        return self._share(kernel, rows, arguments)

    def _share(self, kernel: Callable[..., Any], rows: int, arguments: tuple[Any, ...]) -> Any:
        worthwhile = int(rows * self.seconds_per_row / _SECONDS_PER_THREAD)
        parts = max(1, min(self.threads, rows, worthwhile))
        # This thread starts at once, so it takes more: waiting for a worker means another wake-up.
        lead = int(_WAKING_SECONDS / self.seconds_per_row) if parts > 1 else 0
        edges = [0, *(lead + (rows - lead) * part // parts for part in range(1, parts + 1))]
        jobs = [_Job(kernel, edges[i], edges[i + 1], *arguments) for i in range(1, parts)]
        _submit(jobs)
        try:
            started = time.perf_counter()
            results = [kernel(0, edges[1], *arguments)]
            self.seconds_per_row = (time.perf_counter() - started) / max(edges[1], 1)
        finally:
            for job in jobs:
                job.run()  # waits for the worker, or does the job if none has come yet
        results += [job.result for job in jobs]
        return None if results[0] is None else sum(results)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
