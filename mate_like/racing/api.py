"""Heats between agents, from every place on the grid."""

import functools
import itertools
import os
import warnings
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import mate_like as mate
from mate_like import ConfigError
from mate_like.envs.racetrack.scenario import read_files
from mate_like.envs.racetrack.tracks import is_list
from mate_like.options import File
from mate_like.racing.entrants import Entrant, entrants_of, home_of, trace_folders
from mate_like.racing.standings import Standings
from mate_like.training import naming

_ID = "Racetrack-MultiRacer-v0"
_RESULTS = "lap_time", "best_lap", "laps", "off_tracks", "crashes"
_RESETS = 100  # as in DeepRacer-for-Cloud's evaluations


def race(
    agents: Sequence[Any] | Mapping[str, Any],
    episodes: int = 10,
    seed: int = 0,
    *,
    from_folder: File | None = None,
    traces: File | None = None,
    **options: Any,
) -> Standings:
    """Let agents race each other. Each start is driven once for each turn of the grid.

    By default the race has the track, the car and the objects of the trained agents among them,
    and a car is put back after each of its first 100 incidents.

    Args:
        agents: Agents, their names, files or runs; or a mapping from names to those.
        episodes: How many starts are drawn on each track. Each start has a heat for each agent.
        seed: Decides the starts.
        from_folder: A folder of DeepRacer-for-Cloud, whose track, race type and evaluation
            settings count.
        traces: A folder, in which each agent gets one for its traces. A run is paid there by the
            reward function of its training, unless `reward_function` is given, even as None.
        options: Those of the racetrack, such as `track` and `laps`.

    Returns:
        Each agent's lap times and incidents, and the winner.

    Raises:
        ConfigError: An agent or an option cannot work, or the agents have trained on different
            tracks and none is given.
    """
    entrants = entrants_of(agents)
    names, given = list(entrants), _options(entrants, from_folder, options)
    recorders = {} if traces is None else _recorders(entrants, Path(traces), given, options)
    tracks = given["track"] if is_list(given.get("track")) else [given.get("track")]
    heats: dict[str, list[mate.Evaluation]] = {name: [] for name in names}
    for number, turn in itertools.product(range(len(tracks)), range(len(names))):
        grid = names[turn:] + names[:turn]
        racers = {"racer": [entrants[name].agent for name in grid]}
        heat = naming.amended(given, {"track": tracks[number]})
        # A race has one reward function, so it is driven again for the traces of each other one.
        for reward, recorded in (recorders or {None: {}}).items():
            wrappers = [each(racer=grid.index(name)) for name, each in recorded.items()]
            own = {"reward_function": reward, "wrappers": [*heat.get("wrappers", ()), *wrappers]}
            result = mate.evaluate(_ID, racers, episodes, seed, **naming.amended(heat, own))
        by_racer = _by_racer(result.episodes, len(names))
        if len(tracks) > 1:
            by_racer["track"] = np.full_like(by_racer["grid"], number)
        for place, name in enumerate(grid):
            own = {key: values[:, place] for key, values in by_racer.items()}
            heats[name].append(mate.Evaluation(own, result.seeds))
    results = {name: mate.Evaluation.joined(parts) for name, parts in heats.items()}
    return Standings.of(results, _track_names(tracks))


def _options(
    entrants: Mapping[str, Entrant], from_folder: File | None, options: Mapping[str, Any]
) -> dict[str, Any]:
    given, count = naming.amended({}, options), len(entrants)
    if given.pop("num_racers", count) != count or given.pop("done_condition", "all") != "all":
        raise ConfigError("A race has a racer for each agent, and lasts until all have finished.")
    if from_folder is not None:
        job = mate.DeepRacerFolder(from_folder)
        given = naming.amended(job.racing, given)
        for key, reason in job.unhonoured_in_races.items():
            warnings.warn(f"{key} of {job.folder} is not honoured: {reason}.", stacklevel=3)
    given = home_of(entrants, given) | given | {"num_racers": count, "done_condition": "all"}
    if is_list(given.get("track")):
        read_files({key: given.get(key) for key in ("track", "track_folder")})  # before any heat
    return given | {"defaults": {"number_of_resets": _RESETS}}


def _recorders(
    entrants: Mapping[str, Entrant], traces: Path, given: Mapping[str, Any], asked: Container[str]
) -> dict[Any, dict[str, Any]]:
    """Each agent's `RecordTraces`, by the reward function that pays it."""
    recorders: dict[Any, dict[str, Any]] = defaultdict(dict)
    for name, folder in zip(entrants, trace_folders([*entrants], traces), strict=True):
        reward = given.get("reward_function")
        if reward is None and "reward_function" not in asked:
            reward = entrants[name].option("reward_function")
        metadata = entrants[name].race.get("model_metadata")
        recorders[reward][name] = functools.partial(
            mate.WrapperSpec, mate.RecordTraces, folder, model_metadata=metadata
        )
    return recorders


def _track_names(tracks: Sequence[Any]) -> list[str]:
    names = [
        Path(each).stem if isinstance(each, str | os.PathLike) else f"track {number}"
        for number, each in enumerate(tracks)
    ]
    return names if len(names) > 1 else []


def _by_racer(episodes: Mapping[str, NDArray[Any]], count: int) -> dict[str, NDArray[Any]]:
    """Results as `(episodes, racers)`. A heat goes to who came furthest, and then to the first."""
    if count == 1:
        results = {name: episodes[name][:, None] for name in _RESULTS}
        progress = episodes["mean_progress"][:, None]
    else:
        results = {name: episodes[f"racer.{name}"] for name in _RESULTS}
        progress = episodes["racer.progress"]
    finished = progress >= 100
    distance = results["laps"] + np.where(finished, 0, progress / 100)
    leading = distance == distance.max(axis=1, keepdims=True)
    seconds = np.where(leading, np.where(finished, results["lap_time"], 0), np.inf)
    first = seconds == seconds.min(axis=1, keepdims=True)
    results |= {"finished": finished, "won": first / first.sum(axis=1, keepdims=True)}
    results["grid"] = np.tile(np.arange(count), (len(progress), 1))
    if "track" in episodes:
        results["track"] = episodes["track"][:, None].repeat(count, axis=1)
    return results
