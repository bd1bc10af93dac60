"""Times the tracking game through the public API, beside the original MATE.

python benchmarks/tracking.py --mate-python /path/to/a/python/that/has/mate [--only REGEX]
"""

import argparse
import contextlib
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from cases import CAMERAS, CASES
from stacks import build_wrappers
from timing import calls_per_second

import mate_like as mate

ROUNDS = 5
WARM_UP_STEPS = 1500  # by then worlds end at scattered times, so resets are part of the figure


def through_gym(options):
    env = gym.make("MATE-v0", stack=options.pop("wrappers"), **options)
    env.reset(seed=0)
    actions = [env.action_space.sample() for _ in range(64)]

    def step(number):
        _, _, terminated, truncated, _ = env.step(actions[number % 64])
        if terminated is not False or truncated is not False:  # noqa: SIM102
            if np.count_nonzero(terminated) or np.count_nonzero(truncated):
                env.reset()

    return env, step


def through_reset(options):
    env = mate.make("MATE-v0", **options)
    return env, lambda number: env.reset(seed=number)


def through_vector(options, worlds):
    env = mate.make_vec(options.pop("id", "MATE-v0"), worlds, **options)
    env.reset(seed=0)
    actions = [env.action_space.sample() for _ in range(16)]
    return env, lambda number: env.step(actions[number % 16])


def through_sb3(options, worlds):
    env = mate.make_sb3("MATE-v0", worlds, seed=0, **options)
    env.reset()
    rows = gym.vector.utils.batch_space(env.action_space, env.num_envs)
    actions = [rows.sample() for _ in range(16)]
    return env, lambda number: env.step(actions[number % 16])


def through_pettingzoo(options):
    env = mate.parallel_env("MATE-v0", **options)
    env.reset(seed=0)
    actions = [{name: env.action_space(name).sample() for name in env.agents} for _ in range(64)]
    return env, lambda number: env.step(actions[number % 64]) if env.agents else env.reset()


def through_turns(options):
    env = mate.aec_env("MATE-v0", **options)
    env.reset(seed=0)
    actions = [{name: env.action_space(name).sample() for name in env.agents} for _ in range(64)]

    def play_round(number):
        if not env.agents:
            env.reset()
        chosen = actions[number % 64]
        for name in env.agent_iter(len(env.agents)):
            _, _, terminated, truncated, _ = env.last()
            env.step(None if terminated or truncated else chosen[name])

    return env, play_round


def through_torchrl(options, worlds):
    env = mate.make_torchrl(options.pop("id"), worlds, **options)
    latest, actions = [env.reset()], [env.full_action_spec.rand() for _ in range(16)]

    def step(number):
        _, latest[0] = env.step_and_maybe_reset(latest[0].update(actions[number % 16]))

    return env, step


def through_evaluate(options, worlds):
    """It plays the user's seat too, with greedy agents."""
    mate.evaluate(episodes=worlds, max_episode_steps=2, **options)
    started = time.perf_counter()
    result = mate.evaluate(episodes=worlds, **options)
    return result.episodes["length"].sum() / (time.perf_counter() - started)


def scenario(case, folder):
    """A preset's name, or a generated file that both libraries read."""
    if case.group != "generated":
        return f"{case.config}.yaml"
    path = Path(folder, f"{case.config}.json")
    path.write_text(json.dumps(mate.generate_scenario(*map(int, re.split("[v-]", case.config)))))
    return str(path)


@contextlib.contextmanager
def timer(case, seconds):
    """A function that measures world steps per second, with those that are skipped."""
    options = {"config": case.config, "simulator": case.simulator, **dict(case.options)}
    if case.door == "evaluate":
        yield lambda: through_evaluate(options, case.worlds)
        return
    options["wrappers"] = build_wrappers(mate, case.stack)
    env, call = {
        "gym.make": lambda: through_gym(options),
        "reset": lambda: through_reset(options),
        "make_vec": lambda: through_vector(options, case.worlds),
        "make_sb3": lambda: through_sb3(options, case.worlds),
        "make_torchrl": lambda: through_torchrl(options, case.worlds),
        "parallel_env": lambda: through_pettingzoo(options),
        "aec_env": lambda: through_turns(options),
    }[case.door]()
    period = dict(case.stack).get("FrameSkip", {}).get("frame_skip", 1)
    with contextlib.closing(env):
        calls_per_second(call, 2 * seconds, WARM_UP_STEPS)
        yield lambda: case.worlds * period * calls_per_second(call, seconds, 3)


class Original:
    """MATE, in a process of its own Python."""

    def __init__(self, python):
        command = [python, "-W", "ignore", Path(__file__).with_name("time_mate.py")]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(command, text=True, **pipes)

    def rate(self, case, seconds):
        stack = CAMERAS if case.options else case.stack
        request = {"config": case.config, "stack": stack, "seconds": seconds}
        line = json.dumps({**request, "reset": case.door == "reset"})
        print(line, file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline() or sys.exit(f"MATE could not run {line}"))


def compare(case, original, seconds):
    """The medians of both rates and of their ratio. They take turns, since machines drift."""
    with timer(case, seconds / ROUNDS) as rate:
        rounds = [(rate(), original.rate(case, seconds / ROUNDS)) for _ in range(ROUNDS)]
    return np.median([(ours, theirs, ours / theirs) for ours, theirs in rounds], axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mate-python", required=True)
    parser.add_argument("--only", default="", help="a pattern that a case's group or name matches")
    parser.add_argument("--seconds", type=float, default=1.5, help="for each figure")
    arguments = parser.parse_args()
    original = Original(arguments.mate_python)
    print("| case | through | worlds | steps/s | MATE | times MATE |")
    print("|---|---|" + "--:|" * 4)
    with tempfile.TemporaryDirectory() as folder:
        for case in CASES:
            if re.search(arguments.only, f"{case.group} {case.name}"):
                case = case._replace(config=scenario(case, folder))
                door = case.door + (", gRPC" if case.simulator != "local" else "")
                figures = [
                    f"{x:,.0f}" for x in (case.worlds, *compare(case, original, arguments.seconds))
                ]
                print("|", " | ".join([case.name, door, *figures]), "|", flush=True)


if __name__ == "__main__":
    main()
