"""Random values for a game's parameters. These are the three kinds that Unity has."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.checks import real_number
from mate_like.core.errors import ConfigError
from mate_like.kernels.randomness import derive, fractions, normals

_LARGEST = 1e30


@dataclass(frozen=True)
class MultiRangeUniform:
    """Uniform over several intervals, each picked in proportion to its length.

    Args:
        intervals: Pairs of `(low, high)`.

    Raises:
        ConfigError: There is none, or one is not a pair of finite numbers in order.
    """

    intervals: Sequence[tuple[float, float]]

    def __post_init__(self) -> None:
        if not len(self.intervals) or any(np.shape(pair) != (2,) for pair in self.intervals):
            raise ConfigError(f"Expected a list of (low, high), not {self.intervals!r}.")
        for low, high in self.intervals:
            real_number(
                "A range's high end",
                high,
                real_number("A range's low end", low, -_LARGEST),
                _LARGEST,
            )

    @property
    def bounds(self) -> tuple[float, float]:
        return float(np.min(self.intervals)), float(np.max(self.intervals))

    def draw(self, keys: Array) -> Array:
        low, high = np.array(self.intervals, float).T
        edges = np.cumsum(high - low if (high > low).any() else np.ones(len(low)))
        picks = np.searchsorted(edges / edges[-1], fractions(derive(keys, "pick")), side="right")
        return np.asarray(low[picks] + (high - low)[picks] * fractions(keys))


class Uniform(MultiRangeUniform):
    """Uniform over one interval.

    Args:
        low, high: Its ends.

    Raises:
        ConfigError: They are not finite numbers in order.
    """

    def __init__(self, low: float, high: float) -> None:
        super().__init__([(low, high)])


@dataclass(frozen=True)
class Gaussian:
    """A normal distribution.

    In our games, draws are clipped to 4 deviations and to what the parameter allows.

    Args:
        mean, deviation: Its centre and its standard deviation.

    Raises:
        ConfigError: One is not finite, or the deviation is negative.
    """

    mean: float
    deviation: float

    def __post_init__(self) -> None:
        real_number("mean", self.mean, -_LARGEST, _LARGEST)
        real_number("deviation", self.deviation, 0, _LARGEST)

    @property
    def bounds(self) -> tuple[float, float]:
        return self.mean - 4 * self.deviation, self.mean + 4 * self.deviation

    def draw(self, keys: Array) -> Array:
        return np.asarray(np.clip(self.mean + self.deviation * normals(keys), *self.bounds))


Sampler: TypeAlias = MultiRangeUniform | Gaussian
Distribution: TypeAlias = Sampler | float | Sequence[float] | Sequence[Sequence[float]]
"""A sampler, a number, a `(low, high)` or a list of those ranges."""


def as_samplers(given: object) -> dict[str, Sampler]:
    """Each value is a sampler, a number, a `(low, high)` or a list of those."""
    if not isinstance(given, Mapping):
        raise ConfigError(f"Parameters must be a mapping from their names, not {given!r}.")
    samplers: dict[str, Sampler] = {}
    for name, value in given.items():
        try:
            samplers[name] = _as_sampler(value)
        except (TypeError, ValueError) as error:
            raise ConfigError(f"Bad value {value!r} for the parameter '{name}': {error}") from None
    return samplers


def _as_sampler(value: Any) -> Sampler:
    if isinstance(value, Sampler):
        return value
    if isinstance(value, Real) and math.isfinite(value):
        return Uniform(float(value), float(value))
    return MultiRangeUniform(value if np.ndim(value) == 2 else [value])
