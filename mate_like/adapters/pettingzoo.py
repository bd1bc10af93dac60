"""A PettingZoo environment for all the agents that the user plays."""

import copy
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv

from mate_like.adapters.batch import Batch, Controls
from mate_like.core.arrays import Tree, idle_action, map_tree, take
from mate_like.core.errors import ActionError, MessageError, ResetNeededError
from mate_like.core.frame import Frame
from mate_like.stack.infos import Info, agent_infos, own_extras, sampling_mask
from mate_like.stack.layer import Env
from mate_like.stack.view import TeamView

ByAgent = dict[str, Any]
Results = tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]


class ParallelAdapter(Controls, ParallelEnv[str, Any, Any]):  # type: ignore[misc]
    """Agents are named `camera_0`, `target_3`; that of a single seat is always number 0.

    Infos are numeric and have the same keys throughout, so they leave messages out.
    """

    def __init__(self, env: Env) -> None:
        self.env, self.batch = env, Batch(env)
        self.view = view = self.batch.top.view
        self.batch.core.spaces_fixed_by = "PettingZoo"
        self.alone = view.seat == "agent"
        self.teams = [
            (team, [f"{team.name}_{index}" for index in range(team.rows)]) for team in view.teams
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
        self.state_space = self.batch.core.state_space

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    @property
    def max_cycles(self) -> Any:
        """The game's `max_episode_steps`. A `reset` must follow an assignment."""
        return self.batch.core.game.config.get("max_episode_steps")

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:
        if self.max_cycles not in (None, steps):  # PettingZoo's tests assign it in any game
            self.load_config(max_episode_steps=steps)

    def load_config(self, config: Any = None, **overrides: Any) -> None:
        """Switch to another scenario with the same spaces. A `reset` must follow."""
        super().load_config(config, **overrides)
        self.agents = []

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        observations, _, _, _, infos = self._by_slot(self.batch.reset(seed, options))
        self.agents = self.possible_agents.copy()
        return observations, infos

    def step(self, actions: Mapping[str, Tree]) -> Results:
        self._check(actions)
        results = self._by_slot(self._advance(actions, self.agents))
        if len(self.agents) < len(self.possible_agents):
            results = tuple({name: result[name] for name in self.agents} for result in results)  # type: ignore[assignment]
        _, _, terminated, truncated, _ = results
        if True in terminated.values() or True in truncated.values():
            self.agents = [
                name for name in self.agents if not (terminated[name] or truncated[name])
            ]
        return results

    def _check(self, actions: Mapping[str, Tree]) -> None:
        if not self.agents:
            raise ResetNeededError("No agent is playing: call reset() first.")
        if len(actions) > len(self.agents) and (unknown := {*actions} - {*self.possible_agents}):
            raise ActionError(f"There is no agent {', '.join(sorted(map(repr, unknown)))}.")

    def _advance(self, actions: Mapping[str, Tree], playing: Collection[str]) -> Frame:
        parts = [self._joint_action(team, names, actions, playing) for team, names in self.teams]
        return self.batch.step(parts if self.view.seat == "everyone" else parts[0])

    def _joint_action(
        self,
        team: TeamView,
        names: list[str],
        actions: Mapping[str, Tree],
        playing: Collection[str],
    ) -> Tree:
        try:
            rows = [actions[name] for name in names]
        except KeyError:
            if missing := [name for name in names if name in playing and name not in actions]:
                raise ActionError(f"No action for {', '.join(missing)}.") from None
            rows = [
                actions[name] if name in playing else idle_action(team.action_space)
                for name in names
            ]
        if self.alone:
            return rows[0]
        return map_tree(lambda *leaves: leaves, *rows) if rows and type(rows[0]) is dict else rows

    def _by_slot(self, frame: Frame) -> Results:
        results: Results = {}, {}, {}, {}, {}
        for team, names in self.teams:
            for result, values in zip(results, self._columns(frame, team), strict=True):
                result.update(zip(names, values))  # noqa: B905 - the keyword is slow
        return results

    def _columns(self, frame: Frame, team: TeamView) -> list[Any]:
        """Observations, rewards, terminations, truncations and infos, each by agent."""
        part, size = frame.teams[team.index], team.size
        # Only the game can end an agent: a wrapper's done flag may switch off again.
        ends: Any = part if team.ends_apart else frame
        outcome = [
            [values.item()] * size if values.ndim == 1 else values[0].tolist()
            for values in (part.reward, ends.terminated, ends.truncated)
        ]
        infos: list[Info] = agent_infos(frame, team, with_messages=False)[0]
        if "action_mask" in part.info:
            for info in infos:
                info["action_mask"] = sampling_mask(team.action_space, info["action_mask"])
        if frame.extras:
            extras = {
                k: v
                for k, v in frame.extras.items()
                if k != team.name or self.view.seat != "everyone"
            }
            for index, info in enumerate(infos):
                info.update(own_extras(extras, None, (index, size)))
        rows = part.observation
        if isinstance(rows, dict):
            rows = [[take(rows, (0, row)) for row in range(team.rows)]]
        if frame.seat is None:
            return [rows[0], *outcome, infos]
        return [rows[0], *([column[frame.seat.item()]] for column in (*outcome, infos))]

    def exchange(
        self, contents: Any, team: str | None = None, reply: bool = False
    ) -> tuple[ByAgent, ByAgent]:
        """Send numbers, by agent, to each one's team. A team that speaks needs all its agents.

        Returns:
            By agent, its `(sender, ...)` inbox, and which messages arrived.

        Raises:
            MessageError: An agent is unknown or missing, or the contents differ in shape.
        """
        if not isinstance(contents, Mapping) or contents.keys() - {*self.possible_agents}:
            raise MessageError(
                f"Expected a dict of contents for {', '.join(self.possible_agents)}."
            )
        speaking = [(view, names) for view, names in self.teams if contents.keys() & {*names}]
        for view, names in speaking:
            shapes = {np.shape(contents[name]) if name in contents else None for name in names}
            if len(shapes) > 1 or team not in (None, view.name):
                raise MessageError(f"Give contents of one shape for each of {', '.join(names)}.")
        inboxes: ByAgent = {}
        arrivals: ByAgent = {}
        for view, names in speaking:
            said = [contents[name] for name in names]
            inbox, arrived = self.batch.top.exchange(said, view.name, reply)
            inboxes.update(zip(names, inbox, strict=True))
            arrivals.update(zip(names, arrived, strict=True))
        return inboxes, arrivals

    def state(self) -> Any:
        return self.batch.core.state()

    def render(self, *_: object) -> Any:  # RLlib passes the mode
        return self.batch.top.render()

    def close(self) -> None:
        self.env.close()


class EndlessParallelAdapter(ParallelAdapter):
    """For games such as Unity's, whose slots hold one episode after another.

    A PettingZoo agent never returns, so each episode has a name of its own: of `size` slots,
    slot i holds `Team_i`, then `Team_{i + size}`, and so on. `possible_agents` has the first name
    of each slot that is not a spare one, and those in the latest step.
    """

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.slots = self.possible_agents.copy()
        usual = self.batch.core.usual_sizes
        self.first_names = [n for team, names in self.teams for n in names[: usual.get(team.name)]]
        self.possible_agents = self.first_names.copy()
        self.sizes = {team.name: len(names) for team, names in self.teams}

    def _slot_of(self, agent: str) -> str:
        team, _, number = agent.rpartition("_")
        return f"{team}_{int(number) % self.sizes[team]}"

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[self._slot_of(agent)]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[self._slot_of(agent)]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        frame = self.batch.reset(seed, options)
        self.occupants: dict[str, str] = {}  # by slot
        self.episodes = dict.fromkeys(self.slots, 0)  # begun in each slot
        # An agent that ends before its first decision joins for one step. These are its results.
        self.farewells: dict[str, list[Any]] = {}
        self.agents = []
        observations, _, _, _, infos = self._results(frame, {})
        return observations, infos

    def step(self, actions: Mapping[str, Tree]) -> Results:
        self._check(actions)
        if missing := [name for name in self.occupants.values() if name not in actions]:
            raise ActionError(f"No action for {', '.join(missing)}.")
        by_slot = {slot: actions[name] for slot, name in self.occupants.items()}
        frame = self._advance(by_slot, by_slot)
        leaving, self.farewells = self.farewells, {}
        return self._results(frame, leaving)

    def _results(self, frame: Frame, rows: dict[str, list[Any]]) -> Results:
        self._note(frame, rows)
        while not (self.occupants or self.farewells):  # an empty `agents` would mean the end
            self._note(self._advance({}, ()), rows)
        self.agents = [*self.occupants.values(), *self.farewells]
        self.possible_agents[:] = dict.fromkeys([*self.first_names, *rows])
        observations, rewards, terminated, truncated, infos = (
            {name: row[column] for name, row in rows.items()} for column in range(5)
        )
        return observations, rewards, terminated, truncated, infos

    def _note(self, frame: Frame, rows: dict[str, list[Any]]) -> None:
        columns = self._by_slot(frame)
        starting: dict[str, bool] = {}
        for team, names in self.teams:
            flags = np.asarray(frame.teams[team.index].starting)
            starting.update(zip(names, frame.own_rows(flags)[0], strict=True))
        for slot in (each for each in self.slots if each in self.occupants or starting[each]):
            row = observation, _, terminated, truncated, info = [each[slot] for each in columns]
            if slot in self.occupants:
                rows[self.occupants[slot]] = row
                if terminated or truncated:
                    del self.occupants[slot]
            else:
                name = self._next_name(slot)
                if terminated or truncated:
                    self.farewells[name] = row
                    rows[name] = [copy.deepcopy(observation), 0.0, False, False, dict(info)]
                else:
                    self.occupants[slot], rows[name] = name, row

    def _next_name(self, slot: str) -> str:
        team, _, number = slot.rpartition("_")
        name = f"{team}_{int(number) + self.sizes[team] * self.episodes[slot]}"
        self.episodes[slot] += 1
        return name
