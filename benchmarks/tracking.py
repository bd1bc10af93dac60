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
from cases import CASES
from stacks import build_wrappers
from timing import calls_per_second

import mate_like as mate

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
    env = mate.make_vec("MATE-v0", worlds, **options)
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


def through_evaluate(options, worlds):
    """It plays the user's seat too, with greedy agents."""
    mate.evaluate(episodes=worlds, max_episode_steps=2, **options)
    started = time.perf_counter()
    result = mate.evaluate(episodes=worlds, **options)
    return result.episodes["length"].sum() / (time.perf_counter() - started)


def writes_per_second(env):
    """How often one core can merely fill a batch's observations."""
    observations = env.reset()
    observations = observations[0] if isinstance(observations, tuple) else observations
    return calls_per_second(lambda _: observations.fill(1), 0.05)


def scenario(case, folder):
    """A preset's name, or a generated file that both libraries read."""
    if case.group != "generated":
        return f"{case.config}.yaml"
    path = Path(folder, f"{case.config}.json")
    path.write_text(json.dumps(mate.generate_scenario(*map(int, re.split("[v-]", case.config)))))
    return str(path)


def measure(case, seconds):
    """World steps per second and, for a batch, its step's time over that of the plain write."""
    options = {"config": case.config, "simulator": case.simulator}
    if case.door == "evaluate":
        return through_evaluate(options, case.worlds), None
    options["wrappers"] = build_wrappers(mate, case.stack)
    env, call = {
        "gym.make": lambda: through_gym(options),
        "reset": lambda: through_reset(options),
        "make_vec": lambda: through_vector(options, case.worlds),
        "make_sb3": lambda: through_sb3(options, case.worlds),
        "parallel_env": lambda: through_pettingzoo(options),
    }[case.door]()
    with contextlib.closing(env):
        steps = calls_per_second(call, seconds, WARM_UP_STEPS)
        return case.worlds * steps, writes_per_second(env) / steps if case.worlds > 1 else None


class Original:
    """MATE, in a process of its own Python."""

    def __init__(self, python):
        command = [python, "-W", "ignore", Path(__file__).with_name("time_mate.py")]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(command, text=True, **pipes)
        self.rates = {}

    def rate(self, case, seconds):
        request = {"config": case.config, "stack": case.stack, "seconds": seconds}
        line = json.dumps({**request, "reset": case.door == "reset"})
        if line not in self.rates:
            print(line, file=self.process.stdin, flush=True)
            answer = self.process.stdout.readline() or sys.exit(f"MATE could not run {line}")
            self.rates[line] = float(answer)
        return self.rates[line]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mate-python", required=True)
    parser.add_argument("--only", default="", help="a pattern that a case's group or name matches")
    parser.add_argument("--seconds", type=float, default=1.5, help="for each figure")
    arguments = parser.parse_args()
    original = Original(arguments.mate_python)
    print("| case | through | worlds | steps/s | MATE | times MATE | goal | plain writes |")
    print("|---|---|" + "--:|" * 6)
    with tempfile.TemporaryDirectory() as folder:
        for case in CASES:
            if re.search(arguments.only, f"{case.group} {case.name}"):
                case = case._replace(config=scenario(case, folder))
                ours, writes = measure(case, arguments.seconds)
                theirs = original.rate(case, arguments.seconds)
                door = case.door + (", gRPC" if case.simulator != "local" else "")
                figures = [f"{x:,.0f}" for x in (case.worlds, ours, theirs, ours / theirs)]
                extras = f"{case.goal:,}" if case.goal else "", f"{writes:.0f}" if writes else ""
                print("|", " | ".join([case.name, door, *figures, *extras]), "|", flush=True)


if __name__ == "__main__":
    main()
