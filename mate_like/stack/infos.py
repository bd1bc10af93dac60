"""The parts of `info` that come from messages, and each agent's own row of it."""

from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array, Space, take
from mate_like.core.frame import Frame, TeamFrame
from mate_like.core.message import Message
from mate_like.stack.view import TeamView, View

Info: TypeAlias = dict[str, Any]
MAIL_ENTRIES = frozenset(["messages", "in_communication_edges", "out_communication_edges"])


def mail_info(
    messages: list[Message] | None, team: TeamView, num_worlds: int, seats: Array | None = None
) -> dict[str, Array]:
    """Each agent's counts of messages and, if any were sent, the list of those that it got.

    With `seats`, only that agent of each world has a list.
    """
    shape = num_worlds, team.size
    received, sent = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
    info: dict[str, Array] = {"in_communication_edges": received, "out_communication_edges": sent}
    if messages:
        count = received.size if seats is None else num_worlds
        lists: Any = np.fromiter(([] for _ in range(count)), object, count)
        info["messages"] = lists = lists.reshape(shape if seats is None else -1)
        for message in messages:
            if message.team == team.name:
                received[message.world, message.recipient] += 1
                sent[message.world, message.sender] += 1
                if seats is None:
                    lists[message.world, message.recipient].append(message)
                elif seats[message.world] == message.recipient:
                    lists[message.world].append(message)
    return info


def agent_infos(frame: Frame, team: TeamView, with_messages: bool = True) -> list[list[Info]]:
    """Each world's list of its agents' own rows of `info`."""
    shared: list[tuple[str, Any]] = []
    own: list[tuple[str, Any]] = []
    for axes, arrays in ((1, frame.info), (2, frame.teams[team.index].info)):
        for name, values in arrays.items():
            column = name, values.tolist() if values.ndim <= axes else values
            is_by_agent = axes == 2 and values.ndim >= 2
            (own if is_by_agent else shared).append(column)
    rows = []
    for world in range(len(frame.over)):
        common = {name: values[world] for name, values in shared}
        common["in_communication_edges"] = common["out_communication_edges"] = 0
        infos = list(map(dict.copy, [common] * team.size))
        for info in infos if with_messages else ():
            info["messages"] = []
        for name, values in own:
            for info, value in zip(infos, values[world], strict=True):
                info[name] = value
        rows.append(infos)
    for message in frame.messages or ():
        if message.team == team.name and message.recipient is not None:
            infos = rows[message.world]
            infos[message.recipient].get("messages", []).append(message)
            infos[message.recipient]["in_communication_edges"] += 1
            infos[message.sender]["out_communication_edges"] += 1
    return rows


def sampling_mask(space: Space, mask: Array) -> Any:
    """An action mask, with all branches end to end, in the form that `space.sample` takes."""
    if isinstance(space, spaces.Dict):
        masked = spaces.Discrete | spaces.MultiDiscrete
        return {
            k: sampling_mask(s, mask) if isinstance(s, masked) else None for k, s in space.items()
        }
    mask = np.asarray(mask, np.int8)
    if isinstance(space, spaces.MultiDiscrete):
        return tuple(np.split(mask, space.nvec.cumsum()[:-1]))
    return mask


def info_map(frame: Frame, view: View, world: int) -> dict[str, Info]:
    """The `info` of every agent of one world, by name."""
    teams = [
        TeamFrame(None, part.reward, take(part.info, slice(world, world + 1)))
        for part in frame.teams
    ]
    one = np.zeros(1, bool)
    single = Frame(teams, one, one, take(frame.info, slice(world, world + 1)), {}, one)
    return {
        f"{team.name}_{index}": info
        for team in view.teams
        for index, info in enumerate(agent_infos(single, team, with_messages=False)[0])
    }


def own_extras(extras: Info, worlds: tuple[int, int] | None, agents: tuple[int, int]) -> Info:
    """One agent's part of what other people's wrappers added to `info`.

    `worlds` and `agents` are each an index and a count; `worlds` is None outside a batch. A value
    is split along its leading axes where they have those lengths.
    """
    own = {}
    for name, value in extras.items():
        if isinstance(value, dict):
            own[name] = own_extras(value, worlds, agents)
            continue
        for index, count in filter(None, [worlds, agents]):
            has_rows = isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim > 0)
            if not has_rows or len(value) != count:
                break
            value = value[index]
        own[name] = value.item() if isinstance(value, np.generic) else value
    return own
