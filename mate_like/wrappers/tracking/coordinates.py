"""The same observations, in units that are easier to learn from."""

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array, Space
from mate_like.envs.tracking.observations.coordinates import (
    make_relative,
    rescale,
    rescaled,
    scales,
)
from mate_like.envs.tracking.observations.layout import observation_layout
from mate_like.envs.tracking.scenarios.description import counts_of
from mate_like.stack.observation_wrapper import ObservationWrapper
from mate_like.stack.turn import Turn
from mate_like.stack.view import GAME_FORM, TeamView, View


class RelativeCoordinates(ObservationWrapper):
    """Subtracts an agent's own position from the warehouses and from every entity that it sees.

    Args:
        team: The team that it is for; by default every team that the user plays.
    """

    GAME = "tracking"
    needs, gives = (GAME_FORM,), "relative"
    pure, reversible, checked, reads_info = True, True, True, False

    def build(self, view: View) -> View:
        layouts = (observation_layout(team.name, counts_of(view.game)) for team in view.game.teams)
        self.edges = [np.array(layout.indices[2:]) for layout in layouts]
        return super().build(view)

    def observation(self, turn: Turn) -> Array:
        observations: Array = turn.observations
        team = turn.team.index
        turn.split(make_relative, observations, self.edges[team], team)
        return observations


class RescaledObservation(ObservationWrapper):
    """Maps positions, lengths and angles onto ±1. Counts, flags and weights stay as they are.

    Args:
        team: The team that it is for; by default every team that the user plays.
    """

    GAME = "tracking"
    needs, gives = (GAME_FORM, "relative"), "rescaled"
    pure, reversible, checked, reads_info = True, True, True, False

    def build(self, view: View) -> View:
        self.scales = [scales(team.name, counts_of(view.game)) for team in view.game.teams]
        return super().build(view)

    def prepare(self, team: TeamView) -> None:
        self.centre, self.reach = self.scales[team.index]

    def space(self, space: Space) -> Space:
        assert isinstance(space, spaces.Box)
        extra = 0, space.shape[0] - len(self.centre)  # what rules append stays as it is
        centre, reach = np.pad(self.centre, extra), np.pad(self.reach, extra, constant_values=1)
        return spaces.Box(rescaled(space.low, centre, reach), rescaled(space.high, centre, reach))

    def observation(self, turn: Turn) -> Array:
        observations: Array = turn.observations
        turn.split(rescale, observations, *self.scales[turn.team.index])
        return observations
