"""Several steps as one: rewards add up, and each entry of `info` follows its declared summary."""

from collections.abc import Mapping

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.frame import Frame
from mate_like.core.spec import Summary
from mate_like.kernels.jit import kernel
from mate_like.stack.view import View

_MOST_WAITING_VALUES = 16384  # for each name


def add_up(total: Frame, frame: Frame, view: View, live: Array | None = None) -> Frame:
    """`frame`, with what `total` has earned added. Only `live` worlds count towards means."""
    infos = [(total.info, frame.info)]
    for team in view.teams:
        before, part = total.teams[team.index], frame.teams[team.index]
        part.reward = before.reward + part.reward
        infos.append((before.info, part.info))
    for so_far, info in infos:
        for name, values in info.items():
            if view.summaries.get(name, "last") != "last":
                counted = values if live is None else (values.T * live).T
                info[name] = np.add(so_far[name], counted, dtype=float)
    return frame


def weigh(frame: Frame, view: View) -> Frame:
    """Turn the means of a frame that stands for several steps back into sums."""
    if isinstance(frame.steps, np.ndarray) or frame.steps > 1:
        for info, name in _means(frame, view):
            info[name] = (info[name].T * frame.steps).T
    return frame


def average(frame: Frame, count: int | Array, view: View) -> Frame:
    """Turn sums over `count` steps into means."""
    for info, name in _means(frame, view):
        info[name] = (info[name].T / count).T
    frame.steps = count
    return frame


def _means(frame: Frame, view: View) -> list[tuple[dict[str, Array], str]]:
    infos = [frame.info, *(frame.teams[team.index].info for team in view.teams)]
    return [(info, name) for info in infos for name in info if view.summaries.get(name) == "mean"]


@kernel
def _accumulate(totals: Array, terms: Array, steps: Array, weighted: bool) -> None:
    """In order, so that a world's sums do not depend on the size of its batch."""
    for step in range(len(terms)):
        for place in range(terms.shape[2]):
            for world in range(terms.shape[1]):
                weight = steps[step, world] if weighted else 1.0
                totals[world, place] += terms[step, world, place] * weight


class EpisodeTotals:
    """Summarises named values over episodes: their sum, their mean over steps, or the last.

    The arrays given to `add` wait in a list until an episode ends, which keeps a step cheap.
    They must not change meanwhile.
    """

    def __init__(self, summaries: Mapping[str, Summary], num_worlds: int) -> None:
        self.summaries, self.num_worlds = summaries, num_worlds
        self.names: list[str] | None = None  # of the values that are not simply the last
        self.sums: dict[str, Array] = {}
        self.steps = np.zeros(num_worlds, np.int64)
        self.waiting: list[list[Array]] = []
        self.waiting_steps: list[int | Array] = []

    def add(self, values: Mapping[str, Array], steps: int | Array) -> None:
        """Count a frame that stands for `steps` steps. Each array has a leading world axis."""
        if self.names is None:
            self.names = [name for name in values if self.summaries.get(name, "last") != "last"]
            self.sums = {name: np.zeros(values[name].shape) for name in self.names}
        self.waiting.append([*map(values.__getitem__, self.names)])
        self.waiting_steps.append(steps)
        if len(self.waiting) * self.num_worlds > _MOST_WAITING_VALUES:
            self._catch_up()

    def _catch_up(self) -> None:
        if not self.waiting:
            return
        steps = np.ones((len(self.waiting), self.num_worlds))
        for row, count in enumerate(self.waiting_steps):
            if type(count) is not int or count != 1:
                steps[row] = count
        for (name, total), *column in zip(self.sums.items(), *self.waiting, strict=True):
            terms = np.array(column, float).reshape(*steps.shape, total[0].size)
            _accumulate(
                total.reshape(terms.shape[1:]), terms, steps, self.summaries[name] == "mean"
            )
        self.steps += steps.sum(axis=0).astype(np.int64)
        self.waiting, self.waiting_steps = [], []

    def of(self, worlds: Array, last: Mapping[str, Array]) -> dict[str, Array]:
        """The rows of these worlds' episodes so far. `last` is what was added most recently."""
        self._catch_up()
        totals = {name: self.sums.get(name, values)[worlds] for name, values in last.items()}
        for name in self.sums:
            if self.summaries[name] == "mean":
                totals[name] = (totals[name].T / np.maximum(self.steps[worlds], 1)).T
        return totals

    def clear(self, worlds: Array | slice) -> None:
        """New episodes begin in these worlds."""
        self._catch_up()
        self.steps[worlds] = 0
        for total in self.sums.values():
            total[worlds] = 0
