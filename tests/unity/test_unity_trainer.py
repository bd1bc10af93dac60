"""Unity as our simulator, against a stand-in build and against our own player."""

import collections
import signal
import socket
import subprocess
import sys
import threading
import uuid

import numpy as np
import psutil
import pytest
from helpers import assert_same, eventually, is_gone, rollout, sampled
from stable_baselines3 import PPO
from unity_helpers import (
    DEMOS,
    StandIn,
    behavior,
    executable,
    floats,
    free_port,
    needs_demos,
    record,
    request,
)

import mate_like as mate
from mate_like.transport import png
from mate_like.transport.framing import read_delimited
from mate_like.unity import load_demo, side_channels
from mate_like.unity import mlagents_pb2 as pb
from mate_like.unity.protocol import CLOSING

A = [behavior("A")]


@pytest.fixture
def unity(tmp_path, closing):
    def launch(*requests, factory=mate.make, build=None, **options):
        stand_in = StandIn(tmp_path, *requests, **(build or {}))
        if "warm_up_steps" not in options:  # prepared messages leave no room for a warm-up
            options.setdefault("max_agents", {})
        return closing(factory("Unity-v0", file_name=tmp_path / "My Game", **options)), stand_in

    return launch


@needs_demos
@pytest.mark.parametrize("name", [path.name for path in sorted(DEMOS.glob("*.demo"))])
def test_real_records_are_replayed(unity, name):
    demo, data, is_old = load_demo(DEMOS / name), (DEMOS / name).read_bytes(), "legacy" in name
    message, at = read_delimited(data, 33)
    spec, requests = pb.Behavior.FromString(message), []
    for _ in demo.rewards[:250]:
        message, at = read_delimited(data, at)
        each = pb.Record.FromString(message) if is_old else pb.DemoStep.FromString(message).record
        requests.append(request([spec] * (not requests), **{spec.name: [each]}))
    is_new = "chw" in name
    build = {"version": "API-11" if is_old else "1.5.0" if is_new else "1.0.0", "package": "1.0.0"}
    env, stand_in = unity(
        *requests, build=build | ({} if is_new else {"capabilities": pb.Capabilities(base=True)})
    )
    (observation,), _ = env.reset()
    actions = sampled(env.action_space, len(requests) - 1)
    steps = [env.step(action) for action in actions]
    env.close()

    seen = [observation, *(step[0][0] for step in steps)]
    first_sensor = np.concatenate([next(iter(each.values())) if is_new else each for each in seen])
    assert_same(first_sensor, demo.observations[0][: len(requests)])
    rewards, terminated, truncated = (
        np.concatenate([step[part][0] for step in steps]) for part in (1, 2, 3)
    )
    assert_same(rewards[1:], demo.rewards[2 : len(requests)])
    assert rewards[0] == demo.rewards[:2].sum()
    assert_same(
        (terminated, truncated),
        (demo.terminated[1 : len(requests)], demo.truncated[1 : len(requests)]),
    )
    answers = stand_in.answers()[2:]
    for number, (action,) in enumerate(actions):
        sent = pb.Actions.FromString(answers[number].step.actions.get(spec.name, b"")).actions
        if demo.terminated[number] or demo.truncated[number]:
            assert len(sent) == is_old
        elif is_new:
            assert sent[0] == pb.Action(
                continuous=action["continuous"][0], discrete=action["discrete"]
            )
        else:
            assert (
                list(sent[0].old)
                == np.ravel(action).tolist()
                == [*sent[0].continuous, *sent[0].discrete]
            )


def test_agents_decide_end_and_appear_at_their_own_pace(unity):
    env, stand_in = unity(
        request(A, A=[record(7, reward=1), record(-2)]),
        request(A=[record(-2, 1, reward=2, group_id=1, group_reward=4)]),
        request(
            A=[
                record(7, 2, 8, done=True, max_step_reached=True),
                record(7, 3, 16),
                record(-2, 3),
                record(5, 3),
            ]
        ),
        request(A=[record(-2, 4, 32, done=True)]),
        request(A=[record(9, 5, 64), record(7, 5)]),
        max_agents=3,
    )
    assert env.reset()[1]["A"]["present"].tolist() == [True, True, False]
    steps = [env.step(([[10 + n], [20 + n], [30 + n]],)) for n in range(6)]
    env.close()
    assert [step[1][0].tolist() for step in steps[:5]] == [
        [1, 6, 0],
        [8, 0, 0],
        [16, 0, 0],
        [0, 32, 0],
        [0, 64, 0],
    ]
    assert [(step[2][0] + 2 * step[3][0]).tolist() for step in steps[:5]] == [
        [0, 0, 0],
        [2, 0, 0],
        [0, 0, 0],
        [0, 1, 0],
        [0, 0, 0],
    ]
    assert [step[4]["A"]["acting"].tolist() for step in steps[:5]] == [
        [0, 1, 0],
        [0, 0, 0],
        [1, 1, 1],
        [0, 0, 0],
        [1, 1, 0],
    ]
    assert [step[0][0][0].tolist() for step in steps[:3]] == [[0, 7], [2, 7], [3, 7]]
    assert steps[0][4]["A"]["group_reward"].tolist() == [0, 4, 0]
    sent = [
        [action.continuous[0] for action in stand_in.actions(number, "A")] for number in range(5)
    ]
    assert sent == [[10, 20], [21], [13, 23, 33], [], [25, 15]]


def test_sb3_rows_have_their_own_episodes_and_stacks(unity):
    env, _ = unity(
        request(A, A=[record(1, 1), record(2, 1)]),
        request(A=[record(1, 2, 1, done=True, max_step_reached=True)]),
        request(A=[record(1, 3, 2), record(2, 3, 4)]),
        request(A=[record(1, 4, 8), record(2, 4, 16, done=True), record(2, 5)]),
        factory=mate.make_sb3,
        wrappers=[mate.StackObservations],
    )
    env.reset()
    observations, rewards, dones, infos = env.step(np.zeros((2, 1)))
    assert_same(
        (observations, rewards, dones), ([[0, 0, 3, 1], [1, 2, 3, 2]], [1, 4], [True, False])
    )
    assert_same(
        (infos[0]["terminal_observation"], infos[0]["TimeLimit.truncated"]), ([1, 1, 2, 1], True)
    )
    observations, rewards, dones, infos = env.step(np.zeros((2, 1)))
    assert_same(
        (observations, rewards, dones), ([[3, 1, 4, 1], [0, 0, 5, 2]], [10, 16], [False, True])
    )
    assert (
        infos[1]["episode"]["r"],
        infos[1]["episode"]["l"],
        infos[1]["TimeLimit.truncated"],
    ) == (20, 2, False)


def test_scripted_and_frozen_opponents_act_only_on_their_turns(unity):
    calls = []

    class Diarist(mate.AgentBase):
        def reset(self, observation):
            calls.append(("reset", observation[0]))

        def act(self, observation, info=None, deterministic=None):
            calls.append(("act", observation[0]))
            return [observation[0]]

    teams = [behavior(f"Striker?team={team}") for team in range(3)]
    everyone = {f"Striker__{team}": [record(team)] for team in range(3)}
    restarting = {
        f"Striker__{team}": [record(team, 1, done=True), record(team, 2)] for team in (1, 2)
    }
    opponents = {
        "Striker_team1": Diarist(),
        "Striker_team2": mate.PolicyAgent(lambda rows: -rows[:, :1] - 1),
    }
    env, stand_in = unity(
        request(teams, **everyone),
        request(Striker__0=[record(0)]),
        request(**restarting),
        request(),
        team="Striker_team0",
        opponent=opponents,
    )
    env.reset()
    for _ in range(4):
        env.step([[0]])
    env.close()
    assert calls == [("reset", 0), ("act", 0), ("reset", 2), ("act", 2)]
    assert [
        [a.continuous[0] for a in stand_in.actions(number, "Striker?team=2")] for number in range(3)
    ] == [[-1], [], [-3]]


def test_pettingzoo_agents_join_and_leave_with_masks(unity):
    env, _ = unity(
        request([behavior("A", 0, [3])], A=[record(1, forbidden=[True, False, False])]),
        request(A=[record(1, done=True), record(2)]),
        request(A=[record(2, done=True)]),
        factory=mate.parallel_env,
        max_agents={"A": 2},
    )
    assert env.reset()[1]["A_0"]["action_mask"].tolist() == [0, 1, 1]
    assert env.step({"A_0": 1})[2] == {"A_0": True, "A_1": False}
    assert (env.step({"A_1": 1})[2], env.agents) == ({"A_1": True, "A_3": False}, ["A_3"])


def busy_scene(steps=40):
    """Agent 0 never ends. Agents 1 and 2 end often, some before their first decision."""
    rng, requests, ledger = np.random.default_rng(0), [request(A, A=[*map(record, range(3))])], []
    so_far = {1: (0, 1), 2: (0, 1)}  # return and decisions
    for _ in range(steps):
        records = [record(0, reward=1)]
        for id, (earned, decisions) in so_far.items():
            while rng.random() < 0.3:
                records.append(record(id, reward=(reward := rng.integers(99)), done=True))
                ledger.append((earned + reward, decisions))
                earned = decisions = 0
            records.append(record(id, reward=(reward := rng.integers(99))))
            so_far[id] = earned + reward, decisions + 1
        requests.append(request(A=records))
    assert any(decisions == 0 for _, decisions in ledger)
    return [*requests, request(A=[record(0)])], sorted(ledger)


def test_pettingzoo_shows_every_episode_and_reward(unity):
    requests, ledger = busy_scene()
    env, _ = unity(*requests, factory=mate.parallel_env)
    env.reset()
    returns, ended = collections.Counter(), []
    for _ in range(200):
        assert not {*env.agents} & {*ended}
        assert {*env.agents} <= {*env.possible_agents}
        _, rewards, terminated, _, _ = env.step(
            {a: env.action_space(a).sample() for a in env.agents}
        )
        returns.update(rewards)
        ended += [name for name in terminated if terminated[name]]
    assert sorted(returns[name] for name in ended) == [earned for earned, _ in ledger]
    assert returns["A_0"] == 40


def test_aec_shows_every_episode_and_reward(unity):
    requests, ledger = busy_scene()
    env, _ = unity(*requests, factory=mate.aec_env)
    env.reset()
    returns, ended = collections.Counter(), []
    for name in env.agent_iter(900):
        _, reward, terminated, _, _ = env.last()
        returns[name] += reward
        ended += [name] * terminated
        env.step(None if terminated else [0])
    assert sorted(returns[name] for name in ended) == [earned for earned, _ in ledger]


@pytest.mark.parametrize("builds", [1, 2])
def test_sb3_shows_every_episode_with_its_own_rewards_and_length(unity, builds):
    requests, ledger = busy_scene()
    env, _ = unity(*requests, factory=mate.make_sb3, num_envs=builds)
    env.reset()
    returns, episodes = np.zeros(env.num_envs), []
    for _ in range(100):
        _, rewards, dones, infos = env.step(np.zeros((env.num_envs, 1)))
        returns += rewards
        for row in np.flatnonzero(dones):
            episodes.append((infos[row]["episode"]["r"], infos[row]["episode"]["l"]))
            assert episodes[-1][0] == returns[row]
            returns[row] = 0
    assert sorted(episodes) == sorted(ledger * builds)


def sampler_seeds(answer):
    items = [
        side_channels.Items(data) for _, data in side_channels.frames(answer.step.side_channel)
    ]
    return [(each.text(), each.integer(), each.integer())[-1] for each in items]


def test_each_sampler_has_a_seed_of_its_own_each_time(unity):
    parameters = {"mass": (1, 2), "size": (1, 2)}
    env, stand_in = unity(*[request(A, A=[record(0)])] * 5, parameters=parameters)
    for _ in range(2):
        env.reset(options={"parameters": parameters})
    env.reset()  # the options held for one reset, so the lasting samplers are sent again
    seeds = [seed for answer in stand_in.answers()[1:5] for seed in sampler_seeds(answer)]
    assert len({*seeds}) == len(seeds) == 8


def test_a_build_without_samplers_gets_new_draws_at_each_reset(unity):
    build = {"version": "API-11"}
    env, stand_in = unity(*[GOOD] * 4, build=build, parameters={"mass": (1, 2), "size": (1, 2)})
    env.reset()
    env.reset()
    draws = [
        v for each in stand_in.answers()[1:4] for v in each.step.old_parameters.values.values()
    ]
    assert len({*draws}) == 6


@pytest.mark.parametrize(
    ("first", "hint", "package"),
    [
        (True, "properties", "1.0.0"),
        (False, "properties", "3.0.0"),
        (True, "png", "1.0.0"),
        (False, "png", "3.0.0"),
        (True, "", "4.0.0"),
        (False, "", "2.3.0-exp.3"),
    ],
)
def test_images_have_one_layout_from_any_release(unity, first, hint, package):
    image = np.random.default_rng(0).integers(256, size=(5, 6, 4), dtype=np.uint8)
    sent = image.transpose(2, 0, 1) if first else image
    observation = floats(
        sent / 255,
        dimension_properties=((1, 2, 2) if first else (2, 2, 1)) * (hint == "properties"),
        name="eye",
    )
    if hint == "png":
        observation.png = png.Encoder(4).encode(image[None])[0]
    entities = floats(np.ones((3, 2)), dimension_properties=(4, 1))
    env, _ = unity(
        request(A, A=[record(0, observations=[observation, entities])]), build={"package": package}
    )
    (seen,), _ = env.reset()
    np.testing.assert_allclose(seen["eye"][0], image / 255, atol=1e-6)
    assert seen["sensor_1"].shape == (1, 3, 2)


def test_the_seed_of_make_sb3_reaches_the_build(unity):
    env, stand_in = unity(request(A, A=[record(0)]), factory=mate.make_sb3, seed=7, num_envs=2)
    seeds = [answer.welcome.seed for answer in stand_in.answers() if answer.HasField("welcome")]
    assert seeds == [build.seed for build in env.get_attr("builds")[0]]
    assert seeds[0] == 7
    assert seeds[1] > 1000


def test_side_channels_go_both_ways(unity):
    channel = uuid.uuid4()
    incoming = side_channels.statistic_frame("score", 2.5) + side_channels.frame(channel, b"pong")
    incoming += side_channels.frame(side_channels.FLOAT_PROPERTIES, side_channels.pack("wind", 3.0))
    env, stand_in = unity(
        request(A, A=[record(0)]),
        request(A=[record(0)]),
        request(side_channel=incoming, A=[record(0)]),
        engine={"time_scale": 20},
        parameters={"mass": (1, 2)},
        seed=4,
    )
    env.reset(options={"parameters": {"size": 3}})
    env.send_bytes(channel, b"ping")
    env.set_float_property("rain", 1)
    env.step(([[0]],))
    assert (env.receive_statistics(), env.receive_statistics()) == ([("score", 2.5, "mean")], [])
    assert (env.receive_bytes(channel), env.float_properties()) == (
        [b"pong"],
        {"rain": 1, "wind": 3},
    )
    welcome, first, second, step = stand_in.answers()[:4]
    assert (welcome.welcome.seed, first.step.command, second.step.command) == (
        4,
        pb.RESET,
        pb.RESET,
    )
    seed = int.from_bytes(first.step.side_channel[-16:-12], "little")
    assert first.step.side_channel == side_channels.engine_frame(
        "time_scale", 20
    ) + side_channels.parameter_frame("mass", mate.Uniform(1, 2), seed)
    assert second.step.side_channel == side_channels.parameter_frame("size", mate.Uniform(3, 3), 4)
    assert next(side_channels.frames(step.step.side_channel)) == (channel, b"ping")


def test_late_behaviors_and_messages_over_4_mib(unity):
    large = record(1, observations=[floats(np.ones(1_200_000))])
    env, _ = unity(
        request(A, A=[record(0)]),
        request([behavior("B")], B=[large]),
        request(A=[record(0)], B=[large]),
        warm_up_steps=1,
    )
    assert env.reset()[0][1].sum() == 1_200_000


HUGE = pb.Observation(shape=[10**5, 10**5, 3], png=b"x")
GOOD = request(A, A=[record(0)])


@pytest.mark.parametrize(
    ("requests", "build", "cause"),
    [
        (["crash"], {}, "(?s)stopped.*code 3.*started with --mlagents-port"),
        ([GOOD, "hang"], {}, "did not answer within the timeout of 2 s"),
        ([GOOD], {"version": "2.0.0"}, "version '2.0.0'.*1.5"),
        ([GOOD, pb.Envelope(header=CLOSING).SerializeToString()], {}, "has closed"),
        ([GOOD, b"\xff\xff"], {}, "pars"),
        ([GOOD, request(A=[record(0), record(1)])], {}, "max_agents="),
        ([GOOD, request([behavior("B")], B=[record(1)])], {}, "warm_up_steps="),
        ([GOOD, request(A=[record(0, np.nan)])], {}, "NaN"),
        ([GOOD, request(A=[record(0, observations=[floats([1])])])], {}, "has 1 values"),
        ([GOOD, request(side_channel=b"abc", A=[record(0)])], {}, "cut off"),
        ([request(A, A=[record(0, observations=[HUGE])])], {}, "limit"),
        (
            [
                request(
                    A, A=[record(0, observations=[pb.Observation(shape=[4, 4, 3], png=b"x" * 99)])]
                )
            ],
            {},
            "not a PNG",
        ),
    ],
)
def test_a_faulty_build_is_an_error_and_leaves_no_process(unity, requests, build, cause):
    before = set(psutil.Process().children())
    with pytest.raises(mate.SimulatorError, match=cause):
        rollout(unity(*requests, build=build, timeout=2, max_agents=1)[0], [([[0]],)])
    assert set(psutil.Process().children()) <= before


def test_a_missing_build_a_silent_editor_and_a_taken_port(tmp_path):
    with pytest.raises(mate.ConfigError, match="no Unity build"):
        mate.make("Unity-v0", file_name=tmp_path / "nothing")
    with pytest.raises(mate.SimulatorError, match="never connected"):
        mate.make("Unity-v0", port=free_port(), timeout=0.2)
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(mate.SimulatorError, match="taken"),
    ):
        mate.make("Unity-v0", port=taken.getsockname()[1])


def test_the_editor_is_awaited_on_loopback_only(tmp_path, closing):
    stand_in, port = StandIn(tmp_path, GOOD), free_port()
    editor = threading.Timer(
        0.3, subprocess.run, [[stand_in.file_name, "--mlagents-port", str(port)]]
    )
    editor.start()
    env = closing(mate.make("Unity-v0", port=port, max_agents=1))
    listening = {
        c.laddr.ip
        for c in psutil.Process().net_connections()
        if c.status == "LISTEN" and c.laddr.port == port
    }
    assert env.reset()[0][0].shape == (1, 2)
    assert listening <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    env.close()
    editor.join()


@pytest.mark.parametrize("ending", ["killed", "forgets to close"])
@pytest.mark.slow
def test_no_build_outlives_us(tmp_path, ending):
    stand_in = StandIn(tmp_path, GOOD, "hang")
    make = f"mate_like.make('Unity-v0', file_name={str(stand_in.file_name)!r}, max_agents=1)"
    code = f"import mate_like; env = {make}; print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as user:
        user.stdout.readline()
        children = psutil.Process(user.pid).children()
        user.send_signal(signal.SIGKILL) if ending == "killed" else user.communicate(
            b"\n", timeout=20
        )
    assert children
    assert eventually(lambda: all(map(is_gone, children)), seconds=5)


def test_our_player_through_our_trainer_is_the_game_itself(tmp_path, closing):
    options = "--options", '{"max_episode_steps": 6}', "--image", 24, "--stack", 2
    player = executable(
        tmp_path / "player", "-m", "mate_like", "unity-player", "MATE-MultiTarget-v0", *options
    )
    env = closing(
        mate.make(
            "Unity-v0",
            file_name=player,
            num_areas=2,
            warm_up_steps=0,
            seed=1,
            no_graphics=True,
            log_folder=tmp_path,
            parameters={"target.step_size": 5},
        )
    )
    wrappers = [mate.WrapperSpec(mate.ImageObservation, 24), mate.StackObservations]
    local = mate.make_vec("MATE-MultiTarget-v0", 2, wrappers=wrappers, max_episode_steps=6)
    local.set_parameters({"target.step_size": 5})
    actions = sampled(local.action_space, 7)
    remote = rollout(env, [(action.reshape(16, 2),) for action in actions[:5]])
    remote += [env.step((action.reshape(16, 2),)) for action in actions[5:]]
    for ours, theirs in zip(rollout(local, actions, seed=1 << 20), remote, strict=True):
        assert_same(np.rint(255 * theirs[0][0]), ours[0].reshape(16, 24, 24, 8))
        if len(ours) == 5:
            assert_same([part[0] for part in theirs[1:4]], [part.repeat(8) for part in ours[1:4]])
    assert "Game/coverage_rate" in {key for key, _, _ in env.receive_statistics()}


def test_ppo_trains_on_two_builds_with_hybrid_actions(unity):
    first = request([behavior("A", 2, [3, 2])], A=[record(0), record(1)])
    env, _ = unity(
        first,
        request(A=[record(0, reward=1, done=True), record(0), record(1)]),
        factory=mate.make_sb3,
        num_envs=2,
    )
    model = PPO("MlpPolicy", env, n_steps=8, batch_size=32, n_epochs=1).learn(32)
    assert [episode["r"] for episode in model.ep_info_buffer] == [1] * 16
