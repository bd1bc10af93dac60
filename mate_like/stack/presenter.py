"""Translates between frames and the values that Gymnasium's `step` takes and returns."""

import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from mate_like.core.actions import ActionReader
from mate_like.core.arrays import Array, Space, Tree, per_agent, take
from mate_like.core.errors import ActionError
from mate_like.core.frame import Frame, TeamFrame
from mate_like.core.message import Message
from mate_like.stack.infos import Info, mail_info
from mate_like.stack.view import TeamView, View

Step: TypeAlias = tuple[Any, Any, Any, Any, Info]


class Presenter:
    """Shows a batch: every value keeps its leading world axis."""

    batched = True

    def __init__(self, view: View, num_worlds: int) -> None:
        self.view = view
        self.everyone = view.seat == "everyone"
        self.alone = view.seat == "agent"
        self.individual = view.individual
        self.num_teams = len(view.game.teams)
        self.readers = [self._reader(team, num_worlds) for team in view.teams]
        self.sides = [_Side(team) for team in view.teams]

    def _reader(self, team: TeamView, num_worlds: int) -> Callable[[Any], Tree]:
        worlds = (num_worlds,) if self.batched else ()
        given = worlds if self.alone else (*worlds, team.size)
        reader = ActionReader(team.name, team.action_space, given, (num_worlds, team.rows))
        return _Decoding(reader, team.decoders).read if team.decoders else reader.read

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
        info = self._info(frame.info)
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

    def _info(self, arrays: dict[str, Array]) -> Info:
        return dict(arrays)

    def _team(self, frame: Frame, side: "_Side", info: Info) -> Step:
        part = frame.teams[side.index]
        for name, values in part.info.items():
            info[name] = per_agent(values, side.size)
        info.update(mail_info(frame.messages, side.team, len(frame.over)))
        if self.individual:
            reward = per_agent(part.reward, side.size)
            return part.observation, reward, *frame.ends(side.index, side.size), info
        return part.observation, part.reward, frame.terminated, frame.truncated, info

    def _agent(self, frame: Frame, side: "_Side", info: Info) -> Step:
        part = frame.teams[side.index]
        own = np.arange(len(frame.over)), frame.seat
        mail = mail_info(frame.messages, side.team, len(frame.over), frame.seat)
        for name, values in (part.info | mail).items():
            info[name] = values.copy() if values.ndim == 1 else values[own]
        outcome = (each if each.ndim == 1 else each[own] for each in _outcome(frame, part))
        return take(part.observation, (slice(None), 0)), *outcome, info  # type: ignore[return-value]


class SinglePresenter(Presenter):
    """Shows a batch of one without its world axis, with Python's own floats and bools."""

    batched = False

    def _info(self, arrays: dict[str, Array]) -> Info:
        info = {}
        for name, values in arrays.items():
            info[name] = values.item() if values.ndim == 1 else values[0]
        return info

    def _team(self, frame: Frame, side: "_Side", info: Info) -> Step:
        part, zeros = frame.teams[side.index], side.zeros
        for name, values in part.info.items():
            info[name] = values[zeros if values.ndim == 1 else 0]
        if frame.messages:
            info.update(self._info(mail_info(frame.messages, side.team, 1)))
            info["messages"] = list(info["messages"])
        else:
            info["in_communication_edges"] = zeros.copy()
            info["out_communication_edges"] = zeros.copy()
            info["messages"] = [*map(list.copy, side.no_messages)]
        observation, reward = part.observation, part.reward
        observation = take(observation, 0) if type(observation) is dict else observation[0]
        if self.individual:
            if part.terminated is None or part.truncated is None:
                ends = frame.terminated[zeros], frame.truncated[zeros]
            else:
                ends = part.terminated[0], part.truncated[0]
            return observation, reward[zeros if reward.ndim == 1 else 0], *ends, info
        earned = reward.item() if reward.ndim == 1 else reward[0]
        return observation, earned, frame.terminated.item(), frame.truncated.item(), info

    def _agent(self, frame: Frame, side: "_Side", info: Info) -> Step:
        part, seat = frame.teams[side.index], 0 if frame.seat is None else frame.seat.item()
        info.update(in_communication_edges=0, out_communication_edges=0, messages=[])
        arrays = (
            part.info | mail_info(frame.messages, side.team, 1) if frame.messages else part.info
        )
        for name, values in arrays.items():
            info[name] = values[0, seat] if values.ndim > 2 else _pick(values, seat)
        reward, terminated, truncated = _outcome(frame, part)
        outcome = _pick(reward, seat), _pick(terminated, seat), _pick(truncated, seat)
        return take(part.observation, (0, 0)), *outcome, info


class _Side:
    """A team, with what showing it takes."""

    def __init__(self, team: TeamView) -> None:
        self.team, self.index, self.name, self.size = team, team.index, team.name, team.size
        self.no_messages: list[list[Message]] = [[]] * team.size
        self.zeros = np.zeros(team.size, np.int64)  # as an index, it repeats a value for each agent


@dataclass
class _Decoding:
    reader: ActionReader
    decoders: tuple[Callable[[Tree], Tree], ...]

    def read(self, action: Any) -> Tree:
        action = self.reader.read(action)
        for decode in self.decoders:
            action = decode(action)
        return action


def _outcome(frame: Frame, part: TeamFrame) -> tuple[Array, Array, Array]:
    if part.terminated is None or part.truncated is None:
        return part.reward, frame.terminated, frame.truncated
    return part.reward, part.terminated, part.truncated


def _pick(values: Array, seat: int) -> Any:
    return values.item(0 if values.ndim == 1 else seat)
