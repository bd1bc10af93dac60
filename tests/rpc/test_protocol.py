"""The protocol itself: other clients, other games, and peers that break it."""

import contextlib
import json
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from helpers import ROOT, assert_same, damaged, rollout, run_example, sampled, serving
from pettingzoo.test import parallel_api_test

import mate_like as mate
from mate_like.envs.tracking.simulator import TrackingSimulator
from mate_like.rpc import simulator_pb2 as pb
from mate_like.rpc.protocol import PLAY, SERVICE
from mate_like.testing import check_simulator

sys.path.append(str(ROOT / "examples"))
from three_teams import Chase

OPEN = pb.Request(open=pb.Open(version=1, config='{"max_episode_steps": 5}', num_worlds=2))
SELECT = pb.Request(select=pb.Names(names=["terminated", "camera.observation"]))
RESET = pb.Request(reset=pb.Reset(worlds=[0, 1], keys=[1, 2]))
STEP = pb.Request(step=bytes(2 * 12 * 2 * 4))
Code = grpc.StatusCode


@contextlib.contextmanager
def channel_to(address):
    with grpc.insecure_channel(
        address.removeprefix("grpc://"), [("grpc.max_receive_message_length", -1)]
    ) as channel:
        yield channel


def converse(channel, requests):
    """The replies, and the status that ended the stream."""
    raw = [each if isinstance(each, bytes) else each.SerializeToString() for each in requests]
    call, replies = channel.stream_stream(PLAY)(iter(raw), timeout=30), []
    with contextlib.suppress(grpc.RpcError):
        for reply in call:
            replies.append(pb.Reply.FromString(reply))
    return replies, call.code(), call.details()


def opening(**changes):
    return pb.Request(open=pb.Open(**{"version": 1, "num_worlds": 2, **changes}))


def test_a_client_needs_only_the_proto(address, tmp_path):
    outputs = f"--python_out={tmp_path}", f"--grpc_python_out={tmp_path}"
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", *outputs, "simulator.proto"]
    subprocess.run(protoc, cwd=ROOT / "mate_like" / "rpc", check=True)
    client = [
        sys.executable,
        ROOT / "tests" / "proto_client.py",
        tmp_path,
        address.removeprefix("grpc://"),
    ]
    assert subprocess.check_output(client, text=True) == "['camera', 'target'] [1, 1] 3 False\n"


@pytest.mark.parametrize(
    ("requests", "code", "cause"),
    [
        ([STEP], Code.FAILED_PRECONDITION, "before 'open'"),
        ([OPEN, STEP], Code.FAILED_PRECONDITION, "before a reset"),
        ([OPEN, OPEN], Code.FAILED_PRECONDITION, "already"),
        (
            [OPEN, pb.Request(reset=pb.Reset(worlds=[1], keys=[1]))],
            Code.FAILED_PRECONDITION,
            "all worlds",
        ),
        ([opening(version=7)], Code.FAILED_PRECONDITION, "protocol 7, and the server 1"),
        ([opening(game="os:system")], Code.INVALID_ARGUMENT, "no game"),
        ([opening(config='"scenario.yaml"')], Code.INVALID_ARGUMENT, "JSON object"),
        ([opening(config="[" * 100_000)], Code.INVALID_ARGUMENT, "not JSON"),
        ([opening(config=" " * 5_000_000)], Code.INVALID_ARGUMENT, "limit"),
        ([opening(num_worlds=2**32 - 1)], Code.RESOURCE_EXHAUSTED, "max-worlds"),
        ([b"\xff\xff"], Code.INVALID_ARGUMENT, "not a Request"),
        ([OPEN, RESET, pb.Request(step=bytes(8))], Code.INVALID_ARGUMENT, "192 bytes"),
        ([OPEN, RESET, pb.Request(step=b"\xff" * 192)], Code.INVALID_ARGUMENT, "finite"),
        (
            [OPEN, pb.Request(reset=pb.Reset(worlds=[0, 2], keys=[1, 2]))],
            Code.INVALID_ARGUMENT,
            "below 2",
        ),
        ([OPEN, pb.Request(reset=pb.Reset(worlds=[0, 1], keys=[1]))], Code.INVALID_ARGUMENT, "key"),
        ([OPEN, pb.Request(select=pb.Names(names=["state"] * 9))], Code.INVALID_ARGUMENT, "twice"),
        (
            [OPEN, RESET, pb.Request(read=pb.Names(names=["__class__"]))],
            Code.INVALID_ARGUMENT,
            "no such",
        ),
        ([OPEN, RESET, pb.Request(render=2)], Code.INVALID_ARGUMENT, "no world"),
    ],
)
def test_a_bad_request_gets_a_clear_status(address, requests, code, cause):
    with channel_to(address) as channel:
        _, status, details = converse(channel, requests)
    assert status == code
    assert cause in details


def test_an_oversized_request_is_refused():
    with serving("--max-message-mb", 1) as server, channel_to(server.address) as channel:
        assert (
            converse(channel, [OPEN, RESET, pb.Request(step=bytes(2**21))])[1]
            == Code.RESOURCE_EXHAUSTED
        )


def test_the_server_opens_no_path(address, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(mate.PRESETS["MATE-1v1-0"]))
    with channel_to(address) as channel:
        for key in ("config", "preset", "camera"):
            (reply,), *_ = converse(
                channel, [opening(config=json.dumps({key: str(tmp_path / "a.json")}))]
            )
            assert key in reply.refusal


def test_damaged_conversations_never_reach_other_clients(address, closing):
    bystander, local = closing(mate.make(simulator=address)), mate.make()
    assert_same(bystander.reset(seed=0), local.reset(seed=0))
    state = pb.Request(
        reset=pb.Reset(worlds=[1], keys=[1], states=pb.Values(float64=local.state().tobytes()))
    )
    script = [OPEN, SELECT, RESET, STEP, state, pb.Request(read=pb.Names(names=["state"])), STEP]
    rng, statuses = random.Random(0), set()
    with channel_to(address) as channel:
        for action in sampled(local.action_space, 300):
            requests = [each.SerializeToString() for each in script]
            place = rng.randrange(len(script))
            requests[place] = (
                damaged(rng, requests[place]) if rng.random() < 0.8 else rng.choice(requests)
            )
            _, status, details = converse(channel, requests)
            assert status == Code.OK or details
            statuses.add(status)
            assert_same(bystander.step(action), local.step(action))
    assert statuses - {Code.RESOURCE_EXHAUSTED} == {
        Code.OK,
        Code.INVALID_ARGUMENT,
        Code.FAILED_PRECONDITION,
    }


@contextlib.contextmanager
def tampering_with(address, tamper):
    """A server that passes each reply of the real one through `tamper(number, reply)`."""
    with channel_to(address) as channel:

        def play(requests, context):
            call = channel.stream_stream(PLAY)(requests)
            context.add_callback(call.cancel)
            with contextlib.suppress(grpc.RpcError):
                yield from (tamper(number, reply) for number, reply in enumerate(call))

        handlers = {"Play": grpc.stream_stream_rpc_method_handler(play)}
        server = grpc.server(
            ThreadPoolExecutor(8), [grpc.method_handlers_generic_handler(SERVICE, handlers)]
        )
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        yield f"grpc://127.0.0.1:{port}"
        server.stop(0).wait()


@pytest.mark.parametrize("id", ["MATE-MultiTarget-v0", "Remote-v0"])
@pytest.mark.slow
def test_damaged_replies_are_errors_and_never_crashes(address, id):
    rng, outcomes = random.Random(0), []

    def tamper(number, reply):
        wrong_kind = pb.Reply(done=True).SerializeToString()
        return (
            reply if number != victim else damaged(rng, reply) if rng.random() < 0.9 else wrong_kind
        )

    with tampering_with(address, tamper) as faulty:
        for _ in range(100):
            victim = rng.randrange(5)
            try:
                with contextlib.closing(mate.make(id, simulator=faulty)) as env:
                    rollout(env, sampled(env.action_space, 2))
                outcomes.append("unnoticed")  # a changed value is still a value
            except mate.MateError as error:
                outcomes.append(type(error) is mate.ConfigError or faulty in str(error))
    assert set(outcomes) == {True, "unnoticed"}
    assert outcomes.count(True) > 60


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (pb.Welcome(version=9), "protocol 9, and we speak 1"),
        (pb.Welcome(game=pb.Game(render_fps=1)), "render_fps"),
    ],
)
def test_another_version_or_game_fails_early(address, change, cause):
    extra = pb.Reply(welcome=change).SerializeToString()
    with (
        tampering_with(address, lambda _, reply: reply + extra) as other,
        pytest.raises(mate.SimulatorError, match=cause),
    ):
        mate.make(simulator=other).reset()


def test_our_simulator_passes_the_compliance_suite(address):
    for simulator in (TrackingSimulator, address):
        assert len(check_simulator(simulator, {"max_episode_steps": 40})) == 12


class Forgetful(Chase):
    def reset(self, episodes, wanted):
        self.places *= 0.5
        return super().reset(episodes, wanted)


class Restless(Chase):
    def step(self, actions, wanted):
        self.places[self.steps_left == 0] *= 0.5
        return super().step(actions, wanted)


class Unseeded(Chase):
    def step(self, actions, wanted):
        return super().step([a * np.random.default_rng().random() for a in actions], wanted)


@pytest.mark.parametrize(
    ("game", "rule"),
    [(Forgetful, "only its worlds"), (Restless, "hold still"), (Unseeded, "same keys")],
)
def test_the_compliance_suite_finds_breaches(game, rule):
    with pytest.raises(mate.SimulatorError, match=rule):
        check_simulator(game)


def test_a_new_game_needs_no_further_code(tmp_path, closing):
    assert "(8, 2, 12)" in run_example("three_teams", cwd=tmp_path)
    parallel_api_test(mate.parallel_env("Chase-v0", max_cycles=10))
    seat = [mate.WrapperSpec(mate.SingleTeamSingleAgent, "hen"), mate.StackObservations]
    local = mate.make_vec("Chase-v0", 3, wrappers=seat, max_episode_steps=6)
    with serving("--game", "three_teams:Chase", cwd=ROOT / "examples") as server:
        remote = closing(
            mate.make_vec(
                "Remote-v0", 3, wrappers=seat, max_episode_steps=6, simulator=server.address
            )
        )
        actions = sampled(local.action_space, 15)
        assert_same(rollout(remote, actions), rollout(local, actions))
        assert "an ended world holds still" in check_simulator(server.address)
