"""A Stable-Baselines3 model as a policy. Nothing here imports it: the user has already."""

from typing import Any

import numpy as np
from gymnasium import spaces

from mate_like.agents.mlp import Mlp
from mate_like.core.arrays import Array, Space, Tree
from mate_like.core.errors import ConfigError


class ModelPolicy:
    """Follows the model as it goes on learning."""

    def __init__(self, model: Any) -> None:
        self.model = model
        normalizer = getattr(model, "get_vec_normalize_env", lambda: None)()
        self.normalizer = normalizer if normalizer is not None and normalizer.norm_obs else None

    def __deepcopy__(self, memo: Any) -> "ModelPolicy":
        return self

    def training_env(self) -> Any:
        """The environment of ours inside the model's `VecEnv`, if it is in this process."""
        env: Any = getattr(self.model, "get_env", lambda: None)()
        env = getattr(env, "unwrapped", env)
        return env.envs[0] if hasattr(env, "envs") else getattr(env, "env", None)

    def check(self, observation_space: Space, action_space: Space) -> None:
        ours = observation_space.shape, type(action_space), action_space.shape
        model = self.model
        if ours != (
            model.observation_space.shape,
            type(model.action_space),
            model.action_space.shape,
        ):
            raise ConfigError(
                f"This model maps {model.observation_space.shape} to {model.action_space}, but "
                f"here observations are {observation_space.shape} and actions {action_space}. Give "
                "PolicyAgent the environment that it was trained on."
            )

    def __call__(self, observations: Tree, space: Space, keys: Array | None, threads: Any) -> Tree:
        if self.normalizer is not None:
            observations = self.normalizer.normalize_obs(observations)
        return self.model.predict(observations, deterministic=keys is None)[0]

    def as_mlp(self) -> Mlp:
        """A copy of the weights, checked against the model's own answers."""
        model = self.model
        try:
            mlp = self._copy_weights(getattr(model, "policy", model))
            space = model.observation_space
            trials = np.random.default_rng(0).uniform(-1, 1, (64, *space.shape)).astype(np.float32)
            ours, theirs = (each(trials, model.action_space, None, 1) for each in (mlp, self))
            if np.isclose(ours, theirs, atol=1e-3).mean() < 0.95:
                raise ValueError("a copy of its layers gives other actions")
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ConfigError(f"Only an MLP with ReLU or tanh can be saved: {error!r}") from None
        return mlp

    def _copy_weights(self, policy: Any) -> Mlp:
        if hasattr(policy, "mlp_extractor"):  # PPO and A2C
            modules = [*policy.mlp_extractor.policy_net, policy.action_net]
        elif hasattr(policy, "q_net"):
            modules = [*policy.q_net.q_net]
        elif hasattr(policy.actor, "latent_pi"):  # SAC
            modules = [*policy.actor.latent_pi, policy.actor.mu]
        else:
            modules = [*policy.actor.mu]
        weights, biases, activations = [], [], []
        for module in modules:
            if type(module).__name__ == "Linear":
                weights.append(_array(module.weight).T)
                biases.append(_array(module.bias))
                activations.append("none")
            else:
                activations[-1] = {"ReLU": "relu", "Tanh": "tanh"}[type(module).__name__]
        squashed = policy.squash_output and isinstance(policy.action_space, spaces.Box)
        if squashed:
            activations[-1] = "tanh"
        log_std = getattr(policy, "log_std", None)
        log_std = _array(log_std) if log_std is not None and log_std.ndim == 1 else None
        normalization = None
        if (normalizer := self.normalizer) is not None:
            mean = normalizer.obs_rms.mean
            scale = np.sqrt(normalizer.obs_rms.var + normalizer.epsilon)
            rows = np.broadcast_arrays(mean, scale, normalizer.clip_obs)
            normalization = np.array(rows, np.float32).reshape(3, -1)
        return Mlp(weights, biases, activations, log_std, squashed, normalization)


def _array(tensor: Any) -> Array:
    return np.array(tensor.detach().cpu().numpy(), np.float32)
