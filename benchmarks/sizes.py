"""The time of a picture, and how the cost of a step grows with the size of the scenario."""

from timing import calls_per_second

import mate_like as mate


def nanoseconds_per_value(config, worlds):
    env = mate.make_vec("MATE-v0", worlds, config=config)
    observations, _ = env.reset(seed=0)
    actions = [env.action_space.sample() for _ in range(16)]
    rate = calls_per_second(lambda number: env.step(actions[number % 16]), seconds=2)
    return 1e9 / rate / sum(team.size for team in observations)


env = mate.make(wrappers=[mate.MultiCamera], render_mode="rgb_array")
env.reset(seed=0)
rate = calls_per_second(lambda _: (env.step(env.action_space.sample()), env.render()), seconds=2)
print(f"800 by 800 picture: {1e3 / rate:.1f} ms")

large = mate.generate_scenario(40, 80, 90)
for small_worlds, large_worlds in [(1, 1), (1024, 12), (1024, 128)]:
    costs = (
        nanoseconds_per_value("MATE-4v8-9", small_worlds),
        nanoseconds_per_value(large, large_worlds),
    )
    print(
        f"ns per observation value: {costs[0]:.2f} in {small_worlds:,} of 4v8-9, "
        f"{costs[1]:.2f} in {large_worlds} of 40v80-90, ratio {costs[1] / costs[0]:.2f}"
    )
