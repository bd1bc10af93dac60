"""Read-only views that name the values in an entity's block. Angles are in degrees."""

import math
from dataclasses import dataclass
from typing import ClassVar, Self, cast

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, DTypeLike

from mate_like.core.arrays import Array
from mate_like.core.errors import ConfigError
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.observations import reading
from mate_like.kernels.geometry import bearing, wrap


@dataclass(frozen=True, eq=False)
class Offset:
    """The difference of two entities' locations, as a `vector` or by its `norm` and `angle`."""

    vector: Array

    @property
    def norm(self) -> float:
        return math.hypot(*self.vector.tolist())

    @property
    def angle(self) -> float:
        return bearing(*self.vector.tolist())


def _value(place: int) -> float:
    return cast(float, property(lambda self: self.state.item(place)))


class EntityState:
    """One entity at one moment. `a - b` is the `Offset` from `b` to `a`.

    Args:
        state: Its `DIM` values, from an observation or a state, without the flag.
        index: Its number among its kind.

    Attributes:
        state, index: As given.
        x, y, location: Its centre, as two floats and as a float64 array.
    """

    __slots__ = ("_block", "_index")
    DIM: ClassVar[int]
    x, y = _value(at.X), _value(at.Y)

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

    def distance(self, other: "EntityState | ArrayLike") -> float:
        """The distance from this centre to another entity's, or to a point `(x, y)`.

        Raises:
            ConfigError: `other` is neither.
        """
        point = other.location if isinstance(other, EntityState) else np.asarray(other)
        if point.shape != (2,) or point.dtype.kind not in "iuf":
            raise ConfigError(f"Expected an entity or a point (x, y), not {other!r}.")
        return Offset(self.location - point).norm

    def copy(self) -> Self:
        """The same entity, with a writable `state` of its own."""
        return type(self)(self._block.copy(), self._index)

    def __sub__(self, other: "EntityState") -> Offset:
        return Offset(np.subtract(self._block[:2], other.state[:2], dtype=np.float64))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self._block, dtype)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(index={self._index}, location={self.location.tolist()})"


class ObstacleState(EntityState):
    """An obstacle: an `EntityState` with a `radius`.

    Args:
        state: Its values, from an observation or a state, without the flag.
        index: Its number among its kind.
    """

    __slots__ = ()
    DIM = len(at.PUBLIC["obstacle"])
    radius = _value(at.RADIUS)


class CameraStatePublic(EntityState):
    """A camera as others see it.

    Args:
        state: Its values, from an observation or a state, without the flag.
        index: Its number among its kind.

    Attributes:
        radius: Of the disc that it stands on.
        orientation: The middle of its view, from the x axis, in [-180, 180).
        viewing_angle, sight_range: The whole width of its view, and how far that reaches.
    """

    __slots__ = ()
    DIM = len(at.PUBLIC["camera"])
    radius = _value(at.RADIUS)
    viewing_angle = _value(at.VIEWING_ANGLE)

    @property
    def sight_range(self) -> float:
        return reading.sight_range(self._block.astype(float))

    @property
    def orientation(self) -> float:
        return wrap(reading.orientation(self._block.astype(float)))


class CameraStatePrivate(CameraStatePublic):
    """A camera as it knows itself.

    Args:
        state: Its values, from an observation or a state, without the flag.
        index: Its number among its kind.

    Attributes:
        min_viewing_angle, max_sight_range: Its view when it has zoomed in fully.
        rotation_step, zooming_step, action_space: The most that it turns and zooms in a step.
    """

    __slots__ = ()
    DIM = at.CAMERA_PRIVATE
    max_sight_range = _value(at.MAX_SIGHT_RANGE)
    rotation_step = _value(at.ROTATION_STEP)
    zooming_step = _value(at.ZOOMING_STEP)

    @property
    def min_viewing_angle(self) -> float:
        return reading.min_viewing_angle(self._block.astype(float))

    @property
    def action_space(self) -> spaces.Box:
        high = np.array([self.rotation_step, self.zooming_step], np.float32)
        return spaces.Box(-high, high)


class TargetStatePublic(EntityState):
    """A target as others see it: its `sight_range`, and whether it `is_loaded` with cargo.

    Args:
        state: Its values, from an observation or a state, without the flag.
        index: Its number among its kind.
    """

    __slots__ = ()
    DIM = len(at.PUBLIC["target"])
    sight_range = _value(at.SIGHT_RANGE)

    @property
    def is_loaded(self) -> bool:
        return bool(self._block[at.IS_LOADED])


class TargetStatePrivate(TargetStatePublic):
    """A target as it knows itself.

    Args:
        state: Its values, from an observation or a state, without the flag.
        index: Its number among its kind.

    Attributes:
        step_size, action_space: The farthest that it moves in a step.
        capacity: The units of cargo that it can carry, 1 or 2.
        goal_bits: For each warehouse, the units that it carries there.
        empty_bits: For each warehouse, whether it has found that one empty.
    """

    __slots__ = ()
    DIM = at.TARGET_PRIVATE
    step_size = _value(at.STEP_SIZE)

    @property
    def capacity(self) -> int:
        return int(self._block[at.CAPACITY])

    @property
    def goal_bits(self) -> Array:
        return self._block[at.GOAL_BITS :][: at.NUM_WAREHOUSES].astype(np.int64)

    @property
    def empty_bits(self) -> Array:
        return self._block[at.EMPTY_BITS :][: at.NUM_WAREHOUSES].astype(bool)

    @property
    def action_space(self) -> spaces.Box:
        return spaces.Box(-self.step_size, self.step_size, (2,), np.float32)
