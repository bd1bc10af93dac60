"""A crew plays one scripted team in all the worlds of a seat."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from mate_like.agents.base import AgentBase
from mate_like.agents.groups import call, group_reset, group_step
from mate_like.core.actions import ActionReader
from mate_like.core.arrays import Array, Tree, map_tree, put, take, zeros
from mate_like.core.errors import ActionError
from mate_like.core.frame import Frame
from mate_like.core.message import Message
from mate_like.core.simulator import Wanted
from mate_like.kernels.randomness import derive
from mate_like.stack.infos import Info, agent_infos
from mate_like.stack.layer import Layer
from mate_like.stack.mail import Mail
from mate_like.stack.view import TeamView


class Turns:
    """For a team whose agents act, end and restart on their own: who does which now."""

    def __init__(self, num_worlds: int, team: TeamView) -> None:
        self.team, shape = team, (num_worlds, team.size)
        self.acting, self.ended, self.starting = (np.zeros(shape, bool) for _ in range(3))
        self.keys, self.lives = np.zeros(num_worlds, np.uint64), np.zeros(shape, np.int64)

    def note(
        self, worlds: Any, frame: Frame, keys: Array | None = None, paused: Array | None = None
    ) -> None:
        part = frame.teams[self.team.index]
        self.ended[worlds] = np.logical_or(*frame.ends(self.team.index, self.team.size))
        self.acting[worlds] = ~self.ended[worlds] & (True if part.acting is None else part.acting)
        if keys is not None:  # the crew starts everyone who is there
            self.keys[worlds], self.lives[worlds], self.starting[worlds] = keys, 0, False
        elif part.starting is not None:
            self.starting[:] = part.starting & self.acting
            self.lives += self.starting if paused is None else self.starting & ~paused[:, None]

    def key(self, world: int, index: int) -> Array:
        """Of the episode that an agent is starting."""
        return derive(self.keys[world : world + 1], "life", self.lives[world, index])


class Crew(ABC):
    """`env` is the layer below the seat: what it shows and its channel are all that agents get."""

    def __init__(self, agent: AgentBase, env: Layer, team: TeamView) -> None:
        self.agent, self.env, self.team = agent, env, team
        self.num_worlds, self.activity = env.core.num_worlds, env.core.activity
        self.own_action_space = env.view.game.teams[team.index].action_space
        self.source = f"{team.name}.observation"
        self.reads_start = True  # `source` is the start of an observation, or all of it
        self.observation: Tree = None
        own = env.view.game.teams[team.index]
        self.turns = (
            Turns(self.num_worlds, team) if own.individual_ends or own.takes_turns else None
        )

    @property
    def wanted(self) -> Wanted:
        return frozenset([self.source])

    def begin(self, worlds: Array, frame: Frame, keys: Array, present: Array) -> None:
        """Start new episodes. `present` marks, in each of these worlds, the agents to play."""
        rows = self.perceive(frame)
        if len(worlds) == self.num_worlds or self.observation is None:
            shape = self.num_worlds, self.team.size
            self.observation = map_tree(lambda a: np.zeros((*shape, *a.shape[2:]), a.dtype), rows)
        elif self.source != f"{self.team.name}.observation":  # whole or not, as others want it
            rows = rows[..., : self.observation.shape[-1]]
        put(self.observation, worlds, rows)
        if self.turns is not None:
            self.turns.note(worlds, frame, keys)

    def watch(self, frame: Frame) -> None:
        self.observation = self.perceive(frame)
        if self.turns is not None:
            self.turns.note(slice(None), frame, paused=self.activity.paused)

    @abstractmethod
    def act(self, deterministic: bool | None) -> Tree:
        """Actions in the game's own units, `(worlds, agents, ...)`. Absent agents' are unused."""

    def tell_user(self, mail: Mail, contents: list[Any], broadcasting: bool) -> None:
        """Turn mail for the user's agent, which has been through the channel, into messages."""
        team, is_response = self.env.view.game.teams[self.team.index].name, mail.is_response
        columns = mail.worlds.tolist(), mail.senders.tolist(), mail.recipients.tolist(), contents
        self.env.core.mailbox.deliver(
            Message(sender, recipient, content, team, broadcasting, world, is_response)
            for world, sender, recipient, content in zip(*columns, strict=True)
        )

    def perceive(self, frame: Frame) -> Tree:
        observation = frame.teams[self.team.index].observation
        if observation is None or not self.reads_start:
            return frame.fields[self.source]
        return observation


class PythonCrew(Crew):
    """Calls one copy of the agent for each seat in each world, through the `group_*` helpers."""

    def __init__(self, agent: AgentBase, env: Layer, team: TeamView) -> None:
        super().__init__(agent, env, team)
        self.copies: dict[int, list[AgentBase]] = {}
        self.playing: list[list[AgentBase]] = [[] for _ in range(self.num_worlds)]
        self.infos: list[list[Info]] = [[] for _ in range(self.num_worlds)]
        self.over = np.ones(self.num_worlds, bool)  # as its agents were last told
        game = env.view.game
        self.ordinary_info = frozenset([*game.info, *game.teams[team.index].info])
        shape = self.num_worlds, team.size
        who = f"{type(agent).__name__} {team.name}"
        self.reader = ActionReader(who, self.own_action_space, shape, shape)
        self.wrapped_reader = ActionReader(who, team.action_space, shape, shape)

    def begin(self, worlds: Array, frame: Frame, keys: Array, present: Array) -> None:
        super().begin(worlds, frame, keys, present)
        infos = agent_infos(frame, self.team, self.ordinary_info)
        self.over[worlds] = False
        for row, world in enumerate(worlds.tolist()):
            if self.env.core.is_evaluating:  # nothing may carry over from another episode
                self.copies.pop(world, None)
            indices = np.flatnonzero(present[row]).tolist()
            self.playing[world] = agents = [self._copies(world)[index] for index in indices]
            self.infos[world] = infos[row]
            for agent in agents:
                agent.begin_episode(keys[row : row + 1])
            group_reset(agents, self._rows(world, agents))

    def _copies(self, world: int) -> list[AgentBase]:
        if world not in self.copies:
            self.copies[world] = list(self.agent.spawn(self.team.size))
            for index, agent in enumerate(self.copies[world]):
                agent.index = index
                agent.join(self.env.view.game, self.team, world)
        return self.copies[world]

    def _rows(self, world: int, agents: list[AgentBase]) -> list[Any]:
        return [take(self.observation, (world, agent.index)) for agent in agents]

    def _whose_turn(self, world: int, turns: Turns) -> list[AgentBase]:
        agents = [agent for agent in self.playing[world] if turns.acting[world, agent.index]]
        fresh = [agent for agent in agents if turns.starting[world, agent.index]]
        for agent in fresh:
            agent.begin_episode(turns.key(world, agent.index))
        group_reset(fresh, self._rows(world, fresh))
        return agents

    def watch(self, frame: Frame) -> None:
        before = self._ended().copy()
        super().watch(frame)
        self.over[:] = frame.over
        earlier, self.infos = self.infos, agent_infos(frame, self.team, self.ordinary_info)
        if self.activity.paused is not None:
            for world in np.flatnonzero(self.activity.paused):
                self.infos[world] = earlier[world]
        ending = self._ended() > (False if self.env.view.game.endless else before)
        if np.count_nonzero(ending):
            for world in np.flatnonzero(ending.any(axis=1)):
                for agent in self.playing[world]:
                    if np.broadcast_to(ending[world], self.team.size)[agent.index]:
                        last = take(self.observation, (world, agent.index))
                        call(agent, agent.finish_episode, last, self.infos[world][agent.index])

    def _ended(self) -> Array:
        return self.over[:, None] if self.turns is None else self.turns.ended | self.over[:, None]

    def act(self, deterministic: bool | None) -> Tree:
        chosen, resting = [], self.activity.resting
        for world, agents in enumerate(self.playing):
            if resting[world]:
                continue
            if self.turns is not None:
                agents = self._whose_turn(world, self.turns)
            if agents:
                indices = [agent.index for agent in agents]
                infos = [self.infos[world][index] for index in indices]
                joint = group_step(
                    self.env, agents, self._rows(world, agents), infos, deterministic
                )
                chosen.append(((world, indices), joint))
        return self._assemble(chosen)

    def _assemble(self, chosen: list[tuple[Any, Tree]]) -> Tree:
        """Agents act in the game's own units, or in the discrete ones of a wrapper below."""
        discrete = self.team.decoders and self.team.action_space.shape == ()
        discrete = discrete and any(np.ndim(joint) == 1 for _, joint in chosen)
        space = self.team.action_space if discrete else self.own_action_space
        actions = map_tree(
            lambda leaf: leaf.astype(float), zeros(space, *self.over.shape, self.team.size)
        )
        for place, joint in chosen:
            try:
                map_tree(lambda array, rows, at=place: _fill(array, at, rows), actions, joint)
            except (KeyError, IndexError, TypeError, ValueError) as error:
                name = type(self.agent).__name__
                raise ActionError(f"{name} must return an action in {space}: {error}") from None
        if not discrete:
            return self.reader.read(actions)
        actions = self.wrapped_reader.read(actions)
        for decode in self.team.decoders:
            actions = decode(actions)
        return actions


def _fill(array: Array, place: Any, rows: Array) -> None:
    if rows.shape[1:] != array.shape[2:] or rows.dtype.kind not in "biuf":
        raise ValueError(f"got {rows[0]!r}")
    array[place] = rows
