"""Progress, the rules that end a run, and what a reward function is told."""

import math

from mate_like.core.arrays import Array
from mate_like.core.geometry import bearing, length
from mate_like.core.jit import Record, inline
from mate_like.envs.racetrack import geometry
from mate_like.envs.racetrack import records as at
from mate_like.envs.racetrack.driving import locate, put_on_lane
from mate_like.envs.racetrack.geometry import Track, lap_length, lead
from mate_like.envs.racetrack.records import INNER, NOSE, OUTER, STEP_SECONDS, WHEELS

HALF_VIEW = math.tan(1.13 / 2)  # of the camera, sideways for each metre ahead
_STILL_STEPS, _STILL_METRES = 15, 0.0003
_NEAR = 1.0  # metres of arc length within which an object is in a car's way


@inline
def progress_at(world: Record, track: Track, arc: float, before: float) -> float:
    progress = 100 * (arc / lap_length(track) - world.start_position)
    if not track[0][0].is_loop:
        return 100.0 if arc >= lap_length(track) - 1e-9 else float(progress)
    progress += 100 * (progress <= 0)
    progress += 100 * (before > progress + 50)
    progress -= 100 * (progress > before + 50)
    return float(min(progress, 100.0))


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
    report.progress = progress_at(world, track, car.nose_arc, car.progress)
    report.distance_from_center = length(report.x - car.nose_x, report.y - car.nose_y)
    inward, report.track_width = geometry.across(track, report.x, report.y, car.nose_x, car.nose_y)
    report.is_left_of_center = geometry.is_left(world, track, inward)
    car.lane = INNER if inward else OUTER
    wheels = 0
    for number in range(len(WHEELS)):
        x, y = geometry.to_world(car, WHEELS[number][0], WHEELS[number][1])
        wheels += geometry.is_on_road(track, x, y)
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
    report.object_behind = (behind - (behind > own)) * (behind != own)
    report.object_ahead = (ahead - (ahead > own)) * (ahead != own)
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
def default_reward(car: Record, report: Record, track: Track) -> float:
    """The metres gained, less 1 for an incident."""
    gained = (report.progress - car.progress) / 100 * lap_length(track)
    return float(gained * (report.steps > 1) - (at.CRASHED <= car.status <= at.REVERSED))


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
def enforce(world: Record, track: Track, things: Array, own: int, progress: float) -> None:
    """Act on a racer's status: go on, finish, or pause after an incident."""
    car = things[own]
    incident = at.CRASHED <= car.status <= at.REVERSED
    car.all_obstacle_crashes += car.status == at.CRASHED and _is_obstacle(world, car.crashed_into)
    if incident and car.resets < world.number_of_resets:
        _pause(world, track, things, car, progress)
        return
    car.finished = car.status != at.IN_PROGRESS
    car.solid = not car.finished
    car.laps += progress >= 100
    car.progress = 0.0 if progress >= 100 and not car.finished else progress


@inline
def _pause(world: Record, track: Track, things: Array, car: Record, progress: float) -> None:
    crashed = car.status == at.CRASHED
    penalty = world.immobilized_penalty if car.status == at.IMMOBILIZED else world.off_track_penalty
    penalty = world.collision_penalty if crashed else penalty
    car.pause, car.solid = max(penalty, STEP_SECONDS), penalty == 0
    car.resets += 1
    car.speed = car.steering = car.still_steps = car.backward_steps = 0
    if crashed and not _is_obstacle(world, car.crashed_into):
        return
    progress = progress if crashed else car.progress
    arc, lane = (world.start_position + progress / 100) * lap_length(track), car.lane
    index = object_near(
        track, things, arc, world.num_racers, world.num_racers + world.num_obstacles
    )
    if index >= 0:
        car.obstacle_crashes = car.obstacle_crashes * (car.last_obstacle == index) + 1
        car.last_obstacle, lane = index, -things[index].lane
        spared = world.mercy_reset and car.obstacle_crashes >= 3
        arc = things[index].arc + (
            world.reset_ahead_distance if spared else -world.reset_behind_distance
        )
    put_on_lane(world, track, car, arc, lane)
    locate(world, track, car)
    car.progress = min(progress_at(world, track, car.nose_arc, car.progress), 99.99)


@inline
def object_near(track: Track, things: Array, arc: float, first: int, stop: int) -> int:
    nearest, least = -1, _NEAR
    for index in range(first, stop):
        gap = abs(lead(track, things[index].arc, arc))
        if gap < least:
            nearest, least = index, gap
    return nearest
