"""A Gymnasium vector environment with a row for each agent."""

from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from mate_like.adapters.batch import Controls
from mate_like.adapters.vector import VectorAdapter
from mate_like.core.arrays import Array, Tree, map_tree, per_agent, take
from mate_like.core.errors import ActionError, ConfigError
from mate_like.stack.infos import Info
from mate_like.stack.presenter import Step


class AgentRows(Controls, VectorWrapper):
    """Shows each agent of a team as an environment of its own: row `world * agents + index`.

    Every row has one reward and one pair of flags, so Gymnasium's vector wrappers, such as
    `RecordEpisodeStatistics` and `NormalizeReward`, work on rewards that are per agent.

    Args:
        env: What `make_vec` returns, for a seat of a whole team.

    Raises:
        ConfigError: There is no such seat, or the team's agents do not all end together.
    """

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        if not isinstance(env, VectorAdapter) or env.batch.top.view.seat != "team":
            raise ConfigError("AgentRows goes directly on make_vec, with a seat for a whole team.")
        super().__init__(env)
        self.batch, view = env.batch, env.batch.top.view
        if view.game.endless:
            raise ConfigError("AgentRows needs agents that end together; use make_sb3.")
        if getattr(env, "target_done_at_destination", False):
            raise ConfigError("AgentRows cannot take target_done_at_destination: rows play on.")
        self.batch.refuse_finished_agents("a learner")
        self.batch.core.spaces_fixed_by = "AgentRows"
        (self.own_team,) = view.teams
        self.vector = env
        self.single_observation_space = self.own_team.observation_space
        self.single_action_space = self.own_team.action_space
        self.observation_space = batch_space(self.own_team.observation_space, self.num_envs)
        self.action_space = batch_space(self.own_team.action_space, self.num_envs)

    @property
    def num_envs(self) -> int:  # type: ignore[override]
        return self.env.num_envs * self.own_team.size

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, Info]:
        """Reset as `make_vec` does. Seeds count worlds, and a `reset_mask` counts rows."""
        if options and "reset_mask" in options:
            options = {**options, "reset_mask": self._whole_worlds(options["reset_mask"])}
        observation, info = self.env.reset(seed=seed, options=options)
        return self._rows(observation), self._info(info)

    def _whole_worlds(self, mask: ArrayLike) -> Array:
        if np.shape(mask) == (self.num_envs,):
            by_world = np.reshape(mask, (-1, self.own_team.size))
            if (by_world == by_world[:, :1]).all():
                return by_world[:, 0]
        raise ConfigError(f"reset_mask must be {self.num_envs} booleans, alike for teammates.")

    def step(self, actions: ArrayLike) -> Step:
        """Step every world, with an action for each row."""
        observation, reward, *flags, info = self.env.step(map_tree(self._joint, actions))
        reward, terminated, truncated = (
            per_agent(values, self.own_team.size).flatten() for values in (reward, *flags)
        )
        return self._rows(observation), reward, terminated, truncated, self._info(info)

    def exchange(
        self, contents: ArrayLike, team: str | None = None, reply: bool = False
    ) -> tuple[Array, Array]:
        """Send each row's numbers to its team. Returns `(rows, sender, ...)`, and what arrived."""
        return self.batch.exchange_rows(contents, team, reply)

    def _joint(self, actions: ArrayLike) -> Array:
        shape = np.shape(actions)
        if shape[:1] != (self.num_envs,):
            raise ActionError(f"Expected an action for each of {self.num_envs} rows, got {shape}.")
        return np.reshape(actions, (-1, self.own_team.size, *shape[1:]))

    def _rows(self, values: Tree) -> Any:
        return map_tree(lambda array: array.reshape(self.num_envs, *array.shape[2:]), values)

    def _info(self, info: Info) -> Info:
        rows: Info = {}
        for name, values in info.items():
            if name == "final_obs":
                rows[name] = np.full(self.num_envs, None, object)
                for row in np.flatnonzero(info["_final_obs"].repeat(self.own_team.size)):
                    world, agent = divmod(row, self.own_team.size)
                    rows[name][row] = take(values[world], agent)
            elif isinstance(values, dict):
                rows[name] = self._info(values)
            elif name in self.vector.agents_entries:
                rows[name] = self._rows(values)
            elif np.shape(values)[:1] == (self.env.num_envs,):
                rows[name] = np.repeat(values, self.own_team.size, axis=0)
            else:
                rows[name] = values
        return rows
