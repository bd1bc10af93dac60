"""A `Simulator` whose worlds are in another process."""

import contextlib
import json
import re
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from mate_like.core.arrays import Array, Tree
from mate_like.core.errors import ConfigError, SimulatorError
from mate_like.core.frame import Frame
from mate_like.core.simulator import Episodes, Simulator, Wanted
from mate_like.core.spec import GameSpec
from mate_like.rpc import simulator_pb2 as pb
from mate_like.rpc import wire
from mate_like.rpc.private import PrivateServer
from mate_like.rpc.protocol import CAPABILITIES, VERSION, ProtocolError
from mate_like.rpc.specs import encode_game
from mate_like.rpc.stream import BrokenStreamError, Stream


class RemoteSimulator(Simulator):
    def __init__(
        self, spec: GameSpec, num_worlds: int, threads: int | None, address: Any, game: Any
    ) -> None:
        super().__init__(spec, num_worlds, threads)
        if not isinstance(address, str) or not re.fullmatch(r"grpc(://.+:\d+)?", address):
            raise ConfigError(
                f"simulator must be 'local', 'grpc' or 'grpc://host:port', not {address!r}."
            )
        self.address, self.game = address, game
        self.actions = wire.Packer(wire.action_slots(spec), num_worlds)
        self.stream: Stream | None = None
        self.server: PrivateServer | None = None
        self.wanted: Wanted | None = None
        self.cleanup = contextlib.ExitStack()
        weakref.finalize(self, self.cleanup.close)

    def _connect(self) -> None:
        address = self.address
        if address == "grpc":
            self.server = PrivateServer(self.game)
            self.cleanup.callback(self.server.stop)
            address = self.server.wait_until_ready()
        self.stream = Stream(address.removeprefix("grpc://"), 60)
        self.cleanup.callback(self.stream.close)
        request = pb.Open(
            version=VERSION,
            capabilities=CAPABILITIES,
            game=self.spec.name,
            config=json.dumps(self.spec.config),
            num_worlds=self.num_worlds,
            threads=self.threads,
        )
        if self._parse(self._ask(pb.Request(open=request)), "welcome").game != encode_game(
            self.spec
        ):
            raise ProtocolError("its game differs from ours")

    @property
    def guard(self) -> "RemoteSimulator":
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: Any, error: Any, _: Any) -> None:
        if error is not None and not isinstance(error, ConfigError):
            words = self.server.last_words() if self.server else ""
            self.close()
            if isinstance(error, BrokenStreamError | ProtocolError):
                raise SimulatorError(
                    f"The simulator at {self.address} failed: {error}.{words}"
                ) from None

    def _ask(self, request: pb.Request | bytes) -> bytes:
        if self.stream is None:
            raise BrokenStreamError("it is not connected; call reset()")
        self.stream.send(request if isinstance(request, bytes) else request.SerializeToString())
        return self.stream.receive()

    def _parse(self, message: bytes, kind: str) -> Any:
        try:
            reply = pb.Reply.FromString(message)
        except DecodeError:
            raise ProtocolError("its answer is not a Reply") from None
        if reply.HasField("refusal"):
            raise ConfigError(reply.refusal)
        if reply.WhichOneof("kind") != kind:
            raise ProtocolError(f"expected '{kind}', got '{reply.WhichOneof('kind')}'")
        return getattr(reply, kind)

    def _arrays(self, request: pb.Request | bytes, packer: wire.Packer) -> Iterator[Array]:
        message = self._ask(request)
        arrays = packer.unpack(message)
        if arrays is None:
            arrays = packer.unpack(packer.head + self._parse(message, "arrays"))
        if arrays is None:
            raise ProtocolError(f"expected {packer.size} bytes of arrays")
        return arrays

    def _select(self, wanted: Wanted) -> None:
        if wanted != self.wanted:
            self.frames = wire.Packer(wire.selection(self.spec, wanted), self.num_worlds)
            names = pb.Names(names=[slot.name for slot in self.frames.slots])
            self._parse(self._ask(pb.Request(select=names)), "done")
            self.wanted = wanted

    def reset(self, episodes: Episodes, wanted: Wanted) -> Frame:
        states = episodes.states
        request = pb.Reset(
            worlds=episodes.worlds.tolist(),
            keys=episodes.keys.tolist(),
            parameters={k: pb.Values(float64=v.tobytes()) for k, v in episodes.parameters.items()},
            states=None if states is None else pb.Values(float64=states.tobytes()),
        )
        with self.guard:
            if self.stream is None:
                self._connect()
            self._select(wanted)
            packer = wire.Packer(self.frames.slots, len(episodes.worlds))
            arrays = self._arrays(pb.Request(reset=request), packer)
        return wire.build_frame(len(self.spec.teams), packer.slots, arrays)

    def step(self, actions: Sequence[Tree], wanted: Wanted) -> Frame:
        request = self.actions.pack(wire.action_arrays(self.actions.slots, actions))
        with self.guard:
            if wanted is not self.wanted:
                self._select(wanted)
            arrays = self._arrays(request, self.frames)
        return wire.build_frame(len(self.spec.teams), self.frames.slots, arrays)

    def read(self, wanted: Wanted) -> dict[str, Array]:
        names, slots = sorted(wanted), wire.frame_slots(self.spec)
        packer = wire.Packer([slots[name] for name in names], self.num_worlds)
        with self.guard:
            arrays = self._arrays(pb.Request(read=pb.Names(names=names)), packer)
        return dict(zip(names, arrays, strict=True))

    def render(self, world: int) -> Array:
        with self.guard:
            picture = self._parse(self._ask(pb.Request(render=world)), "picture")
        return np.frombuffer(picture.rgb, np.uint8).reshape(picture.height, picture.width, 3).copy()

    def close(self) -> None:
        self.stream = self.server = self.wanted = None
        self.cleanup.close()
