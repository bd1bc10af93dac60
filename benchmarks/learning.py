"""Every built-in agent against every other, and the environment's share of PPO's time."""

import sys
import time
from pathlib import Path

import mate_like as mate

sys.path.append(str(Path(__file__).parent.parent / "examples"))
from training import make_model, train

NAMES = "random", "naive", "greedy", "heuristic", "mixture", "learned"

print("| cameras \\ targets |", " | ".join(NAMES), "|\n|---|" + "--:|" * len(NAMES))
for camera in NAMES:
    cells = []
    for target in NAMES:
        agents = {"camera": camera, "target": target}
        result = mate.evaluate("MATE-4v8-9-v0", agents, 64, seed=10**6, max_episode_steps=2000)
        cells.append(
            f"{result.mean('coverage_rate'):.3f} ± {result.interval('coverage_rate'):.3f}<br>"
            f"{result.mean('target_return'):,.0f} ± {result.interval('target_return'):.0f}"
        )
    print(f"| {camera} |", " | ".join(cells), "|", flush=True)

model, spent = make_model("camera", seed=0), []
step_wait = model.env.step_wait


def timed_step():
    started = time.perf_counter()
    step = step_wait()
    spent.append(time.perf_counter() - started)
    return step


model.env.step_wait = timed_step
model.env.reset()
train(model, seconds=15)
print(f"the environment takes {sum(spent) / 15:.0%} of the time of examples/train_cameras.py")
