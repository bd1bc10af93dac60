"""An environment that makes its own simulator, in this process or behind gRPC."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from mate_like.core.arrays import Tree
from mate_like.core.checks import whole_number
from mate_like.core.config import merge, plain
from mate_like.core.env import MultiTeamEnv
from mate_like.core.simulator import Simulator, check_size
from mate_like.core.spec import GameSpec


class GameEnv(MultiTeamEnv):
    """A game subclasses this and names its `SIMULATOR`."""

    SIMULATOR: ClassVar[type[Simulator]]

    def __init__(
        self,
        config: Any = None,
        *,
        simulator: str | Sequence[str] = "local",
        num_worlds: int | None = None,
        threads: int | None = None,
        render_mode: str | None = None,
        **overrides: Any,
    ) -> None:
        """With `num_worlds`, even 1, it is a batch. `overrides` are keys of the scenario."""
        self.location = simulator
        self.num_worlds = 1 if num_worlds is None else whole_number("num_envs", num_worlds, 1)
        self.threads = None if threads is None else whole_number("threads", threads, 1, 1024)
        super().__init__(self.build(config, overrides), render_mode, batched=num_worlds is not None)

    @classmethod
    def game_for(cls, config: Mapping[str, Any], team: str, observation: Tree) -> GameSpec:
        return cls.SIMULATOR.describe(config)

    def scenario_data(self, config: Any, overrides: Mapping[str, Any]) -> dict[str, Any]:
        """The whole scenario as JSON data. Files are read here, never by a server."""
        return dict(plain(merge(config or {}, overrides), "config"))

    def build(self, config: Any, overrides: Mapping[str, Any]) -> Simulator:
        spec = self.SIMULATOR.describe(self.scenario_data(config, overrides))
        check_size(spec, self.num_worlds)
        if self.location == "local":
            return self.SIMULATOR(spec, self.num_worlds, self.threads)
        from mate_like.rpc.client import RemoteSimulator

        return RemoteSimulator(spec, self.num_worlds, self.threads, self.location, self.SIMULATOR)
