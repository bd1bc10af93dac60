"""A Stable-Baselines3 model as a network. Imported only once the user has handed one over."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.distributions import SquashedDiagGaussianDistribution
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.torch_layers import CombinedExtractor, FlattenExtractor

from mate_like.agents.networks import freezing
from mate_like.agents.networks.inputs import by_key
from mate_like.agents.networks.mlp import Mlp
from mate_like.agents.networks.model import ModelNetwork
from mate_like.agents.networks.outside import Outside
from mate_like.agents.networks.sampling import Distribution
from mate_like.agents.networks.tensors import as_array, evaluating
from mate_like.core.arrays import Array, Space, Tree


class SB3Network(ModelNetwork):
    """Follows the model as it goes on learning. The model gives distributions, and we sample."""

    def __init__(self, model: Any, outside: Outside) -> None:
        super().__init__(model, outside)
        self.policy = getattr(model, "policy", model)
        self.lstm = getattr(self.policy, "lstm_actor", None)
        if self.lstm is not None:
            state = np.zeros((self.lstm.num_layers, self.lstm.hidden_size), np.float32)
            self.memory = {"hidden": state, "cell": state.copy()}

    def __call__(
        self,
        observations: Tree,
        space: Space,
        keys: Array | None,
        threads: int | None,
        memory: Mapping[str, Array],
        masks: Array | None,
    ) -> Array:
        distribution = self.distribution(observations, memory)
        return distribution.actions(space, keys, masks if self.uses_masks else None)

    def distribution(self, observations: Tree, memory: Mapping[str, Array]) -> Distribution:
        """One forward pass, which moves `memory` on."""
        policy = self.policy
        tensors, _ = policy.obs_to_tensor(self.prepared(observations))
        with evaluating(policy):
            if self.lstm is not None:
                return self._read(self._remember(tensors, memory))
            if hasattr(policy, "get_distribution"):  # PPO, A2C and TRPO
                return self._read(policy.get_distribution(tensors))
            if hasattr(policy, "q_net"):
                return self._greedy(policy.q_net(tensors))
            if hasattr(policy, "quantile_net"):
                return self._greedy(policy.quantile_net(tensors).mean(dim=1))
            if not hasattr(policy, "actor"):  # ARS
                features = policy.extract_features(tensors, policy.features_extractor)
                return self._greedy(policy.action_net(features))
            if not hasattr(policy.actor, "action_dist"):  # TD3 and DDPG
                return self._greedy(policy.actor(tensors))
            mean, log_std, more = policy.actor.get_action_dist_params(tensors)  # SAC and its kin
            return self._read(policy.actor.action_dist.proba_distribution(mean, log_std, **more))

    def _remember(self, tensors: Tree, memory: Mapping[str, Array]) -> Any:
        device = self.policy.device
        views = [memory[name].swapaxes(0, 1) for name in ("hidden", "cell")]  # layers first
        states = [torch.tensor(view.copy(), dtype=torch.float32, device=device) for view in views]
        starts = torch.zeros(views[0].shape[1], device=device)
        distribution, states = self.policy.get_distribution(tensors, tuple(states), starts)
        for view, state in zip(views, states, strict=True):
            view[:] = as_array(state)
        return distribution

    def _read(self, theirs: Any) -> Distribution:
        inner = getattr(theirs, "distributions", None) or theirs.distribution
        if isinstance(inner, torch.distributions.Normal):
            is_squashed = isinstance(theirs, SquashedDiagGaussianDistribution)
            tanh = is_squashed or getattr(theirs, "bijector", None) is not None
            mean, std = as_array(inner.loc), as_array(inner.scale)
            return Distribution(mean, std, tanh, self.policy.squash_output)
        branches = inner if isinstance(inner, list) else [inner]
        return Distribution(np.hstack([as_array(branch.logits) for branch in branches]))

    def _greedy(self, outputs: torch.Tensor) -> Distribution:
        rate = self._exploration_rate()
        return Distribution(as_array(outputs), squashed=self._squashed(), exploration_rate=rate)

    def _squashed(self) -> bool:
        return self.policy.squash_output and isinstance(self.model.action_space, spaces.Box)

    def _exploration_rate(self) -> float | None:
        if isinstance(self.model.action_space, spaces.Box):
            return None
        if hasattr(self.policy, "get_distribution"):
            return None
        return float(getattr(self.model, "exploration_rate", 0))  # a bare policy is greedy

    def frozen(self) -> Mlp:
        with freezing.explained():
            mlp = self._copy()
            space = self.model.action_space
            freezing.verify(mlp, self.distribution, self.parts, self.outside, space)
        return mlp

    def _copy(self) -> Mlp:
        policy = self.policy
        actor, modules = _actor_of(policy)
        _require_flattening(getattr(actor, "pi_features_extractor", actor.features_extractor))
        mean_limit = None
        if isinstance(last := modules[-1], torch.nn.Hardtanh):  # SAC's, under gSDE
            modules, mean_limit = modules[:-1], float(last.max_val)
        weights, biases, activations = freezing.copy_layers(modules)
        if hasattr(policy, "quantile_net"):  # the mean over quantiles is linear too
            shape = policy.n_quantiles, int(policy.action_space.n)
            weights[-1] = weights[-1].reshape(-1, *shape).mean(axis=1)
            biases[-1] = biases[-1].reshape(shape).mean(axis=0)
        leaves = by_key(self.model.observation_space)
        pixels = [key for key in leaves if policy.normalize_images and is_image_space(leaves[key])]
        is_plain = isinstance(leaves.get(None), spaces.Box) and not self.parts[0].image
        return Mlp(
            weights,
            biases,
            activations,
            squashed=self._squashed(),
            normalization=freezing.normalization(self.parts, self.outside, pixels),
            parts=() if is_plain else self.parts,
            lstm=() if self.lstm is None else freezing.copy_lstm(self.lstm),
            mean_limit=mean_limit,
            exploration_rate=self._exploration_rate(),
            uses_masks=self.uses_masks,
            observation_shape=self.observation_shape,
            **_copy_noise(actor, len(biases[-1])),
        )


def _actor_of(policy: Any) -> tuple[Any, list[torch.nn.Module]]:
    """The part of a policy that acts, and its layers after the features."""
    if hasattr(policy, "mlp_extractor"):
        return policy, [policy.mlp_extractor.policy_net, policy.action_net]
    if hasattr(policy, "q_net"):
        return policy.q_net, [policy.q_net.q_net]
    if hasattr(policy, "quantile_net"):
        return policy.quantile_net, [policy.quantile_net.quantile_net]
    if not hasattr(policy, "actor"):
        return policy, [policy.action_net]
    actor = policy.actor
    last = list(actor.mu) if isinstance(actor.mu, torch.nn.Sequential) else [actor.mu]
    return actor, [*getattr(actor, "latent_pi", ()), *last]


def _require_flattening(extractor: torch.nn.Module) -> None:
    steps = extractor.extractors.values() if type(extractor) is CombinedExtractor else [extractor]
    for step in steps:
        if type(step) not in (FlattenExtractor, torch.nn.Flatten):
            raise ValueError(f"this has a {type(step).__name__}")


def _copy_noise(actor: Any, outputs: int) -> dict[str, Any]:
    """The fields of `Mlp` that say how much noise there is."""
    log_std = getattr(actor, "log_std", None)
    if log_std is None:
        return {}
    if isinstance(log_std, torch.nn.Linear):
        return {"spread": "log_std", "spread_layer": freezing.copy_linear(log_std)}
    if not actor.use_sde:
        return {"log_std": as_array(log_std)}
    variances = as_array(actor.action_dist.get_std(log_std)) ** 2
    floor = np.full(outputs, actor.action_dist.epsilon, np.float32)
    return {"spread": "variance", "spread_layer": (variances, floor)}
