"""Which game the entries of a comparison play."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import mate_like as mate
from mate_like import ConfigError
from mate_like.training import naming
from mate_like.training.runs import Run, match_for

_IDS = {"tracking": "MATE-4v8-9-v0", "racetrack": "Racetrack-v0"}


def arena(
    runs: list[Run], agents: list[Any], team: str | None, changes: dict[str, Any]
) -> tuple[str, dict[str, Any]]:
    """The team, and the arguments of `evaluate`."""
    loaded = [mate.load_agent(each) if _is_file(each) else each for each in agents]
    claimed = [getattr(each, "TEAM", None) for each in loaded]
    teams = sorted({str(t) for t in [team, *claimed, *(r.settings["team"] for r in runs)] if t})
    if len(teams) > 1:
        raise ConfigError(f"These are for different teams: {' and '.join(teams)}.")
    if not runs:
        saved = [each for each, given in zip(loaded, agents, strict=True) if _is_file(given)]
        home = {} if changes.keys() & {"id", "config"} else _home_of(saved)
        return _arena_of_agents(next(iter(teams), None), home | changes)
    matches = [run.match(**changes) for run in runs]
    for run, match in zip(runs, matches, strict=True):
        for key in _differences(matches[0], match, teams[0]):
            raise ConfigError(
                f"{runs[0].folder} and {run.folder} trained with different options. Give the {key} "
                "that all should play with."
            )
    return teams[0], matches[0]


def _is_file(entry: Any) -> bool:
    return isinstance(entry, str | os.PathLike) and os.path.isfile(entry)


def _differences(first: dict[str, Any], second: dict[str, Any], team: str) -> Iterable[str]:
    one, other = (
        {**m, "agents": None, "opponent": m["agents"] | {team: None}} for m in (first, second)
    )
    for key in one | other:
        data = [naming.as_data({key: each[key]}) if key in each else {} for each in (one, other)]
        if data[0] != data[1] or (naming.NOT_DATA in str(data) and one[key] != other[key]):
            yield key


def _home_of(saved: list[Any]) -> dict[str, Any]:
    """The scenario that these agents were trained in."""
    members = [each for agent in saved for each in getattr(agent, "candidates", [agent])]
    trained = [each for each in members if getattr(each, "game_name", None)]
    for agent in trained:
        if agent.game_name not in _IDS:
            raise ConfigError(f"Give the id of the {agent.game_name} game, or the agents' runs.")
        if agent.config != trained[0].config:
            raise ConfigError("These agents trained in different scenarios. Give an id or config.")
    return {"id": _IDS[trained[0].game_name], "config": trained[0].config} if trained else {}


def _arena_of_agents(team: str | None, changes: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    given = naming.from_data({"id": "MATE-4v8-9-v0", **changes})
    plain = {key: value for key, value in given.items() if key not in ("opponent", "wrappers")}
    with mate.make(**plain) as env:
        teams = [str(each.name) for each in env.game.teams]
        first: str = next(each.name for each in env.view.teams if each.size)
        game = {"name": env.game.name, "teams": teams, "seat": env.view.seat}
    team, status = team or first, {"game": game, "options": []}
    return team, match_for({"id": given["id"], "team": team}, status, None, given)


def caption(match: Mapping[str, Any], team: str) -> str:
    """The scenario and the opponents, in a few words."""
    config = match.get("config")
    scenario = config.get("name") if isinstance(config, Mapping) else config
    others = [label_of(agent) for name, agent in match["agents"].items() if name != team]
    return f"{scenario or match['id']}, against {' and '.join(others) or 'the default'}"


def label_of(agent: Any) -> str:
    """An agent's name, file or class."""
    return str(agent) if isinstance(agent, str | os.PathLike) else type(agent).__name__


def unused(name: str, taken: Mapping[str, Any]) -> str:
    """`name`, with a number after it if it is taken."""
    names = [name, *(f"{name} ({number})" for number in range(2, len(taken) + 2))]
    return next(each for each in names if each not in taken)
