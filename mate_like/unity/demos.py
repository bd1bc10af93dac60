"""Demonstration files: a header, a behavior, and one agent's records."""

import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from mate_like.core.arrays import Array
from mate_like.core.errors import ConfigError
from mate_like.transport.framing import delimited, read_delimited
from mate_like.unity import mlagents_pb2 as pb
from mate_like.unity.actions import ActionLayout
from mate_like.unity.sensors import SensorReader, observations_of

MAX_BYTES = 8 * 2**30  # of a file, and of what it decodes to
_HEADER_BYTES = 33


@dataclass(frozen=True)
class Demo:
    """A Unity demonstration. Each array has one row per record.

    Attributes:
        name, behavior: The names of the recording and of the agent's behavior.
        observations: An array for each sensor. Images are `(height, width, channels)`, from 0 to 1.
        continuous_actions, discrete_actions: The two parts of each action.
        branches: The number of choices in each discrete branch.
        action_masks: 1 is allowed.
        rewards, terminated, truncated: What came with each observation.
        ids: The agent's id in each record.
        action_offset: The action that answers observation i is in row `i + action_offset`. Unity
            stores the action before each observation, which makes this 1. Converted files and our
            own have 0.
    """

    name: str
    behavior: str
    observations: list[Array]
    continuous_actions: Array
    discrete_actions: Array
    branches: tuple[int, ...]
    action_masks: Array
    rewards: Array
    terminated: Array
    truncated: Array
    ids: Array
    action_offset: int

    @property
    def actions(self) -> Array:
        """As stored: the continuous values, then the choices."""
        if not self.continuous_actions.shape[1]:
            return self.discrete_actions
        return np.concatenate(
            [self.continuous_actions, self.discrete_actions],
            axis=1,
            dtype=np.float32,
            casting="unsafe",
        )

    def decisions(self) -> tuple[Array, Array]:
        """The rows of the observations that were answered, and the rows of their answers."""
        deciding = ~(self.terminated | self.truncated)
        rows = np.flatnonzero(deciding[: len(deciding) - self.action_offset])
        return rows, rows + self.action_offset


def load_demo(path: str | os.PathLike[str]) -> Demo:
    """Read a Unity demonstration.

    Args:
        path: A `.demo` file.

    Returns:
        Its records, as arrays.

    Raises:
        ConfigError: The file cannot be read, is too large or is not a whole demonstration.
    """
    try:
        if (size := os.path.getsize(path)) > MAX_BYTES:
            raise ValueError(f"its {size:,} bytes are past the limit of {MAX_BYTES:,}")
        return _parse(Path(path).read_bytes())
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}.") from None
    except (ValueError, DecodeError) as error:
        raise ConfigError(f"{path}: not a whole demonstration: {error}.") from None


def _parse(data: bytes) -> Demo:
    if data.startswith(b"version https://git-lfs"):
        raise ValueError("it is a Git LFS pointer; run `git lfs pull`")
    header = pb.DemoHeader.FromString(read_delimited(data[:_HEADER_BYTES], 0)[0])
    if header.api_version not in (0, 1) or header.steps < 0:
        raise ValueError(f"it has version {header.api_version} and {header.steps} steps")
    message, at = read_delimited(data, _HEADER_BYTES)
    behavior = pb.Behavior.FromString(message)
    messages: list[bytes] = []
    # A recording that was never closed has no count. One that Unity closed has a stray tail.
    while len(messages) < header.steps if header.steps else at < len(data):
        message, at = read_delimited(data, at)
        messages.append(message)
    if not messages:
        raise ValueError("it has no records")
    if bare := _is_bare(messages[0]):
        records = [pb.Record.FromString(message) for message in messages]
        actions = [pb.Action(old=record.old_action) for record in records]
    else:
        steps = [pb.DemoStep.FromString(message) for message in messages]
        records, actions = [step.record for step in steps], [step.action for step in steps]

    layout, observations = ActionLayout.of_behavior(behavior), list(map(observations_of, records))
    sensors = [SensorReader(first, channels_first=None) for first in observations[0]]
    if {len(each) for each in observations} != {len(sensors)} or not sensors:
        raise ValueError("its records do not all have the same observations")
    values = sum(sensor.size for sensor in sensors) + layout.continuous + sum(layout.branches)
    if 4 * values * len(records) > MAX_BYTES:
        raise ValueError(f"it decodes to more than the limit of {MAX_BYTES:,} bytes")
    done, late = (
        np.array([getattr(r, name) for r in records]) for name in ("done", "max_step_reached")
    )
    return Demo(
        header.name,
        behavior.name,
        [
            sensor.read(column)
            for sensor, column in zip(sensors, zip(*observations, strict=True), strict=True)
        ],
        *layout.decode(actions),
        layout.branches,
        layout.allowed(records),
        rewards=np.array([record.reward for record in records]),
        terminated=done & ~late,
        truncated=done & late,
        ids=np.array([record.id for record in records]),
        action_offset=int(bare or at < len(data) or not header.steps),
    )


def _is_bare(message: bytes) -> bool:
    """Up to API-11 a file held records alone, which have fields that a step does not."""
    try:
        step = pb.DemoStep.FromString(message)
    except DecodeError:
        return True
    return len(UnknownFieldSet(step)) > 0


def write_demo(
    path: str | os.PathLike[str], behavior: pb.Behavior, steps: Iterable[pb.DemoStep]
) -> None:
    """Each step holds the answer to its own observation, which is how ML-Agents pairs them."""
    header, total = pb.DemoHeader(api_version=1, name="mate_like"), 0.0
    with tempfile.TemporaryDirectory(dir=Path(path).parent) as folder:
        with Path(folder, "draft").open("wb") as file:
            file.write(bytes(_HEADER_BYTES) + delimited(behavior.SerializeToString()))
            for step in steps:
                file.write(delimited(step.SerializeToString()))
                header.steps += 1
                header.episodes += step.record.done
                total += step.record.reward
            header.mean_reward = total / max(header.episodes, 1)
            file.seek(0)
            file.write(delimited(header.SerializeToString()))
        Path(folder, "draft").replace(path)
