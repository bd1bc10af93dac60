"""The base of wrappers that change what agents see."""

import math
from dataclasses import replace

import numpy as np

from mate_like.core.arrays import (
    Array,
    Space,
    Tree,
    as_array,
    leaves_of,
    map_tree,
    put,
    take,
    zeros,
)
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.core.simulator import MAX_FRAME_BYTES, Wanted
from mate_like.stack.team_wrapper import OWN_STATE, PLAIN, Station, TeamWrapper
from mate_like.stack.turn import Turn
from mate_like.stack.view import GAME_FORM, View

MAX_VALUES = 2**24  # in one agent's observation


class ObservationWrapper(TeamWrapper):
    """Changes observations, in any number of worlds at once. Write `observation`.

    A policy that was trained behind it carries it into a seat, and its file names the class.

    Args:
        env: The environment to wrap.
        team: The team that it is for. By default it is the class's `TEAM`, or else every team
            that the user plays.

    Attributes:
        gives: The form of its observations, for other wrappers' `needs`. By default that is its
            input's form, unless it changes the space.

    Raises:
        ConfigError: It cannot read what is below it, or its result does not fit its space.
    """

    gives: str | None = None
    is_direct = False
    is_base, is_carried = True, True

    def observation(self, turn: Turn) -> Tree:
        """Return the new `(worlds, agents, ...)` observations, after a reset and after each step.

        It may change `turn.observations` in place and return that.
        """
        raise NotImplementedError(f"{type(self).__name__} must define observation(self, turn).")

    def space(self, space: Space) -> Space:
        """Optional: return one agent's new observation space, given that of the layer below."""
        return space

    def show(self, view: View, station: Station) -> View:
        team = station.team
        replaces = station.reads == PLAIN
        below = view.game.teams[team.index] if replaces else team
        space = self.space(below.observation_space)
        check_size(space, self.core.num_worlds * team.rows)
        station.is_active = not self.reversible
        station.kept = zeros(space, self.core.num_worlds, team.rows) if self.protects else None
        station.team = station.turn.team = replace(team, observation_space=space)
        same = space == below.observation_space
        form = GAME_FORM if replaces else team.form
        return view.with_team(
            team,
            observation_space=space,
            form=self.gives or (form if same else self.class_name()),
            formed_by=self.class_name(),
            reversible=self.reversible and (team.reversible or team.form == GAME_FORM),
            stacked=team.stacked if same else 1,
            recipe=(*team.recipe, self),
        )

    def require(self, wanted: Wanted) -> Wanted:
        for station in self.stations:
            name = station.team.name
            shown, plain, own = (f"{name}.{each}" for each in ("observation", PLAIN, OWN_STATE))
            if self.reversible:
                station.is_active |= shown in wanted
                if station.team.form == GAME_FORM and plain in wanted:
                    station.gives_plain = True
                    wanted = wanted - {plain}
                if station.gives_plain:
                    wanted |= {shown}
            else:  # nobody above may look past this change
                station.gives_own_state |= own in wanted
                wanted = wanted - {shown, own}
        # Most need no more than a call with the frame's observations.
        self.is_direct = self.pure and self.checked and all(map(_is_plain, self.stations))
        return super().require(wanted)

    def advance(self, actions: list[Tree]) -> Frame:
        if not self.is_direct:
            return super().advance(actions)
        frame = self.inner.advance(actions)
        for station in self.stations:
            turn, part = station.turn, frame.teams[station.team.index]
            turn.frame, turn.observations = frame, part.observation
            part.observation = self.observation(turn)
        return frame

    def pass_up(self, station: Station, turn: Turn, begun: bool) -> None:
        frame, team = turn.frame, station.team
        if station.gives_plain:
            plain = map_tree(np.copy, turn.observations) if station.is_active else turn.observations
            frame.fields[f"{team.name}.{PLAIN}"] = plain
        if self.protects:
            result = self._of_moving_agents(station, turn)
        elif station.is_active:
            if self.talks:
                turn.listen(is_response=False)
            result = station.store.call(self.observation, turn, False)
            if not self.checked:
                result = self._checked(team.observation_space, result, turn)
        else:
            return
        frame.teams[team.index].observation = result
        if station.gives_own_state:
            name = f"{team.name}.{OWN_STATE}"
            frame.fields[name] = result[..., : self.view.game.fields[name].shape[-1]].copy()

    def _of_moving_agents(self, station: Station, turn: Turn) -> Tree:
        """The others are shown what they saw last."""
        moving = self.moving(turn)
        if len(moving.worlds):
            if self.talks:
                moving.listen(is_response=False)
            result = station.store.call(self.observation, moving, True)
            result = self._checked(station.team.observation_space, result, moving)
            if moving.idle is None and len(moving.worlds) == self.core.num_worlds:
                put(station.kept, ..., result)
                if result is moving.observations:  # any other array may be the wrapper's memory
                    return result
            elif moving.idle is None:
                put(station.kept, moving.worlds, result)
            else:
                rows, agents = np.nonzero(~moving.idle)
                put(station.kept, (moving.worlds[rows], agents), take(result, (rows, agents)))
        return take(station.kept, turn.worlds)

    def _checked(self, space: Space, result: Tree, turn: Turn) -> Tree:
        def as_space(leaf: Space, values: Array) -> Array:
            expected = len(turn.worlds), turn.team.rows, *(leaf.shape or ())
            if values.shape != expected:
                raise ValueError(f"expected shape {expected}, got {values.shape}")
            return values.astype(leaf.dtype, "C", "same_kind", copy=False)

        try:
            return map_tree(as_space, space, as_array(result))
        except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
            raise ConfigError(
                f"{self.class_name()}.observation must return arrays that fit its space: {error}. "
                "To change the space, define space(self, space)."
            ) from None


def _is_plain(station: Station) -> bool:
    gives_more = station.gives_plain or station.gives_own_state
    is_simple = station.reads == "observation" and station.store.before_call is None
    return station.is_active and is_simple and not gives_more


def check_size(space: Space, agents: int, times: int = 1) -> None:
    """Refuse observations, `times` as large as `space`, that are past the limits of size."""
    leaves = leaves_of(space)
    values = times * sum(math.prod(leaf.shape) for leaf in leaves)
    size = times * agents * sum(math.prod(leaf.shape) * leaf.dtype.itemsize for leaf in leaves)
    if values > MAX_VALUES or size > MAX_FRAME_BYTES:
        raise ConfigError(
            f"Observations of {values:,} values, {size / 2**30:,.1f} GiB per step in all, are past "
            f"the limit of {MAX_VALUES:,} values and {MAX_FRAME_BYTES // 2**30} GiB."
        )
