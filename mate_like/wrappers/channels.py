"""What happens to messages on their way. Under a seat these act on scripted agents too."""

import copy
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from mate_like.core.arrays import Array, Tree
from mate_like.core.checks import one_of, real_number, whole_number
from mate_like.core.errors import ConfigError, MessageError, ScriptedTeamError
from mate_like.core.frame import Frame
from mate_like.core.message import Message
from mate_like.core.simulator import Wanted
from mate_like.kernels.jit import kernel
from mate_like.kernels.randomness import branch, derive, fraction
from mate_like.stack.layer import Restart
from mate_like.stack.mail import Mail, check_index
from mate_like.stack.view import Channel, View
from mate_like.stack.wrapper import Env, Wrapper


class ChannelWrapper(Wrapper):
    """Lets through the messages that `keep` marks."""

    channel = Channel.ARRAYS

    def build(self, view: View) -> View:
        return replace(view, channel=max(view.channel, self.channel))

    def keep(self, mail: Mail) -> Array:
        raise NotImplementedError

    def post(self, mail: Mail) -> None:
        kept = self.keep(mail).nonzero()[0]
        if len(kept):
            self.inner.post(mail if len(kept) == len(mail) else mail.select(kept))


class MessageFilter(ChannelWrapper):
    """`filter(env, message)` says whether to keep each message, and may edit it in place."""

    channel = Channel.PYTHON

    def __init__(self, env: Env, filter: Callable[[Any, Message], bool]) -> None:
        if not callable(filter):
            raise ConfigError(f"filter must be a function of (env, message), not {filter!r}.")
        self.filter = filter
        super().__init__(env, filter=filter)

    def keep(self, mail: Mail) -> Array:
        team, kept = self.view.game.teams[mail.team], np.zeros(len(mail), bool)
        for row, message in enumerate(mail.contents):
            if not message.broadcasting:  # edits must not reach the sender's own object
                message.content = copy.deepcopy(message.content)
            kept[row] = bool(self.filter(self, message))
            if (message.team, message.world) != (team.name, mail.worlds[row]):
                raise MessageError("A filter cannot move a message to another team or world.")
            check_index(f"{team.name} sender", message.sender, team.size)
            check_index(f"{team.name} recipient", message.recipient, team.size)
            mail.senders[row], mail.recipients[row] = message.sender, message.recipient
        return kept


class NoCommunication(ChannelWrapper):
    """Drops every message of `team`: a team's name, "both" or "none"."""

    def __init__(self, env: Env, team: str = "both") -> None:
        self.silenced = team
        super().__init__(env, team=team)

    def build(self, view: View) -> View:
        self.teams = chosen_teams(self, view, self.silenced)
        return super().build(view) if self.teams else view

    def post(self, mail: Mail) -> None:
        if mail.team not in self.teams:
            self.inner.post(mail)


def chosen_teams(wrapper: Wrapper, view: View, choice: str) -> list[int]:
    """The teams that `choice` stands for. One that it names must be within the wrapper's reach."""
    names = [str(team.name) for team in view.game.teams]
    choice = one_of("team", choice, [*names, "both", "none"])
    if choice in names and choice not in (team.name for team in view.teams):
        name = wrapper.class_name()
        refusal = wrapper.refuse_order(name, "the seat", f"the {choice} team is scripted below it")
        raise ScriptedTeamError(*refusal.args)
    return [index for index, name in enumerate(names) if choice in (name, "both")]


@kernel
def _survive(worlds: Array, streams: Array, rate: float, kept: Array) -> None:
    for row, world in enumerate(worlds):
        streams[world] = branch(streams[world], 0)
        kept[row] = fraction(streams[world]) >= rate


class RandomMessageDropout(ChannelWrapper):
    """Drops each message, and each copy of a broadcast, with probability `dropout_rate`."""

    ADJUSTABLE: ClassVar = {"dropout_rate": partial(real_number, "dropout_rate", low=0, high=1)}

    def __init__(self, env: Env, dropout_rate: float, seed: int | None = None) -> None:
        self.dropout_rate = self.ADJUSTABLE["dropout_rate"](dropout_rate)
        self.given_seed = seed
        super().__init__(env, dropout_rate=dropout_rate, seed=seed)

    def build(self, view: View) -> View:
        self.streams = np.zeros((len(view.game.teams), self.core.num_worlds), np.uint64)
        self.dropouts: int = getattr(self.inner, "dropouts", 0) + 1  # stacked ones must differ
        return super().build(view)

    def restart(self, request: Restart) -> Frame:
        frame = self.inner.restart(request)
        for team, streams in enumerate(self.streams):
            role = "dropout", self.dropouts, team, self.given_seed
            streams[request.worlds] = derive(frame.keys, *role)
        return frame

    def keep(self, mail: Mail) -> Array:
        kept = np.empty(len(mail), bool)
        _survive(mail.worlds, self.streams[mail.team], self.dropout_rate, kept)
        return kept


class RestrictedCommunicationRange(ChannelWrapper):
    """Drops messages between agents that are farther apart than `range_limit`."""

    ADJUSTABLE: ClassVar = {"range_limit": partial(real_number, "range_limit", low=0)}

    def __init__(self, env: Env, range_limit: float) -> None:
        self.range_limit = self.ADJUSTABLE["range_limit"](range_limit)
        super().__init__(env, range_limit=range_limit)

    def build(self, view: View) -> View:
        self.names = {team.index: f"{team.name}.location" for team in view.teams}
        if not set(self.names.values()) <= view.game.fields.keys():
            raise ConfigError(f"The game '{view.game.name}' does not say where its agents are.")
        shapes = {index: view.game.fields[name].shape for index, name in self.names.items()}
        self.locations = {i: np.zeros((self.core.num_worlds, *s)) for i, s in shapes.items()}
        return super().build(view)

    def require(self, wanted: Wanted) -> Wanted:
        return self.inner.require(wanted.union(self.names.values()))

    def restart(self, request: Restart) -> Frame:
        frame = self.inner.restart(request)
        for index, name in self.names.items():
            self.locations[index][request.worlds] = frame.fields[name]
        return frame

    def advance(self, actions: list[Tree]) -> Frame:
        frame = self.inner.advance(actions)
        self.locations = {index: frame.fields[name] for index, name in self.names.items()}
        return frame

    def keep(self, mail: Mail) -> Array:
        places = self.locations[mail.team]
        gaps = places[mail.worlds, mail.senders] - places[mail.worlds, mail.recipients]
        near: Array = np.einsum("ij,ij->i", gaps, gaps) <= self.range_limit * self.range_limit
        return near


class ExtraCommunicationDelays(ChannelWrapper):
    """Messages arrive `delay` steps late, in the round in which they were sent.

    `delay` may be a function of (env, message), which is asked once for a whole broadcast.
    """

    ADJUSTABLE: ClassVar = {"delay": partial(whole_number, "delay", low=0)}

    def __init__(self, env: Env, delay: int | Callable[[Any, Message], int] = 3) -> None:
        self.delay = delay if callable(delay) else whole_number("delay", delay, 0)
        self.channel = Channel.PYTHON if callable(delay) else Channel.ARRAYS
        super().__init__(env, delay=delay)

    def build(self, view: View) -> View:
        self.clock = 0
        self.under_way: defaultdict[int, list[Mail]] = defaultdict(list)  # by step of arrival
        return super().build(view)

    def post(self, mail: Mail) -> None:
        if mail.inbox is None:  # what arrives is what was sent, whatever the sender does meanwhile
            for message in mail.contents:
                message.content = copy.deepcopy(message.content)
        for delay, part in self._by_delay(mail):
            if whole_number("delay", delay, 0):
                self.under_way[self.clock + int(delay)].append(part)
            else:
                self.inner.post(part)

    def _by_delay(self, mail: Mail) -> list[tuple[int, Mail]]:
        if not callable(self.delay):
            return [(self.delay, mail)]
        if all(message.broadcasting for message in mail.contents):
            return [(self.delay(self, replace(mail.contents[0], recipient=None)), mail)]
        rows = np.arange(len(mail))[:, None]
        return [(self.delay(self, mail.contents[row[0]]), mail.select(row)) for row in rows]

    def restart(self, request: Restart) -> Frame:
        frame = self.inner.restart(request)
        for mails in self.under_way.values():
            mails[:] = filter(len, (mail.without(request.worlds) for mail in mails))
        return frame

    def advance(self, actions: list[Tree]) -> Frame:
        frame = self.inner.advance(actions)
        if (paused := self.core.activity.paused) is not None:
            self._postpone(paused)
        self.clock += 1
        for mail in self.under_way.pop(self.clock, ()):
            if len(going_on := mail.select(~frame.over[mail.worlds])):
                self.inner.post(going_on)
        return frame

    def _postpone(self, paused: Array) -> None:
        """No time passes for the messages of paused worlds."""
        before, self.under_way = self.under_way, defaultdict(list)
        for arrival, mails in sorted(before.items()):
            for mail in mails:
                waiting = paused[mail.worlds]
                for step, rows in [(arrival, ~waiting), (arrival + 1, waiting)]:
                    if rows.any():
                        self.under_way[step].append(mail.select(rows))
