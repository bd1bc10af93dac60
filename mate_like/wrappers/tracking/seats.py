"""The four seats of the tracking game."""

from typing import Any

from mate_like.envs.tracking.team import Team
from mate_like.stack.layer import Env
from mate_like.wrappers.seats import SingleTeamMultiAgent, SingleTeamSingleAgent


class MultiCamera(SingleTeamMultiAgent):
    """The user plays all cameras."""

    def __init__(self, env: Env, target_agent: Any = "greedy") -> None:
        super().__init__(env, Team.CAMERA, target_agent)


class MultiTarget(SingleTeamMultiAgent):
    """The user plays all targets."""

    def __init__(self, env: Env, camera_agent: Any = "greedy") -> None:
        super().__init__(env, Team.TARGET, camera_agent)


class SingleCamera(SingleTeamSingleAgent):
    """The user plays one camera."""

    def __init__(
        self, env: Env, other_camera_agent: Any = "greedy", target_agent: Any = "greedy"
    ) -> None:
        super().__init__(env, Team.CAMERA, other_camera_agent, target_agent)


class SingleTarget(SingleTeamSingleAgent):
    """The user plays one target."""

    def __init__(
        self, env: Env, other_target_agent: Any = "greedy", camera_agent: Any = "greedy"
    ) -> None:
        super().__init__(env, Team.TARGET, other_target_agent, camera_agent)
