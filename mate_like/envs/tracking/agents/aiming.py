"""How scripted cameras steer."""

import math

from mate_like.core.arrays import Array
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.agents.random import draw_action
from mate_like.envs.tracking.observations.reading import min_viewing_angle
from mate_like.kernels.geometry import bearing, clip, direction, length, wrap
from mate_like.kernels.jit import Record, inline
from mate_like.kernels.randomness import random


@inline
def steer(camera: Array, turn: float, viewing_angle: float, action: Array) -> None:
    rotation_step, zooming_step = camera[at.ROTATION_STEP], camera[at.ZOOMING_STEP]
    action[0] = clip(wrap(turn), -rotation_step, rotation_step)
    action[1] = clip(viewing_angle - camera[at.VIEWING_ANGLE], -zooming_step, zooming_step)


@inline
def aim(camera: Array, x: float, y: float, action: Array) -> None:
    """At a point given relative to the camera, whose private block this is."""
    sight_x, sight_y = camera[at.SIGHT_X], camera[at.SIGHT_Y]
    turn = bearing(x * sight_x + y * sight_y, y * sight_x - x * sight_y)
    steer(camera, turn, _best_viewing_angle(camera, length(x, y)), action)


@inline
def _best_viewing_angle(camera: Array, distance: float) -> float:
    """The one that puts the point at the centre of the largest circle in the sector."""
    narrowest, reach = min_viewing_angle(camera), camera[at.MAX_SIGHT_RANGE]
    if distance * (1 + direction(narrowest / 2)[1]) >= reach:
        return narrowest
    wanted = narrowest * (reach / distance) ** 2  # angle * (1 + sin(angle / 2)) ** 2
    if wanted >= 4 * at.MAX_VIEWING_ANGLE:
        return at.MAX_VIEWING_ANGLE
    angle = min(wanted, 6 * math.sqrt(wanted))  # a first guess
    for _ in range(3):  # Newton's method
        cosine, sine = direction(angle / 2)
        slope = (1 + sine) * (1 + sine + math.radians(angle) * cosine)
        angle -= (angle * (1 + sine) ** 2 - wanted) / slope
    return angle


@inline
def wander(me: Record, camera: Array) -> None:
    """With nothing to aim at, keep the last action, and now and then draw another."""
    if random(me) < 0.1:
        draw_action(me, me.action, camera[at.ROTATION_STEP], camera[at.ZOOMING_STEP])
