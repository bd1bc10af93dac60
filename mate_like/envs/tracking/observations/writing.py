"""Writes observations.

A world's `public` row holds every entity's block, flag included: cameras, obstacles, targets.
An observation copies from it the blocks that the agent sees.
"""

import numpy as np

from mate_like.core.arrays import Array
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.records import CAMERA_BLOCK, OBSTACLE_BLOCK, TARGET_BLOCK, Counts
from mate_like.kernels.jit import Record, inline, pasted
from mate_like.kernels.simd import copy_or_clear


@inline
def write_header(out: Array, counts: Counts, index: int) -> None:
    out[at.NUM_CAMERAS], out[at.NUM_TARGETS], out[at.NUM_OBSTACLES] = counts
    out[at.INDEX] = index
    for warehouse in range(at.NUM_WAREHOUSES):
        out[at.CENTRES + 2 * warehouse + at.X] = at.WAREHOUSES[warehouse, at.X]
        out[at.CENTRES + 2 * warehouse + at.Y] = at.WAREHOUSES[warehouse, at.Y]
    out[at.HALF_WIDTH] = at.WAREHOUSE_RADIUS


@inline
def write_disc(out: Array, disc: Record) -> None:
    out[at.X], out[at.Y], out[at.RADIUS] = disc.x, disc.y, disc.radius


@inline
def write_camera_public(out: Array, camera: Record) -> None:
    write_disc(out, camera)
    out[at.SIGHT_X] = camera.sight_range * camera.facing_x
    out[at.SIGHT_Y] = camera.sight_range * camera.facing_y
    out[at.VIEWING_ANGLE] = camera.viewing_angle


@inline
def write_camera_private(out: Array, camera: Record) -> None:
    write_camera_public(out, camera)
    out[at.MAX_SIGHT_RANGE] = camera.max_sight_range
    out[at.ROTATION_STEP] = camera.rotation_step
    out[at.ZOOMING_STEP] = camera.zooming_step


@inline
def write_target_public(out: Array, target: Record) -> None:
    out[at.X], out[at.Y] = target.x, target.y
    out[at.SIGHT_RANGE] = target.sight_range
    out[at.IS_LOADED] = target.weight > 0


@inline
def write_target_private(out: Array, target: Record) -> None:
    write_target_public(out, target)
    out[at.STEP_SIZE] = target.step_size
    out[at.CAPACITY] = target.capacity
    for warehouse in range(at.NUM_WAREHOUSES):
        out[at.GOAL_BITS + warehouse] = 0
        out[at.EMPTY_BITS + warehouse] = target.empty_bits[warehouse]
    out[at.GOAL_BITS + max(target.goal, 0)] = target.weight  # which is 0 without a goal


@inline
def publish_obstacles(public: Array, cameras: Array, obstacles: Array) -> None:
    public[:] = 1.0  # the flags
    for index in range(len(obstacles)):
        write_disc(public[CAMERA_BLOCK * len(cameras) + OBSTACLE_BLOCK * index :], obstacles[index])


@inline
def publish_agents(public: Array, cameras: Array, targets: Array) -> None:
    for index in range(len(cameras)):
        write_camera_public(public[CAMERA_BLOCK * index :], cameras[index])
    rest = public[len(public) - TARGET_BLOCK * len(targets) :]
    for index in range(len(targets)):
        write_target_public(rest[TARGET_BLOCK * index :], targets[index])


@inline
def write_entities(out: Array, is_camera: bool, counts: Counts, public: Array, sees: Array) -> None:
    """Fill in opponents, obstacles and teammates after an agent's private block."""
    num_cameras, num_targets, num_obstacles = counts
    cameras, obstacles = CAMERA_BLOCK * num_cameras, OBSTACLE_BLOCK * num_obstacles
    to_cameras, to_targets, to_obstacles = at.part_starts(is_camera, counts)

    of_targets = range(num_targets)
    of_cameras = range(num_targets, num_targets + num_cameras)
    of_obstacles = range(num_targets + num_cameras, num_targets + num_cameras + num_obstacles)
    _copy_seen(sees, of_targets, TARGET_BLOCK, public, cameras + obstacles, out, to_targets)
    _copy_seen(sees, of_cameras, CAMERA_BLOCK, public, 0, out, to_cameras)
    _copy_seen(sees, of_obstacles, OBSTACLE_BLOCK, public, cameras, out, to_obstacles)


@pasted
def _copy_seen(
    sees: Array, columns: range, width: int, public: Array, start: int, out: Array, to: int
) -> None:
    """Copy the blocks of one kind of entity, from `public[start:]` to `out[to:]`."""
    last, offset = columns.stop - 1, 0
    for column in range(columns.start, last):
        # 8 values are one instruction, and the next block overwrites the excess.
        copy_or_clear(sees[np.uint64(column)], 8, public, start + offset, out, to + offset)
        offset += width
    if last >= columns.start:
        copy_or_clear(sees[np.uint64(last)], width, public, start + offset, out, to + offset)


@inline
def observe_cameras(
    out: Array, counts: Counts, cameras: Array, public: Array, sights: Array
) -> None:
    """Rows that are too short for the other entities get the agent's own state alone."""
    for index in range(len(cameras)):
        write_header(out[index], counts, index)
        write_camera_private(out[index, at.HEADER :], cameras[index])
        if out.shape[1] > at.HEADER + at.CAMERA_PRIVATE:
            write_entities(out[index], True, counts, public, sights[counts[1] + index])


@inline
def observe_targets(
    out: Array, counts: Counts, targets: Array, public: Array, sights: Array
) -> None:
    for index in range(len(targets)):
        write_header(out[index], counts, index)
        write_target_private(out[index, at.HEADER :], targets[index])
        if out.shape[1] > at.HEADER + at.TARGET_PRIVATE:
            write_entities(out[index], False, counts, public, sights[index])
