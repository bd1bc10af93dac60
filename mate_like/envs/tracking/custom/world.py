"""What a rule sees and changes."""

import math
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from mate_like.core.arrays import Array, as_array, read_only
from mate_like.core.errors import did_you_mean
from mate_like.kernels.randomness import derive, draw_fractions
from mate_like.stack.turn import Memory


class Entities:
    """The cameras, the targets or the obstacles: each attribute is `(worlds, entities, ...)`.

    Change an array in place, or assign to it. The game's page on rules lists the names.
    """

    def __init__(self, kind: str, names: Collection[str], fetch: Callable[[str, str], Any]) -> None:
        vars(self).update(_kind=kind, _names=names, _fetch=fetch)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._names:
            hint = did_you_mean(name, self._names)
            raise AttributeError(f"In this hook, {self._kind}s have no {name!r}. {hint}")
        return self._fetch(self._kind, name)

    def __setattr__(self, name: str, values: Any) -> None:
        getattr(self, name)[...] = as_array(values)

    def __dir__(self) -> list[str]:
        return list(self._names)


class World:
    """Some worlds of a batch. Every array has a row for each.

    The game makes it, from the episodes' `keys`, their `steps`, and the `role` of the call.

    Attributes:
        cameras, targets, obstacles: Their state by name, with `action` and the `sees_*` masks.
        memory: The arrays that the rule's `memory` declares, by kind and name.
        step: `(worlds,)`: how many steps each episode has taken. It counts up in the move.
        parameters: The `(worlds,)` values of the rule's `parameters` in these episodes.
        terminated: In `after_step`, `(worlds,)` flags. Set one to end that episode.
        metrics: In `after_step`, `(worlds,)` numbers that you put here go to `info`.
    """

    __slots__ = (
        *("cameras", "targets", "obstacles", "memory", "step", "parameters", "terminated"),
        *("metrics", "_keys", "_role", "_streams"),
    )
    cameras: Entities
    targets: Entities
    obstacles: Entities
    memory: dict[str, Memory]
    parameters: dict[str, Array]
    terminated: Array

    def __init__(self, keys: Array, steps: Array, role: tuple[object, ...]) -> None:
        self.step, self._keys, self._role = read_only(steps.copy()), keys, role
        self.metrics: dict[str, Array] = {}
        self._streams: Array | None = None

    def __len__(self) -> int:
        return len(self.step)

    def random(self, *shape: int) -> Array:
        """`(worlds, *shape)` uniform numbers from 0 to 1 that follow from the seed and the step."""
        if self._streams is None:
            self._streams = derive(self._keys + self.step.astype(np.uint64), *self._role)
        numbers = np.empty((len(self), *shape))
        draw_fractions(self._streams, numbers.reshape(len(self), math.prod(shape)))
        return numbers
