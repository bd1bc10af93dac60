"""The contract between a game and everything above it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from mate_like.core.arrays import Array, Tree, leaves_of, reuse_freed_memory, take
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.core.spec import GameSpec

Wanted: TypeAlias = frozenset[str]
"""What a frame must carry beyond rewards, flags and info: `<team>.observation`, and names from
`GameSpec.fields`. A simulator may leave out the rest."""

MAX_WORLDS = 2**20
MAX_FRAME_BYTES = 4 * 2**30


@dataclass(frozen=True)
class Episodes:
    """The episodes that a reset begins. Each array has one row per entry of `worlds`.

    Attributes:
        worlds: Distinct indices.
        keys: Of uint64. All of an episode's randomness must come from its key.
        parameters: Values by name. The others keep their defaults.
        states: Start from these instead of from a random position.
    """

    worlds: Array
    keys: Array
    parameters: Mapping[str, Array] = field(default_factory=dict)
    states: Array | None = None

    def select(self, rows: Array) -> "Episodes":
        states = None if self.states is None else self.states[rows]
        return Episodes(
            self.worlds[rows], self.keys[rows], take(dict(self.parameters), rows), states
        )


class Simulator(ABC):
    """A batch of independent worlds of one game.

    Actions arrive checked, as one `(worlds, agents, ...)` array per team. Frames are made of new
    arrays. A world whose episode is over holds still, repeats its flags and earns zero until it
    is reset. A call that raises `ConfigError` has changed nothing.

    Args:
        spec: What `describe` said about the scenario.
        num_worlds: The size of the batch.
        threads: The most threads to use; None leaves that to the simulator.
    """

    trusts_client = False  # in a private server, whose one client is the program that started it
    can_pause = False

    def __init__(self, spec: GameSpec, num_worlds: int = 1, threads: int | None = None) -> None:
        self.spec = spec
        self.num_worlds = num_worlds
        self.threads = threads
        reuse_freed_memory(4 * frame_bytes(spec, num_worlds))

    @classmethod
    def describe(cls, config: Mapping[str, Any]) -> GameSpec:
        """Check a scenario, given as JSON data, and say what its game is like."""
        raise NotImplementedError(f"{cls.__name__} does not describe a game of its own.")

    @classmethod  # noqa: B027 - most games have nothing to check
    def check(cls, spec: GameSpec, episodes: Episodes) -> None:
        """Raise `ConfigError` if `reset` would. A client asks this before it asks any server."""

    @classmethod
    def memory_bytes(cls, spec: GameSpec, num_worlds: int) -> int:
        """About how much memory such a simulator needs at its peak, apart from its frames.

        A server counts it against its limit before it makes the simulator.
        """
        return 0

    @abstractmethod
    def reset(self, episodes: Episodes, wanted: Wanted) -> Frame:
        """Begin new episodes, and return the rows of those worlds alone."""

    @abstractmethod
    def step(self, actions: Sequence[Tree], wanted: Wanted) -> Frame:
        """Advance every world that is not over."""

    def pause(self, worlds: Array) -> None:
        """Have the next step treat the worlds in this mask as ended ones, but keep their flags.

        It is optional: a simulator that has it sets `can_pause`.
        """
        raise NotImplementedError(f"{type(self).__name__} cannot pause a world.")

    def read(self, wanted: Wanted) -> dict[str, Array]:
        """Optional fields as they are now, without a step."""
        raise ConfigError(f"The game '{self.spec.name}' has no fields to read.")

    def render(self, world: int) -> Array:
        """A `(height, width, 3)` picture of one world, in bytes."""
        raise ConfigError(f"The game '{self.spec.name}' cannot be drawn.")

    def close(self) -> None:  # noqa: B027 - most simulators hold nothing
        """Free what the simulator holds. It may be called twice."""


def frame_bytes(spec: GameSpec, num_worlds: int) -> int:
    """The size of one step's observations."""
    leaves = [
        (team.size, leaf) for team in spec.teams for leaf in leaves_of(team.observation_space)
    ]
    sizes = (size * math.prod(leaf.shape) * leaf.dtype.itemsize for size, leaf in leaves)
    return num_worlds * int(sum(sizes))


def check_size(spec: GameSpec, num_worlds: int) -> None:
    size = frame_bytes(spec, num_worlds)
    if num_worlds > MAX_WORLDS or size > MAX_FRAME_BYTES:
        raise ConfigError(
            f"{num_worlds:,} worlds with {size / 2**30:,.1f} GiB of observations per step are past "
            f"the limit of {MAX_WORLDS:,} worlds and {MAX_FRAME_BYTES // 2**30} GiB."
        )
