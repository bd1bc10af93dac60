"""Cameras that err."""

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.checks import real_number
from mate_like.core.spec import Parameter
from mate_like.envs.tracking.custom.rule import Rule
from mate_like.envs.tracking.custom.world import World
from mate_like.envs.tracking.records import TERRAIN_SIZE
from mate_like.kernels.jit import kernel


class SensorNoise(Rule):
    """Each camera has its own errors of position, misses and false sightings of targets.

    A missed target is not tracked or fined. A false sighting is only observed: it puts an unseen
    target at a random point in the camera's view.

    Args:
        error: The most that each coordinate is off by. It is the parameter `noise.error`.
        miss_rate: The chance that a camera misses a target in its view on a step.
        false_rate: The chance that it reports one that it does not see.
    """

    def __init__(self, error: float = 20, miss_rate: float = 0.1, false_rate: float = 0.01) -> None:
        self.parameters = {"noise.error": Parameter(real_number("error", error, 0, 1000), 0, 1000)}
        self.miss_rate = real_number("miss_rate", miss_rate, 0, 1)
        self.false_rate = real_number("false_rate", false_rate, 0, 1)

    def after_look(self, world: World) -> None:
        sees = world.cameras.sees_target
        _miss(sees, world.random(*sees.shape[1:]), self.miss_rate)

    def observe(self, world: World) -> None:
        cameras = world.cameras
        if (targets := cameras.opponents) is not None:
            views = (
                cameras.location,
                cameras.orientation,
                cameras.viewing_angle,
                cameras.sight_range,
            )
            luck = world.random(*targets.shape[1:3], 2)
            _blur(targets, luck, world.parameters["noise.error"], self.false_rate, *views)


@kernel
def _miss(sees: Array, luck: Array, rate: float) -> None:
    for place in np.ndindex(sees.shape):
        sees[place] &= luck[place] >= rate


@kernel
def _blur(
    targets: Array,
    luck: Array,
    errors: Array,
    false_rate: float,
    places: Array,
    orientations: Array,
    angles: Array,
    ranges: Array,
) -> None:
    """Each of a camera's `targets` is x, y, its sight range, its load and a flag."""
    for world, camera in np.ndindex(targets.shape[:2]):
        for index in range(targets.shape[2]):
            target, first, second = (
                targets[world, camera, index],
                luck[world, camera, index, 0],
                luck[world, camera, index, 1],
            )
            reach = errors[world] * target[4]
            target[0] += reach * (2 * first - 1)
            target[1] += reach * (2 * second - 1)
            if (first < false_rate) & (target[4] == 0):
                angle = np.radians(
                    orientations[world, camera] + (second - 0.5) * angles[world, camera]
                )
                distance = ranges[world, camera] * np.sqrt(first / false_rate)
                x = places[world, camera, 0] + distance * np.cos(angle)
                y = places[world, camera, 1] + distance * np.sin(angle)
                target[0] = min(max(x, -TERRAIN_SIZE), TERRAIN_SIZE)
                target[1] = min(max(y, -TERRAIN_SIZE), TERRAIN_SIZE)
                target[4] = 1
