"""Seats, and agents in them."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import assert_same, assert_world_matches, in_python, rollout, sampled

import mate_like as mate


class Spinner(mate.CameraAgentBase):
    def act(self, observation, info=None, deterministic=None):
        return self.action_space.high * self.np_random.random()


class Drifter(mate.TargetAgentBase):
    def act(self, observation, info=None, deterministic=None):
        return self.action_space.sample()


def seats(camera, target):
    return [
        mate.WrapperSpec(mate.MultiCamera, target),
        mate.WrapperSpec(mate.MultiTarget, camera),
        mate.WrapperSpec(mate.SingleCamera, camera, target),
        mate.WrapperSpec(mate.SingleTarget, target, camera),
    ]


@pytest.mark.parametrize("seat", seats(Spinner(seed=1), Drifter()))
def test_python_agents_work_in_every_seat(make_vec, seat):
    options = {"wrappers": [seat], "max_episode_steps": 7}
    assert assert_world_matches(make_vec("MATE-v0", 3, **options), mate.make(**options), 2, 20) == 2


@pytest.mark.parametrize("name", ["Random", "Naive", "Greedy", "Heuristic", "Mixture"])
@pytest.mark.parametrize("seat", range(4))
def test_a_compiled_team_equals_its_agents_one_by_one(name, seat):
    kinds = getattr(mate, f"{name}CameraAgent"), getattr(mate, f"{name}TargetAgent")
    compiled, python = (
        mate.make(
            wrappers=[seats(camera(seed=1), target(seed=2))[seat]],
            target={"step_size": 150},
            num_cargoes_per_target=4,
        )
        for camera, target in (kinds, map(in_python, kinds))
    )
    actions = sampled(compiled.action_space, 120)
    assert_same(rollout(python, actions), rollout(compiled, actions))


def test_an_overridden_method_is_obeyed():
    class Lazy(mate.GreedyTargetAgent):
        def act(self, observation, info=None, deterministic=None):
            return super().act(observation, info, deterministic) * (self.index % 2)

    env = mate.MultiCamera(mate.make(), Lazy())
    env.reset(seed=0)
    before = [target.location for target in env.targets]
    env.step(np.zeros((4, 2)))
    moved = [
        np.any(target.location != place) for target, place in zip(env.targets, before, strict=True)
    ]
    assert moved == [False, True] * 4


def test_the_phases_come_in_order_with_the_agents_own_inputs(make):
    calls = []

    class Diarist(mate.TargetAgentBase):
        def observe(self, observation, info=None):
            super().observe(observation, info)
            calls.append(("observe", self.index, self.episode_step, info["raw_reward"]))

        def send_requests(self):
            return [self.pack_message(f"from {self.index}", recipient=1 - self.index)]

        def receive_requests(self, messages):
            calls.append(("request", self.index, [message.content for message in messages]))

        def send_responses(self):
            return [self.pack_message("to all")] if self.index == 0 else []

        def receive_responses(self, messages):
            calls.append(("response", self.index, [message.content for message in messages]))

        def act(self, observation, info=None, deterministic=None):
            calls.append(("act", self.index, observation[3], len(info["messages"])))
            return self.DEFAULT_ACTION

    env = mate.MultiCamera(make("MATE-2v2-0-v0", max_episode_steps=2), Diarist())
    env.reset(seed=0)
    reward = env.step(np.zeros((2, 2)))[1]
    calls.clear()
    for _ in range(3):  # the episode ends after the first of these
        env.step(np.zeros((2, 2)))
    assert calls == [
        ("observe", 0, 1, -reward),
        ("observe", 1, 1, -reward),
        ("request", 0, ["from 1"]),
        ("request", 1, ["from 0"]),
        ("response", 0, ["to all"]),
        ("response", 1, ["to all"]),
        ("act", 0, 0, 2),
        ("act", 1, 1, 2),
    ]


def test_the_group_helpers_play_a_whole_game(make):
    env = make("MATE-4v2-9-v0", num_cargoes_per_target=4)
    teams = mate.GreedyCameraAgent(seed=0).spawn(4), mate.GreedyTargetAgent(seed=0).spawn(2)
    observations, info = env.reset(seed=0)
    for agents, joint in zip(teams, observations, strict=True):
        mate.group_reset(agents, joint)
    terminated, messages = False, 0
    while not terminated:
        action = [
            mate.group_step(env, *side, info) for side in zip(teams, observations, strict=True)
        ]
        observations, _, terminated, truncated, info = env.step(action)
        messages += info["camera"]["in_communication_edges"].sum()
        assert not truncated
    assert info["num_delivered_cargoes"] == 8
    assert messages > 12


def test_an_agents_seed_changes_its_play():
    def play(seed):
        env = mate.MultiCamera(mate.make(), mate.RandomTargetAgent(seed=seed))
        rollout(env, [np.zeros((4, 2))] * 3)
        return env.state()

    assert_same(play(1), play(1))
    assert np.any(play(1) != play(2))


def test_a_single_seat_is_random_only_with_shuffling(make):
    shuffled, ordered = (
        make("MATE-SingleTarget-v0", shuffle_entities=flag) for flag in (True, False)
    )
    assert {int(shuffled.reset(seed=seed)[0][3]) for seed in range(60)} == set(range(8))
    assert shuffled.reset()[0][3] == shuffled.index
    assert {int(ordered.reset(seed=seed)[0][3]) for seed in range(5)} == {7}


def test_the_single_agents_action_moves_that_agent(make):
    env = mate.SingleTarget(make("MATE-4v8-0-v0"))
    before, _ = env.reset(seed=0)
    after, *_ = env.step([3, -4])
    np.testing.assert_allclose(after[13:15] - before[13:15], [3, -4], atol=1e-4)


def test_a_seat_names_both_sides():
    env = mate.make("MATE-MultiTarget-v0")
    assert (env.team, env.num_teammates, env.num_opponents, env.num_adversaries) == (
        "target",
        8,
        4,
        4,
    )
    assert env.swap("camera", "target") == ("target", "camera")
    assert env.teammate_joint_action_space == env.action_space
    assert env.opponent_observation_space.shape == (126,)


@pytest.mark.parametrize("order", [1, -1])
def test_individual_flags_above_or_below_a_seat(make, order):
    individual = mate.WrapperSpec(
        mate.RepeatedRewardIndividualDone, target_done_at_destination=True
    )
    env = make(wrappers=[individual, mate.MultiTarget][::order], max_episode_steps=150)
    agents = mate.GreedyTargetAgent(seed=0).spawn(8)
    observation, info = env.reset(seed=0)
    mate.group_reset(agents, observation)
    for step in range(150):
        delivered = info["num_delivered_cargoes"]
        observation, reward, terminated, truncated, info = env.step(
            mate.group_step(env, agents, observation)
        )
        assert reward.shape == terminated.shape == (8,)
        assert terminated.any() == (info["num_delivered_cargoes"] > delivered)
        assert truncated.tolist() == [step == 149] * 8
    assert delivered > 0


@pytest.mark.parametrize(
    ("wrappers", "cause"),
    [
        (
            [mate.RelativeCoordinates, mate.MultiCamera],
            "MultiCamera first, then RelativeCoordinates",
        ),
        (
            [mate.RescaledObservation, mate.RelativeCoordinates],
            "RelativeCoordinates first, then Resc",
        ),
        ([mate.MultiCamera, mate.MultiTarget], "seat already"),
        (
            [mate.WrapperSpec(mate.MultiTarget, mate.GreedyTargetAgent())],
            "target agent.*camera seat",
        ),
        ([mate.WrapperSpec(mate.MultiCamera, "gredy")], "'greedy'"),
    ],
)
def test_wrong_stacks_are_refused(wrappers, cause):
    with pytest.raises(mate.ConfigError, match=cause):
        mate.make(wrappers=wrappers)


def test_an_exception_in_an_agent_names_it():
    class Faulty(mate.TargetAgentBase):
        def act(self, observation, info=None, deterministic=None):
            return [0, 1 / (self.index - 2)]

    env = mate.MultiCamera(mate.make(), Faulty())
    env.reset()
    with pytest.raises(ZeroDivisionError, match="Faulty, playing target_2") as raised:
        env.step(np.zeros((4, 2)))
    assert raised.traceback[-1].name == "act"


@pytest.mark.parametrize("action", [[np.nan, 0], [1, 2, 3], 4, None])
def test_a_bad_action_of_an_agent_names_it(action):
    faulty = type("Faulty", (mate.TargetAgentBase,), {"act": lambda *_: action})
    env = mate.MultiCamera(mate.make(), faulty())
    env.reset()
    with pytest.raises(mate.ActionError, match="Faulty"):
        env.step(np.zeros((4, 2)))


class Doubled(gym.Wrapper):
    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, 2 * reward, terminated, truncated, {**info, "undoubled": reward}


def test_other_peoples_wrappers_work_between_ours(make_vec):
    options = {"max_episode_steps": 9}
    stack = [gym.Wrapper, mate.MultiCamera, Doubled, mate.RelativeCoordinates]
    env, plain = (mate.make(wrappers=each, **options) for each in (stack, stack[1::2]))
    actions = sampled(env.action_space, 8)
    for mixed, ours in zip(rollout(env, actions)[1:], rollout(plain, actions)[1:], strict=True):
        assert_same((mixed[0], mixed[1], mixed[4]["undoubled"]), (ours[0], 2 * ours[1], ours[1]))
    stack.append(gym.Wrapper)
    vector = make_vec("MATE-v0", 3, wrappers=stack, **options)
    assert_same(rollout(vector, [np.stack([a] * 3) for a in actions])[-1][0][0], mixed[0])


def test_garbled_observations_cannot_crash_a_compiled_team():
    class Garbled(gym.ObservationWrapper):
        def observation(self, observation):
            return tuple(part * 1e6 + 1 for part in observation)

    env = mate.make(wrappers=[Garbled, mate.MultiTarget])
    assert len(rollout(env, sampled(env.action_space, 20))) == 21
