"""An environment that makes its own simulator, in this process or behind gRPC."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from mate_like.core.arrays import Tree
from mate_like.core.checks import whole_number
from mate_like.core.config import merge, plain, read_mapping
from mate_like.core.errors import ConfigError
from mate_like.core.samplers import Distribution, as_samplers
from mate_like.core.simulator import Simulator, check_size
from mate_like.core.spec import GameSpec
from mate_like.options import Config
from mate_like.rpc.options import RemoteOptions
from mate_like.stack.env import MultiTeamEnv


class GameEnv(MultiTeamEnv):
    """A game subclasses this and names its `SIMULATOR`, or passes that as `simulator_class`.

    With neither, it plays whatever game the server at `simulator` calls `game_name`.
    """

    is_base = True
    SIMULATOR: type[Simulator] | None = None
    outer_step_limit: int | None = None  # where the `TimeLimit` of `gym.make` ends episodes

    def __init__(
        self,
        config: Config | None = None,
        *,
        simulator: str | Sequence[str] = "local",
        simulator_class: type[Simulator] | None = None,
        game_name: str = "",
        num_worlds: int | None = None,
        threads: int | None = None,
        render_mode: str | None = None,
        done_condition: str = "any",
        phase: str = "train",
        randomize: Mapping[str, Distribution] | None = None,
        **overrides: Any,
    ) -> None:
        """With `num_worlds`, even 1, it is a batch. `overrides` are keys of the scenario."""
        self.location, self.game_name = simulator, game_name
        self.simulator_class = simulator_class or self.SIMULATOR
        names = [field.name for field in fields(RemoteOptions) if field.name in overrides]
        self.remote = RemoteOptions(**{name: overrides.pop(name) for name in names})
        self.remote.check_fit(simulator)
        self.num_worlds = 1 if num_worlds is None else whole_number("num_envs", num_worlds, 1)
        self.threads = None if threads is None else whole_number("threads", threads, 1, 1024)
        self.samplers = as_samplers(randomize or {})
        built, batched = self.build(config, overrides), num_worlds is not None
        super().__init__(built, render_mode, batched, done_condition, phase, self.samplers)

    @classmethod
    def game_for(cls, config: Mapping[str, Any], team: str, observation: Tree) -> GameSpec:
        if cls.SIMULATOR is None:
            return super().game_for(config, team, observation)
        return cls.SIMULATOR.describe(config)

    def scenario_data(self, config: Config | None, overrides: Mapping[str, Any]) -> dict[str, Any]:
        """The whole scenario as JSON data. Files are read here, never by a server."""
        data = read_mapping(Path(config)) if isinstance(config, str | os.PathLike) else config
        return dict(plain(merge(data or {}, overrides), "config"))

    def is_whole_scenario(self, config: Mapping[str, Any]) -> bool:
        """Whether `load_config` takes a mapping in place of the scenario, and not as changes."""
        return False

    def switch_scenario(self, config: Config | None, overrides: Mapping[str, Any]) -> None:
        if config is None or (isinstance(config, Mapping) and not self.is_whole_scenario(config)):
            config, overrides = self.given_scenario, merge(config or {}, overrides)
        super().switch_scenario(config, overrides)
        limit, asked = self.outer_step_limit, overrides.get("max_episode_steps")
        if limit is not None and asked is not None and asked > limit:
            raise ConfigError(
                f"gym.make has put a TimeLimit of {limit} steps around this environment. For a "
                "limit that can be raised, use mate.make."
            )

    def build(self, config: Config | None, overrides: Mapping[str, Any]) -> Simulator:
        game, data = self.simulator_class, self.scenario_data(config, overrides)
        self.given_scenario = data
        if self.location == "local":
            if game is None:
                raise ConfigError(
                    "This id plays a server's game: give simulator='grpc://host:port'."
                )
            return self.local_simulator(game, data)
        from mate_like.rpc.client import RemoteSimulator, describe_remote

        spec = (
            game.describe(data)
            if game
            else describe_remote(self.location, self.game_name, data, self.remote)
        )
        return RemoteSimulator(
            self.within_limits(spec),
            self.num_worlds,
            self.threads,
            self.location,
            self.remote,
            game,
        )

    def local_simulator(self, game: type[Simulator], data: Mapping[str, Any]) -> Simulator:
        """A simulator in this process."""
        return game(self.within_limits(game.describe(data)), self.num_worlds, self.threads)

    def within_limits(self, spec: GameSpec) -> GameSpec:
        check_size(spec, self.num_worlds)
        return spec
