"""A server process of the environment's own, which never outlives it."""

import logging
import os
import pkgutil
import secrets
import subprocess
import sys
import threading
from pathlib import Path

from mate_like.core.errors import SimulatorError
from mate_like.rpc.limits import Limits
from mate_like.rpc.options import TOKEN_VARIABLE
from mate_like.transport.orphans import kill_group, wait_until_orphaned
from mate_like.transport.processes import Child, python_environment

_NO_LIMITS = Limits(clients=2, worlds=2**40, memory_mb=2**40, message_mb=2048)  # as in process
_START_SECONDS = 180  # enough to compile on a busy machine


class PrivateServer(Child):
    def __init__(self, game: type) -> None:
        module = game.__module__
        if module in ("__main__", "__mp_main__"):
            module = Path(getattr(sys.modules[module], "__file__", module)).stem
        self.token = secrets.token_urlsafe()  # other users of this machine share its loopback
        self.address = ""
        command = [
            sys.executable,
            "-P",
            "-m",
            __name__,
            f"{module}:{game.__qualname__}",
            str(os.getpid()),
        ]
        super().__init__(
            command, {**python_environment(), TOKEN_VARIABLE: self.token}, subprocess.PIPE
        )

    def wait_until_ready(self) -> str:
        assert self.process.stdout is not None
        timer = threading.Timer(_START_SECONDS, self.process.kill)
        timer.start()
        try:
            self.address = self.address or self.process.stdout.readline().decode().strip()
        finally:
            timer.cancel()
        if not self.address:
            raise SimulatorError(f"The private server did not start.{self.last_words()}")
        return self.address


def _serve_until_orphaned(game: str, parent: int) -> None:
    def exit_with_parent() -> None:
        wait_until_orphaned(parent)
        kill_group(os.getpid())

    threading.Thread(target=exit_with_parent, daemon=True).start()
    from mate_like.rpc.server import Listener, Server

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    announcements = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what a game prints belongs in the log
    listener = Listener(token=os.environ[TOKEN_VARIABLE])
    simulator = pkgutil.resolve_name(game)
    simulator.trusts_client = True
    server = Server([simulator], listener, _NO_LIMITS)
    print(server.address, file=announcements, flush=True)
    server.grpc.wait_for_termination()


if __name__ == "__main__":
    _serve_until_orphaned(sys.argv[1], int(sys.argv[2]))
