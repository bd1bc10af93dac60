"""Random stacks, scenarios, adapters and sizes: does a whole cost more than its parts?"""

import argparse
import random
import statistics

import gymnasium as gym
from timing import calls_per_second

import mate_like as mate
from mate_like import WrapperSpec

PARTS = {  # in the order in which they stack
    "Fog": {"rules": [mate.Fog()]},
    "Battery": {"rules": [mate.Battery()]},
    "heuristic": {"opponent": "heuristic"},
    "learned": {"opponent": "learned"},
    "randomize": {"randomize": {"obstacle.transmittance": (0.0, 0.5)}},
    "dropout": {"wrappers": [WrapperSpec(mate.RandomMessageDropout, 0.3)]},
    "delay": {"wrappers": [WrapperSpec(mate.ExtraCommunicationDelays, 3)]},
    "shared views": {"wrappers": [mate.SharedFieldOfView]},
    "more information": {"wrappers": [mate.MoreTrainingInformation]},
    "discrete": {"wrappers": [mate.DiscreteCamera]},
    "soft": {"wrappers": [WrapperSpec(mate.AuxiliaryCameraRewards, {"soft_coverage_score": 1})]},
    "remember": {"wrappers": [mate.RememberTargets]},
    "egocentric": {"wrappers": [mate.EgocentricObservation]},
    "stacked": {"wrappers": [mate.StackObservations]},
}
SCENARIOS = (1, 2, 0), (2, 4, 9), (3, 5, 2), (6, 3, 12), (8, 8, 9), (5, 17, 20)
SIZES = 1, 3, 20, 100, 700, 3000


def stepper(factory, worlds, config, names):
    options = {"config": config, "team": "camera"}
    for part in map(PARTS.get, names):
        for key, value in part.items():
            options[key] = options.get(key, []) + value if isinstance(value, list) else value
    env = factory("MATE-v0", worlds, **options)
    env.reset()
    space = env.action_space
    is_sb3 = factory is mate.make_sb3
    action = (gym.vector.utils.batch_space(space, env.num_envs) if is_sb3 else space).sample()
    return lambda _: env.step(action)


def seconds_per_step(steppers, seconds):
    """The median of five rounds for each. They take turns, because the machine's speed drifts."""
    rounds = [[calls_per_second(step, seconds / 5, 10) for step in steppers] for _ in range(5)]
    return [1 / statistics.median(rates) for rates in zip(*rounds, strict=True)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--seconds", type=float, default=0.1, help="for each figure")
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    print("| parts | scenario | through | worlds | step, µs | over the sum of its parts |")
    print("|---|---|---|--:|--:|--:|")
    for _ in range(arguments.count):
        names = sorted(rng.sample([*PARTS], rng.randint(2, 5)), key=[*PARTS].index)
        names = [name for name in names if name != "heuristic" or "learned" not in names]
        factory, worlds = rng.choice([mate.make_vec, mate.make_sb3]), rng.choice(SIZES)
        counts = rng.choice(SCENARIOS)
        config = mate.generate_scenario(*counts)
        stacks = [], names, *([name] for name in names)
        steppers = [stepper(factory, worlds, config, stack) for stack in stacks]
        plain, whole, *parts = seconds_per_step(steppers, arguments.seconds)
        expected = plain + sum(max(part - plain, 0) for part in parts)
        cells = ", ".join(names), "{}v{}-{}".format(*counts), factory.__name__, f"{worlds:,}"
        print(f"| {' | '.join(cells)} | {whole * 1e6:,.0f} | {whole / expected:.2f} |", flush=True)
