"""Finds the parts of an observation, inside kernels."""

from mate_like.core.arrays import Array
from mate_like.envs.tracking import records as at
from mate_like.kernels.geometry import bearing, length
from mate_like.kernels.jit import Record, inline, pasted

# Fields of the reader's record, `me`. Kernels never index by the counts in an observation, which
# a wrapper or a faulty server could have changed.
SIZES = {"num_cameras": "i2", "num_targets": "i2", "num_obstacles": "i2"}


@inline
def _starts(me: Record, is_camera: bool) -> tuple[int, int, int]:
    return at.part_starts(is_camera, (me.num_cameras, me.num_targets, me.num_obstacles))


@pasted
def own_state(observation: Array) -> Array:
    return observation[at.HEADER :]


@pasted
def camera_block(me: Record, observation: Array, is_camera: bool, index: int) -> Array:
    return observation[_starts(me, is_camera)[0] + at.CAMERA_BLOCK * index :][: at.CAMERA_BLOCK]


@pasted
def target_block(me: Record, observation: Array, is_camera: bool, index: int) -> Array:
    return observation[_starts(me, is_camera)[1] + at.TARGET_BLOCK * index :][: at.TARGET_BLOCK]


@pasted
def obstacle_block(me: Record, observation: Array, is_camera: bool, index: int) -> Array:
    return observation[_starts(me, is_camera)[2] + at.OBSTACLE_BLOCK * index :][: at.OBSTACLE_BLOCK]


@inline
def offset(block: Array, origin: Array) -> tuple[float, float]:
    return block[at.X] * 1.0 - origin[at.X], block[at.Y] * 1.0 - origin[at.Y]


@inline
def sight_range(camera: Array) -> float:
    return length(camera[at.SIGHT_X] * 1.0, camera[at.SIGHT_Y] * 1.0)


@inline
def orientation(camera: Array) -> float:
    return bearing(camera[at.SIGHT_X] * 1.0, camera[at.SIGHT_Y] * 1.0)


@inline
def min_viewing_angle(camera: Array) -> float:
    """Of a camera's private block."""
    return float(camera[at.VIEWING_ANGLE] * (sight_range(camera) / camera[at.MAX_SIGHT_RANGE]) ** 2)
