"""Several observations as one."""

from typing import Any

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array, Space, Tree, leaves_of, map_tree, zeros
from mate_like.core.checks import whole_number
from mate_like.core.errors import ConfigError
from mate_like.stack.layer import Env
from mate_like.stack.observation_wrapper import ObservationWrapper, check_size
from mate_like.stack.team_wrapper import Station
from mate_like.stack.turn import Turn
from mate_like.stack.view import TeamView, View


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

        def push(_: Any, newest: Array) -> Array:
            history = next(histories)
            stacked = np.concatenate([history[..., newest.shape[-1] :], newest], axis=-1)
            if still is not None:
                stacked[still] = history[still]
            history[...] = stacked
            return stacked

        return map_tree(push, turn.team.observation_space, turn.observations)
