"""Translates between frames and the values that Gymnasium's `step` takes and returns."""

import reprlib
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from mate_like.core.actions import ActionReader
from mate_like.core.arrays import Array, Space, Tree, map_tree, per_agent, take
from mate_like.core.errors import ActionError
from mate_like.core.frame import Frame
from mate_like.core.messages import Message
from mate_like.core.view import TeamView, View

Info: TypeAlias = dict[str, Any]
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
        worlds = (num_worlds,) if self.batched else ()
        self.readers = []
        for team in view.teams:
            given = worlds if self.alone else (*worlds, team.size)
            wanted = (num_worlds, 1 if self.alone else team.size)
            self.readers.append((team, ActionReader(team.name, team.action_space, given, wanted)))

    def space(self, kind: str) -> Space:
        """The `observation_space` or `action_space` of one world."""
        parts = [self.view.seen_by_user(team, getattr(team, kind)) for team in self.view.teams]
        return spaces.Tuple(parts) if self.everyone else parts[0]

    def read(self, action: Any) -> list[Tree]:
        """Checked and decoded actions for each team, with None for those that are scripted."""
        actions: list[Tree] = [None] * self.num_teams
        parts = self._split(action) if self.everyone else (action,)
        for (team, reader), part in zip(self.readers, parts):  # noqa: B905 - lengths are checked
            joint = reader.read(part)
            if self.alone:  # the seat picks the user's row
                joint = map_tree(lambda one, size=team.size: one.repeat(size, axis=1), joint)
            for decode in team.decoders:
                joint = decode(joint)
            actions[team.index] = joint
        return actions

    def _split(self, action: Any) -> Any:
        if isinstance(action, tuple | list) and len(action) == len(self.readers):
            return action
        names = ", ".join(f"{team.name} action" for team in self.view.teams)
        raise ActionError(f"Expected a tuple ({names}), got {reprlib.repr(action)}.")

    def show(self, frame: Frame) -> Step:
        info = self._info(frame.info)
        step: Step
        if self.everyone:
            parts = []
            for team in self.view.teams:
                parts.append(self._team(frame, team, info.setdefault(team.name, {})))
            observation, reward, terminated, truncated, _ = zip(*parts, strict=True)
            if self.individual:
                step = observation, reward, terminated, truncated, info
            else:
                step = observation, reward, terminated[0], truncated[0], info
        elif self.alone:
            step = self._agent(frame, self.view.teams[0], info)
        else:
            step = self._team(frame, self.view.teams[0], info)
        if frame.extras:
            info.update(frame.extras)
        return step

    def _info(self, arrays: dict[str, Array]) -> Info:
        return dict(arrays)

    def _team(self, frame: Frame, team: TeamView, info: Info) -> Step:
        part = frame.teams[team.index]
        for name, values in part.info.items():
            info[name] = per_agent(values, team.size)
        info.update(mail_info(frame.messages, team, len(frame.over)))
        if self.individual:
            reward = per_agent(part.reward, team.size)
            return part.observation, reward, *frame.ends(team.index, team.size), info
        return part.observation, part.reward, frame.terminated, frame.truncated, info

    def _agent(self, frame: Frame, team: TeamView, info: Info) -> Step:
        part = frame.teams[team.index]
        own = np.arange(len(frame.over)), frame.seat
        arrays = part.info | mail_info(frame.messages, team, len(frame.over))
        arrays["reward/"] = part.reward
        arrays["terminated/"] = frame.terminated if part.terminated is None else part.terminated
        arrays["truncated/"] = frame.truncated if part.truncated is None else part.truncated
        picked = self._info({k: v if v.ndim == 1 else v[own] for k, v in arrays.items()})
        outcome = picked.pop("reward/"), picked.pop("terminated/"), picked.pop("truncated/")
        info.update(picked)
        if not self.batched:
            info.setdefault("messages", [])
        return take(part.observation, (slice(None) if self.batched else 0, 0)), *outcome, info


class SinglePresenter(Presenter):
    """Shows a batch of one without its world axis, with Python's own floats and bools."""

    batched = False

    def _info(self, arrays: dict[str, Array]) -> Info:
        info = {}
        for name, values in arrays.items():
            info[name] = values.item() if values.ndim == 1 else values[0]
        return info

    def _team(self, frame: Frame, team: TeamView, info: Info) -> Step:
        part, size = frame.teams[team.index], team.size
        for name, values in part.info.items():
            info[name] = values.repeat(size) if values.ndim == 1 else values[0]
        if frame.messages:
            info.update(self._info(mail_info(frame.messages, team, 1)))
            info["messages"] = list(info["messages"])
        else:
            info["in_communication_edges"] = np.zeros(size, _COUNT)
            info["out_communication_edges"] = np.zeros(size, _COUNT)
            info["messages"] = [[] for _ in range(size)]
        observation, reward = take(part.observation, 0), part.reward
        if self.individual:
            terminated, truncated = frame.ends(team.index, size)
            return observation, per_agent(reward, size)[0], terminated[0], truncated[0], info
        earned = reward.item() if reward.ndim == 1 else reward[0]
        return observation, earned, frame.terminated.item(), frame.truncated.item(), info


_COUNT = np.dtype(np.int64)


def mail_info(messages: list[Message] | None, team: TeamView, num_worlds: int) -> dict[str, Array]:
    """Each agent's counts of messages and, if any were sent, the list of those that it got."""
    shape = num_worlds, team.size
    received, sent = np.zeros(shape, _COUNT), np.zeros(shape, _COUNT)
    info: dict[str, Array] = {"in_communication_edges": received, "out_communication_edges": sent}
    if messages:
        lists: Any = np.fromiter(([] for _ in range(received.size)), object, received.size)
        info["messages"] = lists = lists.reshape(shape)
        for message in messages:
            if message.team == team.name:
                lists[message.world, message.recipient].append(message)
                received[message.world, message.recipient] += 1
                sent[message.world, message.sender] += 1
    return info


def agent_infos(frame: Frame, team: TeamView, names: frozenset[str] | None) -> list[list[Info]]:
    """Each world's list of its agents' own rows of `info`, limited to `names` if given."""
    num_worlds = len(frame.over)

    def columns(arrays: dict[str, Array], axes: int) -> list[tuple[str, Any]]:
        return [
            (name, values.tolist() if values.ndim <= axes else values)
            for name, values in arrays.items()
            if names is None or name in names
        ]

    arrays = frame.teams[team.index].info
    shared = columns(frame.info | {k: v for k, v in arrays.items() if v.ndim == 1}, 1)
    own = columns({name: values for name, values in arrays.items() if values.ndim > 1}, 2)
    rows = []
    for world in range(num_worlds):
        common = {name: values[world] for name, values in shared}
        common["in_communication_edges"] = common["out_communication_edges"] = 0
        infos = [{**common, "messages": []} for _ in range(team.size)]
        for name, values in own:
            for info, value in zip(infos, values[world], strict=True):
                info[name] = value
        rows.append(infos)
    for message in frame.messages or ():
        if message.team == team.name and message.recipient is not None:
            infos = rows[message.world]
            infos[message.recipient]["messages"].append(message)
            infos[message.recipient]["in_communication_edges"] += 1
            infos[message.sender]["out_communication_edges"] += 1
    return rows
