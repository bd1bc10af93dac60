"""What happens to messages on their way. Under a seat these act on scripted agents too."""

import copy
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from mate_like.core.arrays import Array, Tree
from mate_like.core.checks import real_number, whole_number
from mate_like.core.errors import ConfigError, MessageError
from mate_like.core.frame import Frame
from mate_like.core.message import Message
from mate_like.core.simulator import Wanted
from mate_like.kernels.jit import kernel
from mate_like.kernels.randomness import advanced, derive, fraction, mix
from mate_like.stack.layer import Env, Restart
from mate_like.stack.mail import Mail, check_index
from mate_like.stack.view import View
from mate_like.stack.wrapper import Wrapper


class ChannelWrapper(Wrapper):
    """Clears `mail.kept` for the messages that it drops."""

    is_base = True
    sinks = True

    def build(self, view: View) -> View:
        if view.talker:
            why = f"the messages of {view.talker} would not pass {self.class_name()}"
            raise self.refuse_order(self.class_name(), view.talker, why)
        return replace(view, has_channel=True)

    def drop(self, mail: Mail) -> None:
        raise NotImplementedError

    def post(self, mail: Mail) -> None:
        self.drop(mail)
        self.inner.post(mail)

    def as_messages(self, mail: Mail) -> list[Message]:
        """The kept messages as objects, for a user's function."""
        return mail.messages(self.view.game.teams[mail.team].name)


class MessageFilter(ChannelWrapper):
    """Asks a function about each message. Arrays then travel as `Message` objects, more slowly.

    Args:
        env: The environment to wrap.
        filter: `filter(env, message)` says whether to keep it, and may edit it in place.
    """

    def __init__(self, env: Env, filter: Callable[[Any, Message], bool]) -> None:
        if not callable(filter):
            raise ConfigError(f"filter must be a function of (env, message), not {filter!r}.")
        self.filter = filter
        super().__init__(env)

    def post(self, mail: Mail) -> None:
        team, kept = self.view.game.teams[mail.team], []
        for message in self.as_messages(mail):
            world = message.world
            if not message.broadcasting:  # edits must not reach the sender's own object
                message.content = copy.deepcopy(message.content)
            if self.filter(self, message):
                kept.append(message)
            if (message.team, message.world) != (team.name, world):
                raise MessageError("A filter cannot move a message to another team or world.")
            check_index(f"{team.name} sender", message.sender, team.size)
            check_index(f"{team.name} recipient", message.recipient, team.size)
        if kept:
            self.inner.post(Mail.of(mail.team, kept))


class NoCommunication(ChannelWrapper):
    """Drops every message of a team.

    Args:
        env: The environment to wrap.
        team: A team's name, `"both"` or `"none"`.
    """

    def __init__(self, env: Env, team: str = "both") -> None:
        self.silenced = team
        super().__init__(env)

    def build(self, view: View) -> View:
        self.teams = [team.index for team in self.chosen_teams(view, self.silenced, True)]
        return super().build(view) if self.teams else view

    def post(self, mail: Mail) -> None:
        if mail.team not in self.teams:
            self.inner.post(mail)


@kernel
def _drop_at_random(worlds: Array, streams: Array, rate: float, kept: Array) -> None:
    for row in range(len(worlds)):
        if kept[row]:
            world = np.uint64(worlds[row])
            streams[world] = stream = advanced(streams[world])
            kept[row] = fraction(mix(stream)) >= rate


@kernel
def _drop_distant(
    worlds: Array, senders: Array, recipients: Array, places: Array, limit: float, kept: Array
) -> None:
    for row, world in enumerate(worlds):
        square = 0.0
        for axis in range(places.shape[2]):
            square += (
                places[world, senders[row], axis] - places[world, recipients[row], axis]
            ) ** 2
        kept[row] &= square <= limit * limit


class RandomMessageDropout(ChannelWrapper):
    """Drops each message, and each copy of a broadcast, with probability `dropout_rate`.

    Args:
        env: The environment to wrap.
        dropout_rate: From 0 to 1. It can be assigned later.
        seed: Combined with each episode's own seed.
    """

    ADJUSTABLE: ClassVar = {"dropout_rate": partial(real_number, "dropout_rate", low=0, high=1)}

    def __init__(self, env: Env, dropout_rate: float, seed: int | None = None) -> None:
        self.dropout_rate = self.ADJUSTABLE["dropout_rate"](dropout_rate)
        self.given_seed = seed
        super().__init__(env)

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

    def drop(self, mail: Mail) -> None:
        _drop_at_random(mail.worlds, self.streams[mail.team], self.dropout_rate, mail.kept)


class RestrictedCommunicationRange(ChannelWrapper):
    """Drops messages between agents that are farther apart than `range_limit`.

    Args:
        env: The environment to wrap. Its game must say where its agents are.
        range_limit: In the game's units of length. It can be assigned later.
    """

    ADJUSTABLE: ClassVar = {"range_limit": partial(real_number, "range_limit", low=0)}

    def __init__(self, env: Env, range_limit: float) -> None:
        self.range_limit = self.ADJUSTABLE["range_limit"](range_limit)
        super().__init__(env)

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

    def drop(self, mail: Mail) -> None:
        addresses = mail.worlds, mail.senders, mail.recipients
        _drop_distant(*addresses, self.locations[mail.team], self.range_limit, mail.kept)


class ExtraCommunicationDelays(ChannelWrapper):
    """Messages arrive `delay` steps late, in the round in which they were sent.

    Args:
        env: The environment to wrap.
        delay: Steps, or a function of (env, message), which is asked once for a whole broadcast.
    """

    ADJUSTABLE: ClassVar = {"delay": partial(whole_number, "delay", low=0)}

    def __init__(self, env: Env, delay: int | Callable[[Any, Message], int] = 3) -> None:
        self.delay = delay if callable(delay) else whole_number("delay", delay, 0)
        super().__init__(env)

    def build(self, view: View) -> View:
        self.clock = 0
        self.under_way: defaultdict[int, list[Mail]] = defaultdict(list)  # by step of arrival
        return super().build(view)

    def post(self, mail: Mail) -> None:
        if mail.deliver is None:  # what arrives is what was sent, whatever its sender does later
            for message in self.as_messages(mail):
                message.content = copy.deepcopy(message.content)
        else:
            mail.contents = mail.contents.copy()
        for delay, part in self._by_delay(mail):
            if delay:
                self.under_way[self.clock + int(delay)].append(part)
            else:
                self.inner.post(part)

    def _by_delay(self, mail: Mail) -> list[tuple[int, Mail]]:
        if not callable(self.delay):
            return [(self.delay, mail)]
        delays = np.full(len(mail), -1)
        before, delay = None, 0
        for row, message in zip(np.flatnonzero(mail.kept), self.as_messages(mail), strict=True):
            if not message.broadcasting:
                delay = self.delay(self, message)
            elif not _continues(before, message):
                delay = self.delay(self, replace(message, recipient=None))
            before = message
            delays[row] = whole_number("delay", delay, 0, 2**62)
        return [(delay, mail.select(delays == delay)) for delay in np.unique(delays[mail.kept])]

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


def _continues(before: Message | None, copy: Message) -> bool:
    """Whether `copy` is of the same broadcast as the message before it."""
    if before is None or not before.broadcasting:
        return False
    same_origin = (before.world, before.sender) == (copy.world, copy.sender)
    return same_origin and (before.recipient or 0) < (copy.recipient or 0)
