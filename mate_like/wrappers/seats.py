"""Seats: the user plays one team or one agent, and scripted agents play the rest."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mate_like.agents.crew import Crew
from mate_like.agents.lookup import find_agent
from mate_like.agents.mixture import HandoverCrew, MixtureAgent
from mate_like.core.arrays import Array, Tree, map_tree, take
from mate_like.core.checks import one_of
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.core.message import Message
from mate_like.core.simulator import Wanted
from mate_like.kernels.randomness import derive, fractions
from mate_like.stack.layer import Restart
from mate_like.stack.view import TeamView, View
from mate_like.stack.wrapper import Env, Wrapper, as_layer


class Seat(Wrapper):
    """Fills teams with scripted agents. Only the wrappers below it affect what they get."""

    crews: dict[int, Crew]  # by team
    PER_WORLD = frozenset(["index", "episode_candidates"])

    def hire(self, view: View, agents: Mapping[str, Any]) -> None:
        """Seat an agent, or the game's default for None, in each of these teams."""
        name = self.class_name()
        if view.seat != "everyone" or len(view.teams) < len(view.game.teams):
            raise ConfigError(f"{name} needs all teams, but this environment has a seat already.")
        if view.misleads_agents:
            why = f"scripted agents cannot play through {view.misleads_agents}"
            raise self.refuse_order(name, view.misleads_agents, why)
        self.candidates: dict[str, Array] = {}
        self.crews = {
            t.index: self.crew_for(t, agents[t.name]) for t in view.teams if t.name in agents
        }

    def insert_below(self, wrap: Callable[[Env], Env]) -> None:
        """Put a wrapper under this seat. The layers above it must be rebuilt."""
        self.env = wrap(self.env)
        self.inner = as_layer(self.env)

    @property
    def episode_candidates(self) -> dict[str, Any]:
        """For each team that a mixture plays, which of its candidates is in this episode."""
        batched = self.core.batched
        return {name: a.copy() if batched else a.item() for name, a in self.candidates.items()}

    def _note_candidates(self, crew: Crew, worlds: Array, keys: Array) -> None:
        name = crew.team.name
        if isinstance(crew.agent, MixtureAgent):
            chosen = self.candidates.setdefault(name, np.full(self.core.num_worlds, -1))
            chosen[worlds] = crew.agent.choose(crew.agent.team_keys(keys))
        elif name in self.candidates:
            self.candidates[name][worlds] = -1

    def crew_for(self, team: TeamView, given: Any) -> Crew:
        known = self.core.AGENTS.get(team.name, {})
        agent = find_agent(self.core.DEFAULT_AGENT if given is None else given, team.name, known)
        return agent.crew(self.inner, team) if team.size else _Nobody(agent, self.inner, team)

    def require(self, wanted: Wanted) -> Wanted:
        return self.inner.require(wanted.union(*(crew.wanted for crew in self.crews.values())))

    def restart(self, request: Restart) -> Frame:
        frame = self.inner.restart(request)
        for crew in self.crews.values():
            present = self.scripted(crew.team, request.worlds, frame)
            keys = derive(frame.keys, "team", crew.team.name)
            crew.begin(request.worlds, frame, keys, present)
            self._note_candidates(crew, request.worlds, keys)
        self.hide(frame, request.worlds)
        return frame

    def scripted(self, team: TeamView, worlds: Array, frame: Frame) -> Array:
        """Which of a team's agents its crew plays in the episodes that `frame` begins."""
        return np.ones((len(worlds), team.size), bool)

    def hide(self, frame: Frame, worlds: Any) -> None:
        for index in self.crews:
            frame.teams[index].observation = None

    def advance(self, actions: list[Tree]) -> Frame:
        crews, deterministic = self.crews.items(), self.core.deterministic
        for index, crew in crews:
            actions[index] = crew.act(deterministic)
        frame = self.inner.advance(actions)
        for index, crew in crews:
            crew.watch(frame)
            frame.teams[index].observation = None
        return frame


class _Nobody(Crew):
    """Plays a team that has no agents."""

    @property
    def wanted(self) -> Wanted:
        return frozenset()

    def begin(self, worlds: Array, frame: Frame, keys: Array, present: Array) -> None:
        self.nothing = map_tree(
            lambda leaf: np.zeros((self.num_worlds, 0, *leaf.shape), leaf.dtype),
            self.own_action_space,
        )

    def watch(self, frame: Frame) -> None:
        pass

    def act(self, deterministic: bool | None) -> Tree:
        return self.nothing


class Spectator(Seat):
    """Every team is scripted. `agents` maps teams to agents; the others get the default."""

    def __init__(self, env: Env, agents: Mapping[str, Any]) -> None:
        self.agents = agents
        super().__init__(env, agents=agents)
        self.core.is_evaluating = True

    def build(self, view: View) -> View:
        self.hire(view, _by_team(self.agents, [team.name for team in view.teams]))
        return replace(view, teams=())


class SingleTeamHelper(Seat):
    """Takes one team's side: its part comes first in each tuple, and names are relative to it."""

    def __init__(self, env: Env, team: str, **arguments: Any) -> None:
        self.team = team
        super().__init__(env, team=team, **arguments)

    opponent_agent: Any = None

    def build(self, view: View) -> View:
        self.hire(view, {})
        self.own = own = self.played(view, self.team)
        if own.size == 0:
            raise ConfigError(f"This scenario has no {own.name} to play.")
        self.others = [team for team in view.teams if team is not own]
        self.num_teammates = own.size
        self.num_opponents = self.num_adversaries = sum(team.size for team in self.others)
        return replace(view, teams=(own, *self.others))

    def set_opponent(self, agent: Any) -> None:
        """Seat another opponent. Each world meets it from its next episode on."""
        if self.view.seat == "everyone" or not self.others:
            raise ConfigError(f"{self.class_name()} has no scripted opponent to replace.")
        agents = _by_team(agent, [team.name for team in self.others])
        named = [t for t in self.others if not isinstance(agent, Mapping) or t.name in agent]
        self.replace_crews({team.index: self.crew_for(team, agents[team.name]) for team in named})
        old = _by_team(self.opponent_agent, list(agents))
        vars(self)["opponent_agent"] = old | dict(agent) if isinstance(agent, Mapping) else agent

    def replace_crews(self, crews: Mapping[int, Crew]) -> None:
        for index, crew in crews.items():
            self.crews[index] = HandoverCrew(self.crews[index], crew) if self.started else crew
        self.core.served = []  # the new ones may need other fields

    def change_setting(self, name: str, value: Any) -> None:
        if name == "opponent_agent":
            self.set_opponent(value)
        else:
            super().change_setting(name, value)

    def swap(self, *items: Any) -> tuple[Any, ...]:
        """From the game's order of teams to this seat's, or back."""
        swapped = list(items)
        swapped[0], swapped[self.own.index] = swapped[self.own.index], swapped[0]
        return tuple(swapped)

    def show_as(self, view: View) -> None:
        super().show_as(view)
        for team in self.others[:1]:
            self.name_spaces("opponent", team)

    def _messages(self, team: TeamView, unread: bool) -> dict[Any, list[Message]]:
        mailbox, by_recipient = self.core.mailbox, defaultdict(list)
        queued = (message for queue in mailbox.unread.values() for message in queue)
        for message in queued if unread else mailbox.delivered:
            if message.team == team.name:
                by_recipient[message.recipient].append(message)
        return by_recipient

    # By recipient: all messages since the last step, and those not yet read.
    teammate_message_buffer = property(lambda self: self._messages(self.own, unread=False))
    teammate_message_queue = property(lambda self: self._messages(self.own, unread=True))
    opponent_message_buffer = property(lambda self: self._messages(self.others[0], unread=False))
    opponent_message_queue = property(lambda self: self._messages(self.others[0], unread=True))


class SingleTeamMultiAgent(SingleTeamHelper):
    """The user plays one whole team.

    `opponent_agent` is an agent or its name; with several other teams, a mapping from their names.
    """

    def __init__(self, env: Env, team: str, opponent_agent: Any = None) -> None:
        self.opponent_agent = opponent_agent
        super().__init__(env, team, opponent_agent=opponent_agent)

    def build(self, view: View) -> View:
        super().build(view)
        self.hire(view, _by_team(self.opponent_agent, [team.name for team in self.others]))
        individual = view.individual or any(team.individual_ends for team in view.game.teams)
        return replace(view, teams=(self.own,), seat="team", individual=individual)


class SingleTeamSingleAgent(SingleTeamHelper):
    """The user plays one agent: a random one in each episode if the game shuffles, else the last.

    Scripted teammates get the user's messages as requests, and theirs arrive in `info`.
    """

    def __init__(
        self, env: Env, team: str, teammate_agent: Any = None, opponent_agent: Any = None
    ) -> None:
        self.teammate_agent, self.opponent_agent = teammate_agent, opponent_agent
        super().__init__(env, team, teammate_agent=teammate_agent, opponent_agent=opponent_agent)

    def build(self, view: View) -> View:
        super().build(view)
        opponents = _by_team(self.opponent_agent, [team.name for team in self.others])
        self.hire(view, {self.own.name: self.teammate_agent, **opponents})
        if self.own.size == 1:
            del self.crews[self.own.index]
        self.worlds = np.arange(self.core.num_worlds)
        self.indices = np.full(self.core.num_worlds, self.own.size - 1)
        return replace(view, teams=(self.own,), seat="agent", individual=False)

    def set_teammate(self, agent: Any) -> None:
        """Seat other teammates. Each world meets them from its next episode on."""
        if self.own.size == 1:
            raise ConfigError(f"This scenario has only one {self.own.name}, which you play.")
        self.replace_crews({self.own.index: self.crew_for(self.own, agent)})
        vars(self)["teammate_agent"] = agent

    def restart(self, request: Restart) -> Frame:
        frame = super().restart(request)
        if self.own.index in self.core.endings.ended:  # the episode is over when the user's is
            self.core.endings.decisive = self.own.index, self.indices
        return frame

    @property
    def index(self) -> Any:
        """Which agent the user plays."""
        return self.indices.copy() if self.core.batched else self.seated(0)

    def seated(self, world: int) -> int:
        return int(self.indices[world])

    def scripted(self, team: TeamView, worlds: Array, frame: Frame) -> Array:
        present = super().scripted(team, worlds, frame)
        if team.index == self.own.index:
            if self.view.game.shuffles_agents:
                self.indices[worlds] = fractions(derive(frame.keys, "seat")) * team.size
            present[np.arange(len(worlds)), self.indices[worlds]] = False
        return present

    def hide(self, frame: Frame, worlds: Any) -> None:
        part = frame.teams[self.own.index]
        observation, frame.seat = part.observation, self.indices[worlds]
        super().hide(frame, worlds)
        if self.own.size > 1:
            part.observation = take(
                observation, (self.worlds[: len(frame.seat), None], frame.seat[:, None])
            )

    def advance(self, actions: list[Tree]) -> Frame:
        own, place = actions[self.own.index], (self.worlds, self.indices)
        for index, crew in self.crews.items():
            actions[index] = crew.act(self.core.deterministic)
        if self.own.size == 1:
            actions[self.own.index] = own
        else:
            actions[self.own.index] = map_tree(
                partial(_with_row, place), actions[self.own.index], own
            )
        frame = self.inner.advance(actions)
        for crew in self.crews.values():
            crew.watch(frame)
        self.hide(frame, self.worlds)
        return frame


def _with_row(place: Any, scripted: Array, own: Array) -> Array:
    joint = scripted.astype(own.dtype, copy=False)
    joint[place] = own[place]
    return joint


def _by_team(agents: Any, teams: list[str]) -> dict[str, Any]:
    if not isinstance(agents, Mapping):
        return dict.fromkeys(teams, agents)
    return dict.fromkeys(teams) | {one_of("team", name, teams): agents[name] for name in agents}
