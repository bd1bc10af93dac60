"""Who races, and what follows from where they have trained."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import mate_like as mate
from mate_like import ConfigError
from mate_like.envs.racetrack.scenario import Race
from mate_like.training import naming
from mate_like.training.arena import label_of, unused
from mate_like.training.runs import SETTINGS

_OBSTACLES = "num_obstacles", "object_positions", "randomize_obstacles", "obstacles_are_cars"
_BOTS = "randomize_bots", "bot_speed", "bot_penalty"
_LANES = "lane_change", "lane_change_time", "lane_change_distance"

Races: TypeAlias = dict[str, dict[str, Any]]  # by agent


class Entrant(NamedTuple):
    """An agent, with its run if it was given as one."""

    agent: Any
    run: mate.Run | None = None

    @property
    def race(self) -> dict[str, Any]:
        """The race that a policy has trained in; nothing for any other agent."""
        return self.agent.config if getattr(self.agent, "game_name", None) == "racetrack" else {}

    def option(self, key: str) -> Any:
        """The file or the object that its run has trained with, if there is one."""
        if self.run is None or key not in self.run.settings:
            return None
        option = {key: (self.run.settings | self.run.objects)[key]}
        self.run.check_files(option, ignored=())
        return naming.from_data(option)[key]


def entrants_of(agents: Sequence[Any] | Mapping[str, Any]) -> dict[str, Entrant]:
    """By name, with files and runs loaded."""
    if not isinstance(agents, list | tuple | Mapping) or not agents:
        raise ConfigError("race needs a list of agents, or a mapping from their names.")
    if isinstance(agents, Mapping):
        return {str(name): _loaded(agent) for name, agent in agents.items()}
    entrants: dict[str, Entrant] = {}
    for agent in agents:
        name = label_of(agent.folder if isinstance(agent, mate.Run) else agent)
        entrants[unused(name, entrants)] = _loaded(agent)
    return entrants


def _loaded(agent: Any) -> Entrant:
    if isinstance(agent, mate.Run):
        return Entrant(agent.agent, agent)
    if not isinstance(agent, str | os.PathLike) or agent == "line_follower":
        return Entrant(agent)
    if os.path.isfile(Path(agent, SETTINGS)):
        return _loaded(mate.Run(agent))
    return Entrant(mate.load_agent(agent) if os.path.exists(agent) else agent)


def home_of(entrants: Mapping[str, Entrant], given: Mapping[str, Any]) -> dict[str, Any]:
    """The car, track and objects of the trained agents, as far as none are `given`."""
    races = {name: entrant.race for name, entrant in entrants.items() if entrant.race}
    if not races:
        return {}
    home = _car_of(races, given)
    folders = [entrant.option("track_folder") for entrant in entrants.values()]
    if "track" in given and (folders := [each for each in folders if each and os.path.isdir(each)]):
        home["track_folder"] = folders[0]
    if "config" in given:
        return home
    conflicts = []
    for key, telling in _settings_that_count(races, given):
        values = {name: race[key] for name, race in telling.items()}
        home[key], *others = values.values()
        if any(other != home[key] for other in others):
            each = (
                name if key == "track" else f"{value} for {name}" for name, value in values.items()
            )
            conflicts.append(f"{key} ({', '.join(each)})")
    if conflicts:
        raise ConfigError(
            f"These agents have trained with different settings: {'; '.join(conflicts)}. Give "
            "those to race with, which in a command is --track or --set KEY=VALUE."
        )
    return home


def _car_of(races: Races, given: Mapping[str, Any]) -> dict[str, Any]:
    """Agents without sensors carry their 24 numbers along, so they can drive any car."""
    seeing = {name: race for name, race in races.items() if _sensors(race)}
    first = next(iter((seeing or races).values()))
    if any(_sensors(race) != _sensors(first) for race in seeing.values()):
        listed = (f"{name} has {' and '.join(_sensors(race))}" for name, race in seeing.items())
        raise ConfigError(f"All cars in a race have the same sensors, but {', and '.join(listed)}.")
    car: dict[str, Any] = {
        key: first[key] for key in ("model_metadata", "observation") if key in first
    }
    if given.get("model_metadata") is not None and first["model_metadata"] is None:
        car["observation"] = "features"
    return car


def _sensors(race: Mapping[str, Any]) -> list[str]:
    return sorted(Race.model_validate(race).sensors)


def _settings_that_count(races: Races, given: Mapping[str, Any]) -> list[tuple[str, Races]]:
    """Each with the races that have a say. Those without bots have none on a bot's speed."""
    groups: list[tuple[Sequence[str], Races]] = [(["track", "reverse", "num_bots"], races)]
    with_bots = {name: race for name, race in races.items() if race["num_bots"]}
    with_obstacles = {name: race for name, race in races.items() if race["num_obstacles"]}
    if given.get("num_bots") == 0:
        with_bots = {}
    if given.keys() & _OBSTACLES[:2]:
        with_obstacles = {}
    else:
        groups.append((_OBSTACLES[:1], races))
    groups += [(_OBSTACLES[1:], with_obstacles), ([*_BOTS, *_LANES], with_bots)]
    groups.append((["object_spacing"], with_bots | with_obstacles))
    return [(key, some) for keys, some in groups for key in keys if some and key not in given]


def trace_folders(names: Sequence[str], folder: Path) -> list[Path]:
    """One for each agent, since `deepracer-utils` takes a folder for one model."""
    taken: dict[str, None] = {}
    for name in names:
        path = Path(name)
        stem = path.parent.name if path.name == "policy.agent" and path.parent.name else path.name
        plain = re.sub(r"[^\w-]+", "_", stem.removesuffix(".agent")).strip("_").lower()[:80]
        taken[unused(plain or "racer", taken)] = None
    return [folder / name for name in taken]
