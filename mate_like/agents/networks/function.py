"""A plain function as a network."""

from collections.abc import Callable, Mapping
from typing import NoReturn

from mate_like.agents.networks.base import Network
from mate_like.agents.networks.outside import Outside
from mate_like.core.arrays import Array, Space, Tree
from mate_like.core.errors import ConfigError


class FunctionNetwork(Network):
    """Rows of observations go in and rows of actions come out, with no noise from us."""

    def __init__(self, function: Callable[[Tree], Tree], outside: Outside) -> None:
        self.function, self.outside = function, outside

    def check(self, observation_space: Space, action_space: Space) -> None:
        pass  # calling it to find out might have side effects

    def __call__(
        self,
        observations: Tree,
        space: Space,
        keys: Array | None,
        threads: int | None,
        memory: Mapping[str, Array],
        masks: Array | None,
    ) -> Tree:
        return self.function(self.outside.replay(observations))

    def frozen(self) -> NoReturn:
        raise ConfigError("Only an MLP model can be saved, not a function.")
