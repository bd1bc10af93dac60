"""PettingZoo's conventions."""

import numpy as np
import pettingzoo
import pytest
from helpers import assert_same, sampled
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test, state_test
from test_gymnasium import IDS

import mate_like as mate


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("id", [*IDS, "Racetrack-v0", "Racetrack-MultiRacer-v0"])
def test_pettingzoos_own_tests_pass(id, capsys):
    def made(kind):
        return lambda: pettingzoo.make(kind, id, max_cycles=12)

    api_test(made("aec")(), num_cycles=30)
    parallel_api_test(made("parallel")(), num_cycles=30)
    seed_test(made("aec"), num_cycles=15)
    parallel_seed_test(made("parallel"), num_cycles=15)
    state_test(made("aec")(), made("parallel")(), num_cycles=15)
    assert "Passed API test" in capsys.readouterr().out


def test_agents_get_their_own_rows(simulator, closing):
    env = closing(mate.parallel_env("MATE-2v2-9-v0", simulator=simulator, max_cycles=3))
    plain = mate.make("MATE-2v2-9-v0")
    env.reset(seed=0)
    plain.reset(seed=0)
    assert env.agents == ["camera_0", "camera_1", "target_0", "target_1"]
    for action in sampled(plain.action_space, 3):
        observations, rewards, terminated, truncated, _ = env.step(
            dict(zip(env.agents, np.concatenate(action), strict=True))
        )
        expected = plain.step(action)
        assert_same(
            (observations["target_1"], rewards["camera_0"]), (expected[0][1][1], expected[1][0])
        )
    assert_same(env.state(), plain.state())
    assert (env.agents, any(terminated.values()), all(truncated.values())) == ([], False, True)


def test_a_delivery_is_no_termination():
    marks = mate.WrapperSpec(mate.RepeatedRewardIndividualDone, target_done_at_destination=True)
    env = mate.parallel_env("MATE-4v2-0-v0", wrappers=[mate.MultiTarget, marks])
    agents = dict(zip(env.possible_agents, mate.GreedyTargetAgent(seed=0).spawn(2), strict=True))
    observations, first_infos = env.reset(seed=0)
    for name, agent in agents.items():
        agent.reset(observations[name])
    deliveries = 0
    for _ in range(200):
        observations, _, terminated, _, infos = env.step(
            {n: a(observations[n]) for n, a in agents.items()}
        )
        deliveries += sum(info["individual_done"] for info in infos.values())
        assert not any(terminated.values())
    assert deliveries > 1
    assert infos["target_0"].keys() == first_infos["target_0"].keys()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("multi_selection", [True, False])
def test_action_masks_can_be_sampled_with(multi_selection):
    wrappers = [mate.WrapperSpec(mate.HierarchicalCamera, multi_selection)]
    api_test(mate.aec_env("MATE-MultiCamera-v0", wrappers=wrappers), num_cycles=20)
    env = mate.parallel_env("MATE-MultiCamera-v0", wrappers=wrappers)
    mask = env.reset(seed=0)[1]["camera_0"]["action_mask"]
    assert env.action_space("camera_0").sample(mask) in env.action_space("camera_0")


def test_a_missing_action_is_named():
    env = mate.parallel_env("MATE-1v1-0-v0")
    env.reset()
    with pytest.raises(mate.ActionError, match="target_0"):
        env.step({"camera_0": [0, 0]})
