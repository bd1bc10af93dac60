"""The lidar, and a flat-shaded camera."""

import math

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array, Space
from mate_like.envs.racetrack import geometry
from mate_like.envs.racetrack.judging import HALF_VIEW
from mate_like.envs.racetrack.looks import BOX, CAR, GRASS, SKY
from mate_like.envs.racetrack.metadata import NUM_RAYS, Lidar
from mate_like.kernels.geometry import clip, direction
from mate_like.kernels.jit import Record, inline, kernel
from mate_like.kernels.randomness import branch, fraction

HEIGHT, WIDTH = 120, 160
_PITCH_COS, _PITCH_SIN = math.cos(math.radians(15)), math.sin(math.radians(15))
_FOCAL = WIDTH / 2 / HALF_VIEW
_NEAREST, _FARTHEST, _LIDAR_AHEAD = 0.15, 12.0, 0.029


def sensor_space(name: str, lidar: Lidar) -> Space:
    if name == "LIDAR":
        return spaces.Box(_NEAREST, 1.0, (NUM_RAYS,), np.float32)
    if name.endswith("LIDAR"):
        size = 8 if name == "SECTOR_LIDAR" else lidar.num_sectors * lidar.num_values_per_sector
        return spaces.Box(0.0, 1.0, (size,), np.float32)
    return spaces.Box(0, 255, (HEIGHT, WIDTH, 2 if name == "STEREO_CAMERAS" else 3), np.uint8)


def lidar_reading(name: str, lidar: Lidar, ranges: Array) -> Array:
    if name == "LIDAR":
        return np.minimum(ranges, 1)
    sectors = 8 if name == "SECTOR_LIDAR" else lidar.num_sectors
    nearest = ranges.reshape(*ranges.shape[:2], sectors, -1).min(axis=-1)
    if name == "SECTOR_LIDAR":
        return np.asarray(nearest < 0.5, np.float32)
    bins = (nearest / lidar.clipping_dist * lidar.num_values_per_sector).astype(int)
    one_hot = bins[..., None] == np.arange(lidar.num_values_per_sector)
    return np.asarray(one_hot, np.float32).reshape(*ranges.shape[:2], -1)


@inline
def _enter(thing: Record, x: float, y: float, dx: float, dy: float) -> tuple[float, float, bool]:
    """When a ray enters and leaves a thing's outline, and whether through one of its ends."""
    ahead, left = geometry.to_own(thing, x, y)
    per_ahead = 1 / (dx * thing.cos + dy * thing.sin + 1e-12)
    per_left = 1 / (dy * thing.cos - dx * thing.sin + 1e-12)
    ends, sides = -ahead * per_ahead, -left * per_left
    half_ends, half_sides = thing.half_length * abs(per_ahead), thing.half_width * abs(per_left)
    first = max(ends - half_ends, sides - half_sides)
    return first, min(ends + half_ends, sides + half_sides), first == ends - half_ends


@kernel
def scan(
    start: int, stop: int, chosen: Array, worlds: Array, all_things: Array, scans: Array
) -> None:
    """The lidar turns 10 times a second, so on every third step its last scan stands."""
    for row in range(start, stop):
        world, things = worlds[chosen[row]], all_things[chosen[row]]
        for own in range(world.num_racers if world.step % 3 != 1 else 0):
            car, ranges = things[own], scans[chosen[row], own]
            x, y = geometry.to_world(car, _LIDAR_AHEAD, 0.0)
            luck = branch(branch(world.rng, world.step), own)
            for ray in range(NUM_RAYS):
                ahead, left = direction(30 + 300 * ray / (NUM_RAYS - 1))
                dx = ahead * car.cos - left * car.sin
                dy = ahead * car.sin + left * car.cos
                nearest = math.inf
                for index in range(len(things)):
                    first, last, _ = _enter(things[index], x, y, dx, dy)
                    if index != own and things[index].solid and 0 < first < min(last, nearest):
                        nearest = first
                if nearest < _FARTHEST:
                    radius = math.sqrt(-2 * math.log1p(-fraction(branch(luck, 2 * ray))))
                    nearest += (
                        0.01 * radius * direction(360 * fraction(branch(luck, 2 * ray + 1)))[0]
                    )
                ranges[ray] = clip(np.rint(100 * nearest) / 100, _NEAREST, _FARTHEST)


@inline
def _ray(line: int) -> tuple[float, float]:
    """How far a line's rays go forwards and downwards, for each unit along the camera's axis."""
    below = (line + 0.5 - HEIGHT / 2) / _FOCAL
    return _PITCH_COS - below * _PITCH_SIN, _PITCH_SIN + below * _PITCH_COS


@inline
def _paint(image: Array, line: int, column: int, palette: Array, colour: int) -> None:
    for channel in range(palette.shape[1]):
        image[line, column, channel] = palette[colour, channel]


@inline
def _shoot(
    world: Record,
    things: Array,
    own: int,
    aside: float,
    ground: Array,
    frame: Record,
    palette: Array,
    image: Array,
) -> None:
    """`ground` holds maps of colours, and `frame` says where this track's is."""
    car, first, width, height = things[own], frame.first, frame.width, frame.height
    x, y = geometry.to_world(car, world.camera_ahead, aside)
    for line in range(HEIGHT):
        forward, down = _ray(line)
        reach = world.camera_height / max(down, 1e-9)
        left, step = reach * (WIDTH - 1) / 2 / _FOCAL, reach / _FOCAL * frame.scale
        u = (x + reach * forward * car.cos - left * car.sin - frame.x) * frame.scale
        v = (y + reach * forward * car.sin + left * car.cos - frame.y) * frame.scale
        for column in range(WIDTH):
            colour = GRASS if down > 0 else SKY
            if 0 <= u < width and 0 <= v < height:
                colour = ground[first + np.uint64(v) * width + np.uint64(u)]
            _paint(image, line, column, palette, colour)
            u, v = u + step * car.sin, v - step * car.cos
    farthest = math.inf
    for _ in range(len(things)):  # from far to near, so that the near ones cover the others
        found, most = -1, 0.0
        for index, thing in enumerate(things):
            distance = (thing.x - x) ** 2 + (thing.y - y) ** 2 + 1e-9 * index
            if index != own and thing.solid and most < distance < farthest:
                found, most = index, distance
        if found < 0:
            break
        farthest = most
        _paint_thing(world, car, x, y, things[found], palette, image)


@inline
def _paint_thing(
    world: Record, car: Record, x: float, y: float, thing: Record, palette: Array, image: Array
) -> None:
    ahead, left = geometry.to_own(car, thing.x + car.x - x, thing.y + car.y - y)
    is_box, size = thing.half_width > 0.15, thing.half_length + thing.half_width
    if ahead + size < 0:
        return
    top, near, far = 0.3 if is_box else 0.16, max(ahead - size, 0.02) * 0.8, (ahead + size) * 1.2
    first = WIDTH / 2 - _FOCAL * max((left + size) / near, (left + size) / far)
    last = WIDTH / 2 - _FOCAL * min((left - size) / near, (left - size) / far)
    for line in range(HEIGHT):
        forward, down = _ray(line)
        # The stretch of this line's rays that is between the ground and the thing's top.
        latest = (
            world.camera_height / down if down > 0 else (world.camera_height - top) / (down - 1e-12)
        )
        for column in range(
            int(clip(first, 0, WIDTH)), int(clip(last + 1, 0, WIDTH)) if latest > near else 0
        ):
            aside = ((WIDTH - 1) / 2 - column) / _FOCAL
            dx, dy = forward * car.cos - aside * car.sin, forward * car.sin + aside * car.cos
            enters, leaves, is_end = _enter(thing, x, y, dx, dy)
            if 0 < enters < min(leaves, latest):
                _paint(image, line, column, palette, (BOX if is_box else CAR) + 2 * (not is_end))


@kernel
def photograph(
    start: int,
    stop: int,
    chosen: Array,
    worlds: Array,
    all_things: Array,
    ground: Array,
    frames: Array,
    palettes: Array,
    images: Array,
) -> None:
    """In colour or, with a palette of greys, from a left and a right camera."""
    eyes = images.shape[4] // palettes.shape[2]
    for row in range(start, stop):
        world, things = worlds[chosen[row]], all_things[chosen[row]]
        frame, palette = frames[geometry.track_numbers(world.track)], palettes[chosen[row]]
        for own in range(world.num_racers):
            for eye in range(eyes):
                aside = 0.03 * (1 - 2 * eye) * (eyes - 1)
                _shoot(
                    world, things, own, aside, ground, frame, palette, images[row, own, :, :, eye:]
                )
