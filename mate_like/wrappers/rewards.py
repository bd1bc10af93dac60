"""Rewards of the user's own, for any game."""

from collections.abc import Callable

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.errors import ConfigError
from mate_like.stack.infos import Info, info_map
from mate_like.stack.layer import Env
from mate_like.stack.reward_wrapper import RewardWrapper
from mate_like.stack.turn import Turn


class RewardFromInfo(RewardWrapper):
    """Each agent that you play earns `function(name, reward, agents_info_map)`.

    Args:
        env: The environment to wrap.
        function: Its map has every agent's own `info` by name, such as `camera_0`, scripted
            agents' too.
    """

    reads = None

    def __init__(self, env: Env, function: Callable[[str, float, dict[str, Info]], float]) -> None:
        if not callable(function):
            raise ConfigError(f"Expected a function of (name, reward, infos), not {function!r}.")
        super().__init__(env)
        self.function = function

    def reward(self, turn: Turn, rewards: Array) -> Array:
        frame = turn.frame
        for row, world in enumerate(turn.worlds.tolist()):
            infos = info_map(frame, self.core.view, world)
            agents = range(turn.team.rows) if turn.idle is None else np.flatnonzero(~turn.idle[row])
            for agent in agents:
                name = f"{turn.team.name}_{agent if frame.seat is None else frame.seat[world]}"
                rewards[row, agent] = self.function(name, rewards.item(row, agent), infos)
        return rewards
