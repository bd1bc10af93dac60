"""Lets our wrappers sit on other people's."""

from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium
import numpy as np

from mate_like.core.arrays import Array, Tree, map_tree
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.core.simulator import Wanted
from mate_like.stack.infos import Info
from mate_like.stack.layer import Layer, Restart, Tap
from mate_like.stack.mail import Mail
from mate_like.stack.view import Channel, TeamView, View
from mate_like.stack.wrapper import Env, Wrapper


class Bridge(Wrapper):
    """Sits on ordinary Gymnasium wrappers, and reads what they return back into frames."""

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.below = self.inner.tap = Tap()
        self.core.watched = True

    @property
    def can_pause(self) -> bool:
        return False

    def link(self, env: Any) -> Layer:
        self.filters_messages = False
        while not isinstance(env, Layer):
            self.filters_messages |= hasattr(type(env), "send_messages")
            env = env.env
        return env

    def build(self, view: View) -> View:
        name = type(self.env).__name__
        for place, team in enumerate(view.teams):
            observations, actions = (
                self._agent_space(kind, place, team)
                for kind in ("observation_space", "action_space")
            )
            if observations != team.observation_space:
                view = replace(view, misleads_agents=name, reshaped_by=name)
            native = actions == view.game.teams[team.index].action_space
            if (observations, actions) != (team.observation_space, team.action_space):
                team = replace(team, recipe=(*team.recipe, (name, {})))
            if not native:
                view = replace(view, misleads_agents=name)
            view = view.with_team(
                team,
                observation_space=observations,
                action_space=actions,
                decoders=(),
                native=native,
            )
        return replace(view, channel=Channel.PYTHON) if self.filters_messages else view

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
        rows = (slice(None) if self.core.batched else 0, 0)[: 1 + (self.view.seat == "agent")]
        parts = [map_tree(lambda a: a[rows], actions[team.index]) for team in self.view.teams]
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
        axes = (() if self.core.batched else (0,)) + ((1,) if view.seat == "agent" else ())
        for place, team in enumerate(view.teams):
            for name, value in values.items():
                part = value[place] if view.seat == "everyone" else value
                dtype = {"observation": team.observation_space.dtype, "reward": float}.get(
                    name, bool
                )
                added = axes if name == "observation" else axes[: not self.core.batched]
                arrays = map_tree(
                    lambda leaf, d=dtype, a=added: np.expand_dims(np.array(leaf, d, order="C"), a),
                    part,
                )
                setattr(frame.teams[team.index], name, arrays)
            observation = frame.teams[team.index].observation
            map_tree(partial(self._check, frame, team), observation, team.observation_space)
        changed = {name: value for name, value in info.items() if value is not shown.get(name)}
        frame.extras = {**(frame.extras or {}), **changed}
        return frame

    def _check(self, frame: Frame, team: TeamView, array: Array, space: Any) -> None:
        expected = len(frame.over), 1 if self.view.seat == "agent" else team.size, *space.shape
        if array.shape != expected:
            raise ConfigError(
                f"{type(self.env).__name__} gave {team.name} observations of shape "
                f"{array.shape[2:]}, but its observation_space says {space.shape}."
            )

    def send_messages(self, messages: Any) -> None:
        self.env.get_wrapper_attr("send_messages")(messages)

    def post(self, mail: Mail) -> None:
        if self.filters_messages:
            self.send_messages(list(mail.contents))
        else:
            self.inner.post(mail)
