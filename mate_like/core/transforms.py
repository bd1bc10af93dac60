"""Changes of observations and actions, as plain objects that wrappers and agents both use."""

from abc import ABC, abstractmethod

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array, Space, Tree
from mate_like.core.errors import ConfigError
from mate_like.core.view import TeamView


class ObservationTransform(ABC):
    """Maps one team's `(worlds, agents, ...)` observations into `space`. It may work in place."""

    space: Space

    @abstractmethod
    def apply(self, observation: Tree) -> Tree:
        """The observations of all worlds after a step."""

    def begin(self, worlds: Array, observation: Tree) -> Tree:
        """The first observations of some worlds' new episodes."""
        return self.apply(observation)


class UnitActions:
    """Maps actions in ±1 onto a team's own box."""

    def __init__(self, team: TeamView) -> None:
        box = team.action_space
        if not isinstance(box, spaces.Box) or not box.is_bounded():
            raise ConfigError(f"RescaledAction needs a bounded Box, not {team.name}'s {box}.")
        self.space = spaces.Box(-1.0, 1.0, box.shape, np.float32)
        # Whole rows, because NumPy is slow to broadcast over a short last axis.
        self.centre = np.stack([(box.high + box.low) / 2] * team.size)[None]
        self.reach = np.stack([(box.high - box.low) / 2] * team.size)[None]
        self.centred = not self.centre.any()
        self.safe = np.float32(1e30)  # far outside any box, yet finite after scaling

    def __call__(self, action: Array) -> Array:
        scaled: Array = np.minimum(np.maximum(action, -self.safe), self.safe) * self.reach
        return scaled if self.centred else scaled + self.centre
