"""A remote simulator's failures and lifetime, with real processes on loopback."""

import contextlib
import gc
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import psutil
import pytest
from helpers import assert_same, eventually, is_gone, rollout, sampled, serving
from stable_baselines3.common.vec_env import SubprocVecEnv

import mate_like as mate

ID = "MATE-MultiCamera-v0"
ACTION = np.ones((4, 2))


def port_of(server):
    return server.address.rpartition(":")[2]


def freeze(server):
    server.send_signal(signal.SIGSTOP)
    os.waitpid(server.pid, os.WUNTRACED)  # until then, one of its threads may still answer


@pytest.mark.slow
def test_a_server_killed_in_mid_step_is_an_error_and_a_restart_replays(closing):
    with serving() as server:
        env = closing(mate.make(ID, simulator=server.address))
        before = rollout(env, [ACTION] * 5)
        freeze(server)
        threading.Timer(0.2, server.kill).start()
        started = time.monotonic()
        with pytest.raises(mate.SimulatorError, match=f"{server.address}.*UNAVAILABLE"):
            env.step(ACTION)
        assert time.monotonic() - started < 2.2
    with pytest.raises(mate.SimulatorError, match="UNAVAILABLE"):
        env.reset()
    with serving("--port", port_of(server)):
        with pytest.raises(mate.SimulatorError, match="reset"):
            env.step(ACTION)
        assert_same(rollout(env, [ACTION] * 5), before)
    with serving("--port", port_of(server)):  # unnoticed, between two episodes
        assert_same(rollout(env, [ACTION] * 5), before)


@pytest.mark.slow
def test_a_frozen_server_is_an_error_at_the_deadline(closing):
    with serving() as server:
        env = closing(mate.make(ID, simulator=server.address, timeout=1))
        env.reset()
        time.sleep(1.3)  # a pause between steps is no wait
        env.step(ACTION)
        freeze(server)
        for call in (lambda: env.step(ACTION), env.reset):
            started = time.monotonic()
            with pytest.raises(mate.SimulatorError, match="timeout of 1 s"):
                call()
            assert 1 <= time.monotonic() - started < 2


def test_a_private_servers_log_is_in_the_error_and_reset_starts_another(closing):
    env = closing(mate.make(ID, simulator="grpc"))
    first, _ = env.reset(seed=0)
    env.simulator.shards[0].link.server.process.kill()
    with pytest.raises(mate.SimulatorError, match=r"(?s)127.0.0.1.*code -9.*plays tracking"):
        env.step(ACTION)
    assert_same(env.reset(seed=0)[0], first)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.slow
def test_a_vector_rides_out_a_restart(address, closing, mode):
    with serving() as server:
        options = {
            "simulator": [address, server.address],
            "reconnect": True,
            "autoreset_mode": mode,
        }
        env, local = closing(mate.make_vec(ID, 4, **options)), mate.make_vec(ID, 4)
        actions = sampled(env.action_space, 8)
        last, expected = rollout(env, actions[:3])[-1], rollout(local, actions)[4:]
    with ThreadPoolExecutor() as pool, contextlib.ExitStack() as later:
        pool.submit(later.enter_context, serving("--port", port_of(server)))
        steps = [env.step(action) for action in actions[3:]]
    observation, reward, terminated, truncated, info = steps[0]
    if mode == "SameStep":
        observation, info = info["final_obs"], info["final_info"]
    assert truncated.tolist() == info["simulator_lost"].tolist() == [False, False, True, True]
    assert_same((observation[3], reward[2:], terminated.any()), (last[0][3], [0, 0], False))
    for step, local_step in zip(steps, expected, strict=True):
        assert_same(step[0][:2], local_step[0][:2])
    assert not any(step[3].any() or step[4]["simulator_lost"].any() for step in steps[1:])
    assert np.any(steps[-1][0][3] != steps[-2][0][3])


def test_a_server_lost_during_a_reset_truncates_its_other_worlds(closing):
    env = closing(mate.make_vec(ID, 3, simulator="grpc", reconnect=True, autoreset_mode="Disabled"))
    last = rollout(env, sampled(env.action_space, 2))[-1]
    env.simulator.shards[0].link.server.process.kill()
    env.reset(options={"reset_mask": np.array([False, True, False])})
    for action in sampled(env.action_space, 2):
        observation, _, _, truncated, _ = env.step(action)
        assert truncated.tolist() == [True, False, True]
        assert_same(observation[::2], last[0][::2])


def test_many_servers_give_the_results_of_one(address, closing):
    options = {
        "config": "MATE-4v2-9",
        "num_cargoes_per_target": 4,
        "target": {"step_size": 700},
        "render_mode": "rgb_array",
    }
    shared = closing(mate.make_vec(ID, 7, simulator=[address, "grpc", address], **options))
    local = mate.make_vec(ID, 7, **options)
    actions = sampled(local.action_space, 80)
    assert_same(rollout(shared, actions), rollout(local, actions))
    assert_same((shared.state(), shared.render(5)), (local.state(), local.render(5)))


CLIENT = """
import os, signal, sys, threading, time, mate_like as mate
env = mate.make("MATE-MultiCamera-v0", simulator="grpc")
env.reset()
server = env.simulator.shards[0].link.server.process
"""


def test_a_private_server_does_not_outlive_a_killed_client():
    code = CLIENT + "if os.fork(): print(server.pid, flush=True)\ntime.sleep(20)"
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, start_new_session=True
    ) as client:
        server = psutil.Process(int(client.stdout.readline()))
        client.kill()
        try:
            assert eventually(lambda: is_gone(server), seconds=5)
        finally:
            os.killpg(client.pid, signal.SIGKILL)


def test_ctrl_c_in_a_step_returns_at_once_and_no_step_goes_missing():
    code = (
        CLIENT
        + """
server.send_signal(signal.SIGSTOP)
os.waitpid(server.pid, os.WUNTRACED)
threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
signal.signal(signal.SIGINT, signal.default_int_handler)
started = time.monotonic()
try:
    env.step(env.action_space.sample())
except KeyboardInterrupt:
    print(time.monotonic() - started < 1)
env.step(env.action_space.sample())
"""
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.stdout == "True\n"
    assert "call reset()" in done.stderr


@pytest.mark.parametrize(
    ("cycles", "private"), [(200, False), (int(os.getenv("PRIVATE_CYCLES", "3")), True)]
)
@pytest.mark.slow
def test_cycles_leak_nothing(cycles, private):
    def cycle(simulator):
        with contextlib.closing(mate.make(ID, simulator=simulator)) as env:
            rollout(env, [ACTION])

    def holdings(process):
        gc.collect()
        return len(process.children()), process.num_fds(), threading.active_count()

    with serving() as server:
        sides = psutil.Process(), psutil.Process(server.pid)
        cycle(server.address)
        before = np.array([holdings(side) for side in sides])
        for _ in range(cycles):
            cycle("grpc" if private else server.address)
        assert eventually(lambda: np.all([holdings(side) for side in sides] <= before))


@pytest.mark.parametrize("kind", ["fork", "subproc"])
@pytest.mark.slow
def test_eight_workers_start_together(kind, address, closing):
    in_use = closing(mate.make(ID, simulator=address))  # the parent has a stream open
    in_use.reset()
    makers = [
        lambda where=where: gym.make(f"mate_like:{ID}", simulator=where)
        for where in ["grpc", address] * 4
    ]
    if kind == "fork":
        observations, _ = closing(gym.vector.AsyncVectorEnv(makers, context="fork")).reset(seed=0)
    else:
        envs = closing(SubprocVecEnv(makers))
        envs.seed(0)
        observations = envs.reset()
    assert_same(observations, mate.make_vec(ID, 8).reset(seed=0)[0])
    in_use.step(ACTION)


def test_after_a_fork_a_step_says_why_not_and_a_reset_works(closing):
    env = closing(mate.make(ID, simulator="grpc"))
    expected = rollout(env, [ACTION] * 2)
    env.reset(seed=0)

    def child():
        with pytest.raises(mate.SimulatorError, match="fork"):
            env.step(ACTION)
        assert_same(rollout(env, [ACTION] * 2), expected)
        env.close()

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == 0
    assert_same(env.step(ACTION), expected[1])


def test_32_clients_at_once_get_their_own_results(address):
    def play(seed, simulator):
        config = list(mate.PRESETS)[seed % 16]
        with contextlib.closing(mate.make(ID, config=config, simulator=simulator)) as env:
            env.reset()
            if simulator != "local":
                everyone.wait(60)
            return rollout(env, sampled(env.action_space, 20), seed)

    everyone = threading.Barrier(32)
    with ThreadPoolExecutor(32) as pool:
        results = list(pool.map(play, range(32), [address] * 32))
    assert_same(results, [play(seed, "local") for seed in range(32)])


def test_50_megabytes_a_step(address, closing):
    envs = [
        closing(mate.make_vec("MATE-v0", 8200, simulator=where)) for where in (address, "local")
    ]
    remote, local = (rollout(env, sampled(env.action_space, 1))[-1] for env in envs)
    assert sum(team.nbytes for team in remote[0]) > 50e6
    assert_same(remote, local)


def test_a_proxy_changes_nothing_on_loopback(monkeypatch, address, closing):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name in ("http_proxy", "https_proxy", "grpc_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{closed.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY", "no_grpc_proxy"):
            monkeypatch.delenv(name, raising=False)
        for where in ("grpc", address, address.replace("127.0.0.1", "localhost")):
            assert_same(
                closing(mate.make(ID, simulator=where)).reset(seed=0), mate.make(ID).reset(seed=0)
            )


def test_real_time_is_paused_by_default_and_can_run_on(closing):
    with serving("--realtime", 200) as server:
        paused, running = (
            closing(mate.make("MATE-4v8-0-v0", simulator=server.address, pause_physics=flag))
            for flag in (True, False)
        )
        local, action = mate.make("MATE-4v8-0-v0"), (np.zeros((4, 2)), np.full((8, 2), 0.5))
        for env in (paused, local):
            env.reset(seed=0)
        time.sleep(0.1)
        assert_same(paused.step(action), local.step(action))

        running.reset(seed=0)
        first = running.step(action)
        time.sleep(0.2)
        observations, rewards, _, _, info = running.step(action)
    assert info["ticks"] >= 10
    np.testing.assert_allclose(
        observations[1][:, 13] - first[0][1][:, 13], 0.5 * info["ticks"], atol=1e-3
    )
    assert rewards[0] == pytest.approx(8 * info["coverage_rate"] * info["ticks"])


@pytest.mark.parametrize(
    "simulator", ["tcp://a:1", "grpc://host", "grpc://h:99999", [], ["local"], 5]
)
def test_a_bad_address_is_refused(simulator):
    with pytest.raises(mate.ConfigError, match="simulator must be"):
        mate.make(simulator=simulator)
