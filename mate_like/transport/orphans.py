"""Notices the death of a parent process. As a script, it then kills a group of processes.

It uses only the standard library, so that it starts at once.
"""

import contextlib
import os
import select
import signal
import sys

_SYNCHRONIZE, _FOREVER = 0x00100000, -1  # from the Windows API


def wait_until_orphaned(parent: int) -> None:
    """Return once the process `parent`, which holds the other end of standard input, is gone.

    It never reads that input: on Windows, a pending read deadlocks another thread that loads a
    library such as NumPy.
    """
    if sys.platform == "win32":
        _wait_for_windows_process(parent)
        return
    # A forked child of the parent keeps the pipe open, so the parent's id is watched too.
    while os.getppid() == parent:
        closed, _, _ = select.select([0], [], [], 0.5)
        if closed:
            return


def _wait_for_windows_process(process: int) -> None:
    import ctypes

    kernel32 = ctypes.WinDLL("kernel32")  # type: ignore[attr-defined, unused-ignore]
    kernel32.OpenProcess.restype = ctypes.c_void_p
    if handle := kernel32.OpenProcess(_SYNCHRONIZE, False, process):  # none if it is gone already
        kernel32.WaitForSingleObject(ctypes.c_void_p(handle), _FOREVER)


def kill_group(leader: int) -> None:
    with contextlib.suppress(OSError):
        if os.name == "posix":
            os.killpg(leader, signal.SIGKILL)
        else:
            os.kill(leader, signal.SIGTERM)


if __name__ == "__main__":
    wait_until_orphaned(int(sys.argv[1]))
    kill_group(int(sys.argv[2]))
