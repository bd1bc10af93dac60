"""Agents that hold a random action for a while."""

from mate_like.agents.script import compile_script
from mate_like.core.arrays import Array
from mate_like.core.checks import whole_number
from mate_like.envs.tracking.agents.base import BuiltInAgent, CameraAgentBase, TargetAgentBase
from mate_like.envs.tracking.observations.reading import SIZES, own_state
from mate_like.envs.tracking.records import ROTATION_STEP, STEP_SIZE, ZOOMING_STEP
from mate_like.kernels.jit import Record, inline
from mate_like.kernels.randomness import uniform

_MEMORY = {**SIZES, "frame_skip": "i8", "steps_left": "i8", "action": ("f4", 2)}


@inline
def draw_action(me: Record, action: Array, first_limit: float, second_limit: float) -> None:
    action[0] = uniform(me, -first_limit, first_limit)
    action[1] = uniform(me, -second_limit, second_limit)


@inline
def _hold(me: Record, action: Array, first_limit: float, second_limit: float) -> None:
    if me.steps_left == 0:
        me.steps_left = me.frame_skip
        draw_action(me, me.action, first_limit, second_limit)
    me.steps_left -= 1
    action[0], action[1] = me.action[0], me.action[1]


@inline
def _turn_at_random(me: Record, notes: Array, observation: Array, action: Array) -> None:
    camera = own_state(observation)
    _hold(me, action, camera[ROTATION_STEP], camera[ZOOMING_STEP])


@inline
def _move_at_random(me: Record, notes: Array, observation: Array, action: Array) -> None:
    step_size = own_state(observation)[STEP_SIZE]
    _hold(me, action, step_size, step_size)


class _RandomAgent(BuiltInAgent):
    SETTINGS = ("frame_skip",)
    READS = "own_state"

    def __init__(self, seed: int | None = None, frame_skip: int = 20) -> None:
        super().__init__(seed)
        self.frame_skip = whole_number("frame_skip", frame_skip, 1, 2**62)


class RandomCameraAgent(_RandomAgent, CameraAgentBase):
    """Takes random actions, and holds each for a while.

    Args:
        frame_skip: The steps from one new action to the next.
    """

    SCRIPT = compile_script(_MEMORY, _turn_at_random)


class RandomTargetAgent(_RandomAgent, TargetAgentBase):
    """Takes random actions, and holds each for a while.

    Args:
        frame_skip: The steps from one new action to the next.
    """

    SCRIPT = compile_script(_MEMORY, _move_at_random)
