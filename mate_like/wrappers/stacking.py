"""Several observations as one."""

import math

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array, Space, Tree, leaves_of, map_tree, zeros
from mate_like.core.checks import whole_number
from mate_like.core.errors import ConfigError
from mate_like.kernels.jit import inline, kernel
from mate_like.stack.layer import Env
from mate_like.stack.observation_wrapper import ObservationWrapper, check_size
from mate_like.stack.team_wrapper import Station
from mate_like.stack.turn import Turn
from mate_like.stack.view import TeamView, View

_NOBODY = np.zeros((0, 0), bool)


@inline
def _copy(source: Array, destination: Array) -> None:
    for place in range(len(source)):
        destination[place] = source[place]


@kernel
def _push(start: int, stop: int, still: Array, newest: Array, history: Array, out: Array) -> None:
    """The arrays are `(worlds, agents, lines, last axis)`. `still` may have no rows."""
    width = newest.shape[3]
    for world in range(start, stop):
        for agent in range(out.shape[1]):
            for line in range(out.shape[2]):
                kept, stacked = history[world, agent, line], out[world, agent, line]
                if len(still) and still[world, agent]:
                    _copy(kept, stacked)
                else:
                    _copy(kept[width:], stacked)
                    _copy(newest[world, agent, line], stacked[len(stacked) - width :])
                    _copy(stacked, kept)


def _as_lines(array: Array) -> Array:
    """A view for `_push`. Its numbers are plain bits, since kernels lack some of NumPy's types."""
    lines = math.prod(array.shape[2:-1])
    return array.view(f"u{array.itemsize}").reshape(*array.shape[:2], lines, array.shape[-1])


class StackObservations(ObservationWrapper):
    """The last `n` observations side by side on the last axis, oldest first.

    Each agent's history is zeros at the start of its episode.

    Args:
        env: The environment to wrap. Its observations are Boxes, or a Dict of them.
        n: How many, up to 1,024.
    """

    whole_batch, checked, reads_info = True, True, False

    def __init__(self, env: Env, n: int = 2) -> None:
        super().__init__(env)
        self.n = whole_number("n", n, 1, 1024)

    def prepare(self, team: TeamView) -> None:
        check_size(team.observation_space, self.core.num_worlds * team.rows, self.n)
        histories = leaves_of(zeros(self.space(team.observation_space)))
        self.memory = {str(place): history for place, history in enumerate(histories)}

    def space(self, space: Space) -> Space:
        if isinstance(space, spaces.Dict):
            return spaces.Dict([(key, self.space(entry)) for key, entry in space.items()])
        if not isinstance(space, spaces.Box) or not space.shape:
            raise ConfigError(f"StackObservations needs arrays in a Box, not {space}.")
        low, high = np.minimum(space.low, 0), np.maximum(space.high, 0)
        return spaces.Box(np.tile(low, self.n), np.tile(high, self.n), dtype=space.dtype.type)

    def show(self, view: View, station: Station) -> View:
        view = super().show(view, station)
        return view.with_team(self.played(view, station.team.name), stacked=self.n)

    def observation(self, turn: Turn) -> Tree:
        histories, still = iter(turn.memory.values()), turn.still

        def push(_: Space, newest: Array) -> Array:
            history = next(histories)
            stacked = np.empty_like(history)
            arrays = np.ascontiguousarray(newest, history.dtype), history, stacked
            turn.split(_push, _NOBODY if still is None else still, *map(_as_lines, arrays))
            return stacked

        return map_tree(push, turn.team.observation_space, turn.observations)
