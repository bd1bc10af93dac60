"""Finds the parts of an observation, inside kernels."""

from mate_like.core.arrays import Array
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.records import (
    CAMERA_BLOCK,
    CAMERA_PRIVATE,
    HEADER,
    OBSTACLE_BLOCK,
    TARGET_BLOCK,
    TARGET_PRIVATE,
)
from mate_like.kernels.geometry import bearing, length
from mate_like.kernels.jit import Record, inline, pasted

# Fields of the reader's record, `me`. Kernels never index by the counts in an observation, which
# a wrapper or a faulty server could have changed.
SIZES = {"num_cameras": "i2", "num_targets": "i2", "num_obstacles": "i2"}


@pasted
def own_state(observation: Array) -> Array:
    return observation[HEADER:]


@pasted
def target_block(me: Record, observation: Array, is_camera: bool, index: int) -> Array:
    start = HEADER + CAMERA_PRIVATE
    if not is_camera:
        start = len(observation) - TARGET_BLOCK * me.num_targets
    return observation[start + TARGET_BLOCK * index :][:TARGET_BLOCK]


@pasted
def camera_block(me: Record, observation: Array, is_camera: bool, index: int) -> Array:
    start = HEADER + TARGET_PRIVATE
    if is_camera:
        start = len(observation) - CAMERA_BLOCK * me.num_cameras
    return observation[start + CAMERA_BLOCK * index :][:CAMERA_BLOCK]


@pasted
def obstacle_block(me: Record, observation: Array, is_camera: bool, index: int) -> Array:
    start = HEADER + TARGET_PRIVATE + CAMERA_BLOCK * me.num_cameras
    if is_camera:
        start = HEADER + CAMERA_PRIVATE + TARGET_BLOCK * me.num_targets
    return observation[start + OBSTACLE_BLOCK * index :][:OBSTACLE_BLOCK]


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
