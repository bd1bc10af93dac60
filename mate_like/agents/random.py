"""The opponent that every game has."""

from typing import Any

import numpy as np
from gymnasium import spaces

from mate_like.agents.member import Member
from mate_like.agents.policy import Policy
from mate_like.core.arrays import Array, Space, Tree, map_tree
from mate_like.core.errors import ConfigError
from mate_like.stack.infos import Info
from mate_like.stack.turn import Turn


class RandomPolicy(Policy):
    """Draws each action from its space, within the action mask if there is one."""

    reads = None

    def act(self, turn: Turn) -> Tree:
        if turn.team.action_space is None:
            raise ConfigError("Outside a seat, give RandomAgent its action_space first.")
        return map_tree(lambda space: _sample(turn, space), turn.team.action_space)


def _sample(turn: Turn, space: Space) -> Array:
    if isinstance(space, spaces.Box):
        shares = turn.random(*space.shape)
        if not space.is_bounded():
            return np.asarray(
                np.clip(np.log((shares + 1e-9) / (1 - shares)), space.low, space.high)
            )
        reach = space.high.astype(float) - space.low + (space.dtype.kind != "f")
        values = space.low + shares * reach
        return np.asarray(values if space.dtype.kind == "f" else np.floor(values))
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return turn.random(*(space.shape or ())) < 0.5
    sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
    scores = (1 - turn.random(sizes.sum())) * turn.info.get("action_mask", 1)
    choices = [branch.argmax(axis=-1) for branch in np.split(scores, sizes.cumsum()[:-1], axis=-1)]
    return np.asarray(
        np.stack(choices, axis=-1).reshape(*scores.shape[:2], *(space.shape or ())) + space.start
    )


class RandomAgent(Member):
    """Draws each action from its space, within the action mask if there is one.

    Args:
        seed: Combined with each episode's own seed.
    """

    def observe(self, observation: Any, info: Info | None = None) -> None:
        self._start_if_needed(observation)
        super().observe(observation, info)

    def act(
        self, observation: Any, info: Info | None = None, deterministic: bool | None = None
    ) -> Any:
        self._start_if_needed(observation)
        return super().act(observation, info, deterministic)

    def _start_if_needed(self, observation: Any) -> None:
        """It remembers nothing, so it does not insist on a `reset`."""
        if self._play is None and self._first is None:
            Member.reset(self, observation)

    def make_policy(self) -> RandomPolicy:
        return RandomPolicy(self.given_seed)
