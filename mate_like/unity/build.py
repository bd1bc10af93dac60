"""The conversation with one Unity build or editor."""

from collections import Counter, deque
from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

import numpy as np

from mate_like.core.arrays import Array, Tree
from mate_like.core.frame import TeamFrame
from mate_like.core.samplers import Sampler
from mate_like.kernels.randomness import derive
from mate_like.unity import mlagents_pb2 as pb
from mate_like.unity import side_channels
from mate_like.unity.connection import Connection
from mate_like.unity.protocol import API_11, CAPABILITIES, CARRY_ON, VERSION, major
from mate_like.unity.roster import Behavior, Roster
from mate_like.version import __version__

_KEPT = 100_000  # unread statistics, and unread messages of each raw channel

Records = Mapping[str, Sequence[pb.Record]]  # by behavior


class Build:
    """A request may take several frames: one that ends an agent comes before one that starts it."""

    def __init__(self, connection: Connection, seed: int, channels_first: bool | None) -> None:
        self.connection, self.seed, self.override = connection, seed, channels_first
        self.behaviors: dict[str, Behavior] = {}
        self.announced: dict[str, pb.Behavior] = {}
        self.rosters: dict[str, Roster] = {}
        self.request: Records = {}  # the one that waits for an answer
        self.unshown: dict[str, list[pb.Record]] = {}  # what is left of it for later frames
        self.carried: list[
            tuple[Array, Array]
        ] = []  # rewards that came with a reset, for the next step
        self.outgoing: list[bytes] = []
        self.times_seeded: Counter[str] = Counter()
        self.old_samplers: dict[str, Sampler] = {}  # API-11 has none, so we draw at each reset
        self.old_parameters: dict[str, float] = {}
        self.statistics: deque[tuple[str, float, str]] = deque(maxlen=_KEPT)
        self.float_properties: dict[str, float] = {}
        self.raw: dict[UUID, deque[bytes]] = {}

    def greet(self, num_areas: int) -> None:
        hello = self._receive().hello
        self.is_old = hello.communication_version == API_11
        self.with_old_actions = not hello.capabilities.hybrid_actions
        self.by_version = (major(hello.package_version) or 0) >= 3
        if not (self.is_old or major(hello.communication_version) == 1):
            theirs = hello.communication_version[:40]
            raise ValueError(f"it speaks version '{theirs}', and we speak 1.0 to 1.5 and {API_11}")
        self._note(hello)
        welcome = pb.Welcome(seed=self.seed)
        if not self.is_old:
            versions = {"communication_version": VERSION, "package_version": __version__}
            welcome = pb.Welcome(
                seed=self.seed, capabilities=CAPABILITIES, num_areas=num_areas, **versions
            )
        self.connection.send(pb.Envelope(header=CARRY_ON, input=pb.Input(welcome=welcome)))
        self._receive()

    def set_parameter(self, key: str, sampler: Sampler) -> None:
        if self.is_old:
            self.old_samplers[key] = sampler
        else:
            seed = int(self._next_key(key)[0]) % 2**31
            self.outgoing.append(side_channels.parameter_frame(key, sampler, seed))

    def _next_key(self, name: str) -> Array:
        """Each sampler gets a seed of its own, and another whenever it is sent again."""
        self.times_seeded[name] += 1
        return derive(np.array([self.seed], np.uint64), name, self.times_seeded[name])

    def answer(
        self, command: pb.Command, actions: Mapping[str, Tree] | None = None, world: int = 0
    ) -> None:
        envelope = pb.Envelope(header=CARRY_ON)
        step = envelope.input.step
        step.SetInParent()
        step.command, step.side_channel, self.outgoing = command, b"".join(self.outgoing), []
        if self.is_old:
            step.old_is_training = True
            for key, sampler in self.old_samplers.items() if command == pb.RESET else ():
                self.old_parameters[key] = sampler.draw(self._next_key(key)).item()
            step.old_parameters.values.update(self.old_parameters)
        for name, records in self.request.items() if actions is not None else ():
            roster = self.rosters[name]
            columns = roster.actions(actions[name], world)  # type: ignore[index]
            if self.is_old:  # its terminal records take an action too
                columns = _spread(columns, [not record.done for record in records])
            if len(columns[0]):
                step.actions[name] = roster.behavior.actions.encode(*columns, self.with_old_actions)
        self.connection.send(envelope)

    def listen(self) -> None:
        output = self._receive()
        self._note(output.hello)
        self._read_side_channels(output.step.side_channel)
        self.request = {
            name: [*each.records] for name, each in output.step.records.items() if each.records
        }
        for name in self.request.keys() - self.behaviors.keys():
            if name not in self.announced:
                raise ValueError(f"it sent records of '{name[:80]}', but never that behavior")
            if self.rosters:
                raise ValueError(
                    f"the behavior '{name[:80]}' appeared late; give warm_up_steps= to wait for it"
                )
            first = self.request[name][0]
            self.behaviors[name] = Behavior(
                self.announced[name], first, self.by_version, self.override
            )
        self.unshown = dict(self.request)

    def next_frame(self) -> list[TeamFrame]:
        """All that is unshown if it fits in one frame, or else the earliest terminal records."""
        ending = {name: [r for r in records if r.done] for name, records in self.unshown.items()}
        shown, self.unshown = self.unshown, {}
        if not all(self.rosters[name].fits(shown[name]) for name in shown if ending[name]):
            for name, records in shown.items():
                now = self.rosters[name].first_to_end(ending[name])
                gone = {*map(id, now)}
                if rest := [record for record in records if id(record) not in gone]:
                    self.unshown[name] = rest
                shown[name] = now
        return [roster.take(shown.get(name, ())) for name, roster in self.rosters.items()]

    def _receive(self) -> Any:
        envelope = pb.Envelope.FromString(self.connection.receive())
        if envelope.header.status != CARRY_ON.status:
            raise ValueError("it has closed")
        return envelope.output

    def _note(self, hello: pb.Hello) -> None:
        self.announced.update((behavior.name, behavior) for behavior in hello.behaviors)

    def _read_side_channels(self, data: bytes) -> None:
        for channel, payload in side_channels.frames(data):
            if channel == side_channels.STATISTICS:
                self.statistics.append(side_channels.read_statistic(payload))
            elif channel == side_channels.FLOAT_PROPERTIES:
                items = side_channels.Items(payload)
                key = items.text()
                self.float_properties[key] = items.number()
            elif channel in self.raw or len(self.raw) < 256:
                self.raw.setdefault(channel, deque(maxlen=_KEPT)).append(payload)


def _spread(columns: Sequence[Any], chosen: list[bool]) -> Any:
    spread = [np.zeros((len(chosen), each.shape[1]), each.dtype) for each in columns]
    for whole, each in zip(spread, columns, strict=True):
        whole[chosen] = each
    return spread
