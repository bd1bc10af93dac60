"""A PettingZoo environment for all the agents that the user plays."""

import copy
from collections.abc import Mapping
from typing import Any

from pettingzoo import ParallelEnv

from mate_like.adapters.batch import Batch
from mate_like.core.arrays import Tree, idle_action, map_tree, take
from mate_like.core.errors import ActionError, ResetNeededError
from mate_like.core.frame import Frame
from mate_like.core.infos import Info, agent_infos, sampling_mask
from mate_like.core.view import TeamView
from mate_like.wrappers.base import Env

ByAgent = dict[str, Any]


class ParallelAdapter(ParallelEnv[str, Any, Any]):  # type: ignore[misc]
    """Agents are named `camera_0`, `target_3`; that of a single seat is always number 0.

    Infos are numeric and have the same keys throughout, so they leave messages out.
    """

    def __init__(self, env: Env) -> None:
        self.env, self.batch = env, Batch(env)
        self.view = view = self.batch.top.view
        self.alone = view.seat == "agent"
        self.teams = [
            (team, [f"{team.name}_{index}" for index in range(1 if self.alone else team.size)])
            for team in view.teams
        ]
        self.possible_agents = [name for _, names in self.teams for name in names]
        self.agents: list[str] = []
        # Seeding and sampling belong to a space, so each agent has its own.
        self.observation_spaces, self.action_spaces = (
            {name: copy.deepcopy(getattr(t, kind)) for t, names in self.teams for name in names}
            for kind in ("observation_space", "action_space")
        )
        self.metadata = {**env.metadata, "name": view.game.name, "is_parallelizable": True}
        self.render_mode = env.render_mode
        self.state_space = view.game.state_space

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[ByAgent, ByAgent]:
        frame = self.batch.reset(seed, options)
        self.agents = [] if self.view.game.endless else self.possible_agents.copy()
        self.unborn = {*self.possible_agents} - {*self.agents}
        observations, _, _, _, infos = self._show(frame)
        return observations, infos

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if not self.agents:
            raise ResetNeededError("No agent is playing: call reset() first.")
        parts = [self._joint_action(team, names, actions) for team, names in self.teams]
        return self._show(self.batch.step(parts if self.view.seat == "everyone" else parts[0]))

    def _joint_action(self, team: TeamView, names: list[str], actions: Mapping[str, Any]) -> Tree:
        try:
            rows = [actions[name] for name in names]
        except KeyError:
            if missing := [name for name in names if name in self.agents and name not in actions]:
                raise ActionError(f"No action for {', '.join(missing)}.") from None
            rows = [
                actions[name] if name in self.agents else idle_action(team.action_space)
                for name in names
            ]
        if self.alone:
            return rows[0]
        return map_tree(lambda *leaves: leaves, *rows) if rows and type(rows[0]) is dict else rows

    def _show(self, frame: Frame) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        results: Any = {}, {}, {}, {}, {}
        for team, names in self.teams:
            for result, values in zip(results, self._columns(frame, team), strict=True):
                result.update(zip(names, values))  # noqa: B905 - the keyword is slow
        if self.unborn:  # slots that get their first agent
            born = {name for name in self.unborn if results[4][name].get("present", True)}
            self.agents += [name for name in self.possible_agents if name in born]
            self.unborn -= born
        if len(self.agents) < len(self.possible_agents):
            results = tuple({name: result[name] for name in self.agents} for result in results)
        _, _, terminated, truncated, _ = results
        if True in terminated.values() or True in truncated.values():
            self.agents = [
                name for name in self.agents if not (terminated[name] or truncated[name])
            ]
        if self.render_mode == "human":
            self.render()
        return results  # type: ignore[no-any-return]

    def _columns(self, frame: Frame, team: TeamView) -> list[Any]:
        """Observations, rewards, terminations, truncations and infos, each by agent."""
        part, size = frame.teams[team.index], team.size
        # Only the game can end an agent: a wrapper's done flag may switch off again.
        ends: Any = part if self.view.game.teams[team.index].individual_ends else frame
        outcome = [
            [values.item()] * size if values.ndim == 1 else values[0].tolist()
            for values in (part.reward, ends.terminated, ends.truncated)
        ]
        infos: list[Info] = agent_infos(frame, team, None, with_messages=False)[0]
        if "action_mask" in part.info:
            for info in infos:
                info["action_mask"] = sampling_mask(team.action_space, info["action_mask"])
        rows = part.observation
        if isinstance(rows, dict):
            rows = [[take(rows, (0, row)) for row in range(1 if self.alone else size)]]
        if frame.seat is None:
            return [rows[0], *outcome, infos]
        return [rows[0], *([column[frame.seat.item()]] for column in (*outcome, infos))]

    def state(self) -> Any:
        return self.batch.core.state()

    def render(self, *_: Any) -> Any:  # RLlib passes the mode
        return self.batch.top.render()

    def close(self) -> None:
        self.env.close()
