"""What each wrapper adds to a step of `MultiCamera`, and what a second thread gives."""

import statistics

from cases import CAMERAS, WRAPPED
from stacks import build_wrappers
from timing import calls_per_second

import mate_like as mate

OURS_ALONE = [
    ("RescaledAction", {}),
    ("StackObservations", {}),
    ("EgocentricObservation", {}),
    ("RememberTargets", {}),
    ("HierarchicalCamera", {}),
]
STACKS = WRAPPED | {each[0]: (*CAMERAS, each) for each in OURS_ALONE}
STACKS["soft coverage"] = (
    *CAMERAS,
    ("AuxiliaryCameraRewards", {"coefficients": {"soft_coverage_score": 1.0}}),
)


def stepper(stack, worlds, threads=None):
    env = mate.make_vec("MATE-v0", worlds, wrappers=build_wrappers(mate, stack), threads=threads)
    env.reset(seed=0)
    actions = [env.action_space.sample() for _ in range(4)]
    return lambda number: env.step(actions[number % 4])


def speed_ratio(first, second):
    """In turns, because the machine's speed drifts."""
    rounds = [calls_per_second(first, 0.1) / calls_per_second(second, 0.1) for _ in range(5)]
    return statistics.median(rounds)


print("| worlds | two threads over one |\n|--:|--:|")
for worlds in 1, 48, 256, 1024, 16384:
    gain = speed_ratio(stepper(CAMERAS, worlds, 2), stepper(CAMERAS, worlds, 1))
    print(f"| {worlds:,} | {gain:.2f} |", flush=True)

print("\n| wrapper | time added at 1,024 worlds |\n|---|--:|")
for name, stack in STACKS.items():
    added = speed_ratio(stepper(CAMERAS, 1024), stepper(stack, 1024)) - 1
    print(f"| {name} | {added:.0%} |", flush=True)
