"""Rewards of the user's own, for any game."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mate_like.core.arrays import Tree, per_agent
from mate_like.core.errors import ConfigError, RewardFunctionError
from mate_like.core.frame import Frame
from mate_like.stack.infos import Info, info_map
from mate_like.stack.layer import Restart
from mate_like.stack.view import View
from mate_like.stack.wrapper import Env, Wrapper


class RewardFromInfo(Wrapper):
    """Each agent that you play earns `function(name, reward, agents_info_map)`.

    The map has every agent's own `info` by name, such as `camera_0`, scripted agents' too.
    """

    def __init__(self, env: Env, function: Callable[[str, float, dict[str, Info]], float]) -> None:
        if not callable(function):
            raise ConfigError(f"Expected a function of (name, reward, infos), not {function!r}.")
        self.function = function
        super().__init__(env, function=function)

    def build(self, view: View) -> View:
        self.done = {
            team.index: np.zeros((self.core.num_worlds, team.size), bool) for team in view.teams
        }
        return replace(view, individual=view.seat != "agent")

    def restart(self, request: Restart) -> Frame:
        frame = self.inner.restart(request)
        for done in self.done.values():
            done[request.worlds] = False
        return frame

    def advance(self, actions: list[Tree]) -> Frame:
        resting = self.core.activity.resting
        frame, game = self.inner.advance(actions), self.view.game
        maps = [info_map(frame, self.core.view, world) for world in range(len(frame.over))]
        for team in self.view.teams:
            part, done = frame.teams[team.index], self.done[team.index]
            part.reward = rewards = per_agent(part.reward, team.size).copy()
            for world, index in np.argwhere(~(done | resting[:, None])).tolist():
                if frame.seat is None or frame.seat[world] == index:
                    name = f"{team.name}_{index}"
                    rewards[world, index] = self.function(
                        name, rewards.item(world, index), maps[world]
                    )
                    if not math.isfinite(rewards[world, index]):
                        raise RewardFunctionError(
                            f"The reward of {name} is {rewards[world, index]}."
                        )
            if game.teams[team.index].individual_ends and not game.endless:
                done |= np.logical_or(*frame.ends(team.index, team.size))
        return frame
