"""Sending and receiving messages."""

import numpy as np
import pytest

import mate_like as mate
from mate_like import Message, Team

STILL = np.zeros((4, 2)), np.zeros((8, 2))


@pytest.fixture
def env(make):
    env = make()
    env.reset(seed=0)
    return env


def test_a_broadcast_is_an_independent_copy_for_everyone(env):
    env.send_messages(Message(1, None, [42], Team.CAMERA))
    cameras, targets = env.receive_messages()
    assert [(m.recipient, m.broadcasting) for (m,) in cameras] == [(i, True) for i in range(4)]
    assert targets == [[]] * 8
    cameras[0][0].content.clear()
    assert cameras[1][0].content == [42]


def test_a_step_hands_over_and_clears_all_messages(env):
    env.send_messages([Message(0, 2, "read", "target"), Message(0, 3, "unread", "target")])
    assert [m.content for m in env.receive_messages((Team.TARGET, 2))] == ["read"]
    assert env.receive_messages((Team.TARGET, 2)) == []
    info = env.step(STILL)[4]["target"]
    assert [[m.content for m in each] for each in info["messages"][1:4]] == [
        [],
        ["read"],
        ["unread"],
    ]
    assert info["in_communication_edges"].tolist() == [0, 0, 1, 1, 0, 0, 0, 0]
    assert info["out_communication_edges"].tolist() == [2, 0, 0, 0, 0, 0, 0, 0]
    assert env.receive_messages((Team.TARGET, 3)) == []
    assert env.step(STILL)[4]["target"]["messages"] == [[]] * 8


@pytest.mark.parametrize(
    "bad",
    [
        Message(0, 4, "", "camera"),
        Message(-1, 0, "", "camera"),
        Message(0, 1, "", "obstacle"),
        "hello",
    ],
)
def test_one_bad_message_stops_them_all(env, bad):
    with pytest.raises(mate.MessageError):
        env.send_messages([Message(0, 1, "good", Team.CAMERA), bad])
    assert env.receive_messages((Team.CAMERA, 1)) == []


def test_a_seat_sends_and_reads_only_as_itself(make):
    team, single = make("MATE-MultiCamera-v0"), make("MATE-SingleCamera-v0", shuffle_entities=False)
    team.reset()
    single.reset()
    for env, sender in [
        (team, Message(0, 1, "", Team.TARGET)),
        (single, Message(0, 1, "", Team.CAMERA)),
    ]:
        with pytest.raises(mate.MessageError, match="ou play camera"):
            env.send_messages(sender)
    with pytest.raises(mate.MessageError):
        team.receive_messages((Team.TARGET, 0))
    single.send_messages(Message(3, None, "hello", Team.CAMERA))
    assert [message.content for message in single.receive_messages()] == ["hello"]


def test_scripted_teammates_reach_the_user_in_info(make):
    env = mate.SingleCamera(make(shuffle_entities=False))
    env.reset(seed=0)
    info = env.step([0, 0])[4]
    assert [message.sender for message in info["messages"]] == [0, 1, 2]
    assert info["in_communication_edges"] == 3
    np.testing.assert_allclose(info["messages"][1].content["location"], env.cameras[1].location)
