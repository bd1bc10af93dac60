"""Where a racer is along the road, and how far it has come.

The nearest point of the whole centre line can lie on a stretch that only passes close by. So a
racer's place is followed from step to step, and its progress grows no faster than it can drive.
"""

import math

from mate_like.envs.racetrack import geometry
from mate_like.envs.racetrack.geometry import CENTRE, Track, lap_length
from mate_like.envs.racetrack.records import MAX_SPEED, NOSE, STEP_SECONDS, WHEELS
from mate_like.kernels.geometry import clip, length
from mate_like.kernels.jit import Record, inline, kernel

_REACH = 0.6  # metres of centre line that are a car's own stretch, whatever the road's shape
ALMOST_A_LAP = 99.99  # a lap is completed by driving, never by being placed


@inline
def longest_step(world: Record) -> float:
    """The metres that the car covers in a step at its top speed."""
    return float(MAX_SPEED * world.speed_scale * STEP_SECONDS)


@inline
def metres_per_percent(world: Record, track: Track) -> float:
    """A race on an open track runs from its start position to the end of the road."""
    share = 1.0 if track[0][0].is_loop else max(1 - world.start_position, 1e-9)
    return share * lap_length(track) / 100


@inline
def arc_at(world: Record, track: Track, progress: float) -> float:
    line = world.start_position * lap_length(track)
    return float(line + progress * metres_per_percent(world, track))


@inline
def _progress_at(world: Record, track: Track, arc: float, before: float) -> float:
    """On a loop, the value for `arc` that is within half a lap of `before`."""
    progress = (arc - arc_at(world, track, 0.0)) / metres_per_percent(world, track)
    if track[0][0].is_loop:
        return progress - 100 * math.floor((progress - before) / 100 + 0.5)
    return 100.0 if arc >= lap_length(track) - 1e-9 else progress


@inline
def next_progress(world: Record, track: Track, car: Record) -> float:
    """What a cut corner gains at once is handed out over the next steps. It may pass 100."""
    if car.reached >= 100 and not track[0][0].is_loop:  # there is no road left to catch up on
        return 100.0
    most = longest_step(world) / metres_per_percent(world, track)
    return clip(car.reached, car.progress - most, car.progress + most)


@inline
def locate(world: Record, track: Track, car: Record) -> None:
    """Follow a car that has moved a little, along its own stretch of road."""
    x, y = geometry.to_world(car, NOSE, 0.0)
    centre_x, centre_y, arc, row = geometry.nearest(track, CENTRE, x, y)
    before = geometry.in_driving_order(world, track, car.nose_arc)
    jump = abs(geometry.lead(track, arc, before))
    car.has_strayed = jump > _REACH and not _is_one_bend(track, car, jump, centre_x, centre_y)
    if car.has_strayed:
        centre_x, centre_y, arc, row = geometry.nearest_around(track, before, _REACH, x, y)
    car.nose_x, car.nose_y, car.nose_row = centre_x, centre_y, row
    car.nose_arc = geometry.in_driving_order(world, track, arc)
    car.arc = geometry.on_lap(track, car.nose_arc - NOSE)
    car.reached = _progress_at(world, track, car.nose_arc, car.reached)


@kernel
def _is_one_bend(track: Track, car: Record, jump: float, x: float, y: float) -> bool:
    """Whether only a corner lies between a car's place and a centre point `jump` metres on."""
    if jump <= _REACH + math.pi / 2 * length(x - car.nose_x, y - car.nose_y):  # a half circle
        return True
    # Inside a sharp corner the jump is longer, but there is road all the way across.
    width = geometry.across(track, x, y, x, y)[1]
    is_paved = geometry.is_on_road(track, (x + car.nose_x) / 2, (y + car.nose_y) / 2)
    return is_paved and jump <= math.pi * width


@kernel
def wheels_on_own_stretch(world: Record, track: Track, car: Record) -> int:
    """For a car that has strayed, the road of other stretches is off the track."""
    own_arc = geometry.in_driving_order(world, track, car.nose_arc)
    wheels = 0
    for number in range(len(WHEELS)):
        x, y = geometry.to_world(car, WHEELS[number][0], WHEELS[number][1])
        centre_x, centre_y, arc, _ = geometry.nearest(track, CENTRE, x, y)
        jump = abs(geometry.lead(track, arc, own_arc))
        if geometry.is_on_road(track, x, y):
            wheels += _is_one_bend(track, car, jump, centre_x, centre_y)
    return wheels


@kernel
def settle(world: Record, track: Track, car: Record, arc: float) -> None:
    """Find a car that was put down with its nose near `arc`, in the lap of `car.progress`."""
    car.nose_arc, car.reached = geometry.on_lap(track, arc), car.progress
    car.nose_x, car.nose_y, _, _ = geometry.lane_point(world, track, arc, 0.0)
    locate(world, track, car)
    car.progress = min(car.reached, ALMOST_A_LAP)


@inline
def arc_of_state(world: Record, track: Track, car: Record) -> float:
    """The place that a state's progress names if the car is beside it, or else the nearest."""
    x, y = geometry.to_world(car, NOSE, 0.0)
    named = arc_at(world, track, car.progress)
    centre_x, centre_y, _, _ = geometry.lane_point(world, track, named, 0.0)
    width = geometry.across(track, x, y, centre_x, centre_y)[1]
    if car.progress != 0 and length(x - centre_x, y - centre_y) <= width / 2 + _REACH:
        return named
    return geometry.in_driving_order(world, track, geometry.nearest(track, CENTRE, x, y)[2])
