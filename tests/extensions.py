"""Policies and wrappers as users would write them."""

from typing import ClassVar

import numpy as np
from gymnasium import spaces

import mate_like as mate


class Talker(mate.Policy):
    """Its moves follow from its memory, its luck, its info and what it hears."""

    memory: ClassVar = {"mood": np.zeros(2, np.float32), "steps": 0}

    def speak(self, turn):
        return turn.memory["mood"] + turn.random(2).astype(np.float32)

    def act(self, turn):
        turn.memory["steps"] += 1
        turn.memory["mood"] = np.sin(turn.inbox.sum(axis=2) + turn.observations[..., 13:15])
        earned = turn.info["raw_reward"] + turn.memory["steps"] + turn.arrived.sum(axis=2)
        return 300 * turn.memory["mood"] + earned[..., None]


class Drift(mate.Policy):
    """Suits any game with continuous actions."""

    def prepare(self, team):
        self.memory = {"way": np.zeros(team.action_space.shape)}

    def act(self, turn):
        turn.memory["way"] += turn.random(*turn.team.action_space.shape) - 0.5
        return turn.memory["way"].clip(-1, 1) * turn.team.action_space.high


class Fog(mate.ObservationWrapper):
    def __init__(self, env, density=0.1):
        super().__init__(env)
        self.density = density

    def observation(self, turn):
        clear = turn.random(*[1] * (turn.observations.ndim - 2)) > self.density
        space = turn.team.observation_space
        return np.clip(turn.observations * clear, space.low, space.high)


class Clock(mate.ObservationWrapper):
    """Appends the number of observations so far."""

    memory: ClassVar = {"count": np.zeros(1, np.float32)}

    def space(self, space):
        if len(space.shape) != 1:
            raise mate.ConfigError("Clock is for vectors.")
        return spaces.Box(-np.inf, np.inf, (space.shape[0] + 1,))

    def observation(self, turn):
        turn.memory["count"] += 1
        return np.concatenate([turn.observations, turn.memory["count"]], axis=-1)


class Sticky(mate.ActionWrapper):
    """Now and then repeats the last action."""

    def prepare(self, team):
        self.memory = {"last": np.zeros(team.action_space.shape, team.action_space.dtype)}

    def action(self, turn, actions):
        fresh = turn.random() > 0.3
        turn.memory["last"][fresh] = actions[fresh]
        return turn.memory["last"]


class Patience(mate.RewardWrapper):
    """Pays a little more with each step."""

    memory: ClassVar = {"steps": 0}

    def reward(self, turn, rewards):
        turn.memory["steps"] += 1
        return rewards + turn.memory["steps"] + turn.random()
