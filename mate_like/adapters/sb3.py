"""A native Stable-Baselines3 `VecEnv`, with one row for each agent that the user plays."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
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
        self.alone = view.seat == "agent"
        self.shape = self.batch.core.num_worlds, 1 if self.alone else team.size
        self.returns = np.zeros(self.shape)
        self.lengths = np.zeros(self.shape[0], np.int64)
        self.started_at = time.time()
        super().__init__(self.returns.size, team.observation_space, team.action_space)
        self.metadata = dict(env.metadata)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """World i gets `seed + i` at the next reset."""
        first = super().seed(seed)[0]
        return [(first or 0) + row // self.shape[1] for row in range(self.num_envs)]

    def reset(self) -> Any:
        frame = self.batch.reset(self._seeds[0], self._options[0])
        self._reset_seeds()
        self._reset_options()
        self.returns[:] = self.lengths[:] = 0
        return self._rows(frame.teams[self.team.index].observation)

    def step_async(self, actions: Array) -> None:
        self.actions = np.asarray(actions)

    def step_wait(self) -> tuple[Any, Array, Array, list[Info]]:
        actions, expected = self.actions, (self.num_envs, *(self.action_space.shape or ()))
        if actions.shape != expected:
            name = self.team.name
            raise ActionError(f"Bad {name} action: expected shape {expected}, got {actions.shape}.")
        joint = actions if self.alone else actions.reshape(*self.shape, *expected[1:])
        frame = self.batch.step((joint,) if self.batch.top.view.seat == "everyone" else joint)
        part = frame.teams[self.team.index]
        rewards = self._own(frame, part.reward)
        self.returns += rewards
        self.lengths += 1
        infos: list[Info] = [{} for _ in range(self.num_envs)]
        dones = frame.over.repeat(self.shape[1])
        if len(worlds := frame.over.nonzero()[0]):
            self._report(frame, worlds, infos)
            frame.begin(worlds, self.batch.restart(worlds))
        return self._rows(part.observation), rewards.astype(np.float32).ravel(), dones, infos

    def _own(self, frame: Frame, values: Array) -> Array:
        if self.alone and values.ndim > 1:
            values = values[np.arange(len(values)), frame.seat]
        return per_agent(values, self.shape[1])

    def _report(self, frame: Frame, worlds: Array, infos: list[Info]) -> None:
        last, agents = frame.take(worlds), self.shape[1]
        seconds = round(time.time() - self.started_at, 6)
        for row, world in enumerate(worlds.tolist()):
            metrics = {name: last.info[name][row].item() for name in self.batch.core.game.info}
            for agent in range(agents):
                episode = {"r": self.returns.item(world, agent), "l": self.lengths.item(world)}
                infos[world * agents + agent] = {
                    **metrics,
                    "episode": {**episode, "t": seconds},
                    "terminal_observation": take(
                        last.teams[self.team.index].observation, (row, agent)
                    ),
                    "TimeLimit.truncated": bool(last.truncated[row] and not last.terminated[row]),
                }
        self.returns[worlds] = self.lengths[worlds] = 0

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
