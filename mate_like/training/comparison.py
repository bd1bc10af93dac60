"""Runs and agents side by side, on the same episodes."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import mate_like as mate
from mate_like import ConfigError
from mate_like.core.checks import one_of
from mate_like.core.errors import import_extra
from mate_like.core.files import replacing
from mate_like.training import naming
from mate_like.training.arena import arena, caption, label_of, unused
from mate_like.training.runs import POLICY, SETTINGS, Run

UNSEEN = 10**6  # a seed. Training draws its episodes in another way than `evaluate` does
_NOT_OF_A_GROUP = "seed", "threads", "device"
_HEADLINES = {"camera": "coverage_rate", "target": "normalized_target_return"}
_LAP_COLUMNS = "finish_rate", "lap_time"


@dataclass(frozen=True)
class Comparison:
    """What `compare` has found.

    Attributes:
        results: For each entry by name, an evaluation for each of its seeds.
        runs: For the entries that were runs, those runs.
        team: The team that they all played for.
        metric: The result that the table begins with, and that the plot shows.
        game: Where and against whom they played, in a few words.
    """

    results: dict[str, list[mate.Evaluation]]
    runs: dict[str, list[Run]]
    team: str
    metric: str
    game: str

    def figure(self, name: str, metric: str | None = None) -> tuple[float, float]:
        """An entry's mean, and half of its 95% interval: over seeds or, for one, over episodes."""
        metric, seeds = metric or self.metric, self.results[one_of("entry", name, self.results)]
        over = seeds[0]
        if len(seeds) > 1:
            over = mate.Evaluation({metric: np.array([each.mean(metric) for each in seeds])})
        return over.mean(metric), over.interval(metric)

    @property
    def columns(self) -> list[str]:
        """The results in its table: `metric`, the team's return, and a racer's laps."""
        laps = _LAP_COLUMNS if self.team == "racer" else ()
        return list(dict.fromkeys([self.metric, f"{self.team}_return", *laps]))

    def cell(self, name: str, metric: str | None = None) -> str:
        """`figure`, as text."""
        mean, interval = self.figure(name, metric)
        if np.isnan(mean):
            return ""
        decimals = 3 if abs(mean) < 10 else 1 if abs(mean) < 100 else 0
        return f"{mean:,.{decimals}f}" + (f" ± {interval:,.{decimals}f}" if interval >= 0 else "")

    def __str__(self) -> str:
        width = max(map(len, self.results))
        return "\n".join(f"{name:{width}}  {self.cell(name)}" for name in self.results)

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw `metric` and the training curves, as a `.png`, `.svg` or `.pdf` file."""
        path = check_plot_path(path)
        from mate_like.training.plots import comparison_figure

        tables = {name: [run.curves for run in runs] for name, runs in self.runs.items()}
        is_logged = all(self.metric in each for group in tables.values() for each in group)
        column, curves = self.metric if is_logged else "reward", defaultdict(list)
        for name, group in tables.items():
            for table in (each for each in group if column in each):
                known = np.isfinite(table[column])
                curves[name].append((table["seconds"][known], table[column][known]))
        results = {name: self.figure(name) for name in self.results}
        with replacing(path) as draft:
            comparison_figure(self.metric, results, column, curves).savefig(draft)


def check_plot_path(path: str | os.PathLike[str]) -> Path:
    """Raise unless `Comparison.plot` could write it."""
    import_extra("matplotlib", "train")
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf") or Path(path).is_dir():
        raise ConfigError(f"{path}: a plot's name must end in .png, .svg or .pdf.")
    return Path(path)


def compare(
    entries: Sequence[Any],
    id: str | None = None,
    *,
    team: str | None = None,
    episodes: int = 256,
    seed: int = UNSEEN,
    metric: str | None = None,
    **options: Any,
) -> Comparison:
    """Let runs and agents play the same episodes in one seat.

    Runs whose settings differ only in `seed`, `threads` and `device` make one entry.

    Args:
        entries: Runs, their folders, folders of such folders, agents, their files or their names.
        id: The environment. By default it is the one that the runs or the saved agents trained in.
        team: The team that they play for; by default that of the runs or agents, or the first.
        episodes: How many each one plays.
        seed: Decides the episodes.
        metric: The result to show first. By default it is the coverage rate for cameras, the
            normalised return for targets, and otherwise the team's return.
        options: `opponent`, and those of `evaluate`. They take the place of the runs' own.

    Returns:
        The results, which can be printed and plotted.

    Raises:
        ConfigError: An entry is unknown or does not fit, or the runs trained in different games
            and no option says which to play.
    """
    if isinstance(entries, str | os.PathLike | Run) or not entries:
        raise ConfigError("compare needs a list of one or more runs or agents.")
    found = [each for entry in entries for each in _expanded(entry)]
    runs = list({each.folder.resolve(): each for each in found if isinstance(each, Run)}.values())
    agents = [each for each in found if not isinstance(each, Run)]
    changes = naming.gather(None, {"id": id, **options})
    team, match = arena(runs, agents, team, changes)
    groups = _grouped(runs)
    players = {name: [run.folder / POLICY for run in group] for name, group in groups.items()}
    for agent in agents:
        players[unused(label_of(agent), players)] = [agent]

    def play(agent: Any, count: int) -> mate.Evaluation:
        match["agents"][team] = agent
        return mate.evaluate(**match, episodes=count, seed=seed)

    for agent, *_ in players.values():  # one that does not fit should show before the long wait
        known = play(agent, 1).episodes
    headline = _HEADLINES.get(team, "")
    metric = metric or (headline if headline in known else f"{team}_return")
    one_of("metric", metric, [name for name, values in known.items() if values.ndim == 1])
    results = {name: [play(each, episodes) for each in group] for name, group in players.items()}
    return Comparison(results, groups, team, metric, caption(match, team))


def _expanded(entry: Any) -> Iterable[Any]:
    if entry is None:
        raise ConfigError("An entry is a run, an agent or an agent's name, not None.")
    if not (isinstance(entry, str | os.PathLike) and Path(entry).is_dir()):
        return [entry]
    if (Path(entry) / SETTINGS).exists():
        return [Run(entry)]
    inside = sorted(Path(entry).glob(f"*/{SETTINGS}"))
    if not inside:
        raise ConfigError(f"{entry} is no run, and has none directly inside it.")
    return [Run(path.parent) for path in inside]


def _grouped(runs: list[Run]) -> dict[str, list[Run]]:
    """Each group is named by its algorithm, and by what sets it apart from others with that."""
    groups: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        alike = {key: value for key, value in run.settings.items() if key not in _NOT_OF_A_GROUP}
        alike |= {key: run.status[key] for key in ("finished", "files")}
        is_known = naming.NOT_DATA not in json.dumps(alike)
        groups[json.dumps(alike, sort_keys=True) if is_known else str(run.folder)].append(run)
    named: dict[str, list[Run]] = {}
    for group in groups.values():
        own = group[0].settings
        kin = [run.settings for run in runs if run.settings["algorithm"] == own["algorithm"]]
        keys = [key for key in own if any(other.get(key) != own[key] for other in kin)]
        marks = [_mark(key, own[key]) for key in keys if key not in _NOT_OF_A_GROUP]
        marks.append(_mark("unfinished", not group[0].status["finished"]))
        name = " ".join([str(own["algorithm"]), *filter(None, marks)])
        named[unused(name if len(name) <= 48 else str(group[0].folder), named)] = group
    return named


def _mark(key: str, value: Any) -> str:
    if value is None or isinstance(value, bool):
        return key if value else ""
    return f"{key}={value:g}" if isinstance(value, float) else f"{key}={value}"
