"""Agents from files: one trained policy, or a mixture of several and of built-in agents."""

import os
import pkgutil
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from mate_like.agents.base import AgentBase
from mate_like.agents.networks.file import description_text, opened, policy_from, write_archive
from mate_like.agents.trained import PolicyAgent
from mate_like.core.arrays import Array
from mate_like.core.checks import one_of
from mate_like.core.errors import ConfigError, did_you_mean
from mate_like.games import GAMES, game_class

_MIXTURE = "mate_like mixture"


class _Format(BaseModel):
    format: str = ""


class _MixtureHeader(BaseModel):
    format: str = _MIXTURE
    version: Literal[1] = 1
    game: str
    team: str
    # A built-in agent's name, or None for the policy whose arrays are named "<place>/<name>".
    candidates: Annotated[list[str | None], Field(max_length=256)]
    weights: list[float]


def load_agent(path: str | os.PathLike[str], seed: int | None = None) -> Any:
    """The agent in a file. No code in the file is run, and none is imported.

    Args:
        path: What `PolicyAgent.save` or `save_mixture` wrote, or the folder of a run.
        seed: Combined with each episode's own seed.

    Returns:
        A `PolicyAgent` or a `MixtureAgent`.

    Raises:
        ConfigError: The file is damaged, or names a wrapper of yours that is not defined yet.
    """
    if os.path.isdir(path):  # of a run
        path = os.path.join(path, "policy.agent")
    with opened(path) as arrays:
        return _agent_from(arrays, seed)


def _agent_from(arrays: Mapping[str, Array], seed: int | None) -> AgentBase:
    text = description_text(arrays)
    if _Format.model_validate_json(text).format != _MIXTURE:
        return _policy_agent(arrays, seed)
    header, candidates = _MixtureHeader.model_validate_json(text), []
    names = _built_in(header.game, header.team)
    for place, name in enumerate(header.candidates):
        if name is None:
            own = {
                key.partition("/")[2]: arrays[key] for key in arrays if key.startswith(f"{place}/")
            }
            candidates.append(_policy_agent(own, None))
        else:
            candidates.append(pkgutil.resolve_name(names[one_of("agent", name, names)])())
    # By name, because a mixture finds its own candidates through `load_agent`.
    mixture = pkgutil.resolve_name("mate_like.agents.mixture:MixtureAgent")
    agent: AgentBase = mixture(candidates, header.weights, seed=seed)
    if agent.TEAM not in (None, header.team):
        raise ConfigError(f"A {agent.TEAM} agent cannot be in a mixture for the {header.team}s.")
    agent.TEAM = header.team
    return agent


def _policy_agent(arrays: Mapping[str, Array], seed: int | None) -> PolicyAgent:
    agent = PolicyAgent(np.copy, seed=seed).become(*policy_from(arrays))
    if agent.game_name in GAMES and agent.TEAM is not None:  # a bad recipe should show now
        agent.check_fit(game_class(agent.game_name).SIMULATOR.describe(agent.config))
    return agent


def _built_in(game: str, team: str) -> dict[str, str]:
    own = game_class(game).AGENTS.get(team, {})
    return {"random": "mate_like.agents.random:RandomAgent", **own}


def save_mixture(
    path: str | os.PathLike[str],
    candidates: Sequence[PolicyAgent | str | os.PathLike[str]],
    weights: Sequence[float],
    team: str,
    game: str = "tracking",
) -> None:
    """Write a mixture as one file that needs no other, for `load_agent`.

    Args:
        path: The file.
        candidates: Trained agents, their files, or the names of built-in agents.
        weights: One for each candidate.
        team: The team that they play for.
        game: The name of the game whose built-in agents are meant.

    Raises:
        ConfigError: A candidate is of another kind or team, or the weights do not fit.
    """
    arrays: dict[str, Array] = {}
    names: list[str | None] = []
    for place, each in enumerate(candidates):
        if isinstance(each, str) and each.lower() in _built_in(game, team):
            names.append(each.lower())
            continue
        if isinstance(each, str) and not os.path.exists(each):
            hint = did_you_mean(each, _built_in(game, team))
            raise ConfigError(f"'{each}' is no {team} agent and no file. {hint}")
        agent = load_agent(each) if isinstance(each, str | os.PathLike) else each
        if not isinstance(agent, PolicyAgent):
            raise ConfigError(f"A saved mixture holds policies and built-in names, not {each!r}.")
        names.append(None)
        arrays |= {f"{place}/{name}": values for name, values in agent.as_arrays().items()}
    try:
        header = _MixtureHeader(game=game, team=str(team), candidates=names, weights=list(weights))
    except (TypeError, ValueError):
        raise ConfigError(
            "A saved mixture has up to 256 candidates, and a number for each."
        ) from None
    arrays["json"] = np.frombuffer(header.model_dump_json().encode(), np.uint8)
    _agent_from(arrays, None)  # what could not be loaded is refused now
    write_archive(path, arrays)
