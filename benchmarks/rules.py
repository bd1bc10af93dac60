"""The speed of `MATE-MultiCamera-v0` at 1,024 worlds under rules, over its plain speed."""

import statistics

from timing import calls_per_second

import mate_like as mate

SHIPPED = "Battery", "CameraFailures", "Fog", "MobileCameras", "MovingObstacles", "SensorNoise"


def stepper(rules):
    env = mate.make_vec("MATE-MultiCamera-v0", 1024, rules=rules)
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(4)]
    return lambda number: env.step(actions[number % 4])


print("| rules | share of the plain speed |\n|---|--:|")
plain = stepper([])
for rules in [*([name] for name in SHIPPED), ["Battery", "Fog", "MovingObstacles"]]:
    ruled = stepper(rules)
    shares = [calls_per_second(ruled, 0.1) / calls_per_second(plain, 0.1) for _ in range(5)]
    print(f"| {', '.join(rules)} | {statistics.median(shares):.2f} |", flush=True)
