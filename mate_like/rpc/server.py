"""A gRPC server that gives each stream its own worlds."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np

from mate_like.core.errors import ConfigError, SimulatorError, did_you_mean
from mate_like.core.simulator import Episodes, Simulator, check_size
from mate_like.rpc import simulator_pb2 as pb
from mate_like.rpc.protocol import (
    CAPABILITIES,
    MAX_MESSAGE_BYTES,
    SERVICE,
    STREAM_OPTIONS,
    VERSION,
    ProtocolError,
)
from mate_like.rpc.session import OutOfOrderError, Session, parse
from mate_like.rpc.specs import decode_config, encode_game

log = logging.getLogger("mate_like.server")
_MAX_CLIENTS = 64


class Server:
    """Serves `games` on loopback. Port 0 picks a free one."""

    def __init__(self, games: Sequence[type[Simulator]], port: int = 0) -> None:
        self.games = {_warm_up(game): game for game in games}
        options = [
            *STREAM_OPTIONS,
            ("grpc.so_reuseport", 0),  # a taken port must fail, not be shared
            ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
        ]
        pool = ThreadPoolExecutor(_MAX_CLIENTS)
        self.grpc = grpc.server(pool, options=options, maximum_concurrent_rpcs=_MAX_CLIENTS)
        handlers: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
            "Play": grpc.stream_stream_rpc_method_handler(self.play)
        }
        self.grpc.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(SERVICE, handlers)]
        )
        try:
            self.port = self.grpc.add_insecure_port(f"127.0.0.1:{port}")
        except RuntimeError:
            raise SimulatorError(f"Cannot listen on 127.0.0.1:{port}. Is it taken?") from None
        self.address = f"grpc://127.0.0.1:{self.port}"
        self.grpc.start()

    def play(self, requests: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
        try:
            yield from self._converse(requests)
        except OutOfOrderError as error:
            context.abort(grpc.StatusCode.FAILED_PRECONDITION, str(error))
        except (ProtocolError, ConfigError) as error:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))

    def _converse(self, requests: Iterator[bytes]) -> Iterator[bytes]:
        kind, request = parse(next(requests, b""))
        if kind != "open":
            raise OutOfOrderError(f"'{kind}' before 'open'")
        if request.version != VERSION:
            raise OutOfOrderError(f"the client speaks {request.version}, the server {VERSION}")
        if request.game not in self.games:
            raise ProtocolError(f"Unknown game. {did_you_mean(request.game, self.games)}")
        game = self.games[request.game]
        spec = game.describe(decode_config(request.config))
        check_size(spec, request.num_worlds)
        welcome = pb.Welcome(version=VERSION, capabilities=CAPABILITIES, game=encode_game(spec))
        with contextlib.closing(game(spec, request.num_worlds, request.threads or None)) as worlds:
            session = Session(worlds)
            yield pb.Reply(welcome=welcome).SerializeToString()
            yield from map(session.answer, requests)


def _warm_up(game: type[Simulator]) -> str:
    """Load a game's kernels now, so that no client's deadline pays for it. Returns its name."""
    spec = game.describe({})
    with contextlib.closing(game(spec)) as simulator:
        simulator.reset(Episodes(np.arange(1), np.zeros(1, np.uint64)), frozenset(spec.fields))
    return spec.name
