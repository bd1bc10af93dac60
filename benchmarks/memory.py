"""Resident memory: per world, and its growth over a long run in process and over gRPC."""

import psutil

import mate_like as mate


def megabytes():
    """Of this process, and of its private server if it has one."""
    me = psutil.Process()
    return [process.memory_info().rss / 1e6 for process in (me, *me.children())]


def run(env, steps):
    action = env.action_space.sample()
    for _ in range(steps):
        env.step(action)


def started(worlds, **options):
    env = mate.make_vec("MATE-4v8-9-v0", worlds, wrappers=[mate.MultiCamera], **options)
    env.reset(seed=0)
    run(env, 3)
    return env


started(2)  # loads the kernels
before = megabytes()[0]
large = started(16_384)
print(f"per world: {(megabytes()[0] - before) / 16_384 * 1e3:.1f} kB")
del large

for worlds, steps, simulator in [(1, 1_000_000, "local"), (256, 40_000, "grpc")]:
    env = started(worlds, simulator=simulator)
    run(env, 3000)
    before = megabytes()
    run(env, steps)
    change = ", ".join(f"{a:.1f} to {b:.1f} MB" for a, b in zip(before, megabytes(), strict=True))
    print(f"{simulator}, {worlds * steps:,} world steps: {change}")
    env.close()
