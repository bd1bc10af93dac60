"""Users' own policies and wrappers, and arrays through the channel."""

import copy
import pickle
from typing import ClassVar

import gymnasium as gym
import numpy as np
import pytest
import torch
from extensions import Clock, Fog, Patience, Sticky, Talker
from helpers import assert_same, rollout, sampled
from stable_baselines3.common.monitor import Monitor

import mate_like as mate
from mate_like import WrapperSpec as Spec

ID = "MATE-MultiCamera-v0"
DROPOUT = Spec(mate.RandomMessageDropout, 0.5)


class Quiet(mate.Policy):
    memory: ClassVar = {"steps": 0}

    def speak(self, turn):
        return turn.observations[..., 13:15]

    def act(self, turn):
        turn.memory["steps"] += 1
        return np.sin(turn.inbox.sum(axis=2)) * turn.memory["steps"][..., None]


@pytest.mark.parametrize("spawned", [False, True])
def test_a_policy_played_by_hand_acts_as_in_a_seat(spawned):
    seated, by_hand = mate.MultiCamera(mate.make(), Quiet()), mate.MultiTarget(mate.make(), Still())
    seated.reset(seed=1)
    observations, info = by_hand.reset(seed=1)
    agents = Quiet().spawn(8) if spawned else Quiet()
    mate.group_reset(agents, observations)
    for _ in range(6):
        observations, *_, info = by_hand.step(mate.group_step(by_hand, agents, observations, info))
        seated.step(np.zeros((4, 2)))
    assert_same(by_hand.state(), seated.state())


class Still(mate.Policy):
    def act(self, turn):
        return np.zeros((*turn.observations.shape[:2], 2))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_memory_is_copied_with_the_environment(duplicate):
    env = mate.make_vec(ID, 3, opponent=Talker(), wrappers=[DROPOUT, Fog, Clock, Sticky, Patience])
    actions = sampled(env.action_space, 8)
    rollout(env, actions[:4])
    twin = duplicate(env)
    for action in actions[4:]:
        assert_same(twin.step(action)[:4], env.step(action)[:4])


def test_memory_starts_afresh_with_each_episode():
    env = mate.make_vec(ID, 2, wrappers=[Clock], max_episode_steps=3)
    counts = [step[0][0, 0, -1] for step in rollout(env, sampled(env.action_space, 6))]
    assert counts == [1, 2, 3, 4, 1, 2, 3]


@pytest.mark.parametrize(
    ("result", "cause"),
    [(np.zeros(2), "shape"), (np.full((1, 8, 2), np.nan), "NaN"), (None, "numbers")],
)
def test_a_policys_bad_action_names_it(result, cause):
    class Wrong(mate.Policy):
        def act(self, turn):
            return result

    env = mate.make(ID, opponent=Wrong())
    env.reset(seed=0)
    with pytest.raises(mate.ActionError, match=f"Wrong target.*{cause}"):
        env.step(np.zeros((4, 2)))


@pytest.mark.parametrize(
    ("channel", "expected"),
    [
        ([], np.ones((4, 4))),
        ([mate.NoCommunication], np.zeros((4, 4))),
        ([Spec(mate.RestrictedCommunicationRange, 1)], np.eye(4)),
        ([Spec(mate.MessageFilter, lambda env, m: m.sender < m.recipient)], np.tri(4, k=-1)),
    ],
)
def test_exchange_passes_the_channel(channel, expected):
    env = mate.make_vec(ID, 3, wrappers=channel)
    env.reset(seed=0)
    contents = np.arange(1, 25, dtype=np.float32).reshape(3, 4, 2)
    inbox, arrived = env.exchange(contents)
    assert (arrived == expected).all()
    assert_same(inbox, contents[:, None] * arrived[..., None])


@pytest.mark.parametrize("delay", [2, lambda env, message: 2])
def test_exchange_is_delayed_and_forgotten_at_a_reset(delay):
    env = mate.make(ID, wrappers=[Spec(mate.ExtraCommunicationDelays, delay)])
    for _ in range(2):
        env.reset(seed=0)
        heard = []
        for step in range(1, 5):
            heard.append(env.exchange(np.full((4, 1), step))[0][0, 1, 0])
            env.step(np.zeros((4, 2)))
        assert heard == [0, 0, 1, 2]


def test_every_adapter_exchanges():
    contents = np.arange(24.0).reshape(2, 4, 3)
    everything = np.broadcast_to(contents[:, None], (2, 4, 4, 3))
    for env in (mate.make_sb3(ID, 2), mate.AgentRows(mate.make_vec(ID, 2))):
        env.reset()
        assert_same(env.exchange(contents.reshape(8, 3))[0], everything.reshape(8, 4, 3))
    env = mate.make_torchrl(ID, 2)
    env.reset()
    assert torch.equal(env.exchange(torch.tensor(contents))[0], torch.tensor(everything))
    for env in (mate.parallel_env(ID), mate.aec_env(ID)):
        env.reset()
        inbox, arrived = env.exchange(dict(zip(env.agents, contents[0], strict=True)))
        assert_same(inbox["camera_2"], contents[0])
        assert arrived["camera_2"].all()


def test_no_message_is_lost_to_a_frame_skip():
    env = mate.make(ID, wrappers=[Spec(mate.ExtraCommunicationDelays, 3), Spec(mate.FrameSkip, 5)])
    env.reset(seed=0)
    in_info, read = [], []
    for number in range(80):
        env.send_messages(mate.Message(0, 1, number, "camera"))
        in_info += env.step(np.zeros((4, 2)))[4]["messages"][1]
        read += env.receive_messages(("camera", 1))
    assert [each.content for each in in_info] == [each.content for each in read] == [*range(80)]


@pytest.mark.parametrize("id", [ID, "MATE-MultiTarget-v0", "MATE-SingleCamera-v0"])
def test_views_as_messages_lie_between_own_and_shared_views(id):
    def seen(*wrappers):
        env = mate.make_vec(id, 4, wrappers=wrappers)
        return env.reset(seed=0)[0]

    assert_same(seen(mate.ViewsAsMessages), seen(mate.SharedFieldOfView))
    assert_same(seen(mate.ViewsAsMessages, mate.NoCommunication), seen())
    assert not np.array_equal(seen(mate.ViewsAsMessages), seen())


def test_a_channel_above_views_as_messages_is_refused():
    with pytest.raises(mate.ConfigError, match="Apply RandomMessageDropout first"):
        DROPOUT(mate.ViewsAsMessages(mate.make()))


def test_shared_views_keep_noisy_values():
    class Noise(mate.ObservationWrapper):
        def observation(self, turn):
            return turn.observations + 0.01 * turn.random(turn.observations.shape[-1])

    clean, noisy = (mate.make(wrappers=[*w, mate.SharedFieldOfView]) for w in ([], [Noise]))
    for ours, theirs in zip(noisy.reset(seed=0)[0], clean.reset(seed=0)[0], strict=True):
        np.testing.assert_allclose(ours, theirs, atol=0.011)


@pytest.mark.parametrize("own", [Fog, lambda e: gym.wrappers.TransformObservation(e, abs, None)])
@pytest.mark.parametrize("reader", [mate.EgocentricObservation, mate.HierarchicalCamera])
def test_no_wrapper_looks_past_a_users_change(own, reader):
    with pytest.raises(mate.ConfigError, match="Wrong order"):
        mate.make(ID, wrappers=[own, reader])


def test_scripted_agents_meet_a_wrapper_below_their_seat():
    class Blind(mate.ObservationWrapper):
        TEAM = "target"

        def observation(self, turn):
            return turn.observations * 0

    env = mate.make(wrappers=[Blind, mate.MultiCamera])
    env.reset(seed=0)
    before = env.unwrapped.read("target.location")
    env.step(np.zeros((4, 2)))
    assert_same(env.unwrapped.read("target.location"), before)  # they see a step size of 0


@pytest.mark.parametrize(
    ("wrapper", "advice"),
    [
        (Spec(gym.wrappers.TimeLimit, 25), "max_episode_steps="),
        (gym.wrappers.NormalizeObservation, "VecNormalize"),
        (Monitor, "make_sb3"),
        (Spec(gym.wrappers.StickyAction, 0.1), "mate.ActionWrapper"),
    ],
)
def test_a_wrapper_for_one_episode_is_refused_in_a_batch(wrapper, advice):
    with pytest.raises(mate.ConfigError, match=advice):
        mate.make_vec(ID, 2, wrappers=[wrapper])


def test_isinstance_looks_through_wrappers():
    env = mate.make(ID, wrappers=[Fog, mate.RepeatedRewardIndividualDone])
    kinds = Fog, mate.MultiCamera, mate.SingleTeamHelper, mate.MultiAgentTracking
    assert all(isinstance(env, kind) for kind in kinds)
    assert not isinstance(env, mate.MultiTarget)
    assert [agent.index for agent in env.opponent_agents] == [*range(8)]


def test_one_number_selects_several_targets():
    bits = mate.make(ID, wrappers=[mate.HierarchicalCamera])
    number = mate.make(ID, wrappers=[mate.HierarchicalCamera, mate.DiscreteMultiSelection])
    visible = bits.reset(seed=0)[1]["action_mask"][:, 1::2]
    assert (number.reset(seed=0)[1]["action_mask"].sum(axis=1) == 2 ** visible.sum(axis=1)).all()
    assert_same(number.step([0b11000001] * 4)[0], bits.step([[1, 1, 0, 0, 0, 0, 0, 1]] * 4)[0])


def test_each_team_keeps_what_prepare_set_for_it():
    class Unit(mate.ActionWrapper):
        def prepare(self, team):
            self.high = team.action_space.high

        def action(self, turn, actions):
            return actions * self.high

    actions = np.full((4, 2), 0.25), np.full((8, 2), 0.25)
    ours, built_in = (mate.make(wrappers=[each]) for each in (Unit, mate.RescaledAction))
    assert_same(rollout(ours, [actions])[-1][0], rollout(built_in, [actions])[-1][0])


def test_an_assignment_to_memory_leaves_what_was_read_before():
    class Gain(mate.RewardWrapper):
        memory: ClassVar = {"before": 0.0}
        summaries: ClassVar = {"gain": "sum"}

        def reward(self, turn, rewards):
            before = turn.memory["before"]
            turn.memory["before"] = before + 2
            turn.info["gain"] = turn.memory["before"] - before
            return turn.info["gain"]

    env = mate.make(ID, wrappers=[Gain, Spec(mate.FrameSkip, 3)])
    _, rewards, *_, info = rollout(env, [np.zeros((4, 2))])[-1]
    assert rewards.tolist() == info["gain"].tolist() == [6] * 4


def test_a_reward_wrapper_cannot_change_the_users_observations():
    class Careless(mate.RewardWrapper):
        def reward(self, turn, rewards):
            turn.observations[...] = 0
            return rewards

    with pytest.raises(ValueError, match="read-only"):
        rollout(mate.make(ID, wrappers=[Careless]), [np.zeros((4, 2))])


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_reward_wrappers_entry_survives_automatic_resets(mode):
    class Bonus(mate.RewardWrapper):
        def reward(self, turn, rewards):
            turn.info["bonus"] = np.ones_like(rewards)
            return rewards

    env = mate.make_vec(ID, 2, wrappers=[Bonus], autoreset_mode=mode, max_episode_steps=2)
    steps = rollout(env, sampled(env.action_space, 6))
    assert steps[-2 if mode == "SameStep" else -3][-1]["bonus"].tolist() == [[1] * 4] * 2


def test_a_seated_agent_knows_its_place_whatever_a_wrapper_hides():
    class Idle(mate.TargetAgentBase):
        def act(self, observation, info=None, deterministic=None):
            return [0, 0]

    env = mate.make(wrappers=[Spec(Fog, 1.0), Spec(mate.MultiCamera, Idle())])
    rollout(env, [np.zeros((4, 2))])
    places = [(agent.index, agent.num_targets) for agent in env.opponent_agents]
    assert places == [(index, 8) for index in range(8)]
