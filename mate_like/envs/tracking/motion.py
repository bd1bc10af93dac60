"""How cameras turn and targets move."""

import math

from mate_like.core.arrays import Array
from mate_like.core.geometry import clip, direction, length, shorten, wrap
from mate_like.core.jit import Record, inline
from mate_like.envs.tracking.records import MAX_VIEWING_ANGLE, TERRAIN_SIZE

_SKIN = 1e-9  # keeps a target that touches a disc outside it, whatever the rounding


@inline
def point(camera: Record, orientation: float, viewing_angle: float) -> None:
    viewing_angle = clip(viewing_angle, camera.min_viewing_angle, MAX_VIEWING_ANGLE)
    camera.orientation = wrap(orientation)
    camera.viewing_angle = viewing_angle
    camera.sight_range = camera.max_sight_range * math.sqrt(
        camera.min_viewing_angle / viewing_angle
    )
    camera.facing_x, camera.facing_y = direction(camera.orientation)
    camera.cos_half_angle = direction(viewing_angle / 2)[0]


@inline
def turn(camera: Record, action: Array) -> None:
    rotation = clip(action[0], -camera.rotation_step, camera.rotation_step)
    zoom = clip(action[1], -camera.zooming_step, camera.zooming_step)
    point(camera, camera.orientation + rotation, camera.viewing_angle + zoom)


@inline
def move(target: Record, action: Array, cameras: Array, obstacles: Array) -> None:
    dx, dy = shorten(action[0] * 1.0, action[1] * 1.0, target.step_size)
    wanted_x, wanted_y = target.x + dx, target.y + dy
    near = is_near(target.x, target.y, target.step_size, cameras, obstacles)
    if near:
        for obstacle in obstacles:
            dx, dy = _slide(target, dx, dy, obstacle)
        for camera in cameras:
            dx, dy = _slide(target, dx, dy, camera)
    x = clip(target.x + dx, -TERRAIN_SIZE, TERRAIN_SIZE)
    y = clip(target.y + dy, -TERRAIN_SIZE, TERRAIN_SIZE)
    # Sliding off one disc can lead into an earlier one, where the gap is narrower than a step.
    if not (near and is_near(x, y, 0.0, cameras, obstacles)):
        target.x, target.y = x, y
    target.is_colliding = max(abs(target.x - wanted_x), abs(target.y - wanted_y)) > 1e-6


@inline
def is_near(x: float, y: float, gap: float, cameras: Array, obstacles: Array) -> bool:
    """Whether the point is less than `gap` from a disc, or inside one."""
    near = False
    for index in range(len(obstacles)):
        near |= overlaps(x, y, gap, obstacles[index])
    for index in range(len(cameras)):
        near |= overlaps(x, y, gap, cameras[index])
    return near


@inline
def overlaps(x: float, y: float, radius: float, disc: Record) -> bool:
    return bool((x - disc.x) ** 2 + (y - disc.y) ** 2 < (radius + disc.radius) ** 2)


@inline
def _slide(target: Record, dx: float, dy: float, disc: Record) -> tuple[float, float]:
    """The move, less the part after contact that points into the disc."""
    x, y = target.x - disc.x, target.y - disc.y
    approach, squared = x * dx + y * dy, dx * dx + dy * dy
    discriminant = approach**2 - squared * (x * x + y * y - (disc.radius + _SKIN) ** 2)
    if (approach >= 0) | (discriminant <= 0) | (disc.radius == 0):
        return dx, dy
    contact = max((-approach - math.sqrt(discriminant)) / squared, 0.0)
    if contact >= 1:
        return dx, dy
    normal_x, normal_y = x + contact * dx, y + contact * dy
    lost = (1 - contact) * (dx * normal_x + dy * normal_y) / (normal_x**2 + normal_y**2)
    return dx - lost * normal_x, dy - lost * normal_y


@inline
def step_outside(target: Record, cameras: Array, obstacles: Array) -> None:
    """Take a target that was put inside a disc to a free point nearby."""
    home_x, home_y = target.x, target.y
    turns = 0
    while is_near(target.x, target.y, -_SKIN, cameras, obstacles) and turns < 30_000:
        turns += 1  # along a spiral that reaches every corner of the terrain
        across, along = direction(137.5 * turns)
        target.x = clip(home_x + 0.1 * turns * across, -TERRAIN_SIZE, TERRAIN_SIZE)
        target.y = clip(home_y + 0.1 * turns * along, -TERRAIN_SIZE, TERRAIN_SIZE)


@inline
def distance(first: Record, second: Record) -> float:
    return length(first.x - second.x, first.y - second.y)
