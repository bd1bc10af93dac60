"""A gRPC server that gives each stream its own worlds."""

import contextlib
import hmac
import logging
import math
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import grpc
import numpy as np
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from mate_like.core.actions import ActionReader
from mate_like.core.arrays import idle_action
from mate_like.core.errors import ConfigError, SimulatorError, did_you_mean
from mate_like.core.simulator import Episodes, Simulator
from mate_like.core.spec import GameSpec
from mate_like.kernels.abandonment import AbandonedError, client_left
from mate_like.kernels.threads import available_cores
from mate_like.rpc import simulator_pb2 as pb
from mate_like.rpc import wire
from mate_like.rpc.limits import Ledger, Limits, OverLimitError
from mate_like.rpc.options import is_loopback
from mate_like.rpc.protocol import (
    CHANGES,
    MAX_MESSAGE_BYTES,
    PAUSE,
    PNG,
    REAL_TIME,
    SERVICE,
    STREAM_OPTIONS,
    VERSION,
    ProtocolError,
)
from mate_like.rpc.realtime import Paced, Running
from mate_like.rpc.session import OutOfOrderError, Session, parse
from mate_like.rpc.specs import decode_config, encode_game

log = logging.getLogger("mate_like.server")

_MB = 2**20
_HANDSHAKE_SECONDS = 10
_CLOSING_SECONDS = 0.5  # after a drain, for games to stop and close
_SPARE_THREADS = 8  # for health checks, refusals and abandoned work while the server is full
# Pings find hosts that vanished without closing. A stopped process has two hours to answer one.
_KEEPALIVE = (
    ("grpc.keepalive_time_ms", 300_000),
    ("grpc.keepalive_timeout_ms", 7_200_000),
    ("grpc.http2.ping_timeout_ms", 7_200_000),
    ("grpc.http2.max_pings_without_data", 0),
)
_STATUSES = {
    OutOfOrderError: grpc.StatusCode.FAILED_PRECONDITION,
    ProtocolError: grpc.StatusCode.INVALID_ARGUMENT,
    OverLimitError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    PermissionError: grpc.StatusCode.UNAUTHENTICATED,
}


@dataclass(frozen=True)
class Listener:
    host: str = "127.0.0.1"
    port: int = 0  # 0 picks a free one
    token: str | None = field(default=None, repr=False)
    key_and_certificate: tuple[bytes, bytes] | None = field(default=None, repr=False)  # PEM
    insecure: bool = False

    def __post_init__(self) -> None:
        protected = self.token and self.key_and_certificate
        if not (is_loopback(self.host) or protected or self.insecure):
            raise ConfigError(
                f"Listening on {self.host} needs both TLS (--tls-cert, --tls-key) and a token "
                "(--token-file or MATE_LIKE_TOKEN), or else --insecure."
            )


class Server:
    def __init__(
        self,
        games: Sequence[type[Simulator]],
        listener: Listener = Listener(),
        limits: Limits = Limits(),  # noqa: B008 - frozen
        realtime: float | None = None,
    ) -> None:
        self.games = {_warm_up(game): game for game in games}
        self.token, self.ledger, self.realtime = listener.token, Ledger(limits), realtime
        options = [
            *STREAM_OPTIONS,
            *_KEEPALIVE,
            ("grpc.so_reuseport", 0),  # a taken port must fail, not be shared
            ("grpc.max_receive_message_length", min(limits.message_mb * _MB, MAX_MESSAGE_BYTES)),
        ]
        calls = limits.clients + _SPARE_THREADS
        self.grpc = grpc.server(
            ThreadPoolExecutor(calls), options=options, maximum_concurrent_rpcs=calls
        )
        play: grpc.RpcMethodHandler[bytes, bytes] = grpc.stream_stream_rpc_method_handler(self.play)
        self.grpc.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(SERVICE, {"Play": play})]
        )
        self.health = health.HealthServicer()
        self.health.set(SERVICE, health_pb2.HealthCheckResponse.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(self.health, self.grpc)
        self.address = self._listen(listener)
        self.grpc.start()
        log.info("serving %s at %s, with %s", ", ".join(self.games), self.address, limits)

    def _listen(self, listener: Listener) -> str:
        host = f"[{listener.host}]" if ":" in listener.host else listener.host
        place, tls = f"{host}:{listener.port}", listener.key_and_certificate
        try:
            if tls is None:
                return f"grpc://{host}:{self.grpc.add_insecure_port(place)}"
            credentials = grpc.ssl_server_credentials([tls])
            return f"grpcs://{host}:{self.grpc.add_secure_port(place, credentials)}"
        except RuntimeError:
            doubt = "Is the port taken" + (", or the certificate wrong?" if tls else "?")
            raise SimulatorError(f"Cannot listen on {place}. {doubt}") from None

    def drain(self, seconds: float) -> bool:
        """Take no more clients, and give those connected this long to finish.

        Returns:
            Whether all games are closed. If not, one is in the middle of a call.
        """
        log.info("draining %d clients for up to %g s", self.ledger.used["clients"], seconds)
        self.health.enter_graceful_shutdown()
        self.grpc.stop(seconds).wait(seconds + _CLOSING_SECONDS)
        return self.ledger.wait_until_unused(_CLOSING_SECONDS)

    def play(self, requests: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
        peer = context.peer()
        try:
            self._authenticate(context)
            with self._admitted(context):
                yield from self._converse(requests, context)
        except (grpc.RpcError, AbandonedError):
            pass  # the client is gone
        except Exception as error:
            status = next((s for kind, s in _STATUSES.items() if isinstance(error, kind)), None)
            log.warning("%s refused: %r", peer, str(error)[:500], exc_info=status is None)
            cause = str(error) if status else f"the game failed: {error!r}"
            context.abort(status or grpc.StatusCode.INTERNAL, cause[:1000])
        finally:
            log.info("%s left", peer)

    @contextlib.contextmanager
    def _admitted(self, context: grpc.ServicerContext) -> Iterator[None]:
        """A client's place is free the moment it leaves, and its worlds once their work stops."""
        left, place, closing = threading.Event(), contextlib.ExitStack(), threading.Lock()

        def leave() -> None:
            left.set()
            with closing:
                place.close()

        place.enter_context(self.ledger.hold(clients=1))
        client_left.set(left)
        try:
            if not context.add_callback(leave):
                raise AbandonedError
            yield
        finally:
            leave()

    def _authenticate(self, context: grpc.ServicerContext) -> None:
        given = str(dict(context.invocation_metadata()).get("authorization", "")).encode()
        if self.token and not hmac.compare_digest(given, f"Bearer {self.token}".encode()):
            raise PermissionError(
                "the token is wrong or missing; see token_file= or MATE_LIKE_TOKEN"
            )

    def _converse(
        self, requests: Iterator[bytes], context: grpc.ServicerContext
    ) -> Iterator[bytes]:
        impatience = threading.Timer(_HANDSHAKE_SECONDS, context.cancel)  # silence holds no place
        impatience.start()
        try:
            first = next(requests, None)
        finally:
            impatience.cancel()
        if first is None:
            return
        request, game = self._opening(first)
        try:
            spec = game.describe(decode_config(request.config))
        except ConfigError as error:
            yield pb.Reply(refusal=str(error)).SerializeToString()
            return
        with contextlib.ExitStack() as held:
            session = self._session(game, spec, request, held) if request.num_worlds else None
            log.info("%s plays %s in %d worlds", context.peer(), spec.name, request.num_worlds)
            capabilities = [PNG, CHANGES, REAL_TIME] if self.realtime else [PNG, CHANGES]
            if session is not None and session.simulator.can_pause:
                capabilities.append(PAUSE)
            welcome = pb.Welcome(version=VERSION, capabilities=capabilities, game=encode_game(spec))
            yield pb.Reply(welcome=welcome).SerializeToString()
            if session is not None:
                yield from map(session.answer, requests)

    def _opening(self, message: bytes) -> tuple[pb.Open, type[Simulator]]:
        kind, request = parse(message)
        if kind != "open":
            raise OutOfOrderError(f"'{kind}' before 'open'")
        if request.version != VERSION:
            raise OutOfOrderError(
                f"the client speaks protocol {request.version}, and the server {VERSION}"
            )
        name = request.game or next(iter(self.games))
        if name not in self.games:
            raise ProtocolError(
                f"there is no game {name[:80]!r} here. {did_you_mean(name, self.games)}"
            )
        return request, self.games[name]

    def _session(
        self, game: type[Simulator], spec: GameSpec, request: pb.Open, held: contextlib.ExitStack
    ) -> Session:
        worlds = request.num_worlds
        size = worlds * wire.row_bytes(list(wire.frame_slots(spec).values())) / _MB
        # Four frames: the game's arrays, the packed reply and gRPC's copies of it.
        memory = 4 * size + game.memory_bytes(spec, worlds) / _MB
        held.enter_context(self.ledger.hold(worlds=worlds, memory_mb=math.ceil(memory)))
        self.ledger.check("message_mb", math.ceil(size))
        threads = min(request.threads, available_cores()) if request.threads else None
        simulator = game(spec, worlds, threads)
        if self.realtime:
            simulator = (Paced if request.pause_physics else Running)(simulator, self.realtime)
        held.callback(simulator.close)
        takes_changes = CHANGES in request.capabilities
        return Session(simulator, bool(self.realtime), request.compress_images, takes_changes)


def _warm_up(game: type[Simulator]) -> str:
    """Load a game's kernels now, so that no client's deadline pays for it. Returns its name."""
    spec = game.describe({})
    wanted, actions = frozenset([*spec.fields, *(f"{t.name}.observation" for t in spec.teams)]), []
    for team in spec.teams:
        reader = ActionReader(team.name, team.action_space, (1, team.size), (1, team.size))
        actions.append(reader.read(idle_action(team.action_space, 1, team.size)))
    with contextlib.closing(game(spec)) as simulator:
        simulator.reset(Episodes(np.arange(1), np.zeros(1, np.uint64)), wanted)
        simulator.step(actions, wanted)
    return spec.name
