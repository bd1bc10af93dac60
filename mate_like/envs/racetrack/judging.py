"""The rules that end a run, and what a reward function is told."""

import math

from mate_like.core.arrays import Array
from mate_like.envs.racetrack import geometry, progress
from mate_like.envs.racetrack import records as at
from mate_like.envs.racetrack.driving import put_on_lane
from mate_like.envs.racetrack.geometry import Track, lap_length, lead
from mate_like.envs.racetrack.records import INNER, NOSE, OUTER, STEP_SECONDS, WHEELS
from mate_like.kernels.geometry import bearing, length
from mate_like.kernels.jit import Record, inline

HALF_VIEW = math.tan(1.13 / 2)  # of the camera, sideways for each metre ahead
_STILL_STEPS, _STILL_METRES = 15, 0.0003
_RESETS_FOR_MERCY = 3
_NEAR = 1.0  # metres of arc length within which an object is in a car's way


@inline
def _hit(world: Record, track: Track, things: Array, own: int) -> int:
    """What this racer has run into, or -1. Between vehicles, the one behind is at fault."""
    car = things[own]
    for index in range(len(things) if car.solid else 0):
        other = things[index]
        if index != own and other.solid and geometry.pokes_into(car, other):  # noqa: SIM102
            if _is_obstacle(world, index) or lead(track, other.arc, car.arc) >= 0:
                return index
    return -1


@inline
def _is_obstacle(world: Record, index: int) -> bool:
    return bool(0 <= index - world.num_racers < world.num_obstacles)


@inline
def describe(world: Record, track: Track, things: Array, own: int, report: Record) -> None:
    """The part of `params` that follows from where things are."""
    car = things[own]
    report.x, report.y = geometry.to_world(car, NOSE, 0.0)
    report.steps, report.is_reversed = world.step, world.is_reversed
    report.projection_distance = car.nose_arc
    report.progress = min(progress.next_progress(world, track, car), 100.0)
    report.distance_from_center = length(report.x - car.nose_x, report.y - car.nose_y)
    inward, report.track_width = geometry.across(track, report.x, report.y, car.nose_x, car.nose_y)
    report.is_left_of_center = geometry.is_left(world, track, inward)
    car.lane = INNER if inward else OUTER
    wheels = 0
    for number in range(len(WHEELS)):
        x, y = geometry.to_world(car, WHEELS[number][0], WHEELS[number][1])
        wheels += geometry.is_on_road(track, x, y)
    if car.has_strayed:
        wheels = progress.wheels_on_own_stretch(world, track, car)
    report.all_wheels_on_track, report.is_offtrack = wheels == len(WHEELS), wheels == 0
    if not car.finished:
        car.crashed_into = _hit(world, track, things, own)
    report.is_crashed = car.crashed_into >= 0


@inline
def describe_further(world: Record, track: Track, things: Array, own: int, report: Record) -> None:
    """The part that only users' functions and traces need. Objects are counted without the car."""
    car = things[own]
    report.heading = bearing(car.cos, car.sin)
    report.waypoint_behind, report.waypoint_ahead = geometry.waypoints_around(
        world, track, car.nose_arc, car.nose_row
    )
    ahead = behind = own
    least, most = math.inf, -1.0
    for index in range(len(things)):
        gap = (things[index].arc - car.nose_arc) % lap_length(track)
        if index != own and gap < least:
            ahead, least = index, gap
        if index != own and gap > most:
            behind, most = index, gap
    report.object_behind = _among_others(behind, own)
    report.object_ahead = _among_others(ahead, own)
    report.object_in_camera = False
    for number in range(5 if ahead != own else 0):
        other = things[ahead]
        x, y = geometry.corner(other, number) if number < 4 else (other.x, other.y)
        forward, left = geometry.to_own(car, x, y)
        forward -= world.camera_ahead
        report.object_in_camera = report.object_in_camera or (
            forward > 0.2 and abs(left) < HALF_VIEW * forward
        )


@inline
def describe_object(world: Record, track: Track, thing: Record, out: Record) -> None:
    x, y, arc, _ = geometry.nearest(track, geometry.CENTRE, thing.x, thing.y)
    out.x, out.y, out.distance = thing.x, thing.y, geometry.in_driving_order(world, track, arc)
    out.distance_from_center = length(thing.x - x, thing.y - y)
    out.left_of_center = geometry.is_left(
        world, track, geometry.across(track, thing.x, thing.y, x, y)[0]
    )
    # As in DeepRacer: radians, one speed for all, and zeros unless there are bots.
    out.heading = math.atan2(thing.sin, thing.cos) if world.num_bots else 0.0
    out.speed = world.bot_speed if world.num_bots else 0.0


@inline
def verdict(world: Record, car: Record, report: Record) -> int:
    car.still_steps = (car.still_steps + 1) * (car.moved <= _STILL_METRES)
    car.backward_steps = (car.backward_steps + 1) * (report.progress < car.progress)
    if 0 < world.race_duration <= world.step * STEP_SECONDS:
        return at.TIME_UP
    if report.progress >= 100 and car.laps + 1 >= world.laps:
        return at.LAP_COMPLETE
    if report.is_crashed:
        return at.CRASHED
    if report.is_offtrack:
        return at.OFF_TRACK
    if car.still_steps >= _STILL_STEPS:
        return at.IMMOBILIZED
    return at.REVERSED if car.backward_steps >= world.reverse_count else at.IN_PROGRESS


@inline
def enforce(world: Record, track: Track, things: Array, own: int) -> float:
    """Act on a racer's status: go on, finish, or pause after an incident.

    Returns the default reward: the metres gained, less 1 for an incident.
    """
    car = things[own]
    before, after = car.progress, progress.next_progress(world, track, car)
    incident = at.CRASHED <= car.status <= at.REVERSED
    if incident and car.resets < world.number_of_resets:
        _pause(world, track, things, car, after)
        after = min(after, car.progress)  # being put back costs, and being carried on earns nothing
    elif car.status == at.IN_PROGRESS and after >= 100:
        car.laps += 1
        car.progress, car.reached = after - 100, car.reached - 100
    else:
        car.finished = car.status != at.IN_PROGRESS
        car.solid = not car.finished
        car.laps += after >= 100
        car.progress = after = min(after, 100.0)
    gained = (after - before) * progress.metres_per_percent(world, track)
    return float(min(gained, progress.longest_step(world)) - incident)


@inline
def _pause(world: Record, track: Track, things: Array, car: Record, now: float) -> None:
    """`now` is the progress at the incident, and `car.progress` still that of the step before."""
    crashed = car.status == at.CRASHED
    penalty = world.immobilized_penalty if car.status == at.IMMOBILIZED else world.off_track_penalty
    penalty = world.collision_penalty if crashed else penalty
    car.pause, car.solid = max(penalty, STEP_SECONDS), penalty == 0
    car.resets += 1
    car.speed = car.steering = car.still_steps = car.backward_steps = 0
    if crashed and not _is_obstacle(world, car.crashed_into):
        car.progress = min(now, progress.ALMOST_A_LAP)
        return
    arc, lane = progress.arc_at(world, track, now if crashed else car.progress), car.lane
    index = object_near(
        track, things, arc, world.num_racers, world.num_racers + world.num_obstacles
    )
    if index >= 0:
        arc, lane = _place_by_obstacle(world, car, things, index), -things[index].lane
    put_on_lane(world, track, car, arc, lane)
    progress.settle(world, track, car, arc + NOSE)


@inline
def _place_by_obstacle(world: Record, car: Record, things: Array, index: int) -> float:
    """Behind it or, in mercy, past it. As in DeepRacer, resets are counted only for mercy."""
    if world.mercy_reset:
        if car.last_obstacle != index:
            car.last_obstacle, car.obstacle_resets = index, 0
        car.obstacle_resets += 1
        if car.obstacle_resets == _RESETS_FOR_MERCY:
            car.obstacle_resets = 0
            return float(things[index].arc + world.reset_ahead_distance)
    return float(things[index].arc - world.reset_behind_distance)


@inline
def object_near(track: Track, things: Array, arc: float, first: int, stop: int) -> int:
    nearest, least = -1, _NEAR
    for index in range(first, stop):
        gap = abs(lead(track, things[index].arc, arc))
        if gap < least:
            nearest, least = index, gap
    return nearest


@inline
def _among_others(index: int, own: int) -> int:
    """A thing's place in a list that leaves out the car itself, or 0 if it is that car."""
    if index == own:
        return 0
    return index - 1 if index > own else index
