"""Discrete actions. Built-in agents keep to continuous ones; users' agents may use either."""

from typing import Any

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.frame import Frame
from mate_like.core.simulator import Wanted
from mate_like.envs.tracking.discrete import DiscreteActions, action_grid
from mate_like.stack.layer import Restart
from mate_like.stack.view import View
from mate_like.stack.wrapper import Env
from mate_like.wrappers.tracking.base import TrackingWrapper


class _Discrete(TrackingWrapper):
    TEAM: str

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
        self.actions = DiscreteActions(self.setting(view, team, team.size), self.levels)
        recipe = tuple(
            step for step in team.recipe if step[0] not in ("RescaledAction", self.class_name())
        )
        changes = {
            "action_space": self.actions.space,
            "decoders": (self.actions,),
            "recipe": recipe,
        }
        return view.with_team(team, **changes).noting(
            self.class_name(), {"levels": self.levels}, team
        )

    def reverse_action(self, action: Any) -> Array:
        """The discrete actions nearest to the team's continuous ones."""
        return self.actions.nearest(np.asarray(action), slice(None) if self.core.batched else 0)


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
        self.actions.limits[request.worlds] = frame.fields["target.step_size"][..., None]
        return frame
