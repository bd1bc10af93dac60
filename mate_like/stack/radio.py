"""Arrays as messages: how a team in many worlds sends them, and gets them back as an inbox."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.errors import MessageError
from mate_like.core.message import Message
from mate_like.kernels.jit import kernel
from mate_like.kernels.threads import Splitter
from mate_like.stack.mail import Mail, Mailbox, Parts
from mate_like.stack.view import TeamView

MAX_INBOX_BYTES = 4 * 2**30


class Radio:
    """Posts a team's arrays to the channel, and keeps what arrives until it is asked for.

    To an agent that is not `present`, such as the user's in a single seat, they become `Message`
    objects. Such objects for the present agents become arrays, if they have the right form.
    """

    def __init__(
        self,
        post: Callable[[Mail], None],
        mailbox: Mailbox,
        team: TeamView,
        team_name: str,
        num_worlds: int,
        threads: int | None,
        parts: Sequence[Parts | None] = (None, None),
    ) -> None:
        self.post, self.mailbox, self.parts = post, mailbox, parts
        self.team, self.team_name, self.size = team.index, team_name, team.size
        self.present = np.ones((num_worlds, team.size), bool)
        self.all_present, self.splitter = True, Splitter(threads)
        self.waiting: list[Mail] = []
        self.blank: Array | None = None  # zeros, like one agent's contents in the last `send`
        self.everyone: tuple[Array, ...] = ()  # the columns of a broadcast by all agents

    def begin(self, worlds: Array, present: Array | None = None) -> None:
        """New episodes begin in these worlds, with these agents."""
        if self.waiting:
            self.waiting = [*filter(len, (mail.without(worlds) for mail in self.waiting))]
        if present is not None:
            self.present[worlds] = present
            self.all_present &= bool(present.all())

    def broadcast(
        self, worlds: Array, contents: Array, silent: Array | None, is_response: bool = False
    ) -> None:
        """Send `(worlds, agents, ...)` to the whole team, except from the `silent` agents.

        `contents` must stay as it is until the next `receive` has been read.
        """
        contents = self._checked(contents, len(worlds))
        self.blank = np.zeros(contents.shape[2:], contents.dtype)
        if silent is None and self.all_present and len(worlds) == len(self.present):
            shape = len(worlds), self.size, self.size
            self.everyone = self.everyone or self._columns(worlds, np.ones(shape, bool))
            columns = self.everyone
        else:
            speaking = self.present[worlds] if silent is None else self.present[worlds] & ~silent
            columns = self._columns(worlds, speaking[..., None].repeat(self.size, axis=2))
        flat = contents.reshape(len(worlds) * self.size, *contents.shape[2:])
        self._post(columns, flat, is_response, broadcasting=True)

    def send(
        self, worlds: Array, contents: Array, to: Array, is_response: bool, broadcasting: bool
    ) -> None:
        """Send `(worlds, agents, width)` where the mask `(worlds, sender, recipient)` says."""
        *addresses, rows = self._columns(worlds, to)
        own = contents.reshape(-1, contents.shape[-1]).take(rows, axis=0)
        self._post((*addresses, np.arange(len(rows))), own, is_response, broadcasting)

    def _checked(self, contents: object, worlds: int) -> Array:
        array = np.asarray(contents, order="C")
        if array.dtype.kind not in "biuf" or array.shape[:2] != (worlds, self.size):
            raise MessageError(
                f"Expected numbers for each of {self.size} {self.team_name} agents in each of "
                f"{worlds} worlds, got {array.dtype} of shape {array.shape}."
            )
        if array.nbytes * self.size > MAX_INBOX_BYTES:
            raise MessageError(f"An inbox of these would be past {MAX_INBOX_BYTES // 2**30} GiB.")
        return array

    def _columns(self, worlds: Array, to: Array) -> tuple[Array, ...]:
        rows, recipients = np.divmod(np.flatnonzero(to), self.size)
        places, senders = np.divmod(rows, self.size)
        return worlds[places], senders, recipients, rows

    def _post(
        self, columns: tuple[Array, ...], contents: Array, is_response: bool, broadcasting: bool
    ) -> None:
        worlds, senders, recipients, rows = columns
        if len(worlds):
            kept, parts = np.ones(len(worlds), bool), self.parts[is_response]
            addresses = self.team, is_response, worlds, senders, recipients
            self.post(Mail(*addresses, rows, kept, contents, self.deliver, parts, broadcasting))

    def deliver(self, mail: Mail) -> None:
        if not self.all_present:
            present = self.present[mail.worlds, mail.recipients]
            self.mailbox.deliver(mail.select(~present).messages(self.team_name))
            mail = mail.select(present)
        if len(mail):
            self.waiting.append(mail)

    def receive(self, worlds: Array, resting: Array | None, is_response: bool) -> list[Mail]:
        """What has arrived in those of these worlds that move. Its `worlds` index `worlds`."""
        if not (self.waiting or self.mailbox.unread):
            return []
        is_everywhere = resting is None and len(worlds) == len(self.present)
        if is_everywhere and not self.mailbox.unread:
            return self._take_round(is_response)
        rows = np.full(len(self.present), -1)
        rows[worlds] = np.arange(len(worlds))
        if resting is not None:
            rows[worlds[resting]] = -1
        self.gather(rows >= 0)
        due = self._take_round(is_response)
        if rows.min() >= 0:
            return due
        self.waiting += filter(len, (mail.select(rows[mail.worlds] < 0) for mail in due))
        taken = (mail.select(rows[mail.worlds] >= 0) for mail in due)
        return [replace(mail, worlds=rows[mail.worlds]) for mail in taken if len(mail)]

    def _take_round(self, is_response: bool) -> list[Mail]:
        due = [mail for mail in self.waiting if mail.is_response == is_response]
        self.waiting = [mail for mail in self.waiting if mail.is_response != is_response]
        return due

    def gather(self, in_worlds: Array) -> None:
        """Take the `Message` objects that it can read, before a step clears the mailbox."""
        found: dict[bool, list[tuple[Message, Array]]] = {False: [], True: []}
        for (world, team, index), queue in self.mailbox.unread.items():
            if team == self.team_name and in_worlds[world] and self.present[world, index]:
                readings = [(message, self._as_numbers(message)) for message in queue]
                queue[:] = [message for message, numbers in readings if numbers is None]
                for message, numbers in readings:
                    if numbers is not None:
                        found[message.is_response].append((message, numbers))
        for readable in filter(None, found.values()):
            messages, contents = zip(*readable, strict=True)
            mail = Mail.of(self.team, messages)
            self.waiting.append(replace(mail, contents=np.stack(contents), deliver=self.deliver))

    def _as_numbers(self, message: Message) -> Array | None:
        parts, content = self.parts[message.is_response], message.content
        try:
            if parts is None:
                fits = self.blank is not None and np.shape(content) == self.blank.shape
                return np.array(content, self.blank.dtype) if fits else None  # type: ignore[union-attr]
            if not (parts and isinstance(content, Mapping) and parts.keys() <= content.keys()):
                return None
            arrays = [np.reshape(content[name], shape) for name, shape in parts.items()]
            return np.concatenate(arrays, axis=None, dtype=np.float32)
        except (TypeError, ValueError) as error:
            raise MessageError(
                f"The {self.team_name} team cannot read {message}: {error}"
            ) from None

    def inbox(self, mails: Sequence[Mail], worlds: int) -> tuple[Array, Array]:
        """Contents by world, recipient and sender, and whether each arrived. The newest wins."""
        blank = np.zeros(0, np.float32) if self.blank is None else self.blank
        arrived = np.zeros((worlds, self.size, self.size), bool)
        inbox = np.empty((*arrived.shape, *blank.shape), blank.dtype)
        sources = np.full(arrived.shape, -1, np.int32)
        for mail in mails:
            if mail.contents.dtype != blank.dtype or mail.contents[0].size != blank.size:
                raise MessageError("Messages changed their shape or type while some were delayed.")
        tables = [mail.contents.reshape(len(mail.contents), blank.size) for mail in mails]
        first_row = 0
        for mail, table in zip(mails, tables, strict=True):
            columns = mail.worlds, mail.senders, mail.recipients, mail.rows, mail.kept
            _note_sources(*columns, first_row, sources)
            first_row += len(table)
        if not mails:
            return np.zeros_like(inbox), arrived
        table = tables[0] if len(tables) == 1 else np.concatenate(tables)
        slots = inbox.reshape(sources.size, blank.size)
        as_bytes = table.view(np.uint8), slots.view(np.uint8), np.zeros(blank.nbytes, np.uint8)
        self.splitter.run(_fill_slots, sources.size, (sources.ravel(), *as_bytes))
        return inbox, sources >= 0


@kernel
def _note_sources(
    worlds: Array,
    senders: Array,
    recipients: Array,
    rows: Array,
    kept: Array,
    first_row: int,
    sources: Array,
) -> None:
    for message in range(len(worlds)):
        world, sender = np.uint64(worlds[message]), np.uint64(senders[message])
        place = world, np.uint64(recipients[message]), sender
        row = (first_row + rows[message] + 1) * kept[message] - 1  # a branch would be slower
        sources[place] = max(sources[place], row)  # newer messages have later rows


@kernel
def _fill_slots(
    start: int, stop: int, sources: Array, table: Array, slots: Array, blank: Array
) -> None:
    for index in range(start, stop):
        slot, row = slots[index], table[max(sources[index], 0)]
        source = row if sources[index] >= 0 else blank
        for place in range(len(slot)):
            slot[place] = source[place]
