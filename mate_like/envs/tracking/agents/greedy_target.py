"""The target that heads straight for cargo, and tells its team which warehouses are empty."""

from typing import Any

from mate_like.agents.script import compile_script
from mate_like.core.arrays import Array
from mate_like.core.checks import real_number
from mate_like.envs.tracking.agents.base import BuiltInAgent, TargetAgentBase
from mate_like.envs.tracking.agents.walking import WALKER, start_walking, walk
from mate_like.envs.tracking.observations.reading import own_state
from mate_like.envs.tracking.records import (
    EMPTY_BITS,
    GOAL_BITS,
    IS_LOADED,
    NOWHERE,
    NUM_WAREHOUSES,
)
from mate_like.kernels.jit import Record, inline
from mate_like.kernels.randomness import below

MEMORY = {**WALKER, "known_empty": "u1", "has_news": "?"}  # one bit for each warehouse
_ALL = (1 << NUM_WAREHOUSES) - 1


@inline
def _as_bits(flags: Array) -> int:
    bits = 0
    for warehouse in range(NUM_WAREHOUSES):
        bits |= (flags[warehouse] > 0) << warehouse
    return bits


@inline
def _reset(me: Record, notes: Array, observation: Array) -> None:
    start_walking(me, own_state(observation))
    me.goal = NOWHERE


@inline
def _observe(me: Record, notes: Array, observation: Array) -> None:
    empty = _as_bits(own_state(observation)[EMPTY_BITS:])
    me.has_news |= empty & ~me.known_empty != 0
    me.known_empty |= empty


@inline
def _tell(me: Record, notes: Array, observation: Array, content: Array, to: Array) -> bool:
    if not me.has_news:
        return False
    for warehouse in range(NUM_WAREHOUSES):
        content[warehouse] = me.known_empty >> warehouse & 1
    to[:] = True
    me.has_news = False
    return True


@inline
def _listen(me: Record, notes: Array, observation: Array, sender: int, content: Array) -> None:
    me.known_empty |= _as_bits(content)


@inline
def fetch_and_deliver(me: Record, notes: Array, observation: Array, action: Array) -> None:
    target = own_state(observation)
    if target[IS_LOADED]:
        goal = 0
        for warehouse in range(1, NUM_WAREHOUSES):
            goal += warehouse * (target[GOAL_BITS + warehouse] > 0)
        me.goal = goal % NUM_WAREHOUSES
    elif me.known_empty == _ALL:
        me.goal = NOWHERE
    else:
        while me.goal == NOWHERE or me.known_empty >> me.goal & 1:
            me.goal = below(me, NUM_WAREHOUSES)
    walk(me, target, action)


PHASES: dict[str, Any] = {
    "reset": _reset,
    "observe": _observe,
    "send_response": _tell,
    "receive_response": _listen,
}


class GreedyTargetAgent(BuiltInAgent, TargetAgentBase):
    """Walks to its cargo's destination or, when empty, to a warehouse that may still have some.

    Args:
        noise_scale: The size of the random part of its steps, relative to `step_size`.
    """

    SCRIPT = compile_script(MEMORY, fetch_and_deliver, **PHASES)
    SETTINGS = ("noise_scale",)
    READS = "own_state"
    BROADCASTS = True

    def __init__(self, seed: int | None = None, noise_scale: float = 0.5) -> None:
        super().__init__(seed)
        self.noise_scale = real_number("noise_scale", noise_scale, 0, 1e6)

    def sizes(self, num_cameras: int, num_targets: int) -> dict[str, Any]:
        return {"responses": {"empty_bits": (NUM_WAREHOUSES,)}}
