"""Each wrapper's own rule."""

import numpy as np
import pytest
from helpers import assert_same, rollout, sampled

import mate_like as mate
from mate_like import WrapperSpec as Spec

STILL = np.zeros((4, 2)), np.zeros((8, 2))


def started(env, seed=0):
    env.reset(seed=seed)
    return env


def test_a_discrete_camera_action_is_a_point_of_the_grid(make):
    env, plain = started(make(wrappers=[mate.DiscreteCamera])), started(make())
    expected = [[-5, -2.5], [0, 0], [5, -2.5], [2.5, 2.5]]
    assert_same(env.step(([0, 12, 4, 23], STILL[1])), plain.step((expected, STILL[1])))
    assert env.reverse_action(np.add(expected, 0.3)).tolist() == [0, 12, 4, 23]


def test_a_discrete_target_moves_by_its_own_step(make):
    env = started(make("MATE-4v8-0-v0", wrappers=[Spec(mate.DiscreteTarget, levels=3)]))
    before = env.targets
    env.step((STILL[0], [8] * 8))
    for old, new in zip(before, env.targets, strict=True):
        assert ((new - old).norm, (new - old).angle) == pytest.approx((old.step_size, 45))


@pytest.mark.parametrize("action", [[0, 1, 2, 25], [0, 1, 2, -1], [0.5] * 4, [[0, 0]] * 4])
def test_a_choice_outside_the_grid_is_refused(action):
    env = started(mate.make(wrappers=[mate.DiscreteCamera, mate.MultiCamera]))
    with pytest.raises(mate.ActionError, match="camera"):
        env.step(action)


def test_scripted_targets_play_on_under_discrete_target(make):
    env, plain = (
        make(wrappers=[*below, mate.MultiCamera]) for below in ([mate.DiscreteTarget], [])
    )
    assert_same(rollout(env, [STILL[0]] * 20), rollout(plain, [STILL[0]] * 20))


def test_a_users_agent_may_give_discrete_actions():
    class East(mate.TargetAgentBase):
        def act(self, observation, info=None, deterministic=None):
            return 14

    env = started(mate.MultiCamera(mate.DiscreteTarget(mate.make("MATE-4v8-0-v0")), East()))
    before = env.targets[0]
    env.step(STILL[0])
    assert (env.targets[0] - before).vector.tolist() == pytest.approx([before.step_size, 0])


def test_wider_views_reach_scripted_agents_only_from_below():
    seen = []

    class Counter(mate.TargetAgentBase):
        def act(self, observation, info=None, deterministic=None):
            seen.append(sum(self.get_all_opponent_states(observation)[1]))
            return self.DEFAULT_ACTION

    stack = [mate.EnhancedObservation, Spec(mate.MultiCamera, Counter())]
    for wrappers in (stack, stack[::-1]):
        observation = started(mate.make(wrappers=wrappers)).step(STILL[0])[0]
        assert observation[:, 26:62:5].all()
    assert seen[:8] == [4] * 8
    assert max(seen[8:]) < 4


def test_more_training_information_matches_the_state(make):
    env = make(wrappers=[mate.MoreTrainingInformation], target={"step_size": 100})
    agents = mate.GreedyTargetAgent(seed=0).spawn(8)
    observations, info = env.reset(seed=0)
    mate.group_reset(agents, observations[1])
    for _ in range(60):
        before = info["num_delivered_cargoes"]
        moves = mate.group_step(env, agents, observations[1], info)
        observations, *_, info = env.step((STILL[0], moves))
        cameras, targets, states = info["camera"], info["target"], info["target_states"]
        assert_same(info["state"], env.state())
        assert_same(info["camera_target_view_mask"], observations[0][:, 26:62:5])
        assert_same(info["target_obstacle_view_mask"], observations[1][:, 58:91:4])
        assert_same(cameras["num_tracked"], info["camera_target_view_mask"].sum(axis=1))
        assert_same(cameras["is_sensed"], info["target_camera_view_mask"].any(axis=0))
        assert_same(targets["is_tracked"], info["camera_target_view_mask"].any(axis=0))
        assert_same(targets["goal"], np.where(states[:, 3], states[:, 6:10].argmax(axis=1), -1))
        distances = (np.linalg.norm(states[:, None, :2] - mate.WAREHOUSES, axis=-1) - 75).clip(0)
        np.testing.assert_allclose(targets["warehouse_distances"], distances)
        to_goal = np.where(states[:, 3], distances[range(8), targets["goal"]], 1000)
        np.testing.assert_allclose(targets["goal_distance"], to_goal)
        assert_same(info["remaining_cargo_counts"], info["remaining_cargoes"].sum(axis=1))
        awaiting = info["remaining_cargoes"].sum(axis=0) + states[:, 6:10].sum(axis=0)
        assert_same(info["awaiting_cargo_counts"], awaiting)
        assert targets["individual_done"].any() == (info["num_delivered_cargoes"] > before)
    assert before > 0


def test_scripted_agents_get_no_privileged_information():
    keys = set()

    class Spy(mate.TargetAgentBase):
        def act(self, observation, info=None, deterministic=None):
            keys.update(info)
            return self.DEFAULT_ACTION

    started(mate.make(wrappers=[mate.MoreTrainingInformation, Spec(mate.MultiCamera, Spy())])).step(
        STILL[0]
    )
    assert "raw_reward" in keys
    assert not keys & {"state", "goal", "is_tracked"}


@pytest.mark.parametrize("reduction", ["none", "mean", "sum", "max", "min"])
@pytest.mark.parametrize(
    ("seat", "wrapper", "term"),
    [
        (mate.MultiCamera, mate.AuxiliaryCameraRewards, "num_tracked"),
        (mate.MultiTarget, mate.AuxiliaryTargetRewards, "normalized_goal_distance"),
    ],
)
def test_auxiliary_rewards_are_weighted_sums(seat, wrapper, term, reduction):
    weights = {
        "raw_reward": 0.5,
        "coverage_rate": 2,
        "baseline": -1,
        "soft_coverage_score": 3,
        term: 4,
    }
    env = mate.make(
        wrappers=[seat, mate.RepeatedRewardIndividualDone, Spec(wrapper, weights, reduction)]
    )
    for _, reward, _, _, info in rollout(env, sampled(env.action_space, 30))[1:]:
        own = sum(weight * info[key] for key, weight in weights.items())
        np.testing.assert_allclose(info["reward"], own)
        np.testing.assert_allclose(info[f"auxiliary_reward_{term}"], 4 * info[term])
        assert set(info["reward_coefficient_baseline"]) == {-1}
        assert ("shared_reward" in info) == (reduction != "none")
        np.testing.assert_allclose(
            reward, own if reduction == "none" else getattr(own, reduction)()
        )


def test_soft_coverage_scores_sum_the_pairs_in_view():
    stack = [
        Spec(kind, {"soft_coverage_score": 1})
        for kind in (mate.AuxiliaryCameraRewards, mate.AuxiliaryTargetRewards)
    ]
    env = started(mate.make(wrappers=stack), seed=2)
    rewards, pairs = env.step(STILL)[1], env.read("soft_coverage")
    for team, rows in zip(rewards, (pairs, pairs.T), strict=True):
        expected = [row[row > 0].sum() if row.max() > 0 else np.tanh(row.max()) for row in rows]
        np.testing.assert_allclose(team, expected)
    assert (rewards[0] > 0).any()
    assert (rewards[0] < 0).any()


def test_a_weight_may_be_a_function():
    calls = []

    def weight(agent, episode, step, raw_reward, term):
        calls.append((agent, episode, step, term))
        return agent

    stack = [mate.MultiCamera, Spec(mate.AuxiliaryCameraRewards, {"baseline": weight})]
    env = mate.make("MATE-2v2-0-v0", wrappers=stack, max_episode_steps=2)
    assert rollout(env, [np.zeros((2, 2))] * 3)[-1][1].tolist() == [0, 1]
    assert calls == [(a, e, s, 1) for e, s in [(0, 1), (0, 2), (1, 1)] for a in (0, 1)]


def test_frame_skip_combines_the_steps_up_to_the_end(make):
    stack = [mate.MultiCamera, Spec(mate.AuxiliaryCameraRewards, {"num_tracked": 2})]
    env = started(make(wrappers=[*stack, Spec(mate.FrameSkip, 5)], max_episode_steps=8), seed=2)
    plain = started(make(wrappers=stack, max_episode_steps=8), seed=2)
    for count in (5, 3):
        observation, reward, _, truncated, info = env.step(np.ones((4, 2)))
        steps = [plain.step(np.ones((4, 2))) for _ in range(count)]
        assert_same((observation, truncated), (steps[-1][0], steps[-1][3]))
        assert_same(reward, sum(step[1] for step in steps))
        for key, divisor in [
            ("raw_reward", 1),
            ("auxiliary_reward_num_tracked", 1),
            ("coverage_rate", count),
            ("num_tracked", count),
            ("reward_coefficient_num_tracked", count),
        ]:
            np.testing.assert_allclose(info[key], sum(step[4][key] for step in steps) / divisor)


@pytest.mark.parametrize("multi_selection", [True, False])
def test_a_hierarchical_camera_aims_at_what_it_selects(make, multi_selection):
    env = make(
        "MATE-1v2-0-v0",
        wrappers=[Spec(mate.MultiCamera, "random"), Spec(mate.HierarchicalCamera, multi_selection)],
    )
    env.reset(seed=0)
    state = env.state()
    state[16:19] = 750, 0, 120
    state[22:24], state[36:38] = (400, 300), (-400, 0)
    _, info = env.reset(options={"state": state})
    assert info["action_mask"].tolist() == ([[1, 1, 1, 0]] if multi_selection else [[1, 0, 1]])
    assert_same(env.action_masks(), info["action_mask"])
    info = env.step([[1, 1]] if multi_selection else [0])[4]
    assert env.cameras[0].orientation == pytest.approx(5)
    assert info["num_valid_selected_targets"] == [1]
    assert info["invalid_target_selection_rate"] == [0.5 if multi_selection else 0]
    angle = env.cameras[0].viewing_angle
    env.step([[0, 1]] if multi_selection else [2])
    assert (env.cameras[0].orientation, env.cameras[0].viewing_angle) == pytest.approx(
        (0, angle - 2.5)
    )


def test_a_hierarchical_camera_reads_past_rescaled_observations():
    skip = Spec(mate.HierarchicalCamera, frame_skip=3)
    above = mate.make("MATE-MultiCamera-v0", wrappers=[skip])
    below = mate.make(
        wrappers=[mate.MultiCamera, skip, mate.RelativeCoordinates, mate.RescaledObservation]
    )
    actions = sampled(above.action_space, 20)
    assert_same(rollout(above, actions), rollout(below, actions))


def test_load_config_goes_through_a_whole_stack(make):
    stack = [
        mate.DiscreteCamera,
        Spec(mate.RandomMessageDropout, 0.5),
        mate.MultiCamera,
        mate.RescaledObservation,
    ]
    env, fresh = started(make(wrappers=stack)), make(config="MATE-8v8-0", wrappers=stack)
    env.load_config("MATE-8v8-0.yaml")
    assert (env.observation_space, env.action_space) == (
        fresh.observation_space,
        fresh.action_space,
    )
    assert (env.num_cameras, env.num_teammates) == (8, 8)
    with pytest.raises(mate.ResetNeededError):
        env.step([0] * 8)
    actions = sampled(env.action_space, 10)
    assert_same(rollout(env, actions), rollout(fresh, actions))


@pytest.mark.parametrize("config", ["MATE-Navigation", "no-such-preset"])
def test_a_refused_config_leaves_the_episode_running(make, config):
    env, twin = (started(make("MATE-MultiCamera-v0")) for _ in range(2))
    with pytest.raises(mate.ConfigError):
        env.load_config(config)
    assert_same(env.step(STILL[0]), twin.step(STILL[0]))


def test_wrappers_follow_a_config_loaded_below_them():
    env = started(mate.make("MATE-MultiTarget-v0"))
    env.unwrapped.load_config("MATE-2v2-0")
    with pytest.raises(mate.ResetNeededError):
        env.step(STILL[1])
    assert env.reset()[0].shape == env.observation_space.shape == (2, 51)


def test_entities_are_read_only(make):
    env = started(make())
    assert (len(env.cameras), len(env.targets), len(env.obstacles)) == (4, 8, 9)
    assert env.cameras[0].min_viewing_angle == pytest.approx(30)
    with pytest.raises(AttributeError):
        env.targets[0].location = (0, 0)
    with pytest.raises(ValueError, match="read-only"):
        env.targets[0].location[0] = 0


@pytest.mark.parametrize(
    ("wrapper", "cause"),
    [
        (Spec(mate.DiscreteCamera, levels=4), "odd"),
        (Spec(mate.DiscreteTarget, levels=1), "levels"),
        (Spec(mate.RandomMessageDropout, 1.5), "dropout_rate"),
        (Spec(mate.RestrictedCommunicationRange, float("nan")), "range_limit"),
        (Spec(mate.ExtraCommunicationDelays, -1), "delay"),
        (Spec(mate.AuxiliaryCameraRewards, {"coverage": 1}), "'coverage_rate'"),
        (Spec(mate.AuxiliaryTargetRewards, {"num_tracked": 1}), "num_tracked"),
        (Spec(mate.AuxiliaryTargetRewards, {"baseline": 1}, "median"), "reduction"),
        (Spec(mate.EnhancedObservation, "cameras"), "'camera'"),
        (Spec(mate.FrameSkip, 0), "frame_skip"),
        (Spec(mate.MessageFilter, True), "function"),
    ],
)
def test_bad_arguments_are_refused_at_once(wrapper, cause):
    with pytest.raises(mate.ConfigError, match=cause):
        wrapper(mate.make())
