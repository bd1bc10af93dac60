"""The base of wrappers that change actions on their way to the game."""

from dataclasses import replace
from functools import partial

import numpy as np

from mate_like.core.actions import ActionReader
from mate_like.core.arrays import Array, Space, Tree, as_array, idle_action, put, take
from mate_like.core.classes import overrides
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.stack.latest import Latest
from mate_like.stack.team_wrapper import Station, TeamWrapper
from mate_like.stack.turn import Turn
from mate_like.stack.view import View


class ActionWrapper(TeamWrapper):
    """Changes actions, in any number of worlds at once. Write `action`.

    Below a seat it also acts on scripted agents, unless it is `pure`: then it is a way for the
    user to give actions, and scripted agents keep to the game's own. A policy that was trained
    behind it carries it into a seat.

    Args:
        env: The environment to wrap.
        team: The team that it is for. By default it is the class's `TEAM`, or else every team
            that the user plays.

    Attributes:
        gives_own_actions: True says that `action` returns the game's own actions, so that it
            takes the place of `reversible` wrappers below it.

    Raises:
        ActionError: Its result does not fit the space below.
        ConfigError: It gives the game's own actions above a wrapper that has replaced them.
    """

    gives_own_actions = False
    is_base, is_carried = True, True

    def action(self, turn: Turn, actions: Tree) -> Tree:
        """Return the `(worlds, agents, ...)` actions for the layer below.

        `turn` has the observations that these `actions` answer.
        """
        raise NotImplementedError(f"{type(self).__name__} must define action(self, turn, actions).")

    def space(self, space: Space) -> Space:
        """Optional: return one agent's new action space, given that of the layer below."""
        return space

    def observe(self, turn: Turn) -> None:
        """Optional: called after a reset and after each step, to fill memory or add to `info`.

        With it, `action` gets no observations, which saves copying them.
        """

    @property
    def reaches_scripted(self) -> bool:  # type: ignore[override]
        return not self.pure

    def show(self, view: View, station: Station) -> View:
        if self.talks:
            raise ConfigError(f"{self.class_name()} cannot speak; an ObservationWrapper can.")
        team = station.team
        if self.gives_own_actions:
            self._check_own_actions(station)
            recipe = tuple(each for each in team.recipe if not _is_replaceable(each))
            own = view.game.teams[team.index].action_space
            team = replace(team, action_space=own, decoders=(), recipe=recipe)
        station.team = station.turn.team = team
        self.observes = overrides(self, "observe", ActionWrapper)
        station.kept = latest = Latest(team, self.core.num_worlds, shared=True)
        if not (self.pure or self.observes):
            reads = frozenset([station.reads] if station.reads else [])
            latest.ask_for(reads, None if self.reads_info else frozenset())
        space = self.space(team.action_space)
        changes = {"action_space": space, "recipe": (*team.recipe, self)}
        if self.pure:
            everywhere = Turn(latest.frame, team, station.turn.worlds)
            everywhere.store, everywhere.memory = station.store, station.store.memory
            checking = partial(self.translate, station, everywhere)
            is_direct = self.checked and station.store.before_call is None
            decode = partial(self.action, everywhere) if is_direct else checking
            return view.with_team(team, decoders=(decode, *team.decoders), **changes)
        is_replaced = team.decoders or space != team.action_space
        actions_by = self.class_name() if is_replaced else team.actions_by
        return view.with_team(team, decoders=(), actions_by=actions_by, **changes)

    def _check_own_actions(self, station: Station) -> None:
        team = station.team
        pure = (each for each in team.recipe if isinstance(each, ActionWrapper) and each.pure)
        others = [each.class_name() for each in pure if not each.reversible]
        if other := team.actions_by or next(iter(others), ""):
            raise ConfigError(
                f"{self.class_name()} needs the {team.name} team's own actions, but {other} has "
                "replaced them. Apply only one of the two."
            )

    def advance(self, actions: list[Tree]) -> Frame:
        if self.pure:
            return self.inner.advance(actions)
        for station in self.stations:
            team = station.team
            turn = self.turn_before_step(station, None)
            turn.resting = self.core.activity.resting
            actions[team.index] = team.decode(self.translate(station, turn, actions[team.index]))
        return super().advance(actions)

    def turn_before_step(self, station: Station, worlds: Array | None) -> Turn:
        latest = station.kept
        everywhere = station.turn.worlds
        turn = Turn(latest.frame, station.team, everywhere if worlds is None else worlds, worlds)
        turn.deterministic = self.core.deterministic
        if not (self.pure or self.observes):
            turn.observations = turn.read(station.reads)
        if (acting := latest.part.acting) is not None:
            turn.idle = ~(acting if worlds is None else acting[worlds])
        return turn

    def translate(self, station: Station, turn: Turn, actions: Tree) -> Tree:
        """The actions below, for the worlds of `turn`."""
        if not self.protects:
            result = station.store.call(self.action, turn, False, actions)
            return result if self.checked else self._checked(station, result, len(turn.worlds))
        rows, team = turn.moving_rows(), station.team
        if rows is None:
            result = station.store.call(self.action, turn.select(None), True, actions)
            return self._checked(station, result, len(turn.worlds))
        whole = idle_action(team.action_space, len(turn.worlds), team.rows)
        if len(rows):
            result = station.store.call(self.action, turn.select(rows), True, take(actions, rows))
            put(whole, rows, self._checked(station, result, len(rows)))
        return whole

    def _checked(self, station: Station, result: Tree, worlds: int) -> Tree:
        team, shape = station.team, (worlds, station.team.rows)
        reader = ActionReader(f"{self.class_name()} {team.name}", team.action_space, shape, shape)
        return reader.read(as_array(result))

    def pass_up(self, station: Station, turn: Turn, begun: bool) -> None:
        if self.pure:
            return
        latest, frame = station.kept, turn.frame
        if self.observes:
            if len((moving := self.moving(turn)).worlds):
                station.store.call(self.observe, moving, self.protects)
        elif len(turn.worlds) == self.core.num_worlds and not begun:
            latest.update(frame, self.core.activity.paused)
        else:
            latest.update_some(frame, turn.worlds)
        if (acting := frame.teams[station.team.index].acting) is not None:
            if latest.part.acting is None:
                latest.part.acting = np.ones((self.core.num_worlds, station.team.rows), bool)
            latest.part.acting[turn.worlds] = frame.own_rows(acting)


def _is_replaceable(wrapper: object) -> bool:
    return isinstance(wrapper, ActionWrapper) and wrapper.pure and wrapper.reversible
