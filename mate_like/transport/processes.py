"""Child processes whose last words can be quoted, and what they own."""

import contextlib
import os
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from mate_like.transport import orphans

_inherited: list[object] = []  # a parent's resources, which a forked child must never touch


class Child:
    """It runs in a session of its own, since Ctrl-C is for the user's program."""

    def __init__(
        self, command: Sequence[Any], env: dict[str, str], stdout: int | None = None
    ) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115 - closed by `stop`
        pipes: dict[str, Any] = {
            "stdin": subprocess.PIPE,
            "stdout": stdout or self.log,
            "stderr": self.log,
        }
        try:
            self.process = subprocess.Popen(command, env=env, start_new_session=True, **pipes)
        except OSError:
            self.log.close()
            raise

    def last_words(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(0.1)  # its socket closes a moment before it is gone
        self.log.seek(max(0, self.log.seek(0, os.SEEK_END) - 2000))
        tail = self.log.read().decode(errors="replace").strip()
        code = self.process.poll()
        ending = "" if code is None else f" It exited with code {code}."
        return f"{ending} The end of its log:\n{tail or '(empty)'}"

    def stop(self, patience: float = 0.0) -> None:
        with self.process, self.log:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(patience)
            orphans.kill_group(self.process.pid)


def guard(child: Child) -> Child:
    """Another process that kills `child`, somebody else's program, if we die first."""
    command = [
        sys.executable,
        "-I",
        "-S",
        orphans.__file__,
        str(os.getpid()),
        str(child.process.pid),
    ]
    return Child(command, dict(os.environ))


def python_environment() -> dict[str, str]:
    """For a new Python that can import what this one can."""
    return {**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}


def owned_by(owner: object, resources: contextlib.ExitStack) -> Callable[[], None]:
    """Frees them when called, when `owner` is collected or at exit, but only in this process."""
    return weakref.finalize(owner, _release, os.getpid(), resources)


def _release(process: int, resources: contextlib.ExitStack) -> None:
    if process == os.getpid():
        resources.close()
    else:
        _inherited.append(resources)


class Forks:
    """gRPC cannot be used in the forked child of a process that has used it."""

    grpc_used = False
    grpc_inherited = False

    @classmethod
    def note(cls) -> None:
        cls.grpc_inherited = cls.grpc_used


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=Forks.note)
