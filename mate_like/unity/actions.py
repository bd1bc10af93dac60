"""A behavior's actions, between Gymnasium's spaces and the wire."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array, Space, Tree, leaves_of
from mate_like.core.errors import ConfigError
from mate_like.transport.framing import field_head
from mate_like.unity import mlagents_pb2 as pb

_MAX_SIZE = 2**16


@dataclass(frozen=True)
class ActionLayout:
    continuous: int
    branches: tuple[int, ...]

    def __post_init__(self) -> None:
        if not (
            0 <= self.continuous <= _MAX_SIZE
            and sum(self.branches) <= _MAX_SIZE
            and all(n > 0 for n in self.branches)
        ):
            raise ValueError(
                f"{self.continuous} continuous actions or branches {self.branches[:9]} cannot be"
            )

    @classmethod
    def of_behavior(cls, behavior: pb.Behavior) -> "ActionLayout":
        spec, old = behavior.action_spec, tuple(behavior.old_action_size)
        if spec.num_continuous or spec.num_branches:
            return cls(spec.num_continuous, tuple(spec.branch_sizes))
        return cls(sum(old[:1]), ()) if behavior.old_action_type == 1 else cls(0, old)

    @classmethod
    def of_space(cls, space: Space) -> "ActionLayout":
        leaves = leaves_of(space)
        boxes = [leaf for leaf in leaves if isinstance(leaf, spaces.Box)]
        choices = [
            leaf for leaf in leaves if isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete)
        ]
        if len(boxes) + len(choices) < len(leaves):
            raise ConfigError(f"ML-Agents has no actions like {space}.")
        sizes = [
            np.ravel(getattr(leaf, "nvec", getattr(leaf, "n", ()))).tolist() for leaf in choices
        ]
        return cls(sum(map(spaces.flatdim, boxes)), tuple(n for each in sizes for n in each))

    def behavior(self, name: str, is_training: bool) -> pb.Behavior:
        spec = pb.ActionSpec(
            num_continuous=self.continuous,
            num_branches=len(self.branches),
            branch_sizes=self.branches,
        )
        behavior = pb.Behavior(name=name, is_training=is_training, action_spec=spec)
        if not (self.continuous and self.branches):  # for trainers from before hybrid actions
            behavior.old_action_size.extend(self.branches or [self.continuous])
            behavior.old_action_type = int(not self.branches)
        return behavior

    @property
    def space(self) -> Space:
        box = spaces.Box(-1.0, 1.0, (self.continuous,), np.float32)
        if not self.branches:
            return box
        one = len(self.branches) == 1
        choices = (
            spaces.Discrete(self.branches[0]) if one else spaces.MultiDiscrete(list(self.branches))
        )
        return spaces.Dict({"continuous": box, "discrete": choices}) if self.continuous else choices

    def split(self, action: Tree, rows: int) -> tuple[Array, Array]:
        """`rows` actions as their continuous and their discrete columns."""
        leaves = [leaf.reshape(rows, leaf.size // max(rows, 1)) for leaf in leaves_of(action)]
        continuous = [np.empty((rows, 0), np.float32), *(a for a in leaves if a.dtype.kind == "f")]
        discrete = [np.empty((rows, 0), np.int64), *(a for a in leaves if a.dtype.kind != "f")]
        return np.concatenate(continuous, axis=1), np.concatenate(discrete, axis=1)

    def encode(self, continuous: Array, discrete: Array, with_old: bool) -> bytes:
        """An `Actions` message. Its rows all have one length, so NumPy can write them at once."""
        largest = max(self.branches, default=2) - 1
        digits = max(1, math.ceil(largest.bit_length() / 7))
        varints = discrete[..., None] >> 7 * np.arange(digits) & 127
        varints[..., :-1] |= 128
        fields = {
            1: np.concatenate([continuous, discrete], axis=1, dtype="<f4", casting="unsafe")
            if with_old
            else continuous[:, :0],
            6: continuous.astype("<f4"),
            7: varints.reshape(len(discrete), len(self.branches) * digits).astype(np.uint8),
        }
        columns = [
            (n, np.ascontiguousarray(a).view(np.uint8)) for n, a in fields.items() if a.shape[1]
        ]
        row, starts = b"", []
        for number, data in columns:
            row += field_head(number, data.shape[1])
            starts.append(len(row))
            row += bytes(data.shape[1])
        head = field_head(1, len(row))
        table = np.frombuffer(bytearray((head + row) * len(continuous)), np.uint8).reshape(
            -1, len(head + row)
        )
        for start, (_, data) in zip(starts, columns, strict=True):
            table[:, len(head) + start :][:, : data.shape[1]] = data
        return table.tobytes()

    def decode(self, actions: Sequence[pb.Action]) -> tuple[Array, Array]:
        """From the new fields or else the old one. An empty action is zeros."""
        width = self.continuous + len(self.branches)
        rows = [[*a.continuous, *a.discrete] or list(a.old) or [0] * width for a in actions]
        if wrong := {len(row) for row in rows} - {width}:
            raise ValueError(f"an action has {min(wrong)} values, not {width}")
        values = np.array(rows, float).reshape(len(rows), width)
        if not (abs(values) < 2**31).all():
            raise ValueError("an action is not finite")
        continuous, discrete = np.split(values, [self.continuous], axis=1)
        return continuous.astype(np.float32), discrete.astype(np.int32)

    def allowed(self, records: Sequence[pb.Record]) -> Array:
        """Masks in Gymnasium's polarity, all branches end to end."""
        masks = np.ones((len(records), sum(self.branches)), np.int8)
        for mask, record in zip(masks, records, strict=True):
            if len(forbidden := record.forbidden) == len(mask) and not record.done:
                mask[:] = np.logical_not(forbidden)
        return masks

    def idle(self, records: Sequence[pb.Record]) -> tuple[Array, Array]:
        """For agents that nobody plays: zeros, and the first allowed choice of each branch."""
        masks, starts = self.allowed(records), np.cumsum([0, *self.branches])
        discrete = np.zeros((len(records), len(self.branches)), np.int64)
        for branch, (first, stop) in enumerate(itertools.pairwise(starts)):
            discrete[:, branch] = masks[:, first:stop].argmax(axis=1)
        return np.zeros((len(records), self.continuous), np.float32), discrete
