"""`mate.train` on all cores: its speed beside Stable-Baselines3's, and what its recipes reach."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import mate_like as mate

sys.path.append(str(Path(__file__).parent.parent / "examples"))
from training import make_model, train

# The observation, networks, batches, epochs and optimiser of examples/training.py.
AS_IN_SB3 = {
    "inputs": "egocentric",
    "hidden": (128, 128),
    "critic_hidden": (64, 64),
    "num_envs": 128,
    "rollout": 30,
    "batch_size": 1920,
    "epochs": 2,
    "optimizer": "adam",
    "learning_rate": 2e-3,
}


def trained(**settings):
    """The speed of a run, and its coverage."""
    with tempfile.TemporaryDirectory() as folder:
        run = mate.train(out=folder, **settings)
        return run.status["steps"] / run.status["seconds"], mate.compare([run]).cell("ippo")


def speed_of_sb3(seconds):
    model = make_model("camera", seed=0)
    model.learn(1)  # compiles
    started = time.perf_counter()
    train(model, seconds)
    rows_per_world, steps_per_decision = 4, 5
    steps = model.num_timesteps / rows_per_world * steps_per_decision
    return steps / (time.perf_counter() - started)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only-speed", action="store_true")
only_speed = parser.parse_args().only_speed

theirs = speed_of_sb3(10)
print(f"Stable-Baselines3: {theirs:,.0f} steps/s")
for precision in None, "float32":
    ours, _ = trained(seconds=10, precision=precision, **AS_IN_SB3)
    print(
        f"ippo, precision={precision}: {ours:,.0f} steps/s, {ours / theirs:.1f} times", flush=True
    )
recipes = [{"seconds": 60, "seed": seed} for seed in range(3)]
recipes += [{"seconds": 60, "precision": "float32"}, {"seconds": 300, "messages": True}]
for settings in [] if only_speed else recipes:
    speed, coverage = trained(**settings)
    print(f"{settings}: coverage {coverage} at {speed:,.0f} steps/s", flush=True)
