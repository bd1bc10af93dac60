"""The targets that a league has trained."""

from pathlib import Path

from mate_like.agents.saved import load_agent
from mate_like.envs.tracking.agents.mixture import MixtureTargetAgent


class ExpertTargetAgent(MixtureTargetAgent):
    """The Nash mixture of a league on MATE-4v8-9. It suits any numbers of entities.

    Args:
        seed: Combined with each episode's own seed.
    """

    def __init__(self, seed: int | None = None) -> None:
        saved = load_agent(Path(__file__).with_name("targets.npz"))
        super().__init__(saved.candidates, saved.weights, seed=seed)
