"""A native Stable-Baselines3 `VecEnv`, with one row for each agent that the user plays."""

import secrets
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv

from mate_like.adapters.batch import Batch, Controls
from mate_like.core.arrays import Array, map_tree, take
from mate_like.core.checks import whole_number
from mate_like.core.errors import ActionError, ConfigError
from mate_like.core.frame import Frame
from mate_like.kernels.randomness import spread_seeds
from mate_like.stack.bridge import as_layer
from mate_like.stack.infos import Info, own_extras
from mate_like.stack.layer import Env
from mate_like.stack.totals import EpisodeTotals
from mate_like.wrappers.for_learners import for_learners

_RETURN = "episode"  # among the totals, under a name that no entry of `info` can keep


class SB3Adapter(Controls, VecEnv):
    """Row `world * agents + index` is one agent, so that one policy learns from them all.

    Continuous and discrete actions together are one Box, with a score for each choice.
    At an episode's end a row's info has `episode` (`r`, `l`, `t`), `terminal_observation`,
    `TimeLimit.truncated`, the episode's `seed`, and each entry of the environment's `info`
    over the whole episode: a rate's mean, a reward's sum, or else the last value.
    """

    actions: Array

    def __init__(self, env: Env) -> None:
        if len(teams := as_layer(env).view.teams) != 1:
            names = " or ".join(repr(team.name) for team in teams)
            raise ConfigError(f"Stable-Baselines3 trains one team. Give team={names}.")
        self.env = for_learners(env)
        self.batch = Batch(self.env)
        view = self.batch.top.view
        if env.render_mode == "rgb_array_list":
            raise ConfigError("Stable-Baselines3 takes no rgb_array_list; use VecVideoRecorder.")
        self.batch.refuse_finished_agents("Stable-Baselines3")
        self.batch.core.spaces_fixed_by = "Stable-Baselines3"
        self.own_team = team = view.teams[0]
        self.alone = view.seat == "agent"
        self.shape = self.batch.core.num_worlds, team.rows
        self.lengths = np.zeros(self.shape, np.int64)  # in decisions
        self.started_at = time.time()
        self.next_seeds: list[int] | None = None
        self.planned_seeds: list[Iterator[int]] = []  # for each world's later episodes, if any
        super().__init__(self.lengths.size, team.observation_space, team.action_space)
        self.metadata = dict(env.metadata)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next reset, and return each row's world's seed. Other seeds share no world."""
        seed = secrets.randbits(63) if seed is None else whole_number("seed", seed, 0)
        self.next_seeds = spread_seeds(seed, self.shape[0], "train").tolist()
        return [each for each in self.next_seeds for _ in range(self.shape[1])]

    def set_options(self, options: list[Info] | Info | None = None) -> None:
        """The options of the next reset, which all worlds share."""
        several = options if isinstance(options, list) else []
        if not all(data_equivalence(each, several[0], exact=True) for each in several):
            raise ConfigError("All rows share their options. A state may have a row per world.")
        super().set_options(options)

    def reset(self) -> Any:
        self.latest = self.batch.reset(self.next_seeds, self._options[0])
        self.next_seeds = None
        self._reset_options()
        self.lengths[:] = 0
        self._start_totals(self.shape[0])
        return self._rows(self.latest)

    def _start_totals(self, count: int) -> None:
        self.totals = EpisodeTotals({**self.batch.top.view.summaries, _RETURN: "sum"}, count)

    def step_async(self, actions: Array) -> None:
        vars(self)["actions"] = np.asarray(actions)  # past `__setattr__`, which is slow

    def step_wait(self) -> tuple[Any, Array, Array, list[Info]]:
        frame = self.batch.step(self._joint_action())
        part, infos = frame.teams[self.own_team.index], self._infos(frame)
        values = {**frame.info, **part.info, _RETURN: part.reward}
        self.totals.add(values, frame.steps)
        lengths = self.lengths
        lengths += 1 if part.acting is None else self._acting(self.latest)
        rewards = self._as_rows(frame, part.reward)
        ended = frame.over
        if self.own_team.ends_apart:
            ended = ended | self.own_team.own(frame, part.terminated | part.truncated).all(axis=1)  # type: ignore[operator]
        if np.count_nonzero(ended):
            worlds = ended.nonzero()[0]
            self._report_worlds(frame, worlds, self.totals.of(worlds, values), infos)
            self.totals.clear(worlds)
            self.lengths[worlds] = 0
            planned = self.planned_seeds
            seeds = [next(planned[world], None) for world in worlds] if planned else None
            frame.begin(worlds, self.batch.restart(worlds, seeds))
        vars(self)["latest"] = frame
        return self._rows(frame), rewards, ended.repeat(self.shape[1]), infos

    def _joint_action(self) -> Any:
        actions, expected = self.actions, (self.num_envs, *(self.action_space.shape or ()))
        if actions.shape != expected:
            name = self.own_team.name
            raise ActionError(f"Bad {name} action: expected shape {expected}, got {actions.shape}.")
        joint = actions if self.alone else actions.reshape(*self.shape, *expected[1:])
        return (joint,) if self.batch.top.view.seat == "everyone" else joint

    def _as_rows(self, frame: Frame, rewards: Array) -> Array:
        if rewards.ndim == 1:
            return rewards.astype(np.float32).repeat(self.shape[1])
        return frame.own_rows(rewards).astype(np.float32).ravel()

    def _acting(self, frame: Frame) -> Array:
        return self.own_team.own(frame, frame.teams[self.own_team.index].acting)  # type: ignore[arg-type]

    def _rows(self, frame: Frame) -> Any:
        observation = frame.teams[self.own_team.index].observation
        if type(observation) is np.ndarray:
            return observation.reshape(self.num_envs, *observation.shape[2:])
        return map_tree(lambda array: array.reshape(self.num_envs, *array.shape[2:]), observation)

    def _infos(self, frame: Frame) -> list[Info]:
        """Empty, unless other people's wrappers have added something."""
        if not frame.extras:
            return [{} for _ in range(self.num_envs)]
        worlds, agents = self.shape
        return [
            own_extras(frame.extras, (world, worlds), (agent, agents))
            for world, agent in np.ndindex(self.shape)
        ]

    def _report_worlds(
        self, frame: Frame, worlds: Array, totals: dict[str, Array], infos: list[Info]
    ) -> None:
        seeds = self.batch.core.seeds[worlds].tolist()
        mixtures = getattr(self.batch.top, "episode_candidates", {})
        for row, world in enumerate(worlds.tolist()):
            shared = {f"{team}_candidate": each.item(world) for team, each in mixtures.items()}
            shared["seed"] = seeds[row]
            of_agents = {}
            for name, values in totals.items():
                if values.ndim > 1 and name not in frame.info:
                    of_agents[name] = values[row]
                else:
                    shared[name] = _plain(values[row])
            for agent in range(self.shape[1]):
                index = agent if frame.seat is None else frame.seat[world]
                own = {name: _plain(values[index]) for name, values in of_agents.items()}
                self._report(frame, (world, agent), shared | own, infos)

    def _report(
        self, frame: Frame, place: tuple[int, int], totals: Info, infos: list[Info]
    ) -> None:
        """Tell of the episode that has ended in one row."""
        part, (world, agent) = frame.teams[self.own_team.index], place
        terminated = frame.terminated[world]
        if self.own_team.ends_apart:
            index = agent if frame.seat is None else frame.seat[world]
            terminated = part.terminated[world, index]  # type: ignore[index]
        seconds = round(time.time() - self.started_at, 6)
        row = world * self.shape[1] + agent
        infos[row] = {
            **totals,
            **infos[row],
            "episode": {"r": totals[_RETURN], "l": self.lengths.item(place), "t": seconds},
            "terminal_observation": map_tree(np.copy, take(part.observation, place)),
            "TimeLimit.truncated": not terminated,
        }

    def exchange(
        self, contents: Any, team: str | None = None, reply: bool = False
    ) -> tuple[Array, Array]:
        """Send each row's numbers to its team. Returns `(rows, sender, ...)`, and what arrived."""
        return self.batch.exchange_rows(contents, team, reply)

    def close(self) -> None:
        self.env.close()

    def get_images(self) -> Sequence[Array | None]:
        return [self.batch.top.picture(world) for world in range(self.shape[0])]

    # All rows belong to one environment, so a change is made once, for all of them.

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """An attribute's value in each row's world."""
        value = self.env.get_wrapper_attr(attr_name)
        return self._by_row(self.batch.by_world(attr_name, value), indices)

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        """Assign an attribute for all rows. Raises `ConfigError` if `indices` leaves any out."""
        self._require_all(f"set_attr('{attr_name}')", indices)
        self.env.set_wrapper_attr(attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        """Call a method once. Only one that reads, such as `state`, may leave rows out."""
        if method_name == "action_masks" and self.own_team.masked:
            self.batch.top.check_started()
            masks = self.latest.own_rows(self.latest.teams[self.own_team.index].info["action_mask"])
            return [*masks.reshape(self.num_envs, -1)[[*self._get_indices(indices)]]]
        if not (self.batch.is_per_world(method_name) or method_name == "render"):
            self._require_all(method_name, indices)
        return self._by_row(self.batch.call(method_name, *args, **kwargs), indices)

    def env_is_wrapped(self, wrapper_class: type[Any], indices: Any = None) -> list[bool]:
        env: Any = self.env
        while hasattr(env, "env") and not isinstance(env, wrapper_class):
            env = env.env
        keeps_statistics = wrapper_class is Monitor  # we report episodes as a Monitor would
        return [
            keeps_statistics or isinstance(env, wrapper_class) for _ in self._get_indices(indices)
        ]

    def _require_all(self, what: str, indices: Any) -> None:
        if len({*self._get_indices(indices)}) < self.num_envs:
            raise ConfigError(
                f"{what} acts on all worlds at once, so it takes no indices. For worlds that "
                "differ, use randomize=, a MixtureAgent, or a second environment."
            )

    def _by_row(self, by_world: list[Any], indices: Any) -> list[Any]:
        return [by_world[row // self.shape[1]] for row in self._get_indices(indices)]


class EndlessSB3Adapter(SB3Adapter):
    """For games such as Unity's, where each row has episodes and turns of its own.

    A row whose agent need not act keeps its observation, and its action is ignored.
    """

    def reset(self) -> Any:
        observation = super().reset()
        self._start_totals(self.num_envs)
        self.carried = np.zeros(self.shape)  # earned in an episode that the rows have yet to show
        self.postponed: Frame | None = None
        return observation

    def step_wait(self) -> tuple[Any, Array, Array, list[Info]]:
        """Step past frames in which no row has to act, such as those that only end episodes."""
        action, top = self._joint_action(), self.batch.top
        frame, self.postponed = self.postponed or self._advance(action, None), None
        infos, dones = self._infos(frame), np.zeros(self.shape, bool)
        rewards, self.carried = self.carried, np.zeros(self.shape)
        while True:
            part = frame.teams[self.own_team.index]
            ending = self.own_team.own(frame, part.terminated | part.truncated)  # type: ignore[operator]
            if (ending & dones).any():  # a row can show only one end in each step
                self.postponed = frame
                break
            self._settle(frame, ending, infos)
            earned = self.own_team.own(frame, part.reward)
            rewards += earned * ~dones
            self.carried += earned * dones
            dones |= ending
            self.latest = frame
            ready = np.asarray(self._acting(frame).any(axis=1))
            if ready.all() or (ready.any() and not top.can_pause):
                break
            frame = self._advance(action, ready if ready.any() else None)
        return self._rows(self.latest), rewards.astype(np.float32).ravel(), dones.ravel(), infos

    def _advance(self, action: Any, paused: Array | None) -> Frame:
        frame = self.batch.step(action, paused)
        if paused is None:
            self.lengths += self._acting(self.latest)
        return frame

    def _settle(self, frame: Frame, ending: Array, infos: list[Info]) -> None:
        part, values = frame.teams[self.own_team.index], {}
        for name, array in frame.info.items():
            values[name] = array.repeat(self.shape[1], axis=0)
        for name, array in {**part.info, _RETURN: part.reward}.items():
            own = self.own_team.own(frame, array)
            values[name] = own.reshape(self.num_envs, *own.shape[2:])
        self.totals.add(values, frame.steps)
        if len(rows := np.flatnonzero(ending)):
            totals = self.totals.of(rows, values)
            for number, row in enumerate(rows.tolist()):
                entries = {name: _plain(column[number]) for name, column in totals.items()}
                self._report(frame, divmod(row, self.shape[1]), entries, infos)
            self.totals.clear(rows)
            self.lengths[ending] = 0


def _plain(value: Any) -> Any:
    return value if value.ndim else value.item()
