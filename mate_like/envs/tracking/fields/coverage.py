"""The outline of a camera's view, and how deep inside it a target is."""

import math

from mate_like.core.arrays import Array
from mate_like.kernels.geometry import clip, direction, length
from mate_like.kernels.jit import Record, inline, kernel


@inline
def _ray(camera: Record, x: float, y: float, limit: float, side: float, obstacles: Array) -> float:
    """How far a unit ray goes, up to the near (side -1) or the far (+1) side of an obstacle."""
    for obstacle in obstacles:
        centre_x, centre_y = obstacle.x - camera.x, obstacle.y - camera.y
        along = centre_x * x + centre_y * y
        half_chord = obstacle.radius**2 - (centre_x * y - centre_y * x) ** 2
        if along > 0 and half_chord > 1e-4:  # a ray that only touches goes on
            limit = min(limit, along + side * math.sqrt(half_chord))
    return limit


@inline
def _heading(camera: Record, turn: float) -> tuple[float, float]:
    return direction(camera.orientation + turn)


@inline
def _within_angle(camera: Record, x: float, y: float) -> bool:
    return bool(x * camera.facing_x + y * camera.facing_y >= camera.cos_half_angle)


@inline
def _measure_to_ray(
    camera: Record, x: float, y: float, start: float, stop: float, targets: Array, gaps: Array
) -> None:
    for index in range(len(targets)):
        target_x, target_y = targets[index].x - camera.x, targets[index].y - camera.y
        along = clip(target_x * x + target_y * y, start, stop)
        gaps[index] = min(gaps[index], length(target_x - along * x, target_y - along * y))


@inline
def _measure_to_arc(
    camera: Record, x: float, y: float, radius: float, targets: Array, obstacles: Array, gaps: Array
) -> None:
    """To the nearest point of a circle around (x, y), if that point is on the view's far edge."""
    for index in range(len(targets)):
        target_x, target_y = targets[index].x - camera.x - x, targets[index].y - camera.y - y
        distance = max(length(target_x, target_y), 1e-9)
        if abs(distance - radius) < gaps[index]:
            point_x, point_y = x + target_x * radius / distance, y + target_y * radius / distance
            reach = length(point_x, point_y)
            point_x, point_y = point_x / reach, point_y / reach
            edge = _ray(camera, point_x, point_y, camera.max_sight_range, 1.0, obstacles)
            if _within_angle(camera, point_x, point_y) and abs(edge - reach) < 1e-3:
                gaps[index] = abs(distance - radius)


@inline
def _measure_to_edge(camera: Record, targets: Array, obstacles: Array, gaps: Array) -> None:
    """For this purpose the view reaches its maximum range, and shadows start behind obstacles."""
    limit = camera.max_sight_range
    gaps[:] = math.inf
    for side in (-0.5, 0.5):
        x, y = _heading(camera, side * camera.viewing_angle)
        near = _ray(camera, x, y, limit, -1.0, obstacles)
        far = _ray(camera, x, y, limit, 1.0, obstacles)
        _measure_to_ray(camera, x, y, 0.0, near, targets, gaps)
        _measure_to_ray(camera, x, y, far, far, targets, gaps)
    for obstacle in obstacles:
        x, y = obstacle.x - camera.x, obstacle.y - camera.y
        squared = x * x + y * y
        if not 0 < obstacle.radius**2 < squared < (limit + obstacle.radius) ** 2:
            continue
        touch = math.sqrt(squared - obstacle.radius**2)
        for side in (-obstacle.radius, obstacle.radius):
            edge_x, edge_y = (x * touch - y * side) / squared, (y * touch + x * side) / squared
            if _within_angle(camera, edge_x, edge_y):
                stop = _ray(camera, edge_x, edge_y, limit, 1.0, obstacles)
                if touch < stop:
                    _measure_to_ray(camera, edge_x, edge_y, touch, stop, targets, gaps)
        _measure_to_arc(camera, x, y, obstacle.radius, targets, obstacles, gaps)
    _measure_to_arc(camera, 0.0, 0.0, limit, targets, obstacles, gaps)


@inline
def _casting_shadows(world: Record, obstacles: Array) -> int:
    return len(obstacles) if world.transmittance < 1 else 0


@kernel
def write_soft_coverage(
    start: int,
    stop: int,
    chosen: Array,
    worlds: Array,
    cameras: Array,
    targets: Array,
    obstacles: Array,
    sights: Array,
    scores: Array,
) -> None:
    """Each target's distance to the edge of each view, in radii of the sector's largest circle."""
    for row in range(start, stop):
        world = chosen[row]
        solid = obstacles[world, : _casting_shadows(worlds[world], obstacles[world])]
        for own, camera in enumerate(cameras[world]):
            gaps, sees = scores[row, own], sights[world, targets.shape[1] + own]
            _measure_to_edge(camera, targets[world], solid, gaps)
            radius = camera.sight_range / (1 + 1 / direction(camera.viewing_angle / 2)[1])
            for index in range(len(gaps)):
                gaps[index] *= (1 if sees[index] else -1) / radius


@kernel
def trace_views(world: Record, cameras: Array, obstacles: Array, outlines: Array) -> None:
    """Fill `(cameras, points, 2)` with the far edge of what each camera really sees."""
    solid = obstacles[: _casting_shadows(world, obstacles)]
    for own, camera in enumerate(cameras):
        outline = outlines[own]
        for point in range(len(outline)):
            x, y = _heading(camera, (point / (len(outline) - 1) - 0.5) * camera.viewing_angle)
            reach = _ray(camera, x, y, camera.sight_range, -1.0, solid)
            outline[point, 0], outline[point, 1] = camera.x + reach * x, camera.y + reach * y
