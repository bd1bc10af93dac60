"""RLlib trains both teams at once, a policy for each, from remote env runners."""

import argparse

import ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from ray.tune.registry import register_env

import mate_like as mate
from mate_like import WrapperSpec

WRAPPERS = [
    mate.DiscreteCamera,
    WrapperSpec(mate.DiscreteTarget, levels=3),
    WrapperSpec(mate.AuxiliaryCameraRewards, {"unique_coverage": 0.4}),
    WrapperSpec(mate.AuxiliaryTargetRewards, {"goal_progress": 0.06, "lost_bounty": -0.1}),
    WrapperSpec(mate.FrameSkip, 5),
    mate.EgocentricObservation,
]


def make_config(runners, batch_size, max_episode_steps=500):
    wrappers = WRAPPERS  # travels to the runners inside the function below
    register_env(
        "tracking",
        lambda options: ParallelPettingZooEnv(
            mate.parallel_env("MATE-4v8-9-v0", wrappers=wrappers, **options)
        ),
    )
    return (
        PPOConfig()
        .environment("tracking", env_config={"max_episode_steps": max_episode_steps})
        .env_runners(num_env_runners=runners)
        .multi_agent(
            policies={"camera", "target"},
            policy_mapping_fn=lambda agent, *_, **__: agent.rpartition("_")[0],
        )
        .training(
            train_batch_size_per_learner=batch_size,
            minibatch_size=min(batch_size, 512),
            num_epochs=2,
            lr=1e-3,
            gamma=0.93,
            lambda_=0.8,
        )
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--address", help="of a Ray cluster; by default, start one here")
    parser.add_argument("--runners", type=int, default=2)
    parser.add_argument("--iterations", type=int, default=20)
    parser.add_argument("--batch-size", type=int, default=1000)
    arguments = parser.parse_args()

    if arguments.address:
        ray.init(arguments.address)
    else:
        mate.start_local_ray(num_cpus=arguments.runners + 1)
    algorithm = make_config(arguments.runners, arguments.batch_size).build_algo()
    for iteration in range(arguments.iterations):
        returns = algorithm.train()["env_runners"].get("module_episode_returns_mean", {})
        print(f"iteration {iteration}:", {team: round(float(r), 2) for team, r in returns.items()})
    algorithm.stop()
    ray.shutdown()


if __name__ == "__main__":
    main()
