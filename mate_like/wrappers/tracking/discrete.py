"""Discrete actions. Built-in agents keep to continuous ones; users' agents may use either."""

from typing import cast

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from mate_like.core.arrays import Array, Space
from mate_like.core.checks import whole_number
from mate_like.core.errors import ConfigError
from mate_like.envs.tracking.records import HEADER, STEP_SIZE
from mate_like.stack.action_wrapper import ActionWrapper
from mate_like.stack.layer import Env
from mate_like.stack.turn import Turn
from mate_like.stack.view import TeamView


class _Discrete(ActionWrapper):
    GAME = "tracking"
    reads: str | None = None
    reads_info = False
    pure, reversible, checked, gives_own_actions = True, True, True, True

    def __init__(self, env: Env, levels: int = 5) -> None:
        super().__init__(env)
        self.levels, self.normalized_action_grid = levels, self.discrete_action_grid(levels)

    @classmethod
    def discrete_action_grid(cls, levels: int) -> Array:
        """Action k as shares of an agent's limits: a square grid, bent into a disc for targets."""
        if whole_number("levels", levels, 3, 1001) % 2 == 0:
            raise ConfigError(f"levels must be odd, so that one action holds still; got {levels}.")
        steps = np.linspace(-1, 1, levels)
        grid = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
        if cls.TEAM == "target":
            grid *= (abs(grid).max(axis=1) / np.hypot(*grid.T).clip(1e-9))[:, None]
        return grid.astype(np.float32)

    def prepare(self, team: TeamView) -> None:
        box = cast(spaces.Box, self.core.game.teams[team.index].action_space)
        self.memory = {"limits": box.high}
        # What rules add to an action stays 0.
        self.grid = np.pad(self.normalized_action_grid, [(0, 0), (0, len(box.high) - 2)])

    def space(self, space: Space) -> Space:
        return spaces.Discrete(len(self.normalized_action_grid))

    def action(self, turn: Turn, actions: Array) -> Array:
        continuous: Array = self.grid.take(actions, axis=0)
        continuous *= turn.memory["limits"]
        return continuous

    def reverse_action(self, action: ArrayLike) -> Array:
        """The discrete actions nearest to the team's continuous ones."""
        limits = self.stations[0].store.memory["limits"]
        if self.view.seat == "agent":
            limits = limits[:, 0]
        shares = np.asarray(action) / (limits if self.core.batched else limits[0])
        gaps = shares[..., None, :] - self.grid
        return np.asarray(np.square(gaps).sum(axis=-1).argmin(axis=-1))


class DiscreteCamera(_Discrete):
    """Action k turns by level `k % levels` and zooms by level `k // levels`.

    Args:
        env: The environment to wrap.
        levels: An odd number, from 3.
    """

    TEAM = "camera"


class DiscreteTarget(_Discrete):
    """Action k moves by level `k % levels` in x and `k // levels` in y, within the own step.

    Args:
        env: The environment to wrap.
        levels: An odd number, from 3.
    """

    TEAM = "target"
    reads = "step_size"

    def begin(self, turn: Turn) -> None:
        steps = turn.observations
        if steps.ndim == 3:  # an agent outside a seat has only its observation
            steps = steps[..., HEADER + STEP_SIZE]
        turn.memory["limits"] = steps[..., None]
