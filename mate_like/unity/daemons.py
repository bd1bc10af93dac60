"""Threads for gRPC's handlers that do not keep the process alive."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from typing import Any


class DaemonPool(Executor):
    """Runs calls on `size` daemon threads.

    Python waits for a `ThreadPoolExecutor` before it runs exit hooks, so a handler that only such
    a hook releases would hang the process.
    """

    def __init__(self, size: int, name: str) -> None:
        self.calls: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]
        self.calls = queue.SimpleQueue()
        self.threads = [
            threading.Thread(target=self._work, name=name, daemon=True) for _ in range(size)
        ]
        for thread in self.threads:
            thread.start()

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        """Queue a call, and return its future."""
        future: Future[Any] = Future()
        self.calls.put((future, partial(function, *args, **kwargs)))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """End the threads once the queued calls are done."""
        for _ in self.threads:
            self.calls.put(None)
        for thread in self.threads:
            if wait and thread is not threading.current_thread():
                thread.join()

    def _work(self) -> None:
        for future, call in iter(self.calls.get, None):
            try:
                future.set_result(call())
            except Exception as error:
                future.set_exception(error)
