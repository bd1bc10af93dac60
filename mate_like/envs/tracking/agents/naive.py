"""Agents that pay no heed to their opponents."""

from mate_like.agents.script import compile_script
from mate_like.core.arrays import Array
from mate_like.core.checks import real_number
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.agents.base import BuiltInAgent, CameraAgentBase, TargetAgentBase
from mate_like.envs.tracking.agents.walking import WALKER, start_walking, walk, way_to
from mate_like.envs.tracking.observations.reading import SIZES, own_state
from mate_like.envs.tracking.records import NUM_WAREHOUSES
from mate_like.kernels.geometry import length
from mate_like.kernels.jit import Record, inline
from mate_like.kernels.randomness import below, uniform

_ARRIVED = 0.9 * at.WAREHOUSE_RADIUS


@inline
def _spin(me: Record, notes: Array, observation: Array, action: Array) -> None:
    camera, share = own_state(observation), uniform(me, 0.0, 0.4)
    action[0], action[1] = share * camera[at.ROTATION_STEP], share * camera[at.ZOOMING_STEP]


@inline
def _plan_tour(me: Record, notes: Array, observation: Array) -> None:
    start_walking(me, own_state(observation))
    me.goal = below(me, NUM_WAREHOUSES)
    me.direction = 1 - 2 * below(me, 2)


@inline
def _tour(me: Record, notes: Array, observation: Array, action: Array) -> None:
    target = own_state(observation)
    x, y = way_to(me.goal, target)
    if length(x, y) <= _ARRIVED:
        # After four skips, which means that all are marked, it is back at the very next one.
        me.goal = (me.goal + me.direction) % NUM_WAREHOUSES
        for _ in range(NUM_WAREHOUSES):
            if not target[at.IS_LOADED] and target[at.EMPTY_BITS + me.goal]:
                me.goal = (me.goal + me.direction) % NUM_WAREHOUSES
    walk(me, target, action)


class NaiveCameraAgent(BuiltInAgent, CameraAgentBase):
    """Keeps turning one way and zooming out, at a random speed."""

    SCRIPT = compile_script(SIZES, _spin)
    READS = "own_state"


class NaiveTargetAgent(BuiltInAgent, TargetAgentBase):
    """Tours the warehouses in order, whatever its cargo's destination.

    Args:
        noise_scale: The size of the random part of its steps, relative to `step_size`.
    """

    SCRIPT = compile_script({**WALKER, "direction": "i1"}, _tour, reset=_plan_tour)
    SETTINGS = ("noise_scale",)
    READS = "own_state"

    def __init__(self, seed: int | None = None, noise_scale: float = 0.5) -> None:
        super().__init__(seed)
        self.noise_scale = real_number("noise_scale", noise_scale, 0, 1e6)
