"""What a camera sees from a pose, given the shadows of the obstacles around it."""

import math
from typing import NamedTuple

from mate_like.core.arrays import Array
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.agents.expert.notes import HORIZON, SHADOW_BINS, STAGES, TIMES
from mate_like.envs.tracking.observations.reading import (
    obstacle_block,
    offset,
    orientation,
    own_state,
    sight_range,
)
from mate_like.envs.tracking.rules.sensing import in_sector
from mate_like.kernels.geometry import bearing, direction, length
from mate_like.kernels.jit import Record, inline
from mate_like.kernels.vectors import Vector, bearings, look_up

_BINS_PER_DEGREE = SHADOW_BINS / 360


class Sector(NamedTuple):
    """The fields of a camera that `in_sector` reads."""

    facing_x: float
    facing_y: float
    cos_half_angle: float
    sight_range: float


@inline
def cast_shadows(me: Record, observation: Array, shadows: Array) -> None:
    """For each bearing, the square of the distance to the nearest obstacle."""
    shadows[:] = math.inf
    for index in range(me.num_obstacles):
        obstacle = obstacle_block(me, observation, True, index)
        x, y = offset(obstacle, own_state(observation))
        distance = length(x, y)
        if not (obstacle[at.FLAG] and 0 < obstacle[at.RADIUS] < distance < math.inf):
            continue
        centre = (bearing(x, y) + 180) * _BINS_PER_DEGREE
        half = math.degrees(math.asin(obstacle[at.RADIUS] / distance)) * _BINS_PER_DEGREE
        for place in range(round(centre - half), round(centre + half)):
            shadows[place % SHADOW_BINS] = min(shadows[place % SHADOW_BINS], distance**2)


@inline
def in_shadow(camera: Record, angles: Vector, squared_distances: Vector) -> int:
    return int(squared_distances > look_up(camera.shadows, (angles + 180.0) * _BINS_PER_DEGREE))


@inline
def range_at(state: Array, viewing_angle: float) -> float:
    """The sight range that a camera would have at another viewing angle."""
    return sight_range(state) * math.sqrt(state[at.VIEWING_ANGLE] / viewing_angle)


@inline
def _sector(state: Array, heading: float, viewing_angle: float) -> Sector:
    facing_x, facing_y = direction(heading)
    cosine = direction(viewing_angle / 2)[0]
    return Sector(facing_x, facing_y, cosine, range_at(state, viewing_angle))


@inline
def present_sector(camera: Record) -> Sector:
    return _sector(camera.state, orientation(camera.state), camera.state[at.VIEWING_ANGLE] * 1.0)


@inline
def planned_pose(camera: Record, step: int) -> tuple[float, float]:
    """The orientation and viewing angle. After its plan ends, a camera is taken to stay."""
    ahead, stage = min(step - camera.planned, HORIZON), 1
    while stage < STAGES - 1 and TIMES[stage] < ahead:
        stage += 1
    share = (ahead - TIMES[stage - 1]) / (TIMES[stage] - TIMES[stage - 1])
    before, after = camera.plan[stage - 1], camera.plan[stage]
    return before[0] + share * (after[0] - before[0]), before[1] + share * (after[1] - before[1])


@inline
def planned_sector(camera: Record, step: int) -> Sector:
    heading, viewing_angle = planned_pose(camera, step)
    return _sector(camera.state, heading, viewing_angle)


@inline
def in_view(camera: Record, sector: Sector, x: Vector, y: Vector) -> int:
    """A bit for each of these points that the camera sees."""
    x, y = x - camera.state[at.X], y - camera.state[at.Y]
    inside: int = in_sector(sector, x, y)
    if inside:
        inside &= ~in_shadow(camera, bearings(x, y), x * x + y * y)
    return inside
