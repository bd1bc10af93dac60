"""A server process of the environment's own, which never outlives it."""

import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from mate_like.core.errors import SimulatorError
from mate_like.core.simulator import Simulator

_START_SECONDS = 180  # enough to compile on a busy machine


class PrivateServer:
    def __init__(self, game: type[Simulator]) -> None:
        module = game.__module__
        if module in ("__main__", "__mp_main__"):
            module = Path(getattr(sys.modules[module], "__file__", module)).stem
        self.log = tempfile.TemporaryFile()  # noqa: SIM115 - closed by `stop`
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, f"{module}:{game.__qualname__}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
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
        self.log.seek(max(0, self.log.seek(0, os.SEEK_END) - 2000))
        tail = self.log.read().decode(errors="replace").strip()
        code = self.process.poll()
        ending = "" if code is None else f" It exited with code {code}."
        return f"{ending} The end of its log:\n{tail or '(empty)'}"

    def stop(self) -> None:
        with self.process, self.log:
            self.process.kill()  # it holds nothing worth saving


def _serve_until_orphaned(game: str) -> None:
    import logging

    from mate_like.rpc.server import Server

    parent, orphaned = os.getppid(), threading.Event()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    announcements = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what a game prints belongs in the log

    def watch_stdin() -> None:
        os.read(0, 1)
        orphaned.set()

    def exit_with_parent() -> None:
        # A forked child of the parent keeps the pipe open, so the parent's id is watched too.
        while not orphaned.wait(0.5) and os.getppid() == parent:
            pass
        signal.raise_signal(signal.SIGTERM)

    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    for watch in (watch_stdin, exit_with_parent):
        threading.Thread(target=watch, daemon=True).start()
    server = Server([pkgutil.resolve_name(game)])
    print(server.address, file=announcements, flush=True)
    server.grpc.wait_for_termination()


if __name__ == "__main__":
    _serve_until_orphaned(sys.argv[1])
