"""Agents whose phases are compiled, run one at a time or as whole teams in many worlds."""

import copy
import math
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from mate_like.agents import script as phase
from mate_like.agents.hooks import Place
from mate_like.agents.member import Member
from mate_like.agents.policy import Policy
from mate_like.agents.script import Script
from mate_like.core.arrays import Array
from mate_like.core.spec import GameSpec
from mate_like.stack.turn import Turn

_FLOAT32 = np.dtype(np.float32)
_NO_ACTIONS = np.empty((0, 0, 0), np.float32)
_NO_TRAFFIC = np.empty((0, 0, 0), np.int32)


class Shapes(NamedTuple):
    """The sizes of a script's arrays, which depend on the scenario."""

    teammates: int
    action: int
    constants: Mapping[str, Any] = {}  # for the script's record
    notes: int = 0
    requests: Mapping[str, tuple[int, ...]] = {}  # the named parts of a message's content
    responses: Mapping[str, tuple[int, ...]] = {}


class CompiledAgent(Member):
    """An agent made of a `Script`. A subclass that adds or overrides a method runs in Python."""

    SCRIPT: ClassVar[Script]
    SETTINGS: ClassVar[tuple[str, ...]] = ()  # attributes that the script's record gets at reset
    READS: ClassVar[str] = "observation"  # "own_state" is the start of that; or another field
    BROADCASTS: ClassVar[bool] = False  # its messages go to the whole team
    speaks_before_acting = False

    def shapes(self, game: GameSpec | None) -> Shapes:
        """For a seat's `game` or, with None, for the observation that `reset` was given."""
        raise NotImplementedError

    def make_policy(self) -> "ScriptPolicy":
        return ScriptPolicy(self)


class ScriptPolicy(Policy):
    """Runs a whole step in one kernel or, where a channel lies between them, round by round."""

    whole_batch, checked, reads_info, follows_turns = True, True, False, False

    def __init__(self, agent: CompiledAgent) -> None:
        self.agent, self.script, self.reads = agent, agent.SCRIPT, agent.READS
        self.given_seed, self.name_in_errors = agent.given_seed, type(agent).__name__

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "script": None}  # kernels stay with the agent's class

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, script=type(state["agent"]).SCRIPT)

    def seated(self, place: Place) -> Self:
        twin = copy.copy(self)
        twin._allocate(place)
        return twin

    def _allocate(self, place: Place) -> None:
        self.has_channel, self.mailbox = place.has_channel, place.mailbox
        self.shapes = self.agent.shapes(place.game)
        shapes, worlds, size = self.shapes, place.num_worlds, place.team.size
        notes = np.zeros(shapes.notes, self.script.notes)
        self.memory = {"me": np.zeros((), self.script.memory), "notes": notes}
        self.message_parts = shapes.requests, shapes.responses
        width = max(sum(map(math.prod, parts.values())) for parts in self.message_parts)
        self.contents = np.zeros((2, worlds, size, width), np.float32)
        self.addressed = np.zeros((2, worlds, size, shapes.teammates if width else 0), np.uint8)
        given = place.team.action_space  # rules may add to an action, and that part stays 0
        self.action_shape = (
            worlds,
            size,
            max([shapes.action, *(getattr(given, "shape", None) or ())]),
        )
        counts = {} if place.env is None else place.env.core.traffic
        self.scratch = self.contents, self.addressed, counts.get(place.team.index, _NO_TRAFFIC)
        self.has_observed = False  # in the step under way

    def talks(self) -> bool:
        return bool(self.shapes.requests or self.shapes.responses)

    def needs_rounds(self) -> bool:
        return bool(self.has_channel or self.mailbox.unread or self.mailbox.listeners)

    def begin(self, turn: Turn) -> None:
        me = turn.memory["me"]
        settings = {name: getattr(self.agent, name) for name in self.agent.SETTINGS}
        for name, value in {**self.shapes.constants, **settings}.items():
            me[name] = value
        me["rng"], me["index"] = turn.seeds, np.arange(turn.team.size)
        me["present"] = True if turn.idle is None else ~turn.idle
        turn.resting = np.zeros(len(me), bool)
        self._run(turn, phase.RESET, _NO_ACTIONS)

    def speak(self, turn: Turn) -> None:
        if self.shapes.requests and self._run(turn, self._observing() | phase.REQUEST, _NO_ACTIONS):
            self._send(turn, is_response=False)

    def reply(self, turn: Turn) -> None:
        self._read_mail(turn)
        if self.shapes.responses and self._run(
            turn, self._observing() | phase.RESPOND, _NO_ACTIONS
        ):
            self._send(turn, is_response=True)

    def act(self, turn: Turn) -> Array:
        actions = np.empty(self.action_shape, _FLOAT32)
        if self.has_observed or self.has_channel:
            self._read_mail(turn)
            self._run(turn, self._observing() | phase.ACT, actions)
            self.has_observed = False
        elif self._run(turn, phase.WHOLE_STEP, actions):  # some messages are for the user's agent
            self._send(turn, is_response=False)
            self._send(turn, is_response=True)
        return actions

    def _observing(self) -> int:
        """The phase that must come first in a step, unless it has been run."""
        had_observed, self.has_observed = self.has_observed, True
        return 0 if had_observed else phase.OBSERVE

    def _run(self, turn: Turn, phases: int, actions: Array) -> int:
        """Returns the number of messages that are left to send."""
        me, notes = turn.memory["me"], turn.memory["notes"]
        inputs = phases, turn.resting, turn.observations, actions, me, notes
        arguments = inputs + self.scratch
        # Each set of phases has a splitter of its own, since their costs differ.
        unsent: int = turn.store.splitters[phases].run(self.script.run, len(me), arguments)
        return unsent

    def _send(self, turn: Turn, is_response: bool) -> None:
        contents, addressed = self.contents[int(is_response)], self.addressed[int(is_response)]
        to = addressed.view(bool)
        turn.store.radio.send(turn.worlds, contents, to, is_response, self.agent.BROADCASTS)
        addressed.fill(0)

    def _read_mail(self, turn: Turn) -> None:
        if turn.mail and not self.has_observed:
            self._run(turn, self._observing(), _NO_ACTIONS)
        for mail in turn.mail:
            agents = turn.memory["me"], turn.memory["notes"], turn.observations
            columns = mail.worlds, mail.senders, mail.recipients, mail.rows, mail.kept
            self.script.deliver(mail.is_response, *agents, *columns, mail.contents)
