"""Draws docs/speed.svg from the `MultiCamera` rows of docs/benchmarks.md."""

from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parent.parent / "docs"

doors = defaultdict(list)
for line in (DOCS / "benchmarks.md").read_text().splitlines():
    if line.startswith("| MultiCamera |"):
        door, worlds, _, _, ratio = line.strip("| ").split(" | ")[1:]
        door = door.replace("gym.make", "make_vec")
        doors[door].append([int(number.replace(",", "")) for number in (worlds, ratio)])

plt.rcParams["svg.fonttype"] = "none"
figure, axes = plt.subplots(figsize=(6.4, 3.4), layout="constrained")
for door in "make_vec", "make_sb3", "make_vec, gRPC":
    axes.loglog(*zip(*sorted(dict(doors[door]).items()), strict=True), "o-", label=door)
axes.set(xlabel="worlds", ylabel="times MATE's steps per second")
axes.set_title("MultiCamera against greedy targets on 4v8-9, 2 cores", fontsize=11)
for axis in axes.xaxis, axes.yaxis:
    axis.set_major_formatter("{x:,.0f}")
axes.grid(alpha=0.3)
axes.legend(frameon=False)
figure.savefig(DOCS / "speed.svg", metadata={"Date": None, "Creator": None})
