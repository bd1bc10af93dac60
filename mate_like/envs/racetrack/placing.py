"""The start of a race."""

import math

from mate_like.core.arrays import Array
from mate_like.envs.racetrack.driving import put_on_lane
from mate_like.envs.racetrack.geometry import Atlas, Track, lane_point, lap_length, lead, track_of
from mate_like.envs.racetrack.judging import object_near
from mate_like.envs.racetrack.progress import arc_at, arc_of_state, metres_per_percent, settle
from mate_like.envs.racetrack.records import BOX_SIZE, CAR_SIZE, INNER, NOSE, OUTER
from mate_like.kernels.geometry import direction, length
from mate_like.kernels.jit import Record, inline, kernel
from mate_like.kernels.randomness import below, uniform

_CLEARANCE = 0.6  # metres of arc length between a racer on the grid and anything in its lane
_LEEWAY = 0.05  # metres between their sides


@kernel
def begin_races(
    start: int,
    stop: int,
    chosen: Array,
    worlds: Array,
    all_things: Array,
    positions: Array,
    states: Array,
    atlas: Atlas,
) -> None:
    """The worlds' records are fresh, and their things zero. `states` may have no rows."""
    for row in range(start, stop):
        world, things = worlds[chosen[row]], all_things[chosen[row]]
        track = track_of(atlas, world)
        world.is_reversed = world.reverse > 0.5
        first_bot = world.num_racers + world.num_obstacles
        for index, thing in enumerate(things):
            is_box = world.num_racers <= index < first_bot and not world.obstacles_are_cars
            size = BOX_SIZE if is_box else CAR_SIZE
            thing.half_length, thing.half_width, thing.solid = size[0] / 2, size[1] / 2, True
            thing.crashed_into, thing.moved = -1, 1.0
        _spread(world, track, things[world.num_racers : first_bot], world.randomize_obstacles)
        for index, (share, lane) in enumerate(positions):
            put_on_lane(
                world,
                track,
                things[world.num_racers + index],
                share * lap_length(track),
                OUTER if lane == -1 else INNER,
            )
        _spread(world, track, things[first_bot:], world.randomize_bots)
        for bot in things[first_bot:]:
            blocker = object_near(track, things, bot.arc, world.num_racers, first_bot)
            if blocker >= 0:
                put_on_lane(world, track, bot, bot.arc, -things[blocker].lane)
        _line_up(world, track, things)
        for index in range(world.num_racers if len(states) else 0):
            car, state = things[index], states[row, 6 * index : 6 * index + 6]
            car.x, car.y, heading, car.speed, steering, car.progress = state
            car.cos, car.sin = direction(heading)
            car.steering = math.radians(steering)
            settle(world, track, car, arc_of_state(world, track, car))


@inline
def _spread(world: Record, track: Track, things: Array, at_random: bool) -> None:
    """Evenly on alternating lanes, and then each anywhere that keeps clear of its neighbours."""
    count, spacing = len(things), world.object_spacing
    first = min(spacing, lap_length(track) / 2)
    last = max(lap_length(track) - 1, lap_length(track) / 2)
    for index, thing in enumerate(things):
        thing.arc = first + (last - first) * index / max(count - 1, 1)
        thing.lane = OUTER if index % 2 else INNER
        other = below(world, index + 1)  # `resets` holds a shuffled order for now
        thing.resets = things[other].resets
        things[other].resets = index
    for turn in range(count if at_random else 0):
        index = things[turn].resets
        low = things[index - 1].arc + spacing if index else first
        high = things[index + 1].arc - spacing if index + 1 < count else last
        things[index].arc = uniform(world, low, high) if low < high else things[index].arc
        things[index].lane = OUTER if below(world, 2) else INNER
    for thing in things:
        put_on_lane(world, track, thing, thing.arc, thing.lane)
        thing.progress = 100 * thing.arc / lap_length(track)


@inline
def _line_up(world: Record, track: Track, things: Array) -> None:
    line = arc = arc_at(world, track, 0.0)
    if not track[0][0].is_loop:  # there is no road behind its start
        arc = max(line, (world.num_racers - 1) * world.start_spacing)
    for index in range(world.num_racers):
        car = things[index]
        lane = 0.0 if world.num_racers == 1 else INNER if index % 2 else OUTER
        blocker = object_near(track, things, arc, world.num_racers, len(things))
        if blocker >= 0:
            lane = -things[blocker].lane
            arc = _clear_place(world, track, things, index, arc, lane)
        put_on_lane(world, track, car, arc, lane)
        car.progress = (arc - line) / metres_per_percent(world, track)
        settle(world, track, car, arc + NOSE)
        arc -= world.start_spacing


@inline
def _clear_place(
    world: Record, track: Track, things: Array, own: int, arc: float, lane: float
) -> float:
    """`arc`, or a place further back if an object or an earlier racer stands there in `lane`."""
    for tries in range(3 * len(things)):
        place, is_clear = arc - tries * _CLEARANCE, True
        for index, other in enumerate(things):
            is_placed = not own <= index < world.num_racers
            is_beside = is_placed and abs(lead(track, other.arc, place)) < _CLEARANCE
            if is_beside and _reaches_lane(world, track, other, lane):
                is_clear = False
        if is_clear:
            return place
    return arc


@inline
def _reaches_lane(world: Record, track: Track, thing: Record, lane: float) -> bool:
    """On a narrow road, a box in one lane leaves no room for a car in the middle of the other."""
    x, y, _, _ = lane_point(world, track, thing.arc, lane)
    return bool(length(x - thing.x, y - thing.y) < thing.half_width + CAR_SIZE[1] / 2 + _LEEWAY)
