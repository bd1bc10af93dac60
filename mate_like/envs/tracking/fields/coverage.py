"""The outline of a camera's view, and how deep inside it a target is."""

import math

import numpy as np

from mate_like.core.arrays import Array
from mate_like.kernels.geometry import direction
from mate_like.kernels.jit import Record, inline, kernel, record
from mate_like.kernels.vectors import (
    ALL_LANES,
    WIDTH,
    Vector,
    clamp,
    filled,
    lengths,
    load,
    root,
    smaller,
    store,
    where,
)

DISC = record(x="f8", y="f8", radius="f8")  # an obstacle, from where its camera stands


@inline
def _gather_discs(world: Record, camera: Record, obstacles: Array, discs: Array) -> int:
    """Those that cast a shadow in the camera's sector, at its greatest range. Returns how many."""
    cosine, count = camera.cos_half_angle, 0
    sine = math.sqrt(max(1 - cosine * cosine, 0.0))
    for index in range(len(obstacles) if world.transmittance < 1 else 0):
        obstacle, disc = obstacles[index], discs[count]
        x, y, radius = obstacle.x - camera.x, obstacle.y - camera.y, obstacle.radius
        disc.x, disc.y, disc.radius = x, y, radius
        ahead, aside = (
            x * camera.facing_x + y * camera.facing_y,
            y * camera.facing_x - x * camera.facing_y,
        )
        is_near = x * x + y * y < (camera.max_sight_range + radius) ** 2
        count += is_near & (abs(aside) * cosine - ahead * sine < radius)
    return count


@inline
def _ray(way: tuple[float, float], limit: float, side: float, discs: Array) -> float:
    """How far a unit ray goes, up to the near (side -1) or the far (+1) side of an obstacle."""
    x, y = way
    for disc in discs:
        along = disc.x * x + disc.y * y
        half_chord = disc.radius**2 - (disc.x * y - disc.y * x) ** 2
        if (along > 0) & (half_chord > 1e-4):  # a ray that only touches goes on
            limit = min(limit, along + side * math.sqrt(half_chord))
    return limit


@inline
def _is_within_angle(camera: Record, x: Vector, y: Vector) -> int:
    return x * camera.facing_x + y * camera.facing_y >= camera.cos_half_angle  # type: ignore[no-any-return]


@inline
def _to_ray(x: Vector, y: Vector, way: tuple[float, float], start: float, stop: float) -> Vector:
    """The squared distances from points to a stretch of a unit ray."""
    along = clamp(x * way[0] + y * way[1], start, stop)
    across, down = x - along * way[0], y - along * way[1]
    return across * across + down * down


@inline
def _to_arc(camera: Record, x: Vector, y: Vector, own: int, discs: Array) -> Vector:
    """The same to the nearest point of a disc's outline, if that is on the view's far edge.

    Disc -1 is that of the camera's greatest range.
    """
    centre_x, centre_y, radius = 0.0, 0.0, camera.max_sight_range
    if own >= 0:
        centre_x, centre_y, radius = discs[own].x, discs[own].y, discs[own].radius
    x, y = x - centre_x, y - centre_y
    distance = lengths(x, y)
    scale = radius / distance
    point_x, point_y = x * scale + centre_x, y * scale + centre_y
    reach = lengths(point_x, point_y)
    way_x, way_y = point_x / reach, point_y / reach
    on_edge = _is_within_angle(camera, way_x, way_y) & (x * way_x + y * way_y > 0.0)
    on_edge &= reach < camera.max_sight_range if own >= 0 else ALL_LANES
    for index, disc in enumerate(discs):
        along, across = way_x * disc.x + way_y * disc.y, way_y * disc.x - way_x * disc.y
        half_chord, beyond = disc.radius**2 - across * across, reach - along
        is_behind = (
            (along > 0.0) & (half_chord > 0.0) & (beyond > 0.0) & (beyond * beyond > half_chord)
        )
        on_edge &= ~is_behind if index != own else ALL_LANES
    return where(on_edge, (distance - radius) * (distance - radius), math.inf)


@inline
def _to_edge(camera: Record, x: Vector, y: Vector, discs: Array) -> Vector:
    """For this purpose the view reaches its maximum range, and shadows start behind obstacles."""
    limit, gaps = camera.max_sight_range, filled(math.inf)
    for side in (-0.5, 0.5):
        way = direction(camera.orientation + side * camera.viewing_angle)
        near, far = _ray(way, limit, -1.0, discs), _ray(way, limit, 1.0, discs)
        gaps = smaller(gaps, smaller(_to_ray(x, y, way, 0.0, near), _to_ray(x, y, way, far, far)))
    for own, disc in enumerate(discs):
        squared = disc.x**2 + disc.y**2
        if not 0 < disc.radius**2 < squared:
            continue
        touch = math.sqrt(squared - disc.radius**2)
        for side in (-disc.radius, disc.radius):
            way = (
                (disc.x * touch - disc.y * side) / squared,
                (disc.y * touch + disc.x * side) / squared,
            )
            if _is_within_angle(camera, way[0], way[1]):
                stop = _ray(way, limit, 1.0, discs)
                if touch < stop:
                    gaps = smaller(gaps, _to_ray(x, y, way, touch, stop))
        gaps = smaller(gaps, _to_arc(camera, x, y, own, discs))
    return smaller(gaps, _to_arc(camera, x, y, -1, discs))


@kernel
def write_soft_coverage(
    start: int,
    stop: int,
    chosen: Array,
    worlds: Array,
    all_cameras: Array,
    all_targets: Array,
    obstacles: Array,
    sights: Array,
    all_discs: Array,
    all_lanes: Array,
    scores: Array,
) -> None:
    """Each target's distance to the edge of each view, in radii of the sector's largest circle."""
    discs, lanes = all_discs[start], all_lanes[start]  # this thread's own
    for row in range(start, stop):
        world, targets = chosen[row], all_targets[chosen[row]]
        for first in range(0, len(targets), WIDTH):
            some = targets[first : first + WIDTH]
            for lane in range(WIDTH):
                target = some[min(lane, len(some) - 1)]
                lanes[0, lane], lanes[1, lane] = target.x, target.y
            x, y = load(lanes, 0), load(lanes, WIDTH)
            for own, camera in enumerate(all_cameras[world]):
                count = _gather_discs(worlds[world], camera, obstacles[world], discs)
                radius = camera.sight_range / (1 + 1 / direction(camera.viewing_angle / 2)[1])
                gaps = _to_edge(camera, x - camera.x, y - camera.y, discs[:count])
                store(lanes, 0, root(gaps) / radius)
                sees = sights[world, len(targets) + own, first:]
                for lane in range(len(some)):
                    scores[row, own, first + lane] = lanes[0, lane] * (2 * (sees[lane] != 0) - 1)


def scratch_for(rows: int, obstacles: int) -> tuple[Array, Array]:
    """For `write_soft_coverage`. Only one row of each is touched for each share of the rows."""
    return np.empty((rows, obstacles), DISC), np.empty((rows, 2, WIDTH), np.float32)


@kernel
def write_soft_scores(
    start: int, stop: int, chosen: Array, coverage: Array, seen: Array, scores: Array
) -> None:
    """The sum over the last axis of the pairs in view or, with none, tanh of the largest value."""
    for row in range(start, stop):
        for own in range(coverage.shape[1]):
            total, most, count = 0.0, -math.inf if coverage.shape[2] else 0.0, 0
            for other in range(coverage.shape[2]):
                value, is_seen = coverage[row, own, other], seen[row, own, other]
                total, most, count = total + value * is_seen, max(most, value), count + is_seen
            scores[row, own] = total if count else math.tanh(most)


@kernel
def trace_views(
    world: Record, cameras: Array, obstacles: Array, discs: Array, outlines: Array
) -> None:
    """Fill `(cameras, points, 2)` with the far edge of what each camera really sees."""
    for own, camera in enumerate(cameras):
        outline, count = outlines[own], _gather_discs(world, camera, obstacles, discs)
        for point in range(len(outline)):
            turn = (point / (len(outline) - 1) - 0.5) * camera.viewing_angle
            x, y = direction(camera.orientation + turn)
            reach = _ray((x, y), camera.sight_range, -1.0, discs[:count])
            outline[point, 0], outline[point, 1] = camera.x + reach * x, camera.y + reach * y
