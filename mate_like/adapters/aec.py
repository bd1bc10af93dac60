"""A PettingZoo environment whose agents act one after another."""

from collections.abc import Iterator
from typing import Any

from pettingzoo import AECEnv
from pettingzoo.utils.env_logger import EnvLogger

from mate_like.adapters.batch import Controls
from mate_like.adapters.pettingzoo import ByAgent, ParallelAdapter
from mate_like.core.arrays import Tree
from mate_like.core.errors import ActionError, ResetNeededError


class AECAdapter(Controls, AECEnv[str, Any, Any]):  # type: ignore[misc]
    """The game steps when the last agent has acted. Those that have ended then leave first.

    PettingZoo's own conversion and its order checks would take twice as long as the game.
    """

    def __init__(self, env: ParallelAdapter) -> None:
        self.env, self.batch = env, env.batch
        self.metadata, self.render_mode = dict(env.metadata), env.render_mode
        self.possible_agents, self.state_space = env.possible_agents, env.state_space
        self.observation_spaces, self.action_spaces = env.observation_spaces, env.action_spaces
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.agents: list[str] = []
        self._waiting: list[str] = []  # those whose turns are still to come, the next one last

    def load_config(self, config: Any = None, **overrides: Any) -> None:
        """Switch to another scenario with the same spaces. A `reset` must follow."""
        self.env.load_config(config, **overrides)

    @property
    def unwrapped(self) -> ParallelAdapter:
        return self.env

    @property
    def max_cycles(self) -> Any:
        """The game's `max_episode_steps`. A `reset` must follow an assignment."""
        return self.env.max_cycles

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:
        self.env.max_cycles = steps

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        observations, infos = self.env.reset(seed, options)
        playing = dict.fromkeys(observations, False)
        rewards = dict.fromkeys(observations, 0.0)
        self._begin_round(observations, rewards, playing, playing.copy(), infos)

    def _begin_round(
        self,
        seen: ByAgent,
        rewards: ByAgent,
        terminated: ByAgent,
        truncated: ByAgent,
        infos: ByAgent,
    ) -> None:
        playing, ended = self.env.agents, []
        if len(playing) < len(seen):
            ended = [name for name in seen if terminated[name] or truncated[name]]
        waiting = (ended + playing)[::-1]
        self.__dict__.update(  # past `__setattr__`, which is slow
            agents=playing + ended,
            agent_selection=waiting[-1],
            rewards=rewards,
            terminations=terminated,
            truncations=truncated,
            infos=infos,
            _cumulative_rewards=rewards.copy(),
            _observations=seen,
            _waiting=waiting,
            _actions={},
            _has_paid=True,
        )

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        """Each agent whose turn it is, until none is left. A `step` must follow each."""
        self.batch.top.check_started()
        for _ in range(max_iter):
            waiting = self._waiting
            if not (count := len(waiting)):
                return
            yield waiting[-1]
            if waiting is self._waiting and count == len(waiting):
                raise ActionError("Call step() or reset() for each agent of agent_iter.")

    def observe(self, agent: str) -> Any:
        self.batch.top.check_started()
        return self._observations[agent]

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._waiting:
            self.batch.top.check_started()
        agent = self.agent_selection
        return (
            self._observations[agent] if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def step(self, action: Tree) -> None:
        waiting = self._waiting
        if not waiting:
            if "agent_selection" not in vars(self):
                raise ResetNeededError("No agent is playing: call reset() first.")
            EnvLogger.warn_step_after_terminated_truncated()
            return
        agent = waiting[-1]
        if self.terminations[agent] or self.truncations[agent]:
            self._leave(agent, action)
        else:
            self._actions[agent] = action
            if len(waiting) == 1:
                self._begin_round(*self.env.step(self._actions))
                return
        waiting.pop()
        state = self.__dict__
        if self._has_paid:  # only a step of the game does
            state.update(rewards=dict.fromkeys(self.rewards, 0.0), _has_paid=False)
        if waiting:
            state["agent_selection"] = waiting[-1]

    def _leave(self, agent: str, action: Tree) -> None:
        if action is not None:
            raise ActionError(f"{agent} has ended, so its last action must be None.")
        self.agents.remove(agent)
        for each in self.rewards, self._cumulative_rewards, self.terminations, self.truncations:
            del each[agent]
        del self.infos[agent]

    def exchange(
        self, contents: Any, team: str | None = None, reply: bool = False
    ) -> tuple[ByAgent, ByAgent]:
        """As in `parallel_env`."""
        return self.env.exchange(contents, team, reply)

    def state(self) -> Any:
        return self.env.state()

    def render(self) -> Any:
        return self.env.render()

    def close(self) -> None:
        self.env.close()
