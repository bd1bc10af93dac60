"""Times the original MATE. Its own Python runs this: a JSON case in, calls per second out."""

import json
import sys
import time

import mate
from stacks import build_wrappers

for line in sys.stdin:
    case = json.loads(line)
    env = mate.make_environment(case["config"], build_wrappers(mate, case["stack"]))
    env.reset()
    actions = [env.action_space.sample() for _ in range(64)]
    calls, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < case["seconds"]:
        done = case["reset"] or env.step(actions[calls % 64])[2]
        if done is True or (isinstance(done, list) and all(done)):
            env.reset()
        calls += 1
    print(calls / elapsed, flush=True)
