"""Wrappers that let agents see more."""

from abc import abstractmethod

import numpy as np

from mate_like.core.arrays import Array, Tree
from mate_like.core.frame import Frame
from mate_like.core.simulator import Wanted
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.fields.state import state_offsets
from mate_like.envs.tracking.fields.table import OWN_STATE
from mate_like.envs.tracking.observations.layout import PUBLIC, split_state
from mate_like.kernels.jit import kernel
from mate_like.kernels.threads import Splitter
from mate_like.stack.layer import Restart
from mate_like.stack.view import View
from mate_like.stack.wrapper import Env
from mate_like.wrappers.channels import chosen_teams
from mate_like.wrappers.tracking.base import TrackingWrapper

_EMPTY_BITS = at.HEADER + at.EMPTY_BITS


class _Visibility(TrackingWrapper):
    NEEDS: Wanted = frozenset()

    def __init__(self, env: Env, team: str = "both") -> None:
        self.helped = team
        super().__init__(env, team=team)

    def build(self, view: View) -> View:
        self.counts = self.counts_for(view)
        chosen = chosen_teams(self, view, self.helped)
        self.teams = [team for team in view.teams if team.index in chosen and team.size]
        if self.teams:
            self.need_plain_observations(view)
        self.splitters = [Splitter(self.core.simulator.threads) for _ in view.game.teams]
        return view

    def require(self, wanted: Wanted) -> Wanted:
        for team in self.teams:
            if wanted & {f"{team.name}.own_state", f"{team.name}.observation"}:
                wanted |= self.NEEDS
        return self.inner.require(wanted)

    def restart(self, request: Restart) -> Frame:
        return self._widen_all(self.inner.restart(request))

    def advance(self, actions: list[Tree]) -> Frame:
        return self._widen_all(self.inner.advance(actions))

    def _widen_all(self, frame: Frame) -> Frame:
        for team in self.teams:
            own_state = frame.fields.get(f"{team.name}.own_state")  # an observation's start
            for rows in frame.teams[team.index].observation, own_state:
                if rows is not None and self.NEEDS.issubset(frame.fields):
                    self.widen(team.name, rows, frame, self.splitters[team.index])
        return frame

    @abstractmethod
    def widen(self, team: str, observation: Array, frame: Frame, split: Splitter) -> None: ...


@kernel
def _reveal(
    start: int, stop: int, observations: Array, states: Array, sources: Array, stock: int
) -> None:
    """`sources` has the place in the state of each entity's value, or -1 for a flag."""
    first = observations.shape[2] - len(sources)
    for world in range(start, stop):
        team, state = observations[world], states[world]
        everything = team[0, first:]
        for place in range(len(sources)):
            everything[place] = state[sources[place]] if sources[place] >= 0 else 1.0
        for agent in range(1, len(team)):
            entities = team[agent, first:]
            for place in range(len(entities)):
                entities[place] = everything[place]
        for warehouse in range(at.NUM_WAREHOUSES if stock else 0):
            row = state[stock + at.NUM_WAREHOUSES * warehouse :]
            team[:, _EMPTY_BITS + warehouse] = row[0] + row[1] + row[2] + row[3] == 0


class EnhancedObservation(_Visibility):
    """`team` sees every entity, and targets know which warehouses are empty."""

    NEEDS = frozenset(["state"])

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

    def widen(self, team: str, observation: Array, frame: Frame, split: Splitter) -> None:
        stock = self.stock if team == "target" else 0
        sources = self.sources[team][: observation.shape[2] - OWN_STATE[team]]
        split.run(_reveal, len(observation), (observation, frame.fields["state"], sources, stock))


@kernel
def _pool(start: int, stop: int, bits: Array, first: int) -> None:
    """An entity is either the same numbers or all zeros, so or-ing their bits joins two views."""
    for world in range(start, stop):
        pooled = bits[world, 0, first:]
        for agent in range(1, bits.shape[1]):
            own = bits[world, agent, first:]
            for place in range(len(own)):
                pooled[place] |= own[place]
        for agent in range(1, bits.shape[1]):
            own = bits[world, agent, first:]
            for place in range(len(own)):
                own[place] = pooled[place]


class SharedFieldOfView(_Visibility):
    """Each agent of `team` sees what any teammate sees, and targets share what they know."""

    def build(self, view: View) -> View:
        view = super().build(view)
        if self.teams and view.seat == "agent":
            raise self.refuse_order(self.class_name(), "the seat", "a single seat hides teammates")
        return view.noting(self.class_name(), {}, *self.teams) if self.teams else view

    def widen(self, team: str, observation: Array, frame: Frame, split: Splitter) -> None:
        first = _EMPTY_BITS if team == "target" else OWN_STATE["camera"]
        split.run(_pool, len(observation), (observation.view(np.uint32), first))
