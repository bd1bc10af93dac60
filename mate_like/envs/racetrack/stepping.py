"""One step of the race, for a range of worlds."""

from mate_like.core.arrays import Array
from mate_like.envs.racetrack import judging
from mate_like.envs.racetrack import records as at
from mate_like.envs.racetrack.driving import drive, move_bots
from mate_like.envs.racetrack.geometry import Atlas, Track, track_of
from mate_like.envs.racetrack.progress import locate
from mate_like.envs.racetrack.track_view import write_track_view
from mate_like.kernels.jit import Record, inline, kernel


@kernel
def race(
    start: int,
    stop: int,
    chosen: Array,
    commands: Array,
    bot_choices: Array,
    in_full: int,
    outcomes: Array,
    results: Array,
    reports: Array,
    objects: Array,
    views: Array,
    worlds: Array,
    all_things: Array,
    atlas: Atlas,
) -> None:
    """Step the `chosen` worlds and describe them. Arrays of no rows leave their part out.

    As in DeepRacer, a command is judged at the place where it was given, and then moves the car.
    """
    for row in range(start, stop):
        world, things = worlds[chosen[row]], all_things[chosen[row]]
        track = track_of(atlas, world)
        racers = things[: world.num_racers]
        resting = world.terminated or world.truncated or world.is_paused
        moving = len(commands) > 0 and not resting
        world.is_paused = False
        world.step += moving
        for index in range(len(things) if in_full else 0):
            judging.describe_object(world, track, things[index], objects[row, index])
        for own, car in enumerate(racers):
            report = reports[row, own]
            report.is_new = moving and not car.finished
            report.is_judged = report.is_new and car.pause <= 0
            report.steering_angle, report.speed = (
                (commands[row, own, 0], commands[row, own, 1]) if moving else (0.0, 0.0)
            )
            judging.describe(world, track, things, own, report)
            if in_full:
                judging.describe_further(world, track, things, own, report)
        for own in range(len(racers)):
            results[row, own].reward = _step_racer(world, track, things, own, reports[row, own])
        if moving:
            move_bots(
                world, track, racers, things[len(things) - world.num_bots :], bot_choices[row]
            )
        _conclude(world, racers, results[row], outcomes[row])
        for own in range(len(racers) if len(views) else 0):
            write_track_view(world, track, things, own, views[row, own])


@inline
def _step_racer(world: Record, track: Track, things: Array, own: int, report: Record) -> float:
    car, reward = things[own], 0.0
    if report.is_judged:
        car.status = judging.verdict(world, car, report)
        reward = judging.enforce(world, track, things, own)
        if car.status == at.IN_PROGRESS:
            drive(world, car, report.steering_angle, report.speed)
            locate(world, track, car)
    elif report.is_new:
        car.status, car.pause = at.PAUSE, max(car.pause - at.STEP_SECONDS - 1e-9, 0.0)
        car.solid = car.pause == 0
        if 0 < world.race_duration <= world.step * at.STEP_SECONDS:
            car.status, car.finished = at.TIME_UP, True
    report.status, report.pause_duration = car.status, car.pause * (car.status == at.PAUSE)
    report.obstacle_crash_counter = car.obstacle_resets
    return reward


@inline
def _conclude(world: Record, racers: Array, results: Array, outcome: Record) -> None:
    finished = completed = 0
    outcome.mean_progress = 0.0
    for car in racers:
        finished += car.finished
        completed += car.status == at.LAP_COMPLETE
        outcome.mean_progress += car.progress / len(racers)
    world.terminated = finished == len(racers)
    world.truncated = world.step >= world.max_episode_steps and not world.terminated
    outcome.finish_rate = completed / len(racers)
    outcome.terminated, outcome.truncated = world.terminated, world.truncated
    for own, car in enumerate(racers):
        result = results[own]
        result.progress, result.start_ndist = car.progress, world.start_position
        result.lap_count, result.status = car.laps, car.status
        result.crashed_object = car.crashed_into if car.status == at.CRASHED else -1
        result.terminated, result.truncated = car.finished, world.truncated and not car.finished
