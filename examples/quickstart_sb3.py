"""Stock PPO learns to point the cameras. All four share one policy, in 64 worlds at once."""

import argparse

import numpy as np
from stable_baselines3 import PPO

import mate_like as mate

ID = "MATE-MultiCamera-v0"


def coverage(model: PPO) -> float:
    """The mean share of targets in view, in worlds that training did not see."""
    env = mate.make_vec(ID, 64)
    observations, _ = env.reset(seed=1_000_000)
    rates = []
    for _ in range(600):
        actions, _ = model.predict(observations.reshape(64 * 4, -1), deterministic=True)
        observations, _, _, _, info = env.step(actions.reshape(64, 4, 2))
        rates.append(info["coverage_rate"])
    return float(np.mean(rates))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2_000_000, help="agent steps to train for")
    steps = parser.parse_args().steps

    env = mate.make_sb3(ID, num_envs=64)
    model = PPO("MlpPolicy", env, n_steps=64, batch_size=2048, n_epochs=4, gamma=0.95, seed=0)
    print(f"coverage before training: {coverage(model):.3f}")
    model.learn(steps)
    print(f"coverage after training:  {coverage(model):.3f}")
