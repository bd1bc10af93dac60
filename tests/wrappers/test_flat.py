"""FlatObservation and DiscreteAction."""

import numpy as np
import pytest
import tiny_games
from gymnasium import spaces

import mate_like as mate


def test_numbers_stand_for_a_grid_whose_first_value_changes_fastest():
    envs = [
        mate.make_vec("MATE-4v8-9-v0", 2, team="camera", wrappers=[wrapper])
        for wrapper in (mate.DiscreteAction, mate.DiscreteCamera)
    ]
    actions = np.arange(8).reshape(2, 4) * 3
    for env in envs:
        env.reset(seed=0)
        env.step(actions)
    np.testing.assert_array_equal(envs[0].state(), envs[1].state())


def test_a_mask_allows_the_numbers_whose_choices_are_all_allowed():
    env = mate.make("MATE-4v4-0-v0", team="camera", wrappers=[mate.HierarchicalCamera])
    in_view = env.reset(seed=3)[1]["action_mask"][:, 1::2]
    assert 0 < in_view.sum() < in_view.size
    mask = mate.DiscreteAction(env).reset(seed=3)[1]["action_mask"]
    bits = np.arange(16)[:, None] >> np.arange(4) & 1
    np.testing.assert_array_equal(mask, (bits <= in_view[:, None]).all(-1))


def test_dicts_become_one_vector_and_one_number():
    wrappers = [mate.FlatObservation, mate.WrapperSpec(mate.DiscreteAction, 2)]
    env = mate.make("Cues-v0", team="pair", actions="hybrid", dict=True, wrappers=wrappers)
    assert env.action_space == spaces.MultiDiscrete([2 * tiny_games.CUES] * 2)
    observations, _ = env.reset(seed=0)
    assert observations in env.observation_space
    assert observations.sum(axis=1).tolist() == [1, 1]
    assert env.step(observations.argmax(axis=1) + tiny_games.CUES)[1].tolist() == [1, 1]


def test_too_many_actions_are_refused():
    with pytest.raises(mate.ConfigError, match="90,000 actions"):
        mate.DiscreteAction(mate.make("MATE-MultiCamera-v0"), 300)


def test_each_team_has_its_own_grid_and_size():
    plain = mate.make("MATE-2v4-0-v0")
    env = mate.make("MATE-2v4-0-v0", wrappers=[mate.FlatObservation, mate.DiscreteAction])
    for each in plain, env:
        each.reset(seed=0)
    expected = plain.step(([[-5, -2.5]] * 2, [[20, 20]] * 4))[0]
    for flat, own in zip(env.step(([0] * 2, [24] * 4))[0], expected, strict=True):
        np.testing.assert_array_equal(flat, own)
