import contextlib
import json
import os
import runpy
import subprocess
import sys
import time
import types
from pathlib import Path

import numpy as np
import psutil

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
SHARED_DATA = Path(os.getenv("MATE_LIKE_DATA", ROOT.parent / "shared" / "data"))  # if it is there
COMMAND = [sys.executable, "-m", "mate_like"]


def run_cli(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )


def run_example(name, *arguments, cwd):
    command = [sys.executable, ROOT / "examples" / f"{name}.py", *map(str, arguments)]
    return subprocess.check_output(command, text=True, cwd=cwd)


def example(name):
    return types.SimpleNamespace(**runpy.run_path(str(ROOT / "examples" / f"{name}.py")))


@contextlib.contextmanager
def serving(*arguments, **options):
    """A real server process, with its `address`."""
    command = [*COMMAND, "serve", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            process.address = process.stdout.readline().split()[-1]
            yield process
        finally:
            process.kill()


def eventually(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def recording(name):
    with np.load(DATA / f"transitions-{name}.npz") as file:
        arrays = dict(file)
    return json.loads(str(arrays.pop("config"))), arrays


def sampled(space, count, seed=0):
    space.seed(seed)
    return [space.sample() for _ in range(count)]


def rollout(env, actions, seed=0):
    """Everything that an environment returns, resetting it if it is not a vector."""
    history = [env.reset(seed=seed)]
    for action in actions:
        history.append(env.step(action))
        if not hasattr(env, "num_envs") and np.all(np.logical_or(*map(flat, history[-1][2:4]))):
            history.append(env.reset())
    return history


def flat(flags):
    return np.concatenate(flags, axis=None) if isinstance(flags, tuple) else flags


def row(value, index):
    """One world's part of a batched value."""
    if isinstance(value, tuple):
        return tuple(row(part, index) for part in value)
    if isinstance(value, dict):
        return {key: row(part, index) for key, part in value.items() if not key.startswith("_")}
    return value[index]


def assert_same(actual, expected):
    """Bit for bit, at any depth."""
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys()
        for key in expected:
            assert_same(actual[key], expected[key])
    elif isinstance(expected, tuple | list) or getattr(expected, "dtype", None) == object:  # noqa: E721
        assert len(actual) == len(expected)
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    elif hasattr(expected, "broadcasting"):
        assert_same({**vars(actual), "world": 0}, {**vars(expected), "world": 0})
    else:
        assert np.array_equal(actual, expected), (actual, expected)


def without_messages(info):
    return {
        key: without_messages(value) if isinstance(value, dict) else value
        for key, value in info.items()
        if key != "messages"
    }


def assert_world_matches(vector_env, single_env, world, steps=40, seed=3):
    """World `world` of a NEXT_STEP vector is the single environment seeded `seed + world`."""
    actions = sampled(vector_env.action_space, steps)
    batched = rollout(vector_env, actions, seed)
    observation, _ = single_env.reset(seed=seed + world)
    assert_same(row(batched[0][0], world), observation)
    over, endings = False, 0
    for action, step in zip(actions, batched[1:], strict=True):
        step = row(step, world)
        if over:
            observation, info = single_env.reset()
            assert not np.any(flat(step[1]))
            over = False
        else:
            observation, *outcome, info = single_env.step(row(action, world))
            assert_same(step[1:4], tuple(outcome))
            over = np.all(np.logical_or(flat(outcome[1]), flat(outcome[2])))
            endings += over
        assert single_env.observation_space.contains(observation)
        assert_same(step[0], observation)
        assert_same(without_messages(step[4]), without_messages(info))
    return endings


def damaged(rng, message):
    at = rng.randrange(min(len(message), rng.choice([8, 400, len(message)])) + 1)
    return rng.choice(
        [
            message[:at],
            message + rng.randbytes(rng.randint(1, 3000)),
            message[:at] + rng.randbytes(1) + message[at + 1 :],
            rng.randbytes(rng.randint(0, 40)),
        ]
    )


def is_gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def in_python(kind):
    """A subclass that changes nothing, but must be called one agent at a time."""
    return type("Subclass", (kind,), {"act": lambda self, *inputs: kind.act(self, *inputs)})
