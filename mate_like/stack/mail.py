"""Messages on their way: in bundles that channel wrappers act on, and in the mailbox."""

import copy
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.errors import MessageError
from mate_like.core.message import Message
from mate_like.stack.view import TeamView

Parts: TypeAlias = Mapping[str, tuple[int, ...]]
"""The names and shapes of the arrays that lie end to end in a message."""


@dataclass
class Mail:
    """One team's messages of one round, as columns with an entry for each message.

    `contents` holds `Message` objects, or rows of numbers that go to `deliver`.
    """

    team: int
    is_response: bool
    worlds: Array
    senders: Array
    recipients: Array
    rows: Array  # of `contents`
    kept: Array  # a channel clears those that it drops
    contents: Array
    deliver: "Callable[[Mail], None] | None" = None
    parts: Parts | None = None
    broadcasting: bool = False

    @classmethod
    def of(cls, team: int, messages: Sequence[Message]) -> "Mail":
        addresses = np.array([(each.world, each.sender, each.recipient) for each in messages])
        worlds, senders, recipients = addresses.T.copy()
        count, first = len(messages), messages[0]
        columns = worlds, senders, recipients, np.arange(count), np.ones(count, bool)
        contents = np.fromiter(messages, object, count)
        return cls(team, first.is_response, *columns, contents, broadcasting=first.broadcasting)

    def __len__(self) -> int:
        return len(self.worlds)

    def select(self, chosen: Array) -> "Mail":
        """Those of the messages that `chosen` marks and that are still kept."""
        places = np.flatnonzero(chosen & self.kept)
        return replace(
            self,
            worlds=self.worlds[places],
            senders=self.senders[places],
            recipients=self.recipients[places],
            rows=self.rows[places],
            kept=self.kept[places],
        )

    def without(self, worlds: Array) -> "Mail":
        return self.select(~np.isin(self.worlds, worlds))

    def messages(self, team: str) -> list[Message]:
        """The kept messages as objects. Each gets its own copy of a row of numbers."""
        rows = self.rows[self.kept].tolist()
        if self.deliver is None:
            return [self.contents[row] for row in rows]
        columns = (column[self.kept].tolist() for column in (self.senders, self.recipients))
        envelope = team, self.broadcasting
        return [
            Message(sender, recipient, self.content(row), *envelope, world, self.is_response)
            for sender, recipient, row, world in zip(
                *columns, rows, self.worlds[self.kept].tolist(), strict=True
            )
        ]

    def content(self, row: int) -> Array | dict[str, Array]:
        """A copy of one row of numbers, by name if it has parts."""
        if self.parts is None:
            return np.array(self.contents[row])
        numbers, content, start = self.contents[row].ravel(), {}, 0
        for name, shape in self.parts.items():
            stop = start + math.prod(shape)
            content[name], start = numbers[start:stop].reshape(shape).copy(), stop
        return content


def address(messages: Iterable[Message], teams: Sequence[TeamView], num_worlds: int) -> list[Mail]:
    """Check messages and split broadcasts. Those of one team and round travel together."""
    by_name = {team.name: team for team in teams}
    bundles: dict[tuple[int, bool], list[Message]] = defaultdict(list)
    for message in messages:
        team = _checked_team(message, by_name, num_worlds)
        bundle = bundles[team.index, message.is_response]
        if message.recipient is None:
            bundle += [_copy_for(message, recipient) for recipient in range(team.size)]
        else:
            bundle.append(copy.copy(message))
    return [Mail.of(team, bundle) for (team, _), bundle in bundles.items()]


def _copy_for(message: Message, recipient: int) -> Message:
    content = copy.deepcopy(message.content)
    return replace(message, recipient=recipient, content=content, broadcasting=True)


def _checked_team(message: Message, teams: dict[str, TeamView], num_worlds: int) -> TeamView:
    if not isinstance(message, Message):
        raise MessageError(f"Expected a Message, got {type(message).__name__}.")
    team = teams.get(message.team)
    if team is None:
        raise MessageError(
            f"Cannot send a message in team '{message.team}': you play {' and '.join(teams)}."
        )
    check_index(f"{team.name} sender", message.sender, team.size)
    if message.recipient is not None:
        check_index(f"{team.name} recipient", message.recipient, team.size)
    check_index("world", message.world, num_worlds)
    return team


def check_index(what: str, index: object, count: int) -> None:
    if not isinstance(index, Integral) or not 0 <= int(index) < count:
        raise MessageError(f"There is no {what} {index!r}: expected an index below {count}.")


class Mailbox:
    """The `Message` objects that were delivered since the last step."""

    def __init__(self) -> None:
        self.delivered: list[Message] = []
        self.unread: defaultdict[tuple[int, str, Any], list[Message]] = defaultdict(list)
        self.listeners: list[Callable[[Mail], None]] = []  # they overhear all that arrives

    def accept(self, mail: Mail) -> None:
        """Take in mail that has passed the channel."""
        for overhear in self.listeners:
            overhear(mail)
        if mail.deliver is None:
            self.deliver(mail.contents[mail.rows[mail.kept]])
        else:
            mail.deliver(mail)

    def deliver(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self.delivered.append(message)
            self.unread[message.world, message.team, message.recipient].append(message)

    def take(self, world: int, team: str, index: int, responses: bool | None) -> list[Message]:
        """Empty one agent's queue, or only take one round's messages from it."""
        queue = self.unread.pop((world, team, index), [])
        if responses is None or not queue:
            return queue
        if rest := [message for message in queue if message.is_response != responses]:
            self.unread[world, team, index] = rest
        return [message for message in queue if message.is_response == responses]

    def hand_over(self, paused: Array | None) -> list[Message]:
        """All that was delivered, except in worlds that take no step."""
        if paused is None:
            delivered, self.delivered = self.delivered, []
            self.unread.clear()
            return delivered
        delivered = [message for message in self.delivered if not paused[message.world]]
        self.forget(np.flatnonzero(~paused))
        return delivered

    def forget(self, worlds: Array) -> None:
        if self.delivered or self.unread:
            gone = set(worlds.tolist())
            self.delivered = [each for each in self.delivered if each.world not in gone]
            for key in [key for key in self.unread if key[0] in gone]:
                del self.unread[key]
