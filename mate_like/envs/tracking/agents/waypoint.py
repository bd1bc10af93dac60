"""A target that wanders."""

from mate_like.agents.script import compile_script
from mate_like.core.arrays import Array
from mate_like.envs.tracking.agents.base import BuiltInAgent, TargetAgentBase
from mate_like.envs.tracking.observations.reading import SIZES, own_state
from mate_like.envs.tracking.records import STEP_SIZE, TERRAIN_SIZE, X, Y
from mate_like.kernels.geometry import length, shorten
from mate_like.kernels.jit import Record, inline
from mate_like.kernels.randomness import uniform

_MEMORY = {**SIZES, "x": "f8", "y": "f8", "distance": "f8"}


@inline
def _choose_point(me: Record, notes: Array, observation: Array) -> None:
    me.x, me.y = uniform(me, -TERRAIN_SIZE, TERRAIN_SIZE), uniform(me, -TERRAIN_SIZE, TERRAIN_SIZE)
    me.distance = 1e9


@inline
def _wander(me: Record, notes: Array, observation: Array, action: Array) -> None:
    target = own_state(observation)
    step, distance = target[STEP_SIZE] * 1.0, length(me.x - target[X], me.y - target[Y])
    if distance < 1 or distance > me.distance - 0.05 * step:  # it has arrived, or is stuck
        _choose_point(me, notes, observation)
    else:
        me.distance = distance
    action[X], action[Y] = shorten(me.x - target[X], me.y - target[Y], step)


class WaypointTargetAgent(BuiltInAgent, TargetAgentBase):
    """Walks straight from one random point to the next, heedless of cargo and cameras."""

    SCRIPT = compile_script(_MEMORY, _wander, reset=_choose_point)
    READS = "own_state"
