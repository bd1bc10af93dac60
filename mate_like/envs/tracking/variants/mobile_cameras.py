"""Cameras that drive."""

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.checks import real_number
from mate_like.envs.tracking.custom.rule import Rule
from mate_like.envs.tracking.custom.world import World
from mate_like.envs.tracking.records import TERRAIN_SIZE
from mate_like.kernels.jit import kernel


class MobileCameras(Rule):
    """A camera's action gets two more numbers: its move in x and y.

    It stays inside the terrain, pushes targets aside, and passes over obstacles. Agents that know
    nothing of this rule stay where they are.

    Args:
        speed: The longest move in a step.
    """

    def __init__(self, speed: float = 5) -> None:
        self.speed = real_number("speed", speed, 1e-3, TERRAIN_SIZE)
        self.actions = {"camera": (self.speed, self.speed)}

    def before_move(self, world: World) -> None:
        _drive(world.cameras.location, world.cameras.own_action, self.speed)


@kernel
def _drive(places: Array, moves: Array, speed: float) -> None:
    for world in range(len(places)):
        for camera in range(places.shape[1]):
            move = moves[world, camera]
            share = speed / max(np.sqrt(move[0] * 1.0 * move[0] + move[1] * 1.0 * move[1]), speed)
            for axis in range(2):
                place = places[world, camera, axis] + share * move[axis]
                places[world, camera, axis] = min(max(place, -TERRAIN_SIZE), TERRAIN_SIZE)
