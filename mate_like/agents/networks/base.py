"""What a seat needs of a trained network."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Self

from mate_like.core.arrays import Array, Space, Tree


class Network(ABC):
    """Maps rows of observations to rows of actions. It keeps no state, so copies share it.

    Attributes:
        memory: One row's starting recurrent state, by name. Valid after `check`.
        observation_shape: One row's shape as our environment gives it; None for a `Dict`, or
            if unknown.
        uses_masks: Whether it was trained to choose among the allowed actions only.
    """

    memory: Mapping[str, Array] = {}
    observation_shape: tuple[int, ...] | None = None
    uses_masks: bool = False

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @abstractmethod
    def check(self, observation_space: Space, action_space: Space) -> None:
        """Raise `ConfigError` unless the network fits these spaces, which are one row's."""

    @abstractmethod
    def __call__(
        self,
        observations: Tree,
        space: Space,
        keys: Array | None,
        threads: int | None,
        memory: Mapping[str, Array],
        masks: Array | None,
    ) -> Tree:
        """An action for each row.

        Args:
            observations: A `(rows, ...)` array, or a dict of them.
            space: One row's action space.
            keys: None for the likeliest actions, or a uint64 for each row, from which all of
                its noise derives.
            threads: The most threads that our own kernels may use.
            memory: `(rows, ...)` arrays, which are changed in place.
            masks: None, or `(rows, choices)` with all branches end to end and 0 where a choice
                is forbidden. Only a network that `uses_masks` heeds them.
        """

    @abstractmethod
    def frozen(self) -> "Network":
        """A copy that runs without torch. Raises `ConfigError` if none would act the same."""
