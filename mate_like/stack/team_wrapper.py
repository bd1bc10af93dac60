"""What observation, action and reward wrappers share: their teams, memory and turns."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np

from mate_like.core.arrays import Array, Tree
from mate_like.core.classes import is_ours, overrides
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.core.simulator import Wanted
from mate_like.core.spec import Summary
from mate_like.kernels.randomness import derive
from mate_like.stack.layer import Env, Restart
from mate_like.stack.radio import Radio
from mate_like.stack.turn import Batched, Store, Turn
from mate_like.stack.view import GAME_FORM, TeamView, View
from mate_like.stack.wrapper import Wrapper

PLAIN, OWN_STATE = "plain_observation", "own_state"


class Station:
    """A wrapper's work for one team."""

    def __init__(self, team: TeamView, store: Store, reads: str | None, role: object) -> None:
        self.team, self.store, self.reads, self.role = team, store, reads, role
        self.source = f"{team.name}.{reads}"
        self.turn = Turn(None, team, np.arange(store.num_worlds))  # type: ignore[arg-type]
        self.turn.is_open, self.turn.store, self.turn.memory = True, store, store.memory
        self.is_active = True  # somebody reads what it makes
        self.gives_plain = self.gives_own_state = False
        self.kept: Tree = None  # what the wrapper needs of the step before

    def seed(self, worlds: Array, keys: Array, seats: Array | None = None) -> None:
        """Give each agent its stream for new episodes, from the team's keys."""
        agents = np.arange(self.team.rows) if seats is None else seats[:, None]
        seeds = derive(keys, "wrapper", self.role)[:, None] + agents.astype(np.uint64)
        self.store.seed(worlds, seeds)

    def turn_at(self, frame: Frame, worlds: Array | None, resting: Array | None) -> Turn:
        """For a frame of these worlds, or of all."""
        turn, part = self.turn, frame.teams[self.team.index]
        if worlds is not None:
            turn = Turn(frame, self.team, worlds)
            turn.is_open, turn.store = True, self.store
        turn.frame, turn.resting = frame, resting
        if self.reads == "observation":
            turn.observations = part.observation
        elif self.reads is not None:
            values = frame.fields[self.source]
            is_whole_team = self.reads != PLAIN and values.shape[1] > self.team.rows
            turn.observations = frame.own_rows(values) if is_whole_team else values
        turn.idle = None
        if part.acting is not None:  # only those who act or end have seen anything new
            turn.idle = ~(frame.own_rows(part.acting) | np.logical_or(*self.team.ends(frame)))
        return turn


class TeamWrapper(Batched, Wrapper):
    """A wrapper whose methods are called for each of its teams, with a `Turn`.

    Args:
        env: The environment to wrap.
        team: The team that it is for, `"both"` or `"none"`. By default it is the class's `TEAM`,
            or else every team that the user plays.

    Attributes:
        TEAM: The team that it is for, if only one.
        needs: The forms of observations that it can read, such as `"game"`; None for any.
        fields: The game's optional fields that it reads from `turn.frame.fields`.
        summaries: For entries that it adds to `info`, `"sum"` or `"mean"` says how several steps
            combine. Otherwise the last value counts.
        pure: True says that it draws no random numbers and changes no memory after `begin`, so
            that it can be called on any rows, or not at all.
        reversible: True says that it only re-expresses its input, so that a wrapper above may
            read or give the game's own form in its place.
    """

    TEAM: ClassVar[str | None] = None
    needs: tuple[str, ...] | None = None
    fields: tuple[str, ...] = ()
    summaries: Mapping[str, Summary] = {}
    pure = False
    reversible = False
    is_base = True
    builds_last = True
    lazy = False  # in a seat, it need only run when what reads it does, as if it were pure
    reaches_scripted = True  # whether it would act on scripted agents below a seat

    def __init_subclass__(cls, **kwargs: object) -> None:
        super().__init_subclass__(**kwargs)
        if vars(cls).keys() & {"observation", "action"} and not is_ours(cls):
            for promise in ("pure", "reversible", "checked", "whole_batch"):  # about another method
                setattr(cls, promise, vars(cls).get(promise, False))

    def __init__(self, env: Env, team: str | None = None) -> None:
        super().__init__(env)
        self.for_team = team

    def prepare(self, team: TeamView) -> None:
        """Optional: called for each team when the stack is built. It may set `self.memory`."""

    def in_a_seat(self, env: Env) -> "TeamWrapper":
        """What replays this wrapper on `env`, which it is built on, for a seated policy."""
        return self

    def teams_for(self, view: View) -> list[TeamView]:
        named = vars(self).get("team") or getattr(type(self), "team", None)
        choice = self.for_team or named or self.TEAM or "both"
        return self.chosen_teams(view, choice, self.reaches_scripted)

    def build(self, view: View) -> View:
        self.stations: list[Station] = []
        self.protects = not (self.whole_batch or self.pure)  # resting worlds and idle agents
        self.talks = overrides(self, "speak", Batched)
        teams = self.teams_for(view)
        for team in teams:
            if self.talks and team.rows < team.size:
                why = "a single seat hides teammates"
                raise self.refuse_order(self.class_name(), "the seat", why)
            reads = self._source(team)
            prepared = self._prepare_for(team)
            name, core = view.game.teams[team.index].name, self.core
            where = self.post, core.mailbox, team, name, core.num_worlds
            radio = Radio(*where, core.simulator.threads, self.message_parts)
            store = Store(self.memory, radio, team.rows, core.simulator.threads)
            twins = sum(type(each) is type(self) for each in team.recipe)
            self.stations.append(Station(team, store, reads, (self.class_name(), twins)))
            if len(teams) > 1 and not is_ours(type(self)):
                store.before_call = partial(_take_on, self, prepared)
            view = self.show(view, self.stations[-1])
        view = replace(view, summaries={**view.summaries, **self.summaries})
        return replace(view, talker=self.class_name()) if self.talks and self.stations else view

    def _prepare_for(self, team: TeamView) -> dict[str, object]:
        """Returns the attributes that `prepare` has assigned."""
        assigned: dict[str, object] = {}
        vars(self)["_assigned"] = assigned
        try:
            self.prepare(team)
        finally:
            del vars(self)["_assigned"]
        return assigned

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        vars(self).get("_assigned", {})[name] = value

    def show(self, view: View, station: Station) -> View:
        """How the game looks with this wrapper on the station's team."""
        raise NotImplementedError

    def _source(self, team: TeamView) -> str | None:
        """Where the observations that it needs are in a frame."""
        needs = self.needs or ((GAME_FORM,) if self.reads in (PLAIN, OWN_STATE) else None)
        if needs is None or team.form in needs:
            return "observation" if self.reads == PLAIN else self.reads
        if self.reads in (PLAIN, OWN_STATE) and team.reversible:
            return self.reads
        name, other = self.class_name(), team.formed_by
        if other == name:
            raise ConfigError(f"{name} is applied already; apply it once.")
        raise self.refuse_order(name, other, f"{name} cannot read what {other} makes")

    def require(self, wanted: Wanted) -> Wanted:
        active = [station for station in self.stations if station.is_active]
        sources = [station.source for station in active if station.reads is not None]
        return self.inner.require(wanted.union(sources, self.fields if active else ()))

    def restart(self, request: Restart) -> Frame:
        frame = self.inner.restart(request)
        for station in self.stations:
            station.store.radio.begin(request.worlds)
            if not self.pure:
                keys = derive(frame.keys, "team", station.team.name)
                station.seed(request.worlds, keys, frame.seat)
            turn = station.turn_at(frame, request.worlds, None)
            turn.idle = None
            station.store.start(self.begin, turn, self.protects)
            self.pass_up(station, self.announce(station, turn), begun=True)
        return frame

    def advance(self, actions: list[Tree]) -> Frame:
        resting = self.core.activity.resting
        frame = self.inner.advance(actions)
        for station in self.stations:
            turn = station.turn_at(frame, None, resting)
            if not self.pure:
                self.start_newcomers(station, turn)
                self.announce(station, turn)
            self.pass_up(station, turn, False)
        return frame

    def start_newcomers(self, station: Station, turn: Turn) -> None:
        """Begin the episodes of agents that start while their world goes on."""
        starting = turn.frame.teams[station.team.index].starting
        if starting is not None:
            starting = turn.frame.own_rows(starting)
            if turn.resting is not None:
                starting = starting & ~turn.resting[:, None]
            if len(rows := np.flatnonzero(starting.any(axis=1))):
                first = turn.select(rows)
                first.idle = ~starting[rows]
                station.store.start(self.begin, first, True)

    def announce(self, station: Station, turn: Turn) -> Turn:
        """Send what `speak` returns."""
        turn.deterministic = self.core.deterministic
        if self.talks and len((moving := self.moving(turn)).worlds):
            moving.say(station.store.call(self.speak, moving, self.protects), is_response=False)
        return turn

    def moving(self, turn: Turn) -> Turn:
        """The turn as this wrapper's own methods get it."""
        return turn.select(turn.moving_rows()) if self.protects else turn

    def pass_up(self, station: Station, turn: Turn, begun: bool) -> None:
        """Do this wrapper's work on a frame that travels up, after a reset or a step."""
        raise NotImplementedError


def _take_on(wrapper: TeamWrapper, attributes: dict[str, object]) -> None:
    """Give a wrapper the attributes that its `prepare` set for one team."""
    vars(wrapper).update(attributes)
