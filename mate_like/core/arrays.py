"""Arrays, and the dicts of arrays that `Dict` spaces hold."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Space: TypeAlias = spaces.Space[Any]
Tree: TypeAlias = Any  # an array, or a dict of trees

_LARGEST_REUSED = 31 * 2**20


def map_tree(function: Callable[..., Any], tree: Tree, *others: Tree) -> Tree:
    """Apply `function` to each leaf of `tree` and to the matching leaves of `others`."""
    if isinstance(tree, dict | spaces.Dict):
        return {
            key: map_tree(function, branch, *(other[key] for other in others))
            for key, branch in tree.items()
        }
    return function(tree, *others)


def leaves_of(tree: Tree) -> list[Any]:
    leaves: list[Any] = []
    map_tree(leaves.append, tree)
    return leaves


def take(tree: Tree, index: Any) -> Tree:
    if isinstance(tree, dict):
        return {key: take(branch, index) for key, branch in tree.items()}
    if type(index) is np.ndarray and index.dtype.kind == "i" and tree.flags.c_contiguous:
        return tree.take(index, axis=0)  # several times quicker for whole rows and for records
    return tree[index]


def put(tree: Tree, index: Any, rows: Tree) -> None:
    map_tree(lambda array, values: array.__setitem__(index, values), tree, rows)


def as_array(values: Any) -> Any:
    """A torch tensor as an array; anything else as it is."""
    if isinstance(values, dict):
        return {key: as_array(value) for key, value in values.items()}
    return values.detach().cpu().numpy() if hasattr(values, "detach") else values


def read_only(value: Any) -> Any:
    """The same value; an array can no longer be written to."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    return value


def zeros(space: Space, *leading: int) -> Tree:
    return map_tree(lambda leaf: np.zeros((*leading, *leaf.shape), leaf.dtype), space)


def idle_action(space: Space, *leading: int) -> Tree:
    """Zeros, or the first of the choices."""
    return map_tree(
        lambda leaf: np.full((*leading, *leaf.shape), getattr(leaf, "start", 0), leaf.dtype), space
    )


def per_agent(values: Array, size: int) -> Array:
    """A team's values with an agent axis; one value per world stands for every agent."""
    return values.repeat(size).reshape(len(values), size) if values.ndim == 1 else values


def joint_space(space: Space, size: int) -> Space:
    """The space of `size` agents together. Unlike Gymnasium's, it allows an empty team."""
    if size > 0:
        return batch_space(space, size)
    if isinstance(space, spaces.Dict):
        return spaces.Dict({key: joint_space(branch, 0) for key, branch in space.items()})
    nothing = zeros(space, 0)
    return spaces.Box(nothing, nothing, dtype=nothing.dtype)


def reuse_freed_memory(size: int = _LARGEST_REUSED) -> None:
    """Have the allocator keep freed blocks of up to `size` bytes, as it would after a real one.

    glibc goes by the largest block that it has seen freed, up to 32 MiB. Beyond twice that, it
    returns memory to the system, and each step would pay for fresh pages.
    """
    np.empty(min(size, _LARGEST_REUSED), np.uint8)


class RecordPool:
    """Hands out new record arrays. NumPy is slow to make one, so single rows come in bulk."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.dtype = dtype
        self.spare: list[Array] = []

    def take(self, rows: int) -> Array:
        if rows > 1:
            return np.empty(rows, self.dtype)
        if not self.spare:
            self.spare += list(np.empty((64, 1), self.dtype))
        return self.spare.pop()
