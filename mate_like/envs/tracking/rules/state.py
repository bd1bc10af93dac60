"""The whole state as one vector, in MATE's layout."""

from mate_like.core.arrays import Array
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.observations.writing import (
    write_camera_private,
    write_disc,
    write_header,
    write_target_private,
)
from mate_like.envs.tracking.records import (
    CAMERA_PRIVATE,
    HEADER,
    NUM_WAREHOUSES,
    TARGET_PRIVATE,
    state_offsets,
)
from mate_like.envs.tracking.rules.motion import point
from mate_like.kernels.geometry import bearing
from mate_like.kernels.jit import Record, inline, kernel

_DISC = at.OBSTACLE_BLOCK - 1


@kernel
def write_states(
    start: int,
    stop: int,
    chosen: Array,
    worlds: Array,
    cameras: Array,
    targets: Array,
    obstacles: Array,
    states: Array,
) -> None:
    counts = cameras.shape[1], targets.shape[1], obstacles.shape[1]
    to_targets, to_obstacles, to_freights, to_bounties, to_remaining, _ = state_offsets(counts)
    for row in range(start, stop):
        world, state = chosen[row], states[row]
        write_header(state, counts, 0)
        for index, camera in enumerate(cameras[world]):
            write_camera_private(state[HEADER + CAMERA_PRIVATE * index :], camera)
        for index, target in enumerate(targets[world]):
            write_target_private(state[to_targets + TARGET_PRIVATE * index :], target)
            state[to_freights + index] = target.freight
            state[to_bounties + index] = target.bounty
        for index, obstacle in enumerate(obstacles[world]):
            write_disc(state[to_obstacles + _DISC * index :], obstacle)
        for index, units in enumerate(worlds[world].remaining.flat):
            state[to_remaining + index] = units


@inline
def restore(state: Array, world: Record, cameras: Array, targets: Array, obstacles: Array) -> None:
    counts = len(cameras), len(targets), len(obstacles)
    to_targets, to_obstacles, to_freights, to_bounties, to_remaining, _ = state_offsets(counts)
    world.undelivered = 0
    for index, camera in enumerate(cameras):
        _read_camera(state[HEADER + CAMERA_PRIVATE * index :], camera)
    for index, target in enumerate(targets):
        _read_target(state[to_targets + TARGET_PRIVATE * index :], target)
        target.freight = state[to_freights + index]
        target.bounty = state[to_bounties + index]
        world.undelivered += target.weight
    for index, obstacle in enumerate(obstacles):
        _read_disc(state[to_obstacles + _DISC * index :], obstacle)
    for index, units in enumerate(state[to_remaining:]):
        world.remaining[index // NUM_WAREHOUSES, index % NUM_WAREHOUSES] = units
        world.undelivered += int(units)


@inline
def _read_disc(block: Array, disc: Record) -> None:
    disc.x, disc.y, disc.radius = block[at.X], block[at.Y], block[at.RADIUS]


@inline
def _read_camera(block: Array, camera: Record) -> None:
    _read_disc(block, camera)
    camera.max_sight_range = block[at.MAX_SIGHT_RANGE]
    camera.rotation_step = block[at.ROTATION_STEP]
    camera.zooming_step = block[at.ZOOMING_STEP]
    point(camera, bearing(block[at.SIGHT_X], block[at.SIGHT_Y]), block[at.VIEWING_ANGLE])


@inline
def _read_target(block: Array, target: Record) -> None:
    target.x, target.y = block[at.X], block[at.Y]
    target.sight_range = block[at.SIGHT_RANGE]
    target.step_size = block[at.STEP_SIZE]
    target.capacity = block[at.CAPACITY]
    for warehouse in range(NUM_WAREHOUSES):
        target.empty_bits[warehouse] = block[at.EMPTY_BITS + warehouse] > 0
        if block[at.GOAL_BITS + warehouse] > 0:
            target.goal = warehouse
            target.weight = block[at.GOAL_BITS + warehouse]
