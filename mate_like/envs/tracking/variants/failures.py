"""Cameras that break down."""

from mate_like.core.arrays import Array
from mate_like.core.checks import real_number, whole_number
from mate_like.core.spec import Parameter
from mate_like.envs.canvas import Canvas
from mate_like.envs.tracking.custom.rule import Rule
from mate_like.envs.tracking.custom.world import World


class CameraFailures(Rule):
    """Now and then a camera fails, and is still and blind until it is repaired.

    A camera observes 1 while it has failed, and otherwise 0.

    Args:
        rate: The chance that a camera fails on a step. It is the parameter `failures.rate`.
        repair_steps: For how many steps it is out.
    """

    def __init__(self, rate: float = 0.005, repair_steps: int = 50) -> None:
        self.parameters = {"failures.rate": Parameter(real_number("rate", rate, 0, 1), 0, 1)}
        self.repair_steps = whole_number("repair_steps", repair_steps, 1, 2**40)
        self.memory = {"camera": {"steps_left": 0}}

    def before_move(self, world: World) -> None:
        steps_left = world.memory["camera"]["steps_left"]
        steps_left -= steps_left > 0
        strikes = world.random(steps_left.shape[1]) < world.parameters["failures.rate"][:, None]
        steps_left[strikes & (steps_left == 0)] = self.repair_steps
        world.cameras.action[steps_left > 0] = 0

    def after_look(self, world: World) -> None:
        world.cameras.sees_target[world.memory["camera"]["steps_left"] > 0] = False

    def observe(self, world: World) -> dict[str, Array]:
        return {"camera": world.memory["camera"]["steps_left"][..., None] > 0}

    def draw(self, world: World, canvas: Canvas) -> None:
        for x, y in world.cameras.location[world.memory["camera"]["steps_left"] > 0]:
            canvas.line([(x - 55, y - 55), (x + 55, y + 55)], (255, 82, 82), 4)
            canvas.line([(x - 55, y + 55), (x + 55, y - 55)], (255, 82, 82), 4)
