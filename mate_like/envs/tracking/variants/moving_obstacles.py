"""Obstacles that drift."""

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.checks import real_number
from mate_like.core.spec import Parameter
from mate_like.envs.tracking.custom.rule import Rule
from mate_like.envs.tracking.custom.world import World
from mate_like.envs.tracking.records import TERRAIN_SIZE
from mate_like.kernels.jit import kernel


class MovingObstacles(Rule):
    """Each obstacle drifts in a straight line, and bounces before it reaches the warehouses.

    It pushes targets aside, and passes through cameras and other obstacles.

    Args:
        speed: How far each drifts in a step. It is the parameter `obstacles.speed`.
    """

    def __init__(self, speed: float = 3) -> None:
        self.parameters = {
            "obstacles.speed": Parameter(real_number("speed", speed, 0, 100), 0, 100)
        }
        self.memory = {"obstacle": {"heading": np.zeros(2)}}

    def reset(self, world: World) -> None:
        angles = 2 * np.pi * world.random(world.obstacles.count)
        world.memory["obstacle"]["heading"] = np.stack([np.cos(angles), np.sin(angles)], axis=-1)

    def before_move(self, world: World) -> None:
        headings, speeds = world.memory["obstacle"]["heading"], world.parameters["obstacles.speed"]
        _drift(world.obstacles.location, headings, speeds)


_TURNING_LINE = 0.75 * TERRAIN_SIZE


@kernel
def _drift(places: Array, headings: Array, speeds: Array) -> None:
    for world in range(len(places)):
        for obstacle in range(places.shape[1]):
            for axis in range(2):
                place, heading = places[world, obstacle, axis], headings[world, obstacle, axis]
                if abs(place) >= _TURNING_LINE and place * heading > 0:
                    headings[world, obstacle, axis] = heading = -heading
                places[world, obstacle, axis] = place + speeds[world] * heading
