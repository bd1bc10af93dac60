"""Networks, live, frozen and saved, against the models' own `predict`."""

import copy
import json
import pickle
import subprocess
import sys
import zlib
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.vector.utils import batch_space
from sb3_contrib import ARS, QRDQN, TQC, CrossQ, MaskablePPO, RecurrentPPO
from scipy import stats
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common import vec_env
from torch import nn

import mate_like as mate
from mate_like.agents.networks.file import Description, policy_arrays, read_policy, write_archive
from mate_like.agents.networks.lookup import as_network, training_env
from mate_like.agents.networks.outside import chain_of
from mate_like.core.arrays import map_tree
from mate_like.core.errors import ConfigError
from mate_like.kernels.randomness import derive

FLAT = spaces.Box(-1, 3, (5,))
IMAGE = spaces.Box(0, 255, (36, 40, 3), np.uint8)
TINY_IMAGE = spaces.Box(0, 255, (4, 5, 3), np.uint8)
MIXED = spaces.Dict(b=FLAT, a=spaces.Discrete(3), c=spaces.MultiDiscrete([2, 3]))
BOXES = spaces.Dict(b=FLAT, a=spaces.Box(0, 1, (2, 3)))
BOX = spaces.Box(np.float32([-2, 0]), np.float32([2, 5]))
FOUR, BRANCHES, SWITCHES = spaces.Discrete(4), spaces.MultiDiscrete([3, 4]), spaces.MultiBinary(3)
DESCRIPTION = Description(
    game="tracking", config={}, team="camera", recipe=[], joint=False, deterministic=True
)
ROWS = 16


class Noise(gym.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = copy.deepcopy(observation_space), action_space
        self.observation_space.seed(0)

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 1.0, False, False, {}


def vec(seen=FLAT, space=BOX):
    return vec_env.DummyVecEnv([lambda: Noise(seen, space)])


def build(kind, env, policy=None, sde=False, **options):
    is_dict = isinstance(env.observation_space, spaces.Dict)
    policy = policy or ("MultiInputPolicy" if is_dict else "MlpPolicy")
    arguments = {"use_sde": True} if sde else {}
    if kind is RecurrentPPO:
        policy = policy.replace("Policy", "LstmPolicy")
        options |= {"lstm_hidden_size": 6, "n_lstm_layers": 2}
    if kind in (DQN, QRDQN, SAC, TQC, CrossQ, TD3):
        arguments["buffer_size"] = 4
    if kind is PPO:
        arguments |= {"n_steps": 8, "batch_size": 8, "n_epochs": 1}
    model = kind(policy, env, seed=0, policy_kwargs={"net_arch": [9, 7]} | options, **arguments)
    for name, parameter in model.policy.named_parameters():
        if "cnn" not in name and "linear" not in name:
            nn.init.normal_(parameter, std=0.4)  # so that its actions vary
    if kind in (DQN, QRDQN):
        model.exploration_rate = 0.3
    return model


def rows_of(space, seed, rows=ROWS):
    batch = batch_space(space, rows)
    batch.seed(seed)
    return batch.sample()


def keys_for(seed, rows=ROWS):
    return derive(np.arange(rows, dtype=np.uint64), seed)


def memory_of(network, rows=ROWS):
    return {name: np.stack([row] * rows) for name, row in network.memory.items()}


def contents(path):
    with np.load(path) as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("json").tobytes()), arrays


def with_copies(live, path):
    write_archive(path, policy_arrays(DESCRIPTION, live.frozen()))
    description, saved = read_policy(path)
    assert description == DESCRIPTION
    return [live, pickle.loads(pickle.dumps(live.frozen())), saved]


def assert_plays_as(model, networks, seen, space, prepare=lambda rows: rows):
    """Over several steps, in which some rows begin new episodes."""
    state, rng = None, np.random.default_rng(0)
    for network in networks:
        network.check(seen, space)
        assert copy.deepcopy(network) is network
    memories = [memory_of(network) for network in networks]
    for step in range(6):
        observations, starts = rows_of(seen, step), rng.random(ROWS) < 0.2
        masks, options = None, {}
        if isinstance(model, MaskablePPO):
            width = 6 if space is SWITCHES else spaces.flatdim(space)
            masks = options["action_masks"] = (rng.random((ROWS, width)) < 0.6).astype(np.int8)
        expected, state = model.predict(prepare(observations), state, starts, True, **options)
        samples = []
        for network, memory in zip(networks, memories, strict=True):
            for name, row in network.memory.items():
                memory[name][starts] = row
            scratch = copy.deepcopy(memory)
            samples.append(network(observations, space, keys_for(step), 1, scratch, masks))
            actions = network(observations, space, None, 1, memory, masks)
            np.testing.assert_allclose(actions, expected, atol=1e-4)
            np.testing.assert_allclose(samples[-1], samples[0], atol=1e-4)
            if state is not None:
                np.testing.assert_allclose(memory["cell"], state[1].swapaxes(0, 1), atol=1e-5)


MODELS = {  # the class, its spaces, its options, and the version of its file
    "PPO": (PPO, FLAT, BOX, {}, 1),
    "PPO, branches": (PPO, FLAT, BRANCHES, {}, 1),
    "PPO, switches": (PPO, FLAT, SWITCHES, {}, 1),
    "PPO, gSDE": (PPO, FLAT, BOX, {"sde": True}, 2),
    "PPO, squashed gSDE": (PPO, FLAT, BOX, {"sde": True, "squash_output": True}, 2),
    "A2C": (A2C, FLAT, FOUR, {}, 1),
    "DQN": (DQN, FLAT, FOUR, {}, 2),
    "QRDQN": (QRDQN, FLAT, FOUR, {"n_quantiles": 5}, 2),
    "SAC": (SAC, FLAT, BOX, {}, 2),
    "SAC, no hidden layer": (SAC, FLAT, BOX, {"net_arch": []}, 2),
    "SAC, gSDE": (SAC, FLAT, BOX, {"sde": True, "clip_mean": 0.3, "use_expln": True}, 2),
    "TQC": (TQC, FLAT, BOX, {}, 2),
    "TD3": (TD3, FLAT, BOX, {}, 1),
    "ARS": (ARS, FLAT, BOX, {}, 1),
    "recurrent": (RecurrentPPO, FLAT, BOX, {}, 2),
    "recurrent, dict": (RecurrentPPO, BOXES, BRANCHES, {}, 2),
    "masks": (MaskablePPO, FLAT, FOUR, {}, 2),
    "masks, branches": (MaskablePPO, FLAT, BRANCHES, {}, 2),
    "masks, switches": (MaskablePPO, FLAT, SWITCHES, {}, 2),
    "dict": (PPO, MIXED, BOX, {}, 2),
    "dict, SAC": (SAC, MIXED, BOX, {}, 2),
    "flattened image": (PPO, TINY_IMAGE, BOX, {}, 2),
}


@pytest.mark.parametrize("name", MODELS)
def test_live_frozen_and_saved_play_as_the_model(name, tmp_path):
    kind, seen, space, options, version = MODELS[name]
    model = build(kind, vec(seen, space), **options)
    networks = with_copies(as_network(model), tmp_path / "agent")
    assert contents(tmp_path / "agent")[0]["version"] == version
    assert networks[0].observation_shape == seen.shape
    assert {each.uses_masks for each in networks} == {kind is MaskablePPO}
    assert_plays_as(model, networks, seen, space)
    assert_plays_as(model, [as_network(model.policy)], seen, space)


@pytest.mark.parametrize("name", [name for name in MODELS if name not in ("TD3", "ARS")])
def test_samples_follow_the_distribution_of_predict(name):
    kind, seen, space, options, _ = MODELS[name]
    model, count = build(kind, vec(seen, space), **options), 1500
    one = rows_of(seen, 0, 1)
    many = map_tree(lambda row: row.repeat(count, axis=0), one)
    if options.get("sde"):
        getattr(model.policy, "actor", model.policy).reset_noise(count)
    if kind in (DQN, QRDQN):  # these explore in a whole batch or not at all
        theirs = np.concatenate([model.predict(one)[0] for _ in range(count)])
    else:
        theirs = model.predict(many)[0]
    network, torch_state, numpy_state = as_network(model), torch.get_rng_state(), global_state()
    ours = network(many, space, keys_for(0, count), 1, memory_of(network, count), None)
    assert torch.equal(torch.get_rng_state(), torch_state)
    assert global_state() == numpy_state
    for pair in zip(ours.reshape(count, -1).T, theirs.reshape(count, -1).T, strict=True):
        assert stats.ks_2samp(*np.round(pair, 4), method="asymp").pvalue > 1e-3


def global_state():
    return pickle.dumps(np.random.get_state())  # noqa: NPY002


def test_samples_keep_to_the_mask():
    live = as_network(build(MaskablePPO, vec(FLAT, BRANCHES)))
    masks = np.tile(np.int8([1, 0, 1, 0, 0, 0, 1]), (200, 1))
    for network in (live, live.frozen()):
        actions = network(rows_of(FLAT, 0, 200), BRANCHES, keys_for(0, 200), 1, {}, masks)
        assert {*map(tuple, actions.tolist())} == {(0, 3), (2, 3)}


@pytest.mark.parametrize(
    ("kind", "seen", "policy", "cause"),
    [
        (PPO, IMAGE, "CnnPolicy", "NatureCNN"),
        (RecurrentPPO, IMAGE, "CnnPolicy", "NatureCNN"),
        (PPO, spaces.Dict(image=IMAGE, flat=FLAT), None, "NatureCNN"),
        (CrossQ, FLAT, None, "BatchRenorm"),
    ],
)
def test_other_layers_play_live_only(kind, seen, policy, cause):
    model = build(kind, vec(seen), policy)
    networks = [as_network(model), as_network(model.policy)]
    assert [each.observation_shape for each in networks] == [seen.shape] * 2
    assert_plays_as(model, networks, seen, BOX)
    with pytest.raises(ConfigError, match=cause):
        networks[0].frozen()


@pytest.mark.parametrize("seen", [FLAT, MIXED, TINY_IMAGE])
def test_a_separately_loaded_normalizer_is_used(seen, tmp_path):
    def inner():
        return vec_env.VecTransposeImage(vec(seen)) if seen is TINY_IMAGE else vec(seen)

    def prepare(rows):
        return env.normalize_obs(rows.transpose(0, 3, 1, 2) if seen is TINY_IMAGE else rows)

    env = vec_env.VecNormalize(
        inner(), clip_obs=1.5, norm_obs_keys=["b"] if seen is MIXED else None
    )
    trained = build(PPO, env).learn(16)
    trained.save(tmp_path / "model")
    env.save(tmp_path / "statistics")
    model = PPO.load(tmp_path / "model")
    assert (training_env(trained), training_env(model), training_env(len)) == (env, None, None)
    loaded = vec_env.VecMonitor(vec_env.VecNormalize.load(tmp_path / "statistics", inner()))
    networks = with_copies(as_network(model, chain_of(loaded)), tmp_path / "agent")
    networks += [as_network(trained), as_network(trained, [vec(seen)])]
    assert_plays_as(model, networks, seen, BOX, prepare)
    function = as_network(lambda rows: model.predict(rows, deterministic=True)[0], chain_of(loaded))
    actions = function(rows_of(seen, 0), BOX, None, 1, {}, None)
    np.testing.assert_allclose(actions, networks[0](rows_of(seen, 0), BOX, None, 1, {}, None), 1e-4)
    with pytest.raises(ConfigError, match=r"VecNormalize\.load"):
        as_network(model, [vec(seen)])


@pytest.mark.parametrize("source", ["normalized", "whole team", "images"])
def test_our_own_environments(source, tmp_path):
    name = "MATE-MultiCamera-v0"
    if source == "whole team":
        ours = env = gym.make(name)
    elif source == "images":
        ours = env = mate.make_sb3(name, 1, wrappers=[partial(mate.ImageObservation, size=8)])
    else:
        ours = mate.make_sb3(name, 1, wrappers=[mate.DiscreteCamera])
        env = vec_env.VecNormalize(vec_env.VecMonitor(ours))
    model = build(PPO, env).learn(16)
    live = as_network(model, chain_of(env))
    assert live.observation_shape == ours.observation_space.shape
    rows = model.get_env().reset()
    expected = model.predict(rows, deterministic=True)[0]
    if source == "normalized":
        rows = env.get_original_obs()
    elif source == "images":
        rows = rows.transpose(0, 2, 3, 1)
    for network in with_copies(live, tmp_path / "agent"):
        network.check(ours.observation_space, ours.action_space)
        actions = network(rows, ours.action_space, None, 1, {}, None)
        np.testing.assert_allclose(actions, expected, atol=1e-3)


class Rewarding(vec_env.VecEnvWrapper):
    steps = 0

    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        self.steps += 1
        observations, rewards, dones, infos = self.venv.step_wait()
        return observations, 2 * rewards, dones, infos


class Halving(Rewarding):
    def step_wait(self):
        observations, *rest = self.venv.step_wait()
        observations /= 2
        return observations, *rest


class Reversing(Rewarding):
    def step_async(self, actions):
        self.venv.step_async(-actions)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda: vec_env.VecFrameStack(vec(), 2),
        lambda: vec_env.VecMonitor(Halving(vec())),
        lambda: Reversing(vec()),
        lambda: vec_env.VecExtractDictObs(vec(MIXED), "b"),
        lambda: vec_env.VecNormalize(vec_env.VecNormalize(vec())),
    ],
)
def test_wrappers_that_cannot_be_replayed_are_refused(wrap):
    env = wrap()
    model = build(PPO, env)
    for arguments in [(model,), (model.policy, chain_of(env))]:
        with pytest.raises(ConfigError, match=r"mate\.StackObservations.*mate\.ObservationWrapper"):
            as_network(*arguments)


def test_a_wrapper_of_rewards_is_accepted_and_left_alone():
    env = Rewarding(vec_env.VecCheckNan(vec()))
    model = build(PPO, env)
    assert_plays_as(model, [as_network(model)], FLAT, BOX)
    assert env.steps == 0


@pytest.mark.parametrize(
    ("trained", "here"),
    [
        ((FLAT, BOX), (FLAT, spaces.Box(-1, 1, (2,)))),
        ((FLAT, FOUR), (FLAT, spaces.Discrete(5))),
        ((FLAT, BRANCHES), (FLAT, spaces.MultiDiscrete([4, 3]))),
        ((FLAT, BOX), (spaces.Box(0, 1, (6,)), BOX)),
        ((MIXED, BOX), (spaces.Dict(b=FLAT), BOX)),
    ],
)
def test_other_spaces_are_refused(trained, here):
    with pytest.raises(ConfigError, match="trained on"):
        as_network(build(PPO, vec(*trained))).check(*here)


def test_a_model_with_its_own_predict_is_followed_but_not_sampled():
    class Shy(PPO):
        def predict(self, *arguments, **options):
            return super().predict(*arguments, **options)[0] / 2, None

    model = Shy("MlpPolicy", vec())
    network, rows = as_network(model), rows_of(FLAT, 0)
    expected = model.predict(rows, deterministic=True)[0]
    np.testing.assert_array_equal(network(rows, BOX, None, 1, {}, None), expected)
    with pytest.raises(ConfigError, match="deterministic=True"):
        network(rows, BOX, keys_for(0), 1, {}, None)


def test_a_copy_that_answers_otherwise_is_refused():
    model = build(PPO, vec())
    model.policy.action_net.register_forward_hook(lambda module, inputs, outputs: outputs * 1.1)
    with pytest.raises(ConfigError, match="other actions"):
        as_network(model).frozen()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("space", [BOX, FOUR])
def test_a_torch_module(space, dtype, tmp_path):
    torch.manual_seed(0)
    last = nn.Linear(8, spaces.flatdim(space))
    module = nn.Sequential(nn.Linear(5, 8), nn.Tanh(), nn.Dropout(), last).to(dtype)
    rows = rows_of(FLAT, 0)
    outputs = module.eval()(torch.tensor(rows, dtype=dtype)).detach().numpy()
    module.train()[1].eval()
    live = as_network(module)
    live.check(FLAT, space)
    for network in with_copies(live, tmp_path / "agent"):
        actions = network(rows, space, None, 1, {}, None)
        np.testing.assert_allclose(actions, outputs if space is BOX else outputs.argmax(1), 1e-4)
        samples = [each(rows, space, keys_for(0), 1, {}, None) for each in (network, live)]
        np.testing.assert_allclose(*samples, 1e-4)
    assert [each.training for each in module] == [True, False, True, True]
    for wrong in [(FLAT, BRANCHES), (spaces.Box(0, 1, (6,)), space)]:
        with pytest.raises(ConfigError, match="does not map"):
            live.check(*wrong)


@pytest.mark.parametrize(("team", "checksum"), [("camera", 2314310032), ("target", 3689641031)])
def test_version_1_files_choose_as_in_the_first_release(team, checksum, tmp_path):
    path = Path(__file__).parents[2] / f"mate_like/envs/tracking/agents/learned_{team}s.npz"
    description, mlp = read_policy(path)
    rows, space = rows_of(spaces.Box(-1, 1, (mlp.inputs,)), 0), spaces.Discrete(mlp.outputs)
    actions = [mlp(rows, space, keys, 1, {}, None) for keys in (None, keys_for(0))]
    assert zlib.crc32(np.int64(actions).tobytes()) == checksum
    write_archive(tmp_path / "again", policy_arrays(description, mlp))
    np.testing.assert_equal(contents(tmp_path / "again"), contents(path))


@pytest.mark.parametrize(
    "damage",
    [
        {"lstm_layers": 3},
        {"lstm_layers": 10**9},
        {"lstm_layers": 0},
        {"spread": "variance"},
        {"exploration_rate": 2},
        {"parts": [{"key": "a", "shape": [], "choices": [10**12]}]},
        {"parts": [{"key": "a", "shape": [-1, -11]}]},
        {"unheard_of": 1},
        "lstm_bias_0",
        "lstm_weights_0",
        "lstm_weights_1",
        "weights_0",
    ],
)
def test_a_damaged_version_2_file_is_refused(damage, tmp_path):
    path = tmp_path / "agent.npz"
    write_archive(
        path, policy_arrays(DESCRIPTION, as_network(build(RecurrentPPO, vec(BOXES))).frozen())
    )
    header, arrays = contents(path)
    if isinstance(damage, str):
        arrays[damage] = arrays[damage][0]
    else:
        header["network"] |= damage
    np.savez(path, json=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
    with pytest.raises(ConfigError, match="damaged"):
        read_policy(path)


def test_files_and_functions_need_no_torch():
    code = """
import sys
from mate_like.agents.networks import file, lookup
lookup.as_network(abs)
assert not {"torch", "stable_baselines3"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
