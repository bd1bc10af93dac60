"""Who races, and what follows from where they have trained."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import mate_like as mate
from mate_like import ConfigError
from mate_like.training.arena import label_of, unused

_OBSTACLES = "num_obstacles", "object_positions", "randomize_obstacles", "obstacles_are_cars"
_BOTS = "num_bots", "randomize_bots", "bot_speed", "bot_penalty"
_LANES = "lane_change", "lane_change_time", "lane_change_distance"


def entrants_of(agents: Sequence[Any] | Mapping[str, Any]) -> dict[str, Any]:
    """By name, with files and runs loaded."""
    if not isinstance(agents, list | tuple | Mapping) or not agents:
        raise ConfigError("race needs a list of agents, or a mapping from their names.")
    if isinstance(agents, Mapping):
        return {str(name): _loaded(agent) for name, agent in agents.items()}
    entrants: dict[str, Any] = {}
    for agent in agents:
        name = label_of(agent.folder if isinstance(agent, mate.Run) else agent)
        entrants[unused(name, entrants)] = _loaded(agent)
    return entrants


def _loaded(agent: Any) -> Any:
    if isinstance(agent, mate.Run):
        return agent.agent
    is_file = isinstance(agent, str | os.PathLike) and os.path.exists(agent)
    return mate.load_agent(agent) if is_file and agent != "line_follower" else agent


def race_of(agent: Any) -> dict[str, Any]:
    """The race that a policy has trained in; nothing for any other agent."""
    return agent.config if getattr(agent, "game_name", None) == "racetrack" else {}


def home_of(entrants: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The car, track and objects of the trained agents, as far as none are `given`."""
    races = {name: race_of(agent) for name, agent in entrants.items() if race_of(agent)}
    if not races:
        return {}
    first = max(races.values(), key=_has_sensors)  # the others carry their 24 numbers along
    keys = ["model_metadata", "observation"]
    if given.get("model_metadata") is not None and first["model_metadata"] is None:
        first = {**first, "observation": "features"}
    if "config" not in given:
        keys += ["reverse", "object_spacing", *_BOTS, *_LANES]
        if not given.keys() & {"num_obstacles", "object_positions"}:
            keys += _OBSTACLES
        keys += [] if "track" in given else ["track"]
    for key in (key for key in keys[2:] if key not in given):
        if others := [name for name, race in races.items() if race[key] != first[key]]:
            raise ConfigError(
                f"{others[0]} has trained with another {key}. Give the one to race with."
            )
    return {key: first[key] for key in keys if key in first}


def _has_sensors(race: Mapping[str, Any]) -> bool:
    return race["model_metadata"] is not None and race.get("observation") != "features"


def trace_folders(names: Sequence[str], folder: Path) -> list[Path]:
    """One for each agent, since `deepracer-utils` takes a folder for one model."""
    taken: dict[str, None] = {}
    for name in names:
        path = Path(name)
        stem = path.parent.name if path.name == "policy.agent" and path.parent.name else path.name
        plain = re.sub(r"[^\w-]+", "_", stem.removesuffix(".agent")).strip("_").lower()[:80]
        taken[unused(plain or "racer", taken)] = None
    return [folder / name for name in taken]
