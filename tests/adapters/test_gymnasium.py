"""Gymnasium's conventions, for single environments and vectors."""

import copy
import pickle
import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import assert_same, assert_world_matches, rollout, row, sampled

import mate_like as mate

READY = [
    f"MATE-{seat}-v0" for seat in ("MultiCamera", "MultiTarget", "SingleCamera", "SingleTarget")
]
IDS = [name for name in gym.registry if name.startswith(("MATE", "MultiAgentTracking"))]


@pytest.mark.parametrize("id", [*READY, "Racetrack-v0"])
def test_check_env_passes_without_warnings(id, simulator, closing):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        check_env(closing(gym.make(id, simulator=simulator)))
    assert [str(w.message) for w in caught if "unwrapped version" not in str(w.message)] == []


@pytest.mark.parametrize("id", [*IDS, "Racetrack-v0", "Racetrack-MultiRacer-v0"])
def test_copies_continue_identically(id):
    env = gym.make(id, config={"max_episode_steps": 25})
    actions = sampled(env.action_space, 30)
    rollout(env, actions[:10])
    copies = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    expected, *others = [[*map(each.step, actions), each.reset()] for each in (env, *copies)]
    for other in others:
        assert_same(other, expected)


@pytest.mark.parametrize("id", ["MATE-4v8-9-v0", "MATE-Navigation-v0", *READY])
def test_a_world_of_a_batch_is_a_single_environment(id, make_vec):
    vector, single = make_vec(id, 5, max_episode_steps=9), mate.make(id, max_episode_steps=9)
    assert assert_world_matches(vector, single, world=3) >= 3


def test_results_do_not_depend_on_threads_batch_size_or_transport(make_vec):
    options = {"config": "MATE-4v2-9", "num_cargoes_per_target": 4, "target": {"step_size": 200}}
    envs = [
        mate.make_vec("MATE-MultiCamera-v0", 700, threads=1, **options),
        make_vec("MATE-MultiCamera-v0", 900, threads=3, **options),
    ]
    actions = sampled(envs[1].action_space, 150)
    small, large = (rollout(env, [a[: env.num_envs] for a in actions]) for env in envs)
    assert len({tuple(step[2]) for step in small[1:]}) > 20  # worlds end at different times
    for ours, theirs in zip(small, large, strict=True):
        assert_same(row(theirs, slice(700)), row(ours, slice(700)))


def test_same_step_mode_keeps_final_observations(make_vec):
    vector = make_vec("MATE-MultiCamera-v0", 3, max_episode_steps=4, autoreset_mode="SameStep")
    single = mate.make("MATE-MultiCamera-v0", max_episode_steps=4)
    actions = sampled(vector.action_space, 4)
    observation, reward, _, truncated, info = rollout(vector, actions, seed=10)[-1]
    *_, last, first = rollout(single, [action[2] for action in actions], seed=12)
    assert truncated.all()
    assert info["_final_obs"].all()
    assert_same((info["final_obs"][2], reward[2], observation[2]), (last[0], last[1], first[0]))
    assert info["final_info"]["coverage_rate"][2] == last[4]["coverage_rate"]
    assert info["coverage_rate"][2] == first[1]["coverage_rate"]


def test_a_reset_mask_restarts_only_those_worlds(make_vec):
    env = make_vec("MATE-MultiTarget-v0", 3, autoreset_mode=gym.vector.AutoresetMode.DISABLED)
    before = rollout(env, sampled(env.action_space, 3))[-1][0]
    after, _ = env.reset(seed=[7, 8, 9], options={"reset_mask": np.array([False, True, False])})
    assert_same(after[::2], before[::2])
    assert_same(after[1], mate.make("MATE-MultiTarget-v0").reset(seed=8)[0])
    assert env.episode_step.tolist() == [3, 0, 3]


@pytest.mark.parametrize("mode", ["sync", "async"])
@pytest.mark.parametrize("id", READY)
@pytest.mark.slow
def test_gymnasiums_own_vectors_agree_with_ours(id, mode, closing):
    options = {"config": {"max_episode_steps": 6}}
    ours = closing(gym.make_vec(id, 2, **options))
    theirs = closing(gym.make_vec(id, 2, vectorization_mode=mode, **options))
    assert ours.observation_space == theirs.observation_space
    actions = sampled(ours.action_space, 15)
    for mine, other in zip(rollout(ours, actions), rollout(theirs, actions), strict=True):
        assert_same(mine[:-1], other[:-1])


def test_gymnasiums_vector_wrappers_work():
    env = gym.make_vec("MATE-SingleTarget-v0", 4, max_episode_steps=5)
    env = gym.wrappers.vector.RecordEpisodeStatistics(env)
    assert rollout(env, sampled(env.action_space, 5))[-1][4]["episode"]["l"].tolist() == [5] * 4


def test_a_spec_makes_the_same_stack_again():
    env = gym.make(
        "MATE-2v4-0-v0", stack=[mate.WrapperSpec(mate.MultiCamera, mate.RandomTargetAgent(1))]
    )
    env = mate.RepeatedRewardIndividualDone(mate.RelativeCoordinates(env))
    actions = sampled(env.action_space, 5)
    assert_same(rollout(gym.make(env.spec), actions), rollout(env, actions))


def test_importing_loads_nothing_heavy():
    heavy = {"numba", "grpc", "torch", "pydantic", "PIL"}
    code = f"import sys, mate_like; print(*{heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_every_public_name_loads():
    assert all(getattr(mate, name) is not None for name in mate.__all__)


@pytest.mark.parametrize("id", [*READY, "Racetrack-v0"])
def test_check_env_passes_on_the_unwrapped_environment(id):
    with pytest.warns(UserWarning, match="reward"):  # it plays every team
        check_env(gym.make(id).unwrapped, skip_render_check=True)


def test_a_list_of_pictures_has_each_step_since_the_last_call(simulator, closing):
    options = {"render_mode": "rgb_array_list", "simulator": simulator}
    env, plain = closing(gym.make(READY[0], **options)), gym.make(READY[0], render_mode="rgb_array")
    actions = sampled(env.action_space, 2)
    rollout(env, actions), rollout(plain, actions)
    pictures = env.render()
    assert (len(pictures), env.render()) == (3, [])
    assert_same(pictures[-1], plain.render())
    envs = closing(gym.make_vec(READY[0], 2, max_episode_steps=2, **options))
    rollout(envs, sampled(envs.action_space, 4))
    assert [len(pictures) for pictures in envs.render()] == [2, 2]


def test_calls_and_attributes_are_those_of_gymnasiums_own_vector(closing):
    ours, theirs = (gym.make_vec(READY[2], 3, vectorization_mode=mode) for mode in (None, "sync"))
    for envs in (ours, theirs):
        envs.set_attr("phase", "heatup")
        envs.call("set_parameters", {"camera.radius": (5, 9)})
        rollout(envs, sampled(envs.action_space, 3))
    for name in ("state", "index", "num_cameras", "camera_radius", "remaining_cargoes", "phase"):
        assert_same(ours.call(name), theirs.call(name))
        assert_same(ours.get_attr(name), theirs.get_attr(name))


@pytest.mark.parametrize("remake", [gym.make_vec, mate.make_vec])
def test_a_vectors_spec_makes_it_again(remake):
    envs = mate.make_vec(READY[0], 3, wrappers=[mate.DiscreteCamera], max_episode_steps=4)
    actions = sampled(envs.action_space, 6)
    assert_same(rollout(remake(envs.spec), actions), rollout(envs, actions))


def test_a_spec_with_wrappers_added_by_hand_makes_a_vector():
    single = mate.DiscreteCamera(gym.make(READY[0], config={"max_episode_steps": 4}))
    assert assert_world_matches(mate.make_vec(single.spec, 3), single, world=1) > 3


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_a_masked_reset_does_not_read_arrays_that_it_gave_away(mode, make_vec):
    env = make_vec(READY[0], 3, autoreset_mode=mode)
    observations = rollout(env, sampled(env.action_space, 3))[-1][0]
    expected = observations[:2].copy()
    observations *= 0
    after, info = env.reset(options={"reset_mask": np.array([False, False, True])})
    assert_same((after[:2], info["_coverage_rate"]), (expected, [False, False, True]))
    assert env.episode_step.tolist() == [3, 3, 0]


def test_statistics_and_normalisation_work_on_rewards_per_agent():
    pay = mate.WrapperSpec(mate.AuxiliaryCameraRewards, {"baseline": lambda index, *_: index})
    envs = mate.AgentRows(mate.make_vec(READY[0], 2, wrappers=[pay], max_episode_steps=5))
    envs = gym.wrappers.vector.NormalizeReward(gym.wrappers.vector.RecordEpisodeStatistics(envs))
    _, rewards, _, _, info = rollout(envs, sampled(envs.action_space, 11))[-1]
    assert_same((info["episode"]["r"], info["episode"]["l"]), ([0, 5, 10, 15] * 2, [5] * 8))
    assert info["coverage_rate"].shape == info["reward"].shape == rewards.shape == (8,)
    assert 0 < rewards[1] < 1
