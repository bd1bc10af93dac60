"""The server's side of one stream: checks each request, and answers it from its own worlds."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from mate_like.core.actions import ActionReader
from mate_like.core.arrays import Array
from mate_like.core.errors import ActionError, ConfigError
from mate_like.core.frame import Frame
from mate_like.core.simulator import Episodes, Simulator, Wanted
from mate_like.rpc import simulator_pb2 as pb
from mate_like.rpc import wire
from mate_like.rpc.changes import for_steps
from mate_like.rpc.images import packer_for
from mate_like.rpc.protocol import ProtocolError

_DONE = pb.Reply(done=True).SerializeToString()


class OutOfOrderError(ProtocolError):
    """A request that is well-formed, but not allowed yet or any more."""


def parse(message: bytes) -> tuple[str, Any]:
    """The kind of a request, and its value."""
    try:
        request = pb.Request.FromString(message)
    except DecodeError:
        raise ProtocolError("the message is not a Request") from None
    kind = request.WhichOneof("kind")
    if kind is None:
        raise ProtocolError("the request is empty, or of a kind that this server does not know")
    return kind, getattr(request, kind)


class Session:
    def __init__(
        self,
        simulator: Simulator,
        with_ticks: bool = False,
        compressed: bool = False,
        as_changes: bool = False,
    ) -> None:
        self.simulator, self.compressed, self.as_changes = simulator, compressed, as_changes
        self.spec, self.num_worlds = simulator.spec, simulator.num_worlds
        self.slots = wire.frame_slots(self.spec) | (
            {wire.TICKS.name: wire.TICKS} if with_ticks else {}
        )
        self.actions = wire.Packer(wire.action_slots(self.spec), self.num_worlds)
        shapes = [(self.num_worlds, team.size) for team in self.spec.teams]
        self.readers = [
            ActionReader(team.name, team.action_space, shape, shape)
            for team, shape in zip(self.spec.teams, shapes, strict=True)
        ]
        self.started = False
        self._select([])

    def answer(self, message: bytes) -> bytes:
        if (arrays := self.actions.unpack(message)) is not None:
            return self._step(arrays)
        kind, value = parse(message)
        try:
            return self._answer(kind, value)
        except ConfigError as error:
            return pb.Reply(refusal=str(error)).SerializeToString()

    def _answer(self, kind: str, value: Any) -> bytes:
        if kind == "open":
            raise OutOfOrderError("the stream is open already")
        if kind == "select":
            return self._select(value.names)
        if kind == "reset":
            return self._reset(value)
        self._check_started(kind)
        if kind == "step":
            if len(value) != self.actions.size:
                raise ProtocolError(f"a step has {self.actions.size} bytes, not {len(value)}")
            return self.answer(self.actions.head + value)
        if kind == "pause":
            return self._pause(value)
        return self._read(value.names) if kind == "read" else self._render(value)

    def _check_started(self, kind: str) -> None:
        if not self.started:
            raise OutOfOrderError(f"'{kind}' before a reset of all worlds")

    def _named(self, names: Sequence[str], known: Mapping[str, object]) -> list[wire.Slot]:
        if unknown := [name[:80] for name in names if name not in known]:
            raise ProtocolError(f"this game has no such array: {unknown[0]!r}")
        if len(set(names)) < len(names):
            raise ProtocolError("an array is named twice")
        return [self.slots[name] for name in names]

    def _select(self, names: Sequence[str]) -> bytes:
        slots = self._named(names, self.slots)
        self.wanted: Wanted = frozenset(filter(None, map(wire.wanted_by, slots)))
        self.frames = packer_for(slots, self.num_worlds, self.compressed)
        if self.as_changes:
            self.frames = for_steps(self.frames, self.simulator.threads)
        return _DONE

    def _pack(self, packer: wire.Packer, frame: Frame) -> bytes:
        return packer.pack(wire.frame_arrays(packer.slots, frame))

    def _step(self, arrays: Iterable[Array]) -> bytes:
        self._check_started("step")
        actions = wire.build_actions(len(self.readers), self.actions.slots, arrays)
        try:
            checked = list(map(ActionReader.read, self.readers, actions))
        except ActionError as error:
            raise ProtocolError(str(error)) from None
        return self._pack(self.frames, self.simulator.step(checked, self.wanted))

    def _reset(self, reset: pb.Reset) -> bytes:
        rows = len(reset.worlds)
        if not 0 < rows <= self.num_worlds or len(reset.keys) != rows:
            raise ProtocolError(f"a reset names 1 to {self.num_worlds} worlds, each with a key")
        worlds = np.array(reset.worlds, np.intp)
        if worlds.max() >= self.num_worlds or len(np.unique(worlds)) < rows:
            raise ProtocolError(f"a reset names distinct worlds below {self.num_worlds}")
        if rows < self.num_worlds:
            self._check_started("reset of some worlds")
        parameters = {name: _floats(each, (rows,)) for name, each in reset.parameters.items()}
        self.spec.check_parameters(parameters)
        states = None
        if reset.HasField("states"):
            states = _floats(reset.states, (rows, *self.spec.state_shape()))
        episodes = Episodes(worlds, np.array(reset.keys, np.uint64), parameters, states)
        frame = self.simulator.reset(episodes, self.wanted)
        self.started = True
        return self._pack(packer_for(self.frames.slots, rows, self.compressed), frame)

    def _pause(self, flags: bytes) -> bytes:
        if not self.simulator.can_pause or len(flags) != self.num_worlds:
            raise ProtocolError("a pause needs that capability, and a byte for each world")
        self.simulator.pause(np.frombuffer(flags, np.uint8) != 0)
        return _DONE

    def _read(self, names: Sequence[str]) -> bytes:
        packer = wire.Packer(self._named(names, self.spec.fields), self.num_worlds)
        fields = self.simulator.read(frozenset(names))
        return packer.pack([fields[name] for name in names])

    def _render(self, world: int) -> bytes:
        if world >= self.num_worlds:
            raise ProtocolError(f"there is no world {world}")
        image = self.simulator.render(world)
        picture = pb.Picture(height=image.shape[0], width=image.shape[1], rgb=image.tobytes())
        return pb.Reply(picture=picture).SerializeToString()


def _floats(values: pb.Values, shape: tuple[int, ...]) -> Array:
    if len(values.float64) != 8 * np.prod(shape):
        raise ProtocolError(f"expected float64 values of shape {shape}")
    return np.frombuffer(values.float64).reshape(shape).copy()
