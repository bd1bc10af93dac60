"""Hides one thread's prints, while other threads go on printing."""

import sys
import threading
from collections.abc import Iterable
from typing import Any


class _Filter:
    """Stands in for `sys.stdout`, and drops what the silent threads write."""

    def __init__(self, stream: Any, silent: list[int]) -> None:
        self._stream, self._silent = stream, silent

    def write(self, text: str) -> Any:
        if threading.get_ident() in self._silent:
            return len(text)
        return self._stream.write(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _Silence:
    """A context in which the calling thread prints nothing. Threads may leave in any order."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.threads: list[int] = []
        # Kept between uses: a `print` under way in another thread holds no reference to it.
        self.filter = _Filter(None, self.threads)

    def __enter__(self) -> None:
        with self.lock:
            self.threads.append(threading.get_ident())
            stream = sys.stdout
            if stream is not None and not isinstance(stream, _Filter):
                if stream is not self.filter._stream:
                    self.filter = _Filter(stream, self.threads)
                sys.stdout = self.filter

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.threads.remove(threading.get_ident())
            if not self.threads and isinstance(sys.stdout, _Filter):
                sys.stdout = sys.stdout._stream


SILENCE = _Silence()
