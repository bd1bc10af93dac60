"""Gives a reward file a `random` and a `numpy.random` of its own, which follow an episode's key.

The process's generators are shared by all worlds and threads, so the file never gets those.
"""

import random
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

_RANDOM_MODULES = "random", "numpy", "numpy.random"


class OwnRandomness:
    """One car's generators. Each is made when the file first uses it."""

    def __init__(self, key: int) -> None:
        self.key = key

    @cached_property
    def python(self) -> random.Random:
        """What the functions of `random` draw from."""
        return random.Random(self.key)

    @cached_property
    def numpy(self) -> np.random.RandomState:
        """What the functions of `numpy.random` draw from."""
        return np.random.RandomState(np.random.MT19937(self.key))

    def default_rng(self, seed: Any = None) -> np.random.Generator:
        """NumPy's function, with a seed from this car's generator if it is given none."""
        if seed is None:
            seed = self.python.getrandbits(128)
        return np.random.default_rng(seed)

    def attribute(self, module: ModuleType, name: str) -> Any:
        """What the file gets for `module.name`."""
        if name.startswith("_"):
            return getattr(module, name)
        if module is random and hasattr(random.Random, name):
            return getattr(self.python, name)
        if module is np.random and hasattr(np.random.RandomState, name):
            return getattr(self.numpy, name)
        if module is np.random and name in ("ranf", "sample"):
            return self.numpy.random_sample
        if module is np.random and name == "default_rng":
            return self.default_rng
        return self.own(getattr(module, name))

    def own(self, value: object) -> object:
        """What the file gets for something that it imports."""
        if isinstance(value, ModuleType) and value.__name__ in _RANDOM_MODULES:
            return _StandIn(value, self)
        return value


class _StandIn:
    """A module as one car's file sees it."""

    def __init__(self, module: ModuleType, randomness: OwnRandomness) -> None:
        self._module, self._randomness = module, randomness

    def __getattr__(self, name: str) -> Any:
        value = self._randomness.attribute(self._module, name)
        setattr(self, name, value)  # later look-ups cost no more than the module's own
        return value

    def __reduce__(self) -> tuple[object, ...]:
        return _StandIn, (self._module, self._randomness)
