"""A policy behind the wrappers of its training, which are replayed for the team that it plays."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from gymnasium.spaces import flatdim

from mate_like.agents.crew import Crew
from mate_like.agents.hooks import Lineup, Place, PolicyHooks
from mate_like.agents.policy import Policy
from mate_like.agents.recipes import Carried
from mate_like.core.arrays import Array, Tree, idle_action, map_tree, put, take
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame, TeamFrame
from mate_like.games import game_class
from mate_like.stack.action_wrapper import ActionWrapper
from mate_like.stack.observation_wrapper import ObservationWrapper
from mate_like.stack.stand import Stand
from mate_like.stack.team_wrapper import Station, TeamWrapper
from mate_like.stack.totals import EpisodeTotals
from mate_like.stack.turn import Turn
from mate_like.stack.view import GAME_FORM


@dataclass
class _Stage:
    """A wrapper, which runs in a world on every `period`-th step of its episode."""

    wrapper: TeamWrapper
    station: Station
    period: int
    given: Tree = None  # to an action wrapper, by whatever is above it


class Behind(Policy):
    """Frames travel up through the wrappers as in training, each world by its own clock."""

    reads, whole_batch, checked = None, True, True
    knows_rules = True  # False if it was trained in a game that had none
    is_trial = False  # only its fit is checked, so what depends on the seat is not

    def __init__(
        self, policy: PolicyHooks, recipe: Sequence[Carried], game: str | None, seed: int | None
    ) -> None:
        self.policy, self.recipe, self.game_name, self.given_seed = policy, recipe, game, seed

    def seated(self, place: Place) -> Self:
        twin = copy.copy(self)
        twin._build(place)
        return twin

    def _build(self, place: Place) -> None:
        game, index, worlds = place.game, place.team.index, place.num_worlds
        assert game is not None
        if self.game_name not in (None, game.name):
            raise ConfigError(f"This policy is for the game '{self.game_name}', not '{game.name}'.")
        own = game.teams[index]
        if not self.knows_rules:
            game = game_class(game.name).without_rules(game)
        plain = game.teams[index]
        # Such a policy sees and gives only the start of what the game's rules have widened.
        self.seen = (
            plain.observation_space.shape
            if plain.observation_space != own.observation_space
            else None
        )
        stand = Stand(game, index, worlds, place.threads, place.post, place.mailbox)
        top = self._stack(stand, (place.shown or place.team).recipe)
        view, prefix = top.view, f"{place.team.name}."
        self.crew = Crew(
            self.policy, replace(place, team=replace(view.teams[0], decoders=()), shown=None)
        )
        self.period = period = view.period
        for stage in reversed(self.stages):  # one without memory need only run when the next does
            if stage.wrapper.pure or stage.wrapper.lazy:
                stage.period = period
            period = stage.period
        wanted = top.require(frozenset(prefix + name for name in self.crew.policy.sources()))
        self.wanted = frozenset(name.removeprefix(prefix) for name in wanted)
        self.acting = [s for s in reversed(self.stages) if isinstance(s.wrapper, ActionWrapper)]
        for stage in self.acting:
            shown = stage.wrapper.view.teams[0].action_space
            stage.given = idle_action(shown, worlds, place.team.size)
        self.held = idle_action(place.team.action_space, worlds, place.team.size)
        self.width = None if plain.action_space == own.action_space else flatdim(plain.action_space)
        self.steps = np.zeros(worlds, np.int64)
        self.fresh = np.zeros((worlds, place.team.size), bool)  # agents whose episodes begin
        self.has_turns = game.teams[index].takes_turns or game.endless
        self.talkers = [stage for stage in self.stages if stage.wrapper.talks]
        if place.env is None and not self.is_trial and len(self.talkers) + self.crew.talks > 1:
            raise ConfigError("A policy with several senders of messages needs a seat.")
        readers = [self.crew.policy, *(stage.wrapper for stage in self.stages)]
        self.reads_info = any(each.reads_info for each in readers)
        periods = {self.period, *(stage.period for stage in self.stages)} - {1}
        self.totals = {n: EpisodeTotals(view.summaries, worlds) for n in periods if self.reads_info}

    def _stack(self, top: Any, below_seat: Sequence[Any]) -> Any:
        """Build the recipe on a stand, without the wrappers that lie below the seat already."""
        applied = [(type(w), w.present_arguments()) for w in below_seat if _acts_on_scripted(w)]
        self.stages: list[_Stage] = []
        for carried in self.recipe:
            wrapper = carried.onto(top)
            if top.view.teams[0].form == GAME_FORM and _take_match(wrapper, applied):
                continue
            if isinstance(wrapper, TeamWrapper):
                if wrapper.fields and not self.is_trial:
                    name = wrapper.class_name()
                    raise ConfigError(
                        f"This policy was trained under {name}, which shows more than an agent "
                        f"may know. Put {name} below this seat too, or give PolicyAgent "
                        f"leave_behind=['{name}']."
                    )
                wrapper = wrapper.in_a_seat(top)
                self.stages += [_Stage(wrapper, each, top.view.period) for each in wrapper.stations]
            top = wrapper
        if top.view.period > 2**20:
            raise ConfigError(f"A policy can skip {2**20:,} frames at most.")
        return top

    def sources(self) -> frozenset[str]:
        return self.wanted

    def talks(self) -> bool:
        return bool(self.talkers) or self.crew.talks

    def finishes(self) -> bool:
        return self.crew.policy.finishes()

    def line_up(self, lineup: Lineup) -> None:
        for stage in self.stages:
            stage.station.store.radio.begin(lineup.worlds, lineup.present)
            if not stage.wrapper.pure:
                stage.station.seed(lineup.worlds, lineup.keys)
        self.crew.line_up(lineup.worlds, lineup.present, lineup.keys, lineup.seeds)
        self.steps[lineup.worlds] = 0
        for totals in self.totals.values():
            totals.clear(lineup.worlds)

    def begin(self, turn: Turn) -> None:
        self.fresh[turn.worlds] |= True if turn.idle is None else ~turn.idle

    def speak(self, turn: Turn) -> None:
        self._start_climb(turn, turn.moving_rows())
        self._climb(turn, until_talker=True)
        if self.decision is not None:
            self.crew.speak(self.decision)

    def reply(self, turn: Turn) -> None:
        if self.next_stage < len(self.stages):
            self._climb(turn, until_talker=False)
            if self.decision is not None:
                self.crew.speak(self.decision)
        if self.decision is not None:
            self.crew.reply(self.decision)

    def act(self, turn: Turn) -> Tree:
        if not self.talks():
            self._start_climb(turn, turn.moving_rows())
            self._climb(turn, until_talker=False)
        elif self.period > 1:  # messages must wait for the next decision, and a step clears them
            for radio in (self.crew.radio, *(stage.station.store.radio for stage in self.talkers)):
                radio.gather(np.ones(len(self.steps), bool))
        self._descend(turn)
        self.steps[self.moving] += 1
        self.fresh[self.moving] = False
        return map_tree(np.copy, self.held)

    def finish(self, turn: Turn) -> None:
        self._start_climb(turn, np.arange(len(turn.worlds)), ending=True)
        self._climb(turn, until_talker=False)
        if self.decision is not None:
            self.crew.finish(self.decision)

    def _start_climb(self, turn: Turn, rows: Array | None, ending: bool = False) -> None:
        """Copy the frame's rows of the worlds that move. Wrappers may write into them."""
        source, index = turn.frame, turn.team.index
        self.moving = self.worlds = turn.worlds if rows is None else turn.worlds[rows]
        self.idle = None if turn.idle is None else turn.idle[slice(None) if rows is None else rows]
        self.ending, self.at_period, self.next_stage = ending, 1, 0
        self.decision: Turn | None = None
        self.is_announced = False
        if self.totals:
            weights = np.zeros(len(self.steps), np.int64)
            weights[self.moving] = 1
            infos = {**source.info, **source.teams[index].info}
            for totals in self.totals.values():
                totals.add({name: (each.T * weights).T for name, each in infos.items()}, weights)
        self.frame, self.is_own_frame = source, False

    def _narrow(self, turn: Turn, period: int) -> bool:
        """Keep to the worlds in which this period is due. Returns whether there are any."""
        if period == self.at_period and self.is_own_frame:
            return True
        rows = np.flatnonzero((self.steps[self.worlds] % period == 0) | self.ending)
        self.worlds, self.at_period = self.worlds[rows], period
        if not len(rows):
            return False
        self.idle = None if self.idle is None else self.idle[rows]
        self.frame = _rows_of(
            self.frame, turn.team.index, rows if self.is_own_frame else self.worlds
        )
        self.is_own_frame, part = True, self.frame.teams[-1]
        if self.seen and self.next_stage == 0 and not self.is_announced:
            part.observation = np.ascontiguousarray(part.observation[..., : self.seen[0]])
        if period in self.totals:
            source = {**turn.frame.info, **turn.frame.teams[turn.team.index].info}
            for name, values in self.totals[period].of(self.worlds, source).items():
                (part.info if name in part.info else self.frame.info)[name] = values
            self.totals[period].clear(self.worlds)
        fresh = self.fresh[self.worlds]
        part.starting = fresh if np.count_nonzero(fresh) else None
        part.acting = ~self.idle if self.has_turns and self.idle is not None else None
        return True

    def _climb(self, turn: Turn, until_talker: bool) -> None:
        for stage in self.stages[self.next_stage :]:
            if not (len(self.worlds) and self._narrow(turn, stage.period)):
                self.next_stage = len(self.stages)
                return
            wrapper, station = stage.wrapper, stage.station
            own = station.turn_at(self.frame, self.worlds, None)
            if not self.is_announced:
                wrapper.start_newcomers(station, own)
                wrapper.announce(station, own)
            self.is_announced = wrapper.talks and until_talker
            if self.is_announced:
                return
            wrapper.pass_up(station, own, begun=True)
            self.next_stage += 1
        if len(self.worlds) and self._narrow(turn, self.period):
            self.decision = Turn(self.frame, self.crew.team, self.worlds)
            if (starting := self.frame.teams[-1].starting) is not None:
                self.decision.idle = ~starting
                self.crew.start(self.decision)
            self.decision.idle, self.decision.deterministic = self.idle, turn.deterministic

    def _descend(self, turn: Turn) -> None:
        """Pass the policy's actions down. Each action wrapper repeats what it was last given."""
        last = self.held if self.width is None else self.held[..., : self.width]
        targets = [*(stage.given for stage in self.acting), last]
        if self.decision is not None:
            self.decision.deterministic = turn.deterministic
            put(targets[0], self.decision.worlds, self.crew.act(self.decision))
        for stage, target in zip(self.acting, targets[1:], strict=True):
            worlds = self.moving[self.steps[self.moving] % stage.period == 0]
            if len(worlds):
                wrapper: Any = stage.wrapper
                own = wrapper.turn_before_step(stage.station, worlds)
                put(
                    target, worlds, wrapper.translate(stage.station, own, take(stage.given, worlds))
                )


def _acts_on_scripted(wrapper: object) -> bool:
    return isinstance(wrapper, ObservationWrapper) or (
        isinstance(wrapper, ActionWrapper) and not wrapper.pure
    )


def _take_match(wrapper: Any, applied: list[tuple[type, dict[str, Any]]]) -> bool:
    """Remove an equal wrapper from `applied`. Which teams each is for does not matter."""
    own = {**wrapper.present_arguments(), "team": None}
    for place, (kind, arguments) in enumerate(applied):
        if kind is type(wrapper) and repr({**arguments, "team": None}) == repr(own):
            del applied[place]
            return True
    return False


def _rows_of(frame: Frame, team: int, rows: Array) -> Frame:
    """A copy of some rows of one team's part."""
    old, flags = frame.teams[team], np.zeros(len(rows), bool)
    observation = None if old.observation is None else take(old.observation, rows)
    part = TeamFrame(observation, old.reward[rows], take(old.info, rows))
    shared = take(frame.info, rows), take(frame.fields, rows)
    return Frame([part] * (team + 1), flags, flags, *shared, flags)
