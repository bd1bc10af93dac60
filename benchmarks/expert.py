"""The coverage of the expert cameras on `MATE-4v8-9`, and their speed beside greedy cameras.

python benchmarks/expert.py [--episodes 256] [--threads 2]
"""

import argparse
import time

import mate_like as mate

TARGETS = "greedy", "heuristic", "random", "naive", "waypoint", "learned"
SILENT = [mate.WrapperSpec(mate.NoCommunication, "camera")]
CAMERAS = {
    "greedy": ("greedy", []),
    "expert": ("expert", []),
    "expert, no messages": ("expert", SILENT),
}


def play(camera, target, episodes, threads, wrappers=()):
    agents = {"camera": camera, "target": target}
    options = {"max_episode_steps": 1000, "threads": threads, "wrappers": wrappers}
    return mate.evaluate("MATE-4v8-9", agents, episodes, seed=10**6, **options)


def print_coverage(episodes, threads):
    print(f"| targets | {' | '.join(CAMERAS)} |\n|---|{'--:|' * len(CAMERAS)}")
    for target in TARGETS:
        cells = []
        for camera, wrappers in CAMERAS.values():
            result = play(camera, target, episodes, threads, wrappers)
            mean, interval = result.mean("coverage_rate"), result.interval("coverage_rate")
            cells.append(f"{mean:.3f} ± {interval:.3f}")
        print(f"| {target} | {' | '.join(cells)} |", flush=True)


def speed(camera, episodes, threads):
    """World steps in a second of the clock, and in a second of one core."""
    play(camera, "greedy", 2, threads)  # loads the kernels
    started, used = time.perf_counter(), time.process_time()
    steps = play(camera, "greedy", episodes, threads).episodes["length"].sum()
    return steps / (time.perf_counter() - started), steps / (time.process_time() - used)


def print_speed(episodes, threads):
    print("| cameras | world steps a second | per core | share of greedy's |\n|---|--:|--:|--:|")
    speeds = {camera: speed(camera, episodes, threads) for camera in ("greedy", "expert")}
    for camera, (whole, per_core) in speeds.items():
        share = whole / speeds["greedy"][0]
        print(f"| {camera} | {whole:,.0f} | {per_core:,.0f} | {share:.3f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=256)
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    print_coverage(arguments.episodes, arguments.threads)
    print()
    print_speed(arguments.episodes, arguments.threads)
