"""Shows a policy as one of MATE's per-agent objects."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from mate_like.agents.base import AgentBase
from mate_like.agents.crew import Crew
from mate_like.agents.hooks import Place, PolicyHooks
from mate_like.core.arrays import Array, Space, map_tree, take, zeros
from mate_like.core.errors import ConfigError, ResetNeededError
from mate_like.core.frame import Frame, TeamFrame
from mate_like.core.message import Message
from mate_like.core.spec import GameSpec
from mate_like.stack.infos import MAIL_ENTRIES, Info
from mate_like.stack.mail import Mail, Mailbox
from mate_like.stack.turn import Turn
from mate_like.stack.view import TeamView

_ONE_WORLD = np.zeros(1, np.intp)


class Member(AgentBase):
    """An agent whose behaviour is a policy. It plays its own row of a team in one world.

    A seat runs the policy itself, unless a subclass adds or overrides a method.
    """

    speaks_before_acting = True  # an `act` without the rounds of messages makes up for them
    _seat: tuple[GameSpec, TeamView] | None = None
    _team_size = 0
    _episode_key: Array | None = None
    _play: "_Play | None" = None
    _first: Any = None  # the observation of an episode that the policy has yet to begin

    def make_policy(self) -> PolicyHooks:
        """The policy that it stands for."""
        raise NotImplementedError

    def team_policy(self) -> PolicyHooks | None:
        return None if self.has_python_beyond(Member) else self.make_policy()

    def lone_team(self, observation: Any) -> tuple[GameSpec | None, TeamView]:
        """Its game and team, as far as they are known outside a seat."""
        size = max(self._team_size, self.index + 1)
        observations = map_tree(_space_of, observation)
        if isinstance(observations, dict):
            observations = spaces.Dict(list(observations.items()))
        return None, TeamView(0, str(self.TEAM), size, observations, self.action_space, size)

    def spawn(self, num_agents: int) -> list[Self]:
        agents = super().spawn(num_agents)
        for agent in agents:
            agent._team_size, agent._play = num_agents, None
        return agents

    def join(self, game: GameSpec, team: TeamView, world: int) -> None:
        super().join(game, team, world)
        self._seat, self._play = (game, team), None

    def begin_episode(self, key: Array) -> None:
        super().begin_episode(key)
        self._episode_key, self._play = key, None

    def reset(self, observation: Any) -> None:
        super().reset(observation)
        self._first, self._episode_seed = map_tree(np.array, observation), self.next_seed()
        if self.TEAM is not None:  # otherwise `group_step` will say where it plays
            self._started()

    def _started(self) -> "_Play":
        if self._first is not None:
            first, self._first = self._first, None
            game, team = self._seat or self.lone_team(first)
            self._play = _Play(self, game, team)
            seeds = np.array([(self._episode_seed - self.index) % 2**64], np.uint64)
            self._play.begin(
                first, seeds if self._episode_key is None else self._episode_key, seeds
            )
        if self._play is None:
            raise ResetNeededError(f"Call {type(self).__name__}.reset(observation) first.")
        return self._play

    def observe(self, observation: Any, info: Info | None = None) -> None:
        super().observe(observation, info)
        self._seen = observation, info

    def send_requests(self) -> list[Message]:
        play = self._started()
        if not play.crew.talks:
            return []
        play.show(*vars(self).pop("_seen", (self.last_observation, self.last_info)))
        play.crew.speak(play.turn)
        play.has_spoken = True
        return self._sent(play)

    def receive_requests(self, messages: Sequence[Message]) -> None:
        super().receive_requests(messages)
        self._started().receive(messages, is_response=False)

    def send_responses(self) -> list[Message]:
        play = self._started()
        if not play.crew.talks:
            return []
        if "_seen" in vars(self):
            play.show(*vars(self).pop("_seen"))
        play.crew.reply(play.turn)
        return self._sent(play)

    def receive_responses(self, messages: Sequence[Message]) -> None:
        super().receive_responses(messages)
        self._started().receive(messages, is_response=True)

    def _sent(self, play: "_Play") -> list[Message]:
        messages = []
        while play.outbox:
            mail = play.outbox.pop(0)
            for row in range(1 if mail.broadcasting else len(mail)):
                recipient = None if mail.broadcasting else mail.recipients.item(row)
                messages.append(self.pack_message(mail.content(mail.rows[row]), recipient))
        return messages

    def act(
        self, observation: Any, info: Info | None = None, deterministic: bool | None = None
    ) -> Any:
        play = self._started()
        play.show(observation, info)
        play.turn.deterministic = deterministic
        if self.speaks_before_acting and not play.has_spoken:
            play.crew.speak(play.turn)
            play.crew.reply(play.turn)
        actions = play.crew.act(play.turn)
        play.end_step()
        return take(actions, (0, self.index))

    def finish_episode(self, observation: Any, info: Info | None = None) -> None:
        play = self._started()
        if play.crew.policy.finishes():
            play.show(observation, info)
            play.crew.finish(play.turn)


class PolicyMember(Member):
    """A user's `Policy`, as an agent."""

    def __init__(self, policy: PolicyHooks) -> None:
        super().__init__(policy.given_seed)
        self.policy, self.TEAM = policy, policy.TEAM

    def make_policy(self) -> PolicyHooks:
        return self.policy

    def shared_parts(self) -> Iterable[object]:
        return [self.policy]


class _Play:
    """One episode of a member: a crew in one world, of whose team only this agent is present."""

    def __init__(self, agent: Member, game: GameSpec | None, team: TeamView) -> None:
        self.index, self.team, self.name = agent.index, team, type(agent).__name__
        self.outbox: list[Mail] = []
        self.mailbox, self.has_spoken = Mailbox(), False
        place = Place(game, team, agent.TEAM, 1, 1, self._post, self.mailbox)
        self.crew = Crew(agent.make_policy(), place)
        self.table = zeros(team.observation_space, 1, team.size)
        self.part = TeamFrame(self.table, np.zeros(1))
        flags = np.zeros(1, bool)
        fields = {f"{team.name}.{name}": self.table for name in self.crew.policy.sources()}
        frame = Frame([self.part] * (team.index + 1), flags, flags, {}, fields, flags)
        self.turn = Turn(frame, team, _ONE_WORLD)
        self.turn.resting, self.turn.idle = flags, np.arange(team.size)[None] != agent.index

    def _post(self, mail: Mail) -> None:
        self.outbox.append(mail)

    def begin(self, observation: Any, keys: Array, seeds: Array) -> None:
        self.show(observation, None)
        self.crew.line_up(_ONE_WORLD, ~np.asarray(self.turn.idle), keys, seeds)
        self.crew.start(self.turn)

    def show(self, observation: Any, info: Info | None) -> None:
        if type(self.table) is dict:
            map_tree(self._write, self.table, observation)
        else:
            self._write(self.table, observation)
        if self.crew.policy.reads_info:
            self.part.info = {
                name: np.array(value)[None, None].repeat(self.team.size, axis=1)
                for name, value in (info or {}).items()
                if name not in MAIL_ENTRIES
                and isinstance(value, float | int | np.generic | np.ndarray)
            }

    def _write(self, table: Array, row: Any) -> None:
        row = np.asarray(row)
        if row.shape != table.shape[2:]:
            raise ConfigError(
                f"{self.name} expected an observation of shape {table.shape[2:]}, got {row.shape}."
            )
        table[0, self.index] = row

    def receive(self, messages: Sequence[Message], is_response: bool) -> None:
        if self.crew.talks:
            envelope = self.team.name, False, 0, is_response
            self.mailbox.deliver(
                Message(m.sender, self.index, m.content, *envelope) for m in messages
            )

    def end_step(self) -> None:
        self.has_spoken = False
        self.outbox.clear()
        self.mailbox.hand_over(None)


def _space_of(leaf: Any) -> Space:
    array = np.asarray(leaf)
    if array.dtype.kind == "f":
        return spaces.Box(-np.inf, np.inf, array.shape, np.float32)
    return spaces.Box(array, array, dtype=array.dtype.type)
