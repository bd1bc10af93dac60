"""The conversation with one Unity build or editor."""

import contextlib
import warnings
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

import numpy as np
from google.protobuf.message import DecodeError

from mate_like.core.arrays import Array, Tree
from mate_like.core.errors import MateError
from mate_like.core.frame import TeamFrame
from mate_like.core.samplers import Sampler, Uniform
from mate_like.kernels.randomness import derive
from mate_like.unity import mlagents_pb2 as pb
from mate_like.unity import side_channels
from mate_like.unity.behavior import Behavior
from mate_like.unity.connection import Connection
from mate_like.unity.protocol import API_11, CAPABILITIES, CARRY_ON, VERSION, release
from mate_like.unity.roster import Roster
from mate_like.version import __version__

_KEPT = 100_000  # unread statistics, and unread messages of each raw channel
_MAX_EMPTY_REQUESTS = 10_000

Records = Mapping[str, Sequence[pb.Record]]  # by behavior


class Build:
    """A request may take several frames: one that ends an agent comes before one that starts it."""

    def __init__(self, connection: Connection, seed: int, channels_first: bool | None) -> None:
        self.connection, self.seed, self.override = connection, seed, channels_first
        self.behaviors: dict[str, Behavior] = {}
        self.announced: dict[str, pb.Behavior] = {}
        self.rosters: dict[str, Roster] = {}
        self.request: Records = {}  # the one that waits for an answer
        self.is_shown = True  # frames have shown all of it
        self.may_ignore = False  # a behavior that appears late, which otherwise is an error
        # By team, the rewards that came with a reset. The next step pays them.
        self.carried: list[tuple[Array, Array]] = []
        self.outgoing: list[bytes] = []
        self.times_seeded: Counter[str] = Counter()
        self.drawn_here: dict[str, Sampler] = {}  # for a build that has no samplers
        self.unsent: set[str] = set()  # those of them that have not been drawn yet
        self.old_parameters: dict[str, float] = {}
        self.statistics: deque[tuple[str, float, str]] = deque(maxlen=_KEPT)
        self.float_properties: dict[str, float] = {}
        self.raw: dict[UUID, deque[bytes]] = {}

    def greet(self, num_areas: int) -> None:
        hello = self._receive().hello
        self.is_old = hello.communication_version == API_11
        self.with_old_actions = not hello.capabilities.hybrid_actions
        self.by_version = release(hello.package_version) >= (3, 0)
        self.has_samplers = release(hello.package_version) >= (1, 2) and not self.is_old
        if not (self.is_old or release(hello.communication_version)[0] == 1):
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
        if self.has_samplers:
            seed = int(self._next_key(key)[0]) % 2**31
            self.outgoing.append(side_channels.parameter_frame(key, sampler, seed))
        else:
            self.drawn_here[key] = sampler
            self.unsent.add(key)

    @property
    def needs_reset(self) -> bool:
        """Whether there are settings that an episode which Unity has begun would not have."""
        return bool(self.outgoing or self.unsent or (self.is_old and self.drawn_here))

    def _draw(self, command: pb.Command) -> None:
        """Draw anew for the episodes to come. API-11 takes parameters only with a reset."""
        has_ended = any(record.done for records in self.request.values() for record in records)
        if self.is_old and command != pb.RESET:
            return
        keys = self.drawn_here if command == pb.RESET or has_ended else self.unsent
        for key in sorted(keys):
            value = self.drawn_here[key].draw(self._next_key(key)).item()
            if self.is_old:
                self.old_parameters[key] = value
            else:
                self.outgoing.append(side_channels.parameter_frame(key, Uniform(value, value), 0))
        self.unsent.clear()

    def _next_key(self, name: str) -> Array:
        """Each sampler gets a seed of its own, and another whenever it is sent again."""
        self.times_seeded[name] += 1
        return derive(np.array([self.seed], np.uint64), name, self.times_seeded[name])

    def answer(
        self, command: pb.Command, actions: Mapping[str, Tree] | None = None, world: int = 0
    ) -> None:
        """Without `actions`, a step is idle."""
        if self.drawn_here:
            self._draw(command)
        envelope = pb.Envelope(header=CARRY_ON)
        step = envelope.input.step
        step.SetInParent()
        step.command, step.side_channel, self.outgoing = command, b"".join(self.outgoing), []
        if self.is_old:
            step.old_is_training = True
            step.old_parameters.values.update(self.old_parameters)
        for name, records in self.request.items() if command == pb.STEP else ():
            layout = self.behaviors[name].actions
            if actions is not None and name in self.rosters:
                columns = self.rosters[name].actions(actions[name], world)
            else:
                columns = layout.idle([record for record in records if not record.done])
            if self.is_old:  # its terminal records take an action too
                columns = _spread(columns, [not record.done for record in records])
            if len(columns[0]):
                step.actions[name] = layout.encode(*columns, self.with_old_actions)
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
                self._say_it_is_late(name)
            first = self.request[name][0]
            self.behaviors[name] = Behavior(
                self.announced[name], first, self.by_version, self.override
            )

    def _say_it_is_late(self, name: str) -> None:
        cause = f"the behavior '{name[:80]}' appeared late; give warm_up_steps= to wait for it"
        if not self.may_ignore:
            raise ValueError(cause)
        warnings.warn(f"In Unity, {cause}. Its agents take idle actions.", stacklevel=2)

    def hand_out(self) -> None:
        """Give the latest request to the rosters."""
        for name, roster in self.rosters.items():
            roster.receive(self.request.get(name, ()))

    def next_frame(self) -> list[TeamFrame]:
        """All that is unshown if it fits in one frame, or else the earliest terminal records."""
        self.is_shown = not any(roster.is_crowded() for roster in self.rosters.values())
        return [roster.next_frame(not self.is_shown) for roster in self.rosters.values()]

    def reset(self) -> None:
        """Reset, and go on to the first request in which somebody decides."""
        for attempt in range(_MAX_EMPTY_REQUESTS):
            self.answer(pb.STEP if attempt else pb.RESET)
            self.listen()
            if any(not record.done for records in self.request.values() for record in records):
                return
        raise ValueError(
            f"no agent asked for a decision in {_MAX_EMPTY_REQUESTS:,} steps after a reset"
        )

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


def close_all(builds: Sequence[Build]) -> None:
    for build in builds:
        build.connection.exchange.close()
    for build in builds:
        build.connection.close()


class Talk(contextlib.AbstractContextManager[None]):
    """After any failure, an answer may be missing or under way, so all builds are closed."""

    def __init__(self, builds: Sequence[Build], build: Build) -> None:
        self.builds, self.build = builds, build

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        if error is not None:
            theirs = isinstance(error, ValueError | DecodeError) and not isinstance(
                error, MateError
            )
            failure = self.build.connection.failure(str(error)) if theirs else None
            close_all(self.builds)
            if failure is not None:
                raise failure from None
