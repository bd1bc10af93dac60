"""A batch of worlds in one form, whatever the game and the seat."""

import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from mate_like.training.networks import Sizes
from mate_like.training.scales import Scale

Array = NDArray[Any]


class Outcome(NamedTuple):
    """What a step or a reset brings. Arrays start with `(worlds, agents)`, except for `states`."""

    observations: Array
    states: Array | None
    masks: Array | None
    rewards: Array
    terminated: Array
    ended: Array
    acting: Array
    info: dict[str, Any]


class Worlds:
    """Steps a vector environment that resets on the step after an end, and scales what it shows."""

    def __init__(self, env: Any, with_states: bool) -> None:
        self.env, self.count, self.with_states = env, env.num_envs, with_states
        (self.team,) = env.view.teams
        space = self.team.action_space
        width = spaces.flatdim(self.team.observation_space)
        self.has_state = isinstance(env.game.state_space, spaces.Box)
        state = spaces.flatdim(env.game.state_space) if self.has_state else width * self.team.rows
        numbers = math.prod(space.shape)
        choices = 0 if isinstance(space, spaces.Box) else spaces.flatdim(space) // numbers
        self.sizes = Sizes(self.team.rows, width, state, numbers, choices)
        self.scales = {"observations": Scale(width), "states": Scale(state)}

    def adapt(self) -> None:
        """Bring the scales up to date."""
        for scale in self.scales.values():
            scale.adapt()

    def reset(self, seed: int) -> Outcome:
        """Begin episodes that no other seed has."""
        seeds = np.random.default_rng(seed).integers(2**53, size=self.count).tolist()
        observations, info = self.env.reset(seed=seeds)
        no = np.zeros(self.count, bool)
        return self._outcome(observations, np.zeros(self.count), no, no, info)

    def step(self, actions: Array) -> Outcome:
        """Take `(worlds, agents, numbers)` actions."""
        space = self.team.action_space
        actions = actions.reshape(self.count, self.sizes.agents, *space.shape)
        if isinstance(space, spaces.Box):
            actions = actions.clip(space.low, space.high)
        return self._outcome(*self.env.step(actions.reshape(self.env.action_space.shape)))

    def _outcome(
        self, observations: Array, rewards: Array, terminated: Array, truncated: Array, info: Any
    ) -> Outcome:
        shape = self.count, self.sizes.agents

        def by_agent(values: Array) -> Array:
            return np.broadcast_to(values.reshape(self.count, -1), shape).copy()

        observations, states = observations.reshape(*shape, -1), None
        if self.with_states:
            states = self.env.state() if self.has_state else observations
            states = self.scales["states"](states.reshape(self.count, -1))
        ended = by_agent(terminated | truncated)
        return Outcome(
            self.scales["observations"](observations),
            states,
            info["action_mask"].reshape(*shape, -1) if self.team.masked else None,
            by_agent(rewards),
            by_agent(terminated),
            ended,
            by_agent(info["acting"]) & ~ended if "acting" in info else ~ended,
            info,
        )
