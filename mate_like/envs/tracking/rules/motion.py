"""How cameras turn and targets move."""

import math

from mate_like.core.arrays import Array
from mate_like.envs.tracking.records import MAX_VIEWING_ANGLE, RADIUS, TERRAIN_SIZE, X, Y
from mate_like.kernels.geometry import clip, direction, first_lanes, length, overlaps, shorten, wrap
from mate_like.kernels.jit import Record, inline
from mate_like.kernels.simd import LANES, lanes, lowest_bit

_SKIN = 1e-9  # keeps a target that touches a disc outside it, whatever the rounding
_CLOSE_PROBES = 256  # enough to get out of one disc; the spiral then widens
_LAST_TURN = 30_000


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
def move(target: Record, action: Array, places: Array, discs: range) -> None:
    """`discs` are the columns of `places` that hold cameras and obstacles."""
    dx, dy = shorten(action[0] * 1.0, action[1] * 1.0, target.step_size)
    wanted_x, wanted_y = target.x + dx, target.y + dy
    anything_near = False
    for start in range(discs.start, discs.stop, LANES):
        near = _near(target.x, target.y, target.step_size, places, start, discs.stop)
        while near:
            disc = start + lowest_bit(near)
            x, y = target.x - places[X, disc], target.y - places[Y, disc]
            dx, dy = _slide(x, y, dx, dy, places[RADIUS, disc])
            near, anything_near = near & (near - 1), True
    x = clip(target.x + dx, -TERRAIN_SIZE, TERRAIN_SIZE)
    y = clip(target.y + dy, -TERRAIN_SIZE, TERRAIN_SIZE)
    # Sliding off one disc can lead into an earlier one, where the gap is narrower than a step.
    if not (anything_near and _is_inside(x, y, places, discs)):
        target.moved[0], target.moved[1] = x - target.x, y - target.y
        target.x, target.y = x, y
    else:
        target.moved[0] = target.moved[1] = 0
    target.is_colliding = max(abs(target.x - wanted_x), abs(target.y - wanted_y)) > 1e-6


@inline
def _near(x: float, y: float, gap: float, places: Array, start: int, stop: int) -> int:
    """Which of the discs from `start` on are less than `gap` from the point."""
    across, along = lanes(places[X], start) - x, lanes(places[Y], start) - y
    return int(
        overlaps(across, along, lanes(places[RADIUS], start) + gap) & first_lanes(stop - start)
    )


@inline
def any_near(x: float, y: float, gap: float, places: Array, discs: range) -> bool:
    """Whether any of these columns of `places` is less than `gap` from the point."""
    start = discs.start
    while start < discs.stop and not _near(x, y, gap, places, start, discs.stop):
        start += LANES
    return start < discs.stop


@inline
def _is_inside(x: float, y: float, places: Array, discs: range) -> bool:
    return any_near(x, y, -_SKIN, places, discs)


@inline
def _slide(x: float, y: float, dx: float, dy: float, radius: float) -> tuple[float, float]:
    """A move from (x, y), less the part after contact that points into a disc at the origin."""
    approach, squared = x * dx + y * dy, dx * dx + dy * dy
    discriminant = approach**2 - squared * (x * x + y * y - (radius + _SKIN) ** 2)
    if (approach >= 0) | (discriminant <= 0) | (radius == 0):
        return dx, dy
    contact = clip((-approach - math.sqrt(discriminant)) / squared, 0.0, 1.0)
    normal_x, normal_y = x + contact * dx, y + contact * dy
    lost = (1 - contact) * (dx * normal_x + dy * normal_y) / max(normal_x**2 + normal_y**2, 1e-300)
    return dx - lost * normal_x, dy - lost * normal_y


@inline
def step_outside(target: Record, places: Array, discs: range) -> None:
    """Take a target that was put inside a disc to a free point nearby."""
    if not _is_inside(target.x, target.y, places, discs):
        return
    depth = 0.0
    for disc in discs:
        apart = length(target.x - places[X, disc], target.y - places[Y, disc])
        depth = max(depth, places[RADIUS, disc] - apart)
    turns, probes = max(int(10 * depth), 1), 0  # no point that is nearer than `depth` is free
    while turns <= _LAST_TURN:  # along a spiral that reaches every corner of the terrain
        across, along = direction(137.5 * turns)
        x = clip(target.x + 0.1 * turns * across, -TERRAIN_SIZE, TERRAIN_SIZE)
        y = clip(target.y + 0.1 * turns * along, -TERRAIN_SIZE, TERRAIN_SIZE)
        if not _is_inside(x, y, places, discs):
            target.x, target.y = x, y
            return
        probes += 1
        turns += 1 if probes < _CLOSE_PROBES else 145  # 144 turns face the same way again
