"""A native Stable-Baselines3 `VecEnv`, with one row for each agent that the user plays."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv

from mate_like.adapters.batch import Batch
from mate_like.core.arrays import Array, Tree, map_tree, per_agent, take
from mate_like.core.errors import ActionError, ConfigError
from mate_like.core.frame import Frame
from mate_like.core.infos import Info
from mate_like.wrappers.base import Env


class SB3Adapter(VecEnv):
    """Row `world * agents + index` is one agent, so that one policy learns from them all.

    Continuous and discrete actions together are one Box, with a score for each choice.
    A row whose agent need not act keeps its observation, and its action is ignored.
    An info is empty but at an episode's end, where it holds `episode` (`r`, `l`, `t`), the
    game's metrics, `terminal_observation` and `TimeLimit.truncated`.
    """

    def __init__(self, env: Env) -> None:
        self.env, self.batch = env, Batch(env)
        view = self.batch.top.view
        if len(view.teams) != 1:
            raise ConfigError(
                "Stable-Baselines3 trains one team. Take an id with a seat, such as "
                "'MATE-MultiCamera-v0', or add a seat to `wrappers`."
            )
        self.team = team = view.teams[0]
        self.own_ends = view.game.teams[team.index].individual_ends
        self.alone = view.seat == "agent"
        self.shape = self.batch.core.num_worlds, 1 if self.alone else team.size
        self.returns = np.zeros(self.shape)
        self.lengths = np.zeros(self.shape, np.int64)
        self.carried = np.zeros(self.shape)  # earned in an episode that the rows have yet to show
        self.finished = np.zeros(self.shape, bool)  # ended before their world
        self.started_at = time.time()
        self.is_hybrid = isinstance(team.action_space, spaces.Dict)
        flat = spaces.Box(-1, 1, (spaces.flatdim(team.action_space),)) if self.is_hybrid else None
        super().__init__(self.returns.size, team.observation_space, flat or team.action_space)
        self.metadata = dict(env.metadata)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """World i gets `seed + i` at the next reset."""
        first = super().seed(seed)[0]
        return [(first or 0) + row // self.shape[1] for row in range(self.num_envs)]

    def reset(self) -> Any:
        frame = self.batch.reset(self._seeds[0], self._options[0])
        self._reset_seeds()
        self._reset_options()
        self.returns[:] = self.lengths[:] = self.carried[:] = 0
        self.finished[:] = False
        return self._rows(frame.teams[self.team.index].observation)

    def step_async(self, actions: Array) -> None:
        self.actions = np.asarray(actions)

    def step_wait(self) -> tuple[Any, Array, Array, list[Info]]:
        actions, expected = self.actions, (self.num_envs, *(self.action_space.shape or ()))
        if actions.shape != expected:
            name = self.team.name
            raise ActionError(f"Bad {name} action: expected shape {expected}, got {actions.shape}.")
        joint = actions if self.alone else actions.reshape(*self.shape, *expected[1:])
        joint = _unflattened(self.team.action_space, joint) if self.is_hybrid else joint
        action = (joint,) if self.batch.top.view.seat == "everyone" else joint
        infos: list[Info] = [{} for _ in range(self.num_envs)]
        frame = self.batch.step(action)
        rewards, dones = self._settle(frame, infos)
        if self.batch.core.game.endless:
            frame = self._until_next_decision(frame, action, rewards, dones, infos)
        elif len(worlds := frame.over.nonzero()[0]):
            frame.begin(worlds, self.batch.restart(worlds))
            self.returns[worlds] = self.lengths[worlds] = self.finished[worlds] = 0
        observation = self._rows(frame.teams[self.team.index].observation)
        return observation, rewards.astype(np.float32).ravel(), dones.ravel(), infos

    def _own(self, frame: Frame, values: Array) -> Array:
        return per_agent(values, self.shape[1]) if values.ndim == 1 else frame.own_rows(values)

    def _settle(self, frame: Frame, infos: list[Info]) -> tuple[Array, Array]:
        """Each row's reward and done flag, with the reports of the episodes that have ended."""
        part = frame.teams[self.team.index]
        rewards, dones = self._own(frame, part.reward), self._own(frame, frame.over)
        ends: Any = part if self.own_ends else frame
        if self.own_ends:
            dones = dones | self._own(frame, ends.terminated | ends.truncated)
        self.returns += rewards
        self.lengths += 1 if part.acting is None else self._own(frame, part.acting) | dones
        if np.count_nonzero(dones):
            self._report(frame, dones & ~self.finished, self._own(frame, ends.terminated), infos)
            self.returns[dones] = self.lengths[dones] = 0
            self.finished |= dones & (not self.batch.core.game.endless)
        return rewards, dones

    def _report(self, frame: Frame, ended: Array, terminated: Array, infos: list[Info]) -> None:
        observation = frame.teams[self.team.index].observation
        seconds = round(time.time() - self.started_at, 6)
        for place in map(tuple, np.argwhere(ended).tolist()):
            world, agent = place
            infos[world * self.shape[1] + agent] = {
                **{name: frame.info[name][world].tolist() for name in self.batch.core.game.info},
                "episode": {
                    "r": self.returns.item(place),
                    "l": self.lengths.item(place),
                    "t": seconds,
                },
                "terminal_observation": map_tree(np.copy, take(observation, place)),
                "TimeLimit.truncated": not terminated[place],
            }

    def _until_next_decision(
        self, frame: Frame, action: Any, rewards: Array, dones: Array, infos: list[Info]
    ) -> Frame:
        """Step past frames in which no row has to act, such as those that only end episodes."""
        rewards += self.carried
        self.carried[:] = 0
        while not self._own(frame, frame.teams[self.team.index].acting).any():  # type: ignore[arg-type]
            frame = self.batch.step(action)
            more, ending = self._settle(frame, infos)
            self.carried += more * dones
            rewards += more * ~dones
            dones |= ending
        return frame

    def _rows(self, observation: Tree) -> Any:
        return map_tree(lambda array: array.reshape(self.num_envs, *array.shape[2:]), observation)

    def close(self) -> None:
        self.env.close()

    def get_images(self) -> Sequence[Array | None]:
        return [self.batch.top.picture(world) for world in range(self.shape[0])]

    # All rows belong to one environment, so these act on it once and repeat its answer.

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return self._for_each(self.env.get_wrapper_attr(attr_name), indices)

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        self.env.set_wrapper_attr(attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        return self._for_each(self.env.get_wrapper_attr(method_name)(*args, **kwargs), indices)

    def env_is_wrapped(self, wrapper_class: type[Any], indices: Any = None) -> list[bool]:
        env: Any = self.env
        while hasattr(env, "env") and not isinstance(env, wrapper_class):
            env = env.env
        keeps_statistics = wrapper_class is Monitor  # we report episodes as a Monitor would
        return self._for_each(keeps_statistics or isinstance(env, wrapper_class), indices)

    def _for_each(self, answer: Any, indices: Any) -> list[Any]:
        return [answer for _ in self._get_indices(indices)]


def _unflattened(space: Any, flat: Array) -> Tree:
    def take_next(leaf: Any) -> Array:
        nonlocal flat
        own, flat = np.split(flat, [spaces.flatdim(leaf)], axis=-1)
        if not isinstance(leaf, spaces.Box):
            branches = np.split(own, np.cumsum(getattr(leaf, "nvec", [0]))[:-1], axis=-1)
            own = np.stack([scores.argmax(axis=-1) for scores in branches], axis=-1)
        return own.reshape(*own.shape[:-1], *leaf.shape)

    return map_tree(take_next, space)
