"""Notices the death of a parent process. As a script, it then kills a group of processes.

It uses only the standard library, so that it starts at once.
"""

import contextlib
import os
import signal
import sys
import threading


def wait_until_orphaned(parent: int) -> None:
    """The parent holds the other end of standard input."""
    closed = threading.Event()

    def watch() -> None:
        os.read(0, 1)
        closed.set()

    threading.Thread(target=watch, daemon=True).start()
    # A forked child of the parent keeps the pipe open, so the parent's id is watched too.
    while not closed.wait(0.5) and (os.name != "posix" or os.getppid() == parent):
        pass


def kill_group(leader: int) -> None:
    with contextlib.suppress(OSError):
        if os.name == "posix":
            os.killpg(leader, signal.SIGKILL)
        else:
            os.kill(leader, signal.SIGTERM)


if __name__ == "__main__":
    wait_until_orphaned(int(sys.argv[1]))
    kill_group(int(sys.argv[2]))
