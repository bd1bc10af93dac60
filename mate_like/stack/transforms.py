"""Changes of observations and actions, as plain objects that wrappers and agents both use."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array, Space, Tree, leaves_of, map_tree, put, take, zeros
from mate_like.core.checks import whole_number
from mate_like.core.errors import ConfigError
from mate_like.core.simulator import MAX_FRAME_BYTES
from mate_like.core.spec import GameSpec
from mate_like.kernels.threads import Splitter
from mate_like.stack.view import TeamView

ALL = slice(None)  # of the worlds
MAX_VALUES = 2**24  # in one agent's observation


@dataclass(frozen=True)
class Setting:
    """Where a transform works. `team` has the spaces that the transforms before it leave."""

    game: GameSpec
    team: TeamView
    num_worlds: int = 1
    rows: int = 1  # agents in each world
    threads: int | None = 1

    def splitter(self) -> Splitter:
        return Splitter(self.threads)


def check_size(space: Space, agents: int, times: int = 1) -> None:
    """Refuse observations, `times` as large as `space`, that are past the limits of size."""
    leaves = leaves_of(space)
    values = times * sum(math.prod(leaf.shape) for leaf in leaves)
    size = times * agents * sum(math.prod(leaf.shape) * leaf.dtype.itemsize for leaf in leaves)
    if values > MAX_VALUES or size > MAX_FRAME_BYTES:
        raise ConfigError(
            f"Observations of {values:,} values, {size / 2**30:,.1f} GiB per step in all, are past "
            f"the limit of {MAX_VALUES:,} values and {MAX_FRAME_BYTES // 2**30} GiB."
        )


class ObservationTransform(ABC):
    """Maps one team's `(worlds, agents, ...)` observations into `space`. It may work in place."""

    space: Space
    has_memory = False
    # The wrappers whose observations it can read, besides the game's own; None for any.
    FOLLOWS: ClassVar[tuple[str, ...] | None] = ()

    @abstractmethod
    def apply(self, observation: Tree, worlds: Array | slice = ALL) -> Tree:
        """`observation` has the rows of `worlds`."""

    def advance(self, observation: Tree, holding: Array) -> Tree:
        """Like `apply` in all worlds, but those that are `holding` keep their memory as it is."""
        return self.apply(observation)

    def forget(self, agents: object) -> None:  # noqa: B027 - most have nothing to forget
        """New episodes begin for these worlds, or these `(worlds, agents)`."""


class ActionTransform(ABC):
    """Maps one team's `(worlds, agents, ...)` actions from `space` into the space below."""

    space: Space

    @abstractmethod
    def __call__(self, action: Tree, worlds: Array | slice = ALL) -> Tree: ...

    def begin(self, worlds: Array, observation: Tree) -> None:  # noqa: B027
        """New episodes begin, with these of the game's own observations."""


class Stack(ObservationTransform):
    """The last `n` observations side by side on the last axis, oldest first, with zeros before."""

    has_memory = True
    FOLLOWS = None

    def __init__(self, setting: Setting, n: int) -> None:
        self.n = whole_number("n", n, 1, 1024)
        check_size(setting.team.observation_space, setting.num_worlds * setting.rows, self.n)
        self.space = self._stacked(setting.team.observation_space)
        self.history = zeros(self.space, setting.num_worlds, setting.rows)

    def _stacked(self, space: Space) -> Space:
        if isinstance(space, spaces.Dict):
            return spaces.Dict([(key, self._stacked(entry)) for key, entry in space.items()])
        if not isinstance(space, spaces.Box) or not space.shape:
            raise ConfigError(f"StackObservations needs arrays in a Box, not {space}.")
        low, high = np.minimum(space.low, 0), np.maximum(space.high, 0)
        return spaces.Box(np.tile(low, self.n), np.tile(high, self.n), dtype=space.dtype.type)

    def forget(self, agents: object) -> None:
        map_tree(lambda history: history.__setitem__(agents, 0), self.history)

    def apply(self, observation: Tree, worlds: Array | slice = ALL) -> Tree:
        def push(history: Array, newest: Array) -> Array:
            stacked = np.concatenate([history[worlds][..., newest.shape[-1] :], newest], axis=-1)
            history[worlds] = stacked
            return stacked

        return map_tree(push, self.history, observation)

    def advance(self, observation: Tree, holding: Array) -> Tree:
        """`holding` is `(worlds, 1)`, or marks single agents."""
        if not np.count_nonzero(holding):
            return self.apply(observation)
        held = np.broadcast_to(holding, leaves_of(self.history)[0].shape[:2]).nonzero()
        before = take(self.history, held)
        stacked = self.apply(observation)
        put(stacked, held, before)
        put(self.history, held, before)
        return stacked


class UnitActions(ActionTransform):
    """Maps actions in ±1 onto a team's own box."""

    def __init__(self, setting: Setting) -> None:
        team, box = setting.team, setting.team.action_space
        if not isinstance(box, spaces.Box) or not box.is_bounded():
            raise ConfigError(f"RescaledAction needs a bounded Box, not {team.name}'s {box}.")
        self.space = spaces.Box(-1.0, 1.0, box.shape, np.float32)
        # Whole rows, because NumPy is slow to broadcast over a short last axis.
        shape = setting.num_worlds, setting.rows, *box.shape
        self.centre = np.broadcast_to((box.high + box.low) / 2, shape).copy()
        self.reach = np.broadcast_to((box.high - box.low) / 2, shape).copy()
        self.centred = not self.centre.any()

    def __call__(self, action: Array, worlds: Array | slice = ALL) -> Array:
        scaled: Array = action * self.reach[worlds]
        return scaled if self.centred else scaled + self.centre[worlds]
