"""An agent that plays as one of several, drawn anew for each episode."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from mate_like.agents.base import AgentBase
from mate_like.agents.hooks import PolicyHooks
from mate_like.agents.lifted import policy_of
from mate_like.agents.lookup import find_agent
from mate_like.agents.pool import mixed
from mate_like.core.arrays import Array
from mate_like.core.errors import ConfigError
from mate_like.core.message import Message
from mate_like.core.spec import GameSpec
from mate_like.kernels.randomness import derive, fractions
from mate_like.stack.infos import Info
from mate_like.stack.view import TeamView


class MixtureAgent(AgentBase):
    """Plays as one of `candidates`, drawn for each episode and the same for the whole team.

    Args:
        candidates: Agents, policies, saved files or names.
        weights: One for each candidate; equal by default.
        mixture_seed: Combined with each episode's seed for the draw.
        seed: Combined with each episode's seed for the candidates' own randomness.

    Raises:
        ConfigError: There is no candidate, one is for another team, or the weights do not fit.
    """

    NAMES: ClassVar[Mapping[str, str]] = {}
    DEFAULT_CANDIDATES: ClassVar[Sequence[str]] = ()

    def __init__(
        self,
        candidates: Sequence[Any] | None = None,
        weights: Sequence[float] | None = None,
        mixture_seed: int | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(seed)
        given = list(self.DEFAULT_CANDIDATES if candidates is None else candidates)
        if not given:
            raise ConfigError("A mixture needs at least one candidate.")
        team = self.TEAM or next(filter(None, (getattr(a, "TEAM", None) for a in given)), None)
        self.TEAM = team
        self.candidates = [find_agent(agent, team, self.NAMES) for agent in given]
        self.weights = _normalized(weights, len(given))
        self.mixture_seed = mixture_seed
        # Teammates made by `spawn` share this, and so draw alike.
        self.team_seed = self.next_seed() if mixture_seed is None else mixture_seed % 2**64
        self.current_agent = self.candidates[0]

    def choose(self, keys: Array) -> Array:
        """The candidate that each of these team keys stands for."""
        draws = fractions(derive(keys, "mixture", self.mixture_seed))
        edges = self.weights.cumsum()
        return np.searchsorted(edges / edges[-1], draws, side="right")

    def team_policy(self) -> PolicyHooks | None:
        if self.has_python_beyond(MixtureAgent):
            return None
        return mixed([policy_of(each) for each in self.candidates], self.choose, self.given_seed)

    def shared_parts(self) -> Iterable[object]:
        return [part for candidate in self.candidates for part in candidate.shared_parts()]

    def clone(self) -> Self:
        twin = super().clone()
        twin.candidates = [candidate.clone() for candidate in twin.candidates]
        return twin

    def join(self, game: GameSpec, team: TeamView, world: int) -> None:
        super().join(game, team, world)
        for candidate in self.candidates:
            candidate.join(game, team, world)

    def begin_episode(self, key: Array) -> None:
        super().begin_episode(key)
        self.episode_key = key
        self.team_seed = int(self.team_keys(key)[0])

    episode_key: Array | None = None

    def reset(self, observation: Any) -> None:
        super().reset(observation)
        keys = np.array([self.team_seed], np.uint64)
        self.team_seed = int(derive(keys, "next")[0])
        self.current_agent = agent = self.candidates[self.choose(keys)[0]]
        agent.index = self.index
        if self.episode_key is not None:
            agent.begin_episode(self.team_keys(self.episode_key))
        agent.reset(observation)

    def observe(self, observation: Any, info: Info | None = None) -> None:
        super().observe(observation, info)
        self.current_agent.observe(observation, info)

    def send_requests(self) -> Iterable[Message]:
        return self.current_agent.send_requests()

    def receive_requests(self, messages: Sequence[Message]) -> None:
        super().receive_requests(messages)
        self.current_agent.receive_requests(messages)

    def send_responses(self) -> Iterable[Message]:
        return self.current_agent.send_responses()

    def receive_responses(self, messages: Sequence[Message]) -> None:
        super().receive_responses(messages)
        self.current_agent.receive_responses(messages)

    def act(
        self, observation: Any, info: Info | None = None, deterministic: bool | None = None
    ) -> Any:
        return self.current_agent.act(observation, info, deterministic)

    def finish_episode(self, observation: Any, info: Info | None = None) -> None:
        self.current_agent.finish_episode(observation, info)


def _normalized(weights: Sequence[float] | None, count: int) -> Array:
    try:
        shares = np.array([1] * count if weights is None else weights, float)
    except (TypeError, ValueError):
        shares = np.empty(0)
    if shares.shape != (count,) or not (shares.min() >= 0 and 0 < shares.sum() < np.inf):
        raise ConfigError(f"weights must be {count} numbers of at least 0, not all 0: {weights!r}.")
    normalized: Array = shares / shares.sum()
    return normalized
