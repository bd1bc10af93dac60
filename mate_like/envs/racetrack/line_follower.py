"""The scripted racer."""

import math
from typing import Any

import numpy as np

from mate_like.agents.compiled import CompiledAgent, Shapes
from mate_like.agents.script import compile_script
from mate_like.core.arrays import Array
from mate_like.core.checks import real_number
from mate_like.core.errors import ConfigError
from mate_like.core.spec import GameSpec
from mate_like.envs.racetrack import track_view as at
from mate_like.envs.racetrack.records import MAX_SPEED, MAX_STEERING, MIN_SPEED, NOSE, STEP_SECONDS
from mate_like.kernels.geometry import clip, length
from mate_like.kernels.jit import Record, inline

# In metres. They come from a search on a third of DeepRacer's tracks.
_BERTH = 0.56  # between its way and an object's centre
_WIDEST = 0.3  # from the centre line, which leaves a wheel on the narrowest road
_MOVING_OUT, _MOVING_BACK = (1.55, 1.15), (-0.15, -0.75)  # with an object this far ahead
_SLOWING = 1.35, 0.85
_STANDING = 0.2  # metres a second that a box can seem to move at


@inline
def _ramp(value: float, ends: tuple[float, float]) -> float:
    """From 0 at the first end to 1 at the second."""
    return clip((value - ends[0]) / (ends[1] - ends[0]), 0.0, 1.0)


@inline
def _point(view: Array, number: int) -> tuple[float, float, float]:
    """One of the centre line's points, and its way from the nose. Number -1 is beside the nose."""
    if number < 0:
        offset = view[at.OFFSET] / 2
        return NOSE - offset * view[at.HEADING_SIN], -offset * view[at.HEADING_COS], 0.0
    distance = at.LOOK_AHEAD[number]
    place = at.POINTS + 2 * number
    return view[place] * distance + NOSE, view[place + 1] * distance, distance


@inline
def _on_the_road(view: Array, x: float, y: float) -> tuple[float, float]:
    """How far a point is along the centre line from the nose, and how far to its left."""
    least, along, aside = math.inf, 0.0, 0.0
    for number in range(len(at.LOOK_AHEAD)):
        from_x, from_y, before = _point(view, number - 1)
        to_x, to_y, after = _point(view, number)
        dx, dy, own_x, own_y = to_x - from_x, to_y - from_y, x - from_x, y - from_y
        share = (own_x * dx + own_y * dy) / max(dx * dx + dy * dy, 1e-12)
        share = clip(share, 0.0 if number else -2.0, 1.0)  # the first stretch goes on backwards
        gap = length(own_x - share * dx, own_y - share * dy)
        if gap < least:
            least, along = gap, before + share * (after - before)
            aside = math.copysign(gap, dx * own_y - dy * own_x)
    return along, aside


@inline
def _time_the_next(me: Record, view: Array, along: float) -> None:
    """Follow the speed of the next object, from how its lead changes."""
    gained = (along - me.lead) / STEP_SECONDS
    speed = view[at.SPEED] * MAX_SPEED * view[at.HEADING_COS] + gained
    is_same = abs(gained) < MAX_SPEED
    me.their_speed = me.their_speed + 0.2 * (speed - me.their_speed) if is_same else 0.0
    me.lead = along


@inline
def _detour(me: Record, view: Array) -> tuple[float, float]:
    """How far left of the centre line to drive, and from 0 to 1 how near an object is."""
    shift = nearness = 0.0
    for place in range(at.OBJECTS, at.SIZE, 3):
        if view[place]:
            along, aside = _on_the_road(
                view, view[place + 1] * at.SIGHT, view[place + 2] * at.SIGHT
            )
            if place == at.OBJECTS:
                _time_the_next(me, view, along)
            side = 0.05 * view[at.OFFSET] - aside  # past a car in the middle, it keeps its side
            share = min(_ramp(along, _MOVING_OUT), 1 - _ramp(along, _MOVING_BACK))
            shift += share * math.copysign(clip(_BERTH - abs(aside), 0.0, _WIDEST), side)
            nearness = max(nearness, _ramp(along, _SLOWING))
    return shift, nearness


@inline
def _aim(view: Array, shift: float, nearness: float) -> float:
    """The curvature that leads to a point on its way, which is closer among objects."""
    near, middle, far = _point(view, 0), _point(view, 1), _point(view, 2)
    back = 0.62 * nearness
    dx = far[0] + back * (middle[0] - far[0]) - near[0]
    dy = far[1] + back * (middle[1] - far[1]) - near[1]
    sideways = shift / max(length(dx, dy), 1e-6)
    ahead = middle[0] + back * (near[0] - middle[0]) - sideways * dy
    left = middle[1] + back * (near[1] - middle[1]) + sideways * dx
    return 2 * left / (ahead * ahead + left * left + 1e-9)


@inline
def _follow_line(me: Record, notes: Array, view: Array, action: Array) -> None:
    shift, nearness = _detour(me, view)
    curvature, error = _aim(view, shift, nearness), nearness * (shift - view[at.OFFSET] / 2)
    steering = math.degrees(math.atan((0.5 - 0.1 * nearness) * curvature))
    steering += MAX_STEERING * (1.3 * error - 0.5 * view[at.STEERING])  # which makes up for its lag
    action[0] = clip(1.5 * steering, -MAX_STEERING, MAX_STEERING)
    ahead, left, _ = _point(view, 3)
    free = clip(1 - max(abs(math.atan2(left, ahead)), abs(curvature) / 2), 0.35, 1.0)
    careful = min(free, 1 - 0.6 * nearness) * clip(1 - 2.5 * abs(error), 0.4, 1.0)
    moving_along = max(me.their_speed - _STANDING, 0.0)  # what counts is how fast it closes in
    action[1] = min(me.top_speed * careful + moving_along, me.top_speed * free)


class LineFollower(CompiledAgent):
    """Follows the centre line, slows for bends and steers around objects.

    It reads the compact view of the track, whatever sensors the racers have.

    Args:
        top_speed: In metres per second.
    """

    TEAM = "racer"
    SCRIPT = compile_script(dict.fromkeys(["top_speed", "lead", "their_speed"], "f8"), _follow_line)
    SETTINGS = ("top_speed",)
    READS = "track_view"

    def __init__(self, seed: int | None = None, top_speed: float = 2.0) -> None:
        super().__init__(seed)
        self.top_speed = real_number("top_speed", top_speed, MIN_SPEED, MAX_SPEED)

    def shapes(self, game: GameSpec | None) -> Shapes:
        return Shapes(teammates=0, action=2)

    def reset(self, observation: Any) -> None:
        if np.shape(observation) != (at.SIZE,):
            raise ConfigError("One at a time, LineFollower needs the compact observation.")
        super().reset(observation)
