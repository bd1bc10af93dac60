"""Finds each entity a place in its area. Fixed entities stand where they are, and others yield.

`taken` has the rows X, Y and RADIUS, and a column for each area: those of cameras, then obstacles,
then targets. It holds the fixed entities from the start, and each disc once it is placed.
"""

from mate_like.core.arrays import Array
from mate_like.envs.tracking.observations.writing import write_disc
from mate_like.envs.tracking.records import (
    FAR_AWAY,
    MAX_VIEWING_ANGLE,
    NUM_WAREHOUSES,
    RADIUS,
    TERRAIN_SIZE,
    WAREHOUSE_RADIUS,
    WAREHOUSES,
    X,
    Y,
)
from mate_like.envs.tracking.rules.motion import any_near, point
from mate_like.kernels.geometry import clip, length, overlaps
from mate_like.kernels.jit import Record, inline
from mate_like.kernels.randomness import below, uniform

_TRIES = 500
_MOST_FAILURES, _TRIES_IN_A_CROWD = 32, 20  # so that a full terrain costs little more than any
_YARD_RADIUS = 0.75 * WAREHOUSE_RADIUS  # kept clear around each warehouse's centre
_MARGIN = 1.2  # radii between a disc's centre and the edge of the terrain


@inline
def scatter(
    world: Record,
    settings: Record,
    cameras: Array,
    targets: Array,
    obstacles: Array,
    areas: Array,
    fixed: Array,
    taken: Array,
) -> None:
    """Place all entities. `areas` and `fixed` come from `areas.py`, and `taken` is scratch."""
    discs = range(len(cameras) + len(obstacles))
    for column in range(len(areas)):
        taken[X, column], taken[Y, column] = fixed[X, column], fixed[Y, column]
        is_camera = column < len(cameras)
        taken[RADIUS, column] = settings.camera_radius if is_camera else fixed[RADIUS, column]
    _place_cameras(world, settings, cameras, areas, taken, discs)
    _place_obstacles(world, settings, obstacles, areas, fixed, taken, discs)
    _place_targets(world, settings, targets, areas, taken, discs)


@inline
def _place_cameras(
    world: Record, settings: Record, cameras: Array, areas: Array, taken: Array, discs: range
) -> None:
    _assign_areas(world, settings, cameras, 0)
    points, failures = range(discs.stop, len(areas)), 0
    for index, camera in enumerate(cameras):
        area, room = areas[camera.area], camera.radius + settings.target_step_size
        taken[X, camera.area] = FAR_AWAY
        tries, fits = _tries(area, index, failures), False
        for attempt in range(2 * tries):
            _drop(world, camera, camera.radius, camera.radius, area)
            orientation = camera.rotation_step * below(world, int(360 / camera.rotation_step))
            point(camera, orientation, uniform(world, camera.min_viewing_angle, MAX_VIEWING_ANGLE))
            fits = _has_room(camera, room, taken, discs) and _keeps_apart(cameras, index, areas)
            if (fits or attempt >= tries - 1) and _is_harmless(camera, taken, points):
                break
        failures += not (fits or _is_fixed(area))
        write_disc(taken[:, camera.area], camera)


@inline
def _place_obstacles(
    world: Record,
    settings: Record,
    obstacles: Array,
    areas: Array,
    fixed: Array,
    taken: Array,
    discs: range,
) -> None:
    _assign_areas(world, settings, obstacles, discs.stop - len(obstacles))
    points, failures = range(discs.stop, len(areas)), 0
    least, most = settings.obstacle_radii[0], settings.obstacle_radii[1]
    gap = settings.target_step_size
    for index, obstacle in enumerate(obstacles):
        area = areas[obstacle.area]
        taken[X, obstacle.area] = FAR_AWAY
        tries, fits, had_a_chance = _tries(area, index, failures), False, False
        for attempt in range(2 * tries):
            obstacle.radius = uniform(world, least, most)
            _drop(world, obstacle, obstacle.radius, least, area)
            room = obstacle.radius + gap
            fits = _has_room(obstacle, room, taken, discs)
            if (fits or attempt >= tries) and _is_harmless(obstacle, taken, points):
                break
            if not (had_a_chance or _is_fixed(area)) and _is_harmless(obstacle, taken, points):
                had_a_chance = _has_room(obstacle, room, fixed, discs)
            # MATE leaves out one that chance crowded out. One that never had room must overlap.
            is_last = attempt == tries - 1
            if is_last and had_a_chance and not _is_filled(area, least + gap, taken, discs):
                obstacle.radius = 0.0
                break
        else:
            obstacle.radius = least
        failures += not (fits or _is_fixed(area))
        write_disc(taken[:, obstacle.area], obstacle)


@inline
def _place_targets(
    world: Record, settings: Record, targets: Array, areas: Array, taken: Array, discs: range
) -> None:
    _assign_areas(world, settings, targets, discs.stop)
    failures = 0
    for index, target in enumerate(targets):
        area = areas[target.area]
        for _ in range(_tries(area, index, failures)):
            _drop(world, target, 0.0, 0.0, area)
            if _has_room(target, 0.0, taken, discs):
                break
        else:
            failures += not _is_fixed(area)


@inline
def _assign_areas(world: Record, settings: Record, entities: Array, first: int) -> None:
    for index in range(len(entities)):
        other = below(world, index + 1) if settings.shuffle_entities else index
        entities[index].area = entities[other].area
        entities[other].area = first + index


@inline
def _is_fixed(area: Array) -> bool:
    return bool(area[0] == area[1] and area[2] == area[3])


@inline
def _tries(area: Array, index: int, failures: int) -> int:
    """A fixed entity redraws only its size or view, so few of them get a long search."""
    searches = index if _is_fixed(area) else failures
    return _TRIES if searches < _MOST_FAILURES else _TRIES_IN_A_CROWD


@inline
def _drop(world: Record, entity: Record, radius: float, least_radius: float, area: Array) -> None:
    if _is_fixed(area):
        radius = least_radius = 0.0
    entity.x = _coordinate(world, area[0], area[1], radius, least_radius)
    entity.y = _coordinate(world, area[2], area[3], radius, least_radius)


@inline
def _coordinate(world: Record, low: float, high: float, radius: float, least: float) -> float:
    """It keeps off the edge of the terrain, unless even the least radius would leave the range."""
    value = uniform(world, low, high)
    if max(low, -high) > TERRAIN_SIZE - _MARGIN * least:
        return value
    limit = TERRAIN_SIZE - _MARGIN * radius
    return clip(value, -limit, limit)


@inline
def _has_room(entity: Record, room: float, taken: Array, discs: range) -> bool:
    for warehouse in range(NUM_WAREHOUSES):
        x, y = entity.x - WAREHOUSES[warehouse, X], entity.y - WAREHOUSES[warehouse, Y]
        if overlaps(x, y, room + _YARD_RADIUS):
            return False
    return not any_near(entity.x, entity.y, room, taken, discs)


@inline
def _keeps_apart(cameras: Array, index: int, areas: Array) -> bool:
    """From the cameras before it and, if it can move, from the fixed ones that come later."""
    camera = cameras[index]
    for other in cameras[:index]:
        apart = length(camera.x - other.x, camera.y - other.y)
        if apart < 0.1 * min(camera.sight_range, other.sight_range):
            return False
    if not _is_fixed(areas[camera.area]):
        for other in cameras[index + 1 :]:
            area = areas[other.area]
            x, y = camera.x - area[0], camera.y - area[2]
            if _is_fixed(area) and overlaps(x, y, 0.1 * camera.sight_range):
                return False
    return True


@inline
def _is_harmless(disc: Record, taken: Array, points: range) -> bool:
    """Whether it covers neither a fixed target nor a whole warehouse."""
    for warehouse in range(NUM_WAREHOUSES):
        x, y = abs(disc.x - WAREHOUSES[warehouse, X]), abs(disc.y - WAREHOUSES[warehouse, Y])
        if overlaps(x + WAREHOUSE_RADIUS, y + WAREHOUSE_RADIUS, disc.radius):
            return False
    return not any_near(disc.x, disc.y, disc.radius, taken, points)


@inline
def _is_filled(area: Array, room: float, taken: Array, discs: range) -> bool:
    """Whether a single disc leaves no room anywhere in the area."""
    for disc in discs:
        x = max(taken[X, disc] - area[0], area[1] - taken[X, disc])
        y = max(taken[Y, disc] - area[2], area[3] - taken[Y, disc])
        if overlaps(x, y, room + taken[RADIUS, disc]):
            return True
    return False
