"""SplitMix64 streams. Each lives in the `rng` field of a world's or an agent's record."""

import functools
import zlib
from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mate_like.kernels.jit import Record, inline, kernel

Array: TypeAlias = NDArray[Any]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)


@inline
def mix(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return bits ^ (bits >> np.uint64(31))


@inline
def branch(key: np.uint64, label: int) -> np.uint64:
    """A key that is independent of `key` and of its other branches."""
    return mix(mix(key + _GOLDEN) + np.uint64(label) * _GOLDEN)


@inline
def fraction(key: np.uint64) -> float:
    """The number in [0, 1) that a key stands for."""
    return float(np.int64(key >> np.uint64(11))) * 2.0**-53


@inline
def random(owner: Record) -> float:
    owner.rng += _GOLDEN
    return fraction(mix(owner.rng))


@inline
def uniform(owner: Record, low: float, high: float) -> float:
    return low + (high - low) * random(owner)


@inline
def below(owner: Record, count: int) -> int:
    return int(random(owner) * count)


@inline
def shuffle(owner: Record, values: Array) -> None:
    for last in range(len(values) - 1, 0, -1):
        other = below(owner, last + 1)
        values[last], values[other] = values[other], values[last]


@kernel
def _branch_all(keys: Array, label: int, branches: Array) -> None:
    for row in range(len(keys)):
        branches[row] = branch(keys[row], label)


@functools.lru_cache(1024, typed=True)
def _label(*role: Hashable) -> int:
    return zlib.crc32("/".join(map(str, role)).encode())


def derive(keys: Array, *role: Hashable) -> Array:
    """The keys of one role, such as an agent or a wrapper, in the episodes with these keys."""
    branches = np.empty(len(keys), np.uint64)
    _branch_all(keys, _label(*role), branches)
    return branches


@inline
def advanced(stream: np.uint64) -> np.uint64:
    """A stream after one more draw; `fraction(mix(...))` of it is the number drawn."""
    return stream + _GOLDEN


@kernel
def draw_fractions(streams: Array, numbers: Array) -> None:
    """Fill a row of `numbers` from each stream, and move the streams on."""
    for row in range(len(streams)):
        stream = streams[row]
        for place in range(numbers.shape[1]):
            stream = advanced(stream)
            numbers[row, place] = fraction(mix(stream))
        streams[row] = stream


def spread_seeds(seed: int, count: int, purpose: str) -> Array:
    """`count` seeds, none of which another `seed` or `purpose` gives. They fit in 53 bits."""
    first = derive(np.array([seed % 2**64], np.uint64), purpose)
    return derive(first + np.arange(count, dtype=np.uint64), "spread") >> np.uint64(11)


def fractions(keys: Array) -> Array:
    """`fraction` of each key."""
    return (keys >> np.uint64(11)) * 2.0**-53


def normals(keys: Array) -> Array:
    """A standard normal number for each key."""
    radius = np.sqrt(-2 * np.log1p(-fractions(keys)))
    return np.asarray(radius * np.cos(2 * np.pi * fractions(derive(keys, "angle"))))
