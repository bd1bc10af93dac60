"""Any space in the plain form that most learners take: one vector in, and one choice out."""

import math

import numpy as np
from gymnasium import spaces

from mate_like.agents.networks.inputs import Part, choices_of
from mate_like.agents.networks.sampling import branch_sizes
from mate_like.core.arrays import Array, Space, Tree, leaves_of, map_tree
from mate_like.core.checks import whole_number
from mate_like.core.errors import ConfigError
from mate_like.stack.action_wrapper import ActionWrapper
from mate_like.stack.layer import Env
from mate_like.stack.observation_wrapper import ObservationWrapper
from mate_like.stack.turn import Turn
from mate_like.stack.view import TeamView

MAX_CHOICES = 2**16


class FlatObservation(ObservationWrapper):
    """Each agent's observation as one vector of float32, in which choices are one-hot.

    Args:
        env: The environment to wrap.
        team: The team that it is for; by default every team that the user plays.
    """

    pure, reads_info = True, False

    def prepare(self, team: TeamView) -> None:
        self.below = team.observation_space

    def space(self, space: Space) -> Space:
        boxes = [spaces.flatten_space(leaf) for leaf in leaves_of(space)]
        low, high = (np.hstack([getattr(box, end) for box in boxes]) for end in ("low", "high"))
        return spaces.Box(low.astype(np.float32), high.astype(np.float32))

    def observation(self, turn: Turn) -> Array:
        def flat(leaf: Space, values: Array) -> Array:
            shape = leaf.shape or ()
            rows = values.reshape(-1, *shape) - getattr(leaf, "start", 0)
            return Part(None, shape, choices_of(leaf)).flat(rows).reshape(*values.shape[:2], -1)

        parts = leaves_of(map_tree(flat, self.below, turn.observations))
        return np.concatenate(parts, axis=-1, dtype=np.float32)


class DiscreteAction(ActionWrapper):
    """One number stands for a whole action, in any game. Its first value changes fastest.

    `info["action_mask"]`, if there is one, then allows the numbers whose choices are all allowed.

    Args:
        env: The environment to wrap.
        levels: How many evenly spaced values each continuous one can take.

    Raises:
        ConfigError: A Box has no bounds, or there would be more than 65,536 actions.
    """

    reads, whole_batch, checked = None, True, True
    reaches_scripted = False

    def __init__(self, env: Env, levels: int = 5) -> None:
        super().__init__(env)
        self.levels = whole_number("levels", levels, 2, MAX_CHOICES)

    def prepare(self, team: TeamView) -> None:
        leaves = leaves_of(team.action_space)
        values = [self._values_of(leaf) for leaf in leaves]
        sizes = [len(each) for branches in values for each in branches]
        self.count = math.prod(sizes)
        if self.count > MAX_CHOICES:
            raise ConfigError(
                f"{team.action_space} has {self.count:,} actions at {self.levels} levels, and the "
                f"limit is {MAX_CHOICES:,}."
            )
        digits = iter(np.unravel_index(np.arange(self.count), sizes, order="F"))
        self.tables: list[Array] = []  # for each leaf of the space, its part of every action
        self.allowed_by: list[tuple[int, Array]] = []  # each branch's size, and its choices
        for leaf, branches in zip(leaves, values, strict=True):
            chosen = [next(digits) for _ in branches]
            table = np.stack([each[digit] for each, digit in zip(branches, chosen, strict=True)], 1)
            self.tables.append(table.reshape(self.count, *leaf.shape).astype(leaf.dtype))
            if not isinstance(leaf, spaces.Box):
                self.allowed_by += zip(map(len, branches), chosen, strict=True)
        self.below = team.action_space
        self.reads_info = team.masked

    def _values_of(self, leaf: Space) -> list[Array]:
        """What each of its numbers can be."""
        if not isinstance(leaf, spaces.Box):
            sizes = branch_sizes(leaf)
            starts = np.broadcast_to(np.ravel(getattr(leaf, "start", 0)), sizes.shape)
            return [start + np.arange(size) for start, size in zip(starts, sizes, strict=True)]
        if not leaf.is_bounded():
            raise ConfigError(f"DiscreteAction needs a bounded Box, not {leaf}.")
        return list(np.linspace(leaf.low.ravel(), leaf.high.ravel(), self.levels, axis=1))

    def space(self, space: Space) -> Space:
        return spaces.Discrete(self.count)

    def action(self, turn: Turn, actions: Array) -> Tree:
        tables = iter(self.tables)
        return map_tree(lambda _: next(tables).take(actions, axis=0), self.below)

    def observe(self, turn: Turn) -> None:
        if not turn.team.masked:
            return
        below, start = turn.info["action_mask"], 0
        mask = np.ones((*below.shape[:2], self.count), np.int8)
        for size, chosen in self.allowed_by:
            mask &= below[..., start + chosen] != 0
            start += size
        turn.info["action_mask"] = mask
