"""How the team is doing while it collects, for the curves."""

from collections import defaultdict

import numpy as np

from mate_like.training.worlds import Array, Outcome, Worlds


class Scores:
    """Means since the last `take`: of rates over steps, and of all else over finished episodes.

    Attributes:
        steps: The game's own steps in all worlds so far, with those that are skipped.
    """

    def __init__(self, worlds: Worlds) -> None:
        self.period, self.steps = worlds.env.view.period, 0
        metrics = {name: each for name, each in worlds.env.game.info.items() if not each.shape}
        self.rates = [name for name, each in metrics.items() if each.summary == "mean"]
        self.finals = [name for name, each in metrics.items() if each.summary == "last"]
        self.sums = [name for name, each in metrics.items() if each.summary == "sum"]
        shape = worlds.count, worlds.sizes.agents
        names = "episode_return", "episode_length", *self.sums
        self.under_way = {name: np.zeros(shape) for name in names}
        self.playing = np.ones(shape, bool)
        self.acting = self.playing  # who has chosen the actions of the next step
        self.totals: defaultdict[str, Array] = defaultdict(lambda: np.zeros(2))

    def add(self, outcome: Outcome) -> None:
        """Count one step."""
        playing, self.playing = self.playing, ~outcome.ended
        worlds = playing.any(axis=1)
        self.steps += self.period * int(worlds.sum())
        self._note("reward", outcome.rewards[playing])
        for name in self.rates:
            self._note(name, outcome.info[name][worlds])
        self.under_way["episode_return"] += outcome.rewards
        self.under_way["episode_length"] += self.period * self.acting
        self.acting = outcome.acting
        for name in self.sums:
            self.under_way[name] += outcome.info[name][:, None]
        finished = playing & outcome.ended
        if finished.any():
            for name, values in self.under_way.items():
                self._note(name, values[finished])
                values[finished] = 0
            for name in self.finals:
                self._note(name, outcome.info[name][finished.any(axis=1)])

    def _note(self, name: str, values: Array) -> None:
        self.totals[name] += values.sum(), values.size

    def take(self) -> dict[str, float]:
        """The means, which then start anew."""
        means = {name: float(total / n) for name, (total, n) in self.totals.items() if n}
        self.totals.clear()
        return means
