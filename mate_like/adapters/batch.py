"""What every adapter does with a batch: step it, restart worlds, and pass on users' calls."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mate_like.core.arrays import Array, take
from mate_like.core.errors import ConfigError, MessageError
from mate_like.core.frame import Frame
from mate_like.core.phases import RunPhase
from mate_like.core.simulator import Wanted
from mate_like.stack.bridge import as_layer
from mate_like.stack.env import MultiTeamEnv
from mate_like.stack.layer import GUARDED, Env, Layer, Restart


class Batch:
    def __init__(self, env: Env, wanted: Wanted = frozenset()) -> None:
        self.env, self.wanted = env, wanted
        self.top: Layer = as_layer(env)
        self.core: MultiTeamEnv = self.top.core

    def reset(self, seed: Any = None, options: dict[str, Any] | None = None) -> Frame:
        return self.top.begin_episodes(self.core.request(seed, options), self.wanted)

    def restart(self, worlds: Array, seeds: Sequence[int | None] | None = None) -> Frame:
        return self.top.begin_episodes(Restart(worlds, seeds), self.wanted)

    def step(self, action: Any, paused: Array | None = None) -> Frame:
        """`paused` marks worlds that sit this step out, which needs `top.can_pause`."""
        top = self.top
        if top not in self.core.served:
            top.check_started()
            self.core.serve(top, self.wanted, only=False)
        actions = top.presenter.read(action)
        if paused is None:
            return top.play(actions)
        self.core.activity.paused = paused
        try:
            return top.play(actions)
        finally:
            self.core.activity.paused = None

    def refuse_finished_agents(self, library: str) -> None:
        """For adapters with a row for each agent, which have no way to leave a row out."""
        view, (team,) = self.top.view, self.top.view.teams
        ends_apart = team.ends_apart and not view.game.endless
        if ends_apart and team.rows > 1 and self.core.done_condition == "all":
            raise ConfigError(
                f"Under done_condition='all' a finished {team.name} waits for the others, and "
                f"{library} would learn from its idle row. Use done_condition='any', a seat for "
                "one agent (such as Racetrack-v0 with opponent=), parallel_env or make_torchrl."
            )

    def exchange_rows(self, contents: Any, team: str | None, reply: bool) -> tuple[Array, Array]:
        """`exchange` for adapters that have a row for each agent of each world."""
        rows, shape = np.asarray(contents), (self.core.num_worlds, self.top.view.teams[0].rows)
        if rows.shape[:1] != (shape[0] * shape[1],):
            raise MessageError(f"Expected {shape[0] * shape[1]} rows, got {rows.shape}.")
        inbox, arrived = self.top.exchange(rows.reshape(*shape, *rows.shape[1:]), team, reply)
        return inbox.reshape(len(rows), *inbox.shape[2:]), arrived.reshape(len(rows), -1)

    # The worlds are one environment, which these show as many.

    def is_per_world(self, name: str) -> bool:
        return any(name in layer.PER_WORLD for layer in self.top.layers())

    def by_world(self, name: str, value: Any) -> list[Any]:
        """Each world's own part of an attribute, or of what a method has returned."""
        worlds = range(self.core.num_worlds)
        if self.is_per_world(name) and isinstance(value, np.ndarray | tuple | dict):
            return [take(value, world) for world in worlds]
        return [value for _ in worlds]

    def call(self, name: str, *args: Any, **kwargs: Any) -> list[Any]:
        """Call a method once, and give each world's part of the answer."""
        if name in ("reset", "step"):
            raise ConfigError(f"Call the vector environment's own {name}, which tracks episodes.")
        if name == "render" and self.core.render_mode != "human":
            return [self.top.render(world) for world in range(self.core.num_worlds)]
        return self.by_world(name, self.env.get_wrapper_attr(name)(*args, **kwargs))


class Controls:
    """The methods that every adapter has, for curricula and self-play."""

    batch: Batch

    def __setattr__(self, name: str, value: Any) -> None:
        """An assignment to one of the environment's settings takes effect there, or is refused."""
        if name in GUARDED and self._is_environments(name):
            self.batch.env.set_wrapper_attr(name, value)
        else:
            super().__setattr__(name, value)

    def _is_environments(self, name: str) -> bool:
        is_own = name in vars(self) or hasattr(type(self), name) or name == "render_mode"
        return not is_own and "batch" in vars(self) and self.batch.top.is_setting(name)

    @property
    def episode_seed(self) -> Any:
        """The seed of the episode under way, or of each world's."""
        return self.batch.core.episode_seed

    @property
    def episode_candidates(self) -> dict[str, Any]:
        """For each team that a mixture plays, which of its candidates is in this episode."""
        return dict(getattr(self.batch.top, "episode_candidates", {}))

    def load_config(self, config: Any = None, **overrides: Any) -> None:
        """Switch to another scenario with the same spaces. A `reset` must follow."""
        self.batch.top.load_config(config, **overrides)

    def exchange(
        self, contents: Any, team: str | None = None, reply: bool = False
    ) -> tuple[Any, Any]:
        """Send `(worlds, agents, ...)` numbers from each agent to its team, through the channel.

        With `reply`, they travel in the second round of messages.

        Returns:
            `inbox`, as `(worlds, recipient, sender, ...)`, and the flags `arrived`.

        Raises:
            MessageError: The contents have another shape, or `team` is needed to choose one.
        """
        return self.batch.top.exchange(contents, team, reply)

    def set_opponent(self, agent: Any) -> None:
        """Seat another opponent: an agent, its name or a file. New episodes meet it."""
        if not self.batch.env.has_wrapper_attr("set_opponent"):
            raise ConfigError("You play every team here. Give team=, or take an id with a seat.")
        self.batch.env.get_wrapper_attr("set_opponent")(agent)

    def set_parameters(self, parameters: Mapping[str, Any]) -> None:
        """Give each new episode these numbers, or draws from these samplers."""
        self.batch.core.set_parameters(parameters)

    def set_phase(self, phase: RunPhase | str) -> None:
        """Switch to the heat-up, train or test phase."""
        self.batch.core.set_phase(phase)
