"""Privileged information for training."""

from dataclasses import replace

import numpy as np

from mate_like.core.arrays import Tree
from mate_like.core.frame import Frame
from mate_like.core.simulator import Wanted
from mate_like.envs.tracking.observations.layout import split_state
from mate_like.envs.tracking.scenarios.description import counts_of
from mate_like.stack.layer import Restart
from mate_like.stack.view import View
from mate_like.stack.wrapper import Wrapper

_OF_WORLD = (
    "state",
    "awaiting_cargo_counts",
    *(f"camera_{kind}_view_mask" for kind in ("target", "obstacle")),
    *(f"target_{kind}_view_mask" for kind in ("camera", "obstacle", "target")),
)
_OF_AGENT = {
    "camera": ("num_tracked", "is_sensed"),
    "target": (
        "goal",
        "goal_distance",
        "warehouse_distances",
        "individual_done",
        "is_tracked",
        "is_colliding",
    ),
}


class MoreTrainingInformation(Wrapper):
    """Adds the state, the view masks, the cargo and facts about each agent to `info`."""

    GAME = "tracking"

    def build(self, view: View) -> View:
        self.counts = counts_of(view.game)
        self.of_agents = [
            (team.index, name, f"{team.name}.{name}")
            for team in view.teams
            for name in _OF_AGENT[team.name]
        ]
        return replace(view, summaries={**view.summaries, "num_tracked": "mean"})

    def require(self, wanted: Wanted) -> Wanted:
        return self.inner.require(
            wanted.union(_OF_WORLD, (field for _, _, field in self.of_agents))
        )

    def restart(self, request: Restart) -> Frame:
        return self._inform(self.inner.restart(request))

    def advance(self, actions: list[Tree]) -> Frame:
        return self._inform(self.inner.advance(actions))

    def _inform(self, frame: Frame) -> Frame:
        info, parts = frame.info, split_state(frame.fields["state"], self.counts)
        for name in _OF_WORLD:
            info[name] = frame.fields[name]
        for name in ("camera_states", "target_states", "obstacle_states"):
            info[name] = parts[name]
        info["remaining_cargoes"] = remaining = parts["remaining_cargoes"].astype(np.int64)
        info["remaining_cargo_counts"] = np.einsum("wsd->ws", remaining)
        for index, name, field in self.of_agents:
            frame.teams[index].info.setdefault(name, frame.fields[field])
        return frame
