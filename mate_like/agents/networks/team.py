"""The networks of `mate.train`, with their memory and messages, run without torch."""

from collections.abc import Mapping, Sequence

import numpy as np
from gymnasium import spaces

from mate_like.agents.networks.base import Network
from mate_like.agents.networks.mlp import OTHER_GAME, Affine, Mlp, sigmoid
from mate_like.core.arrays import Array, Space, Tree
from mate_like.core.errors import ConfigError

_KINDS_OF_TALK = [set(), {"speaker", "gate", "query"}, {"speaker", "gate", "prior"}]


class TeamNetwork(Network):
    """Trained weights for `PolicyAgent`: an encoder, perhaps a memory and messages, and a head.

    Each stage is linear layers with a ReLU between each two, and one follows the encoder too.

    - `encoder` maps an observation to features.
    - `memory` maps those to the gate and the candidate of a minimal GRU, whose state joins them.
    - `speaker` makes a message of the features. With `query`, its start is a key, and a receiver
      attends over the rest. With `prior`, an agent asks the teammates whose output is above 0,
      and pools their answers. What it hears, times 1 + `gate`, joins its features.
    - `head` maps the features to a score for each choice, or to the mean of a continuous action.

    Args:
        layers: For each stage, its pairs of `(inputs, outputs)` weights and a bias.
        normalization: `(3, inputs)`: an input x becomes `(x - row 0) / row 1`, within ± row 2.
        log_std: Of the noise with which continuous actions are sampled.
        bounded: Whether the head's outputs pass a tanh.
        uses_masks: Whether it keeps to `info["action_mask"]`.

    Raises:
        ValueError: The arrays do not fit together.
    """

    def __init__(
        self,
        layers: Mapping[str, Sequence[Affine]],
        normalization: Array | None = None,
        log_std: Array | None = None,
        bounded: bool = False,
        uses_masks: bool = False,
    ) -> None:
        talk = layers.keys() - {"encoder", "memory", "head"}
        if not layers.keys() >= {"encoder", "head"} or talk not in _KINDS_OF_TALK:
            raise ValueError(f"its stages do not fit together: {', '.join(layers)}")
        self.stages = {name: _stage(pairs, "none") for name, pairs in layers.items()}
        self.stages["encoder"] = _stage(layers["encoder"], "relu", normalization=normalization)
        self.head = self.stages["head"] = _stage(
            layers["head"], "tanh" if bounded else "none", log_std=log_std, uses_masks=uses_masks
        )
        self.uses_masks, self.talks, self.asks = uses_masks, bool(talk), "prior" in talk
        remembered = self._outputs("memory") // 2
        self.memory = {"hidden": np.zeros(remembered, np.float32)} if remembered else {}
        self.feature_size = self._outputs("encoder") + remembered
        heard = self._outputs("gate")
        inputs = dict.fromkeys(talk, self.feature_size) | {"head": self.feature_size + heard}
        inputs["memory"] = self._outputs("encoder")
        if (
            any(self.stages[name].inputs != inputs[name] for name in layers.keys() - {"encoder"})
            or self._outputs("memory") != 2 * remembered
            or self._outputs("speaker") != self._outputs("query") + heard
        ):
            raise ValueError("the sizes of its stages do not fit together")

    def _outputs(self, stage: str) -> int:
        return self.stages[stage].outputs if stage in self.stages else 0

    def frozen(self) -> Network:
        if self.memory or self.talks:
            return self
        first, last = self.stages["encoder"], self.head  # a plain network can join a pool
        return Mlp(
            first.weights + last.weights,
            first.biases + last.biases,
            first.activations + last.activations,
            last.log_std,
            normalization=first.normalization,
            uses_masks=self.uses_masks,
        )

    def check(self, observation_space: Space, action_space: Space) -> None:
        inputs, given = self.stages["encoder"].inputs, spaces.flatdim(observation_space)
        if given != inputs or not isinstance(observation_space, spaces.Box):
            raise ConfigError(
                f"This policy reads {inputs} values, but here there are {given}. {OTHER_GAME}"
            )
        self.head.check(spaces.Box(-np.inf, np.inf, (self.head.inputs,)), action_space)

    def __call__(
        self,
        observations: Tree,
        space: Space,
        keys: Array | None,
        threads: int | None,
        memory: Mapping[str, Array],
        masks: Array | None,
    ) -> Tree:
        """If it talks, `observations` are what `listen` has returned."""
        if not self.talks:
            observations = self.encode(observations[:, None], memory, threads)[:, 0]
        return self.head(observations, space, keys, threads, memory, masks)

    def run(self, stage: str, values: Array, threads: int | None) -> Array:
        """One stage, from and to `(worlds, agents, width)`."""
        rows = values.reshape(-1, self.stages[stage].inputs)
        outputs = self.stages[stage].distribution(rows, {}, threads, with_noise=False).values
        return outputs.reshape(*values.shape[:2], self.stages[stage].outputs)

    def encode(
        self, observations: Array, memory: Mapping[str, Array], threads: int | None
    ) -> Array:
        """The features, which moves `memory` on."""
        features = self.run("encoder", observations, threads)
        if not self.memory:
            return features
        gate, candidate = np.split(self.run("memory", features, threads), 2, axis=-1)
        hidden = memory["hidden"].reshape(gate.shape)
        hidden = hidden + sigmoid(gate) * (candidate - hidden)
        memory["hidden"][...] = hidden.reshape(memory["hidden"].shape)
        return np.concatenate([features, hidden], axis=-1)

    def listen(self, features: Array, inbox: Array, arrived: Array, threads: int | None) -> Array:
        """The features, joined by what each agent makes of its teammates' messages."""
        key_size = self._outputs("query")
        weights = (arrived & ~np.eye(arrived.shape[1], dtype=bool)).astype(np.float32)
        if key_size:
            query = self.run("query", features, threads)
            scores = np.einsum("wrsk,wrk->wrs", inbox[..., :key_size], query) / key_size**0.5
            weights *= np.exp(np.minimum(scores, 30))
        weights /= 1 + weights.sum(axis=-1, keepdims=True)
        heard = np.einsum("wrs,wrsv->wrv", weights, inbox[..., key_size:])
        return np.concatenate([features, heard * (1 + self.run("gate", features, threads))], -1)


def _stage(
    pairs: Sequence[Affine],
    last: str,
    normalization: Array | None = None,
    log_std: Array | None = None,
    uses_masks: bool = False,
) -> Mlp:
    weights, biases = ([np.array(pair[place], np.float32) for pair in pairs] for place in (0, 1))
    activations = ["relu"] * (len(pairs) - 1) + [last]
    return Mlp(weights, biases, activations, log_std, False, normalization, uses_masks=uses_masks)
