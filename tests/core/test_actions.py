"""Good and bad actions."""

import numpy as np
import pytest
from helpers import assert_same, sampled

import mate_like as mate

GOOD = np.ones((4, 2), np.float32)


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (np.ones((3, 2)), r"shape \(4, 2\), got shape \(3, 2\)"),
        (np.ones(8), r"shape \(4, 2\)"),
        (GOOD * np.nan, "finite"),
        ([[0, np.inf]] * 4, "finite"),
        ([[0, 1], [2]], r"shape \(4, 2\)"),
        ([["1", "2"]] * 4, "numbers"),
        (None, "numbers"),
    ],
)
def test_a_bad_action_changes_nothing(make, action, cause):
    env, twin = (make(wrappers=[mate.MultiCamera]) for _ in range(2))
    env.reset(seed=0)
    twin.reset(seed=0)
    for _ in range(20):
        with pytest.raises(mate.ActionError, match=f"camera.*{cause}"):
            env.step(action)
        assert_same(env.step(GOOD), twin.step(GOOD))


def test_one_bad_world_stops_the_whole_batch(make_vec):
    env = make_vec("MATE-4v8-9-v0", 4)
    env.reset(seed=0)
    before, (cameras, targets) = env.state(), sampled(env.action_space, 1)[0]
    targets[3, 7, 1] = np.nan
    with pytest.raises(mate.ActionError, match="target"):
        env.step((cameras, targets))
    with pytest.raises(mate.ActionError, match="camera action, target action"):
        env.step(cameras)
    assert_same(env.state(), before)


@pytest.mark.parametrize(
    "action", [GOOD.tolist(), GOOD.astype(float), GOOD.astype(int), np.ones((2, 4), "f4").T]
)
def test_lists_and_other_number_types_are_fine(action):
    env, twin = (mate.make("MATE-MultiCamera-v0") for _ in range(2))
    env.reset(seed=0)
    twin.reset(seed=0)
    assert_same(env.step(action), twin.step(GOOD))


@pytest.mark.filterwarnings("error")
def test_huge_actions_are_clipped():
    env, twin = (mate.make("MATE-MultiCamera-v0") for _ in range(2))
    env.reset(seed=0)
    twin.reset(seed=0)
    assert_same(env.step(np.full((4, 2), 1e300)), twin.step(GOOD))


def test_a_team_of_none_takes_an_empty_action(make):
    env = make("MATE-Navigation-v0")
    env.reset(seed=0)
    for nothing in ([], np.zeros((0, 2)), None):
        assert env.step((nothing, np.ones((8, 2))))[0][0].shape == (0, 190)


def test_stepping_before_a_reset_says_so(make):
    env = make()
    with pytest.raises(mate.MateError, match="reset"):
        env.step(env.action_space.sample())
    env.reset()
    with pytest.raises(mate.MateError, match="reset"):
        mate.MultiCamera(env).step(GOOD)
