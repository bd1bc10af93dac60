"""Plays episodes between agents, many worlds at a time."""

import math
import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.errors import ConfigError
from mate_like.core.layer import Layer, Restart


@dataclass(frozen=True)
class Evaluation:
    """`episodes` maps `length`, `<team>_return` and the game's metrics to a value per episode."""

    episodes: dict[str, Array]

    def mean(self, name: str) -> float:
        return float(self.episodes[name].mean())

    def stderr(self, name: str) -> float:
        """The standard error of the mean; NaN for one episode."""
        values = self.episodes[name]
        return float(values.std(ddof=1) / math.sqrt(len(values))) if len(values) > 1 else math.nan

    def interval(self, name: str) -> float:
        """Half the width of the mean's 95% confidence interval, by Student's t."""
        return _t_quantile(len(self.episodes[name]) - 1) * self.stderr(name)

    def summary(self) -> dict[str, dict[str, float]]:
        return {
            name: {
                "mean": self.mean(name),
                "stderr": self.stderr(name),
                "ci95": self.interval(name),
            }
            for name in self.episodes
        }

    def __str__(self) -> str:
        lines = (
            f"{name}: {self.mean(name):.4g} ± {self.interval(name):.2g}" for name in self.episodes
        )
        return "\n".join(lines)


def _t_quantile(freedom: int) -> float:
    if freedom < 4:
        return (math.nan, 12.706, 4.303, 3.182)[freedom]
    z = statistics.NormalDist().inv_cdf(0.975)  # corrected by the Cornish-Fisher series
    terms = [(z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96]
    terms.append((3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384)
    return z + sum(term / freedom**power for power, term in enumerate(terms, 1))


def play_episodes(
    env: Layer, episodes: int, seed: int, watch: Callable[[int], None] | None = None
) -> Evaluation:
    """Play the first episodes of `seed`, `seed + 1`, ... in a batch whose teams are all scripted.

    `watch` is called after each step with the number of episodes finished.
    """
    game, num_worlds = env.view.game, env.core.num_worlds
    if game.endless:
        raise ConfigError("evaluate needs whole episodes, and in this game each agent has its own.")
    returns = [f"{team.name}_return" for team in game.teams]
    summaries: Mapping[str, Any] = {name: field.summary for name, field in game.info.items()}
    results = {name: np.zeros(episodes) for name in ["length", *returns, *game.info]}
    totals = {name: np.zeros(num_worlds) for name in results}
    playing = np.arange(num_worlds)  # each world's episode
    active = np.ones(num_worlds, bool)
    env.begin(Restart(playing.copy(), range(seed, seed + num_worlds)))
    begun, finished = num_worlds, 0
    while finished < episodes:
        frame = env.advance([None] * len(game.teams))
        totals["length"] += 1
        for name, part in zip(returns, frame.teams, strict=True):
            totals[name] += part.reward if part.reward.ndim == 1 else _mean_by_world(part.reward)
        for name, summary in summaries.items():
            if summary != "last":
                totals[name] += frame.info[name]
        if len(ended := (frame.over & active).nonzero()[0]):
            for name, total in totals.items():
                values = (frame.info[name] if summaries.get(name) == "last" else total)[ended]
                steps = totals["length"][ended] if summaries.get(name) == "mean" else 1
                results[name][playing[ended]] = values / steps
            finished += len(ended)
            again = ended[: episodes - begun]
            active[ended[len(again) :]] = False
            if len(again):
                playing[again] = range(begun, begun + len(again))
                env.begin(Restart(again, range(seed + begun, seed + begun + len(again))))
                begun += len(again)
                for total in totals.values():
                    total[again] = 0
        if env.core.render_mode == "human":
            env.render()
        if watch is not None:
            watch(finished)
    dtypes = {"length": "int64"} | {name: field.dtype for name, field in game.info.items()}
    whole = {name for name in dtypes if "int" in dtypes[name] and summaries.get(name) != "mean"}
    return Evaluation({k: v.astype(np.int64) if k in whole else v for k, v in results.items()})


def _mean_by_world(rewards: Array) -> Array:
    means: Array = rewards.sum(axis=1) / max(rewards.shape[1], 1)
    return means
