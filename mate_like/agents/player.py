"""Runs a policy behind its pipeline, for one agent or for a team in many worlds."""

from typing import TYPE_CHECKING, Any

import numpy as np

from mate_like.agents.crew import Crew, Turns
from mate_like.agents.pipeline import Pipeline
from mate_like.core.actions import ActionReader
from mate_like.core.arrays import Array, Tree, joint_space, map_tree, take
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.games import game_class
from mate_like.kernels.randomness import derive
from mate_like.stack.layer import Layer
from mate_like.stack.mail import Mail
from mate_like.stack.transforms import Setting
from mate_like.stack.view import TeamView, View

if TYPE_CHECKING:
    from mate_like.agents.policy import PolicyAgent


class Player:
    """A policy behind its pipeline, for some agents in some worlds."""

    def __init__(self, agent: "PolicyAgent", setting: Setting) -> None:
        game = setting.game
        if agent.game_name not in (None, game.name):
            raise ConfigError(
                f"This policy is for the game '{agent.game_name}', not '{game.name}'."
            )
        self.agent, self.setting = agent, setting
        self.pipeline = Pipeline(agent.recipe, game_class(game.name).TRANSFORMS, setting)
        seen = self.pipeline.team.observation_space, self.pipeline.team.action_space
        self.spaces = [joint_space(space, setting.rows) if agent.joint else space for space in seen]
        agent.policy.check(*self.spaces)
        self.seeds = np.zeros((setting.num_worlds, setting.rows), np.uint64)
        self.sampling = False
        self.inbox: list[Mail] = []  # teammates' observations, until the next look

    def checked(self, observation: Tree) -> Tree:
        def as_space(space: Any, leaf: Any) -> Array:
            if np.shape(leaf) != space.shape:
                raise ConfigError(
                    f"Expected an observation of shape {space.shape}, got {np.shape(leaf)}."
                )
            return np.array(leaf, space.dtype)[None, None]

        return map_tree(as_space, self.setting.team.observation_space, observation)

    def begin(self, worlds: Array, observation: Tree, seeds: Array) -> None:
        self.pipeline.begin(worlds, observation)
        self.seeds[worlds] = seeds
        self.inbox[:] = [mail.without(worlds) for mail in self.inbox]

    def talking(self, worlds: Array) -> Array:
        return self.pipeline.looking(worlds) if self.pipeline.hearsay else worlds[:0]

    def act(self, observation: Tree, worlds: Array, deterministic: bool | None) -> Tree:
        self.sampling = not (self.agent.deterministic if deterministic is None else deterministic)
        if self.inbox and len(looking := self.talking(worlds)):
            observation = observation.copy()
            for mail in reversed(self.inbox):  # the newest first
                self.pipeline.hearsay.merge(observation, mail)
            self.inbox[:] = filter(len, (mail.without(looking) for mail in self.inbox))
        return self.pipeline.act(observation, worlds, self._decide)

    def _decide(self, observation: Tree, worlds: Array) -> Tree:
        team, joint, shape = self.pipeline.team, self.agent.joint, (len(worlds), self.setting.rows)
        keys = None
        if self.sampling:
            self.seeds[worlds] = derive(self.seeds[worlds].ravel(), "next").reshape(shape)
            keys = self.seeds[worlds, 0] if joint else self.seeds[worlds].ravel()
        if not joint:
            observation = map_tree(lambda rows: rows.reshape(-1, *rows.shape[2:]), observation)
        action = self.agent.policy(observation, self.spaces[1], keys, self.setting.threads)
        given = shape if joint else (shape[0] * shape[1],)
        return ActionReader(f"{team.name} policy", team.action_space, given, shape).read(action)


class PolicyCrew(Crew):
    """One forward pass for all the worlds and agents that have a decision due."""

    agent: "PolicyAgent"

    def __init__(self, agent: "PolicyAgent", env: Layer, team: TeamView) -> None:
        super().__init__(agent, env, team)
        game, threads = env.view.game, env.core.simulator.threads
        plain = View.of(game).teams[team.index]
        # Agents with turns and episodes of their own are, to the pipeline, a world each.
        self.apart = game.teams[team.index].takes_turns or game.endless
        shape = (self.num_worlds * team.size, 1) if self.apart else (self.num_worlds, team.size)
        self.player = Player(agent, Setting(game, plain, *shape, threads))
        self.present = np.zeros((self.num_worlds, team.size), bool)
        self.playing = np.zeros(self.num_worlds, bool)
        self.arrivals: list[Mail] = []

    def begin(self, worlds: Array, frame: Frame, keys: Array, present: Array) -> None:
        super().begin(worlds, frame, keys, present)
        self.present[worlds], self.playing[worlds] = present, present.any(axis=1)
        self.arrivals[:] = [mail.without(worlds) for mail in self.arrivals]
        seeds = self.agent.team_keys(keys)[:, None] + np.arange(self.team.size, dtype=np.uint64)
        if self.apart:
            rows = (worlds[:, None] * self.team.size + np.arange(self.team.size)).ravel()
            self.player.begin(rows, _one_each(self.perceive(frame)), seeds.reshape(-1, 1))
        else:
            self.player.begin(worlds, self.perceive(frame), seeds)

    def _act_apart(self, turns: Turns, deterministic: bool | None) -> Tree:
        moving = ~self.activity.resting[:, None]
        observation, fresh = _one_each(self.observation), np.flatnonzero(turns.starting & moving)
        self.player.begin(fresh, take(observation, fresh), self.player.seeds[fresh])
        actions = self.player.act(
            observation, np.flatnonzero(turns.acting & self.present & moving), deterministic
        )
        return map_tree(lambda rows: rows.reshape(*self.present.shape, *rows.shape[2:]), actions)

    def act(self, deterministic: bool | None) -> Tree:
        if self.apart and self.turns is not None:
            return self._act_apart(self.turns, deterministic)
        resting = self.activity.resting
        worlds = (self.playing & ~resting).nonzero()[0]
        if len(talking := self.player.talking(worlds)):
            self._broadcast(talking)
        arrived, self.arrivals[:] = list(self.arrivals), []
        if self.activity.paused is not None:
            self.arrivals += filter(len, (mail.select(resting[mail.worlds]) for mail in arrived))
            arrived = [mail.select(~resting[mail.worlds]) for mail in arrived]
        for mail in arrived:
            self.player.inbox.append(mail)
            for_user = mail.select((~self.present[mail.worlds, mail.recipients]).nonzero()[0])
            self.tell_user(for_user, [{"observation": row} for row in for_user.contents], True)
        return self.player.act(self.observation, worlds, deterministic)

    def _broadcast(self, worlds: Array) -> None:
        rows, senders = (each.repeat(self.team.size) for each in self.present[worlds].nonzero())
        recipients = np.arange(len(rows)) % self.team.size
        contents = self.observation[worlds[rows], senders]
        self.env.post(
            Mail(self.team.index, False, worlds[rows], senders, recipients, contents, self.arrivals)
        )


def _one_each(observation: Tree) -> Tree:
    return map_tree(lambda rows: rows.reshape(-1, 1, *rows.shape[2:]), observation)
