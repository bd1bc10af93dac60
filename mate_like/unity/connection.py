"""The trainer's end of the wire: a server on loopback, and the build that dials it."""

import contextlib
import os
import queue
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import grpc

from mate_like.core.errors import ConfigError, SimulatorError
from mate_like.transport.processes import Child, Forks, guard, owned_by
from mate_like.unity import mlagents_pb2 as pb
from mate_like.unity.daemons import DaemonPool
from mate_like.unity.protocol import CLOSING, METHOD, PORT_FLAG, SERVICE

_MAX_MESSAGE_BYTES = 2**30
_GOODBYE = pb.Envelope(header=CLOSING).SerializeToString()
_EXIT_SECONDS = 5


class _Exchange:
    """Holds each of the simulator's calls open until the trainer has its answer."""

    def __init__(self) -> None:
        self.requests: queue.SimpleQueue[tuple[bytes, grpc.ServicerContext]] = queue.SimpleQueue()
        self.answers: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.busy, self.closed, self.heard = threading.Lock(), False, False

    def serve(self, request: bytes, context: grpc.ServicerContext) -> bytes:
        if not self.busy.acquire(blocking=False):
            context.abort(grpc.StatusCode.FAILED_PRECONDITION, "this port has a simulator already")
        try:
            self.requests.put((request, context))
            return _GOODBYE if self.closed else self.answers.get()
        finally:
            self.busy.release()

    def close(self) -> None:
        self.closed, self.heard = True, self.busy.locked()
        self.answers.put(_GOODBYE)


class Connection:
    """With no `executable`, it waits for the editor."""

    def __init__(
        self, executable: Path | None, arguments: Sequence[str], port: int, timeout: float
    ) -> None:
        if Forks.grpc_inherited:
            raise SimulatorError(
                "gRPC does not survive a fork. Use num_envs, or spawn the workers."
            )
        Forks.grpc_used = True
        self.timeout, self.exchange, self.owner = timeout, _Exchange(), os.getpid()
        self.call: grpc.ServicerContext | None = None
        self.build: Child | None = None
        resources = contextlib.ExitStack()
        self.close = owned_by(self, resources)
        self.port = self._listen(port, resources)
        if executable is not None:
            self.build = _launch(executable, arguments, self.port)
            resources.callback(guard(self.build).stop)
            build, exchange = self.build, self.exchange
            # One that has heard our goodbye gets a moment to write its logs.
            resources.callback(lambda: build.stop(_EXIT_SECONDS * exchange.heard))
        resources.callback(self.exchange.close)

    def _listen(self, port: int, resources: contextlib.ExitStack) -> int:
        method: grpc.RpcMethodHandler[bytes, bytes] = grpc.unary_unary_rpc_method_handler(
            self.exchange.serve
        )
        options = [
            ("grpc.so_reuseport", 0),
            ("grpc.max_receive_message_length", _MAX_MESSAGE_BYTES),
        ]
        pool: Any = resources.enter_context(DaemonPool(2, "mate-like unity"))
        server = grpc.server(
            pool, [grpc.method_handlers_generic_handler(SERVICE, {METHOD: method})], options=options
        )
        try:
            port = server.add_insecure_port(f"127.0.0.1:{port}")
        except RuntimeError:
            raise SimulatorError(f"Cannot listen for Unity on port {port}: it is taken.") from None
        with contextlib.suppress(RuntimeError):  # Unity's `localhost` may mean either
            server.add_insecure_port(f"[::1]:{port}")
        server.start()
        resources.callback(lambda: server.stop(0.5).wait())
        return port

    def send(self, answer: pb.Envelope) -> None:
        if self.owner != os.getpid():
            raise SimulatorError(
                "This Unity environment was left behind in a fork; make a new one."
            )
        if self.exchange.closed or self.call is None or not self.call.is_active():
            raise self.failure("it is no longer connected")
        self.exchange.answers.put(answer.SerializeToString())

    def receive(self) -> bytes:
        deadline = time.monotonic() + self.timeout
        while True:
            try:
                request, self.call = self.exchange.requests.get(timeout=min(0.1, self.timeout))
            except queue.Empty:
                if self.build is not None and self.build.process.poll() is not None:
                    raise self.failure("it stopped") from None
                if time.monotonic() > deadline:
                    what = "did not answer" if self.call else "never connected"
                    raise self.failure(
                        f"it {what} within the timeout of {self.timeout:g} s"
                    ) from None
            else:
                return request

    def failure(self, cause: str) -> SimulatorError:
        words = self.build.last_words() if self.build and not self.exchange.closed else ""
        return SimulatorError(f"Unity on port {self.port} failed: {cause}.{words}")


def _launch(executable: Path, arguments: Sequence[str], port: int) -> Child:
    exempt = ",".join(filter(None, [os.environ.get("no_proxy"), "localhost,127.0.0.1,::1"]))
    env = {**os.environ, "no_proxy": exempt, "no_grpc_proxy": exempt}
    ports = [PORT_FLAG, str(port), "--port", str(port)]  # the second is API-11's
    try:
        return Child([executable, *ports, *arguments], env)
    except OSError as error:
        raise SimulatorError(f"Cannot run {executable}: {error.strerror}.") from None


def find_executable(file_name: str | os.PathLike[str]) -> Path:
    """A build may be named with or without its platform's ending."""
    given = Path(file_name).expanduser().absolute()
    stem = str(
        given.with_suffix("") if given.suffix in (".app", ".exe", ".x86_64", ".x86") else given
    )
    candidates = [given, *(Path(stem + ending) for ending in (".x86_64", ".x86", ".exe", ""))]
    candidates += sorted(Path(stem + ".app", "Contents", "MacOS").glob("*"))
    if sys.platform == "win32":
        candidates += [path for path in Path(stem).glob("*.exe") if "CrashHandler" not in path.name]
    for path in candidates:
        if path.is_file():
            return path
    raise ConfigError(f"{file_name}: there is no Unity build of that name.")
