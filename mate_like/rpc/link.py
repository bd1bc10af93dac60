"""The connection to one server, and the worlds that it holds."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from google.protobuf.message import DecodeError

from mate_like.core.arrays import Array
from mate_like.core.errors import ConfigError, SimulatorError
from mate_like.core.simulator import Simulator
from mate_like.core.spec import GameSpec
from mate_like.rpc import simulator_pb2 as pb
from mate_like.rpc import wire
from mate_like.rpc.options import PRIVATE, Endpoint, RemoteOptions
from mate_like.rpc.private import PrivateServer
from mate_like.rpc.protocol import (
    CAPABILITIES,
    CHANGES,
    MAX_MESSAGE_BYTES,
    VERSION,
    BrokenStreamError,
    ProtocolError,
)
from mate_like.rpc.relay import open_stream
from mate_like.rpc.specs import decode_game, encode_game
from mate_like.transport.processes import owned_by

_OTHER_REPLY_BYTES = 64 * 2**20  # a welcome or a picture


class LinkError(SimulatorError):
    passing = False  # the server may be there a moment later


class Link:
    """Any failure closes it, so that a step is never repeated or skipped unnoticed."""

    def __init__(self, address: str, options: RemoteOptions, game: type[Simulator] | None) -> None:
        if address == PRIVATE and game is None:
            raise ConfigError("A game that only a server knows needs that server's address.")
        self.address, self.options, self.game = address, options, game
        self.stream: Any = None
        self.server: PrivateServer | None = None
        self.selected: Sequence[wire.Slot] | None = None
        self.capabilities: Sequence[str] = ()
        # To reconnect, a shard reads its last replies again, which changes do not allow.
        self.offered = [each for each in CAPABILITIES if each != CHANGES or not options.reconnect]
        self.owner = os.getpid()
        self.release: Any = None

    def __reduce__(self) -> tuple[object, ...]:
        return Link, (self.address, self.options, self.game)  # a copy starts unconnected

    @property
    def is_open(self) -> bool:
        return self.stream is not None and self.owner == os.getpid()

    def prepare(self) -> None:
        """Start a private server without waiting for it, so that several start together."""
        if self.owner != os.getpid() or self.release is None:
            self.close()
            self.owner, self.resources = os.getpid(), contextlib.ExitStack()
            self.release = owned_by(self, self.resources)
            if self.address == PRIVATE and self.game is not None:
                self.server = PrivateServer(self.game)
                self.resources.callback(self.server.stop)

    def open(
        self,
        name: str,
        config: Mapping[str, object],
        num_worlds: int,
        threads: int | None,
        most: int = 0,
    ) -> pb.Game:
        """`most` is the size of the largest arrays that a reply may hold."""
        self.prepare()
        with self:
            address = self.server.wait_until_ready() if self.server else self.address
            limit = min(most + _OTHER_REPLY_BYTES, MAX_MESSAGE_BYTES)
            endpoint = Endpoint.of(address, self.options, limit)
            self.stream = open_stream(
                replace(endpoint, token=self.server.token) if self.server else endpoint
            )
            self.resources.callback(self.stream.close)
            request = pb.Open(
                version=VERSION,
                capabilities=self.offered,
                game=name,
                config=json.dumps(config),
                num_worlds=num_worlds,
                threads=threads,
                pause_physics=self.options.pause_physics,
                compress_images=self.options.compress_images,
            )
            try:
                welcome = self.ask(pb.Request(open=request), "welcome")
            except ConfigError:
                self.close()
                raise
            if welcome.version != VERSION:
                raise ProtocolError(f"it speaks protocol {welcome.version}, and we speak {VERSION}")
            self.capabilities = welcome.capabilities
            return welcome.game  # type: ignore[no-any-return]

    def join(self, spec: GameSpec, num_worlds: int, threads: int | None) -> None:
        most = num_worlds * wire.row_bytes(list(wire.frame_slots(spec).values()))
        theirs = self.open(spec.name, spec.config, num_worlds, threads, most)
        ours = encode_game(spec)
        for game in ours, theirs:  # a server refuses those that it lacks, if they are ever set
            game.ClearField("optional_parameters")
        with self:
            if theirs != ours and (theirs := encode_game(_decoded(theirs))) != ours:
                parts = [
                    f.name
                    for f in ours.DESCRIPTOR.fields
                    if getattr(ours, f.name) != getattr(theirs, f.name)
                ]
                raise ProtocolError(f"its game differs from ours in its {', '.join(parts)}")

    def describe(self, name: str, config: Mapping[str, object]) -> GameSpec:
        with contextlib.closing(self), self:
            return _decoded(self.open(name, config, 0, None))

    def select(self, slots: Sequence[wire.Slot]) -> None:
        if slots is not self.selected:
            self.ask(pb.Request(select=pb.Names(names=[slot.name for slot in slots])), "done")
            self.selected = slots

    def send(self, request: bytes) -> None:
        if self.stream is None:
            raise BrokenStreamError("it is not connected, so call reset()")
        if self.owner != os.getpid():
            raise BrokenStreamError("its connection was left behind in a fork, so call reset()")
        self.stream.send(request)

    def ask(self, request: pb.Request, kind: str) -> Any:
        self.send(request.SerializeToString())
        return _parse(self.stream.receive(), kind)

    def receive_arrays(self, packer: wire.Packer) -> tuple[bytes, Iterator[Array]]:
        message = self.stream.receive()
        if (arrays := packer.unpack(message)) is None:
            data = _parse(message, "arrays")
            if (arrays := packer.unpack(message := packer.head + data)) is None:
                raise ProtocolError(f"it sent {len(data):,} bytes of arrays, not {packer.size:,}")
        return message, arrays

    def __enter__(self) -> None:
        """Everything that talks to the server runs inside `with link:`."""

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        if error is None or isinstance(error, ConfigError):  # a refusal leaves the stream in step
            return
        if not isinstance(error, BrokenStreamError | ProtocolError):
            self.close()  # an answer may still be under way
            return
        own = self.server if self.owner == os.getpid() else None
        where = f"{own.address} (private)" if own else self.address
        failure = LinkError(
            f"The simulator at {where} failed: {error}.{own.last_words() if own else ''}"
        )
        failure.passing = getattr(error, "passing", False)
        self.close()
        raise failure from None

    def close(self) -> None:
        release, self.release = self.release, None
        self.stream = self.server = self.selected = None
        if release is not None:
            release()


def _decoded(game: pb.Game) -> GameSpec:
    try:
        return decode_game(game)
    except ValueError as error:
        raise ProtocolError(f"its game is malformed: {error}") from None


def _parse(message: bytes, kind: str) -> Any:
    try:
        reply = pb.Reply.FromString(message)
    except DecodeError:
        raise ProtocolError("its answer is not a Reply") from None
    if reply.HasField("refusal"):
        raise ConfigError(reply.refusal)
    if reply.WhichOneof("kind") != kind:
        raise ProtocolError(f"it answered with {reply.WhichOneof('kind')!r}, not {kind!r}")
    return getattr(reply, kind)
