"""Plays episodes between agents, many worlds at a time."""

import math
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.checks import one_of
from mate_like.core.errors import ConfigError
from mate_like.core.spec import Summary
from mate_like.kernels.randomness import spread_seeds
from mate_like.stack.layer import Restart
from mate_like.stack.totals import EpisodeTotals
from mate_like.wrappers.seats import Spectator


@runtime_checkable
class DerivesResults(Protocol):
    """A game's environment class that adds figures of its own to an evaluation."""

    def derived_results(self, worlds: Array, results: Mapping[str, Array]) -> dict[str, Array]:
        """More results for the episodes that have just ended in `worlds`, a row for each."""


@dataclass(frozen=True)
class Evaluation:
    """The results of whole episodes. Each array has a row for each episode.

    NaN stands for a result that an episode lacks, such as the time of a lap that was not finished.
    Statistics leave those episodes out.

    Attributes:
        episodes: `length`, `<team>_return`, the game's metrics and its derived results, by name.
        seeds: Each episode's own seed, with which `watch` or `reset` plays it again.
        candidates: For each team that a mixture played, which of its candidates did.
    """

    episodes: dict[str, Array]
    seeds: Array = field(default_factory=lambda: np.empty(0, np.uint64))
    candidates: dict[str, Array] = field(default_factory=dict)

    def _values(self, name: str) -> Array:
        return self.episodes[one_of("result", name, self.episodes)]

    def mean(self, name: str) -> Any:
        """The mean over episodes: a float, or an array for a metric that has a shape."""
        with np.errstate(invalid="ignore"):
            return _plain(np.nansum(self._values(name), axis=0) / self._counts(name))

    def _counts(self, name: str) -> Array:
        return np.asarray((~np.isnan(self._values(name))).sum(axis=0))

    def stderr(self, name: str) -> Any:
        """The standard error of the mean; NaN for one episode, or if a value is infinite."""
        values, counts = self._values(name), self._counts(name)
        with np.errstate(invalid="ignore"):
            squares = np.sum((values - self.mean(name)) ** 2, axis=0, where=~np.isnan(values))
            return _plain(np.sqrt(squares / (counts * (counts - 1))))

    def interval(self, name: str) -> Any:
        """Half the width of the mean's 95% confidence interval, by Student's t."""
        quantiles = np.vectorize(_t_quantile, [float])(np.maximum(self._counts(name) - 1, 0))
        return _plain(quantiles * self.stderr(name))

    def summary(self) -> dict[str, dict[str, float]]:
        """The `mean`, `stderr` and `ci95` of each result, or of each `name[i]` of a shaped one."""
        return dict(self._figures())

    def _figures(self) -> Iterator[tuple[str, dict[str, float]]]:
        for name, values in self.episodes.items():
            figures = {
                "mean": self.mean(name),
                "stderr": self.stderr(name),
                "ci95": self.interval(name),
            }
            for place in np.ndindex(values.shape[1:]):
                label = f"{name}{list(place)}" if place else name
                yield label, {key: np.asarray(each).item(place) for key, each in figures.items()}

    def __str__(self) -> str:
        return "\n".join(
            f"{name}: {figures['mean']:.4g} ± {figures['ci95']:.2g}"
            for name, figures in self._figures()
        )

    @classmethod
    def joined(cls, parts: Sequence["Evaluation"]) -> "Evaluation":
        """The episodes of several evaluations, one after another."""
        first = parts[0]
        return cls(
            {name: np.concatenate([p.episodes[name] for p in parts]) for name in first.episodes},
            np.concatenate([part.seeds for part in parts]),
            {
                name: np.concatenate([p.candidates[name] for p in parts])
                for name in first.candidates
            },
        )


def _plain(values: Array) -> Any:
    return values if values.ndim else float(values)


def _t_quantile(freedom: int) -> float:
    if freedom < 4:
        return (math.nan, 12.706, 4.303, 3.182)[freedom]
    z = statistics.NormalDist().inv_cdf(0.975)  # corrected by the Cornish-Fisher series
    terms = [(z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96]
    terms.append((3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384)
    return z + sum(term / freedom**power for power, term in enumerate(terms, 1))


def episode_seeds(seed: int, episodes: int) -> Array:
    """The seeds of an evaluation. The first is `seed` itself, and other seeds share none."""
    seeds = spread_seeds(seed, episodes, "evaluate")
    seeds[0] = seed % 2**64
    return seeds


def play_episodes(
    env: Spectator, seeds: Array, watch: Callable[[int], None] | None = None
) -> Evaluation:
    """Play the first episode of each seed, in a batch whose teams are all scripted.

    `watch` is called after each step with the number of episodes finished.
    """
    game, num_worlds = env.view.game, env.core.num_worlds
    if game.endless:
        raise ConfigError("evaluate needs whole episodes, and in this game each agent has its own.")
    returns = [f"{team.name}_return" for team in game.teams]
    summaries: dict[str, Summary] = dict.fromkeys(returns, "sum")
    results: dict[str, Array] = {"length": np.zeros(len(seeds), np.int64)}
    results |= {name: np.zeros(len(seeds)) for name in returns}
    for name, metric in game.info.items():
        summaries[name] = metric.summary
        is_whole = "int" in metric.dtype and metric.summary != "mean"
        results[name] = np.zeros((len(seeds), *metric.shape), np.int64 if is_whole else float)
    totals = EpisodeTotals(summaries, num_worlds)
    derive = env.core.derived_results if isinstance(env.core, DerivesResults) else None
    candidates: dict[str, Array] = {}
    playing = np.full(num_worlds, -1)  # each world's episode

    def begin(worlds: Array, first: int) -> None:
        playing[worlds] = episodes = np.arange(first, first + len(worlds))
        env.begin_episodes(Restart(worlds, seeds[episodes].tolist()))
        totals.clear(worlds)
        for team, chosen in env.candidates.items():
            candidates.setdefault(team, np.zeros(len(seeds), np.int64))[episodes] = chosen[worlds]

    begin(np.arange(num_worlds), 0)
    begun, finished = num_worlds, 0
    while finished < len(seeds):
        before = env.core.activity.over
        frame = env.play([None] * len(game.teams))
        values = dict(frame.info)
        for name, part in zip(returns, frame.teams, strict=True):
            values[name] = part.reward if part.reward.ndim == 1 else _mean_by_world(part.reward)
        totals.add(values, frame.steps)
        if len(ended := (frame.over > before).nonzero()[0]):
            outcomes = totals.of(ended, values) | {"length": totals.steps[ended]}
            if derive is not None:
                for name, rows in derive(ended, outcomes).items():
                    outcomes[name] = rows
                    if name not in results:
                        results[name] = np.zeros((len(seeds), *rows.shape[1:]), rows.dtype)
            for name, column in results.items():
                column[playing[ended]] = outcomes[name]
            finished += len(ended)
            if len(again := ended[: len(seeds) - begun]):
                begin(again, begun)
                begun += len(again)
        if watch is not None:
            watch(finished)
    return Evaluation(results, seeds, candidates)


def _mean_by_world(rewards: Array) -> Array:
    means: Array = rewards.sum(axis=1) / max(rewards.shape[1], 1)
    return means
