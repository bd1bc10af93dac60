"""Egocentric and stacked observations, and trained policies as agents."""

import io
import pickle
import subprocess
import sys
import zipfile

import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import assert_same, assert_world_matches, in_python, rollout, run_cli, sampled
from stable_baselines3 import DQN, PPO, SAC, TD3
from stable_baselines3.common.vec_env import VecNormalize

import mate_like as mate
from mate_like import WrapperSpec as Spec
from mate_like.agents.recipes import Carried

SKIP, STACK = Spec(mate.FrameSkip, 3), Spec(mate.StackObservations, 2)
RECIPES = {
    "skip, then stack": (
        "MATE-MultiCamera-v0",
        [mate.DiscreteCamera, SKIP, mate.EgocentricObservation, STACK],
    ),
    "stack, then skip": (
        "MATE-MultiTarget-v0",
        [mate.DiscreteTarget, mate.EgocentricObservation, STACK, SKIP],
    ),
    "memory and messages": (
        "MATE-v0",
        [
            mate.SharedFieldOfView,
            mate.DiscreteCamera,
            mate.MultiCamera,
            SKIP,
            mate.RememberTargets,
            mate.EgocentricObservation,
        ],
    ),
    "continuous": ("MATE-MultiTarget-v0", []),
}


def model_for(id, wrappers, kind=PPO):
    model = kind("MlpPolicy", mate.make_sb3(id, 1, wrappers=wrappers), seed=0)
    if kind is PPO:
        torch.nn.init.normal_(model.policy.action_net.weight)  # so that its choices vary
    return model


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("agents") / "cameras"
    mate.PolicyAgent(model_for(*RECIPES["skip, then stack"])).save(path)
    return path


def test_egocentric_observations_ignore_order_and_number():
    env = mate.make_vec(
        "MATE-v0", 40, obstacle={"transmittance": 0}, wrappers=[mate.EgocentricObservation]
    )
    rollout(env, sampled(env.action_space, 30))
    state, rng = env.state(), np.random.default_rng(0)
    before, _ = env.reset(options={"state": state})
    orders = []
    for start, count, width in [(13, 4, 9), (49, 8, 14), (161, 9, 3)]:
        orders.append(rng.permutation(count))
        blocks = state[:, start : start + count * width]
        blocks[:] = blocks.reshape(40, count, width)[:, orders[-1]].reshape(40, -1)
    after, _ = env.reset(options={"state": state})
    assert_same(after, (before[0][:, orders[0]], before[1][:, orders[1]]))
    assert env.observation_space.contains(after)
    other = mate.make("MATE-1v2-0-v0", wrappers=[mate.EgocentricObservation])
    assert other.camera_observation_space == env.camera_observation_space
    assert other.target_observation_space == env.target_observation_space


def test_unique_coverage_counts_what_one_camera_alone_sees(make):
    env = make(
        wrappers=[mate.MultiCamera, Spec(mate.AuxiliaryCameraRewards, {"unique_coverage": 1})]
    )
    env.reset(seed=1)
    shared = 0
    for _ in range(100):
        reward, sees = env.step(np.full((4, 2), [5, -2.5]))[1], env.camera_target_view_mask
        assert_same(reward, (sees & (sees.sum(axis=0) == 1)).mean(axis=1))
        shared += (sees.sum(axis=0) > 1).sum()
    assert shared > 0


def test_stacks_are_oldest_first_and_cleared_at_each_start(make_vec):
    options = {"max_episode_steps": 4}
    stacked = make_vec(
        "MATE-MultiCamera-v0", 2, wrappers=[Spec(mate.StackObservations, 3)], **options
    )
    plain = make_vec("MATE-MultiCamera-v0", 2, **options)
    actions = sampled(plain.action_space, 6)
    frames = [step[0] for step in rollout(plain, actions)]
    stacks, zero = [step[0] for step in rollout(stacked, actions)], np.zeros((2, 4, 126))
    for index, parts in [(0, [zero, zero, frames[0]]), (4, frames[2:5]), (6, [zero, *frames[5:]])]:
        assert_same(stacks[index], np.concatenate(parts, axis=-1))
    assert all(map(stacked.observation_space.contains, stacks))


@pytest.mark.parametrize("name", RECIPES)
def test_a_seated_policy_plays_as_it_did_in_training(name, tmp_path):
    id, wrappers = RECIPES[name]
    model, team = model_for(id, wrappers), "target" if "Target" in id else "camera"
    mate.PolicyAgent(model).save(tmp_path / "new" / "agent.v1")
    env = mate.make(id, wrappers=wrappers, max_episode_steps=120)
    observation, _ = env.reset(seed=7)
    total, truncated = 0, False
    while not truncated:
        observation, reward, _, truncated, _ = env.step(
            model.predict(observation, deterministic=True)[0]
        )
        total += reward
    for agent in (mate.PolicyAgent(model), mate.load_agent(tmp_path / "new" / "agent.v1")):
        result = mate.evaluate(agents={team: agent}, episodes=1, seed=7, max_episode_steps=120)
        assert result.mean(f"{team}_return") == total != 0


@pytest.mark.parametrize("deterministic", [True, False])
def test_a_policy_in_a_batch_is_the_same_as_alone(saved, make_vec, deterministic):
    agent = mate.load_agent(saved)
    agent.deterministic = deterministic
    options = {
        "teammate": agent,
        "config": "MATE-4v2-9",
        "num_cargoes_per_target": 4,
        "target": {"step_size": 700},
    }
    vector = make_vec("MATE-SingleCamera-v0", 6, **options)
    single = mate.make("MATE-SingleCamera-v0", **options)
    assert assert_world_matches(vector, single, world=4, steps=120) >= 2


def test_a_loaded_agent_plays_by_hand_in_any_scenario(saved):
    seat = mate.make("MATE-2v4-0-v0", wrappers=[Spec(mate.MultiTarget, mate.load_agent(saved))])
    env, agents = mate.make("MATE-2v4-0-v0"), mate.load_agent(saved).spawn(2)
    seat.reset(seed=0)
    observations, _ = env.reset(seed=0)
    mate.group_reset(agents, observations[0])
    for moves in sampled(seat.action_space, 20):
        observations = env.step((mate.group_step(env, agents, observations[0]), moves))[0]
        assert_same(seat.step(moves)[0], observations[1])


@pytest.mark.parametrize(
    "channel", [[], [Spec(mate.RandomMessageDropout, 0.5), Spec(mate.ExtraCommunicationDelays, 2)]]
)
def test_a_policy_that_shares_its_view_talks_through_the_channel(channel):
    def play(agent, wrappers):
        env = mate.make(wrappers=[*wrappers, Spec(mate.MultiTarget, agent)])
        rollout(env, sampled(env.action_space, 90))
        return env.state()

    model = model_for(*RECIPES["memory and messages"])
    team, one_by_one = (
        kind(model).frozen() for kind in (mate.PolicyAgent, in_python(mate.PolicyAgent))
    )
    assert_same(play(team, channel), play(one_by_one, channel))
    assert np.any(play(team, channel) != play(team, [mate.NoCommunication]))


def test_memory_reads_the_games_own_observations_above_a_ready_id():
    top = [mate.RememberTargets, mate.EgocentricObservation]
    ready = mate.make("MATE-MultiCamera-v0", wrappers=top)
    plain = mate.make(wrappers=[mate.MultiCamera, mate.RescaledAction, *top])
    actions = sampled(ready.action_space, 100)
    assert_same(*([step[0] for step in rollout(env, actions)] for env in (ready, plain)))


def test_a_lost_target_is_remembered_where_it_should_be():
    env = mate.make("MATE-1v1-0-v0", wrappers=[mate.MultiCamera, Spec(mate.RememberTargets, 9)])
    env.set_opponent(mate.GreedyTargetAgent(noise_scale=0))
    env.reset(seed=0)
    state = env.state()
    state[16:19], state[22:24], state[28:32] = (750, 0, 120), (600, 300), (1, 0, 0, 0)
    env.reset(options={"state": state})
    flags = []
    for _ in range(25):
        block = env.step([[0, 0]])[0][0, 22:27]
        flags.append(block[4])
        if 0 < block[4] < 1:
            np.testing.assert_allclose(block[:2], env.targets[0].location, atol=25)
    assert [flag for flag in flags if 0 < flag < 1] == pytest.approx(np.arange(9, 0, -1) / 10)


def test_a_function_is_called_once_a_step_for_all_worlds_and_agents():
    shapes = []

    def east(observations):
        shapes.append(observations.shape)
        return np.tile([5, 0], (len(observations), 1))

    env = mate.make_vec(
        "MATE-MultiCamera-v0", 3, config="MATE-4v8-0", opponent=mate.PolicyAgent(east)
    )
    env.reset(seed=0)
    before = env.targets[2][7]
    env.step(np.zeros((3, 4, 2)))
    assert shapes == [(24, 95)]
    assert (env.targets[2][7] - before).vector.tolist() == pytest.approx([5, 0])


@pytest.mark.parametrize("kind", [DQN, SAC, TD3, "normalized", "whole team"])
def test_other_models_are_saved_with_their_own_answers(kind, tmp_path):
    if kind == "normalized":
        env = VecNormalize(mate.make_sb3("MATE-v0", 2, wrappers=[mate.MultiCamera]))
        model = PPO("MlpPolicy", env, n_steps=8, batch_size=64).learn(64)
    elif kind == "whole team":
        model = PPO("MlpPolicy", gym.make("MATE-MultiCamera-v0"))
    else:
        env = mate.make_sb3(
            "MATE-SingleCamera-v0", 1, wrappers=[mate.DiscreteCamera] * (kind is DQN)
        )
        model = kind("MlpPolicy", env, buffer_size=10)
    mate.PolicyAgent(model).save(tmp_path / "agent")
    states = []
    for agent in (mate.PolicyAgent(model), tmp_path / "agent"):
        env = mate.make("MATE-MultiTarget-v0", opponent=agent)
        rollout(env, sampled(env.action_space, 5))
        states.append(env.state())
    np.testing.assert_allclose(*states, atol=0.01)


def test_an_opponent_can_be_swapped_while_worlds_run(make_vec):
    frozen = mate.PolicyAgent(lambda observations: np.zeros((len(observations), 2)))
    env = make_vec("MATE-MultiCamera-v0", 2, autoreset_mode="Disabled")
    env.reset(seed=0)

    def moving():
        before = env.state()[:, 49:51]
        env.step(np.zeros((2, 4, 2)))
        return np.any(env.state()[:, 49:51] != before, axis=1).tolist()

    env.set_opponent(frozen)
    assert moving() == [True, True]
    env.reset(options={"reset_mask": np.array([True, False])})
    assert moving() == [False, True]
    env.set_opponent("heuristic")
    env.reset(options={"reset_mask": np.array([False, True])})
    assert moving() == [False, True]
    env.reset()
    assert moving() == [True, True]


def test_the_wrong_team_or_sizes_are_refused(saved, tmp_path):
    with pytest.raises(mate.ConfigError, match=r"camera agent.*target seat"):
        mate.make("MATE-MultiCamera-v0", opponent=saved)
    mate.PolicyAgent(model_for(*RECIPES["continuous"])).save(tmp_path / "agent")
    with pytest.raises(mate.ConfigError, match=r"131 values.*other numbers"):
        mate.make("MATE-MultiCamera-v0", config="MATE-2v2-0", opponent=tmp_path / "agent")


def test_a_damaged_file_is_refused(saved, tmp_path):
    content, rng = saved.read_bytes(), np.random.default_rng(0)
    for cut in rng.integers(len(content) - 500, size=30):
        flipped = content[:cut] + bytes([content[cut] ^ 255]) + content[cut + 1 :]
        (tmp_path / "cut").write_bytes(content[:cut])
        (tmp_path / "flipped").write_bytes(flipped)
        for name in ("cut", "flipped"):
            with pytest.raises(mate.ConfigError, match=f"{name}: not a saved agent"):
                mate.load_agent(tmp_path / name)


def test_loading_runs_no_code(saved, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    trapped = io.BytesIO()
    np.save(trapped, np.array([Trap()]), allow_pickle=True)
    with zipfile.ZipFile(saved) as good, zipfile.ZipFile(tmp_path / "archive", "w") as bad:
        for name in good.namelist():
            bad.writestr(name, trapped.getvalue() if name == "bias_0.npy" else good.read(name))
    (tmp_path / "pickle").write_bytes(pickle.dumps(Trap()))
    for name in ("archive", "pickle"):
        with pytest.raises(mate.ConfigError):
            mate.load_agent(tmp_path / name)
    assert not (tmp_path / "sprung").exists()


def test_the_command_takes_a_saved_agent(saved):
    assert "coverage_rate" in run_cli("evaluate", "--camera-agent", saved, "--episodes", 2).stdout


def test_the_learned_agents_beat_the_scripted_ones_without_torch():
    code = """
import sys, mate_like as mate
play = lambda **agents: mate.evaluate("MATE-4v8-9", agents, episodes=64, seed=5000)
print(play(camera="learned").mean("coverage_rate"), "torch" in sys.modules)
print(*(play(target=name).mean("target_return") for name in ("learned", "greedy", "heuristic")))
"""
    coverage, torch_loaded, *returns = subprocess.check_output(
        [sys.executable, "-c", code], text=True
    ).split()
    assert float(coverage) >= 0.65
    assert torch_loaded == "False"
    assert np.argmax(np.array(returns, float)) == 0


def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "stable_baselines3", None)
    with pytest.raises(ImportError, match=r"pip install .*\[sb3\]"):
        mate.make_sb3("MATE-MultiCamera-v0", 2)


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [
        ([["EgocentricObservation", {}], ["RememberTargets", {"duration": 5}]], "cannot read"),
        ([["StackObservations", {"n": 2}], ["RelativeCoordinates", {}]], "cannot read"),
        ([["ImageObservation", {"size": 8}], ["EgocentricObservation", {}]], "cannot read"),
        ([["ImageObservation", {"size": 1024}], ["StackObservations", {"n": 1024}]], "limit"),
        ([["StackObservations", {"n": 1024}]] * 3, "limit"),
    ],
)
def test_a_recipe_that_cannot_work_is_refused_on_loading(recipe, cause, tmp_path):
    agent = mate.LearnedCameraAgent()
    agent.recipe = [Carried(*each) for each in recipe]
    agent.save(tmp_path / "bad.agent")
    with pytest.raises(mate.ConfigError, match=f"bad.agent.*{cause}"):
        mate.load_agent(tmp_path / "bad.agent")
