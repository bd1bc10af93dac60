"""Frames and actions as named arrays, and those as the bytes of a message."""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from google.protobuf.internal.encoder import _VarintBytes  # type: ignore[attr-defined]
from gymnasium import spaces

from mate_like.core.arrays import Array, Space, Tree, per_agent
from mate_like.core.errors import SimulatorError
from mate_like.core.frame import Frame, TeamFrame
from mate_like.core.simulator import Wanted
from mate_like.core.spec import GameSpec

_FIRST_FIELD = b"\x0a"  # the tag of `Request.step` and of `Reply.arrays`
_PENDING = np.empty(0, bool)


class Slot(NamedTuple):
    """One array: its name on the wire, its type, and the way to it from a frame or the actions."""

    name: str
    shape: tuple[int, ...]  # without the world axis
    dtype: np.dtype[Any]
    team: int | None
    attribute: str
    keys: tuple[str, ...] = ()


def frame_slots(spec: GameSpec) -> dict[str, Slot]:
    """All the arrays that a frame of this game can have."""
    flag = np.dtype(bool)
    slots = [Slot(name, (), flag, None, name) for name in ("terminated", "truncated")]

    def add_fields(prefix: str, team: int | None, attribute: str, fields: Any) -> None:
        for name, field in fields.items():
            slots.append(
                Slot(prefix + name, field.shape, np.dtype(field.dtype), team, attribute, (name,))
            )

    add_fields("info.", None, "info", spec.info)
    for index, team in enumerate(spec.teams):
        agents = (team.size,)
        shape = () if team.shared_reward else agents
        slots.append(Slot(f"{team.name}.reward", shape, np.dtype(float), index, "reward"))
        flags = ["terminated", "truncated"] * team.individual_ends + ["acting"] * team.takes_turns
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


class Packer:
    """Writes and reads a message that holds nothing but arrays in its first field.

    Going through protobuf's own classes would copy a large batch twice more at each end.
    """

    def __init__(self, slots: Sequence[Slot], rows: int) -> None:
        self.slots = slots
        self.places: list[tuple[tuple[int, ...], np.dtype[Any], int, bytes]] = []
        self.size = 0
        for slot in slots:
            size = rows * row_bytes([slot])
            self.places.append(((rows, *slot.shape), slot.dtype, self.size, bytes(-size % 8)))
            self.size += size + -size % 8
        self.head: bytes = _FIRST_FIELD + _VarintBytes(self.size)

    def pack(self, arrays: Sequence[Array]) -> bytes:
        parts: list[Any] = [self.head]
        for index, (shape, dtype, _, padding) in enumerate(self.places):
            array = np.ascontiguousarray(arrays[index], dtype)
            if array.shape != shape:
                name = self.slots[index].name
                raise SimulatorError(
                    f"'{name}' has shape {array.shape}, but its spec says {shape}."
                )
            parts += array, padding
        return b"".join(parts)

    def unpack(self, message: bytes) -> list[Array] | None:
        """Writable arrays, or None if the message is anything else."""
        if len(message) != len(self.head) + self.size or not message.startswith(self.head):
            return None
        data = np.frombuffer(message, np.uint8, -1, len(self.head)).copy()
        return [np.ndarray(shape, dtype, data, offset) for shape, dtype, offset, _ in self.places]


def frame_reader(slot: Slot) -> Callable[[Frame], Array]:
    def read(frame: Frame) -> Array:
        value = getattr(frame if slot.team is None else frame.teams[slot.team], slot.attribute)
        for key in slot.keys:
            value = value[key]
        return per_agent(value, *slot.shape) if repeats else value

    repeats = slot.attribute == "reward" and slot.shape != ()
    return read


def build_frame(num_teams: int, slots: Sequence[Slot], arrays: Sequence[Array]) -> Frame:
    unset: Any = None
    frame = Frame([TeamFrame(None, unset) for _ in range(num_teams)], unset, unset, over=_PENDING)
    for (_, _, _, team, attribute, keys), array in zip(slots, arrays, strict=True):
        owner = frame if team is None else frame.teams[team]
        setattr(
            owner, attribute, _with_leaf(getattr(owner, attribute), keys, array) if keys else array
        )
    frame.over = frame.terminated | frame.truncated
    return frame


def action_arrays(slots: Sequence[Slot], actions: Sequence[Tree]) -> list[Array]:
    return [functools.reduce(operator.getitem, s.keys, actions[s.team or 0]) for s in slots]


def build_actions(num_teams: int, slots: Sequence[Slot], arrays: Sequence[Array]) -> list[Tree]:
    actions: list[Tree] = [None] * num_teams
    for slot, array in zip(slots, arrays, strict=True):
        team = slot.team or 0
        actions[team] = _with_leaf(actions[team], slot.keys, array) if slot.keys else array
    return actions


def _with_leaf(tree: Tree, keys: tuple[str, ...], leaf: Array) -> Tree:
    tree = tree or {}
    tree[keys[0]] = _with_leaf(tree.get(keys[0]), keys[1:], leaf) if len(keys) > 1 else leaf
    return tree
