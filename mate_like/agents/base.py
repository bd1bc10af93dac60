"""What every agent is."""

import copy
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from mate_like.agents.hooks import PolicyHooks
from mate_like.core.arrays import Array, Space
from mate_like.core.checks import whole_number
from mate_like.core.classes import is_ours
from mate_like.core.message import Message
from mate_like.core.spec import GameSpec
from mate_like.kernels.randomness import derive
from mate_like.stack.infos import Info
from mate_like.stack.view import TeamView


class AgentBase(ABC):
    """One member of a team. Only `act` must be written.

    On each step a team's agents all `observe`, all `send_requests`, all `receive_requests`, all
    `send_responses`, all `receive_responses`, and all `act`.

    Args:
        seed: Combined with each episode's own seed.
    """

    TEAM: Any = None  # the name of the team that it plays for; None if any will do
    SHARED_INFO: ClassVar[frozenset[str]] = frozenset()  # arrays in `info` that are not per agent

    index = 0
    world = 0
    episode_step = -1
    last_observation: Any = None
    last_info: Info | None = None
    last_requests: Sequence[Message] = ()
    last_responses: Sequence[Message] = ()
    observation_space: Space

    given_seed: int | None = None
    _stream = 0
    _generator: np.random.Generator | None = None
    _action_space: Space | None = None
    _action_space_seeded = False
    _checks = 0

    def __init__(self, seed: int | None = None) -> None:
        AgentBase.seed(self, seed)

    def seed(self, seed: int | None = None) -> list[int]:
        """In a seat, this is combined with each episode's own seed."""
        self.given_seed = None if seed is None else whole_number("seed", seed, 0)
        self._stream = secrets.randbits(64) if seed is None else int(seed) % 2**64
        self._generator = None
        self._action_space_seeded = False
        return [self._stream]

    @property
    def np_random(self) -> np.random.Generator:
        if self._generator is None:
            self._generator = np.random.default_rng(self._stream)
        return self._generator

    def next_seed(self) -> int:
        """A new seed from this agent's stream."""
        seed = self._stream
        self._stream = int(derive(np.array([seed], np.uint64), "next")[0])
        return seed

    @property
    def action_space(self) -> Any:
        """The agent's own space, whose `sample` follows the agent's seed."""
        if self._action_space is not None and not self._action_space_seeded:
            self._action_space.seed(int(self.np_random.integers(2**63)))
            self._action_space_seeded = True
        return self._action_space

    @action_space.setter
    def action_space(self, space: Space | None) -> None:
        self._action_space, self._action_space_seeded = space, False

    @property
    def agent_id(self) -> str:
        return f"{self.TEAM}_{self.index}"

    def clone(self) -> Self:
        """An independent copy, with a seed of its own."""
        twin = copy.deepcopy(self, {id(part): part for part in self.shared_parts()})
        self.next_seed()
        twin.seed(self._stream ^ 1)
        twin.given_seed = self.given_seed
        return twin

    def shared_parts(self) -> Iterable[object]:
        """What clones have in common, such as a network."""
        return ()

    def spawn(self, num_agents: int) -> list[Self]:
        """A team of independent copies."""
        agents = [self.clone() for _ in range(whole_number("num_agents", num_agents, 0))]
        for index, agent in enumerate(agents):
            agent.index = index
        return agents

    def join(self, game: GameSpec, team: TeamView, world: int) -> None:
        """A seat tells the agent where it plays."""
        if self.TEAM is None:
            self.TEAM = team.name
        self.world = world
        self.observation_space = team.observation_space
        self.action_space = copy.deepcopy(game.teams[team.index].action_space)

    def team_keys(self, keys: Array) -> Array:
        """What a team of this agent makes of episodes' keys. Member i's seed is that plus i."""
        return derive(keys, "agents", self.given_seed)

    def begin_episode(self, key: Array) -> None:
        """A seat reseeds the agent from the episode's key, an array of one, before `reset`."""
        given = self.given_seed
        self.seed((int(self.team_keys(key)[0]) + self.index) % 2**64)
        self.given_seed = given

    def has_python_beyond(self, built_in: type) -> bool:
        """Whether a user's subclass, or this very object, adds or replaces a method."""
        added = [c for c in type(self).__mro__ if not is_ours(c) and c not in built_in.__mro__]
        members = [item for each in added for item in vars(each).items()]
        members += [item for item in vars(self).items() if hasattr(type(self), item[0])]
        return any(
            name != "__init__" and (callable(v) or isinstance(v, property)) for name, v in members
        )

    def team_policy(self) -> PolicyHooks | None:
        """A policy that plays a whole team as copies of this agent would, if there is one."""
        return None

    def reset(self, observation: Any) -> None:
        """An episode begins, with this first observation."""
        self.episode_step, self._checks = -1, 0
        self.last_observation, self.last_info = observation, None
        self.last_requests = self.last_responses = ()

    def observe(self, observation: Any, info: Info | None = None) -> None:
        """A step begins: take in the observation, before any messages."""
        self._checks += self._checks % 2  # in case `act` does not check its inputs
        self.remember(observation, info)

    def send_requests(self) -> Iterable[Message]:
        """The messages of the first round, made with `pack_message`."""
        return ()

    def receive_requests(self, messages: Sequence[Message]) -> None:
        """Take in what arrived in the first round."""
        self.last_requests = tuple(messages)

    def send_responses(self) -> Iterable[Message]:
        """The messages of the second round, made with `pack_message`."""
        return ()

    def receive_responses(self, messages: Sequence[Message]) -> None:
        """Take in what arrived in the second round."""
        self.last_responses = tuple(messages)

    @abstractmethod
    def act(
        self, observation: Any, info: Info | None = None, deterministic: bool | None = None
    ) -> Any:
        """The action for this step."""

    def finish_episode(self, observation: Any, info: Info | None = None) -> None:  # noqa: B027
        """A seat calls this once with the last observation, when the agent's episode ends."""

    def predict(
        self, observation: Any, info: Info | None = None, deterministic: bool | None = None
    ) -> Any:
        """Observe and act, without messages."""
        self.observe(observation, info)
        return self.act(observation, info, deterministic)

    def __call__(
        self, observation: Any, info: Info | None = None, deterministic: bool | None = None
    ) -> Any:
        return self.predict(observation, info, deterministic)

    def remember(self, observation: Any, info: Info | None) -> None:
        """Keep the latest inputs. Two calls make a step: one in `observe`, one in `act`."""
        self.episode_step = self._checks // 2
        self._checks += 1
        self.last_observation, self.last_info = observation, info or {}

    def pack_message(self, content: Any, recipient: int | None = None) -> Message:
        """A message from this agent to one teammate or, by default, to all."""
        return Message(self.index, recipient, content, self.TEAM, recipient is None, self.world)
