"""The base of wrappers that change what agents earn."""

from dataclasses import replace

import numpy as np

from mate_like.core.arrays import Array, as_array, map_tree, per_agent, read_only
from mate_like.core.errors import ConfigError, RewardFunctionError
from mate_like.stack.team_wrapper import Station, TeamWrapper
from mate_like.stack.turn import Turn
from mate_like.stack.view import View


class RewardWrapper(TeamWrapper):
    """Changes rewards, in any number of worlds at once. Write `reward`.

    Above it, a whole team's rewards and flags have an entry for each agent. A finished agent
    earns nothing more.

    Args:
        env: The environment to wrap.
        team: The team that it is for. By default it is the class's `TEAM`, or else every team
            that the user plays.

    Raises:
        RewardFunctionError: Its result has another shape, or is not finite.
    """

    is_base = True
    reaches_scripted = False

    def reward(self, turn: Turn, rewards: Array) -> Array:
        """Return the new `(worlds, agents)` rewards of a step. `turn` tells what followed it."""
        raise NotImplementedError(f"{type(self).__name__} must define reward(self, turn, rewards).")

    def show(self, view: View, station: Station) -> View:
        if self.talks:
            raise ConfigError(f"{self.class_name()} cannot speak; an ObservationWrapper can.")
        if station.team.ends_apart and not view.game.endless:
            station.kept = np.zeros((self.core.num_worlds, station.team.rows), bool)  # finished
        return replace(view, individual=view.seat != "agent")

    def pass_up(self, station: Station, turn: Turn, begun: bool) -> None:
        team, frame, finished = station.team, turn.frame, station.kept
        if finished is not None:
            turn.idle = None if begun else finished.copy()
            finished[turn.worlds] = np.logical_or(*team.ends(frame))
        if begun:
            return
        part = frame.teams[team.index]
        if self.checked and not self.protects:  # it also takes one reward for a whole team
            part.reward = self.reward(turn, part.reward)
            return
        if turn.observations is not None:  # they are on their way to the user
            turn.observations = map_tree(lambda leaf: read_only(leaf.view()), turn.observations)
        if not self.protects:
            result = station.store.call(self.reward, turn, False, team.own(frame, part.reward))
            rewards = self._checked(result, turn)
            rewards = np.where(False if turn.still is None else turn.still, 0.0, rewards)
        else:
            rewards, moving = np.array(team.own(frame, part.reward), float), self.moving(turn)
            rows = slice(None) if moving.rows is None else moving.rows
            if len(moving.worlds):
                result = station.store.call(self.reward, moving, True, rewards[rows].copy())
                idle = False if moving.idle is None else moving.idle
                rewards[rows] = np.where(idle, rewards[rows], self._checked(result, moving))
        part.reward = rewards if team.rows == team.size else per_agent(rewards[:, 0], team.size)

    def _checked(self, result: object, turn: Turn) -> Array:
        rewards, expected = np.asarray(as_array(result)), (len(turn.worlds), turn.team.rows)
        if rewards.shape != expected or rewards.dtype.kind not in "biuf":
            raise RewardFunctionError(
                f"{self.class_name()}.reward must return numbers of shape {expected}, not "
                f"{rewards.dtype} of shape {rewards.shape}."
            )
        if not np.isfinite(rewards).all():
            row, agent = np.argwhere(~np.isfinite(rewards))[0]
            value, seats = rewards[row, agent], turn.frame.seat
            name = f"{turn.team.name}_{agent if seats is None else seats[turn.worlds[row]]}"
            raise RewardFunctionError(f"The reward of {name} is {value} under {self.class_name()}.")
        return rewards
