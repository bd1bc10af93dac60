"""A `torch.nn.Module` as a network. Imported only once the user has handed one over."""

import itertools
from collections.abc import Mapping

import numpy as np
import torch
from gymnasium import spaces

from mate_like.agents.networks.base import Network
from mate_like.agents.networks.freezing import copy_layers, explained, normalization, verify
from mate_like.agents.networks.inputs import Part
from mate_like.agents.networks.mlp import Mlp
from mate_like.agents.networks.outside import Outside
from mate_like.agents.networks.sampling import CHOICES, Distribution
from mate_like.agents.networks.tensors import as_array, evaluating
from mate_like.core.arrays import Array, Space, Tree, map_tree, zeros
from mate_like.core.errors import ConfigError
from mate_like.kernels.randomness import derive


class ModuleNetwork(Network):
    """Rows of observations go in. Actions come out, or logits if they are floats for choices."""

    def __init__(self, module: torch.nn.Module, outside: Outside) -> None:
        self.module, self.outside = module, outside
        self.spaces: tuple[Space, Space] | None = None  # a module does not know its own

    def check(self, observation_space: Space, action_space: Space) -> None:
        name = type(self.module).__name__
        try:
            outputs = self._forward(zeros(observation_space, 2))
            map_tree(lambda space, rows: _actions(space, rows, None, 2), action_space, outputs)
        except Exception as error:
            raise ConfigError(
                f"This {name} does not map rows of observations of {observation_space} to rows of "
                f"actions or logits for {action_space}: {error}"
            ) from error
        self.spaces = observation_space, action_space

    def __call__(
        self,
        observations: Tree,
        space: Space,
        keys: Array | None,
        threads: int | None,
        memory: Mapping[str, Array],
        masks: Array | None,
    ) -> Tree:
        outputs = self._forward(observations)
        # A label for each entry of a Dict, or they would all get the same noise.
        labels = itertools.count()

        def leaf_actions(leaf: Space, rows: Array) -> Array:
            own = keys
            if keys is not None and leaf is not space:
                own = derive(keys, "entry", next(labels))
            return _actions(leaf, rows, own, len(rows))

        return map_tree(leaf_actions, space, outputs)

    def _forward(self, observations: Tree) -> Tree:
        tensors = itertools.chain(self.module.parameters(), self.module.buffers())
        like = next((each for each in tensors if each.is_floating_point()), torch.zeros(0))

        def as_tensor(rows: Array) -> torch.Tensor:
            dtype = torch.int64 if rows.dtype == np.int64 else like.dtype  # indices stay whole
            return torch.tensor(np.ascontiguousarray(rows), dtype=dtype, device=like.device)

        with evaluating(self.module):
            outputs = self.module(map_tree(as_tensor, self.outside.replay(observations)))
        return map_tree(as_array, outputs)

    def frozen(self) -> Mlp:
        with explained():
            if self.spaces is None:
                raise ValueError("its spaces are unknown without the environment of its training")
            observation_space, space = self.spaces
            if not isinstance(observation_space, spaces.Box) or self.outside.transposes:
                raise ValueError("a torch module must read a plain Box")
            parts = [Part(None, observation_space.shape)]
            mlp = Mlp(
                *copy_layers([self.module]),
                normalization=normalization(parts, self.outside),
                clipped=not isinstance(space, spaces.Box),
            )
            mlp.check(observation_space, space)
            verify(mlp, self._distribution, parts, self.outside, space)
        return mlp

    def _distribution(self, observations: Tree, memory: Mapping[str, Array]) -> Distribution:
        return Distribution(self._forward(observations).reshape(len(observations), -1))


def _actions(space: Space, outputs: Array, keys: Array | None, rows: int) -> Array:
    if isinstance(space, CHOICES) and outputs.dtype.kind == "f":
        return Distribution(outputs.reshape(rows, spaces.flatdim(space))).actions(space, keys)
    # Not clipped: each game says how it limits actions outside their box.
    return outputs.reshape(rows, *(space.shape or ()))
