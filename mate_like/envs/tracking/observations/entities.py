"""Read-only views that name the values in an entity's block."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array
from mate_like.envs.tracking import records as at


@dataclass(frozen=True, eq=False)
class Offset:
    """The difference of two entities' locations."""

    vector: Array

    @property
    def norm(self) -> float:
        return math.hypot(*self.vector.tolist())

    @property
    def angle(self) -> float:
        """In degrees, from the x axis."""
        return math.degrees(math.atan2(self.vector[at.Y], self.vector[at.X]))


def _value(place: int) -> Any:
    return property(lambda self: self.state.item(place))


class EntityState:
    __slots__ = ("_block", "_index")

    def __init__(self, state: Array, index: int) -> None:
        self._block, self._index = state, index

    @property
    def state(self) -> Array:
        return self._block

    @property
    def index(self) -> int:
        return self._index

    @property
    def location(self) -> Array:
        location = self._block[:2].astype(np.float64)
        location.flags.writeable = self._block.flags.writeable  # the game's own are read-only
        return location

    def copy(self) -> Self:
        return type(self)(self._block.copy(), self._index)

    def __sub__(self, other: "EntityState") -> Offset:
        return Offset(np.subtract(self._block[:2], other.state[:2], dtype=np.float64))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._block, dtype)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(index={self._index}, location={self.location.tolist()})"


class ObstacleState(EntityState):
    __slots__ = ()
    radius = _value(at.RADIUS)


class CameraStatePublic(EntityState):
    __slots__ = ()
    radius = _value(at.RADIUS)
    viewing_angle = _value(at.VIEWING_ANGLE)

    @property
    def sight_range(self) -> float:
        return Offset(self._block[at.SIGHT_X : at.SIGHT_Y + 1]).norm

    @property
    def orientation(self) -> float:
        return (Offset(self._block[at.SIGHT_X : at.SIGHT_Y + 1]).angle + 180) % 360 - 180


class CameraStatePrivate(CameraStatePublic):
    __slots__ = ()
    max_sight_range = _value(at.MAX_SIGHT_RANGE)
    rotation_step = _value(at.ROTATION_STEP)
    zooming_step = _value(at.ZOOMING_STEP)

    @property
    def min_viewing_angle(self) -> float:
        return float(self.viewing_angle * (self.sight_range / self.max_sight_range) ** 2)

    @property
    def action_space(self) -> spaces.Box:
        high = np.array([self.rotation_step, self.zooming_step], np.float32)
        return spaces.Box(-high, high)


class TargetStatePublic(EntityState):
    __slots__ = ()
    sight_range = _value(at.SIGHT_RANGE)

    @property
    def is_loaded(self) -> bool:
        return bool(self._block[at.IS_LOADED])


class TargetStatePrivate(TargetStatePublic):
    __slots__ = ()
    step_size = _value(at.STEP_SIZE)

    @property
    def capacity(self) -> int:
        return int(self._block[at.CAPACITY])

    @property
    def goal_bits(self) -> Array:
        return self._block[at.GOAL_BITS : at.EMPTY_BITS].astype(np.int64)

    @property
    def empty_bits(self) -> Array:
        return self._block[at.EMPTY_BITS : at.TARGET_PRIVATE].astype(bool)

    @property
    def action_space(self) -> spaces.Box:
        return spaces.Box(-self.step_size, self.step_size, (2,), np.float32)
