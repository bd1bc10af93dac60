"""Mixtures of camera agents and of target agents."""

from mate_like.agents.mixture import MixtureAgent
from mate_like.envs.tracking.agents.base import CameraAgentBase, TargetAgentBase
from mate_like.envs.tracking.agents.names import AGENTS

_SCRIPTED = "random", "naive", "greedy", "heuristic"


class MixtureCameraAgent(MixtureAgent, CameraAgentBase):
    """Plays as one of `candidates`, drawn for each episode and the same for the whole team.

    Args:
        candidates: Agents, policies, saved files or names; by default the four scripted ones.
        weights, mixture_seed, seed: As in `MixtureAgent`.
    """

    NAMES, DEFAULT_CANDIDATES = AGENTS["camera"], _SCRIPTED


class MixtureTargetAgent(MixtureAgent, TargetAgentBase):
    """Plays as one of `candidates`, drawn for each episode and the same for the whole team.

    Args:
        candidates: Agents, policies, saved files or names; by default the four scripted ones.
        weights, mixture_seed, seed: As in `MixtureAgent`.
    """

    NAMES, DEFAULT_CANDIDATES = AGENTS["target"], _SCRIPTED
