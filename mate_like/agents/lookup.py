"""Finds an agent from its name."""

import pkgutil
from collections.abc import Mapping
from typing import Any

from mate_like.agents.base import AgentBase
from mate_like.core.errors import ConfigError, did_you_mean


def find_agent(agent: Any, team: Any, built_in: Mapping[str, str], **arguments: Any) -> AgentBase:
    """`agent` is an agent, its class, `module:Class`, or a name in `built_in`."""
    if isinstance(agent, str):
        if ":" not in agent and agent.lower() not in built_in:
            raise ConfigError(f"Unknown {team} agent '{agent}'. {did_you_mean(agent, built_in)}")
        try:
            agent = pkgutil.resolve_name(built_in.get(agent.lower(), agent))
        except (ImportError, AttributeError, ValueError) as error:
            raise ConfigError(f"Cannot import the {team} agent '{agent}': {error}") from error
    if isinstance(agent, type) and issubclass(agent, AgentBase):
        try:
            agent = agent(**arguments)
        except TypeError as error:
            raise ConfigError(f"Cannot make {agent.__name__}({arguments}): {error}") from error
    if not isinstance(agent, AgentBase):
        raise ConfigError(f"The {team} agent must derive from AgentBase, but is {agent!r}.")
    if team is not None and agent.TEAM not in (None, team):
        raise ConfigError(
            f"{type(agent).__name__} is a {agent.TEAM} agent, and cannot take a {team} seat."
        )
    return agent
