"""Finds an agent from its name."""

import os
import pkgutil
import re
from collections.abc import Mapping
from typing import Any

from mate_like.agents.base import AgentBase
from mate_like.agents.member import PolicyMember
from mate_like.agents.policy import Policy
from mate_like.core.errors import ConfigError, did_you_mean


def find_agent(agent: Any, team: Any, built_in: Mapping[str, str], **arguments: Any) -> AgentBase:
    """`agent` is an agent, a policy, its class, a name in `built_in`, a file or `module:Class`."""
    names = {"random": "mate_like.agents.random:RandomAgent", **built_in}
    if isinstance(agent, str) and (
        agent.lower() in names or (":" in agent and not os.path.exists(agent))
    ):
        try:
            agent = pkgutil.resolve_name(names.get(agent.lower(), agent))
        except (ImportError, AttributeError, ValueError) as error:
            raise ConfigError(f"Cannot import the {team} agent '{agent}': {error}") from error
    elif isinstance(agent, str | os.PathLike):
        if not os.path.exists(agent):
            raise ConfigError(
                f"'{agent}' is no {team} agent and no file. {did_you_mean(agent, names)}"
            )
        if arguments.keys() - {"seed"}:
            raise ConfigError(f"A saved agent takes only a seed, not {arguments}.")
        from mate_like.agents.saved import load_agent  # only now, since pydantic loads slowly

        agent = load_agent(agent, **arguments)
    if isinstance(agent, type) and issubclass(agent, AgentBase | Policy):
        try:
            agent = agent(**arguments)
        except TypeError as error:
            raise ConfigError(f"Cannot make {agent.__name__}({arguments}): {error}") from error
    if isinstance(agent, Policy):
        agent = PolicyMember(agent)
    if not isinstance(agent, AgentBase):
        raise ConfigError(
            f"The {team} agent must derive from AgentBase or Policy, but is {agent!r}."
        )
    if team != agent.TEAM and _behavior(agent.TEAM) == _behavior(team) and team is not None:
        return _on_side(agent.clone(), team)
    if team is not None and agent.TEAM not in (None, team):
        name = type(agent.policy if isinstance(agent, PolicyMember) else agent).__name__
        raise ConfigError(f"{name} is a {agent.TEAM} agent, and cannot take a {team} seat.")
    return agent


def _behavior(team: object) -> str:
    """Unity's self-play has one behavior on two sides, such as `Ball_team0` and `Ball_team1`."""
    return re.sub(r"_team\d+$", "", str(team))


def _on_side(agent: AgentBase, team: str) -> AgentBase:
    agent.TEAM = team
    for candidate in getattr(agent, "candidates", ()):
        _on_side(candidate, team)
    return agent
