"""How scripted targets walk to a warehouse: straight, with noise that frees them when stuck."""

from mate_like.core.arrays import Array
from mate_like.envs.tracking.agents.random import draw_action
from mate_like.envs.tracking.observations.reading import SIZES
from mate_like.envs.tracking.records import NOWHERE, STEP_SIZE, WAREHOUSES, X, Y
from mate_like.kernels.geometry import clip, shorten
from mate_like.kernels.jit import Record, inline
from mate_like.kernels.randomness import random

WALKER = {
    **SIZES,
    "noise_scale": "f8",
    "noise": ("f4", 2),
    "last_x": "f4",
    "last_y": "f4",
    "goal": "i1",
}


@inline
def start_walking(me: Record, target: Array) -> None:
    me.last_x, me.last_y = target[X], target[Y]
    draw_action(me, me.noise, 0.5 * target[STEP_SIZE], 0.5 * target[STEP_SIZE])


@inline
def way_to(warehouse: int, target: Array) -> tuple[float, float]:
    return WAREHOUSES[warehouse, X] - target[X], WAREHOUSES[warehouse, Y] - target[Y]


@inline
def walk(me: Record, target: Array, action: Array) -> None:
    step = target[STEP_SIZE] * 1.0
    x, y = way_to(me.goal, target) if me.goal != NOWHERE else (0.0, 0.0)
    x, y = shorten(x, y, step)
    stuck = (target[X] - me.last_x) ** 2 + (target[Y] - me.last_y) ** 2 <= (0.2 * step) ** 2
    me.last_x, me.last_y = target[X], target[Y]
    if random(me) < (0.75 if stuck else 0.05):
        draw_action(me, me.noise, me.noise_scale * step, me.noise_scale * step)
    action[X] = clip(x + me.noise[X], -step, step)
    action[Y] = clip(y + me.noise[Y], -step, step)
