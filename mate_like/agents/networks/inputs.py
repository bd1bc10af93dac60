"""The arrays of an observation, as a Stable-Baselines3 model reads them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array, Space, Tree


@dataclass(frozen=True)
class Part:
    """One array of an observation."""

    key: str | None  # None if it is the whole observation
    shape: tuple[int, ...]  # as the model has it
    choices: tuple[int, ...] = ()  # of each value, if they are read one-hot
    image: bool = False  # it may come with its channels last

    @property
    def width(self) -> int:
        """How many inputs it is to a layer."""
        return sum(self.choices) or math.prod(self.shape)

    def fits(self, space: Space) -> bool:
        """Whether an array of `space` can be this part."""
        shape = space.shape
        if self.image and space.dtype != np.uint8:
            return False
        if self.image and shape is not None and shape != self.shape:
            shape = shape[-1:] + shape[:-1]
        return shape == self.shape and choices_of(space) == self.choices

    def read(self, observations: Tree) -> Array:
        """Its rows, in the model's shape."""
        rows: Array = observations if self.key is None else observations[self.key]
        if self.image and rows.shape[1:] != self.shape:
            return np.moveaxis(rows, -1, 1)
        return rows

    def flat(self, observations: Tree) -> Array:
        """Its rows, as `(rows, width)`."""
        rows = self.read(observations)
        rows = rows.reshape(len(rows), math.prod(self.shape))
        if not self.choices:
            return rows
        return np.hstack([rows[:, [i]] == np.arange(n) for i, n in enumerate(self.choices)])


def by_key(space: Space) -> dict[str | None, Space]:
    """The entries of a `Dict`, or else the space itself under None."""
    return dict(space.items()) if isinstance(space, spaces.Dict) else {None: space}


def choices_of(space: Space) -> tuple[int, ...]:
    """`Part.choices` for a space."""
    if isinstance(space, spaces.Discrete):
        return (int(space.n),)
    if isinstance(space, spaces.MultiDiscrete):
        return tuple(space.nvec.ravel().tolist())
    return ()


def all_fit(parts: Sequence[Part], space: Space) -> bool:
    """Whether observations of `space` consist of exactly these parts."""
    leaves = by_key(space)
    if leaves.keys() != {part.key for part in parts}:
        return False
    return all(part.fits(leaves[part.key]) for part in parts)
