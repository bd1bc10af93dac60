"""Patches of fog."""

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.checks import real_number, whole_number
from mate_like.core.spec import Parameter
from mate_like.envs.canvas import Canvas
from mate_like.envs.tracking.custom.rule import Rule
from mate_like.envs.tracking.custom.world import World
from mate_like.envs.tracking.records import TERRAIN_SIZE
from mate_like.kernels.jit import kernel


class Fog(Rule):
    """Round patches drift in straight lines, and come back on the other side of the terrain.

    No camera sees a target that is inside one.

    Args:
        patches: How many, up to 256.
        radius: Of each. It is the parameter `fog.radius`.
        speed: How far each drifts in a step.
    """

    def __init__(self, patches: int = 4, radius: float = 250, speed: float = 4) -> None:
        self.patches = whole_number("patches", patches, 0, 256)
        self.speed = real_number("speed", speed, 0, TERRAIN_SIZE)
        self.parameters = {"fog.radius": Parameter(real_number("radius", radius, 0, 3000), 0, 3000)}
        self.memory = {"world": dict.fromkeys(["centres", "drifts"], np.zeros((self.patches, 2)))}

    def reset(self, world: World) -> None:
        angles, memory = 2 * np.pi * world.random(self.patches), world.memory["world"]
        memory["centres"] = TERRAIN_SIZE * (2 * world.random(self.patches, 2) - 1)
        memory["drifts"] = self.speed * np.stack([np.cos(angles), np.sin(angles)], axis=-1)

    def before_move(self, world: World) -> None:
        centres = world.memory["world"]["centres"]
        centres += world.memory["world"]["drifts"]
        outside = abs(centres) > TERRAIN_SIZE
        centres[outside] -= 2 * TERRAIN_SIZE * np.sign(centres[outside])

    def after_look(self, world: World) -> None:
        patches = world.memory["world"]["centres"], world.parameters["fog.radius"]
        _hide(*patches, world.targets.location, world.cameras.sees_target)

    def draw(self, world: World, canvas: Canvas) -> None:
        for x, y in world.memory["world"]["centres"][0]:
            canvas.disc(x, y, world.parameters["fog.radius"][0], (205, 215, 230, 80))


@kernel
def _hide(centres: Array, radii: Array, targets: Array, sees_target: Array) -> None:
    for world in range(len(targets)):
        for target in range(targets.shape[1]):
            is_clear = True
            for patch in range(centres.shape[1]):
                x = targets[world, target, 0] - centres[world, patch, 0]
                y = targets[world, target, 1] - centres[world, patch, 1]
                is_clear &= x * x + y * y >= radii[world] ** 2
            for camera in range(sees_target.shape[1]):
                sees_target[world, camera, target] &= is_clear
