"""Cameras that run down as they turn."""

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.checks import real_number
from mate_like.core.spec import Parameter
from mate_like.envs.canvas import Canvas
from mate_like.envs.tracking.custom.rule import Rule
from mate_like.envs.tracking.custom.world import World


class Battery(Rule):
    """Turning and zooming use up a charge of 1. An empty camera is still and blind until full.

    A camera observes its charge, and `info["charge"]` is the team's mean.

    Args:
        drain: What one degree of turning or zooming costs. It is the parameter `battery.drain`.
        recharge: What comes back on each step.
    """

    def __init__(self, drain: float = 1e-3, recharge: float = 2e-3) -> None:
        self.parameters = {"battery.drain": Parameter(real_number("drain", drain, 0, 1), 0, 1)}
        self.recharge = real_number("recharge", recharge, 0, 1)
        self.memory = {"camera": {"charge": 1.0, "is_off": False}}

    def before_move(self, world: World) -> None:
        cameras, memory = world.cameras, world.memory["camera"]
        cameras.action[memory["is_off"].nonzero()] = 0
        sizes = abs(cameras.action)
        turned = np.minimum(sizes[..., 0], cameras.rotation_step)
        zoomed = np.minimum(sizes[..., 1], cameras.zooming_step)
        used = world.parameters["battery.drain"][:, None] * (turned + zoomed)
        memory["charge"] = charge = (memory["charge"] - used + self.recharge).clip(0, 1)
        memory["is_off"] = (charge <= 0) | (memory["is_off"] & (charge < 1))

    def after_look(self, world: World) -> None:
        world.cameras.sees_target[world.memory["camera"]["is_off"].nonzero()] = False

    def after_step(self, world: World) -> None:
        charge = world.memory["camera"]["charge"]
        world.metrics["charge"] = np.einsum("wc->w", charge) / max(charge.shape[1], 1)

    def observe(self, world: World) -> dict[str, Array]:
        return {"camera": world.memory["camera"]["charge"][..., None]}

    def draw(self, world: World, canvas: Canvas) -> None:
        memory = world.memory["camera"]
        for index, (x, y) in enumerate(world.cameras.location[0]):
            colour = (255, 82, 82) if memory["is_off"][0, index] else (94, 214, 140)
            canvas.rectangle(
                (x - 50, y - 85, x + 50, y - 60), (17, 21, 30), outline=colour, width=2
            )
            canvas.rectangle(
                (x - 50, y - 85, x - 50 + 100 * memory["charge"][0, index], y - 60), colour
            )
