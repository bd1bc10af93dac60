"""Stable-Baselines3."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import assert_same, rollout, sampled
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

import mate_like as mate

READY = [
    f"MATE-{seat}-v0" for seat in ("MultiCamera", "MultiTarget", "SingleCamera", "SingleTarget")
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("id", READY[2:])
def test_the_checker_passes_without_warnings(id):
    assert check_env(gym.make(id)) is None


@pytest.mark.parametrize(
    ("id", "kind"),
    [*((id, DummyVecEnv) for id in READY), (READY[0], SubprocVecEnv), (READY[3], SubprocVecEnv)],
)
def test_ppo_trains_through_gym_make(id, kind, closing):
    options = {"config": {"max_episode_steps": 20}}
    env = closing(make_vec_env(f"mate_like:{id}", 2, vec_env_cls=kind, env_kwargs=options))
    model = PPO("MlpPolicy", env, n_steps=32, batch_size=32, n_epochs=1, seed=0).learn(64)
    assert [episode["l"] for episode in model.ep_info_buffer] == [20, 20]


@pytest.mark.parametrize(("id", "agents"), [(READY[0], 4), (READY[3], 1)])
def test_rows_are_agents_and_ends_are_reported(id, agents, simulator, closing):
    env = closing(mate.make_sb3(id, 3, seed=5, max_episode_steps=4, simulator=simulator))
    single = mate.make(id, max_episode_steps=4)
    actions = sampled(single.action_space, 4)
    start, *steps, restart = rollout(single, actions, seed=6)
    rows = slice(agents, 2 * agents)
    assert_same(env.reset()[rows].squeeze(), start[0])
    for action, step in zip(actions, steps, strict=True):
        observation, rewards, dones, infos = env.step(np.tile(action, (3, 1)))
        assert rewards[rows].tolist() == [step[1]] * agents
        assert dones.all() == step[3] == bool(infos[0])
    assert_same(observation[rows].squeeze(), restart[0])
    assert_same(np.squeeze([info["terminal_observation"] for info in infos[rows]]), step[0])
    assert infos[agents]["TimeLimit.truncated"] is True
    assert infos[agents]["episode"]["r"] == sum(step[1] for step in steps)


@pytest.mark.filterwarnings("error")
def test_evaluate_policy_finds_episode_statistics():
    env = mate.make_sb3("MATE-MultiTarget-v0", 2, max_episode_steps=5)
    _, lengths = evaluate_policy(PPO("MlpPolicy", env), env, 16, return_episode_rewards=True)
    assert lengths == [5] * 16


def test_an_id_without_a_seat_is_refused():
    with pytest.raises(mate.ConfigError, match="seat"):
        mate.make_sb3("MATE-4v8-9-v0", 2)


def test_ppo_bootstraps_a_time_limit_from_the_final_observation():
    env = mate.make_sb3("MATE-MultiCamera-v0", 2, max_episode_steps=3)
    model, steps = PPO("MlpPolicy", env, n_steps=4, batch_size=32, learning_rate=0, seed=0), []
    model.learn(1, lambda local, _: steps.append((local["rewards"].copy(), local["infos"])) or True)
    rewards, infos = steps[2]
    final = model.policy.obs_to_tensor(np.stack([info["terminal_observation"] for info in infos]))[
        0
    ]
    values = model.policy.predict_values(final).detach().numpy().ravel()
    np.testing.assert_allclose(model.rollout_buffer.rewards[2], rewards + 0.99 * values, atol=1e-5)
