"""Seconds from the start of a process to its first step."""

import os
import subprocess
import sys
import tempfile
import time

STEP = """
import gymnasium as gym
env = gym.make("mate_like:{}")
env.reset(seed=0)
env.step(env.action_space.sample())
"""


def seconds(id, cache, workers=1):
    command, started = [sys.executable, "-c", STEP.format(id)], time.perf_counter()
    options = {"env": {**os.environ, "NUMBA_CACHE_DIR": cache}, "stderr": subprocess.DEVNULL}
    processes = [subprocess.Popen(command, **options) for _ in range(workers)]
    if any(process.wait() for process in processes):
        raise SystemExit(f"{id} failed to start")
    return time.perf_counter() - started


print("| id | first time, s | later, s |\n|---|--:|--:|")
for id in "MATE-MultiCamera-v0", "Racetrack-v0":
    with tempfile.TemporaryDirectory() as cache:
        print(f"| {id} | {seconds(id, cache):.1f} | {seconds(id, cache):.2f} |", flush=True)
if "--workers" in sys.argv:
    with tempfile.TemporaryDirectory() as cache:
        first, later = seconds("MATE-v0", cache, 8), seconds("MATE-v0", cache, 8)
        print(f"| MATE-v0, 8 at once | {first:.1f} | {later:.2f} |")
