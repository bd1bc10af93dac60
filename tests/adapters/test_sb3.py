"""Stable-Baselines3."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import assert_same, rollout, sampled
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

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
@pytest.mark.slow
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
    start, *steps, restart = rollout(single, actions, seed=env.seed(5)[agents])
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
    with pytest.raises(mate.ConfigError, match="Give team='camera' or 'target'"):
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


def test_metrics_mean_what_they_do_in_evaluate():
    options = {"config": "MATE-2v2-9", "num_cargoes_per_target": 4, "target": {"step_size": 300}}
    wrappers = [mate.WrapperSpec(mate.FrameSkip, skip) for skip in (2, 3)]
    env = mate.make_sb3(READY[0], 3, seed=0, wrappers=wrappers, **options)
    env.reset()
    infos = [info for _ in range(40) for info in env.step(np.zeros((6, 2)))[3][::2] if info]
    assert len(infos) > 5
    still = {"camera": mate.PolicyAgent(lambda rows: np.zeros((len(rows), 2)))}
    for info in infos:
        result = mate.evaluate(READY[0], still, 1, info["seed"], **options)
        for name in env.get_attr("game")[0].info:
            assert info[name] == pytest.approx(result.mean(name))
        assert info["raw_reward"] == info["episode"]["r"] == result.mean("camera_return")


def test_wrappers_entries_reach_sb3():
    class Judge(gym.Wrapper):
        def step(self, action):
            *outcome, info = self.env.step(action)
            return *outcome, info | {"is_success": np.array([True, False]), "cost": np.eye(2, 4)}

    pay = mate.WrapperSpec(mate.AuxiliaryCameraRewards, {"baseline": 2})
    env = mate.make_sb3(READY[0], 2, wrappers=[pay, Judge], max_episode_steps=4)
    model = PPO("MlpPolicy", env, n_steps=4, batch_size=32, n_epochs=1).learn(32)
    assert list(model.ep_success_buffer) == [True] * 4 + [False] * 4
    steps = [env.step(np.zeros((8, 2)))[3] for _ in range(4)]
    assert [info["cost"] for info in steps[0]] == np.eye(2, 4).ravel().tolist()
    assert steps[-1][0]["auxiliary_reward_baseline"] == 8


@pytest.mark.parametrize("multi_selection", [False, True])
@pytest.mark.parametrize("id", [READY[0], READY[2]])
@pytest.mark.slow
def test_maskable_ppo_takes_only_allowed_actions(id, multi_selection):
    wrappers = [mate.WrapperSpec(mate.HierarchicalCamera, multi_selection)]
    env, eval_env = (mate.make_sb3(id, 3, wrappers=wrappers, max_episode_steps=9) for _ in "ab")
    callback = mate.EvaluationCallback(
        eval_env, 8, metric="num_valid_selected_targets", deterministic=False
    )
    model = MaskablePPO("MlpPolicy", env, n_steps=16, batch_size=16, n_epochs=1, seed=0)
    model.learn(48, callback)
    masks, actions = model.rollout_buffer.action_masks, model.rollout_buffer.actions.astype(int)
    assert not masks.all()
    assert np.take_along_axis(masks, actions + 2 * np.arange(actions.shape[1]), axis=1).all()
    assert callback.best > 0
    assert np.shape(env.env_method("action_masks")) == (env.num_envs, 16 if multi_selection else 9)


def test_the_callback_counts_whole_games_and_keeps_the_best_model(tmp_path):
    env, eval_env = (VecNormalize(mate.make_sb3(READY[0], 2, max_episode_steps=9)) for _ in "ab")
    path = tmp_path / "new" / "best.zip"
    callback = mate.EvaluationCallback(eval_env, 5, 64, "coverage_rate", best_model_path=path)
    PPO("MlpPolicy", env, n_steps=6, batch_size=48, learning_rate=0.01, seed=0).learn(200, callback)
    results = list(callback.evaluations.values())
    assert [len({*result.seeds}) for result in results] == [5] * 4
    assert_same(results[0].seeds, results[-1].seeds)
    assert callback.best == max(result.mean("coverage_rate") for result in results)

    fresh = mate.make_sb3(READY[0], 2, max_episode_steps=9)
    best = PPO.load(path, VecNormalize.load(path.with_suffix(".vecnormalize.pkl"), fresh))
    scores = [
        mate.evaluate(READY[0], {"camera": mate.PolicyAgent(best)}, 1, seed, max_episode_steps=9)
        for seed in results[0].seeds
    ]
    assert mate.Evaluation.joined(scores).mean("coverage_rate") == pytest.approx(callback.best)


def test_the_callbacks_games_do_not_depend_on_its_number_of_worlds(tmp_path):
    reward = tmp_path / "reward.py"
    reward.write_text("n = 0\ndef reward_function(p):\n    global n; n += 1; return n + p['x']\n")
    options = {"max_episode_steps": 8, "reward_function": reward}
    model = PPO("MlpPolicy", mate.make_sb3("Racetrack-v0", 1, **options), 0, 8, 8)
    results = []
    for worlds in (1, 3):
        callback = mate.EvaluationCallback(mate.make_sb3("Racetrack-v0", worlds, **options), 4)
        model.learn(8, callback)
        results.append(callback.evaluations[8].episodes)
    np.testing.assert_allclose(results[0]["return"], results[1]["return"], rtol=1e-5)
    assert len(set(results[0]["start_ndist"])) == 4
