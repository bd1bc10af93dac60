"""An agent that plays as one of several, drawn anew for each episode."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from mate_like.agents.base import AgentBase
from mate_like.agents.crew import Crew
from mate_like.agents.lookup import find_agent
from mate_like.core.arrays import Array, Tree, put, take, zeros
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.core.message import Message
from mate_like.core.simulator import Wanted
from mate_like.core.spec import GameSpec
from mate_like.kernels.randomness import derive, fractions
from mate_like.stack.infos import Info
from mate_like.stack.layer import Layer
from mate_like.stack.view import TeamView


class MixtureAgent(AgentBase):
    """`candidates` are agents or their names; `weights` are equal by default."""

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

    def crew(self, env: Layer, team: TeamView) -> Crew:
        if self.has_python_beyond(MixtureAgent):
            return super().crew(env, team)
        return MixtureCrew(self, env, team)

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


class SplitCrew(Crew):
    """Several crews, each of which plays some of the worlds."""

    crews: list[Crew]

    def __init__(self, agent: AgentBase, env: Layer, team: TeamView) -> None:
        super().__init__(agent, env, team)
        self.choices = np.zeros(self.num_worlds, np.intp)

    @property
    def wanted(self) -> Wanted:
        return frozenset().union(*(crew.wanted for crew in self.crews))

    def share_out(
        self, worlds: Array, choices: Array, frame: Frame, keys: Array, present: Array
    ) -> None:
        self.choices[worlds] = choices
        for index, crew in enumerate(self.crews):
            crew.begin(worlds, frame, keys, present & (choices == index)[:, None])
        self.count_shares()

    def count_shares(self) -> None:
        shares = [np.flatnonzero(self.choices == index) for index in range(len(self.crews))]
        self.playing = [pair for pair in zip(self.crews, shares, strict=True) if len(pair[1])]

    def watch(self, frame: Frame) -> None:
        for crew in self.crews:
            crew.watch(frame)

    def act(self, deterministic: bool | None) -> Tree:
        if len(self.playing) == 1:
            return self.playing[0][0].act(deterministic)
        actions = zeros(self.own_action_space, self.num_worlds, self.team.size)
        for crew, worlds in self.playing:
            put(actions, worlds, take(crew.act(deterministic), worlds))
        return actions


class MixtureCrew(SplitCrew):
    agent: MixtureAgent

    def __init__(self, agent: MixtureAgent, env: Layer, team: TeamView) -> None:
        super().__init__(agent, env, team)
        self.crews = [candidate.crew(env, team) for candidate in agent.candidates]

    def begin(self, worlds: Array, frame: Frame, keys: Array, present: Array) -> None:
        keys = self.agent.team_keys(keys)
        self.share_out(worlds, self.agent.choose(keys), frame, keys, present)


class HandoverCrew(SplitCrew):
    """The last crew plays every new episode, while earlier ones finish those under way."""

    def __init__(self, old: Crew, new: Crew) -> None:
        super().__init__(new.agent, new.env, new.team)
        if isinstance(old, HandoverCrew):
            kept, self.choices = np.unique(old.choices, return_inverse=True)
            self.crews = [old.crews[index] for index in kept]
        else:
            self.crews = [old]
        self.crews.append(new)
        self.count_shares()

    def begin(self, worlds: Array, frame: Frame, keys: Array, present: Array) -> None:
        self.share_out(worlds, np.full(len(worlds), len(self.crews) - 1), frame, keys, present)
