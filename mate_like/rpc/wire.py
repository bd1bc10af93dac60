"""Frames and actions as named arrays, and those as the bytes of a message."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array, Space, Tree, per_agent
from mate_like.core.errors import ConfigError, SimulatorError
from mate_like.core.frame import Frame, TeamFrame
from mate_like.core.simulator import Wanted
from mate_like.core.spec import Field, GameSpec
from mate_like.rpc.protocol import MAX_MESSAGE_BYTES
from mate_like.transport.framing import field_head

_PENDING = np.empty(0, bool)


class Slot(NamedTuple):
    """One array: its name on the wire, its type, and the way to it from a frame or the actions."""

    name: str
    shape: tuple[int, ...]  # without the world axis
    dtype: np.dtype[Any]
    team: int | None
    attribute: str
    keys: tuple[str, ...] = ()


TICKS = Slot("info.ticks", (), np.dtype(np.int64), None, "info", ("ticks",))  # of real time
LOST = Slot("info.simulator_lost", (), np.dtype(bool), None, "info", ("simulator_lost",))


def frame_slots(spec: GameSpec) -> dict[str, Slot]:
    """All the arrays that a frame of this game can have."""
    flag = np.dtype(bool)
    slots = [Slot(name, (), flag, None, name) for name in ("terminated", "truncated")]

    def add_fields(
        prefix: str, team: int | None, attribute: str, fields: Mapping[str, Field]
    ) -> None:
        for name, field in fields.items():
            slots.append(
                Slot(prefix + name, field.shape, np.dtype(field.dtype), team, attribute, (name,))
            )

    add_fields("info.", None, "info", spec.info)
    for index, team in enumerate(spec.teams):
        agents = (team.size,)
        shape = () if team.shared_reward else agents
        slots.append(Slot(f"{team.name}.reward", shape, np.dtype(float), index, "reward"))
        flags = (
            ["terminated", "truncated"] * team.individual_ends
            + ["acting"] * team.takes_turns
            + ["starting"] * spec.endless
        )
        slots += [Slot(f"{team.name}.{name}", agents, flag, index, name) for name in flags]
        add_fields(f"{team.name}.info.", index, "info", team.info)
        slots += _space_slots(team.name, team.size, index, "observation", team.observation_space)
    add_fields("", None, "fields", spec.fields)
    return {slot.name: slot for slot in slots}


def action_slots(spec: GameSpec) -> list[Slot]:
    teams = enumerate(spec.teams)
    return [s for i, t in teams for s in _space_slots(t.name, t.size, i, "action", t.action_space)]


def _space_slots(
    team: str, size: int, index: int, attribute: str, space: Space, keys: tuple[str, ...] = ()
) -> Iterator[Slot]:
    if isinstance(space, spaces.Dict):
        for key, entry in space.items():
            yield from _space_slots(team, size, index, attribute, entry, (*keys, key))
    else:
        name, shape = ".".join([team, attribute, *keys]), (size, *(space.shape or ()))
        yield Slot(name, shape, np.dtype(space.dtype), index, attribute, keys)


def wanted_by(slot: Slot) -> str | None:
    """The name in `Wanted` that asks for this array; None if every frame has it."""
    if slot.attribute == "observation":
        return slot.name.partition(".")[0] + ".observation"
    return slot.name if slot.attribute == "fields" else None


def selection(spec: GameSpec, wanted: Wanted) -> list[Slot]:
    return [slot for slot in frame_slots(spec).values() if wanted_by(slot) in (None, *wanted)]


def row_bytes(slots: Sequence[Slot]) -> int:
    return sum(math.prod(slot.shape) * slot.dtype.itemsize for slot in slots)


def wrong_shape(name: str, array: Array, shape: tuple[int, ...]) -> SimulatorError:
    return SimulatorError(f"'{name}' has shape {array.shape}, but its spec says {shape}.")


class Packer:
    """Writes and reads a message that holds nothing but arrays in its first field.

    Going through protobuf's own classes would copy a large batch twice more at each end.
    """

    def __init__(self, slots: Sequence[Slot], rows: int) -> None:
        self.slots, self.rows = slots, rows
        self.names = [slot.name for slot in slots]
        sizes = (rows * row_bytes([slot]) for slot in slots)
        *offsets, self.size = itertools.accumulate((n + -n % 8 for n in sizes), initial=0)
        if self.size >= MAX_MESSAGE_BYTES - 16:
            raise ConfigError(f"{self.size:,} bytes of arrays are past gRPC's limit of 2 GiB.")
        formats = [(slot.dtype, (rows, *slot.shape)) for slot in slots]
        layout = {"names": self.names, "formats": formats, "offsets": offsets}
        self.record = np.dtype({**layout, "itemsize": self.size})  # type: ignore[call-overload]
        self.head = field_head(1, self.size)  # `Request.step` or `Reply.arrays`
        self.length = len(self.head) + self.size

    @functools.cached_property
    def _outgoing(self) -> tuple[bytearray, list[tuple[Array, tuple[int, ...]]]]:
        message = bytearray(self.head + bytes(self.size))
        whole = np.ndarray((), self.record, message, len(self.head))
        return message, [(whole[name], whole[name].shape) for name in self.names]

    def pack(self, arrays: Iterable[Array]) -> bytes:
        message, places = self._outgoing
        for (place, shape), array in zip(places, arrays):  # noqa: B905 - one for each slot
            if array.shape != shape:
                name = self.names[[each is place for each, _ in places].index(True)]
                raise wrong_shape(name, array, shape)
            place[...] = array
        return bytes(message)

    def unpack(self, message: bytes) -> Iterator[Array] | None:
        """Writable arrays, or None if the message is anything else."""
        if len(message) != self.length or not message.startswith(self.head):
            return None
        data = bytearray(memoryview(message)[len(self.head) :])
        return map(np.ndarray((), self.record, data).__getitem__, self.names)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.slots, self.rows)


def frame_arrays(slots: Sequence[Slot], frame: Frame) -> Iterator[Array]:
    for _, shape, _, team, attribute, keys in slots:
        value = getattr(frame if team is None else frame.teams[team], attribute)
        for key in keys:
            value = value[key]
        yield per_agent(value, *shape) if shape and attribute == "reward" else value


def build_frame(num_teams: int, slots: Sequence[Slot], arrays: Iterable[Array]) -> Frame:
    teams = [TeamFrame(None, _PENDING, {}) for _ in range(num_teams)]
    frame = Frame(teams, _PENDING, _PENDING, {}, {})
    for (_, _, _, team, attribute, keys), array in zip(slots, arrays):  # noqa: B905
        owner = frame if team is None else teams[team]
        if not keys:
            setattr(owner, attribute, array)
        elif attribute != "observation":
            getattr(owner, attribute)[keys[0]] = array
        else:
            teams[team or 0].observation = _with_leaf(teams[team or 0].observation, keys, array)
    return frame


def action_arrays(
    slots: Sequence[Slot], actions: Sequence[Tree], rows: slice | None
) -> Iterator[Array]:
    for slot in slots:
        value = actions[slot.team or 0]
        for key in slot.keys:
            value = value[key]
        yield value if rows is None else value[rows]


def build_actions(num_teams: int, slots: Sequence[Slot], arrays: Iterable[Array]) -> list[Tree]:
    actions: list[Tree] = [None] * num_teams
    for slot, array in zip(slots, arrays):  # noqa: B905
        team = slot.team or 0
        actions[team] = _with_leaf(actions[team], slot.keys, array) if slot.keys else array
    return actions


def _with_leaf(tree: Tree, keys: tuple[str, ...], leaf: Array) -> Tree:
    tree = tree or {}
    tree[keys[0]] = _with_leaf(tree.get(keys[0]), keys[1:], leaf) if len(keys) > 1 else leaf
    return tree
