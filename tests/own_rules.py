"""Rules as users would write them, in a module that servers can import."""

from typing import ClassVar

import mate_like as mate


class Toll(mate.Rule):
    """Targets pay for each step, and the game ends when they have paid 10."""

    memory: ClassVar = {"world": {"paid": 0.0}}
    summaries: ClassVar = {"toll": "sum"}

    def __init__(self, toll=1.0):
        self.toll = toll

    def after_step(self, world):
        world.targets.reward -= self.toll
        world.memory["world"]["paid"] += self.toll
        world.metrics["toll"] = self.toll
        world.terminated |= world.memory["world"]["paid"] >= 10

    def observe(self, world):
        paid = world.memory["world"]["paid"]
        return {"target": paid[:, None, None].repeat(world.targets.count, axis=1)}
