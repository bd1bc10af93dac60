"""How racers and bots move."""

import math

from mate_like.core.arrays import Array
from mate_like.envs.racetrack import geometry
from mate_like.envs.racetrack.geometry import Track
from mate_like.envs.racetrack.records import (
    INNER,
    MAX_SPEED,
    MAX_STEERING,
    MIN_SPEED,
    OUTER,
    STEP_SECONDS,
)
from mate_like.kernels.geometry import clip, direction, length
from mate_like.kernels.jit import Record, inline

_TO_REAR_AXLE = 0.082


@inline
def _follow(value: float, command: float, lag: float, most_per_second: float) -> float:
    most = most_per_second * STEP_SECONDS
    return value + clip((command - value) * min(STEP_SECONDS / lag, 1.0), -most, most)


@inline
def drive(world: Record, car: Record, steering: float, speed: float) -> None:
    """Speed and steering lag behind their commands, and a faster car turns wider."""
    speed = clip(speed, MIN_SPEED, MAX_SPEED) * world.speed_scale
    steering = math.radians(clip(steering, -MAX_STEERING, MAX_STEERING))
    before = car.speed
    car.speed = _follow(car.speed, speed, world.car_speed_lag, world.car_acceleration)
    car.steering = _follow(car.steering, steering, world.car_steering_lag, world.car_steering_rate)
    cosine, sine = direction(math.degrees(car.steering))
    curvature = sine / cosine / (world.car_wheelbase + world.car_understeer * car.speed**2)
    car.moved = (before + car.speed) / 2 * STEP_SECONDS
    half_cos, half_sin = direction(math.degrees(curvature * car.moved / 2))
    _turn(car, half_cos, half_sin)
    slip = _TO_REAR_AXLE * curvature  # its tangent
    ahead = car.moved / length(1.0, slip)
    car.x, car.y = geometry.to_world(car, ahead, ahead * slip)
    _turn(car, half_cos, half_sin)


@inline
def _turn(thing: Record, cosine: float, sine: float) -> None:
    thing.cos, thing.sin = (
        thing.cos * cosine - thing.sin * sine,
        thing.sin * cosine + thing.cos * sine,
    )


@inline
def put_on_lane(world: Record, track: Track, thing: Record, arc: float, lane: float) -> None:
    """At rest, facing along it."""
    thing.arc, thing.lane = geometry.on_lap(track, arc), lane
    thing.x, thing.y, dx, dy = geometry.lane_point(world, track, arc, lane)
    size = length(dx, dy)
    thing.cos, thing.sin = (dx / size, dy / size) if size else (1.0, 0.0)
    thing.speed = thing.steering = 0.0


@inline
def move_bots(world: Record, track: Track, racers: Array, bots: Array, choices: Array) -> None:
    """Bots are placed, not simulated. Each heads for the inner lane if its choice is above 0."""
    for bot in bots:
        for racer in racers:
            touching = geometry.pokes_into(bot, racer) or geometry.pokes_into(racer, bot)
            if (
                racer.solid
                and touching
                and geometry.lead(track, racer.arc, bot.arc) > 0
                and world.bots_wait <= 0
            ):
                world.bots_wait = world.bot_penalty
    if world.bots_wait > 0:
        world.bots_wait -= STEP_SECONDS
        return
    forward = world.bot_speed * STEP_SECONDS
    most = (INNER - OUTER) * forward / world.lane_change_distance
    for index, bot in enumerate(bots):
        x, y = bot.x, bot.y
        sideways = clip((INNER if choices[index, 0] > 0 else OUTER) - bot.lane, -most, most)
        put_on_lane(
            world, track, bot, (bot.arc + forward) % geometry.lap_length(track), bot.lane + sideways
        )
        moved = length(bot.x - x, bot.y - y)
        if sideways and moved:
            bot.cos, bot.sin = (bot.x - x) / moved, (bot.y - y) / moved
        bot.progress = 100 * bot.arc / geometry.lap_length(track)
