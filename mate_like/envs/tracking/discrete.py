"""Discrete sets of actions."""

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.checks import whole_number
from mate_like.core.errors import ConfigError


def action_grid(team: str, levels: int) -> Array:
    """Action k as shares of an agent's limits: a square grid, bent into a disc for targets."""
    if whole_number("levels", levels, 3, 1001) % 2 == 0:
        raise ConfigError(f"levels must be odd, so that one action is to hold still; got {levels}.")
    steps = np.linspace(-1, 1, levels)
    grid = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    if team == "target":
        grid *= (abs(grid).max(axis=1) / np.hypot(*grid.T).clip(1e-9))[:, None]
    return grid.astype(np.float32)


def nearest_actions(grid: Array, shares: Array) -> Array:
    distances = np.square(shares[..., None, :] - grid).sum(axis=-1)
    return np.asarray(distances.argmin(axis=-1))
