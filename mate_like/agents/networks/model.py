"""Any model with Stable-Baselines3's spaces and `predict`, as a network."""

import inspect
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from mate_like.agents.networks.base import Network
from mate_like.agents.networks.inputs import Part, all_fit, by_key, choices_of
from mate_like.agents.networks.outside import Outside
from mate_like.core.arrays import Array, Space, Tree
from mate_like.core.errors import ConfigError
from mate_like.stack.view import TeamView

if TYPE_CHECKING:
    from mate_like.agents.networks.mlp import Mlp


class ModelNetwork(Network):
    """Knows the model only through `predict`, so it plays the likeliest actions only."""

    def __init__(self, model: Any, outside: Outside) -> None:
        self.model, self.outside = model, outside
        self.uses_masks = "action_masks" in inspect.signature(model.predict).parameters
        self.parts = [
            Part(key, leaf.shape or (), choices_of(leaf), self._is_image(key, leaf))
            for key, leaf in by_key(model.observation_space).items()
        ]
        self.observation_shape = shape = model.observation_space.shape
        if shape is not None and self.parts[0].image:
            channels_last = (*shape[1:], shape[0]) if shape[0] == min(shape) else shape
            self.observation_shape = outside.shape or channels_last

    def _is_image(self, key: str | None, leaf: Space) -> bool:
        if not isinstance(leaf, spaces.Box) or len(leaf.shape) != 3:
            return False
        if leaf.dtype == np.uint8:
            return True
        # VecNormalize shows an image as floats, between its limits.
        if not self.outside.transposes or self.outside.statistics(key) is None:
            return False
        return bool((leaf.high == self.outside.normalizer.clip_obs).all())

    def wrappers_lacking(self, team: TeamView) -> list[str]:
        """Those that `make_sb3` has added in training, if `team` is shown without them."""
        leaves = by_key(team.observation_space)
        images = [leaves[part.key] for part in self.parts if part.image and part.key in leaves]
        is_flat = isinstance(self.model.action_space, spaces.Box)
        lacking = {
            "ByteImages": any(leaf.dtype != np.uint8 for leaf in images),
            "FlatAction": is_flat and isinstance(team.action_space, spaces.Dict),
        }
        return [name for name in lacking if lacking[name]]

    def check(self, observation_space: Space, action_space: Space) -> None:
        model = self.model
        fits = all_fit(self.parts, observation_space)
        if not fits or not _same_actions(model.action_space, action_space):
            raise ConfigError(
                f"This model maps {_shapes(model.observation_space)} to {model.action_space}, but "
                f"here observations are {_shapes(observation_space)} and actions {action_space}. "
                "Give PolicyAgent the environment that it was trained on."
            )
        for part in self.parts:
            statistics = self.outside.statistics(part.key)
            if statistics is not None and statistics.mean.shape != part.shape:
                raise ConfigError(
                    f"This VecNormalize is for observations of shape {statistics.mean.shape}, "
                    f"but the model reads {part.shape}."
                )

    def prepared(self, observations: Tree) -> Tree:
        """Our observations as the model got them in training."""
        arrays = {part.key: part.read(observations) for part in self.parts}
        return self.outside.normalized(arrays.get(None, arrays))

    def __call__(
        self,
        observations: Tree,
        space: Space,
        keys: Array | None,
        threads: int | None,
        memory: Mapping[str, Array],
        masks: Array | None,
    ) -> Tree:
        if keys is not None:
            raise self._refusal("its samples would not follow the seed. Use deterministic=True")
        options = {"action_masks": masks} if self.uses_masks else {}
        prepared = self.prepared(observations)
        actions, state = self.model.predict(prepared, deterministic=True, **options)
        if state is not None:
            raise self._refusal("its state cannot be kept. Write a mate.Policy with `memory`")
        return actions

    def frozen(self) -> "Mlp":
        raise self._refusal("it cannot be frozen or saved")

    def _refusal(self, consequence: str) -> ConfigError:
        name = type(self.model).__name__
        return ConfigError(f"This {name} predicts in a way of its own, so {consequence}.")


def _same_actions(theirs: Space, ours: Space) -> bool:
    if isinstance(theirs, spaces.Box) and isinstance(ours, spaces.Box):
        if theirs.shape != ours.shape:
            return False
        return np.allclose(theirs.low, ours.low) and np.allclose(theirs.high, ours.high)
    same_kind = type(theirs) is type(ours) and theirs.shape == ours.shape
    return same_kind and choices_of(theirs) == choices_of(ours)


def _shapes(space: Space) -> object:
    shapes = {
        key: leaf.shape if isinstance(leaf, spaces.Box) else leaf
        for key, leaf in by_key(space).items()
    }
    return shapes.get(None, shapes)
