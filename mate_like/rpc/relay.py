"""Opens streams. gRPC does not survive a fork, so a forked child has a new process hold them."""

import contextlib
import multiprocessing
import subprocess
import sys
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

from mate_like.rpc.options import Endpoint
from mate_like.rpc.protocol import BrokenStreamError
from mate_like.transport.processes import Forks, python_environment

if TYPE_CHECKING:
    from mate_like.rpc.stream import Stream

_START_SECONDS = 60


def open_stream(endpoint: Endpoint) -> "Stream | RelayedStream":
    if Forks.grpc_inherited:
        return RelayedStream(endpoint)
    from mate_like.rpc.stream import Stream

    Forks.grpc_used = True
    return Stream(endpoint)


class RelayedStream:
    def __init__(self, endpoint: Endpoint) -> None:
        self.pipe, theirs = multiprocessing.Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=python_environment(),
                start_new_session=True,
            )
        self.patience = endpoint.timeout + _START_SECONDS  # the relay keeps the real deadline
        self.pipe.send(endpoint)

    def send(self, message: bytes) -> None:
        with contextlib.suppress(OSError):  # `receive` reports it
            self.pipe.send_bytes(message)

    def receive(self) -> bytes:
        try:
            reply = self.pipe.recv() if self.pipe.poll(self.patience) else None
        except (EOFError, OSError):
            reply = None
        if not isinstance(reply, bytes):
            raise reply or BrokenStreamError("the process that relays for a forked child stopped")
        return reply

    def close(self) -> None:
        with self.process, self.pipe:
            self.process.kill()


def _relay(pipe: Connection) -> None:
    with (
        contextlib.closing(open_stream(pipe.recv())) as stream,
        contextlib.suppress(EOFError, OSError),
    ):
        try:
            while True:
                stream.send(pipe.recv_bytes())
                pipe.send(stream.receive())
        except BrokenStreamError as error:
            pipe.send(error)


if __name__ == "__main__":
    _relay(Connection(int(sys.argv[1])))
