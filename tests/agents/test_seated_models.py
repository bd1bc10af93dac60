"""A seated model plays exactly as it did in training, or is refused."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from extensions import Clock, Fog, Sticky
from gymnasium import spaces
from helpers import assert_same
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import mate_like as mate
from mate_like import WrapperSpec as Spec

ID, STEPS = "MATE-MultiCamera-v0", 12
DROPOUT = Spec(mate.RandomMessageDropout, 0.5)


class Halves(mate.ObservationWrapper):
    def space(self, space):
        return spaces.Dict({name: spaces.Box(-np.inf, np.inf, (63,)) for name in "ab"})

    def observation(self, turn):
        return {"a": turn.observations[..., :63], "b": turn.observations[..., 63:]}


class LastReward(mate.ObservationWrapper):
    def observation(self, turn):
        return turn.observations + np.sin(turn.info["raw_reward"])[..., None]


class StillTargets(mate.Policy):
    def act(self, turn):
        return np.zeros((*turn.observations.shape[:2], 2))


CASES = {
    "recurrent": (RecurrentPPO, "MlpLstmPolicy", [Spec(mate.FrameSkip, 2)]),
    "cnn": (PPO, "CnnPolicy", [Spec(mate.ImageObservation, 40)]),
    "masked": (MaskablePPO, "MlpPolicy", [Spec(mate.HierarchicalCamera, False, 3)]),
    "selections": (DQN, "MlpPolicy", [mate.HierarchicalCamera, mate.DiscreteMultiSelection]),
    "dict": (PPO, "MultiInputPolicy", [Halves]),
    "own": (SAC, "MlpPolicy", [Fog, Sticky, Spec(mate.FrameSkip, 2), Clock, LastReward]),
    "lossy": (PPO, "MlpPolicy", [DROPOUT, mate.ViewsAsMessages, mate.StackObservations]),
}


def trained_states(model, env):
    """The seed of one episode in its training environment, and the state after STEPS steps."""
    observations, hidden = env.reset(), None
    seed = int(env.unwrapped.episode_seed[0])
    for _ in range(STEPS // env.get_attr("view")[0].period):
        masks = {}
        if isinstance(model, MaskablePPO):
            masks = {"action_masks": np.stack(env.env_method("action_masks"))}
        actions, hidden = model.predict(observations, hidden, deterministic=True, **masks)
        observations, *_ = env.step(actions)
    return seed, env.env_method("state")[0]


def seated_state(agent, seed, channel=()):
    env = mate.make_vec("MATE-v0", 2, wrappers=[*channel, Spec(mate.MultiTarget, agent)])
    env.reset(seed=[seed, 0])
    for _ in range(STEPS):
        env.step(np.zeros((2, 8, 2)))
    return env.state()[0]


@pytest.mark.parametrize("case", CASES)
def test_a_model_plays_in_a_seat_as_in_training(case, tmp_path):
    kind, policy, wrappers = CASES[case]
    env = mate.make_sb3(ID, 1, wrappers=wrappers, opponent=StillTargets())
    model = kind(policy, env, seed=0, **({"buffer_size": 8} if kind in (DQN, SAC) else {}))
    for parameter in model.policy.parameters():  # so that actions depend on what it sees
        parameter.data += 0.02 * torch.randn_like(parameter)
    seed, expected = trained_states(model, env)
    agents = [mate.PolicyAgent(model)]
    if case != "cnn":
        agents[0].save(tmp_path / "agent")
        agents.append(mate.load_agent(tmp_path / "agent"))
    for agent in agents:
        channel = [DROPOUT] if case == "lossy" else []
        np.testing.assert_allclose(seated_state(agent, seed, channel), expected, atol=0.02)
    assert abs(seated_state(StillTargets(), seed) - expected).max() > 0.2


def test_a_loaded_model_keeps_its_normalisation(tmp_path):
    env = VecNormalize(mate.make_sb3(ID, 1, opponent=StillTargets()))
    PPO("MlpPolicy", env, n_steps=16, batch_size=16, seed=0).learn(64).save(tmp_path / "model")
    env.save(tmp_path / "statistics")
    env = VecNormalize.load(tmp_path / "statistics", mate.make_sb3(ID, 1, opponent=StillTargets()))
    env.training = False
    model = PPO.load(tmp_path / "model")
    seed, expected = trained_states(model, env)
    np.testing.assert_allclose(
        seated_state(mate.PolicyAgent(model, env), seed), expected, atol=1e-3
    )


def test_a_torch_module_and_a_policy_take_their_wrappers_along():
    module = torch.nn.Sequential(torch.nn.Linear(127, 2), torch.nn.Tanh())

    class Same(mate.Policy):
        def act(self, turn):
            return module(torch.from_numpy(turn.observations))

    env = mate.make(ID, wrappers=[Fog, Clock], opponent=StillTargets())
    observations, _ = env.reset(seed=5)
    for _ in range(STEPS):
        observations, *_ = env.step(module(torch.from_numpy(observations)).detach())
    for policy in (module, Same()):
        np.testing.assert_allclose(
            seated_state(mate.PolicyAgent(policy, env), 5), env.state(), atol=1e-3
        )


def still(observations):
    return np.zeros((len(observations), 2))


def test_what_cannot_follow_a_policy_is_refused():
    noisy = gym.wrappers.TransformObservation(mate.make(ID), abs, None)
    for env in (noisy, mate.FrameSkip(noisy, 2)):
        with pytest.raises(mate.ConfigError, match=r"TransformObservation.*leave_behind"):
            mate.PolicyAgent(still, env)
    with pytest.raises(mate.ConfigError, match="StackObservations"):
        mate.PolicyAgent(PPO("MlpPolicy", VecFrameStack(mate.make_sb3(ID, 1), 2)))


def test_a_policy_that_saw_everything_needs_the_same_in_its_seat():
    env = mate.make(ID, wrappers=[mate.EnhancedObservation])
    with pytest.raises(mate.ConfigError, match="Put EnhancedObservation below this seat"):
        seated_state(mate.PolicyAgent(still, env), 0)
    without = mate.PolicyAgent(still, env, leave_behind=["EnhancedObservation"])
    enhanced = seated_state(mate.PolicyAgent(still, env), 0, [mate.EnhancedObservation])
    assert_same(enhanced, seated_state(without, 0))


@pytest.mark.parametrize(
    "wrap", [gym.wrappers.NormalizeObservation, lambda e: gym.wrappers.FrameStackObservation(e, 1)]
)
def test_a_models_own_gymnasium_wrappers_count_when_another_environment_is_given(wrap):
    model = PPO("MlpPolicy", wrap(mate.make("MATE-SingleCamera-v0")))
    with pytest.raises(mate.ConfigError, match="cannot follow it into a seat"):
        mate.PolicyAgent(model, mate.make("MATE-SingleCamera-v0"))


def test_a_wrapper_that_reads_what_a_seat_lacks_is_refused():
    class Counting(mate.ObservationWrapper):
        def observation(self, turn):
            return turn.observations + turn.info.get("num_tracked", np.zeros((1, 4)))[..., None]

    env = mate.make(ID, wrappers=[mate.MoreTrainingInformation, Counting])
    env.reset(seed=0)
    with pytest.raises(mate.ConfigError, match=r"Counting reads info\['num_tracked'\]"):
        mate.PolicyAgent(still, env)


def test_a_wrapper_whose_argument_is_no_data_is_refused_at_saving(tmp_path):
    model = PPO("MlpPolicy", mate.make_sb3(ID, 1, wrappers=[Spec(Fog, object())]))
    with pytest.raises(mate.ConfigError, match="The arguments of extensions:Fog must be"):
        mate.PolicyAgent(model).save(tmp_path / "agent")
