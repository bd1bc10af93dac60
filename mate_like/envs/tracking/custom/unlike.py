"""Entities that differ, as a scenario's lists of values ask for."""

import numpy as np

from mate_like.core.arrays import Array
from mate_like.envs.tracking.custom.rule import Rule
from mate_like.envs.tracking.custom.world import World

_NOT_IN_STATES = ("camera", "min_viewing_angle"), ("obstacle", "transmittance")


class UnlikeEntities(Rule):
    """Gives each entity the value for the area that it was placed in, wherever it is shuffled."""

    def __init__(self, values: dict[tuple[str, str], list[float]]) -> None:
        self.values: dict[tuple[str, str], Array] = {k: np.array(v) for k, v in values.items()}
        self.memory = {kind: {name: 0.0} for kind, name in _NOT_IN_STATES if (kind, name) in values}

    def reset(self, world: World) -> None:
        for (kind, name), values in self.values.items():
            entities = getattr(world, f"{kind}s")
            own = values[entities.area]
            setattr(entities, name, own / entities.capacity if name == "step_size" else own)
            if (kind, name) in _NOT_IN_STATES:
                world.memory[kind][name] = own

    def restore(self, world: World) -> None:
        for kind, memory in world.memory.items():
            for name, values in memory.items():
                setattr(getattr(world, f"{kind}s"), name, values)
