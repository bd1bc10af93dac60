"""Agents whose phases are compiled, run one at a time or as whole teams in many worlds."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mate_like.agents import script as phase
from mate_like.agents.base import AgentBase
from mate_like.agents.crew import Crew
from mate_like.agents.script import Script
from mate_like.core.arrays import Array
from mate_like.core.errors import ResetNeededError
from mate_like.core.frame import Frame
from mate_like.core.message import Message
from mate_like.core.spec import GameSpec
from mate_like.kernels.threads import Splitter
from mate_like.stack.infos import Info
from mate_like.stack.layer import Layer
from mate_like.stack.mail import Mail
from mate_like.stack.view import Channel, TeamView

_FLOAT32 = np.dtype(np.float32)
_NO_ACTIONS = np.empty((0, 0, 0), np.float32)


class Shapes(NamedTuple):
    """The sizes of a script's arrays, which depend on the scenario."""

    teammates: int
    action: int
    constants: Mapping[str, Any] = {}  # for the script's record
    notes: int = 0
    requests: Mapping[str, tuple[int, ...]] = {}  # the named parts of a message's content
    responses: Mapping[str, tuple[int, ...]] = {}


class Squad:
    """The arrays of `rows` agents in each of some worlds."""

    def __init__(
        self, agent: "CompiledAgent", shapes: Shapes, worlds: int, rows: int, threads: int | None
    ) -> None:
        self.kind, self.shapes = type(agent), shapes
        self.memory = np.zeros((worlds, rows), agent.SCRIPT.memory)
        self.notes = np.zeros((worlds, rows, shapes.notes), agent.SCRIPT.notes)
        self.layouts = shapes.requests, shapes.responses
        width = max(sum(map(math.prod, layout.values())) for layout in self.layouts)
        self.contents = np.zeros((2, worlds, rows, width), np.float32)
        self.addressed = np.zeros((2, worlds, rows, shapes.teammates if width else 0), np.uint8)
        self.arrays = self.memory, self.notes, self.contents, self.addressed
        self.action_shape = worlds, rows, shapes.action
        # One for each set of phases, since their costs differ.
        self.splitters: dict[int, Splitter] = defaultdict(partial(Splitter, threads))

    def clear(self, worlds: Array, **settings: Any) -> None:
        fresh = np.zeros((len(worlds), self.memory.shape[1]), self.memory.dtype)
        for name, value in {**self.shapes.constants, **settings}.items():
            fresh[name] = value
        self.memory[worlds] = fresh
        self.notes[worlds] = np.zeros((), self.notes.dtype)

    def run(self, phases: int, resting: Array, observations: Array) -> tuple[Array, int]:
        """The actions, if `phases` has that one, and the number of messages to collect."""
        actions = np.empty(self.action_shape, _FLOAT32) if phases & phase.ACT else _NO_ACTIONS
        arguments = phases, resting, observations, actions, *self.arrays
        return actions, self.splitters[phases].run(self.kind.SCRIPT.run, len(resting), arguments)

    def collect(self, team: int, is_response: bool) -> Mail:
        addressed = self.addressed[int(is_response)]
        places = np.flatnonzero(addressed.view(bool))
        addressed.ravel()[places] = False
        rows, recipients = np.divmod(places, addressed.shape[2])
        worlds, senders = np.divmod(rows, addressed.shape[1])
        contents = self.contents[int(is_response)].reshape(-1, self.contents.shape[-1])
        return Mail(team, is_response, worlds, senders, recipients, contents.take(rows, axis=0))

    def deliver(self, mail: Mail, observations: Array) -> None:
        columns = mail.worlds, mail.senders, mail.recipients, mail.contents
        self.kind.SCRIPT.deliver(mail.is_response, self.memory, self.notes, observations, *columns)

    def unpack(self, numbers: Array, is_response: bool) -> dict[str, Array]:
        """A message's content as Python code sees it."""
        content, start = {}, 0
        for name, shape in self.layouts[is_response].items():
            content[name] = numbers[start : start + math.prod(shape)].reshape(shape).copy()
            start += math.prod(shape)
        return content

    def read(self, message: Message, is_response: bool, place: Any, observations: Array) -> None:
        """Hand one Python message to the agent at `place`, if its content is of the right form."""
        layout, content = self.layouts[is_response], message.content
        if not (layout and isinstance(content, Mapping) and layout.keys() <= content.keys()):
            return
        parts = [np.reshape(content[name], shape) for name, shape in layout.items()]
        numbers = np.concatenate(parts, axis=None, dtype=np.float32)
        world, row, sender = (np.array([index]) for index in (*place, message.sender))
        self.deliver(Mail(0, is_response, world, sender, row, numbers[None]), observations)


class CompiledAgent(AgentBase):
    """An agent made of a `Script`. A subclass that adds or overrides a method runs in Python."""

    SCRIPT: ClassVar[Script]
    SETTINGS: ClassVar[tuple[str, ...]] = ()  # attributes that the script's record gets at reset
    READS: ClassVar[str] = "observation"  # "own_state" is the start of that; or another field
    BROADCASTS: ClassVar[bool] = False  # its messages go to the whole team

    _squad: Squad | None = None
    _awake = np.zeros(1, bool)

    def shapes(self, game: GameSpec | None) -> Shapes:
        """For a seat's `game` or, with None, for the observation that `reset` was given."""
        raise NotImplementedError

    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.SETTINGS}

    def crew(self, env: Layer, team: TeamView) -> Crew:
        if env.view.channel is Channel.PYTHON or self.has_python_beyond(CompiledAgent):
            return super().crew(env, team)
        return CompiledCrew(self, env, team)

    def reset(self, observation: Any) -> None:
        super().reset(observation)
        self._squad = Squad(self, self.shapes(None), 1, 1, threads=1)
        seed = np.uint64(self.next_seed())
        self._squad.clear(np.arange(1), **self.settings(), rng=seed, index=self.index, present=True)
        self._run(phase.RESET, observation)

    def observe(self, observation: Any, info: Info | None = None) -> None:
        super().observe(observation, info)
        self._run(phase.OBSERVE, observation)

    def send_requests(self) -> list[Message]:
        return self._send(is_response=False)

    def receive_requests(self, messages: Sequence[Message]) -> None:
        super().receive_requests(messages)
        for message in messages:
            self.squad.read(message, False, (0, 0), self._seen)

    def send_responses(self) -> list[Message]:
        return self._send(is_response=True)

    def receive_responses(self, messages: Sequence[Message]) -> None:
        super().receive_responses(messages)
        for message in messages:
            self.squad.read(message, True, (0, 0), self._seen)

    def act(
        self, observation: Any, info: Info | None = None, deterministic: bool | None = None
    ) -> Any:
        return self._run(phase.ACT, observation)[0][0, 0]

    @property
    def squad(self) -> Squad:
        if self._squad is None:
            raise ResetNeededError(f"Call {type(self).__name__}.reset(observation) first.")
        return self._squad

    def as_row(self, observation: Any) -> Array:
        """A copy of the observation that is safe for kernels to index."""
        return np.array(observation, _FLOAT32, ndmin=3)

    def _run(self, phases: int, observation: Any) -> tuple[Array, int]:
        squad, self._seen = self.squad, self.as_row(observation)
        return squad.run(phases, self._awake, self._seen)

    def _send(self, is_response: bool) -> list[Message]:
        squad, sending = self.squad, phase.RESPOND if is_response else phase.REQUEST
        if not squad.layouts[is_response] or not squad.run(sending, self._awake, self._seen)[1]:
            return []
        mail = squad.collect(0, is_response)
        return [
            self.pack_message(squad.unpack(mail.contents[0], is_response), recipient)
            for recipient in ([None] if self.BROADCASTS else mail.recipients.tolist())
        ]


class CompiledCrew(Crew):
    """Runs a whole step in one kernel or, where a channel lies between them, round by round."""

    agent: CompiledAgent

    def __init__(self, agent: CompiledAgent, env: Layer, team: TeamView) -> None:
        super().__init__(agent, env, team)
        self.source = f"{team.name}.{agent.READS}"
        self.reads_start = agent.READS in ("observation", "own_state")
        self.core, self.turns = env.core, None  # a kernel's actions for ended agents go unused
        self.has_channel = env.view.channel is not Channel.OPEN
        self.inbox: list[Mail] = []
        shapes, threads = agent.shapes(env.view.game), self.core.simulator.threads
        self.squad = Squad(agent, shapes, self.num_worlds, team.size, threads)

    def begin(self, worlds: Array, frame: Frame, keys: Array, present: Array) -> None:
        super().begin(worlds, frame, keys, present)
        indices = np.arange(self.team.size, dtype=np.uint64)
        seeds = self.agent.team_keys(keys)[:, None] + indices
        own = {"rng": seeds, "index": indices, "present": present}
        self.squad.clear(worlds, **self.agent.settings(), **own)
        self.inbox[:] = [mail.without(worlds) for mail in self.inbox]
        resting = np.ones(self.num_worlds, bool)
        resting[worlds] = False
        self.squad.run(phase.RESET, resting, self.observation)

    def act(self, deterministic: bool | None) -> Array:
        if self.has_channel or self.core.mailbox.unread or self.core.listeners:
            return self._act_by_rounds()
        actions, for_user = self.squad.run(
            phase.WHOLE_STEP, self.activity.resting, self.observation
        )
        if for_user:
            for is_response in (False, True):
                self._tell_user(self.squad.collect(self.team.index, is_response))
        return actions

    def _act_by_rounds(self) -> Array:
        pending = phase.OBSERVE
        for is_response, sending in [(False, phase.REQUEST), (True, phase.RESPOND)]:
            if self.squad.layouts[is_response]:
                if self.squad.run(pending | sending, self.activity.resting, self.observation)[1]:
                    mail = self.squad.collect(self.team.index, is_response)
                    mail.inbox = self.inbox
                    self.env.post(mail)
                self._receive(is_response)
                pending = 0
        return self.squad.run(pending | phase.ACT, self.activity.resting, self.observation)[0]

    def _receive(self, is_response: bool) -> None:
        present, mailbox = self.squad.memory["present"], self.core.mailbox
        resting = self.activity.resting
        for world, team, index in list(mailbox.unread):
            if team == self.team.name and present[world, index] and not resting[world]:
                for message in mailbox.take(world, team, index, is_response):
                    self.squad.read(message, is_response, (world, index), self.observation)
        due = [mail for mail in self.inbox if mail.is_response == is_response]
        self.inbox[:] = [mail for mail in self.inbox if mail.is_response != is_response]
        if self.activity.paused is not None:
            waiting = (mail.select(resting[mail.worlds]) for mail in due)
            self.inbox += filter(len, waiting)
            due = [mail.select(~resting[mail.worlds]) for mail in due]
        for mail in due:
            scripted = present[mail.worlds, mail.recipients]
            if scripted.all():
                self.squad.deliver(mail, self.observation)
            else:
                self.squad.deliver(mail.select(scripted), self.observation)
                self._tell_user(mail.select(~scripted))

    def _tell_user(self, mail: Mail) -> None:
        contents = [self.squad.unpack(numbers, mail.is_response) for numbers in mail.contents]
        self.tell_user(mail, contents, self.agent.BROADCASTS)
