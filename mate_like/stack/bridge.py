"""Lets our wrappers sit on other people's."""

from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker

from mate_like.core.arrays import Array, Tree, map_tree, take
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.core.simulator import Wanted
from mate_like.stack.foreign import check_fit_for_batches, may_change_observations, may_change_play
from mate_like.stack.infos import Info
from mate_like.stack.layer import Env, Layer, Passage, Restart
from mate_like.stack.mail import Mail
from mate_like.stack.relay import Relay
from mate_like.stack.view import GAME_FORM, TeamView, View


def as_layer(env: Env) -> Layer:
    """`env` itself if it is one of ours; otherwise a layer that calls its `reset` and `step`."""
    while type(env) in (OrderEnforcing, PassiveEnvChecker):  # we make their checks ourselves
        env = env.env  # type: ignore[attr-defined]
    if not isinstance(getattr(env, "unwrapped", None), Layer):
        raise ConfigError(f"Expected an environment of mate_like, got {env!r}.")
    if isinstance(env, Layer) and not env.has_own_step():
        return env
    return Bridge(env)


class Bridge(Relay):
    """Sits on ordinary Gymnasium wrappers, and reads what they return back into frames."""

    def __init__(self, env: Env) -> None:
        self.foreign: list[Any] = []
        inner: Any = env
        while not isinstance(inner, Layer):
            if type(inner) not in (OrderEnforcing, PassiveEnvChecker):
                self.foreign.append(inner)
            inner = inner.env
        self.filters_messages = any(hasattr(type(each), "send_messages") for each in self.foreign)
        if inner.has_own_step():
            self.foreign.append(inner)
        for wrapper in self.foreign if inner.core.batched else ():
            check_fit_for_batches(wrapper)
        self.connect(env, inner)
        self.rebuild()
        self.below = inner.passage = Passage()
        self.core.watched = True

    @property
    def can_pause(self) -> bool:
        return False

    def build(self, view: View) -> View:
        name = type(self.env).__name__
        self.changes_observations = any(map(may_change_observations, self.foreign))
        needed = [type(each).__name__ for each in self.foreign if may_change_play(each)]
        for place, team in enumerate(view.teams):
            observations = self._agent_space("observation_space", place, team)
            actions = self._agent_space("action_space", place, team)
            if observations != team.observation_space:
                team = replace(team, form=name, formed_by=name, reversible=False, stacked=1)
            elif self.changes_observations:
                team = replace(team, formed_by=name, reversible=False)
            if actions != view.game.teams[team.index].action_space:
                team = replace(team, actions_by=name)
            team = replace(team, observation_space=observations, action_space=actions, decoders=())
            view = view.with_team(team, recipe=(*team.recipe, *needed))
        return replace(view, has_channel=True) if self.filters_messages else view

    def _agent_space(self, kind: str, place: int, team: TeamView) -> Any:
        space, view = getattr(self.env, kind), self.inner.view
        if space == getattr(self.inner, kind):
            return getattr(team, kind)
        space = space[place] if view.seat == "everyone" else space
        if view.seat == "agent":
            return space
        if isinstance(space, gymnasium.spaces.Box) and space.shape[:1] == (team.size,):
            return gymnasium.spaces.Box(space.low[0], space.high[0], dtype=space.dtype.type)
        raise ConfigError(
            f"{type(self.env).__name__} leaves no row for each agent in its {kind}. "
            "Apply it last, outside the environment that mate_like makes."
        )

    def require(self, wanted: Wanted) -> Wanted:
        self.below.wanted = wanted
        return self.inner.require(wanted | self.inner.view.observations)

    def restart(self, request: Restart) -> Frame:
        self.below.request = request
        try:
            seed = request.seeds[0] if request.seeds else None
            observation, info = self.env.reset(seed=seed, options=dict(request.options) or None)
        finally:
            self.below.request = None
        return self._read(info, observation=observation)

    def advance(self, actions: list[Tree]) -> Frame:
        worlds = slice(None) if self.core.batched else 0
        agents = 0 if self.view.seat == "agent" else slice(None)
        parts = [take(actions[team.index], (worlds, agents)) for team in self.view.teams]
        action = tuple(parts) if self.view.seat == "everyone" else parts[0]
        observation, reward, terminated, truncated, info = self.env.step(action)
        if self.view.individual:
            flags = {"terminated": terminated, "truncated": truncated}
            return self._read(info, observation=observation, reward=reward, **flags)
        frame = self._read(info, observation=observation, reward=reward)
        frame.terminated = np.array(np.broadcast_to(terminated, frame.over.shape), bool)
        frame.truncated = np.array(np.broadcast_to(truncated, frame.over.shape), bool)
        frame.over = self.core.activity.over = frame.terminated | frame.truncated
        return frame

    def _read(self, info: Info, **values: Any) -> Frame:
        frame, shown, view = self.below.frame, self.below.info, self.view
        assert frame is not None  # the layer below has just put it there
        world_axis = () if self.core.batched else (0,)
        agent_axis = (1,) if view.seat == "agent" else ()
        for place, team in enumerate(view.teams):
            part = frame.teams[team.index]
            for name, value in values.items():
                own = value[place] if view.seat == "everyone" else value
                if name == "observation":
                    as_rows = partial(_as_array, world_axis + agent_axis)
                    part.observation = map_tree(as_rows, team.observation_space, own)
                else:
                    array = np.array(own, float if name == "reward" else bool, order="C")
                    setattr(part, name, np.expand_dims(array, world_axis))
            map_tree(partial(self._check, frame, team), part.observation, team.observation_space)
            own_state = f"{team.name}.own_state"
            if self.changes_observations and own_state in frame.fields and team.form == GAME_FORM:
                width = view.game.fields[own_state].shape[-1]
                frame.fields[own_state] = part.observation[..., :width].copy()
        changed = {name: value for name, value in info.items() if value is not shown.get(name)}
        frame.extras = {**(frame.extras or {}), **changed}
        return frame

    def _check(self, frame: Frame, team: TeamView, array: Array, space: Any) -> None:
        expected = len(frame.over), team.rows, *space.shape
        if array.shape != expected:
            raise ConfigError(
                f"{type(self.env).__name__} gave {team.name} observations of shape "
                f"{array.shape[2:]}, but its observation_space says {space.shape}."
            )

    def send_messages(self, messages: Any) -> None:
        self.env.get_wrapper_attr("send_messages")(messages)

    def post(self, mail: Mail) -> None:
        if self.filters_messages:
            self.send_messages(mail.messages(self.view.game.teams[mail.team].name))
        else:
            self.inner.post(mail)


def _as_array(new_axes: tuple[int, ...], space: Any, values: Any) -> Array:
    return np.expand_dims(np.array(values, space.dtype, order="C"), new_axes)
