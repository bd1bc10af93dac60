"""Discrete sets of actions."""

from typing import cast

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array
from mate_like.core.checks import whole_number
from mate_like.core.errors import ConfigError
from mate_like.envs.tracking.records import HEADER, STEP_SIZE
from mate_like.stack.transforms import ALL, ActionTransform, Setting


def action_grid(team: str, levels: int) -> Array:
    """Action k as shares of an agent's limits: a square grid, bent into a disc for targets."""
    if whole_number("levels", levels, 3, 1001) % 2 == 0:
        raise ConfigError(f"levels must be odd, so that one action is to hold still; got {levels}.")
    steps = np.linspace(-1, 1, levels)
    grid = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    if team == "target":
        grid *= (abs(grid).max(axis=1) / np.hypot(*grid.T).clip(1e-9))[:, None]
    return grid.astype(np.float32)


class DiscreteActions(ActionTransform):
    def __init__(self, setting: Setting, levels: int = 5) -> None:
        team = setting.game.teams[setting.team.index]
        self.grid, self.is_target = action_grid(team.name, levels), team.name == "target"
        self.space = spaces.Discrete(len(self.grid))
        self.limits = np.tile(
            cast(spaces.Box, team.action_space).high, (setting.num_worlds, setting.rows, 1)
        )

    def begin(self, worlds: Array, observation: Array) -> None:
        if self.is_target:
            self.limits[worlds] = observation[..., HEADER + STEP_SIZE, None]

    def __call__(self, action: Array, worlds: Array | slice = ALL) -> Array:
        actions: Array = self.grid.take(action, axis=0)
        actions *= self.limits[worlds]
        return actions

    def nearest(self, action: Array, worlds: int | slice) -> Array:
        shares = action / self.limits[worlds]
        return np.asarray(np.square(shares[..., None, :] - self.grid).sum(axis=-1).argmin(axis=-1))
