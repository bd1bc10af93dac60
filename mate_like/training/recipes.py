"""How each game is shown to a learner: its defaults, and the wrappers that follow from them."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

import mate_like as mate
from mate_like import ConfigError, WrapperSpec
from mate_like.training.learner import Learner
from mate_like.training.settings import Settings

_TRACKING: dict[str, dict[str, Any]] = {
    # Each camera is paid for the targets that it alone sees.
    "camera": {"reward": {"unique_coverage": 1.0}, "levels": 5, "gamma": 0.9, "trace_decay": 0.8},
    # Each target is paid for progress and fined when seen. With less pay it hides for ever.
    "target": {"reward": {"goal_progress": 0.4, "lost_bounty": -0.5}, "levels": 3, "gamma": 0.96},
}
_INPUTS = {"camera": "forecast", "target": "egocentric"}


def defaults_for(env: Any, kind: type[Learner], hierarchical: bool) -> dict[str, Any]:
    """The settings that suit this seat. What the user's own wrappers have decided stays."""
    (team,) = env.view.teams
    defaults: dict[str, Any] = {"inputs": "given", "reward": "given", "frame_skip": 1, "levels": 0}
    if kind.ACTIONS == "choice":
        defaults["levels"] = 5
    if env.game.name == "racetrack":
        defaults |= {"gamma": 0.97, "num_envs": 256, "batch_size": 1024}
    if env.game.name == "tracking":
        defaults |= _TRACKING[team.name]
        if env.view.period == 1:
            defaults["frame_skip"] = 5
        if team.form == "game" or team.reversible:
            # A selection names targets by their places, which an egocentric view has lost.
            defaults["inputs"] = "rescaled" if hierarchical else _INPUTS[team.name]
        if _has_own_rewards(env):
            defaults["reward"] = "given"
    if hierarchical or kind.ACTIONS == "continuous" or not _has_box(team.action_space):
        defaults["levels"] = 0
    elif isinstance(team.action_space, spaces.Dict):
        defaults["levels"] = 5
    elif np.prod(team.action_space.shape) > 3 and defaults["levels"]:
        defaults["levels"] = 3
    return defaults


def _has_own_rewards(env: Any) -> bool:
    for rule in getattr(env, "rules", None) or ():
        hook = type(rule).after_step
        if not hook.__module__.startswith(f"{mate.__name__}."):
            return True
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, mate.RewardWrapper | gymnasium.RewardWrapper):
            return True
        env = env.env
    return False


def _has_box(space: Any) -> bool:
    if isinstance(space, spaces.Dict):
        return any(map(_has_box, space.values()))
    return isinstance(space, spaces.Box)


def wrappers_for(env: Any, kind: type[Learner], settings: Settings) -> list[Any]:
    """What goes around `env`. Raises `ConfigError` for a setting that cannot act there."""
    (team,) = env.view.teams
    _check(env, kind, settings)
    views = [mate.ViewsAsMessages] if settings.messages and env.game.name == "tracking" else []
    rewards = []
    if isinstance(settings.reward, dict):
        is_camera = team.name == "camera"
        pay = mate.AuxiliaryCameraRewards if is_camera else mate.AuxiliaryTargetRewards
        rewards.append(WrapperSpec(pay, settings.reward))
    skip = WrapperSpec(mate.FrameSkip, settings.frame_skip)
    if settings.hierarchical:  # the cameras aim anew on every step, at what they know then
        stack = [*views, *_selecting(kind), *rewards, skip]
    else:
        stack = [*_acting(team.action_space, kind, settings.levels or 0), *rewards, skip, *views]
    return [*stack, *_seeing(team, settings)]


def _check(env: Any, kind: type[Learner], settings: Settings) -> None:
    (team,) = env.view.teams
    is_tracking = env.game.name == "tracking"
    if settings.hierarchical and not (is_tracking and team.name == "camera"):
        raise ConfigError("hierarchical is for the cameras of the tracking game.")
    if settings.inputs == "forecast" and team.name != "camera":
        raise ConfigError("inputs=forecast is for the cameras of the tracking game.")
    if not is_tracking and (settings.inputs, settings.reward) != ("given", "given"):
        raise ConfigError("inputs and reward are for the tracking game. Here, give wrappers.")
    if (settings.messages or kind.TALKS) and team.rows < 2:
        raise ConfigError("Messages need a seat for a whole team, of two agents or more.")
    if settings.messages and not (is_tracking or kind.TALKS):
        raise ConfigError("In this game, messages must be learned: train tarmac or i2c.")
    if settings.levels and (settings.hierarchical or not _has_box(team.action_space)):
        raise ConfigError("levels is for continuous actions, and these are discrete.")
    if not settings.recurrent and settings.memory_size != type(settings)().memory_size:
        raise ConfigError("memory_size needs recurrent.")


def _selecting(kind: type[Learner]) -> list[Any]:
    if kind.ACTIONS != "choice":
        return [mate.HierarchicalCamera]
    if kind.TALKS:  # a joint Q function over pairs of subsets would be too large
        return [WrapperSpec(mate.HierarchicalCamera, multi_selection=False)]
    return [mate.HierarchicalCamera, mate.DiscreteMultiSelection]


def _acting(space: Any, kind: type[Learner], levels: int) -> list[Any]:
    if isinstance(space, spaces.Box) and not levels and kind.ACTIONS != "choice":
        is_scaled = (space.low == -1).all() and (space.high == 1).all()
        if is_scaled or not (space.is_bounded() or kind.ACTIONS == "continuous"):
            return []
        return [mate.RescaledAction]
    if _has_box(space) and levels < 2:
        raise ConfigError(f"Here {kind.__name__} needs discrete actions: give levels of 2 or more.")
    if isinstance(space, spaces.Discrete) and space.start == 0:
        return []
    is_even = isinstance(space, spaces.MultiDiscrete) and np.ptp(space.nvec) == 0
    if is_even and not space.start.any() and kind.ACTIONS != "choice":
        return []
    return [WrapperSpec(mate.DiscreteAction, max(levels, 2))]


def _seeing(team: Any, settings: Settings) -> list[Any]:
    if settings.inputs == "forecast":
        return [mate.ForecastObservation]
    if settings.inputs == "egocentric":
        memory = [mate.RememberTargets] if team.name == "camera" else []
        return [*memory, mate.EgocentricObservation, mate.StackObservations]
    if settings.inputs == "rescaled":
        return [mate.RelativeCoordinates, mate.RescaledObservation] if team.form == "game" else []
    space = team.observation_space
    for part in space.values() if isinstance(space, spaces.Dict) else [space]:
        if len(part.shape or ()) == 3 and part.dtype == np.uint8:
            raise ConfigError("These learners read no images. Use make_sb3 with SB3's CnnPolicy.")
    return [] if isinstance(space, spaces.Box) else [mate.FlatObservation]
