"""Channels act on built-in teams and on users' messages alike."""

import numpy as np
import pytest
from helpers import assert_same, in_python, rollout, sampled

import mate_like as mate
from mate_like import Message, Team
from mate_like import WrapperSpec as Spec
from mate_like.agents.compiled import ScriptPolicy

STILL = np.zeros((4, 2)), np.zeros((8, 2))
DROPOUT = Spec(mate.RandomMessageDropout, 0.4)
RANGE = Spec(mate.RestrictedCommunicationRange, 1300)
DELAY = Spec(mate.ExtraCommunicationDelays, 2)


def started(env):
    env.reset(seed=0)
    return env


def contents(env, index=1):
    return [message.content for message in env.receive_messages((Team.CAMERA, index))]


def test_dropout_drops_its_share_and_two_of_them_are_independent(make):
    env = started(make(wrappers=[DROPOUT, DROPOUT]))
    env.send_messages([Message(0, 1, number, Team.CAMERA) for number in range(5000)])
    assert len(contents(env)) / 5000 == pytest.approx(0.36, abs=0.025)


def test_range_follows_the_agents(make):
    env = started(make(wrappers=[Spec(mate.RestrictedCommunicationRange, 250)]))
    for action in sampled(env.action_space, 20):
        env.send_messages(Message(0, None, "", Team.TARGET))
        near = [(target - env.targets[0]).norm <= 250 for target in env.targets]
        assert list(map(bool, env.receive_messages()[1])) == near
        env.step(action)
    assert 1 < sum(near) < 8


def test_messages_that_fall_due_together_all_arrive(make):
    env = started(make(wrappers=[DELAY]))
    content = ["as sent"]
    env.send_messages([Message(0, 1, content, Team.CAMERA), Message(2, 1, "too", Team.CAMERA)])
    content.clear()
    arrived = []
    for _ in range(4):
        arrived.append(contents(env))
        env.step(STILL)
    assert arrived == [[], [], [["as sent"], "too"], []]


def test_a_reset_drops_messages_under_way(make):
    env = started(make(wrappers=[DELAY]))
    env.send_messages(Message(0, 1, "stale", Team.CAMERA))
    env.reset()
    assert [env.step(STILL)[4]["camera"]["in_communication_edges"].sum() for _ in range(4)] == [
        0
    ] * 4


def test_a_delay_function_is_asked_once_for_a_broadcast():
    asked = []
    env = started(
        mate.ExtraCommunicationDelays(
            mate.make(), lambda env, m: asked.append(m.recipient) or m.content
        )
    )
    env.send_messages([Message(0, None, 1, Team.CAMERA), Message(0, 1, 0, Team.CAMERA)])
    assert (asked, contents(env)) == ([None, 1], [0])
    env.step(STILL)
    assert contents(env, 3) == [1]


def test_a_late_response_arrives_as_a_response():
    heard = []

    class Replier(mate.TargetAgentBase):
        def send_responses(self):
            return [self.pack_message(self.episode_step, 0)]

        def act(self, observation, info=None, deterministic=None):
            heard.append((self.last_requests, [message.content for message in self.last_responses]))
            return self.DEFAULT_ACTION

    rollout(
        mate.make("MATE-1v1-0-v0", wrappers=[DELAY, Spec(mate.MultiCamera, Replier())]),
        [[[0, 0]]] * 4,
    )
    assert heard == [((), []), ((), []), ((), [0]), ((), [1])]


def test_a_filter_edits_each_copy_of_a_broadcast():
    def stamp(env, message):
        message.content.append(message.recipient)
        return message.recipient != 2

    env = started(mate.MessageFilter(mate.make(), stamp))
    env.send_messages(Message(0, None, [], Team.CAMERA))
    assert [contents(env, index) for index in range(4)] == [[[0]], [[1]], [], [[3]]]


@pytest.mark.parametrize(
    "kind", [mate.GreedyCameraAgent, mate.HeuristicCameraAgent, mate.GreedyTargetAgent]
)
@pytest.mark.parametrize(
    "channel", [[DROPOUT], [RANGE, DELAY], [DELAY, DROPOUT, DELAY, RANGE], [mate.NoCommunication]]
)
def test_compiled_teams_feel_a_channel_as_python_agents_do(kind, channel):
    seat = mate.MultiTarget if kind.TEAM == "camera" else mate.MultiCamera

    def play(agent, wrappers):
        env = mate.make(
            wrappers=[*wrappers, Spec(seat, agent)],
            num_cargoes_per_target=4,
            target={"step_size": 80},
        )
        rollout(env, sampled(env.action_space, 110))
        return env

    compiled = play(kind(), channel)
    assert [type(bench.crew.policy) for bench in compiled.benches.values()] == [ScriptPolicy]
    assert_same(compiled.state(), play(in_python(kind)(), channel).state())
    assert np.any(compiled.state() != play(kind(), []).state())


def test_a_python_filter_acts_on_built_in_teams():
    def play(*wrappers):
        env = mate.make(wrappers=wrappers)
        rollout(env, sampled(env.action_space, 60))
        return env.state()

    drop_all, keep_all = (
        Spec(mate.MessageFilter, lambda env, message, k=keep: k) for keep in (0, 1)
    )
    assert_same(play(drop_all, mate.MultiTarget), play(mate.NoCommunication, mate.MultiTarget))
    assert_same(play(keep_all, mate.MultiTarget), play(mate.MultiTarget))


def test_over_a_seat_a_channel_acts_only_on_the_user():
    env, plain = (
        started(mate.make(wrappers=[mate.SingleCamera, *above]))
        for above in ([mate.NoCommunication], [])
    )
    env.send_messages(Message(env.index, None, "lost", Team.CAMERA))
    assert_same([env.step([1, 1]) for _ in range(40)], [plain.step([1, 1]) for _ in range(40)])


def test_the_user_can_talk_to_built_in_teammates():
    env = mate.SingleCamera(mate.make(shuffle_entities=False), "heuristic")
    observation, _ = env.reset(seed=0)
    report = {"state": observation[13:22], "targets": observation[22:62]}
    env.send_messages(
        [Message(3, 0, "small talk", Team.CAMERA), Message(3, 0, report, Team.CAMERA)]
    )
    (answer,) = env.step([0, 0])[4]["messages"]
    assert (answer.sender, answer.content["poses"].shape) == (0, (4, 3))
