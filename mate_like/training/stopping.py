"""Keeping a folder to one writer, and stopping only between two steps of work."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from pathlib import Path

import filelock

from mate_like import ConfigError


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system frees the lock when its process dies."""
    lock = filelock.FileLock(folder / ".lock", timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise ConfigError(f"Another process is training in {folder}.") from None
    except OSError as error:
        raise ConfigError(f"Cannot write in {folder}: {error.strerror}.") from None
    try:
        for draft in folder.glob(".draft-*"):  # of a process that was killed
            draft.unlink()
        yield
    except KeyboardInterrupt as interrupt:
        interrupt.args = (str(folder),)  # so that a command can say what to resume
        raise
    finally:
        lock.release()


@contextlib.contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Ctrl-C sets the event, and is raised at the end of the block. A second one acts at once."""
    asked = threading.Event()
    is_usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not is_usual or threading.current_thread() is not threading.main_thread():
        yield asked
        return

    def note(*_: object) -> None:
        asked.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, note)
    try:
        yield asked
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if asked.is_set():
        raise KeyboardInterrupt
