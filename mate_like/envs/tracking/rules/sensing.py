"""Who sees what."""

from typing import Any

import numpy as np

from mate_like.core.arrays import Array
from mate_like.envs.tracking.records import RADIUS, TRANSMITTANCE, Counts, X, Y
from mate_like.kernels.geometry import first_lanes, overlaps
from mate_like.kernels.jit import Record, inline
from mate_like.kernels.randomness import branch, fraction, mix
from mate_like.kernels.simd import LANES, Lanes, lanes, load_bits, lowest_bit, store_bits


@inline
def in_sector(camera: Record, x: Lanes, y: Lanes) -> Any:
    """For points given relative to the camera."""
    squared, ahead = x * x + y * y, x * camera.facing_x + y * camera.facing_y
    within_angle = (ahead >= 0.0) & (ahead * ahead >= squared * camera.cos_half_angle**2)
    return within_angle & (squared <= camera.sight_range**2)


@inline
def blocks(centre_x: Lanes, centre_y: Lanes, radius: Lanes, x: float, y: float) -> Any:
    """Whether the segment from the origin to (x, y) passes through these discs."""
    squared = x * x + y * y
    along, across = centre_x * x + centre_y * y, centre_x * y - centre_y * x
    return (along > 0.0) & (along < squared) & (across * across < radius * radius * squared)


@inline
def _in_shadow(camera: Record, column: int, places: Array, obstacles: range, luck: float) -> bool:
    """Whether an obstacle is in the way whose transmittance is at most `luck`."""
    x, y = places[X, column] - camera.x, places[Y, column] - camera.y
    blocked = 0
    for start in range(obstacles.start, obstacles.stop, LANES):
        centre_x, centre_y = lanes(places[X], start) - camera.x, lanes(places[Y], start) - camera.y
        in_the_way = blocks(centre_x, centre_y, lanes(places[RADIUS], start), x, y)
        blocked |= in_the_way & (lanes(places[TRANSMITTANCE], start) <= luck)
    return blocked != 0  # the padding has radius 0, and blocks nothing


@inline
def _bit_of(lane: int) -> int:
    return 1 << lane if 0 <= lane < LANES else 0


@inline
def cameras_look(
    world: Record, counts: Counts, cameras: Array, places: Array, sights: Array
) -> None:
    """The same state always gives the same views, because its luck is drawn from a key."""
    num_cameras, num_targets, num_obstacles = counts
    num_agents = num_targets + num_cameras
    obstacles = range(num_agents, num_agents + num_obstacles)
    luck = branch(world.sight_key, world.step)
    for own in range(num_cameras):
        camera, sees = cameras[own], sights[num_targets + own]
        for start in range(0, num_agents, LANES):
            x, y = lanes(places[X], start) - camera.x, lanes(places[Y], start) - camera.y
            seen = in_sector(camera, x, y) & first_lanes(num_agents - start)
            unchecked = seen if num_obstacles and world.transmittance < 1 else 0
            unchecked &= ~_bit_of(num_targets + own - start)  # nothing hides it from itself
            while unchecked:
                lane = lowest_bit(unchecked)
                column = start + lane
                chance = fraction(mix(luck + np.uint64(own * num_agents + column)))
                chance = chance if column < num_targets else 1.0  # only targets shine through
                seen ^= _in_shadow(camera, column, places, obstacles, chance) << lane
                unchecked &= unchecked - 1
            store_bits(sees, start, seen)
        for start in range(obstacles.start, obstacles.stop, LANES):
            x, y = lanes(places[X], start) - camera.x, lanes(places[Y], start) - camera.y
            reach = lanes(places[RADIUS], start) + camera.max_sight_range
            store_bits(sees, start, overlaps(x, y, reach))


@inline
def mark_tracked(targets: Array, sights: Array) -> None:
    for start in range(0, len(targets), LANES):
        tracked = 0
        for row in range(len(targets), len(sights)):
            tracked |= load_bits(sights[row], start)
        for lane in range(min(LANES, len(targets) - start)):
            targets[start + lane].is_tracked = tracked >> lane & 1


@inline
def targets_look(targets: Array, places: Array, sights: Array) -> None:
    for own in range(len(targets)):
        target = targets[own]
        for start in range(0, places.shape[1] - LANES, LANES):
            x, y = lanes(places[X], start) - target.x, lanes(places[Y], start) - target.y
            reach = lanes(places[RADIUS], start) + target.sight_range
            store_bits(sights[own], start, x * x + y * y <= reach * reach)
