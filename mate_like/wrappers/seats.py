"""Seats: the user plays one team or one agent, and scripted agents play the rest."""

import copy
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mate_like.agents.abreast import Abreast
from mate_like.agents.base import AgentBase
from mate_like.agents.bench import Bench
from mate_like.agents.crew import Crew
from mate_like.agents.lifted import Lifted, policy_of
from mate_like.agents.lookup import find_agent
from mate_like.agents.mixture import MixtureAgent
from mate_like.core.arrays import Array, Tree, map_tree, take, zeros
from mate_like.core.checks import one_of
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.core.message import Message
from mate_like.core.simulator import Wanted
from mate_like.kernels.randomness import derive, fractions
from mate_like.stack.layer import Env, Restart
from mate_like.stack.view import GAME_FORM, TeamView, View
from mate_like.stack.wrapper import Wrapper


class Seat(Wrapper):
    """Fills teams with scripted agents. Only the wrappers below it affect what they get."""

    is_base = True
    PER_WORLD = frozenset(["index", "episode_candidates"])

    def hire(self, view: View, agents: Mapping[str, Any]) -> None:
        """Seat an agent, or the game's default for None, in each of these teams."""
        name = self.class_name()
        if view.seat != "everyone" or len(view.teams) < len(view.game.teams):
            raise ConfigError(f"{name} needs all teams, but this environment has a seat already.")
        self.candidates: dict[str, Array] = {}
        self.hired: dict[int, AgentBase] = {}  # by team
        self.benches: dict[int, Bench] = {}
        self.nobody: list[tuple[int, Tree]] = []  # the actions of teams that have no agents
        for team in (each for each in view.teams if each.name in agents):
            reshaped_by = "" if team.form == GAME_FORM else team.formed_by
            if other := view.skipped_by or team.actions_by or reshaped_by:
                if type(self) is Spectator:
                    raise ConfigError(
                        f"Here every team is scripted, and none can play through {other}. A "
                        "PolicyAgent carries the wrappers of its training by itself."
                    )
                raise self.refuse_order(name, other, f"scripted agents cannot play through {other}")
            self.hired[team.index] = agent = self.agent_for(team, agents[team.name])
            if team.size:
                self.benches[team.index] = Bench(policy_of(agent), self.inner, team)
            else:
                space = view.game.teams[team.index].action_space
                self.nobody.append((team.index, zeros(space, self.core.num_worlds, 0)))

    def agent_for(self, team: TeamView, given: Any) -> AgentBase:
        if isinstance(given, list | tuple):
            return Abreast([self.agent_for(team, each) for each in given])
        known = self.core.AGENTS.get(team.name, {})
        return find_agent(self.core.DEFAULT_AGENT if given is None else given, team.name, known)

    def replace_agents(self, agents: Mapping[int, Any]) -> None:
        """Seat others in these teams, by index. If one of them cannot play, nothing changes."""
        found = {i: self.agent_for(self.inner.view.teams[i], each) for i, each in agents.items()}
        playing = {index: bench for index, bench in self.benches.items() if index in found}
        crews = {i: Crew(policy_of(found[i]), bench.place) for i, bench in playing.items()}
        for index, bench in playing.items():
            bench.hand_over(crews[index], at_once=not self.started)
        self.hired |= found
        self.core.served = []  # the new ones may need other fields

    def agents_of(self, team: TeamView) -> list[AgentBase]:
        """World 0's per-agent objects; for a policy, objects that stand for it."""
        policy = self.benches[team.index].crew.policy if team.index in self.benches else None
        if isinstance(policy, Lifted) and 0 in policy.copies:
            return policy.copies[0]
        hired = self.hired.get(team.index)
        return [] if hired is None else list(copy.copy(hired).spawn(team.size))

    @property
    def episode_candidates(self) -> dict[str, Any]:
        """For each team that a mixture plays, which of its candidates is in this episode."""
        batched = self.core.batched
        return {name: a.copy() if batched else a.item() for name, a in self.candidates.items()}

    def _note_candidates(self, team: TeamView, worlds: Array, keys: Array) -> None:
        agent = self.hired[team.index]
        if isinstance(agent, MixtureAgent):
            chosen = self.candidates.setdefault(team.name, np.full(self.core.num_worlds, -1))
            chosen[worlds] = agent.choose(agent.team_keys(keys))
        elif team.name in self.candidates:
            self.candidates[team.name][worlds] = -1

    def require(self, wanted: Wanted) -> Wanted:
        return self.inner.require(wanted.union(*(bench.wanted for bench in self.benches.values())))

    def restart(self, request: Restart) -> Frame:
        frame = self.inner.restart(request)
        self.take_seat(request.worlds, frame)
        for bench in self.benches.values():
            keys = derive(frame.keys, "team", bench.team.name)
            bench.begin(request.worlds, frame, keys, self.scripted(bench.team, request.worlds))
            self._note_candidates(bench.team, request.worlds, keys)
        return frame

    def take_seat(self, worlds: Array, frame: Frame) -> None:
        """Choose the user's place in the episodes that `frame` begins."""

    def scripted(self, team: TeamView, worlds: Array) -> Array:
        """Which of a team's agents are scripted in these worlds."""
        return np.ones((len(worlds), team.size), bool)

    def advance(self, actions: list[Tree]) -> Frame:
        benches, deterministic = self.benches.items(), self.core.deterministic
        for index, bench in benches:
            scripted, own = bench.act(deterministic), actions[index]
            actions[index] = scripted if own is None else self.with_own_row(scripted, own)
        for index, nothing in self.nobody:
            actions[index] = nothing
        frame = self.inner.advance(actions)
        for _, bench in benches:
            bench.watch(frame)
        return frame

    def with_own_row(self, scripted: Tree, own: Tree) -> Tree:
        """The actions of a team that the user shares with scripted agents."""
        raise NotImplementedError


class Spectator(Seat):
    """Every team is scripted. `agents` maps teams to agents; the others get the default."""

    def __init__(self, env: Env, agents: Mapping[str, Any]) -> None:
        self.agents = agents
        super().__init__(env)
        self.core.is_evaluating = True

    def build(self, view: View) -> View:
        self.hire(view, _by_team(self.agents, [team.name for team in view.teams]))
        return replace(view, teams=())


class SingleTeamHelper(Seat):
    """Takes one team's side: its part comes first in each tuple, and names are relative to it.

    Args:
        team: The name of the team.
    """

    def __init__(self, env: Env, team: str) -> None:
        self.team = team
        super().__init__(env)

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
        self.replace_agents({team.index: agents[team.name] for team in named})
        old = _by_team(self.opponent_agent, list(agents))
        vars(self)["opponent_agent"] = old | dict(agent) if isinstance(agent, Mapping) else agent

    @property
    def opponent_agents(self) -> list[AgentBase]:
        """An object for each scripted opponent, in the order of their indices."""
        return [agent for team in self.others for agent in self.agents_of(team)]

    @property
    def teammate_agents(self) -> list[AgentBase]:
        """An object for each scripted teammate, in the order of their indices."""
        return [agent for agent in self.agents_of(self.own) if agent.index != self.seated(0)]

    def rebuild(self) -> None:
        super().rebuild()
        self.protect([*self._saved_kwargs, "team", "opponent_agent", "teammate_agent"])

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

    Args:
        team: The name of the team.
        opponent_agent: An agent or its name; with several other teams, a mapping from their names.
    """

    def __init__(self, env: Env, team: str, opponent_agent: Any = None) -> None:
        self.opponent_agent = opponent_agent
        super().__init__(env, team)

    def build(self, view: View) -> View:
        super().build(view)
        self.hire(view, _by_team(self.opponent_agent, [team.name for team in self.others]))
        individual = view.individual or any(team.individual_ends for team in view.game.teams)
        return replace(view, teams=(self.own,), seat="team", individual=individual)


class SingleTeamSingleAgent(SingleTeamHelper):
    """The user plays one agent: a random one in each episode if the game shuffles, else the last.

    Scripted teammates get the user's messages as requests, and theirs arrive in `info`.

    Args:
        team: The name of the team.
        teammate_agent: Who plays the rest of that team.
        opponent_agent: An agent or its name; with several other teams, a mapping from their names.
    """

    def __init__(
        self, env: Env, team: str, teammate_agent: Any = None, opponent_agent: Any = None
    ) -> None:
        self.teammate_agent, self.opponent_agent = teammate_agent, opponent_agent
        super().__init__(env, team)

    def build(self, view: View) -> View:
        super().build(view)
        opponents = _by_team(self.opponent_agent, [team.name for team in self.others])
        teammates = {self.own.name: self.teammate_agent} if self.own.size > 1 else {}
        self.hire(view, teammates | opponents)
        self.worlds = np.arange(self.core.num_worlds)
        self.indices = np.full(self.core.num_worlds, self.own.size - 1)
        decoders = self.own.decoders
        if decoders and self.own.size > 1:
            decoders = (self._decode_own_row,)
        own = replace(self.own, rows=1, decoders=decoders)
        return replace(view, teams=(own,), seat="agent", individual=False)

    def _decode_own_row(self, action: Tree) -> Tree:
        """The wrappers below were made for the whole team."""
        joint = self.own.decode(map_tree(lambda row: row.repeat(self.own.size, axis=1), action))
        return take(joint, (self.worlds[:, None], self.indices[:, None]))

    def set_teammate(self, agent: Any) -> None:
        """Seat other teammates. Each world meets them from its next episode on."""
        if self.own.size == 1:
            raise ConfigError(f"This scenario has only one {self.own.name}, which you play.")
        self.replace_agents({self.own.index: agent})
        vars(self)["teammate_agent"] = agent

    def restart(self, request: Restart) -> Frame:
        frame = super().restart(request)
        if self.own.index in self.core.endings.ended:  # the episode is over when the user's is
            self.core.endings.decisive = self.own.index, self.indices
        return self._show_own_row(frame, request.worlds)

    @property
    def index(self) -> Any:
        """Which agent the user plays."""
        return self.indices.copy() if self.core.batched else self.seated(0)

    def seated(self, world: int) -> int:
        return int(self.indices[world])

    def take_seat(self, worlds: Array, frame: Frame) -> None:
        if self.view.game.shuffles_agents:
            self.indices[worlds] = fractions(derive(frame.keys, "seat")) * self.own.size

    def scripted(self, team: TeamView, worlds: Array) -> Array:
        present = super().scripted(team, worlds)
        if team.index == self.own.index:
            present[np.arange(len(worlds)), self.indices[worlds]] = False
        return present

    def advance(self, actions: list[Tree]) -> Frame:
        return self._show_own_row(super().advance(actions), self.worlds)

    def _show_own_row(self, frame: Frame, worlds: Array) -> Frame:
        frame.seat, index = self.indices[worlds], self.own.index
        if index in self.benches and (seen := self.benches[index].seen) is not None:
            rows = self.worlds[: len(worlds), None], frame.seat[:, None]
            frame.teams[index].observation = take(seen, rows)
        return frame

    def with_own_row(self, scripted: Tree, own: Tree) -> Tree:
        def merge(rows: Array, row: Array) -> Array:
            joint = rows.astype(row.dtype, copy=False)
            joint[self.worlds, self.indices] = row[:, 0]
            return joint

        return map_tree(merge, scripted, own)


def _by_team(agents: Any, teams: list[str]) -> dict[str, Any]:
    if not isinstance(agents, Mapping):
        return dict.fromkeys(teams, agents)
    return dict.fromkeys(teams) | {one_of("team", name, teams): agents[name] for name in agents}
