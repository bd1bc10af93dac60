"""Messages between teammates, and the mailbox where they wait."""

import copy
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.errors import MessageError
from mate_like.core.message import Message
from mate_like.stack.view import TeamView


@dataclass
class Mail:
    """One team's messages of one round, as columns. This is what channel wrappers act on.

    `contents` holds `Message` objects or, from a built-in team, rows of numbers. Those are
    delivered by appending the mail to the team's own `inbox`.
    """

    team: int
    is_response: bool
    worlds: Array
    senders: Array
    recipients: Array
    contents: Array
    inbox: "list[Mail] | None" = None

    @classmethod
    def of(cls, team: int, messages: Sequence[Message]) -> "Mail":
        addresses = np.array([(each.world, each.sender, each.recipient) for each in messages])
        contents = np.fromiter(messages, object, len(messages))
        worlds, senders, recipients = addresses.T.copy()
        return cls(team, messages[0].is_response, worlds, senders, recipients, contents)

    def __len__(self) -> int:
        return len(self.worlds)

    def select(self, rows: Array) -> "Mail":
        columns = self.worlds[rows], self.senders[rows], self.recipients[rows], self.contents[rows]
        return Mail(self.team, self.is_response, *columns, self.inbox)

    def without(self, worlds: Array) -> "Mail":
        return self.select(~np.isin(self.worlds, worlds))


def address(messages: Iterable[Message], teams: Sequence[TeamView], num_worlds: int) -> list[Mail]:
    """Check messages and split broadcasts. A broadcast is a mail of its own."""
    by_name = {team.name: team for team in teams}
    bundles: list[tuple[int, list[Message]]] = []
    joinable = None
    for message in messages:
        team = _checked_team(message, by_name, num_worlds)
        if message.recipient is None:
            copies = [_copy_for(message, recipient) for recipient in range(team.size)]
            bundles.append((team.index, copies))
            joinable = None
        elif joinable == (team.index, message.is_response):
            bundles[-1][1].append(copy.copy(message))
        else:
            bundles.append((team.index, [copy.copy(message)]))
            joinable = team.index, message.is_response
    return [Mail.of(*bundle) for bundle in bundles]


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
    """The messages delivered since the last step."""

    def __init__(self) -> None:
        self.delivered: list[Message] = []
        self.unread: defaultdict[tuple[int, str, Any], list[Message]] = defaultdict(list)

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
        if self.delivered:
            gone = set(worlds.tolist())
            self.delivered = [each for each in self.delivered if each.world not in gone]
            for key in [key for key in self.unread if key[0] in gone]:
                del self.unread[key]
