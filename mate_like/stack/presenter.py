"""Translates between frames and the values that Gymnasium's `step` takes and returns."""

import reprlib
from collections.abc import Callable
from functools import partial
from operator import getitem
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from mate_like.core.actions import ActionReader
from mate_like.core.arrays import Array, Space, Tree, take
from mate_like.core.errors import ActionError
from mate_like.core.frame import Frame, TeamFrame
from mate_like.core.message import Message
from mate_like.stack.infos import Info, mail_info
from mate_like.stack.view import TeamView, View

Step: TypeAlias = tuple[Any, Any, Any, Any, Info]


class Presenter:
    """Shows a batch with its world axis, or one world without it and with Python's own numbers.

    The two differ only in the index that picks the worlds, and in what becomes of a number.
    """

    def __init__(self, view: View, num_worlds: int, batched: bool) -> None:
        self.view, self.batched = view, batched
        self.worlds: slice | int = slice(None) if batched else 0
        self.plain: Any = np.asarray if batched else np.ndarray.item
        self.everyone = view.seat == "everyone"
        self.alone = view.seat == "agent"
        self.individual = view.individual
        self.num_teams = len(view.game.teams)
        self.pick: Any = getitem if batched else np.ndarray.item
        self.each_world: Any = np.arange(num_worlds) if batched else 0
        self.sides = [_Side(team, self.each_world) for team in view.teams]
        self.readers = [self._reader(team, num_worlds) for team in view.teams]

    def _reader(self, team: TeamView, num_worlds: int) -> Callable[[Any], Tree]:
        worlds = (num_worlds,) if self.batched else ()
        given = worlds if self.alone else (*worlds, team.size)
        reader = ActionReader(team.name, team.action_space, given, (num_worlds, team.rows))
        return partial(_decoded, team, reader) if team.decoders else reader.read

    def space(self, kind: str) -> Space:
        """The `observation_space` or `action_space` of one world."""
        parts = [self.view.seen_by_user(team, getattr(team, kind)) for team in self.view.teams]
        return spaces.Tuple(parts) if self.everyone else parts[0]

    def read(self, action: Any) -> list[Tree]:
        """Checked and decoded actions for each team, with None for those that are scripted."""
        actions: list[Tree] = [None] * self.num_teams
        sides = self.sides
        if not self.everyone:
            actions[sides[0].index] = self.readers[0](action)
            return actions
        if not isinstance(action, (tuple, list)) or len(action) != len(sides):
            names = ", ".join(f"{side.name} action" for side in sides)
            raise ActionError(f"Expected a tuple ({names}), got {reprlib.repr(action)}.")
        for side, read, part in zip(sides, self.readers, action):  # noqa: B905 - checked above
            actions[side.index] = read(part)
        return actions

    def show(self, frame: Frame) -> Step:
        info, plain, worlds = {}, self.plain, self.worlds
        for name, values in frame.info.items():
            info[name] = plain(values) if values.ndim == 1 else values[worlds]
        if self.everyone:
            observations, rewards, ends = [], [], []
            for side in self.sides:
                own: Info = {}
                info[side.name] = own
                observation, reward, terminated, truncated, _ = self._team(frame, side, own)
                observations.append(observation)
                rewards.append(reward)
                if self.individual:
                    ends.append((terminated, truncated))
            if ends:
                terminated, truncated = zip(*ends, strict=True)
            step = tuple(observations), tuple(rewards), terminated, truncated, info
        elif self.alone:
            step = self._agent(frame, self.sides[0], info)
        else:
            step = self._team(frame, self.sides[0], info)
        if frame.extras:
            info.update(frame.extras)
        return step

    def _team(self, frame: Frame, side: "_Side", info: Info) -> Step:
        part, worlds, spread = frame.teams[side.index], self.worlds, side.spread
        for name, values in part.info.items():
            info[name] = values[spread if values.ndim == 1 else worlds]
        if frame.messages:
            info.update(take(mail_info(frame.messages, side.team, len(frame.over)), worlds))
            if not self.batched:
                info["messages"] = list(info["messages"])
        else:
            info["in_communication_edges"] = side.zeros.copy()
            info["out_communication_edges"] = side.zeros.copy()
            if not self.batched:  # a batch has no lists unless there are messages
                info["messages"] = [*map(list.copy, side.no_messages)]
        observation, reward = part.observation, part.reward
        observation = (
            take(observation, worlds) if type(observation) is dict else observation[worlds]
        )
        if self.individual:
            reward, terminated, truncated = _outcome(frame, part)
            ends = spread if terminated.ndim == 1 else worlds
            earned = reward[spread if reward.ndim == 1 else worlds]
            return observation, earned, terminated[ends], truncated[ends], info
        plain = self.plain
        earned = plain(reward) if reward.ndim == 1 else reward[worlds]
        return observation, earned, plain(frame.terminated), plain(frame.truncated), info

    def _agent(self, frame: Frame, side: "_Side", info: Info) -> Step:
        part, pick, seats = frame.teams[side.index], self.pick, frame.seat
        assert seats is not None
        # By the number of axes: a value for each world, or for each of its agents.
        own = None, self.each_world, (self.each_world, self.plain(seats))
        entries = part.info
        if frame.messages or self.batched:
            entries = entries | mail_info(frame.messages, side.team, len(seats), seats)
        else:
            info.update(in_communication_edges=0, out_communication_edges=0, messages=[])
        for name, values in entries.items():
            info[name] = pick(values, own[values.ndim]) if values.ndim < 3 else values[own[2]]
        reward, terminated, truncated = _outcome(frame, part)
        ends = own[terminated.ndim]
        outcome = pick(reward, own[reward.ndim]), pick(terminated, ends), pick(truncated, ends)
        return take(part.observation, (self.worlds, 0)), *outcome, info


class _Side:
    """A team, with what showing it takes."""

    def __init__(self, team: TeamView, worlds: Array | int) -> None:
        self.team, self.index, self.name = team, team.index, team.name
        self.no_messages: list[list[Message]] = [[]] * team.size
        # As an index, it repeats each world's value for each of its agents.
        self.spread = np.asarray(worlds)[..., None].repeat(team.size, axis=-1)
        self.zeros = np.zeros(self.spread.shape, np.int64)


def _decoded(team: TeamView, reader: ActionReader, action: Any) -> Tree:
    action = reader.read(action)
    for decode in team.decoders:
        action = decode(action)
    return action


def _outcome(frame: Frame, part: TeamFrame) -> tuple[Array, Array, Array]:
    if part.terminated is None or part.truncated is None:
        return part.reward, frame.terminated, frame.truncated
    return part.reward, part.terminated, part.truncated
