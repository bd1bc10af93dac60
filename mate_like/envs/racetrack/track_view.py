"""The compact observation: the car's motion, and the track and objects ahead in its own frame."""

import math

from mate_like.core.arrays import Array
from mate_like.envs.racetrack import geometry
from mate_like.envs.racetrack.geometry import Track
from mate_like.envs.racetrack.records import MAX_SPEED, MAX_STEERING, NOSE
from mate_like.kernels.geometry import clip, length
from mate_like.kernels.jit import Record, inline

LOOK_AHEAD = 0.3, 0.6, 1.0, 1.5, 2.2, 3.0  # metres past the nose, along the centre line
SIGHT = 3.0  # of objects

# Places in the vector. Each point is ahead and left, over its distance; each object is a flag,
# then ahead and left over SIGHT.
SPEED, STEERING, OFFSET, HEADING_COS, HEADING_SIN, IS_PAUSED, POINTS = range(7)
OBJECTS = POINTS + 2 * len(LOOK_AHEAD)
NUM_OBJECTS = 2
SIZE, LIMIT = OBJECTS + 3 * NUM_OBJECTS, 4.0


@inline
def write_track_view(world: Record, track: Track, things: Array, own: int, view: Array) -> None:
    car = things[own]
    view[SPEED], view[STEERING] = car.speed / MAX_SPEED, math.degrees(car.steering) / MAX_STEERING
    _, _, dx, dy = geometry.lane_point(world, track, car.nose_arc, 0.0)
    size = max(length(dx, dy), 1e-12)
    x, y = geometry.to_world(car, NOSE, 0.0)
    view[OFFSET] = 2 * (dx * (y - car.nose_y) - dy * (x - car.nose_x)) / size  # half metres left
    view[HEADING_COS] = (dx * car.cos + dy * car.sin) / size
    view[HEADING_SIN] = (dx * car.sin - dy * car.cos) / size
    view[IS_PAUSED] = car.pause > 0
    for number in range(len(LOOK_AHEAD)):
        distance = LOOK_AHEAD[number]
        x, y, dx, dy = geometry.lane_point(world, track, car.nose_arc + distance, 0.0)
        if not track[0][0].is_loop:  # its road goes straight on past the end
            beyond = max(car.nose_arc + distance - geometry.lap_length(track), 0.0)
            beyond /= max(length(dx, dy), 1e-12)
            x, y = x + beyond * dx, y + beyond * dy
        ahead, left = geometry.to_own(car, x, y)
        view[POINTS + 2 * number] = (ahead - NOSE) / distance
        view[POINTS + 2 * number + 1] = left / distance
    passed = -0.5
    for number in range(NUM_OBJECTS):
        found, least = -1, SIGHT
        for index in range(len(things)):
            gap = geometry.lead(track, things[index].arc, car.arc)
            if index != own and things[index].solid and passed < gap < least:
                found, least = index, gap
        ahead, left = geometry.to_own(car, things[found].x, things[found].y)
        place, passed = OBJECTS + 3 * number, least
        view[place] = found >= 0
        view[place + 1], view[place + 2] = view[place] * ahead / SIGHT, view[place] * left / SIGHT
    for place in range(SIZE):
        view[place] = clip(view[place], -LIMIT, LIMIT)
