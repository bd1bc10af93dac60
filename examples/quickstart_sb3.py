"""RecordPool PPO learns to point the cameras. All four share one policy, in 64 worlds at once."""

import argparse

from stable_baselines3 import PPO

import mate_like as mate

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=1_000_000, help="decisions to train for")
steps = parser.parse_args().steps

wrappers = [
    mate.DiscreteCamera,
    mate.WrapperSpec(mate.AuxiliaryCameraRewards, {"unique_coverage": 0.4}),
    mate.WrapperSpec(mate.FrameSkip, 5),
    mate.EgocentricObservation,
]
env = mate.make_sb3("MATE-MultiCamera-v0", num_envs=64, wrappers=wrappers)
model = PPO(
    "MlpPolicy", env, learning_rate=2e-3, n_steps=32, batch_size=1024, n_epochs=3, gamma=0.9, seed=0
)


def coverage() -> float:
    agents = {"camera": mate.PolicyAgent(model).frozen(), "target": "greedy"}
    return mate.evaluate("MATE-4v8-9-v0", agents, episodes=64).mean("coverage_rate")


print(f"coverage before training: {coverage():.3f}")
model.learn(steps)
print(f"coverage after training:  {coverage():.3f}")
