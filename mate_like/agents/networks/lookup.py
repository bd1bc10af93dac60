"""Finds the network for whatever the user hands over."""

import sys
from collections.abc import Sequence
from typing import Any

from mate_like.agents.networks.base import Network
from mate_like.agents.networks.function import FunctionNetwork
from mate_like.agents.networks.mlp import Mlp
from mate_like.agents.networks.model import ModelNetwork
from mate_like.agents.networks.outside import Outside, chain_of, read_outside
from mate_like.core.errors import ConfigError

_LIBRARIES = "stable_baselines3.", "sb3_contrib."


def as_network(policy: Any, outer_envs: Sequence[object] = ()) -> Network:
    """A network that plays as `policy` did in training. Raises `ConfigError` if none can.

    Args:
        policy: A `Network`, a model or policy of Stable-Baselines3 or sb3-contrib, a
            `torch.nn.Module`, or a function from rows of observations to rows of actions.
        outer_envs: What was around our environment in training, outermost first. The wrappers
            of a model's own environment count too, but a `VecNormalize` here takes precedence.
    """
    outside = _outside_of(policy, outer_envs)
    if isinstance(policy, Network):
        lacks_statistics = isinstance(policy, Mlp) and policy.normalization is None
        if lacks_statistics and getattr(outside.normalizer, "norm_obs", False):
            raise ConfigError("This policy was frozen without a VecNormalize; leave it out here.")
        return policy
    if hasattr(policy, "predict") and hasattr(policy, "observation_space"):
        return _model_network(policy, outside)
    torch = sys.modules.get("torch")  # loaded, if this is a module
    if torch is not None and isinstance(policy, torch.nn.Module):
        from mate_like.agents.networks.module import ModuleNetwork

        return ModuleNetwork(policy, outside)
    if not callable(policy):
        raise ConfigError(f"PolicyAgent needs a model or a function, not {policy!r}.")
    return FunctionNetwork(policy, outside)


def training_env(policy: object) -> Any:
    """The `VecEnv` of a Stable-Baselines3 model, with all of its wrappers, or None."""
    get_env = getattr(policy, "get_env", None)
    return get_env() if callable(get_env) else None


def _outside_of(policy: object, outer_envs: Sequence[object]) -> Outside:
    outside = read_outside(chain_of(training_env(policy)))
    given = read_outside(outer_envs)
    if outside.normalizer is None or getattr(given.normalizer, "norm_obs", False):
        outside.normalizer = given.normalizer
    outside.transposes |= given.transposes
    outside.shape = given.shape or outside.shape
    return outside


def _model_network(model: Any, outside: Outside) -> Network:
    # An on-policy model keeps this only under VecNormalize, and saves it.
    was_normalized = getattr(model, "_last_original_obs", None) is not None
    if was_normalized and hasattr(model, "rollout_buffer") and outside.normalizer is None:
        raise ConfigError(
            "This model was trained under VecNormalize, whose statistics are not in its file. "
            "Give PolicyAgent VecNormalize.load(path, env) as the environment, or "
            "VecNormalize(env, norm_obs=False) if only rewards were normalized."
        )
    policy = getattr(model, "policy", model)
    methods = [model.predict, getattr(policy, "predict", None), getattr(policy, "_predict", None)]
    noise = getattr(getattr(policy, "actor", policy), "action_dist", None)
    if noise is not None:
        methods += [noise.sample, noise.mode]
    if all(str(getattr(each, "__module__", "")).startswith(_LIBRARIES) for each in methods):
        from mate_like.agents.networks.sb3 import SB3Network

        return SB3Network(model, outside)
    if hasattr(policy, "lstm_actor"):
        raise ConfigError(
            "This recurrent model predicts in a way of its own. Write a mate.Policy with `memory`."
        )
    return ModelNetwork(model, outside)
