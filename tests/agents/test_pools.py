"""Like networks in a mixture play in one pass, and exactly as each would alone."""

import numpy as np
import pytest
from stable_baselines3 import PPO

import mate_like as mate
from mate_like.agents.lifted import policy_of
from mate_like.agents.networks.layers import Layer, Rows

ID = "MATE-MultiTarget-v0"
SMALL = {"config": "MATE-2v4-9", "max_episode_steps": 12}


def network(seed, layers, wrappers, deterministic):
    env = mate.make_sb3(ID, 1, wrappers=wrappers, **SMALL)
    model = PPO("MlpPolicy", env, seed=seed, policy_kwargs={"net_arch": layers})
    model.policy.action_net.weight.data *= 100
    model.policy.log_std.data -= seed
    return mate.PolicyAgent(model, deterministic=deterministic).frozen()


@pytest.mark.parametrize("deterministic", [True, False])
@pytest.mark.parametrize(
    "wrappers", [[], [mate.WrapperSpec(mate.FrameSkip, 5), mate.StackObservations]]
)
def test_each_episode_is_that_of_its_candidate(wrappers, deterministic):
    shapes = [20], [20], [9, 9], [20], [9, 9]
    candidates = [network(*each, wrappers, deterministic) for each in enumerate(shapes)]
    mixture = mate.MixtureAgent([*candidates, mate.GreedyTargetAgent()])
    assert len(policy_of(mixture).policies) == 3

    def play(agent):
        return mate.evaluate("MATE-v0", {"target": agent}, 48, num_envs=19, **SMALL)

    together = play(mixture)
    for place, candidate in enumerate(candidates):
        own = together.candidates["target"] == place
        alone = play(mate.MixtureAgent([candidate])).episodes["coverage_rate"]
        assert own.any()
        assert together.episodes["coverage_rate"][own].tolist() == alone[own].tolist()


@pytest.mark.parametrize(("rows", "inputs", "outputs"), [(1, 1, 1), (7, 33, 17), (100, 5, 64)])
def test_a_pooled_layer_is_each_members_product(rows, inputs, outputs):
    rng = np.random.default_rng(rows)
    weights, biases = rng.normal(size=(3, inputs, outputs)), rng.normal(size=(3, outputs))
    layer = Layer.pooled([Layer(*pair, inputs) for pair in zip(weights, biases, strict=True)])
    values, members = rng.normal(size=(rows, inputs)), rng.integers(3, size=rows, dtype=np.uint8)
    expected = np.einsum("ri,rio->ro", values, weights[members]) + biases[members]
    found = layer(values, Rows.of(rows, members, 1), "relu")[:, :outputs]
    assert found == pytest.approx(expected.clip(0), abs=1e-4)
