"""The greedy target, edging away from the cameras that it sees."""

import math

from mate_like.agents.script import compile_script
from mate_like.core.arrays import Array
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.agents.greedy_target import (
    MEMORY,
    PHASES,
    GreedyTargetAgent,
    fetch_and_deliver,
)
from mate_like.envs.tracking.observations.reading import (
    camera_block,
    offset,
    own_state,
    sight_range,
)
from mate_like.kernels.geometry import bearing, clip, direction, length, shorten, wrap
from mate_like.kernels.jit import Record, inline

_MARGIN = 1.2


@inline
def _threatens(camera: Array, x: float, y: float) -> bool:
    """For a point relative to the camera. As in MATE, every point to its right counts."""
    if length(x, y) > _MARGIN * sight_range(camera):
        return False
    sight_x, sight_y = camera[at.SIGHT_X], camera[at.SIGHT_Y]
    turn = wrap(bearing(x * sight_x + y * sight_y, y * sight_x - x * sight_y))
    return bool(turn <= _MARGIN * camera[at.VIEWING_ANGLE] / 2)


@inline
def _evade(me: Record, notes: Array, observation: Array, action: Array) -> None:
    fetch_and_deliver(me, notes, observation, action)
    target = own_state(observation)
    nearest, push_x, push_y = math.inf, 0.0, 0.0
    for index in range(me.num_cameras):
        camera = camera_block(me, observation, False, index)
        x, y = offset(target, camera)
        if camera[at.FLAG] and _threatens(camera, x, y):
            # From the centre of the largest circle in the sector, in radii of that circle.
            share = 1 / (1 + direction(camera[at.VIEWING_ANGLE] / 2)[1])
            x, y = x - share * camera[at.SIGHT_X], y - share * camera[at.SIGHT_Y]
            distance = length(x, y) / ((1 - share) * sight_range(camera))
            if distance < nearest:
                nearest, push_x, push_y = distance, x, y
    step = target[at.STEP_SIZE] * 1.0
    push_x, push_y = shorten(push_x, push_y, me.noise_scale * step)
    if push_x * action[at.X] + push_y * action[at.Y] >= 0:
        action[at.X] = clip(action[at.X] + push_x, -step, step)
        action[at.Y] = clip(action[at.Y] + push_y, -step, step)


class HeuristicTargetAgent(GreedyTargetAgent):
    """A greedy target that is also pushed out of the view of cameras.

    Args:
        noise_scale: The size of the random part of its steps, relative to `step_size`.
    """

    SCRIPT = compile_script(MEMORY, _evade, **PHASES)
    READS = "observation"
