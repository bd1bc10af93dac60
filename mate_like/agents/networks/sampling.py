"""From a network's outputs to actions. Live and frozen networks both sample here."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array, Space
from mate_like.kernels.jit import kernel
from mate_like.kernels.randomness import derive, fractions, normals

CHOICES = spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary
_FORBIDDEN = np.float32(-1e8)  # as in sb3-contrib: finite, so that an empty mask is harmless


class Distribution(NamedTuple):
    """What a network says about each row's action."""

    values: Array  # (rows, outputs): the means of a Box, or a score for each choice
    std: Array | None = None  # of normal noise around the means
    tanh: bool = False  # applied after the noise
    squashed: bool = False  # ±1 is stretched over the Box
    clipped: bool = True  # to the Box
    exploration_rate: float | None = None  # if given, the scores are Q-values and not logits

    def actions(self, space: Space, keys: Array | None, masks: Array | None = None) -> Array:
        """The likeliest actions or, with a key for each row, samples."""
        if isinstance(space, spaces.Box):
            return self._continuous(space, keys)
        return self._discrete(space, keys, masks)

    def _continuous(self, space: spaces.Box, keys: Array | None) -> Array:
        values = self.values
        if keys is not None and self.std is not None:
            values = values + self.std * _noise(normals, keys, values.shape[1])
        if self.tanh:
            values = np.tanh(values)
        values = values.reshape(len(values), *space.shape)
        if self.squashed:
            values = space.low + (values + 1) / 2 * (space.high - space.low)
        if self.clipped:
            values = np.clip(values, space.low, space.high)
        return np.asarray(values, np.float32)

    def _discrete(self, space: Any, keys: Array | None, masks: Array | None) -> Array:
        scores, sizes = self.values, branch_sizes(space)
        if isinstance(space, spaces.MultiBinary) and scores.shape[1] == len(sizes):
            scores = np.insert(scores, np.arange(len(sizes)), 0, axis=1)  # a logit for "off"
        if masks is not None:
            scores = np.where(masks, scores, _FORBIDDEN)
        if keys is not None:
            uniform = _noise(fractions, keys, scores.shape[1])
            if self.exploration_rate is None:  # the Gumbel-max trick
                scores = scores - np.log(-np.log(uniform + 1e-300))
            else:
                exploring = fractions(derive(keys, "explore")) < self.exploration_rate
                scores = np.where(exploring[:, None], uniform, scores)
        choices = np.empty((len(scores), len(sizes)), np.int64)
        _choose_best(np.ascontiguousarray(scores, float), sizes.astype(np.int64), choices)
        actions = choices.reshape(len(scores), *space.shape)
        return np.asarray(actions + getattr(space, "start", 0))


@kernel
def _choose_best(scores: Array, sizes: Array, choices: Array) -> None:
    """Each branch's first highest score. NumPy's `argmax` is slow on such short rows."""
    for row in range(len(scores)):
        first = 0
        for branch, size in enumerate(sizes):
            best, highest = 0, -np.inf
            for choice, score in enumerate(scores[row, first : first + size]):
                best, highest = (choice if score > highest else best), max(highest, score)
            choices[row, branch] = best
            first += size


def branch_sizes(space: Space) -> Array:
    """The number of choices in each branch of a space; none for a Box."""
    if isinstance(space, spaces.Discrete):
        return np.ravel(space.n)
    if isinstance(space, spaces.MultiDiscrete):
        return np.ravel(space.nvec)
    if isinstance(space, spaces.MultiBinary):
        return np.full(spaces.flatdim(space), 2)
    return np.zeros(0, np.int64)


def _noise(draw: Callable[[Array], Array], keys: Array, width: int) -> Array:
    each = keys[:, None] + np.arange(width, dtype=np.uint64)
    return draw(derive(each.ravel(), "noise")).reshape(each.shape)
