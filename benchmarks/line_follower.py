"""How often the line follower finishes a lap among six obstacles, with no resets."""

import argparse
from pathlib import Path

import numpy as np

import mate_like as mate


def loops_in(folder):
    return [
        path for path in sorted(folder.glob("*.npy")) if np.array_equal(*np.load(path)[[0, -1]])
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tracks", type=Path, help="a folder of DeepRacer's tracks")
    parser.add_argument("--episodes", type=int, default=2000)
    arguments = parser.parse_args()
    groups = {"built in": ["oval", "kidney", "hairpins"]}
    if arguments.tracks:
        groups["DeepRacer's loops"] = loops_in(arguments.tracks)
    print("| tracks | number | evenly spaced obstacles | random obstacles |\n|---|--:|--:|--:|")
    for name, tracks in groups.items():
        race = {"track": tracks, "num_obstacles": 6, "max_episode_steps": 4000}
        results = [
            mate.evaluate("Racetrack-v0", None, arguments.episodes, randomize_obstacles=at, **race)
            for at in (False, True)
        ]
        rates = " | ".join(f"{result.mean('finish_rate'):.1%}" for result in results)
        print(f"| {name} | {len(tracks)} | {rates} |")
