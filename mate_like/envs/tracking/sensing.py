"""Who sees what.

A world's `sights` has a row for each camera and then each target, and a column for each camera,
then each obstacle, then each target. Each entry holds the bits below.
"""

from mate_like.core.arrays import Array
from mate_like.core.jit import Record, inline
from mate_like.core.randomness import branch, fraction

SEEN = 1
IN_LINE_OF_SIGHT = 2  # between two cameras: no obstacle is in the way


@inline
def in_sector(camera: Record, x: float, y: float) -> bool:
    """For a point given relative to the camera."""
    squared, ahead = x * x + y * y, x * camera.facing_x + y * camera.facing_y
    within_angle = ahead * abs(ahead) >= squared * camera.cos_half_angle**2
    return bool(within_angle & (squared <= camera.sight_range**2))


@inline
def in_shadow(camera: Record, x: float, y: float, obstacles: Array) -> bool:
    """Whether the segment to a point, given relative to the camera, passes through an obstacle."""
    squared = x * x + y * y
    blocked = False
    for index in range(len(obstacles)):
        obstacle = obstacles[index]
        centre_x, centre_y = obstacle.x - camera.x, obstacle.y - camera.y
        along, across = centre_x * x + centre_y * y, centre_x * y - centre_y * x
        blocked |= (along > 0) & (along < squared) & (across**2 < obstacle.radius**2 * squared)
    return blocked


@inline
def cameras_look(
    world: Record, cameras: Array, targets: Array, obstacles: Array, sights: Array
) -> None:
    """The same state always gives the same views, because its luck is drawn from a key."""
    luck = branch(world.sight_key, world.step)
    for index in range(len(targets)):
        targets[index].is_tracked = False
    for own in range(len(cameras)):
        camera, sees = cameras[own], sights[own]
        for index in range(len(cameras)):
            x, y = cameras[index].x - camera.x, cameras[index].y - camera.y
            clear = sees[index] & IN_LINE_OF_SIGHT
            sees[index] = clear | SEEN * ((clear != 0) & in_sector(camera, x, y))
        sees = sees[len(cameras) + len(obstacles) :]
        for index in range(len(targets)):
            target = targets[index]
            x, y = target.x - camera.x, target.y - camera.y
            seen = in_sector(camera, x, y)
            if seen and in_shadow(camera, x, y, obstacles):
                seen = fraction(branch(luck, own * len(targets) + index)) < world.transmittance
            sees[index] = seen
            target.is_tracked |= seen


@inline
def survey(world: Record, cameras: Array, obstacles: Array, sights: Array) -> None:
    """Find what stays the same for a whole episode, since only targets move."""
    for own in range(len(cameras)):
        camera, sees = cameras[own], sights[own]
        for index in range(len(cameras)):
            x, y = cameras[index].x - camera.x, cameras[index].y - camera.y
            clear = world.transmittance == 1 or not in_shadow(camera, x, y, obstacles)
            sees[index] = IN_LINE_OF_SIGHT * clear
        for index in range(len(obstacles)):
            obstacle = obstacles[index]
            squared = (obstacle.x - camera.x) ** 2 + (obstacle.y - camera.y) ** 2
            sees[len(cameras) + index] = squared < (camera.max_sight_range + obstacle.radius) ** 2


@inline
def targets_look(cameras: Array, targets: Array, obstacles: Array, sights: Array) -> None:
    for own in range(len(targets)):
        target, sees = targets[own], sights[len(cameras) + own]
        for index in range(len(cameras)):
            sees[index] = _senses(target, cameras[index], cameras[index].radius)
        sees = sees[len(cameras) :]
        for index in range(len(obstacles)):
            sees[index] = _senses(target, obstacles[index], obstacles[index].radius)
        sees = sees[len(obstacles) :]
        for index in range(len(targets)):
            sees[index] = _senses(target, targets[index], 0.0)


@inline
def _senses(target: Record, entity: Record, radius: float) -> bool:
    squared = (entity.x - target.x) ** 2 + (entity.y - target.y) ** 2
    return bool(squared <= (target.sight_range + radius) ** 2)
