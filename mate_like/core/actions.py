"""Checks users' actions and copies them into the arrays that travel down to the simulator."""

import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array, Space, Tree
from mate_like.core.errors import ActionError
from mate_like.kernels.jit import kernel

_LARGEST = 1e30  # far outside any box, yet finite in float32 after any rescaling
_ARRAY, _empty, _FLOAT32 = np.ndarray, np.empty, np.dtype(np.float32)


@kernel
def _copy_if_finite(values: Array, copy: Array) -> bool:
    finite = True
    destination = copy.flat
    for index, value in enumerate(values.flat):
        finite &= value - value == 0
        destination[index] = min(max(value, -_LARGEST), _LARGEST)
    return finite


class ActionReader:
    """Reads actions with the leading axes `given`, and returns them with the axes `wanted`.

    Continuous actions outside their box are let through: each game says how it limits them.
    """

    def __init__(
        self, who: str, space: Space, given: tuple[int, ...], wanted: tuple[int, ...]
    ) -> None:
        self.who = who
        self.branches: dict[str, ActionReader] | None = None
        self.limits: tuple[Array | int, Array | int] | None = None
        if isinstance(space, spaces.Dict):
            self.branches = {
                key: ActionReader(f"{who} '{key}'", branch, given, wanted)
                for key, branch in space.items()
            }
        elif isinstance(space, spaces.Discrete):
            self.limits = space.start, space.start + space.n - 1
        elif isinstance(space, spaces.MultiDiscrete):
            self.limits = space.start, space.start + space.nvec - 1
        elif isinstance(space, spaces.MultiBinary):
            self.limits = 0, 1
        self.dtype = space.dtype
        self.given = (*given, *(space.shape or ()))
        self.wanted = (*wanted, *(space.shape or ()))

    def read(self, action: Any) -> Tree:
        if self.branches is not None:
            return self._branches(action, self.branches)
        if type(action) is not _ARRAY or action.dtype is not _FLOAT32:
            action = self._as_numbers(action)
        if action.shape != self.given and (action.size or 0 not in self.given):
            raise self._refuse(f"an array of shape {self.given}", f"shape {action.shape}")
        if self.limits is not None:
            return self._choices(action, *self.limits)
        copy = _empty(self.wanted, _FLOAT32)
        if not _copy_if_finite(action, copy):
            raise self._refuse("finite numbers", "NaN or infinity")
        return copy if self.dtype is _FLOAT32 else action.astype(self.dtype).reshape(self.wanted)

    def _branches(self, action: Any, branches: dict[str, "ActionReader"]) -> Tree:
        if not isinstance(action, Mapping) or action.keys() != branches.keys():
            raise self._refuse(f"a dict of {list(branches)}", reprlib.repr(action))
        return {key: reader.read(action[key]) for key, reader in branches.items()}

    def _as_numbers(self, action: Any) -> Array:
        expected = f"numbers in an array of shape {self.given}"
        if action is None and 0 in self.given:
            action = []
        try:
            numbers = np.asarray(action)
        except (TypeError, ValueError) as error:
            raise self._refuse(expected, reprlib.repr(action)) from error
        if numbers.dtype.kind not in "biuf":
            raise self._refuse(expected, reprlib.repr(action))
        return numbers if self.limits is not None else numbers.astype(np.float64, copy=False)

    def _choices(self, action: Array, low: Array | int, high: Array | int) -> Array:
        action = action.reshape(self.wanted)
        allowed = (action >= low) & (action <= high)
        if action.dtype.kind == "f":
            allowed &= action == np.floor(action)
        if np.count_nonzero(allowed) < allowed.size:
            raise self._refuse(f"whole numbers from {low} to {high}", str(action[~allowed][0]))
        return action.astype(self.dtype)

    def _refuse(self, expected: str, got: str) -> ActionError:
        return ActionError(f"Bad {self.who} action: expected {expected}, got {got}.")
