"""The agents that `examples/train_cameras.py` and `examples/train_targets.py` made."""

from pathlib import Path

import numpy as np

from mate_like.agents.trained import PolicyAgent
from mate_like.envs.tracking.team import Team


class _LearnedAgent(PolicyAgent):
    def __init__(self, seed: int | None = None) -> None:
        team = self.TEAM
        super().__init__(np.copy, seed=seed)
        self.load(Path(__file__).with_name(f"learned_{team}s.npz"))
        self.TEAM = team


class LearnedCameraAgent(_LearnedAgent):
    """Trained against greedy targets on MATE-4v8-9. It suits any numbers of entities."""

    TEAM = Team.CAMERA


class LearnedTargetAgent(_LearnedAgent):
    """Trained against greedy cameras on MATE-4v8-9. It suits any numbers of entities."""

    TEAM = Team.TARGET
