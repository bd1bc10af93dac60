"""What is known of other people's Gymnasium wrappers."""

import gymnasium

from mate_like.core.errors import ConfigError

_LIBRARIES = "gymnasium", "stable_baselines3", "sb3_contrib", "supersuit"
_BASES = gymnasium.ObservationWrapper, gymnasium.ActionWrapper, gymnasium.RewardWrapper
# These leave observations and actions as they are.
_WATCHERS = (
    *("TimeLimit", "Monitor", "RecordEpisodeStatistics", "RecordVideo", "OrderEnforcing"),
    *("PassiveEnvChecker", "RenderCollection", "HumanRendering", "NormalizeReward", "ActionMasker"),
)
# These treat each value alike, and remember nothing.
_FIT_FOR_BATCHES = (
    *("TransformObservation", "TransformAction", "TransformReward", "ClipAction", "ClipReward"),
    *("RescaleAction", "RescaleObservation", "DtypeObservation"),
)
_STATISTICS = "gymnasium.wrappers.vector.RecordEpisodeStatistics around make_vec"
_INSTEAD = {
    "TimeLimit": "max_episode_steps=",
    "Monitor": "make_sb3, which reports episodes by itself",
    "RecordEpisodeStatistics": _STATISTICS,
    "NormalizeObservation": "VecNormalize, or gymnasium.wrappers.vector.NormalizeObservation",
    "NormalizeReward": "VecNormalize, or gymnasium.wrappers.vector.NormalizeReward",
    "FrameStackObservation": "mate.StackObservations",
    "MaxAndSkipObservation": "mate.FrameSkip",
    "RecordVideo": "mate.watch with mate.save_video",
}
OUR_BASES = "mate.ObservationWrapper, mate.ActionWrapper or mate.RewardWrapper"


def _library_name(wrapper: object) -> str | None:
    """Of the nearest class that a library provides, unless that is only a base."""
    for kind in type(wrapper).__mro__:
        if kind is gymnasium.Wrapper or kind in _BASES or kind.__module__.startswith("mate_like."):
            return None
        if issubclass(kind, gymnasium.Wrapper) and kind.__module__.startswith(_LIBRARIES):
            return kind.__name__
    return None


def _defines(wrapper: object, method: str) -> bool:
    module = getattr(type(wrapper), method).__module__
    return module not in ("gymnasium.core", "mate_like.stack.layer")


def may_change_observations(wrapper: object) -> bool:
    """False only if it surely passes them on as they are."""
    if isinstance(wrapper, gymnasium.ObservationWrapper):
        return True
    is_watcher = _library_name(wrapper) in _WATCHERS
    return not is_watcher and (_defines(wrapper, "step") or _defines(wrapper, "reset"))


def may_change_play(wrapper: object) -> bool:
    """Whether a policy that was trained behind it may need it."""
    return isinstance(wrapper, gymnasium.ActionWrapper) or may_change_observations(wrapper)


def check_fit_for_batches(wrapper: object) -> None:
    """Refuse a wrapper that keeps the state of one episode, or expects one world's values."""
    known = _library_name(wrapper)
    if known in _FIT_FOR_BATCHES or (known is None and not _defines(wrapper, "reset")):
        return
    raise ConfigError(
        f"{type(wrapper).__name__} is written for one world, and here it would sit on a batch of "
        f"worlds that end at different times. Use {_INSTEAD.get(known or '', OUR_BASES)}."
    )
