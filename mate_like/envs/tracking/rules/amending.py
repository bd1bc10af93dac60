"""Checks what a user's rule has written into the records, and works out what follows from it."""

from mate_like.core.arrays import Array
from mate_like.envs.tracking.observations.writing import publish_obstacles
from mate_like.envs.tracking.records import MAX_VIEWING_ANGLE, TERRAIN_SIZE
from mate_like.envs.tracking.rules.motion import point
from mate_like.envs.tracking.rules.placing import map_out
from mate_like.kernels.jit import inline, kernel

_MOST = 1e13

# What a rule may write, with the least and the most of each.
LIMITS = {
    "camera": {
        "location": (-TERRAIN_SIZE, TERRAIN_SIZE),
        "radius": (0, TERRAIN_SIZE),
        "orientation": (-_MOST, _MOST),
        "viewing_angle": (-_MOST, _MOST),
        "min_viewing_angle": (1e-3, MAX_VIEWING_ANGLE),
        "max_sight_range": (0, 1e6),
        "rotation_step": (0, 1e6),
        "zooming_step": (0, 1e6),
    },
    "target": {
        "location": (-TERRAIN_SIZE, TERRAIN_SIZE),
        "sight_range": (0, 1e6),
        "step_size": (0, 1e6),
        "freight": (0, _MOST),
        "bounty": (0, _MOST),
    },
    "obstacle": {
        "location": (-TERRAIN_SIZE, TERRAIN_SIZE),
        "radius": (0, TERRAIN_SIZE),
        "transmittance": (0, 1),
    },
}


@kernel
def count_outside(values: Array, low: float, high: float) -> int:
    """How many of these `(worlds, entities)` are out of range. NaN is."""
    outside = 0
    for world in range(values.shape[0]):
        for entity in range(values.shape[1]):
            outside += not ((values[world, entity] >= low) & (values[world, entity] <= high))
    return outside


@inline
def _least_transmittance(obstacles: Array, otherwise: float) -> float:
    least = 1.0 if len(obstacles) else otherwise
    for obstacle in obstacles:
        least = min(least, obstacle.transmittance)
    return least


@kernel
def follow_changes(
    start: int,
    stop: int,
    chosen: Array,
    of_lenses: bool,
    of_places: bool,
    of_obstacles: bool,
    worlds: Array,
    all_cameras: Array,
    all_targets: Array,
    all_obstacles: Array,
    all_places: Array,
    all_public: Array,
) -> None:
    for index in chosen[start:stop]:
        cameras, obstacles = all_cameras[index], all_obstacles[index]
        if of_lenses:
            for camera in cameras:
                point(camera, camera.orientation, camera.viewing_angle)
        if of_places:
            map_out(all_places[index], cameras, all_targets[index], obstacles)
        if of_obstacles:
            publish_obstacles(all_public[index], cameras, obstacles)
            worlds[index].transmittance = _least_transmittance(
                obstacles, worlds[index].transmittance
            )
