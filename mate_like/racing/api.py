"""Heats between agents, from every place on the grid."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import mate_like as mate
from mate_like import ConfigError
from mate_like.options import File
from mate_like.racing.entrants import entrants_of, home_of, race_of, trace_folders
from mate_like.racing.standings import Standings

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
        episodes: How many starts are drawn. There are as many heats for each agent in the race.
        seed: Decides the starts.
        from_folder: A folder of DeepRacer-for-Cloud, whose track and evaluation settings count.
        traces: A folder, in which each agent gets one for its traces.
        options: Those of the racetrack, such as `track` and `laps`.

    Returns:
        Each agent's lap times and incidents, and the winner.

    Raises:
        ConfigError: An agent or an option cannot work, or the agents have trained on different
            tracks and none is given.
    """
    entrants = entrants_of(agents)
    names, count = list(entrants), len(entrants)
    given = {key: value for key, value in options.items() if value is not None}
    if given.pop("num_racers", count) != count or given.pop("done_condition", "all") != "all":
        raise ConfigError("A race has a racer for each agent, and lasts until all have finished.")
    if from_folder is not None:
        given = mate.DeepRacerFolder(from_folder).racing | given
    given = home_of(entrants, given) | given | {"num_racers": count, "done_condition": "all"}
    given["defaults"] = {"number_of_resets": _RESETS}
    wrappers = given.pop("wrappers", ())
    folders = (
        {} if traces is None else dict(zip(names, trace_folders(names, Path(traces)), strict=True))
    )

    heats: dict[str, list[mate.Evaluation]] = {name: [] for name in names}
    for turn in range(count):
        grid = names[turn:] + names[:turn]
        recorders = [_recorder(entrants[n], folders[n], grid.index(n)) for n in folders]
        racers = {"racer": [entrants[name] for name in grid]}
        result = mate.evaluate(
            _ID, racers, episodes, seed, wrappers=[*wrappers, *recorders], **given
        )
        by_racer = _by_racer(result.episodes, count)
        for place, name in enumerate(grid):
            own = {key: values[:, place] for key, values in by_racer.items()}
            heats[name].append(mate.Evaluation(own, result.seeds))
    return Standings.of({name: mate.Evaluation.joined(parts) for name, parts in heats.items()})


def _recorder(agent: Any, folder: Path, place: int) -> mate.WrapperSpec:
    metadata = race_of(agent).get("model_metadata")
    return mate.WrapperSpec(mate.RecordTraces, folder, racer=place, model_metadata=metadata)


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
