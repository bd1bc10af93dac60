"""Wrappers that let agents see more."""

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.simulator import Wanted
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.fields.table import OWN_STATE
from mate_like.envs.tracking.observations.layout import PUBLIC, observation_layout, split_state
from mate_like.envs.tracking.observations.sharing import hear_views, pool_views
from mate_like.envs.tracking.records import state_offsets
from mate_like.envs.tracking.scenarios.description import counts_of
from mate_like.kernels.jit import kernel
from mate_like.stack.layer import Env
from mate_like.stack.observation_wrapper import ObservationWrapper
from mate_like.stack.team_wrapper import Station
from mate_like.stack.turn import Turn
from mate_like.stack.view import GAME_FORM, TeamView, View

_EMPTY_BITS = at.HEADER + at.EMPTY_BITS


class _WiderView(ObservationWrapper):
    GAME = "tracking"
    needs = (GAME_FORM,)
    reads_info, sinks = False, True

    def __init__(self, env: Env, team: str = "both") -> None:
        super().__init__(env, team)

    def teams_for(self, view: View) -> list[TeamView]:
        return [team for team in super().teams_for(view) if team.size]

    def build(self, view: View) -> View:
        self.counts = counts_of(view.game)
        layouts = (observation_layout(team.name, self.counts) for team in view.game.teams)
        self.edges = [np.array(layout.indices[2:]) for layout in layouts]
        return super().build(view)


class _InPlace(_WiderView):
    """Works on an own state as on a whole observation, so it asks only for what others read."""

    pure = True

    def require(self, wanted: Wanted) -> Wanted:
        for station in self.stations:
            if wanted & {station.source, f"{station.team.name}.own_state"}:
                wanted = wanted.union(self.fields)
        return self.inner.require(wanted)

    def pass_up(self, station: Station, turn: Turn, begun: bool) -> None:
        fields = turn.frame.fields
        for rows in turn.observations, fields.get(f"{station.team.name}.own_state"):
            if rows is not None and all(name in fields for name in self.fields):
                turn.observations = rows
                self.observation(turn)


@kernel
def _reveal(
    start: int,
    stop: int,
    observations: Array,
    states: Array,
    sources: Array,
    first: int,
    stock: int,
) -> None:
    """`sources` has the place in the state of each entity's value, or -1 for a flag."""
    for world in range(start, stop):
        team, state = observations[world], states[world]
        everything = team[0, first:]
        for place in range(len(sources)):
            everything[place] = state[sources[place]] if sources[place] >= 0 else 1.0
        for agent in range(1, len(team)):
            entities = team[agent, first : first + len(sources)]
            for place in range(len(entities)):
                entities[place] = everything[place]
        for warehouse in range(at.NUM_WAREHOUSES if stock else 0):
            row = state[stock + at.NUM_WAREHOUSES * warehouse :]
            team[:, _EMPTY_BITS + warehouse] = row[0] + row[1] + row[2] + row[3] == 0


class EnhancedObservation(_InPlace):
    """A team sees every entity, and targets know which warehouses are empty.

    Args:
        env: The environment to wrap.
        team: `"camera"`, `"target"`, `"both"` or `"none"`.
    """

    fields = ("state",)

    def build(self, view: View) -> View:
        view = super().build(view)
        *_, self.stock, size = state_offsets(self.counts)
        places = split_state(np.arange(size), self.counts)
        camera, target, obstacle = (
            np.pad(places[f"{kind}_states"][:, : len(units)], [(0, 0), (0, 1)], constant_values=-1)
            for kind, units in PUBLIC.items()
        )
        self.sources = {
            "camera": np.concatenate([target, obstacle, camera], axis=None),
            "target": np.concatenate([camera, obstacle, target], axis=None),
        }
        return view

    def observation(self, turn: Turn) -> Array:
        observations: Array = turn.observations
        team = turn.team.name
        stock = self.stock if team == "target" else 0
        sources = self.sources[team][: observations.shape[2] - OWN_STATE[team]]
        turn.split(
            _reveal, observations, turn.frame.fields["state"], sources, OWN_STATE[team], stock
        )
        return observations


class SharedFieldOfView(_InPlace):
    """Each agent sees what any teammate sees, and targets share what they know.

    No channel limits it. In a seat without it, a policy shares views as `ViewsAsMessages` does.

    Args:
        env: The environment to wrap.
        team: `"camera"`, `"target"`, `"both"` or `"none"`.
    """

    def prepare(self, team: TeamView) -> None:
        if team.rows < team.size:
            raise self.refuse_order(self.class_name(), "the seat", "a single seat hides teammates")

    def in_a_seat(self, env: Env) -> ObservationWrapper:
        messages = ViewsAsMessages(env)
        messages.lazy = True
        return messages

    def observation(self, turn: Turn) -> Array:
        observations: Array = turn.observations
        turn.split(
            pool_views, observations, self.edges[turn.team.index], turn.team.name == "target"
        )
        return observations


class ViewsAsMessages(_WiderView):
    """Each agent sends its observation to its team, and fills its gaps with those that arrive.

    Channel wrappers below it drop and delay the views, so training meets what a seat will bring.
    With none, it equals `SharedFieldOfView`.

    Args:
        env: The environment to wrap.
        team: `"camera"`, `"target"`, `"both"` or `"none"`.
    """

    def prepare(self, team: TeamView) -> None:
        self.message_parts = {"observation": team.observation_space.shape or ()}, None

    def speak(self, turn: Turn) -> Array:
        observations: Array = turn.observations
        return observations

    def observation(self, turn: Turn) -> Array:
        observations: Array = turn.observations
        layout = self.edges[turn.team.index], turn.team.name == "target"
        for mail in reversed(turn.mail):  # the newest first
            columns = mail.worlds, mail.recipients, mail.rows, mail.kept
            hear_views(observations, *columns, mail.contents, *layout)
        return observations
