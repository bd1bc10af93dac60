"""The names that code written for MATE reaches for."""

import json

import numpy as np
import pytest
from gymnasium import spaces
from helpers import assert_same, run_cli

import mate_like as mate

COUNTS = 4, 8, 9
QUICK = {"target": {"step_size": 90}, "camera": {"max_sight_range": 1800}}


def test_the_layout_has_mates_numbers():
    assert mate.camera_observation_indices_of(*COUNTS).tolist() == [0, 13, 22, 62, 98, 126]
    assert mate.target_observation_indices_of(*COUNTS).tolist() == [0, 13, 27, 55, 91, 131]
    assert mate.camera_observation_indices_of(0, 2, 0).tolist() == [0, 13, 22, 32, 32, 32]
    assert mate.camera_observation_slices_of(*COUNTS)["opponent_mask"] == slice(26, 62, 5)
    assert mate.target_observation_slices_of(*COUNTS)["teammate_mask"] == slice(95, 131, 5)
    places = np.flatnonzero(mate.camera_coordinate_mask_of(1, 1, 1)).tolist()
    assert places == [*range(4, 12), 22, 23, 27, 28, 31, 32]
    places = np.flatnonzero(mate.target_coordinate_mask_of(1, 1, 1)).tolist()
    assert places == [*range(4, 12), 27, 28, 34, 35, 38, 39]
    env = mate.make()
    assert mate.camera_observation_space_of(*COUNTS) == env.camera_observation_space
    assert mate.target_observation_space_of(*COUNTS) == env.target_observation_space
    assert (mate.PRESERVED_DIM, mate.CAMERA_STATE_DIM_PUBLIC, mate.ObstacleState.DIM) == (13, 6, 3)
    assert mate.normalize_angle(np.array([180, -180, 190, 725])).tolist() == [-180, -180, -170, 5]


@pytest.mark.parametrize("team", mate.Team)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_functions_agree_with_the_wrappers(team, dtype):
    def observed(*wrappers):
        return mate.make(num_worlds=3, wrappers=wrappers).reset(seed=0)[0][team.value]

    def normalize(rows, *arguments):
        return mate.normalize_observation(rows, mate.observation_space_of(*arguments))

    plain = observed()
    padded = np.concatenate([plain, np.full((*plain.shape[:2], 2), 7)], axis=-1, dtype=dtype)
    for function, wrapper, tolerance in [
        (mate.convert_coordinates, mate.RelativeCoordinates, 1e-3),
        (mate.rescale_observation, mate.RescaledObservation, 1e-6),
        (normalize, mate.RescaledObservation, 1e-6),
    ]:
        result = function(padded, team, *COUNTS)
        assert result.dtype == dtype
        np.testing.assert_allclose(result[..., :-2], observed(wrapper), atol=tolerance)
        assert (result[..., -2:] == 7).all()
        assert_same(function(padded[1, 2, :-2], str(team), *COUNTS), result[1, 2, :-2])
        assert_same(padded[..., :-2], plain)
    parts = mate.split_observation(plain, team, *COUNTS)
    widths = {"camera": [13, 9, 40, 36, 28], "target": [13, 14, 28, 36, 40]}
    assert [part.shape[-1] for part in parts] == widths[team]


def test_any_box_normalizes():
    low, high = np.array([[0, 1, -np.inf, 3, 2], [1, np.inf, 5, 3, 6]], np.float32)
    box, values = spaces.Box(low, high), [0.25, 4, 4, 3, 5]
    assert mate.normalize_observation(values, box).tolist() == [-0.5, 3, 4, 0, 0.5]
    assert mate.normalize_observation(values, box, [1, 1, 1, 1, 0]).tolist() == [-0.5, 3, 4, 0, 3]
    env = mate.MultiTarget(mate.make())
    joint = env.reset(seed=0)[0]
    expected = mate.rescale_observation(joint, "target", *COUNTS)
    np.testing.assert_allclose(mate.normalize_observation(joint, env.observation_space), expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda: mate.observation_slices_of("racer", *COUNTS),
        lambda: mate.camera_observation_slices_of(4, -1, 9),
        lambda: mate.convert_coordinates(np.zeros(125), "camera", *COUNTS),
        lambda: mate.split_observation(np.zeros(127), "camera", *COUNTS),
        lambda: mate.normalize_observation([1], spaces.Discrete(2)),
        lambda: mate.normalize_observation([1, 2], mate.TERRAIN_SPACE, [1, 1, 1]),
        lambda: mate.ObstacleState(np.zeros(3), 0).distance([1, 2, 3]),
    ],
)
def test_bad_arguments_are_refused(call):
    with pytest.raises(mate.ConfigError):
        call()


def test_entities_have_places_and_distances():
    first, second = (mate.ObstacleState(np.array([x, y, 9.0]), 0) for x, y in [(1, 2), (4, 6)])
    assert (first.x, first.y, first.distance(second), first.distance((1, 0))) == (1, 2, 5, 2)


def haul(env, steps):
    """Steps of a batch whose targets head for their goals. Yields their rewards."""
    for _ in range(steps):
        places = np.array([[target.location for target in world] for world in env.targets])
        moves = mate.WAREHOUSES[env.target_goals] - places
        yield env.step((np.zeros((env.num_worlds, 4, 2)), moves))[1][1]


def test_returns_so_far_are_the_sums_of_rewards(make):
    options = {**QUICK, "num_worlds": 3, "randomize": {"bounty_factor": mate.Uniform(0.2, 3)}}
    dense, sparse = (make(**options, reward_type=kind) for kind in ("dense", "sparse"))
    start = {}
    for _ in range(2):  # the second time from a state whose cargo has been fined
        dense.reset(seed=0, options=start), sparse.reset(seed=0, options=start)
        totals = np.zeros((2, 3))
        for rewards in zip(haul(dense, 40), haul(sparse, 40), strict=True):
            totals += rewards
            for env in (dense, sparse):
                assert_same(env.target_team_episode_reward, totals[0])
                assert_same(env.delayed_target_team_episode_reward, totals[1])
        assert dense.num_delivered_cargoes.all()
        assert (totals[0] != totals[1]).any()
        start = {"state": dense.state()}


def test_the_best_return_follows_the_episodes_parameters(make):
    env = make()
    assert (env.freight_scale, env.bounty_scale, env.reward_scale) == (100, 100, 200)
    assert env.max_target_team_episode_reward == 12800
    env.reset(seed=0, options={"parameters": {"target.step_size": 15, "bounty_factor": 0.3}})
    assert env.max_target_team_episode_reward == (134 + 41) * 64
    assert env.target_team_episode_reward == 0
    assert_same(env.target_goal_bits.sum(axis=1) * 134, env.freights)
    distance = env.targets[3].distance(mate.WAREHOUSES[1])
    assert env.target_warehouse_distances[3, 1] == pytest.approx(distance)
    assert sorted(env.target_capacities) == [1] * 4 + [2] * 4


def test_the_state_has_finite_bounds_that_cover_the_samplers(make):
    env = make(num_worlds=8, randomize={"target.step_size": mate.Uniform(5, 20)})
    env.set_parameters({"bounty_factor": mate.Uniform(0, 3)})
    env.reset(seed=0)
    assert env.state_space.high[-32::8].tolist() == [800, 2400, 64, 64]
    assert not env.game.state_space.is_bounded()
    assert all(state in env.state_space for state in env.state())
    assert abs(mate.normalize_observation(env.state(), env.state_space)).max() <= 1


def test_edges_count_what_the_channel_delivers(make_vec):
    channel = mate.WrapperSpec(mate.MessageFilter, lambda env, message: message.sender != 3)
    vector = make_vec("MATE-MultiCamera-v0", 2, wrappers=[channel])
    vector.reset(seed=0)
    sent = [(1, None), (1, 2), (3, 0)]
    vector.call("send_messages", [mate.Message(*pair, "hi", "camera", world=1) for pair in sent])
    expected = np.zeros((2, 4, 4))
    expected[1, 1] = 1, 1, 2, 1

    def edges():
        return [vector.get_attr(f"camera{part}_communication_edges") for part in ("", "_total")]

    assert_same(edges(), [expected, 0 * expected])
    assert_same(vector.get_attr("communication_edges")[1][0], expected[1])
    vector.step(np.zeros((2, 4, 2)))
    assert_same(edges(), [0 * expected, expected])
    vector.reset(options={"reset_mask": np.array([True, False])})
    assert_same(edges(), [0 * expected, expected])
    vector.reset()
    assert not np.any(edges())


def test_evaluate_gives_mates_two_figures(simulator):
    options = {"randomize": {"bounty_factor": mate.Uniform(0, 3)}, "phase": "train"}
    result = mate.evaluate("MATE-2v2-9", episodes=5, num_envs=2, simulator=simulator, **options)
    episodes, env = result.episodes, mate.make("MATE-2v2-9", **options)
    assert_same(episodes["steps_per_cargo"], episodes["length"] / episodes["num_delivered_cargoes"])
    for k, seed in enumerate(result.seeds):
        env.reset(seed=seed)
        expected = episodes["target_return"][k] / env.max_target_team_episode_reward
        assert episodes["normalized_target_return"][k] == expected


def test_steps_per_cargo_are_null_without_a_delivery():
    done = run_cli("evaluate", "--episodes", 2, "--options", '{"max_episode_steps": 2}', "--json")
    assert json.loads(done.stdout)["episodes"]["steps_per_cargo"] == [None, None]


@pytest.mark.parametrize("seat", [mate.MultiCamera, mate.MultiTarget, mate.SingleCamera])
def test_edges_count_scripted_agents_messages_with_or_without_a_channel(seat):
    totals = []
    for channel in ([], [mate.WrapperSpec(mate.MessageFilter, lambda env, message: True)]):
        env = mate.make(wrappers=[*channel, seat], **QUICK)
        env.reset(seed=0)
        for _ in range(150):
            env.step(np.zeros(env.action_space.shape))
        totals.append([env.camera_total_communication_edges, env.target_total_communication_edges])
    assert_same(*totals)
    assert any(edges.any() for edges in totals[0])


def test_pettingzoo_has_the_finite_state_space():
    assert mate.parallel_env().state_space.is_bounded()
