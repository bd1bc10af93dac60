"""The teams take turns to train against a pool of all the other's earlier selves."""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from training import make_model, train

import mate_like as mate

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rounds", type=int, default=4)
parser.add_argument("--seconds", type=float, default=45, help="for each team in each round")
parser.add_argument("--episodes", type=int, default=64, help="for each entry of the table")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", default="payoffs.png")
arguments = parser.parse_args()

pools = {"camera": [mate.GreedyCameraAgent()], "target": [mate.GreedyTargetAgent()]}
models = {team: make_model(team, 2 * arguments.seed + index) for index, team in enumerate(pools)}
for number in range(1, arguments.rounds + 1):
    for team, other in [("camera", "target"), ("target", "camera")]:
        # Each world draws one of the pool for each episode.
        models[team].env.set_opponent(mate.MixtureAgent(pools[other]))
        pools[team].append(train(models[team], arguments.seconds))
        print(f"round {number}: trained the {team}s")


def payoff(camera, target):
    agents = {"camera": camera, "target": target}
    result = mate.evaluate("MATE-4v8-9-v0", agents, arguments.episodes, max_episode_steps=1000)
    return result.mean("target_return")


table = np.array(
    [[payoff(camera, target) for target in pools["target"]] for camera in pools["camera"]]
)
names = ["greedy", *(f"round {number}" for number in range(1, len(table)))]
figure, axes = plt.subplots(layout="constrained")
figure.colorbar(axes.imshow(table, cmap="coolwarm"), label="targets' return in 1,000 steps")
for (row, column), value in np.ndenumerate(table):
    axes.text(column, row, f"{value:,.0f}", ha="center", va="center")
axes.set(xlabel="targets", ylabel="cameras")
axes.set_xticks(range(len(names)), names)
axes.set_yticks(range(len(names)), names)
figure.savefig(arguments.out)
print(f"Wrote {arguments.out}")
