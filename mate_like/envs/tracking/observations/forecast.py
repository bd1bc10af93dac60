"""Where a camera can expect targets to be, from how they were walking."""

import math

from mate_like.core.arrays import Array
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.observations.egocentric import LIMIT, tally
from mate_like.envs.tracking.observations.reading import (
    camera_block,
    own_state,
    sight_range,
    target_block,
)
from mate_like.envs.tracking.observations.recall import SEEN
from mate_like.envs.tracking.records import (
    NUM_WAREHOUSES,
    TERRAIN_SIZE,
    WAREHOUSE_RADIUS,
    WAREHOUSES,
)
from mate_like.kernels.geometry import bearing, clip, direction, length
from mate_like.kernels.jit import Record, inline, kernel, record

OUTLOOK = record(
    lost=("f4", (14, 3)),  # where targets that are out of sight should be, by bearing and range
    unwatched=("f4", (14, 4)),  # where the others will soon be, outside teammates' sectors
    watched=("f4", (8, 2)),  # and inside them
    drift=("f4", 2),  # of the targets in its own sector: to the left, and away
    pose=("f4", 4),  # its place and heading on the terrain, which make its messages mean something
)
# A target walks to `goal`, and then to one of the other warehouses, by `chances`.
ROUTE = record(
    x="f4",
    y="f4",
    dx="f4",
    dy="f4",
    speed="f4",
    age="i4",
    goal="i4",
    chances=("f4", NUM_WAREHOUSES),
)
SECTOR = record(x="f4", y="f4", ahead_x="f4", ahead_y="f4", reach="f4", cosine="f4")

_SOON = 3  # steps of the wrapper
_MISSED = 0.5  # what is left of a chance after a look finds nothing; an obstacle may hide it
_FAINT = 0.02


@inline
def _note_sector(camera: Array, sector: Record) -> None:
    sector.x, sector.y, sector.reach = camera[at.X], camera[at.Y], sight_range(camera)
    sector.ahead_x = camera[at.SIGHT_X] / sector.reach
    sector.ahead_y = camera[at.SIGHT_Y] / sector.reach
    sector.cosine = direction(camera[at.VIEWING_ANGLE] / 2)[0]


@inline
def _is_in_any(sectors: Array, x: float, y: float) -> bool:
    found = False
    for sector in sectors:
        across, along = x - sector.x, y - sector.y
        distance = length(across, along)
        ahead = across * sector.ahead_x + along * sector.ahead_y
        found |= (distance <= sector.reach) & (ahead >= distance * sector.cosine)
    return found


@inline
def _see(route: Record, target: Array) -> None:
    if route.age == 1:  # it was seen on the step before too
        dx, dy = target[at.X] - route.x, target[at.Y] - route.y
        is_turning = dx * route.dx + dy * route.dy < 0.5 * route.speed**2 or route.speed == 0
        share = 1.0 if is_turning else 0.4
        route.dx += share * (dx - route.dx)
        route.dy += share * (dy - route.dy)
        route.speed, best = length(route.dx, route.dy), -math.inf
        for warehouse in range(NUM_WAREHOUSES):
            x, y = WAREHOUSES[warehouse, 0] - route.x, WAREHOUSES[warehouse, 1] - route.y
            alignment = (x * route.dx + y * route.dy) / max(length(x, y), 1e-3)
            if alignment > best:
                best, route.goal = alignment, warehouse
    else:
        route.dx = route.dy = route.speed = 0
    route.x, route.y, route.age = target[at.X], target[at.Y], 0
    for warehouse in range(NUM_WAREHOUSES):
        route.chances[warehouse] = (warehouse != route.goal) / (NUM_WAREHOUSES - 1)


@inline
def _walk(x: float, y: float, goal: int, distance: float) -> tuple[float, float, float]:
    """Towards a warehouse. Returns the place, and the distance that is left over on arrival."""
    way_x, way_y = WAREHOUSES[goal, 0] - x, WAREHOUSES[goal, 1] - y
    whole = max(length(way_x, way_y), 1e-3)
    walked = min(distance, max(whole - WAREHOUSE_RADIUS, 0.0))
    return x + way_x * walked / whole, y + way_y * walked / whole, distance - walked


@inline
def _mark(grid: Array, own: Record, farthest: float, x: float, y: float, amount: float) -> None:
    """The cells are finer ahead of the camera than behind it."""
    x, y = x - own.x, y - own.y
    turn = bearing(x * own.ahead_x + y * own.ahead_y, y * own.ahead_x - x * own.ahead_y)
    across = 0.5 + 0.75 * turn / (abs(turn) + 90)
    distance = length(x, y) / farthest
    if distance < 1.2:
        tally(grid, clip(across, 0.0, 1.0), distance, True, amount)


@inline
def _foresee_seen(route: Record, sectors: Array, farthest: float, outlook: Record) -> None:
    own = sectors[0]
    x, y, _ = _walk(route.x, route.y, route.goal, _SOON * route.speed)
    if _is_in_any(sectors[1:], x, y):
        _mark(outlook.watched, own, farthest, x, y, 1.0)
    else:
        _mark(outlook.unwatched, own, farthest, x, y, 1.0)
    if _is_in_any(sectors[:1], route.x, route.y):
        x, y = route.x - own.x, route.y - own.y
        distance = max(length(x, y), 0.1 * farthest)
        outlook.drift[0] += 4 * (x * route.dy - y * route.dx) / distance**2
        outlook.drift[1] += 10 * (x * route.dx + y * route.dy) / (distance * farthest)


@inline
def _doubt(route: Record, sectors: Array) -> None:
    """It is out of sight on one more step, so it is hardly where a camera looks."""
    x, y, beyond = _walk(route.x, route.y, route.goal, route.age * route.speed)
    fading = 0.8 if route.speed == 0 else 0.98
    if beyond == 0 and _is_in_any(sectors, x, y):
        fading *= _MISSED
    for warehouse in range(NUM_WAREHOUSES):
        if beyond > 0 and route.chances[warehouse] > _FAINT:
            next_x, next_y, left_over = _walk(x, y, warehouse, beyond)
            if left_over > 0 or _is_in_any(sectors, next_x, next_y):
                route.chances[warehouse] *= _MISSED
        route.chances[warehouse] *= fading


@inline
def _foresee_lost(route: Record, own: Record, farthest: float, outlook: Record) -> None:
    x, y, beyond = _walk(route.x, route.y, route.goal, route.age * route.speed)
    if beyond == 0:
        x, y, _ = _walk(x, y, route.goal, route.speed)
        _mark(outlook.lost, own, farthest, x, y, route.chances.sum())
        return
    for warehouse in range(NUM_WAREHOUSES):
        if route.chances[warehouse] > _FAINT:
            next_x, next_y, _ = _walk(x, y, warehouse, beyond)
            _mark(outlook.lost, own, farthest, next_x, next_y, route.chances[warehouse])


@inline
def _foresee(
    me: Record, observation: Array, routes: Array, sectors: Array, outlook: Record, is_new: bool
) -> None:
    """`is_new` is False if this observation has been taken into account already."""
    camera, known = own_state(observation), 1
    _note_sector(camera, sectors[0])
    own = sectors[0]
    outlook.pose[0], outlook.pose[1] = own.x / TERRAIN_SIZE, own.y / TERRAIN_SIZE
    outlook.pose[2], outlook.pose[3] = own.ahead_x, own.ahead_y
    for index in range(me.num_cameras):
        teammate = camera_block(me, observation, True, index)
        if teammate[at.FLAG] > SEEN and index != observation[at.INDEX] and known < len(sectors):
            _note_sector(teammate, sectors[known])
            known += 1
    for index in range(me.num_targets):
        route, target = routes[index], target_block(me, observation, True, index)
        is_seen = target[at.FLAG] > SEEN
        if is_new and route.chances.sum() > _FAINT:
            route.age += 1
            if not is_seen:
                _doubt(route, sectors[:known])
        if is_new and is_seen:
            _see(route, target)
        if is_seen:
            _foresee_seen(route, sectors[:known], camera[at.MAX_SIGHT_RANGE], outlook)
        elif route.chances.sum() > _FAINT:
            _foresee_lost(route, own, camera[at.MAX_SIGHT_RANGE], outlook)


@kernel
def foresee(
    start: int,
    stop: int,
    sizes: Array,
    rows: Array,
    holding: Array,
    routes: Array,
    sectors: Array,
    outlooks: Array,
    out: Array,
) -> None:
    """`outlooks` is a view of `out`. Worlds that are `holding` learn nothing."""
    for world in range(start, stop):
        for agent in range(rows.shape[1]):
            values, outlook = out[world, agent], outlooks[world, agent, 0]
            values[:] = 0
            seen, known = rows[world, agent], routes[world, agent]
            _foresee(sizes[0], seen, known, sectors[world], outlook, not holding[world])
            for place in range(len(values)):
                value = values[place]  # NaN, if a wrapper has zeroed the agent's own state
                values[place] = clip(value, -LIMIT, LIMIT) if value == value else 0.0
