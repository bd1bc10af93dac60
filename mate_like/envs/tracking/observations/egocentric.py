"""Observations in an agent's own frame, of one size for any numbers of entities."""

import math

import numpy as np

from mate_like.core.arrays import Array
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.observations.reading import (
    camera_block,
    obstacle_block,
    offset,
    own_state,
    sight_range,
    target_block,
)
from mate_like.envs.tracking.records import NUM_WAREHOUSES, TERRAIN_SIZE, WAREHOUSES
from mate_like.kernels.geometry import bearing, clip, direction, length
from mate_like.kernels.jit import Record, inline, kernel, record
from mate_like.kernels.vectors import WIDTH, Vector, fill, larger, load, smaller, where

CAMERA_VIEW = record(
    in_view=("f4", (8, 4)),  # targets by bearing across the sector, and by share of the range
    also_in_view=("f4", (4, 2)),  # those of them in the sector of a teammate that it sees
    around=("f4", (12, 3)),  # other targets, which only wider views or a memory show
    count="f4",
    mean_bearing="f4",
    mean_range="f4",
    zoom="f4",
    centre=("f4", 2),  # of the terrain: ahead and to the left
    towards_centre=("f4", 2),
    heading=("f4", 2),  # of four times the orientation, since the terrain has four equal sides
    free=("f4", 12),  # how far it could see in each direction
)
TARGET_VIEW = record(
    place=("f4", 2),
    goal=("f4", 2),  # its destination, or the nearest warehouse not known to be empty
    towards_goal=("f4", 2),
    goal_distance="f4",
    is_loaded="f4",
    is_large="f4",
    is_watched="f4",  # it is in the sector of a camera that it sees
    camera=("f4", 6),  # the nearest: direction, closeness, facing, and viewing angle
    free=("f4", 8),  # how far it could move in each direction
    cameras=("f4", (8, 2)),  # by direction, and by how directly they face it
    teammates=("f4", (8, 2)),  # by direction and distance
)
VIEWS = {"camera": CAMERA_VIEW, "target": TARGET_VIEW}
LIMIT = 4.0


def _rays(count: int) -> Array:
    """The x and then the y of evenly spread directions, repeated to fill a vector each."""
    cosines = np.cos(np.arange(count) * math.tau / count)
    sines = np.roll(cosines, count // 4)
    return np.array([np.resize(cosines, WIDTH), np.resize(sines, WIDTH)], np.float32)


_CAMERA_RAYS, _TARGET_RAYS = _rays(12), _rays(8)
Rays = tuple[Vector, Vector]


@inline
def _exact(value: float) -> float:
    """Rounded so that sums do not depend on the order of their terms."""
    return np.rint(value * 4096) / 4096  # type: ignore[no-any-return]


@inline
def tally(grid: Array, across: float, along: float, circular: bool, amount: float = 1.0) -> None:
    """Share one entity among the four cells nearest to a point of the unit square."""
    rows, columns = grid.shape
    if not (0 <= across <= 1 and along >= 0):
        return
    across = across * rows if circular else across * (rows - 1)
    along = min(along, 1.0) * (columns - 1)
    row, column = min(int(across), rows - (1 if circular else 2)), min(int(along), columns - 2)
    down, right = across - row, along - column
    for step, weight in ((0, amount * (1 - down)), (1, amount * down)):
        cells = grid[np.uint64(0 if row + step == rows else row + step)]
        cells[np.uint64(column)] += _exact(weight * (1 - right))
        cells[np.uint64(column + 1)] += _exact(weight * right)


@inline
def _to_walls(agent: Array, rays: Rays) -> Vector:
    """How far each ray runs from the agent to the terrain's edge."""
    return smaller(_to_wall(agent[at.X], rays[0]), _to_wall(agent[at.Y], rays[1]))


@inline
def _to_wall(place: float, way: Vector) -> Vector:
    ahead = where(way < 0.0, TERRAIN_SIZE + place, TERRAIN_SIZE - place)
    return ahead / (larger(way, 0.0 - way) + 1e-9)


@inline
def _stopped_by(disc: Array, agent: Array, rays: Rays, free: Vector) -> Vector:
    """The rays' lengths, given that one which hits the disc stops level with its centre."""
    x, y, radius = disc[at.X] - agent[at.X], disc[at.Y] - agent[at.Y], disc[at.RADIUS]
    along, across = rays[0] * x + rays[1] * y, rays[1] * x - rays[0] * y
    hit = (along > 0.0) & (across < radius) & (across > -radius)
    return where(hit & (along < free), along, free)


@inline
def _covers(camera: Array, point: Array) -> bool:
    x, y = offset(point, camera)
    distance, reach = length(x, y), sight_range(camera)
    ahead = x * camera[at.SIGHT_X] + y * camera[at.SIGHT_Y]
    widest = direction(camera[at.VIEWING_ANGLE] / 2)[0]
    return bool((distance <= reach) & (ahead >= distance * reach * widest))


@inline
def _view_of_camera(me: Record, observation: Array, view: Record) -> None:
    camera = own_state(observation)
    reach = sight_range(camera)
    farthest = camera[at.MAX_SIGHT_RANGE]
    angle = camera[at.VIEWING_ANGLE]
    cosine, sine = camera[at.SIGHT_X] / reach, camera[at.SIGHT_Y] / reach
    for index in range(me.num_targets):
        target = target_block(me, observation, True, index)
        if target[at.FLAG]:
            x, y = offset(target, camera)
            turn, distance = bearing(x * cosine + y * sine, y * cosine - x * sine), length(x, y)
            if abs(turn) > angle / 2 + 1e-3 or distance > reach + 1e-2 or target[at.FLAG] < 1:
                tally(
                    view.around, turn / 360 + 0.5, distance / farthest, True, target[at.FLAG] * 1.0
                )
                continue
            across = clip(turn / angle + 0.5, 0.0, 1.0)
            tally(view.in_view, across, distance / reach, False)
            if _teammate_covers(me, observation, target):
                tally(view.also_in_view, across, distance / reach, False)
            view.count += 1
            view.mean_bearing += _exact(2 * turn / angle)
            view.mean_range += _exact(distance / reach)
    view.mean_bearing /= max(view.count, 1)
    view.mean_range /= max(view.count, 1)
    view.count /= LIMIT
    view.zoom = angle / 90 - 1

    x, y = -camera[at.X] / TERRAIN_SIZE, -camera[at.Y] / TERRAIN_SIZE
    view.centre[0], view.centre[1] = x * cosine + y * sine, y * cosine - x * sine
    for axis in range(2):
        view.towards_centre[axis] = view.centre[axis] / max(length(x, y), 1e-6)
    double_x, double_y = cosine * cosine - sine * sine, 2 * cosine * sine
    view.heading[0], view.heading[1] = double_x**2 - double_y**2, 2 * double_x * double_y

    ahead, left = load(_CAMERA_RAYS, 0), load(_CAMERA_RAYS, WIDTH)
    rays = ahead * cosine - left * sine, ahead * sine + left * cosine
    free = smaller(_to_walls(camera, rays), farthest)
    for index in range(me.num_obstacles):
        free = _stopped_by(obstacle_block(me, observation, True, index), camera, rays, free)
    fill(view.free, free / farthest)


@inline
def _teammate_covers(me: Record, observation: Array, target: Array) -> bool:
    for index in range(me.num_cameras):
        teammate = camera_block(me, observation, True, index)
        if teammate[at.FLAG] and index != observation[at.INDEX] and _covers(teammate, target):
            return True
    return False


@inline
def _goal_of(target: Array) -> int:
    goal, least = 0, math.inf
    for warehouse in range(NUM_WAREHOUSES):
        cost = length(
            WAREHOUSES[warehouse, 0] - target[at.X], WAREHOUSES[warehouse, 1] - target[at.Y]
        )
        cost += 1e4 * target[at.EMPTY_BITS + warehouse] - 1e5 * target[at.GOAL_BITS + warehouse]
        if cost < least:
            goal, least = warehouse, cost
    return goal


@inline
def _view_of_target(me: Record, observation: Array, view: Record) -> None:
    target = own_state(observation)
    sight, goal, stride = target[at.SIGHT_RANGE], WAREHOUSES[_goal_of(target)], 0.2 * TERRAIN_SIZE
    distance = length(goal[at.X] - target[at.X], goal[at.Y] - target[at.Y])
    for axis in range(2):
        view.place[axis], view.goal[axis] = target[axis] / TERRAIN_SIZE, goal[axis] / TERRAIN_SIZE
        view.towards_goal[axis] = (goal[axis] - target[axis]) / max(distance, 1.0)
    view.goal_distance = distance / TERRAIN_SIZE - 1
    view.is_loaded, view.is_large = target[at.IS_LOADED], target[at.CAPACITY] - 1

    rays = load(_TARGET_RAYS, 0), load(_TARGET_RAYS, WIDTH)
    free = smaller(_to_walls(target, rays), stride)
    for index in range(me.num_obstacles):
        free = _stopped_by(obstacle_block(me, observation, False, index), target, rays, free)

    nearest = math.inf
    for index in range(me.num_cameras):
        camera = camera_block(me, observation, False, index)
        if camera[at.FLAG]:
            x, y = offset(camera, target)
            distance, reach = max(length(x, y), 1.0), sight_range(camera)
            facing_x, facing_y = camera[at.SIGHT_X] / reach, camera[at.SIGHT_Y] / reach
            directly = clip(0.5 - (x * facing_x + y * facing_y) / distance / 2, 0.0, 1.0)
            tally(view.cameras, bearing(x, y) / 360 + 0.5, directly, True)
            free = _stopped_by(camera, target, rays, free)
            view.is_watched = view.is_watched > 0 or _covers(camera, target)
            if distance < nearest:
                nearest, width = distance, camera[at.VIEWING_ANGLE] / at.MAX_VIEWING_ANGLE
                values = x / distance, y / distance, 1 - distance / sight, facing_x, facing_y, width
                for place in range(len(values)):
                    view.camera[place] = values[place]
    fill(view.free, free / stride)

    for index in range(me.num_targets):
        teammate = target_block(me, observation, False, index)
        if teammate[at.FLAG] and index != observation[at.INDEX]:
            x, y = offset(teammate, target)
            tally(view.teammates, bearing(x, y) / 360 + 0.5, length(x, y) / sight, True)


def _kernel_for(view_of: Record) -> Record:
    def describe(
        start: int, stop: int, sizes: Array, rows: Array, views: Array, out: Array
    ) -> None:
        limit, zero = np.float32(LIMIT), np.float32(0)
        for world in range(start, stop):
            for agent in range(rows.shape[1]):
                values = out[world, agent]
                values[:] = 0
                view_of(sizes[0], rows[world, agent], views[world, agent, 0])
                for place in range(len(values)):
                    value = values[place]  # NaN, if a wrapper has zeroed the agent's own state
                    values[place] = min(max(value, -limit), limit) if value == value else zero

    describe.__qualname__ = f"describe{view_of.__name__}"
    return kernel(describe)


KERNELS = {"camera": _kernel_for(_view_of_camera), "target": _kernel_for(_view_of_target)}
