"""Lifts MATE's per-agent classes into a policy."""

import copy
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from mate_like.agents.base import AgentBase
from mate_like.agents.groups import call, group_reset, group_step
from mate_like.agents.hooks import Lineup, Place, PolicyHooks
from mate_like.agents.policy import Policy
from mate_like.core.arrays import Array, Tree, idle_action, map_tree, take
from mate_like.core.errors import ActionError
from mate_like.kernels.randomness import derive
from mate_like.stack.infos import agent_infos
from mate_like.stack.turn import Turn


def policy_of(agent: AgentBase) -> PolicyHooks:
    """What plays a team of this agent in a seat."""
    return agent.team_policy() or Lifted(agent)


class Lifted(Policy):
    """Calls one copy of the agent for each place in each world, through the `group_*` helpers."""

    def __init__(self, agent: AgentBase) -> None:
        self.agent, self.name_in_errors = agent, type(agent).__name__

    def seated(self, place: Place) -> Self:
        assert place.env is not None
        twin = copy.copy(self)
        twin.env = place.env
        twin.shown = place.shown
        twin.copies = {}
        plain = place.env.core.without_rules(place.env.view.game).teams[place.team.index]
        is_widened = plain.action_space != place.team.action_space
        twin.plain_shape = plain.action_space.shape if is_widened else None
        twin.keys = np.zeros(place.num_worlds, np.uint64)
        twin.lives = np.zeros((place.num_worlds, place.team.size), np.int64)
        return twin

    env: Any
    plain_shape: Any  # of an action without what rules add, which then stays 0
    shown: Any  # the team as the layer below the seat shows it
    copies: dict[int, list[AgentBase]]  # by world
    keys: Array
    lives: Array  # how many episodes each agent has begun since its world did

    def line_up(self, lineup: Lineup) -> None:
        self.keys[lineup.worlds], self.lives[lineup.worlds] = lineup.keys, 0
        if self.env.core.is_evaluating:  # nothing may carry over from another episode
            for world in lineup.worlds.tolist():
                self.copies.pop(world, None)

    def _playing(self, turn: Turn) -> list[tuple[int, list[AgentBase], list[Any]]]:
        """For each row: its world, the agents that are not idle, and their observations."""
        teams = []
        for row, world in enumerate(turn.worlds.tolist()):
            if world not in self.copies:
                self.copies[world] = list(self.agent.spawn(turn.team.size))
                for index, agent in enumerate(self.copies[world]):
                    agent.index = index
                    agent.join(self.env.view.game, self.shown, world)
            agents = self.copies[world]
            if turn.idle is not None:
                agents = [agent for agent in agents if not turn.idle[row, agent.index]]
            seen = take(turn.observations, row)
            teams.append((world, agents, [take(seen, agent.index) for agent in agents]))
        return teams

    def begin(self, turn: Turn) -> None:
        for world, agents, observations in self._playing(turn):
            for agent in agents:
                key, life = self.keys[world : world + 1].copy(), self.lives[world, agent.index]
                agent.begin_episode(derive(key, "life", life) if life else key)
                self.lives[world, agent.index] += 1
            group_reset(agents, observations)

    def act(self, turn: Turn) -> Tree:
        infos = agent_infos(turn.frame, turn.team)
        chosen: list[tuple[tuple[Any, ...], Tree]] = []
        for row, (world, agents, observations) in enumerate(self._playing(turn)):
            indices = [agent.index for agent in agents]
            own = [infos[world][index] for index in indices]
            joint = group_step(self.env, agents, observations, own, turn.deterministic)
            chosen.append(((row, indices), joint))
        may_choose = self.shown.decoders and self.shown.action_space.shape == ()
        is_discrete = may_choose and any(np.ndim(joint) == 1 for _, joint in chosen)
        space = (self.shown if is_discrete else turn.team).action_space
        if turn.idle is None and not self.plain_shape and isinstance(space, spaces.Box):
            joints = [joint for _, joint in chosen]
            if all(_fits(each, space.shape) for each in joints):
                return np.array(joints, float)
        actions = idle_action(space, len(chosen), turn.team.size)
        actions = map_tree(lambda leaf: leaf.astype(float), actions)
        for place, joint in chosen:
            if self.plain_shape and np.shape(joint)[1:] == self.plain_shape:
                place = (*place, slice(self.plain_shape[0]))
            try:
                map_tree(lambda array, rows, at=place: _fill(array, at, rows), actions, joint)
            except (KeyError, IndexError, TypeError, ValueError) as error:
                name = self.name_in_errors
                raise ActionError(f"{name} must return an action in {space}: {error}") from None
        return actions

    def finish(self, turn: Turn) -> None:
        infos = agent_infos(turn.frame, turn.team)
        for world, agents, observations in self._playing(turn):
            for agent, last in zip(agents, observations, strict=True):
                call(agent, agent.finish_episode, last, infos[world][agent.index])


def _fits(rows: Tree, shape: tuple[int, ...]) -> bool:
    return isinstance(rows, np.ndarray) and rows.shape[1:] == shape and rows.dtype.kind in "biuf"


def _fill(array: Array, place: Any, rows: Array) -> None:
    if rows.shape != array[place].shape or rows.dtype.kind not in "biuf":
        raise ValueError(f"got {rows[0]!r}")
    array[place] = rows
