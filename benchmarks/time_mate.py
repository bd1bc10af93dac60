"""Times the original MATE. Its own Python runs this: a JSON case in, calls per second out."""

import functools
import json
import sys
import time

import mate
from stacks import build_wrappers


@functools.cache
def environment(description):
    config, stack = json.loads(description)
    env = mate.make_environment(config, build_wrappers(mate, stack))
    env.reset()
    return env, [env.action_space.sample() for _ in range(64)]


for line in sys.stdin:
    case = json.loads(line)
    env, actions = environment(json.dumps([case["config"], case["stack"]]))
    calls, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < case["seconds"]:
        done = case["reset"] or env.step(actions[calls % 64])[2]
        if done is True or (isinstance(done, list) and all(done)):
            env.reset()
        calls += 1
    print(calls / elapsed, flush=True)
