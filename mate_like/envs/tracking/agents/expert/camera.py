"""The cameras that share their sightings and plans, and plan in turn."""

from typing import Any

import numpy as np

from mate_like.agents.script import compile_script
from mate_like.core.arrays import Array
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.agents.aiming import steer
from mate_like.envs.tracking.agents.base import BuiltInAgent, CameraAgentBase
from mate_like.envs.tracking.agents.expert.belief import guess, update
from mate_like.envs.tracking.agents.expert.notes import (
    HORIZON,
    MEMORY,
    NEVER,
    NOTE,
    SHADOW_BINS,
    STAGES,
)
from mate_like.envs.tracking.agents.expert.planner import plan
from mate_like.envs.tracking.agents.expert.tracks import report
from mate_like.envs.tracking.agents.expert.views import cast_shadows, planned_pose
from mate_like.envs.tracking.observations.reading import obstacle_block, orientation, own_state
from mate_like.kernels.jit import Record, allocating, inline
from mate_like.kernels.vectors import copy

_SHADOW_PERIOD = 4  # in steps; rules may move obstacles and cameras
_OLDEST_NEWS = 4 * HORIZON  # in steps; by then a target could be anywhere
_CLOCK = 2**24  # steps in messages wrap around here, where float32 stops counting

# A response is a plan with the step that it was made on. A request starts with the same.
_PLANNED, _PLAN = 0, 1
_STEP = _PLAN + 2 * STAGES
_SHADOWS = _STEP + 1
_STATE = _SHADOWS + SHADOW_BINS


@inline
def _reset(me: Record, notes: Array, observation: Array) -> None:
    me.top_speed, me.jitter = at.TERRAIN_SIZE / 50, 1.0  # guesses, until targets are seen
    for index in range(len(notes)):
        notes[index].heard = notes[index].planned = NEVER
        guess(me, notes[index])


@inline
def _note_view(me: Record, notes: Array, sender: int, step: int, view: Array) -> None:
    """A view is a camera's private block and the targets that it sees."""
    notes[sender].heard = step
    for place in range(at.CAMERA_PRIVATE):
        notes[sender].state[place] = view[place]
    for index in range(me.num_targets):
        block = view[at.CAMERA_PRIVATE + at.TARGET_BLOCK * index :]
        if block[at.TARGET_BLOCK - 1]:
            report(notes[index], step, block[at.X] * 1.0, block[at.Y] * 1.0)


@inline
def _observe(me: Record, notes: Array, observation: Array) -> None:
    if me.step % _SHADOW_PERIOD == 0:
        cast_shadows(me, observation, notes[me.index].shadows)
    me.step += 1
    _note_view(me, notes, me.index, me.step, own_state(observation))


@inline
def _step_of(me: Record, stamp: float) -> int:
    """The latest step so far that has this stamp."""
    return int(me.step - (me.step - int(stamp)) % _CLOCK) if 0 <= stamp < _CLOCK else NEVER


@inline
def _announce(me: Record, notes: Array, content: Array, to: Array) -> None:
    own = notes[me.index]
    content[_PLANNED] = own.planned % _CLOCK if own.planned != NEVER else -1
    for place in range(2 * STAGES):
        content[_PLAN + place] = own.plan[place // 2, place % 2]
    to[:] = True
    to[me.index] = False


@inline
def _hear_plan(me: Record, notes: Array, observation: Array, sender: int, content: Array) -> None:
    teammate, planned = notes[sender], _step_of(me, content[_PLANNED])
    if planned > teammate.planned and sender != me.index:
        teammate.planned = planned
        for place in range(2 * STAGES):
            teammate.plan[place // 2, place % 2] = content[_PLAN + place]


@inline
def _tell(me: Record, notes: Array, observation: Array, content: Array, to: Array) -> bool:
    _announce(me, notes, content, to)
    content[_STEP] = me.step % _CLOCK
    copy(notes[me.index].shadows, content[_SHADOWS:_STATE])
    for place in range(at.CAMERA_PRIVATE + at.TARGET_BLOCK * me.num_targets):
        content[_STATE + place] = own_state(observation)[place]
    return True


@inline
def _listen(me: Record, notes: Array, observation: Array, sender: int, content: Array) -> None:
    step = _step_of(me, content[_STEP])
    if step > max(notes[sender].heard, me.step - _OLDEST_NEWS) and sender != me.index:
        _hear_plan(me, notes, observation, sender, content)
        _note_view(me, notes, sender, step, content[_STATE:])
        copy(content[_SHADOWS:_STATE], notes[sender].shadows)


@allocating
def _known_discs(me: Record, notes: Array, observation: Array) -> Array:
    """The x, y and radius of the obstacles and cameras, which targets must go around."""
    discs, count = np.empty((me.num_obstacles + me.num_cameras, 3), np.float32), 0
    for index in range(me.num_obstacles):
        block = obstacle_block(me, observation, True, index)
        discs[count] = block[at.X], block[at.Y], block[at.RADIUS]
        count += block[at.FLAG] > 0
    for index in range(me.num_cameras):
        state = notes[index].state
        discs[count] = state[at.X], state[at.Y], state[at.RADIUS]
        count += notes[index].heard != NEVER
    return discs[:count]


@inline
def _has_turn(me: Record) -> bool:
    """Pairs plan on alternate steps: cameras that plan at once all go for the same target."""
    return bool(me.step == 1 or (me.index // 2 + me.step) % 2 == 0)


@allocating
def _think(me: Record, notes: Array, observation: Array) -> None:
    discs = _known_discs(me, notes, observation)
    update(me, notes, discs)
    if _has_turn(me):
        plan(me, notes, discs)


@inline
def _plan_first(me: Record, notes: Array, observation: Array, content: Array, to: Array) -> bool:
    """Of each pair of cameras, the first plans now, so that the second can answer its plan."""
    if me.index % 2 or not _has_turn(me):
        return False
    _think(me, notes, observation)
    _announce(me, notes, content, to)
    return True


@inline
def _follow_plan(me: Record, notes: Array, observation: Array, action: Array) -> None:
    own = notes[me.index]
    if own.planned < me.step:
        _think(me, notes, observation)
    heading, viewing_angle = planned_pose(own, me.step + 1)
    steer(own.state, heading - orientation(own.state), viewing_angle, action)


class ExpertCameraAgent(BuiltInAgent, CameraAgentBase):
    """Forecasts every target, and plans its poses 30 steps ahead around its teammates' plans.

    Each camera keeps its own belief about the targets, from what it sees and from the views that
    teammates send it. A target that is out of sight is a set of particles, which walk between
    warehouses and lose weight wherever a camera looks in vain. The cameras plan in turn, each on
    every other step, for what the plans that they have heard of leave uncovered. Messages say when
    they were made, so late ones count for what they are still worth. With none, it plans alone.

    Args:
        seed: Combined with each episode's own seed.
    """

    SCRIPT = compile_script(
        MEMORY,
        _follow_plan,
        notes=NOTE,
        reset=_reset,
        observe=_observe,
        send_request=_tell,
        receive_request=_listen,
        send_response=_plan_first,
        receive_response=_hear_plan,
    )

    def sizes(self, num_cameras: int, num_targets: int) -> dict[str, Any]:
        responses = {"planned": (), "plan": (STAGES, 2)}
        requests = {
            **responses,
            "step": (),
            "shadows": (SHADOW_BINS,),
            "state": (at.CAMERA_PRIVATE,),
            "targets": (num_targets, at.TARGET_BLOCK),
        }
        return {
            "notes": max(num_cameras, num_targets),
            "requests": requests,
            "responses": responses,
        }
