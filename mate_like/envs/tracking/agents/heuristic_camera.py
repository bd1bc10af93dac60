"""Cameras that report to camera 0, which plans a pose for each."""

from typing import Any

from mate_like.agents.script import compile_script
from mate_like.core.arrays import Array
from mate_like.envs.tracking import records as at
from mate_like.envs.tracking.agents.aiming import steer, wander
from mate_like.envs.tracking.agents.base import BuiltInAgent, CameraAgentBase
from mate_like.envs.tracking.agents.planning import NOTE, plan
from mate_like.envs.tracking.observations.reading import (
    SIZES,
    min_viewing_angle,
    orientation,
    own_state,
)
from mate_like.kernels.jit import Record, inline

_LEADER = 0
_MEMORY = {**SIZES, "action": ("f4", 2), "has_answer": "?"}
_POSE = 3  # values for each camera in a response: whether it has a pose, and the pose


@inline
def _take_note(me: Record, notes: Array, observation: Array, sender: int, report: Array) -> None:
    """A report is a camera's private block and the targets that it sees."""
    camera = notes[me.num_targets + sender]
    camera.known, camera.x, camera.y = True, report[at.X], report[at.Y]
    camera.orientation, camera.viewing_angle = orientation(report), report[at.VIEWING_ANGLE]
    camera.min_viewing_angle = min_viewing_angle(report)
    camera.max_sight_range = report[at.MAX_SIGHT_RANGE]
    camera.rotation_step, camera.zooming_step = report[at.ROTATION_STEP], report[at.ZOOMING_STEP]
    for index in range(me.num_targets):
        block, target = report[at.CAMERA_PRIVATE + at.TARGET_BLOCK * index :], notes[index]
        if block[at.TARGET_BLOCK - 1]:
            target.known, target.x, target.y = True, block[at.X], block[at.Y]


@inline
def _forget(me: Record, notes: Array, observation: Array) -> None:
    me.has_answer = False
    for index in range(len(notes)):
        notes[index].known = notes[index].has_pose = False


@inline
def _report(me: Record, notes: Array, observation: Array, content: Array, to: Array) -> bool:
    if me.index == _LEADER:
        return False
    for place in range(at.CAMERA_PRIVATE + at.TARGET_BLOCK * me.num_targets):
        content[place] = own_state(observation)[place]
    to[_LEADER] = True
    return True


@inline
def _plan_with_what_is_known(me: Record, notes: Array, observation: Array) -> None:
    _take_note(me, notes, observation, me.index, own_state(observation))
    plan(me, notes[: me.num_targets], notes[me.num_targets :])
    me.has_answer = True


@inline
def _assign(me: Record, notes: Array, observation: Array, content: Array, to: Array) -> bool:
    if me.index != _LEADER:
        return False
    _plan_with_what_is_known(me, notes, observation)
    for index in range(me.num_cameras):
        camera, pose = notes[me.num_targets + index], content[_POSE * index :]
        pose[0] = camera.has_pose
        pose[1] = camera.pose_orientation * camera.has_pose
        pose[2] = camera.pose_viewing_angle * camera.has_pose
        to[index] = camera.known and index != _LEADER
    return True


@inline
def _obey(me: Record, notes: Array, observation: Array, sender: int, content: Array) -> None:
    own, pose = notes[me.num_targets + me.index], content[_POSE * me.index :]
    own.has_pose, own.pose_orientation, own.pose_viewing_angle = pose[0] > 0, pose[1], pose[2]
    me.has_answer = True


@inline
def _take_pose(me: Record, notes: Array, observation: Array, action: Array) -> None:
    if not me.has_answer:
        _plan_with_what_is_known(me, notes, observation)
    camera, own = own_state(observation), notes[me.num_targets + me.index]
    if own.has_pose:
        steer(camera, own.pose_orientation - orientation(camera), own.pose_viewing_angle, me.action)
    else:
        wander(me, camera)
    action[0], action[1] = me.action[0], me.action[1]


class HeuristicCameraAgent(BuiltInAgent, CameraAgentBase):
    """Camera 0 plans for all that it hears from. A camera with no answer plans for itself."""

    SCRIPT = compile_script(
        _MEMORY,
        _take_pose,
        notes=NOTE,
        observe=_forget,
        send_request=_report,
        receive_request=_take_note,
        send_response=_assign,
        receive_response=_obey,
    )

    def sizes(self, num_cameras: int, num_targets: int) -> dict[str, Any]:
        return {
            "notes": num_targets + num_cameras,
            "requests": {"state": (at.CAMERA_PRIVATE,), "targets": (num_targets, at.TARGET_BLOCK)},
            "responses": {"poses": (num_cameras, _POSE)},
        }
