"""The rules of the tracking game."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import assert_same, sampled

import mate_like as mate
from mate_like.envs.tracking.observations.layout import split_state

STILL = np.zeros((4, 2)), np.zeros((8, 2))


def crowded_scenario(rng):
    """Overlapping areas, fixed places inside discs, and steps longer than the gaps."""

    def areas(count):
        corners = np.sort(rng.uniform(-1000, 1000, (count, 2, 2)) * rng.choice([0.2, 1]), axis=-1)
        return corners.reshape(count, 4)

    return {
        "num_cargoes_per_target": int(rng.integers(4, 9)),
        "high_capacity_target_split": rng.random(),
        "targets_start_with_cargoes": bool(rng.integers(2)),
        "reward_type": str(rng.choice(["dense", "sparse"])),
        "bounty_factor": rng.uniform(0, 2),
        "camera": {
            "location": [[0, 0], [30, 10]][: rng.integers(3)],
            "location_random_range": areas(rng.integers(4)),
            "max_sight_range": rng.uniform(200, 4000),
            "rotation_step": rng.uniform(1, 400),
        },
        "target": {
            "location": [[5, 5], [930, 930]],
            "location_random_range": areas(rng.integers(6)),
            "step_size": rng.uniform(20, 300),
        },
        "obstacle": {
            "location_random_range": areas(rng.integers(25)),
            "radius_random_range": [0, rng.uniform(1, 250)],
            "transmittance": rng.choice([0, 0.3, 1]),
        },
    }


CONFIGS = [*mate.PRESETS, *(crowded_scenario(np.random.default_rng(seed)) for seed in range(12))]


@pytest.mark.filterwarnings("ignore:.*which is solid")
@pytest.mark.parametrize("config", CONFIGS, ids=lambda c: c if isinstance(c, str) else "crowded")
def test_invariants_hold(config):
    env = mate.make_vec("MATE-v0", 16, config=config, autoreset_mode="Disabled")
    observations, _ = env.reset(seed=1)
    rng = np.random.default_rng(0)
    corners = rng.choice([-1, 1], (16, env.num_targets, 2))
    for step, (turns, moves) in enumerate(sampled(env.action_space, 250)):
        parts = split_state(env.state(), env.counts)
        targets = parts["target_states"]
        arrived = (targets[..., :2] * corners > 850).all(axis=-1)
        corners[arrived] = rng.choice([-1, 1], (arrived.sum(), 2))
        moves = moves + 0.2 * (925 * corners - targets[..., :2])
        observations, rewards, *_, info = env.step((turns, moves))

        parts = split_state(env.state(), env.counts)
        targets = parts["target_states"]
        cargo = targets[..., 6:10].sum(axis=(1, 2)) + parts["remaining_cargoes"].sum(axis=(1, 2))
        total = env.num_cargoes_per_target * env.num_targets
        assert np.all(cargo + info["num_delivered_cargoes"] == total)
        discs = np.concatenate([parts["camera_states"][..., :3], parts["obstacle_states"]], axis=1)
        gaps = np.linalg.norm(targets[:, :, None, :2] - discs[:, None, :, :2], axis=-1)
        assert np.all(gaps >= discs[:, None, :, 2] - 1e-8)
        assert np.all(np.abs(targets[..., :2]) <= 1000)
        assert np.all(rewards[0] + rewards[1] == 0)
        if step % 10 == 0:
            assert env.observation_space.contains(observations)
            assert env.state_space.contains(env.state()[0])
    assert info["num_delivered_cargoes"].sum() > 0


def test_the_designs_example(simulator, closing):
    env = closing(gym.make("mate_like:MATE-4v8-9-v0", simulator=simulator))
    (cameras, targets), info = env.reset(seed=0)
    assert (cameras.shape, targets.shape, cameras.dtype) == ((4, 126), (8, 131), np.float32)
    _, rewards, terminated, truncated, info = env.step(STILL)
    assert [type(each) for each in (*rewards, terminated, truncated)] == [float, float, bool, bool]
    assert info["camera"]["raw_reward"].tolist() == [rewards[0]] * 4
    assert info["target"]["normalized_raw_reward"][0] == rewards[1] / (200 * 64)
    assert (env.episode_step, env.coverage_rate) == (1, info["coverage_rate"])
    assert env.camera_joint_observation_space.shape == (4, 126)
    assert env.camera_action_space.high.tolist() == [5, 2.5]


def test_a_state_starts_a_new_episode_from_that_position(make):
    env = make("MATE-4v8-9-v0")
    env.reset(seed=0)
    for action in sampled(env.action_space, 30):
        env.step(action)
    state = env.state()
    _, info = env.reset(seed=5, options={"state": state})
    np.testing.assert_allclose(env.state(), state, atol=1e-9)
    assert (env.episode_step, info["num_delivered_cargoes"]) == (0, 0)


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        (20, np.nan, "NaN"),
        (0, 3, "number"),
        (13, 1500, "terrain"),
        (-1, 0.5, "whole"),
        (-1, -1, "range"),
        (4, 0, "warehouses"),
        (15, 0, "camera's radius"),
        (slice(16, 18), 0, "camera's sight range"),
        (18, 0, "viewing angle"),
        (19, 0, "maximum sight range"),
        (20, 1e-300, "rotation step"),
        (21, 0, "zooming step"),
        (51, 0, "target's sight range"),
        (53, 0, "step size"),
        (-17, 1e300, "bounties"),
    ],
)
def test_an_impossible_state_changes_nothing(make, place, value, cause):
    env, twin = make("MATE-4v8-9-v0"), make("MATE-4v8-9-v0")
    env.reset(seed=0)
    twin.reset(seed=0)
    state = env.state()
    state[place] = value
    with pytest.raises(mate.ConfigError, match=cause):
        env.reset(seed=9, options={"state": state})
    assert_same(env.step(STILL), twin.step(STILL))
    assert_same(env.reset(), twin.reset())


@pytest.mark.parametrize("end", ["low", "high"])
def test_states_at_the_ends_of_all_parameters_load(end):
    values = {name: getattr(each, end) for name, each in mate.make().game.parameters.items()}
    values |= {"bounty_factor": 1e6, "camera.radius": 1e-3}
    source = mate.make_vec("MATE-v0", 8, randomize=values)
    source.set_parameters(values)
    source.reset(seed=0)
    state = source.state()
    source.reset(options={"state": state})
    np.testing.assert_allclose(source.state(), state, atol=1e-9)


def test_a_state_keeps_its_randomised_viewing_angles():
    env = mate.make_vec("MATE-v0", 8)
    env.set_parameters({"camera.min_viewing_angle": (10, 90)})
    env.reset(seed=0)
    state = env.state()
    env.reset(seed=100, options={"state": state})
    np.testing.assert_allclose(env.state(), state, atol=1e-9)


def test_the_time_limit_is_exact_and_is_no_win(make):
    env = make("MATE-4v8-9-v0", max_episode_steps=5)
    env.reset(seed=0)
    assert [env.step(STILL)[2:4] for _ in range(5)] == [(False, False)] * 4 + [(False, True)]


def test_an_ended_world_holds_still(make):
    env = make("MATE-4v8-9-v0", max_episode_steps=2)
    env.reset(seed=0)
    actions = sampled(env.action_space, 3)
    _, last, after = map(env.step, actions)
    assert_same(after[0], last[0])
    assert after[1:4] == ((0, 0), False, True)


def test_two_environments_share_nothing(make):
    first, second, alone = (make("MATE-4v8-9-v0") for _ in range(3))
    for env, seed in [(first, 0), (second, 1), (alone, 0)]:
        env.reset(seed=seed)
    moves = np.zeros((4, 2)), np.full((8, 2), 20.0)
    expected = [alone.step(moves) for _ in range(60)]
    for step in expected:
        second.reset()
        assert_same(first.step(moves), step)


@pytest.mark.parametrize("transmittance", [0, 0.3, 1])
def test_a_target_in_shadow_is_seen_by_chance(transmittance):
    env = mate.make_vec(
        "MATE-v0",
        200,
        config={
            "num_cargoes_per_target": 4,
            "camera": {"location": [[0, 0]], "min_viewing_angle": 180},
            "target": {"location": [[400, 0]]},
            "obstacle": {"location": [[200, 0]], "radius": 50, "transmittance": transmittance},
        },
    )
    env.reset(seed=0)
    state = env.state()
    state[:, 16:18] = 500, 0
    env.reset(options={"state": state})
    still = np.zeros((200, 1, 2))
    seen = np.array([env.step((still, still))[4]["coverage_rate"] for _ in range(50)])
    assert seen.mean() == pytest.approx(transmittance, abs=0.02)
    assert np.mean(seen[1:] * seen[:-1]) == pytest.approx(transmittance**2, abs=0.02)


def test_sparse_rewards_add_up_to_the_dense_ones():
    dense, sparse = (
        mate.evaluate("MATE-4v2-9", episodes=20, reward_type=kind) for kind in ("dense", "sparse")
    )
    assert_same(sparse.episodes["target_return"], dense.episodes["target_return"])
    expected = sparse.episodes["target_return"] / (200 * 16)
    np.testing.assert_allclose(sparse.episodes["mean_transport_rate"], expected)


def test_without_shuffling_the_first_targets_are_the_large_ones(make):
    env = make("MATE-4v8-0-v0", shuffle_entities=False)
    env.reset(seed=0)
    assert [target.capacity for target in env.targets] == [2] * 4 + [1] * 4
    assert np.sign([c.location for c in env.cameras]).tolist() == [
        [1, 1],
        [1, -1],
        [-1, -1],
        [-1, 1],
    ]
    assert all(
        camera.orientation == pytest.approx(5 * round(camera.orientation / 5))
        for camera in env.cameras
    )
