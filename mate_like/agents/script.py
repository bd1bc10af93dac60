"""Turns the compiled phases of one agent into kernels for whole teams.

Each phase takes `(me, notes, observation, ...)`: the agent's record, its array of further
records, and its observation. Sending phases also take `(content, to)`: they fill in the numbers
to send, mark the recipients, and return whether there are any. Receiving phases take
`(sender, content)`, and `act` takes `(action)` to fill in.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mate_like.core.arrays import Array
from mate_like.kernels.jit import Record, inline, kernel, record
from mate_like.kernels.randomness import mix

RESET, OBSERVE, REQUEST, RESPOND, ACT, DELIVER = (1 << bit for bit in range(6))
WHOLE_STEP = OBSERVE | REQUEST | RESPOND | ACT | DELIVER

Phase = Callable[..., Any]
NO_NOTES = record(unused="u1")


class Script(NamedTuple):
    memory: np.dtype[Any]
    notes: np.dtype[Any]
    run: Callable[..., int]
    deliver: Callable[..., None]


@inline
def _rest(me: Record, notes: Array, observation: Array) -> None:
    pass


@inline
def _say_nothing(me: Record, notes: Array, observation: Array, content: Array, to: Array) -> bool:
    return False


@inline
def _ignore(me: Record, notes: Array, observation: Array, sender: int, content: Array) -> None:
    pass


def compile_script(
    memory: dict[str, Any],
    act: Phase,
    notes: np.dtype[Any] = NO_NOTES,
    reset: Phase = _rest,
    observe: Phase = _rest,
    send_request: Phase = _say_nothing,
    receive_request: Phase = _ignore,
    send_response: Phase = _say_nothing,
    receive_response: Phase = _ignore,
) -> Script:
    talks = send_request is not _say_nothing or send_response is not _say_nothing

    def run(
        start: int,
        stop: int,
        phases: int,
        resting: Array,
        observations: Array,
        actions: Array,
        memories: Array,
        all_notes: Array,
        all_contents: Array,
        all_addressed: Array,
        traffic: Array,
    ) -> int:
        """Returns how many messages it left marked in `all_addressed` for others to deliver."""
        undelivered = 0
        if phases & ACT:
            actions[start:stop] = 0
        for world in range(start, stop):
            if resting[world]:
                continue
            team, notes, seen = memories[world], all_notes[world], observations[world]
            for own in range(len(team)):
                me = team[own]
                if me.present and phases & RESET:
                    me.rng = mix(me.rng)
                    reset(me, notes[own], seen[own])
                if me.present and phases & OBSERVE:
                    observe(me, notes[own], seen[own])
            for is_response in range(2 if talks else 0):
                if not phases & (RESPOND if is_response else REQUEST):
                    continue
                contents = all_contents[is_response, world]
                addressed = all_addressed[is_response, world]
                anyone = False
                for own in range(len(team)):
                    me, content, to = team[own], contents[own], addressed[own]
                    if not me.present:
                        continue
                    if is_response:
                        anyone |= send_response(me, notes[own], seen[own], content, to)
                    else:
                        anyone |= send_request(me, notes[own], seen[own], content, to)
                for sender in range(len(team) if anyone else 0):
                    for own in range(addressed.shape[1]):
                        if not addressed[sender, own]:
                            continue
                        if not (phases & DELIVER and team[own].present):
                            undelivered += 1
                            continue
                        addressed[sender, own] = False
                        if len(traffic):  # mail that is posted is counted on arrival
                            traffic[world, sender, own] += 1
                        me, content = team[own], contents[sender]
                        if is_response:
                            receive_response(me, notes[own], seen[own], sender, content)
                        else:
                            receive_request(me, notes[own], seen[own], sender, content)
            for own in range(len(team) if phases & ACT else 0):
                if team[own].present:
                    act(team[own], notes[own], seen[own], actions[world, own])
        return undelivered

    def deliver(
        is_response: bool,
        memories: Array,
        all_notes: Array,
        observations: Array,
        worlds: Array,
        senders: Array,
        recipients: Array,
        rows: Array,
        kept: Array,
        contents: Array,
    ) -> None:
        for message in range(len(worlds)):
            place, content = (worlds[message], recipients[message]), contents[rows[message]]
            me, notes, seen = memories[place], all_notes[place], observations[place]
            if kept[message] and is_response:
                receive_response(me, notes, seen, senders[message], content)
            elif kept[message]:
                receive_request(me, notes, seen, senders[message], content)

    # Each script needs names of its own, in the cache and in the linked code.
    for function in (run, deliver):
        function.__module__ = act.__module__
        function.__qualname__ = f"{function.__name__}_{act.__name__}"
    whole = record(rng="u8", **memory, index="i2", present="?")
    return Script(whole, notes, kernel(run), kernel(deliver))
