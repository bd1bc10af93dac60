"""Discrete actions. Built-in agents keep to continuous ones; users' agents may use either."""

from typing import Any

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array
from mate_like.core.frame import Frame
from mate_like.core.layer import Restart
from mate_like.core.simulator import Wanted
from mate_like.core.view import View
from mate_like.envs.tracking.discrete import action_grid, nearest_actions
from mate_like.wrappers.base import Env
from mate_like.wrappers.tracking.base import TrackingWrapper


class _Discrete(TrackingWrapper):
    TEAM: str
    limits: Array  # of each agent's own action, (worlds or 1, agents, 2)

    def __init__(self, env: Env, levels: int = 5) -> None:
        self.levels, self.normalized_action_grid = levels, self.discrete_action_grid(levels)
        super().__init__(env, levels=levels)

    @classmethod
    def discrete_action_grid(cls, levels: int) -> Array:
        return action_grid(cls.TEAM, levels)

    def build(self, view: View) -> View:
        self.counts_for(view)
        team = self.played(view, self.TEAM)
        self.need_own_actions(view, team)
        high = view.game.teams[team.index].action_space.high  # type: ignore[attr-defined]
        self.limits = np.tile(high, (self.core.num_worlds, team.size, 1))
        space = spaces.Discrete(self.levels**2)
        return view.with_team(team, action_space=space, decoders=(self._decode,))

    def _decode(self, choices: Array) -> Array:
        actions: Array = self.normalized_action_grid.take(choices, axis=0)
        actions *= self.limits
        return actions

    def reverse_action(self, action: Any) -> Array:
        """The discrete actions nearest to the team's continuous ones."""
        shares = np.asarray(action) / (self.limits if self.core.batched else self.limits[0])
        return nearest_actions(self.normalized_action_grid, shares)


class DiscreteCamera(_Discrete):
    """Action k turns by level `k % levels` and zooms by level `k // levels`."""

    TEAM = "camera"


class DiscreteTarget(_Discrete):
    """Action k moves by level `k % levels` in x and `k // levels` in y, within the own step."""

    TEAM = "target"

    def require(self, wanted: Wanted) -> Wanted:
        return self.inner.require(wanted | {"target.step_size"})

    def restart(self, request: Restart) -> Frame:
        frame = self.inner.restart(request)
        self.limits[request.worlds] = frame.fields["target.step_size"][..., None]
        return frame
