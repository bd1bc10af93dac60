"""Runs with other seeds share nothing, and each episode can be played again."""

import copy
import pickle

import numpy as np
import pytest
from helpers import assert_same

import mate_like as mate

ID = "MATE-MultiCamera-v0"


def test_evaluations_share_no_episode():
    results = [
        mate.evaluate(ID, episodes=100, seed=seed, max_episode_steps=20) for seed in range(3)
    ]
    assert len({seed for result in results for seed in result.seeds}) == 300
    assert not np.isin(results[1].seeds, mate.make_sb3(ID, 64).seed(1)).any()
    assert_same(mate.evaluate(ID, episodes=5, max_episode_steps=20).seeds, results[0].seeds[:5])


def test_training_runs_share_no_world():
    firsts = []
    for seed in range(2):
        firsts += [*mate.make_sb3(ID, 16, seed=seed).reset()[::4]]
    assert len({row.tobytes() for row in firsts}) == 32
    firsts = []
    for seed in range(2):
        env = mate.make_torchrl(ID, 16)
        env.set_seed(seed)
        firsts += [*env.reset()["state"].numpy()]
    assert len({row.tobytes() for row in firsts}) == 32


@pytest.mark.slow
def test_watch_replays_an_episode():
    options = {"num_cargoes_per_target": 4, "target": {"step_size": 700}}
    agents = {"target": mate.MixtureTargetAgent(["greedy", "naive"])}
    result = mate.evaluate("MATE-1v2-0", agents, episodes=6, **options)
    assert {*result.candidates["target"]} == {0, 1}
    for seed, length in [*zip(result.seeds, result.episodes["length"], strict=True)][3:]:
        assert sum(1 for _ in mate.watch("MATE-1v2-0", agents, seed, **options)) == length + 1


def test_sb3_tells_the_seed_and_candidate_of_each_episode():
    candidates = [mate.PolicyAgent(still), "greedy"]
    options = {"opponent": mate.MixtureTargetAgent(candidates), "max_episode_steps": 3}
    env = mate.make_sb3(ID, 8, seed=0, **options)
    env.reset()
    infos = [info for _ in range(6) for info in env.step(np.zeros((32, 2)))[3][::4] if info]
    assert {info["target_candidate"] for info in infos} == {0, 1}
    single = mate.make(ID, **options)
    for info in infos:
        single.reset(seed=info["seed"])
        before = single.targets[0].location
        last = [single.step(np.zeros((4, 2))) for _ in range(3)][-1]
        assert_same(last[0][0], info["terminal_observation"])
        assert single.episode_candidates == {"target": info["target_candidate"]}
        assert (single.targets[0].location != before).any() == info["target_candidate"]


def still(observations):
    return np.zeros((len(observations), 2))


@pytest.mark.parametrize("factory", [mate.make, mate.make_vec, mate.parallel_env])
def test_copies_of_an_unseeded_environment_differ(factory):
    env = factory(ID)
    copies = [env, copy.deepcopy(env), *(pickle.loads(pickle.dumps(env)) for _ in range(2))]
    assert len({pickle.dumps(each.reset()[0]) for each in copies}) == 4


def test_nothing_carries_over_between_the_episodes_of_an_evaluation():
    class Tiring(mate.TargetAgentBase):
        episodes = 0

        def reset(self, observation):
            super().reset(observation)
            self.episodes += 1

        def act(self, observation, info=None, deterministic=None):
            return [20 / self.episodes, 0]

    pay = mate.WrapperSpec(
        mate.AuxiliaryCameraRewards, {"baseline": lambda i, episode, *_: episode}
    )
    one, four = (
        mate.evaluate(ID, {"target": Tiring()}, 4, num_envs=n, wrappers=[pay], max_episode_steps=60)
        for n in (1, 4)
    )
    assert_same(one.episodes, four.episodes)
