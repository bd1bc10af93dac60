"""How guesses at a target are drawn and moved.

A particle walks to its goal, a warehouse, and there picks one of the other three. A drift is added
to its steps and is now and then drawn again. One that roams has its goal at the origin, and only
drifts.
"""

import numpy as np

from mate_like.core.arrays import Array
from mate_like.envs.tracking.agents.expert.notes import (
    DRIFT_X,
    DRIFT_Y,
    GOAL_X,
    GOAL_Y,
    PACKS,
    SPEED,
    WEIGHT,
    X,
    Y,
)
from mate_like.envs.tracking.records import (
    NUM_WAREHOUSES,
    TERRAIN_SIZE,
    WAREHOUSE_RADIUS,
    WAREHOUSES,
)
from mate_like.kernels.geometry import overlaps
from mate_like.kernels.jit import Record, inline
from mate_like.kernels.randomness import below, derive, fractions
from mate_like.kernels.vectors import (
    ALL_LANES,
    WIDTH,
    Vector,
    clamp,
    filled,
    larger,
    lengths,
    load,
    store,
    where,
)

_DRIFT = 0.6  # the most along each axis, in steps, of a particle that has a goal
_DRIFT_CHANGES = 0.08  # the chance of a new drift on each step
_CORNER = float(WAREHOUSES.max())
_ARRIVED = (_CORNER - WAREHOUSE_RADIUS) * _CORNER  # a coordinate times the goal's, at its door

# Each row has one number from every sixteenth of 0 to 1, so that a pack is an even sample.
_ROWS = 256
_NUMBERS = fractions(derive(np.arange(_ROWS * WIDTH, dtype=np.uint64), "particles"))
_LUCK = ((_NUMBERS.reshape(_ROWS, WIDTH).argsort() + 0.5) / WIDTH).astype(np.float32)


@inline
def luck(me: Record) -> Vector:
    return load(_LUCK, WIDTH * below(me, _ROWS))


@inline
def spread(me: Record, reach: Vector) -> Vector:
    """Numbers between `-reach` and `reach`."""
    return (luck(me) * 2.0 - 1.0) * reach


@inline
def _has_goal(pack: Array) -> int:
    return int(load(pack, GOAL_X) * load(pack, GOAL_X) > 0.0)


@inline
def _largest_drift(pack: Array) -> Vector:
    return load(pack, SPEED) * where(_has_goal(pack), _DRIFT, 1.0)


@inline
def _pull(pack: Array) -> tuple[Vector, Vector]:
    """A full step towards the goal."""
    x, y = load(pack, GOAL_X) - load(pack, X), load(pack, GOAL_Y) - load(pack, Y)
    scale = where(_has_goal(pack), load(pack, SPEED) / lengths(x, y), 0.0)
    return x * scale, y * scale


@inline
def _draw_drifts(me: Record, pack: Array, chosen: int) -> None:
    reach = _largest_drift(pack)
    store(pack, DRIFT_X, where(chosen, spread(me, reach), load(pack, DRIFT_X)))
    store(pack, DRIFT_Y, where(chosen, spread(me, reach), load(pack, DRIFT_Y)))


@inline
def scatter(me: Record, target: Record, pack: Array) -> None:
    """Draw particles where the target was last seen."""
    goal_x, goal_y, left = filled(0.0), filled(0.0), luck(me)
    for warehouse in range(NUM_WAREHOUSES):
        chosen = (left >= 0.0) & (left < target.chances[warehouse])
        goal_x = where(chosen, WAREHOUSES[warehouse, 0], goal_x)
        goal_y = where(chosen, WAREHOUSES[warehouse, 1], goal_y)
        left = left - target.chances[warehouse]
    store(pack, X, target.x)
    store(pack, Y, target.y)
    store(pack, GOAL_X, goal_x)
    store(pack, GOAL_Y, goal_y)
    store(pack, WEIGHT, 1 / (PACKS * WIDTH))
    if target.speed > 0:
        store(pack, SPEED, target.speed)
    else:  # a target has one of two capacities, and the larger halves its speed
        store(pack, SPEED, where(luck(me) < 0.5, me.top_speed, me.top_speed / 2))
    if target.streak and not target.is_sliding:
        pull_x, pull_y = _pull(pack)
        most = _largest_drift(pack)
        store(pack, DRIFT_X, clamp(target.velocity_x - pull_x, 0.0 - most, most))
        store(pack, DRIFT_Y, clamp(target.velocity_y - pull_y, 0.0 - most, most))
    else:
        _draw_drifts(me, pack, ALL_LANES)


@inline
def _go_around(discs: Array, x: Vector, y: Vector) -> tuple[Vector, Vector]:
    """Points inside a disc move to its rim, which over several steps is much like sliding."""
    for index in range(len(discs)):
        centre_x, centre_y, radius = discs[index, 0], discs[index, 1], discs[index, 2]
        across, along = x - centre_x, y - centre_y
        inside = overlaps(across, along, radius)
        if inside:
            scale = radius / lengths(across, along)
            x = where(inside, centre_x + across * scale, x)
            y = where(inside, centre_y + along * scale, y)
    return x, y


@inline
def _reload(me: Record, pack: Array) -> None:
    """The other warehouses are the goal mirrored in one axis, or in both."""
    goal_x, goal_y = load(pack, GOAL_X), load(pack, GOAL_Y)
    arrived = load(pack, X) * goal_x >= _ARRIVED
    arrived &= load(pack, Y) * goal_y >= _ARRIVED
    if arrived:
        choice = luck(me)
        store(pack, GOAL_X, where(arrived & (choice < 2 / 3), 0.0 - goal_x, goal_x))
        store(pack, GOAL_Y, where(arrived & (choice > 1 / 3), 0.0 - goal_y, goal_y))


@inline
def advance(me: Record, pack: Array, discs: Array, steps: int) -> None:
    """Move the particles by a few steps at once. `discs` has an x, y and radius in each row."""
    _draw_drifts(me, pack, luck(me) < steps * _DRIFT_CHANGES)
    pull_x, pull_y = _pull(pack)
    x, y, speed = pull_x + load(pack, DRIFT_X), pull_y + load(pack, DRIFT_Y), load(pack, SPEED)
    scale = speed * steps / larger(lengths(x, y), speed)
    x, y = _go_around(discs, load(pack, X) + x * scale, load(pack, Y) + y * scale)
    store(pack, X, clamp(x, -TERRAIN_SIZE, TERRAIN_SIZE))
    store(pack, Y, clamp(y, -TERRAIN_SIZE, TERRAIN_SIZE))
    _reload(me, pack)
