"""The four seats of the tracking game."""

from mate_like.envs.tracking.team import Team
from mate_like.options import AgentLike
from mate_like.stack.layer import Env
from mate_like.wrappers.seats import SingleTeamMultiAgent, SingleTeamSingleAgent


class MultiCamera(SingleTeamMultiAgent):
    """The user plays all cameras.

    Args:
        target_agent: Who plays the targets: an agent, a policy, a name or a file.
    """

    def __init__(self, env: Env, target_agent: AgentLike | None = "greedy") -> None:
        super().__init__(env, Team.CAMERA, target_agent)


class MultiTarget(SingleTeamMultiAgent):
    """The user plays all targets.

    Args:
        camera_agent: Who plays the cameras: an agent, a policy, a name or a file.
    """

    def __init__(self, env: Env, camera_agent: AgentLike | None = "greedy") -> None:
        super().__init__(env, Team.TARGET, camera_agent)


class SingleCamera(SingleTeamSingleAgent):
    """The user plays one camera.

    Args:
        other_camera_agent: Who plays the other cameras: an agent, a policy, a name or a file.
        target_agent: Who plays the targets.
    """

    def __init__(
        self,
        env: Env,
        other_camera_agent: AgentLike | None = "greedy",
        target_agent: AgentLike | None = "greedy",
    ) -> None:
        super().__init__(env, Team.CAMERA, other_camera_agent, target_agent)


class SingleTarget(SingleTeamSingleAgent):
    """The user plays one target.

    Args:
        other_target_agent: Who plays the other targets: an agent, a policy, a name or a file.
        camera_agent: Who plays the cameras.
    """

    def __init__(
        self,
        env: Env,
        other_target_agent: AgentLike | None = "greedy",
        camera_agent: AgentLike | None = "greedy",
    ) -> None:
        super().__init__(env, Team.TARGET, other_target_agent, camera_agent)
