"""Copying torch layers for an `Mlp`, and making sure that the copy answers the same."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
from torch import nn

from mate_like.agents.networks.inputs import Part
from mate_like.agents.networks.mlp import Affine, Mlp
from mate_like.agents.networks.outside import Outside
from mate_like.agents.networks.sampling import Distribution, branch_sizes
from mate_like.agents.networks.tensors import as_array
from mate_like.core.arrays import Array, Space, Tree
from mate_like.core.errors import ConfigError

_ACTIVATIONS: dict[type[nn.Module], str] = {nn.ReLU: "relu", nn.Tanh: "tanh"}
_IDLE = nn.Identity, nn.Flatten, nn.Dropout  # on flat rows, in eval mode
_NO_LIMIT = np.finfo(np.float32).max
_TRIAL_ROWS, _TRIAL_STEPS = 32, 3


@contextmanager
def explained() -> Iterator[None]:
    """Turns whatever stops a copy into a `ConfigError`."""
    try:
        yield
    except (AttributeError, TypeError, ValueError) as error:
        raise ConfigError(
            f"Only an MLP with ReLU or tanh, or one behind an LSTM, can be frozen or saved: {error}"
        ) from None


def copy_linear(layer: nn.Linear) -> Affine:
    """The weights and bias of one layer."""
    weights = as_array(layer.weight).T
    if layer.bias is None:
        return weights, np.zeros(layer.out_features, np.float32)
    return weights, as_array(layer.bias)


def copy_layers(modules: Iterable[nn.Module]) -> tuple[list[Array], list[Array], list[str]]:
    """The weights, biases and activations of modules that run one after another."""
    layers, activations = [], []
    for module in _unnested(modules):
        if type(module) is nn.Linear:
            layers.append(copy_linear(module))
            activations.append("none")
        elif type(module) in _ACTIVATIONS and activations[-1:] == ["none"]:
            activations[-1] = _ACTIVATIONS[type(module)]
        elif type(module) not in _IDLE:
            raise ValueError(f"this has a {type(module).__name__}")
    return [weights for weights, _ in layers], [bias for _, bias in layers], activations


def _unnested(modules: Iterable[nn.Module]) -> Iterator[nn.Module]:
    for module in modules:
        if type(module) is nn.Sequential:
            yield from _unnested(module)
        else:
            yield module


def copy_lstm(lstm: nn.LSTM) -> list[Affine]:
    """Each layer as one product, of its inputs and hidden state end to end."""
    layers = []
    for from_inputs, from_hidden, *biases in lstm.all_weights:
        weights = np.hstack([as_array(from_inputs), as_array(from_hidden)]).T
        bias = sum(map(as_array, biases), np.zeros(4 * lstm.hidden_size, np.float32))
        layers.append((weights, bias))
    return layers


def normalization(
    parts: Sequence[Part], outside: Outside, pixels: Collection[str | None] = ()
) -> Array | None:
    """`Mlp.normalization`. The parts whose keys are in `pixels` are divided by 255."""
    if not pixels and all(outside.statistics(part.key) is None for part in parts):
        return None
    columns = []
    for part in parts:
        mean, scale, limit = np.zeros(part.width), np.ones(part.width), _NO_LIMIT
        if (statistics := outside.statistics(part.key)) is not None:
            mean, limit = statistics.mean.ravel(), min(outside.normalizer.clip_obs, _NO_LIMIT)
            scale = np.sqrt(statistics.var.ravel() + outside.normalizer.epsilon)
        if part.key in pixels:
            scale = scale * 255
        columns.append(np.broadcast_arrays(mean, scale, limit))
    return np.hstack(columns).astype(np.float32)


def verify(
    mlp: Mlp,
    live: Callable[[Tree, Mapping[str, Array]], Distribution],
    parts: Sequence[Part],
    outside: Outside,
    space: Space,
) -> None:
    """Raise `ValueError` unless `mlp` answers as `live` does, for a few steps on end."""
    rng = np.random.default_rng(0)
    our_memory, their_memory = (
        {name: np.stack([row] * _TRIAL_ROWS) for name, row in mlp.memory.items()} for _ in range(2)
    )
    for _ in range(_TRIAL_STEPS):
        trials = {part.key: _trial(part, outside, rng) for part in parts}
        observations = trials.get(None, trials)
        ours, theirs = mlp.distribution(observations, our_memory), live(observations, their_memory)
        same = (
            ours.tanh == theirs.tanh
            and _close(_centred(ours.values, space), _centred(theirs.values, space))
            and _close(ours.std, theirs.std)
        )
        if not same:
            raise ValueError("a copy of its layers gives other actions")


def _trial(part: Part, outside: Outside, rng: np.random.Generator) -> Array:
    shape = _TRIAL_ROWS, *part.shape
    if part.choices:
        return rng.integers(part.choices, size=(_TRIAL_ROWS, len(part.choices))).reshape(shape)
    if part.image:
        return rng.integers(256, size=shape, dtype=np.uint8)
    values = rng.normal(size=shape)
    if (statistics := outside.statistics(part.key)) is not None:  # or all would be clipped
        values = statistics.mean + values * np.sqrt(statistics.var)
    return values.astype(np.float32)


def _centred(values: Array, space: Space) -> Array:
    """Logits mean the same whatever is added to a whole branch."""
    sizes = branch_sizes(space)
    if sizes.sum() != values.shape[1]:
        return values
    branches = np.split(values, sizes.cumsum()[:-1], axis=1)
    return np.hstack([each - each.max(axis=1, keepdims=True) for each in branches])


def _close(ours: Array | None, theirs: Array | None) -> bool:
    if ours is None or theirs is None:
        return ours is theirs
    # The margin is for float32 statistics, where VecNormalize has float64.
    return bool(np.abs(ours - theirs).max() <= 1e-5 + 1e-2 * np.abs(theirs).max())
