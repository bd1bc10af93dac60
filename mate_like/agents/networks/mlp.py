"""A trained multilayer perceptron, perhaps behind an LSTM, run without torch."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, Self, TypeAlias

import numpy as np
from gymnasium import spaces

from mate_like.agents.networks.base import Network
from mate_like.agents.networks.inputs import Part, all_fit
from mate_like.agents.networks.layers import Layer, Rows, normalize
from mate_like.agents.networks.sampling import CHOICES, Distribution
from mate_like.core.arrays import Array, Space, Tree
from mate_like.core.errors import ConfigError

Affine: TypeAlias = tuple[Array, Array]  # weights of shape (inputs, outputs), and a bias
Spread: TypeAlias = Literal["log_std", "variance"]

OTHER_GAME = (
    "Was it trained with other rules, or on other numbers of entities? Only EgocentricObservation "
    "and ForecastObservation suit any numbers."
)
_LOG_STD_LIMITS = -20, 2  # SAC's


@dataclass(eq=False)
class Mlp(Network):
    """`weights[i]` is `(inputs, outputs)`. The last layer gives logits, or the mean of a Box.

    Raises `ValueError` if the arrays do not fit together.
    """

    weights: list[Array]
    biases: list[Array]
    activations: list[str]
    log_std: Array | None = None
    squashed: bool = False  # outputs in ±1 are stretched over the Box
    normalization: Array | None = None  # rows of mean, scale and limit, for the inputs
    _: KW_ONLY
    parts: Sequence[Part] = ()  # laid end to end; none for a plain Box
    # Layers before all others, from inputs and hidden state to torch's four gates.
    lstm: Sequence[Affine] = ()
    # Noise that depends on the last layer's inputs: SAC's log std from them, or gSDE's variance
    # from their squares. If `squashed`, a tanh follows the noise.
    spread: Spread | None = None
    spread_layer: Affine | None = None
    mean_limit: float | None = None
    clipped: bool = True  # to the Box
    exploration_rate: float | None = None  # the outputs are Q-values, sampled epsilon-greedily
    uses_masks: bool = False
    observation_shape: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        first = self.lstm[0][0] if self.lstm else next(iter(self.weights), None)
        if not self.weights or first is None or first.ndim != 2:
            raise ValueError("its layers do not fit together")
        units = self.lstm[0][1].size // 4 if self.lstm else 0
        self.inputs = size = len(first) - units
        self.cells: list[Layer] = []
        for weights, bias in self.lstm:
            if bias.size != 4 * units or size < 1:
                raise ValueError("its LSTM layers do not fit together")
            self.cells.append(Layer(weights, bias, size + units))
            size = units
        state = np.zeros((len(self.lstm), units), np.float32)
        self.memory = {"hidden": state, "cell": state.copy()} if self.lstm else {}
        self.layers: list[Layer] = []
        for weights, bias in zip(self.weights, self.biases, strict=True):
            self.layers.append(Layer(weights, bias, size))
            size = len(bias)
        self.outputs = size
        self.spreader: Layer | None = None
        if self.spread_layer is not None:
            latent = len(self.weights[-1])
            self.spreader = Layer(*self.spread_layer, latent)
        self._validate()
        # With a leading axis for the members of a pool.
        self.statistics = None if self.normalization is None else self.normalization[None].copy()
        self.stds = None if self.log_std is None else np.exp(self.log_std)[None]

    def kind(self) -> object:
        """What the networks of a pool must have in common; None if it cannot be in one."""
        if self.lstm or self.spread:
            return None
        optional = self.log_std is None, self.normalization is None
        choices = (
            self.squashed,
            self.mean_limit,
            self.clipped,
            self.exploration_rate,
            self.uses_masks,
        )
        return (
            [each.shape for each in self.weights],
            self.activations,
            [*self.parts],
            optional,
            choices,
        )

    @classmethod
    def pooled(cls, networks: Sequence[Self]) -> Self:
        """Networks of one `kind` as one, whose memory `member` says which each row is for."""
        pool = copy.copy(networks[0])
        pool.layers = list(map(Layer.pooled, zip(*(each.layers for each in networks), strict=True)))
        for name in ("statistics", "stds"):
            if getattr(pool, name) is not None:
                setattr(pool, name, np.concatenate([getattr(each, name) for each in networks]))
        pool.memory = {"member": np.zeros((), np.uint8)}
        return pool

    def _validate(self) -> None:
        shapes = [(self.log_std, (self.outputs,)), (self.normalization, (3, self.inputs))]
        if self.spread_layer is not None:
            shapes.append((self.spread_layer[1], (self.outputs,)))
            if self.spread == "variance" and any(each.min() < 0 for each in self.spread_layer):
                raise ValueError("its variance is negative")
        if any(array is not None and array.shape != shape for array, shape in shapes):
            raise ValueError("its arrays do not fit together")
        if (self.spread is None) != (self.spread_layer is None):
            raise ValueError("its noise is incomplete")
        for part in self.parts:
            if min(part.shape + part.choices, default=1) < 1:
                raise ValueError("a part of its observation is empty")
            if len(part.choices) not in (0, math.prod(part.shape)):
                raise ValueError("a part of its observation does not fit its choices")
        if self.parts and sum(part.width for part in self.parts) != self.inputs:
            raise ValueError("its observation does not fit its layers")

    def frozen(self) -> Self:
        return self

    def check(self, observation_space: Space, action_space: Space) -> None:
        if self.parts and not all_fit(self.parts, observation_space):
            shapes = {part.key or "array": part.choices or part.shape for part in self.parts}
            raise ConfigError(
                f"This policy reads {shapes}, but here observations are {observation_space}."
            )
        inputs, outputs = spaces.flatdim(observation_space), spaces.flatdim(action_space)
        if self.uses_masks and isinstance(action_space, spaces.MultiBinary):
            outputs *= 2  # sb3-contrib scores both "off" and "on"
        readable = bool(self.parts) or isinstance(observation_space, spaces.Box)
        if (inputs, outputs) != (self.inputs, self.outputs) or not readable:
            raise ConfigError(
                f"This policy maps {self.inputs} values to {self.outputs}, but here observations "
                f"have {inputs} and actions {outputs}. {OTHER_GAME}"
            )
        kinds: tuple[type[Space], ...] = (spaces.Box, *CHOICES)
        if self.squashed or self.spread or self.log_std is not None:
            kinds = (spaces.Box,)
        elif self.uses_masks or self.exploration_rate is not None:
            kinds = CHOICES
        if not isinstance(action_space, kinds):
            raise ConfigError(f"This policy was trained for other actions than {action_space}.")

    def __call__(
        self,
        observations: Tree,
        space: Space,
        keys: Array | None,
        threads: int | None,
        memory: Mapping[str, Array],
        masks: Array | None,
    ) -> Array:
        distribution = self.distribution(observations, memory, threads, keys is not None)
        return distribution.actions(space, keys, masks if self.uses_masks else None)

    def distribution(
        self,
        observations: Tree,
        memory: Mapping[str, Array],
        threads: int | None = 1,
        with_noise: bool = True,
    ) -> Distribution:
        """One forward pass, which moves `memory` on."""
        values = self._flatten(observations)
        rows = Rows.of(len(values), memory.get("member"), threads)
        if self.statistics is not None:
            given, values = (
                np.ascontiguousarray(values, np.float32),
                np.empty(values.shape, np.float32),
            )
            normalize(rows.members, given, self.statistics, values)
        if self.cells:
            values = self._remember(values, memory, rows)
        for layer, activation in zip(self.layers, self.activations, strict=True):
            latent, values = values, layer(values, rows, activation)
        values = values[:, : self.outputs]
        if self.mean_limit is not None:
            values = np.clip(values, -self.mean_limit, self.mean_limit)
        std = self._std(latent, rows) if with_noise else None
        tanh = self.squashed and self.spread is not None
        return Distribution(values, std, tanh, self.squashed, self.clipped, self.exploration_rate)

    def _flatten(self, observations: Tree) -> Array:
        if self.parts:
            return np.hstack([part.flat(observations) for part in self.parts])
        return np.reshape(observations, (len(observations), self.inputs))

    def _remember(self, values: Array, memory: Mapping[str, Array], rows: Rows) -> Array:
        for depth, layer in enumerate(self.cells):
            hidden, cell = memory["hidden"][:, depth], memory["cell"][:, depth]
            gates = layer(np.hstack([values, hidden]), rows)[:, : layer.outputs]
            admit, keep, candidate, show = np.split(gates, 4, axis=1)
            cell[:] = sigmoid(keep) * cell + sigmoid(admit) * np.tanh(candidate)
            hidden[:] = values = sigmoid(show) * np.tanh(cell)
        return values

    def _std(self, latent: Array, rows: Rows) -> Array | None:
        if self.spreader is None:
            return None if self.stds is None else self.stds.take(rows.members, axis=0)
        if self.spread == "variance":
            std = np.sqrt(self.spreader(latent**2, rows))
        else:
            std = np.exp(np.clip(self.spreader(latent, rows), *_LOG_STD_LIMITS))
        return np.asarray(std[:, : self.outputs])


def sigmoid(values: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * values))  # unlike exp, it cannot overflow
