"""The stacks of the four ids that are ready to train on."""

from typing import Any

from mate_like.stack.layer import Env
from mate_like.wrappers.rescaled_action import RescaledAction
from mate_like.wrappers.tracking.coordinates import RelativeCoordinates, RescaledObservation
from mate_like.wrappers.tracking.seats import MultiCamera, MultiTarget, SingleCamera, SingleTarget


def _rescaled(env: Env) -> Env:
    return RescaledAction(RescaledObservation(RelativeCoordinates(env)))


def multi_camera(env: Env, opponent: Any = None) -> Env:
    return _rescaled(MultiCamera(env, opponent))


def multi_target(env: Env, opponent: Any = None) -> Env:
    return _rescaled(MultiTarget(env, opponent))


def single_camera(env: Env, opponent: Any = None, teammate: Any = None) -> Env:
    return _rescaled(SingleCamera(env, teammate, opponent))


def single_target(env: Env, opponent: Any = None, teammate: Any = None) -> Env:
    return _rescaled(SingleTarget(env, teammate, opponent))
