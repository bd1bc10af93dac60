"""A server process of the environment's own, which never outlives it."""

import contextlib
import os
import pkgutil
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from mate_like.core.errors import SimulatorError
from mate_like.rpc.limits import Limits
from mate_like.rpc.options import TOKEN_VARIABLE

_NO_LIMITS = Limits(clients=2, worlds=2**40, memory_mb=2**40, message_mb=2048)  # as in process
_START_SECONDS = 180  # enough to compile on a busy machine


def python_environment() -> dict[str, str]:
    """For a new Python that can import what this one can."""
    return {**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}


class PrivateServer:
    def __init__(self, game: type) -> None:
        module = game.__module__
        if module in ("__main__", "__mp_main__"):
            module = Path(getattr(sys.modules[module], "__file__", module)).stem
        self.token = secrets.token_urlsafe()  # other users of this machine share its loopback
        self.log = tempfile.TemporaryFile()  # noqa: SIM115 - closed by `stop`
        self.process = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                __name__,
                f"{module}:{game.__qualname__}",
                str(os.getpid()),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env={**python_environment(), TOKEN_VARIABLE: self.token},
            start_new_session=True,  # Ctrl-C is for the user's program
        )
        self.address = ""

    def wait_until_ready(self) -> str:
        assert self.process.stdout is not None
        timer = threading.Timer(_START_SECONDS, self.process.kill)
        timer.start()
        try:
            self.address = self.address or self.process.stdout.readline().decode().strip()
        finally:
            timer.cancel()
        if not self.address:
            self.process.wait()
            raise SimulatorError(f"The private server did not start.{self.last_words()}")
        return self.address

    def last_words(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(0.1)  # its socket closes a moment before it is gone
        self.log.seek(max(0, self.log.seek(0, os.SEEK_END) - 2000))
        tail = self.log.read().decode(errors="replace").strip()
        code = self.process.poll()
        ending = "" if code is None else f" It exited with code {code}."
        return f"{ending} The end of its log:\n{tail or '(empty)'}"

    def stop(self) -> None:
        with self.process, self.log:
            self.process.kill()  # it holds nothing worth saving


def _serve_until_orphaned(game: str, parent: int) -> None:
    import logging

    from mate_like.rpc.server import Listener, Server

    orphaned = threading.Event()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    announcements = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what a game prints belongs in the log

    def watch_stdin() -> None:
        os.read(0, 1)
        orphaned.set()

    def exit_with_parent() -> None:
        # A forked child of the parent keeps the pipe open, so the parent's id is watched too.
        while not orphaned.wait(0.5) and (os.name != "posix" or os.getppid() == parent):
            pass
        signal.raise_signal(signal.SIGTERM)

    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    for watch in (watch_stdin, exit_with_parent):
        threading.Thread(target=watch, daemon=True).start()
    server = Server(
        [pkgutil.resolve_name(game)], Listener(token=os.environ[TOKEN_VARIABLE]), _NO_LIMITS
    )
    print(server.address, file=announcements, flush=True)
    server.grpc.wait_for_termination()


if __name__ == "__main__":
    _serve_until_orphaned(sys.argv[1], int(sys.argv[2]))
