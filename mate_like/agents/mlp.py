"""A trained multilayer perceptron, run without torch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array, Space
from mate_like.core.errors import ConfigError
from mate_like.kernels.jit import kernel
from mate_like.kernels.randomness import derive, fractions, normals
from mate_like.kernels.threads import Splitter


@kernel
def _affine(start: int, stop: int, inputs: Array, weights: Array, bias: Array, out: Array) -> None:
    """Unlike a BLAS product, a row's result does not depend on the size of its batch."""
    for row in range(start, stop):
        values, sums = inputs[row], out[row]
        for unit in range(len(sums)):
            sums[unit] = bias[unit]
        for source in range(0, len(values), 4):
            a, b, c, d = values[source], values[source + 1], values[source + 2], values[source + 3]
            four = weights[source : source + 4]
            for unit in range(len(sums)):
                sums[unit] += (a * four[0, unit] + b * four[1, unit]) + (
                    c * four[2, unit] + d * four[3, unit]
                )


@dataclass
class Mlp:
    """`weights[i]` is `(inputs, outputs)`. The last layer gives logits, or the mean of a Box."""

    weights: list[Array]
    biases: list[Array]
    activations: list[str]
    log_std: Array | None = None
    squashed: bool = False  # outputs in ±1 are stretched over the Box
    normalization: Array | None = None  # rows of mean, scale and limit, for the inputs
    splitters: dict[int, Splitter] = field(default_factory=dict, repr=False, compare=False)

    def __post_init__(self) -> None:
        self.inputs = size = len(self.weights[0]) if self.weights and self.weights[0].ndim else 0
        for weights, bias in zip(self.weights, self.biases, strict=True):
            if bias.ndim != 1 or weights.shape != (size, len(bias)) or not weights.size:
                raise ValueError("its layers do not fit together")
            size = len(bias)
        self.outputs = size
        for array, shape in [(self.log_std, (size,)), (self.normalization, (3, self.inputs))]:
            if not self.weights or (array is not None and array.shape != shape):
                raise ValueError("its arrays do not fit together")
        # The kernel takes four inputs at a time, and is quickest with whole vectors of outputs.
        self.layers, width = [], -(-self.inputs // 4) * 4
        for weights, bias in zip(self.weights, self.biases, strict=True):
            extra = -len(bias) % 16
            padded = np.pad(weights, [(0, width - len(weights)), (0, extra)])
            self.layers.append((np.ascontiguousarray(padded), np.pad(bias, (0, extra))))
            width = len(bias) + extra

    def __deepcopy__(self, memo: Any) -> "Mlp":
        return self  # it never changes

    def check(self, observation_space: Space, action_space: Space) -> None:
        wanted = spaces.flatdim(observation_space), spaces.flatdim(action_space)
        if wanted != (self.inputs, self.outputs) or not isinstance(observation_space, spaces.Box):
            raise ConfigError(
                f"This policy maps {self.inputs} values to {self.outputs}, but here observations "
                f"have {wanted[0]} and actions {wanted[1]}. Was it trained on other numbers of "
                "entities? Only EgocentricObservation suits any."
            )

    def forward(self, observations: Array, threads: int | None = 1) -> Array:
        flat = observations.reshape(len(observations), -1)
        if self.normalization is not None:
            mean, scale, limit = self.normalization
            flat = np.clip((flat - mean) / scale, -limit, limit)
        values = np.zeros((len(flat), len(self.layers[0][0])), np.float32)
        values[:, : self.inputs] = flat
        for depth, (layer, activation) in enumerate(
            zip(self.layers, self.activations, strict=True)
        ):
            inputs, values = values, np.empty((len(flat), len(layer[1])), np.float32)
            split = self.splitters.setdefault(depth, Splitter(threads))
            split.threads = threads or split.threads
            split.run(_affine, len(flat), (inputs, *layer, values))
            if activation == "relu":
                np.maximum(values, 0, out=values)
            elif activation == "tanh":
                np.tanh(values, out=values)
        return values[:, : self.outputs]

    def __call__(
        self, observations: Array, space: Any, keys: Array | None, threads: int | None
    ) -> Array:
        """The likeliest actions or, with a key for each row, samples."""
        values = self.forward(observations, threads)
        if isinstance(space, spaces.Box):
            if keys is not None and self.log_std is not None:
                values = values + np.exp(self.log_std) * self._noise(normals, keys)
            values = values.reshape(len(values), *space.shape)
            if self.squashed:
                values = space.low + (values + 1) / 2 * (space.high - space.low)
            return np.asarray(np.clip(values, space.low, space.high), np.float32)
        if keys is not None:  # the Gumbel-max trick
            values = values - np.log(-np.log(self._noise(fractions, keys) + 1e-300))
        sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
        choices = [part.argmax(axis=1) for part in np.split(values, sizes.cumsum()[:-1], axis=1)]
        return np.asarray(
            np.stack(choices, axis=1).reshape(len(values), *space.shape) + space.start
        )

    def _noise(self, draw: Callable[[Array], Array], keys: Array) -> Array:
        each = keys[:, None] + np.arange(self.outputs, dtype=np.uint64)
        return draw(derive(each.ravel(), "noise")).reshape(each.shape)
