"""What can be said of each agent beyond its state."""

import math

from mate_like.core.arrays import Array
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.records import NOWHERE, NUM_WAREHOUSES, TERRAIN_SIZE, WAREHOUSES
from mate_like.envs.tracking.rules.cargo import warehouse_of
from mate_like.kernels.geometry import first_lanes, length
from mate_like.kernels.jit import Record, inline, kernel, record
from mate_like.kernels.simd import LANES, count_bits, load_bits

CAMERA_FIGURES = record(num_tracked="i8", unique_coverage="f8")
TARGET_FIGURES = record(
    warehouse_distances=("f8", NUM_WAREHOUSES),
    goal_distance="f8",
    normalized_goal_distance="f8",
    goal_progress="f8",
    goal="i8",
)


@kernel
def write_camera_figures(
    start: int, stop: int, chosen: Array, sights: Array, figures: Array
) -> None:
    num_cameras = figures.shape[1]
    num_targets = sights.shape[1] - num_cameras
    for row in range(start, stop):
        sees, team = sights[chosen[row], num_targets:], figures[row]
        for own in range(num_cameras):
            team[own].num_tracked = team[own].unique_coverage = 0
        for first in range(0, num_targets, LANES):
            once = twice = 0  # bits of the targets that at least so many cameras see
            for own in range(num_cameras):
                seen = load_bits(sees[own], first)
                once, twice = once | seen, twice | (once & seen)
            for own in range(num_cameras):
                seen = load_bits(sees[own], first) & first_lanes(num_targets - first)
                team[own].num_tracked += count_bits(seen)
                team[own].unique_coverage += count_bits(seen & ~twice)
        for own in range(num_cameras):
            team[own].unique_coverage /= num_targets


@kernel
def write_target_figures(
    start: int, stop: int, chosen: Array, targets: Array, figures: Array
) -> None:
    for row in range(start, stop):
        for index in range(targets.shape[1]):
            _describe(targets[chosen[row], index], figures[row, index])


@inline
def _describe(target: Record, figures: Record) -> None:
    heading_for, least = NOWHERE, math.inf  # the goal, or the nearest not known to be empty
    for warehouse in range(NUM_WAREHOUSES):
        x, y = WAREHOUSES[warehouse, at.X] - target.x, WAREHOUSES[warehouse, at.Y] - target.y
        distance = max(length(x, y) - at.WAREHOUSE_RADIUS, 0.0)
        figures.warehouse_distances[warehouse] = distance
        wanted = (warehouse == target.goal) | (
            (target.goal == NOWHERE) & (target.empty_bits[warehouse] == 0)
        )
        nearer = wanted & (distance < least)
        heading_for, least = (warehouse if nearer else heading_for), (distance if nearer else least)
    least = TERRAIN_SIZE if heading_for == NOWHERE else least
    figures.goal = target.goal
    figures.goal_distance = TERRAIN_SIZE if target.goal == NOWHERE else least
    figures.normalized_goal_distance = least / (2 * TERRAIN_SIZE)
    x, y = WAREHOUSES[heading_for, at.X] - target.x, WAREHOUSES[heading_for, at.Y] - target.y
    progress = (x * target.moved[0] + y * target.moved[1]) / (least + at.WAREHOUSE_RADIUS)
    # In a warehouse the goal has only just changed, so the last move says nothing about it.
    counts = (heading_for != NOWHERE) & (warehouse_of(target) == NOWHERE)
    figures.goal_progress = counts * progress / target.step_size


@kernel
def write_awaiting(
    start: int, stop: int, chosen: Array, worlds: Array, targets: Array, counts: Array
) -> None:
    """Undelivered units by destination, carried ones too."""
    for row in range(start, stop):
        remaining = worlds[chosen[row]].remaining
        for goal in range(NUM_WAREHOUSES):
            counts[row, goal] = 0
            for source in range(NUM_WAREHOUSES):
                counts[row, goal] += remaining[source, goal]
        for target in targets[chosen[row]]:
            counts[row, target.goal] += target.weight
