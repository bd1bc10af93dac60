"""Any space in the plain form that most learners take: one vector in, and one choice out."""

import math
from collections.abc import Mapping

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
from mate_like.stack.view import TeamView, View

MAX_CHOICES = 2**16


class FlatObservation(ObservationWrapper):
    """Each agent's observation as one vector of float32, in which choices are one-hot.

    Args:
        env: The environment to wrap.
        team: The team that it is for; by default every team that the user plays.
    """

    pure, reads_info = True, False
    below: Mapping[str, Space] = {}  # by team

    def prepare(self, team: TeamView) -> None:
        self.below = {**self.below, team.name: team.observation_space}

    def space(self, space: Space) -> Space:
        boxes = [spaces.flatten_space(leaf) for leaf in leaves_of(space)]
        low, high = (np.hstack([getattr(box, end) for box in boxes]) for end in ("low", "high"))
        return spaces.Box(low.astype(np.float32), high.astype(np.float32))

    def observation(self, turn: Turn) -> Array:
        def flat(leaf: Space, values: Array) -> Array:
            shape = leaf.shape or ()
            rows = values.reshape(-1, *shape) - getattr(leaf, "start", 0)
            return (
                Part(None, shape, choices_of(leaf))
                .flat(rows)
                .reshape(*values.shape[:2], spaces.flatdim(leaf))
            )

        parts = leaves_of(map_tree(flat, self.below[turn.team.name], turn.observations))
        return np.concatenate(parts, axis=-1, dtype=np.float32)


class _Grid:
    """All actions of a space, by number."""

    def __init__(self, space: Space, levels: int) -> None:
        self.space, leaves = space, leaves_of(space)
        values = [_values_of(leaf, levels) for leaf in leaves]
        sizes = [len(each) for branches in values for each in branches]
        self.count = math.prod(sizes)
        if self.count > MAX_CHOICES:
            raise ConfigError(
                f"{space} has {self.count:,} actions at {levels} levels, and the limit is "
                f"{MAX_CHOICES:,}."
            )
        digits = iter(np.unravel_index(np.arange(self.count), sizes, order="F"))
        self.tables: list[Array] = []  # for each leaf of the space, its part of every action
        self.in_masks: list[Array] = []  # for each branch, where a mask has every action's choice
        start = 0
        for leaf, branches in zip(leaves, values, strict=True):
            columns = []
            for branch in branches:
                chosen = next(digits)
                columns.append(branch[chosen])
                if not isinstance(leaf, spaces.Box):
                    self.in_masks.append(start + chosen)
                    start += len(branch)
            table = np.stack(columns, axis=1).astype(leaf.dtype)
            self.tables.append(table.reshape(self.count, *leaf.shape))

    def actions(self, numbers: Array) -> Tree:
        tables = iter(self.tables)
        return map_tree(lambda _: next(tables).take(numbers, axis=0), self.space)

    def mask(self, below: Array) -> Array:
        mask = np.ones((*below.shape[:2], self.count), np.int8)
        for places in self.in_masks:
            mask &= below[..., places] != 0
        return mask


def _values_of(leaf: Space, levels: int) -> list[Array]:
    """What each number of an action can be."""
    if not isinstance(leaf, spaces.Box):
        sizes = branch_sizes(leaf)
        starts = np.broadcast_to(np.ravel(getattr(leaf, "start", 0)), sizes.shape)
        return [start + np.arange(size) for start, size in zip(starts, sizes, strict=True)]
    if not leaf.is_bounded():
        raise ConfigError(f"DiscreteAction needs a bounded Box, not {leaf}.")
    return list(np.linspace(leaf.low.ravel(), leaf.high.ravel(), levels, axis=1))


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
    PER_WORLD = frozenset(["action_masks"])
    grids: Mapping[str, _Grid] = {}  # by team

    def __init__(self, env: Env, levels: int = 5) -> None:
        super().__init__(env)
        self.levels = whole_number("levels", levels, 2, MAX_CHOICES)

    def build(self, view: View) -> View:
        self.reads_info = any(team.masked for team in view.teams)
        self.pure = not self.reads_info
        return super().build(view)

    def prepare(self, team: TeamView) -> None:
        self.grids = {**self.grids, team.name: _Grid(team.action_space, self.levels)}

    def space(self, space: Space) -> Space:
        return spaces.Discrete(_Grid(space, self.levels).count)

    def action(self, turn: Turn, actions: Array) -> Tree:
        return self.grids[turn.team.name].actions(actions)

    def observe(self, turn: Turn) -> None:
        if turn.team.masked:
            turn.info["action_mask"] = self.grids[turn.team.name].mask(turn.info["action_mask"])

    def action_masks(self) -> Array:
        """Which numbers are allowed now, for `MaskablePPO`."""
        below, (grid,) = self.env.get_wrapper_attr("action_masks")(), self.grids.values()
        masks = grid.mask(below.reshape(1, -1, below.shape[-1]))
        return masks.reshape(*below.shape[:-1], -1).astype(bool)


class FlatAction(ActionWrapper):
    """A `Dict` of actions as one `Box`, with a score for each choice. The best allowed one wins.

    Args:
        env: The environment to wrap.
        team: The team that it is for; by default every team that the user plays.
    """

    reads, whole_batch = None, True
    reaches_scripted = False

    def build(self, view: View) -> View:
        self.reads_info = any(team.masked for team in view.teams)
        self.pure = not self.reads_info
        return super().build(view)

    def space(self, space: Space) -> Space:
        return spaces.Box(-1, 1, (spaces.flatdim(space),))

    def action(self, turn: Turn, actions: Array) -> Tree:
        masks = turn.info["action_mask"] if turn.team.masked else None

        def take_next(leaf: Space) -> Array:
            nonlocal actions, masks
            own, actions = np.split(actions, [spaces.flatdim(leaf)], axis=-1)
            if not isinstance(leaf, spaces.Box):
                if masks is not None:
                    allowed, masks = np.split(masks, [own.shape[-1]], axis=-1)
                    own = np.where(allowed, own, -np.inf)
                branches = np.split(own, branch_sizes(leaf).cumsum()[:-1], axis=-1)
                own = np.stack([scores.argmax(axis=-1) for scores in branches], axis=-1)
            return own.reshape(*own.shape[:-1], *(leaf.shape or ()))

        return map_tree(take_next, turn.team.action_space)
